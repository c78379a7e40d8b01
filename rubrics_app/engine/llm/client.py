"""Calls a judge through the openai SDK, and lives with the endpoint's limits and faults."""

import asyncio
import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any, Self

import aiohttp
import httpx2
from openai import APIConnectionError, APIStatusError, AsyncOpenAI, RequestOptions

from ..errors import InputError
from ..stored_messages import message_of
from ..translation import gettext as _
from . import responses, tokens
from .endpoint import (
    CallFailed,
    Endpoint,
    EndpointUnusable,
    Message,
    OutputMode,
    Reply,
    ReplySchema,
)
from .failures import Diagnosis, Failure, FailureKind
from .health import PROBE, PROBE_SCHEMA, Health
from .requests import RequestBody
from .responses import Scrubber
from .throttle import Throttle
from .transport import ReplyTooLarge, Transport, proxy_for

BACKOFF = 0.1
LONGEST_BACKOFF = 0.8
NOTICEABLE_WAIT = 5.0
RATE_LIMIT_PATIENCE = 180.0
_TRIES = 7
_TRIES_BEFORE_PROBE = 5
_TRIES_IN_A_TIMEOUT = 3
_MOST_OUTAGES = 3  # Beyond this, the case itself is probably what brings the server down.
# The SDK makes a deep copy of the default of each option that is not given.
_OPTIONS: RequestOptions = {
    "headers": {},
    "params": {},
    "max_retries": 0,
    "timeout": None,
    "idempotency_key": "",
    "security": {"bearer_auth": True},
}


class _Sdk(AsyncOpenAI):
    """The transport sets every header, so the SDK is given no key and builds no headers.

    Its own would carry OPENAI_ORG_ID and the like to whichever endpoint is the judge.
    """

    def __init__(self, base_url: str, transport: Transport) -> None:
        super().__init__(api_key="none", base_url=base_url, max_retries=0, http_client=transport)

    @property
    def default_headers(self) -> dict[str, Any]:
        return {}


