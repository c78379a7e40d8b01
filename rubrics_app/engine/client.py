"""Calls a judge through the openai SDK, and lives with the endpoint's limits and faults."""

import asyncio
import random
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any, Self

import aiohttp
import httpx2

from . import envelope, tokens
from .deferred import defer_package
from .endpoint import (
    CallFailed,
    Endpoint,
    EndpointUnusable,
    Message,
    OutputMode,
    Reply,
    ReplySchema,
)
from .failures import Diagnosis, Failure, Kind
from .health import PROBE, PROBE_SCHEMA, Health
from .request_body import RequestBody
from .scrubbing import Scrubber
from .throttle import Throttle
from .transport import Transport
from .wording import gettext as _

# These would load some 900 modules of response types, which take longer than a small run.
for _package in ("openai", "openai.lib", "openai.types"):
    defer_package(_package)

from openai._client import AsyncOpenAI  # noqa: E402
from openai._exceptions import APIConnectionError, APIStatusError  # noqa: E402
from openai._models import FinalRequestOptions  # noqa: E402

BACKOFF = 0.1
LONGEST_BACKOFF = 0.8
RATE_LIMIT_PATIENCE = 180.0
_TRIES = 7
_TRIES_BEFORE_PROBE = 5
_TRIES_IN_A_TIMEOUT = 3
_MOST_OUTAGES = 3  # Beyond this, the case itself is probably what brings the server down.
_CHAT = FinalRequestOptions.construct(method="post", url="chat/completions", idempotency_key="")
_MODELS = FinalRequestOptions.construct(method="get", url="models")


class _Sdk(AsyncOpenAI):
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        super().__init__(
            api_key=key,
            admin_api_key="",
            base_url=endpoint.base_url,
            max_retries=0,
            http_client=Transport(endpoint),
        )
        self.admin_api_key = None  # Passing None reads OPENAI_ADMIN_KEY, and "" is sent as a key.
        self._first_requests: dict[str, httpx2.Request] = {}

    @property
    def default_headers(self) -> dict[str, Any]:
        """The SDK's own would add OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS."""
        return {"Content-Type": "application/json", "User-Agent": "rubric-oracle"}

    def _validate_headers(self, *_headers: Any) -> None:
        """A local server needs no key."""

    def _should_stream_response_body(self, request: httpx2.Request) -> bool:
        return False

    def _build_request(self, options: FinalRequestOptions, **details: Any) -> httpx2.Request:
        """The URL and headers are the same for every call, so they are worked out once."""
        if (first := self._first_requests.get(options.url)) is None:
            first = self._first_requests[options.url] = super()._build_request(options, **details)
            for name in first.headers.keys() - {"authorization", "content-type", "user-agent"}:
                del first.headers[name]
        body = httpx2.ByteStream(options.content if isinstance(options.content, bytes) else b"")
        return httpx2.Request(first.method, first.url, headers=first.headers, stream=body)


