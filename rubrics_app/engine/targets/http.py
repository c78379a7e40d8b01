"""Calls an `http` or `chat` target. A call is repeated only if it cannot have had an effect."""

import asyncio
import random
import re
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from ..errors import InputError
from ..llm.failures import Diagnosis, FailureKind, retry_after
from ..llm.responses import Scrubber
from ..llm.throttle import Throttle
from ..llm.transport import CONNECT_SECONDS, LARGEST_BODY, ReplyTooLarge, proxy_for, ssl_context
from ..stored_messages import joined, message_of, stored_message
from ..values import json_text
from .answers import Answer, Exchange, TargetFailed, reply_text
from .model import Target
from .questions import PLACEHOLDER, TargetQuestion
from .replies import StreamFailed, is_web_page, read_chat, read_http

TRIES_TO_CONNECT = 3
TRIES_WHEN_BUSY = 6
BACKOFF = 0.1
LONGEST_WAIT = 60
# Shorter than servers keep an idle connection. A call lost on a closed one cannot be repeated.
KEEP_ALIVE_SECONDS = 1
_STREAM_TYPE = re.compile("text/event-stream|application/(x-)?(ndjson|jsonl)")
_DONE = re.compile(rb"(?:^|[\r\n])data: ?\[DONE\][\r\n]+$")


class NotDelivered(TargetFailed):
    """The target could not be reached at all."""


class _ConnectionFailed(Exception):
    """Wraps aiohttp's error, on seeing which it would send a GET or PUT a second time."""


class Response(NamedTuple):
    status: int
    headers: Any
    text: str
    milliseconds: float

    @property
    def is_stream(self) -> bool:
        return bool(_STREAM_TYPE.match(self.headers.get("Content-Type", "").lower()))


class HttpTarget:
    def __init__(self, target: Target, key: str, scrubber: Scrubber, throttle: Throttle) -> None:
        self._target, self._scrubber, self._throttle = target, scrubber, throttle
        self._diagnosis = Diagnosis(target.endpoint, scrubber, has_key=bool(key))
        self._session: aiohttp.ClientSession | None = None
        self._tunnel_headers: dict[str, str] | None = None
        named = target.http and target.http.api_key_header
        self._key_header = {named or "Authorization": key if named else f"Bearer {key}"}
        self._secret_headers = self._key_header.copy() if key else {}
        self._has_key = bool(key)

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _connect(self) -> aiohttp.ClientSession:
        if self._session is None:
            origin = self._target.endpoint.base_url
            is_secure = origin.startswith("https")
            if proxy := proxy_for(origin):
                self._scrubber.add(proxy.secrets)
                self._diagnosis.proxy = proxy.url
                if is_secure:  # Inside a tunnel, the proxy's password would reach the target.
                    self._tunnel_headers = proxy.headers
                else:
                    self._secret_headers |= proxy.headers
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0,
                    ssl=ssl_context() if is_secure else True,
                    keepalive_timeout=KEEP_ALIVE_SECONDS,
                ),
                cookie_jar=aiohttp.DummyCookieJar(),
                proxy=proxy.url if proxy else None,
                timeout=aiohttp.ClientTimeout(self._target.timeout, sock_connect=CONNECT_SECONDS),
                middlewares=[_send_once],
            )
        return self._session

    async def call(self, question: TargetQuestion, log: list[Exchange] | None) -> Answer:
        http, chat = self._target.http, self._target.chat
        method, url, headers, body = _request(self._target, question)
        if log is not None:
            hidden = dict.fromkeys(self._key_header if self._has_key else (), "[key]")
            lines = (f"{name}: {value}" for name, value in (headers | hidden).items())
            log.append(Exchange(request="\n".join([f"{method} {url}", *lines, "", body or ""])))
        response = await self._deliver(method, url, headers, body and body.encode())
        text = self._scrubber.reply(response.text, [{"content": body or ""}])
        if log is not None:
            log[-1].reply = f"HTTP {response.status}\n\n{text}"
        try:
            if 300 <= response.status < 400:
                raise TargetFailed(stored_message("redirected", url=self._target.endpoint.base_url))
            if response.status >= 400:
                raise TargetFailed(stored_message("target_status", status=response.status))
            is_stream = _asks_for_a_stream(self._target) or response.is_stream
            if http:
                answer = read_http(http, text, is_stream, question.messages)
            else:
                answer = read_chat(chat, text, is_stream)
        except StreamFailed as error:
            name, event = error.args
            raise TargetFailed(stored_message(name, reason=self._scrubber.error(event))) from None
        except TargetFailed as error:
            said = stored_message("web_page") if is_web_page(text) else self._scrubber.error(text)
            cause = message_of(error)
            detailed = joined(cause, " (", said, ")", separator="") if said else cause
            raise TargetFailed(detailed) from None
        answer.latency_ms = response.milliseconds
        return answer

    async def _deliver(self, method: str, url: URL, headers: dict[str, str], body: Any) -> Response:
        tries = 0
        while True:
            tries, wait = tries + 1, 0.0
            try:
                response = await self._send(method, url, headers, body)
            except NotDelivered:
                if tries >= TRIES_TO_CONNECT:
                    raise
            else:
                if response.status not in (429, 503):
                    return response
                wait = retry_after(response.headers, response.text[:2000])
                if tries >= TRIES_WHEN_BUSY or wait > LONGEST_WAIT:
                    return response
                if response.status == 429:
                    self._throttle.rate_limited(wait)
            await asyncio.sleep(max(wait, BACKOFF * 2 ** (tries - 1) * random.uniform(0.6, 1)))

    async def _send(self, method: str, url: URL, headers: dict[str, str], body: Any) -> Response:
        try:
            session, began = self._connect(), monotonic()
            async with session.request(
                method,
                url,
                headers=headers | self._secret_headers,
                proxy_headers=self._tunnel_headers,
                data=body,
                allow_redirects=False,
            ) as response:
                content = bytearray()
                while not response.content.at_eof() and not _DONE.search(content[-24:]):
                    content += await response.content.readany()
                    if len(content) > LARGEST_BODY:
                        raise ReplyTooLarge(LARGEST_BODY)
        except InputError as error:
            raise NotDelivered(message_of(error)) from None
        except (_ConnectionFailed, aiohttp.ClientError, OSError, ReplyTooLarge) as error:
            is_wrapped = isinstance(error, _ConnectionFailed)
            failure = self._diagnosis.exception(error.args[0] if is_wrapped else error)
            is_unsent = failure.kind in (FailureKind.UNREACHABLE, FailureKind.UNUSABLE)
            raise (NotDelivered if is_unsent else TargetFailed)(failure.cause) from None
        milliseconds = (monotonic() - began) * 1000
        text = reply_text(content, response.charset or "utf-8", is_answer=response.ok)
        return Response(response.status, response.headers, text, milliseconds)