class Client:
    def __init__(
        self, endpoint: Endpoint, api_key: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self.endpoint = endpoint
        self.throttle = Throttle(endpoint.concurrency, endpoint.requests_per_minute)
        self.adjustments: set[str] = set()
        """What was given up in requests that the endpoint then answered."""
        self._key = api_key
        self._bearer = {"authorization": f"Bearer {api_key}"} if api_key else {}
        self._headers = {name.lower(): value for name, value in (headers or {}).items()}
        self._root = endpoint.base_url.partition("?")[0]
        self._body = RequestBody(endpoint)
        # A header's token may follow a word such as "Basic".
        values = (value.rpartition(" ")[2] for value in self._headers.values())
        self._scrubber = Scrubber([api_key, *values])
        self._diagnosis = Diagnosis(endpoint, self._scrubber, has_key=bool(api_key or headers))
        self._health = Health(self._probe, self._give_up)
        self._given_up = asyncio.Event()
        self._sdk: _Sdk | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self._health.stop()
        if self._sdk:
            await self._sdk.close()

    def _connect(self) -> _Sdk:
        """Raises InputError if the environment's proxy or certificates cannot be used."""
        if self._sdk is None:
            if proxy := proxy_for(self.endpoint.base_url):
                self._scrubber.add(proxy.secrets)
                self._diagnosis.proxy = proxy.url
            self._transport = Transport(self.endpoint, proxy)
            self._sdk = _Sdk(self._root, self._transport)
        return self._sdk

    @property
    def output_mode(self) -> OutputMode:
        """The endpoint's own, unless it has been refused."""
        return self._body.mode

    @property
    def trouble(self) -> str:
        """Why calls are waiting, during an outage or a long rate limit."""
        return self._health.trouble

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
            if kind is FailureKind.CASE:
                raise CallFailed(outcome.cause)
            tries += _TRIES_IN_A_TIMEOUT if kind is FailureKind.TIMED_OUT else 1
            last_try = tries >= _TRIES or kind is FailureKind.REJECTED
            if not last_try:
                await self._sleep(max(min(outcome.wait, 30), _backoff(tries, LONGEST_BACKOFF)))
            in_doubt = last_try or tries >= _TRIES_BEFORE_PROBE or kind is FailureKind.UNREACHABLE
            if in_doubt and await self._health.wait_until_up(since=failed_at):
                outages += 1
                tries, last_try = 1, outages > _MOST_OUTAGES
            self._check_usable()
            if last_try and revision == self._body.revision:
                raise CallFailed(outcome.cause, may_pass=kind is not FailureKind.REJECTED)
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
            if isinstance(outcome, Failure) and outcome.kind is FailureKind.RATE_LIMITED:
                refusals, first_refusal = refusals + 1, first_refusal or monotonic()
                waited = monotonic() - max(first_refusal, self._health.last_answer)
                if waited > RATE_LIMIT_PATIENCE:
                    self._give_up(outcome.cause)
                if waited + outcome.wait > NOTICEABLE_WAIT:
                    self._health.trouble = outcome.cause
                await self._sleep(outcome.wait)
            elif outcome:
                return outcome
            ahead = True

    async def models(self) -> list[str]:
        """The names that the endpoint lists. Raises EndpointUnusable with the cause."""
        response = await self._exchange("models", self._bearer)
        if isinstance(response, Failure) and response.status in (400, 401) and self._key:
            # Anthropic lists its models only in its own dialect, and 20 of them unless told.
            own = {"x-api-key": self._key, "anthropic-version": "2023-06-01"}
            second = await self._exchange("models?limit=1000", own)
            response = response if isinstance(second, Failure) else second
        if isinstance(response, Failure):
            raise EndpointUnusable(response.cause)
        if names := responses.read_models(responses.parse(response.content)):
            # A header such as "X-Provider: openai" is rightly part of a model's name.
            return [Scrubber([self._key]).error(name) for name in names]
        raise EndpointUnusable(_("The endpoint lists no models. Type the model's name."))

    async def _post(
        self, messages: list[Message], schema: ReplySchema, refusals: int
    ) -> Reply | Failure | None:
        """None if the request has been changed to suit the endpoint, and should go again."""
        revision, began = self._body.revision, monotonic()
        content = self._body.encode(messages, schema)
        response = await self._exchange("chat/completions", self._bearer, content)
        outcome = (
            response if isinstance(response, Failure) else self._read(response, messages, began)
        )
        if isinstance(outcome, Reply):
            outcome.seconds = monotonic() - began
            if revision == self._body.revision:
                self.adjustments |= self._body.adjustments
        elif outcome.complaint and (
            revision < self._body.revision or self._body.give_way(outcome.complaint)
        ):
            return None
        elif outcome.kind is FailureKind.UNUSABLE:
            self._give_up(outcome.cause)
        elif outcome.kind is FailureKind.REJECTED and not self._health.last_answer:
            self.throttle.doubted()
        elif outcome.kind is FailureKind.RATE_LIMITED:
            outcome = replace(outcome, wait=outcome.wait or _backoff(refusals + 3, 20))
            self.throttle.rate_limited(outcome.wait)
        return outcome

    async def _exchange(
        self, path: str, credentials: dict[str, str], content: bytes | None = None
    ) -> httpx2.Response | Failure:
        url = f"{self._root}/{path}"  # The SDK takes longer over a relative one.
        try:
            sdk = self._connect()
            self._transport.judge_headers = credentials | self._headers
            if content is None:
                return await sdk.get(url, cast_to=httpx2.Response)
            return await sdk.post(url, cast_to=httpx2.Response, content=content, options=_OPTIONS)
        except InputError as error:
            return Failure(FailureKind.UNUSABLE, message_of(error))
        except APIStatusError as error:
            return self._diagnose(error.response)
        except APIConnectionError as error:  # The SDK wraps some of the transport's errors.
            return self._diagnosis.exception(error.__cause__ or error)
        except (aiohttp.ClientError, OSError, ReplyTooLarge) as error:
            return self._diagnosis.exception(error)

    def _read(
        self, response: httpx2.Response, messages: list[Message], sent_at: float
    ) -> Reply | Failure:
        parsed = responses.parse(response.content)
        if (reply := responses.read_reply(parsed)) is None:
            return self._diagnose(response)
        self._health.answered(sent_at)
        self.throttle.answered()
        if tokens.far_too_few(messages, reply.tokens_read):
            return Failure(FailureKind.CASE, tokens.describe_cut(messages, reply.prompt_tokens))
        reply.cut_off |= len(reply.content) > responses.LONGEST_REPLY
        reply.content = self._scrubber.reply(reply.content, messages)[: responses.LONGEST_REPLY]
        reply.refusal = reply.refusal and self._scrubber.error(reply.refusal)
        return reply

    def _diagnose(self, response: httpx2.Response) -> Failure:
        answered_before = bool(self._health.last_answer)
        return self._diagnosis.response(
            response.status_code, response.headers, response.content, answered_before
        )

    async def _probe(self) -> Reply | Failure:
        outcome = await self.ask(PROBE, PROBE_SCHEMA, ahead=True)
        rejected = isinstance(outcome, Failure) and outcome.kind is FailureKind.REJECTED
        # Some endpoints refuse a schema without saying that the schema is the cause.
        if rejected and not self._health.last_answer and self._body.fall_back():
            return await self._probe()
        return outcome

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._given_up.wait(), seconds)

    def _give_up(self, cause: str) -> None:
        self.throttle.close(cause)
        self._health.stop()
        self._given_up.set()

    def _check_usable(self) -> None:
        if self.throttle.closed_because:
            raise EndpointUnusable(self.throttle.closed_because)


def _backoff(tries: int, longest: float) -> float:
    return min(BACKOFF * 2 ** min(tries - 1, 10), longest) * random.uniform(0.6, 1)