class Client:
    def __init__(self, endpoint: Endpoint, api_key: str) -> None:
        self.endpoint = endpoint
        self.throttle = Throttle(endpoint.concurrency, endpoint.requests_per_minute)
        self._key = api_key
        self._body = RequestBody(endpoint)
        self.adjustments = self._body.adjustments
        self._scrubber = Scrubber(api_key)
        self._diagnosis = Diagnosis(endpoint, self._scrubber, has_key=bool(api_key))
        self._health = Health(self._probe, self._give_up)
        self._given_up = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._sdk = _Sdk(self.endpoint, self._key)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._health.stop()
        await self._sdk.close()

    @property
    def output_mode(self) -> OutputMode:
        """The endpoint's own, unless it has been refused."""
        return self._body.mode

    async def complete(self, messages: list[Message], schema: ReplySchema) -> Reply:
        """Raises CallFailed if this case gets no answer, and EndpointUnusable if none can."""
        if cause := tokens.oversize(self.endpoint, messages):
            raise CallFailed(cause)
        reply = await self._persist(messages, schema)
        if tokens.at_context_limit(messages, reply.prompt_tokens):
            longer = await self._persist(tokens.padded(messages), schema)
            if longer.prompt_tokens <= reply.prompt_tokens:
                raise CallFailed(tokens.describe_cut(messages, reply.prompt_tokens))
            reply.prompt_tokens += longer.prompt_tokens
            reply.completion_tokens += longer.completion_tokens
        return reply

    async def _persist(self, messages: list[Message], schema: ReplySchema) -> Reply:
        tries = outages = 0
        while isinstance(outcome := await self.ask(messages, schema, ahead=tries > 0), Failure):
            failed_at, kind, revision = monotonic(), outcome.kind, self._body.revision
            self._check_usable()
            if kind is Kind.CASE:
                raise CallFailed(outcome.cause)
            tries += _TRIES_IN_A_TIMEOUT if kind is Kind.TIMED_OUT else 1
            last_try = tries >= _TRIES or kind is Kind.REJECTED
            if not last_try:
                await self._sleep(max(min(outcome.wait, 30), _backoff(tries, LONGEST_BACKOFF)))
            in_doubt = last_try or tries >= _TRIES_BEFORE_PROBE or kind is Kind.UNREACHABLE
            if in_doubt and await self._health.wait_until_up(since=failed_at):
                outages += 1
                tries, last_try = 1, outages > _MOST_OUTAGES
            self._check_usable()
            if last_try and revision == self._body.revision:
                raise CallFailed(outcome.cause)
        return outcome

    async def ask(
        self, messages: list[Message], schema: ReplySchema, ahead: bool = False
    ) -> Reply | Failure:
        """One try. Rate limits and refused settings are dealt with here, and do not count."""
        refusals, first_refusal = 0, 0.0
        while True:
            await self.throttle.acquire(ahead)
            try:
                outcome = await self._post(messages, schema, refusals)
            finally:
                self.throttle.release()
            if isinstance(outcome, Failure) and outcome.kind is Kind.RATE_LIMITED:
                refusals, first_refusal = refusals + 1, first_refusal or monotonic()
                if monotonic() - max(first_refusal, self._health.last_answer) > RATE_LIMIT_PATIENCE:
                    self._give_up(outcome.cause)
                await self._sleep(outcome.wait)
            elif outcome:
                return outcome
            ahead = True

    async def models(self) -> list[str]:
        """The names that the endpoint lists. Raises EndpointUnusable with the cause."""
        response = await self._exchange(_MODELS)
        if isinstance(response, Failure):
            raise EndpointUnusable(response.cause)
        if names := envelope.read_models(envelope.parse(response.content)):
            return [self._scrubber.error(name) for name in names]
        raise EndpointUnusable(_("The endpoint lists no models. Type the model's name."))

    async def _post(
        self, messages: list[Message], schema: ReplySchema, refusals: int
    ) -> Reply | Failure | None:
        """None if the request has been changed to suit the endpoint, and should go again."""
        revision, began = self._body.revision, monotonic()
        content = self._body.encode(messages, schema)
        response = await self._exchange(_CHAT.model_copy(update={"content": content}))
        outcome = response if isinstance(response, Failure) else self._read(response, messages)
        if isinstance(outcome, Reply):
            outcome.seconds = monotonic() - began
        elif outcome.complaint and (
            revision < self._body.revision or self._body.give_way(outcome.complaint)
        ):
            return None
        elif outcome.kind is Kind.UNUSABLE:
            self._give_up(outcome.cause)
        elif outcome.kind is Kind.REJECTED and not self._health.last_answer:
            self.throttle.doubted()
        elif outcome.kind is Kind.RATE_LIMITED:
            outcome = replace(outcome, wait=outcome.wait or _backoff(refusals + 3, 20))
            self.throttle.rate_limited(outcome.wait)
        return outcome

    async def _exchange(self, options: FinalRequestOptions) -> httpx2.Response | Failure:
        try:
            return await self._sdk.request(httpx2.Response, options)
        except APIStatusError as error:
            return self._diagnose(error.response)
        except APIConnectionError as error:  # The SDK wraps some of the transport's errors.
            return self._diagnosis.exception(error.__cause__ or error)
        except (aiohttp.ClientError, OSError) as error:
            return self._diagnosis.exception(error)

    def _read(self, response: httpx2.Response, messages: list[Message]) -> Reply | Failure:
        parsed = envelope.parse(response.content)
        if (reply := envelope.read_reply(parsed)) is None:
            return self._diagnose(response)
        self._health.last_answer = monotonic()
        self.throttle.answered()
        if tokens.far_too_few(messages, envelope.tokens_read(parsed)):
            return Failure(Kind.CASE, tokens.describe_cut(messages, reply.prompt_tokens))
        reply.cut_off |= len(reply.content) > envelope.LONGEST_REPLY
        reply.content = self._scrubber.reply(reply.content, messages)[: envelope.LONGEST_REPLY]
        reply.refusal = reply.refusal and self._scrubber.error(reply.refusal)
        return reply

    def _diagnose(self, response: httpx2.Response) -> Failure:
        answered_before = bool(self._health.last_answer)
        return self._diagnosis.response(
            response.status_code, response.headers, response.content, answered_before
        )

    async def _probe(self) -> Reply | Failure:
        outcome = await self.ask(PROBE, PROBE_SCHEMA, ahead=True)
        rejected = isinstance(outcome, Failure) and outcome.kind is Kind.REJECTED
        # Some endpoints refuse a schema without saying that the schema is the cause.
        if rejected and not self._health.last_answer and self._body.fall_back():
            return await self._probe()
        return outcome

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._given_up.wait(), seconds)

    def _give_up(self, cause: str) -> None:
        if not self._health.last_answer:
            self.adjustments.clear()  # None of them helped, and no verdict rests on them.
        self.throttle.close(cause)
        self._health.stop()
        self._given_up.set()

    def _check_usable(self) -> None:
        if self.throttle.closed_because:
            raise EndpointUnusable(self.throttle.closed_because)


def _backoff(tries: int, longest: float) -> float:
    return min(BACKOFF * 2 ** min(tries - 1, 10), longest) * random.uniform(0.6, 1)