async def _send_once(request: Any, send: Any) -> Any:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _ConnectionFailed(error) from None


def _asks_for_a_stream(target: Target) -> bool:
    return bool(
        target.http.stream if target.http else target.chat and target.chat.parameters.get("stream")
    )


def _request(
    target: Target, question: TargetQuestion
) -> tuple[str, URL, dict[str, str], str | None]:
    headers = {"Content-Type": "application/json", "User-Agent": "rubric-oracle"}
    if chat := target.chat:
        base = URL(chat.base_url)
        sent = {"model": chat.model, "messages": question.messages, **chat.parameters}
        return "POST", (base / "chat/completions").with_query(base.query), headers, json_text(sent)
    http = target.http
    assert http
    if http.stream:
        headers["Accept"] = "text/event-stream, */*"
    for name, template in http.headers.items():
        if not (value := question.fill_text(template)).isprintable():
            raise TargetFailed(stored_message("target_bad_header", name=name))
        headers[name.title()] = value
    given = {"input": "{{input}}"} if http.body is None else http.body
    body = None if http.method == "GET" else json_text(question.fill(given))
    return http.method, _url(http.url, question), headers, body


def _url(template: str, question: TargetQuestion) -> URL:
    """A case's text is one escaped value, which can add no path, parameter or fragment."""
    origin, rest = re.split("(?<=[^/:])(?=[/?#]|$)", template, maxsplit=1)
    pieces = PLACEHOLDER.split(rest)
    pieces[::2] = (quote(piece, safe="%/:?#[]@!$&'()*+,;=") for piece in pieces[::2])
    pieces[1::2] = (question.fill_text("{{" + name + "}}", _escaped) for name in pieces[1::2])
    return URL(str(URL(origin)) + "".join(pieces), encoded=True)


def _escaped(text: str) -> str:
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")
