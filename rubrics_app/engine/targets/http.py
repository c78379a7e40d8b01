"""Calls an `http` or `chat` target. A call is repeated only if it cannot have had an effect."""

import asyncio
import random
import re
from collections.abc import Iterator
from time import monotonic
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from yarl import URL

from ..checks.json_path import select
from ..checks.json_text import Location, spelled
from ..errors import InputError
from ..llm.failures import Diagnosis, Kind, retry_after
from ..llm.responses import Scrubber, parse, read_reply
from ..llm.throttle import Throttle
from ..llm.transport import CONNECT_SECONDS, LARGEST_BODY, ReplyTooLarge, proxy_for, ssl_context
from ..stored_messages import joined, message_of, stored_message
from ..turns import is_chat, without_reasoning
from ..values import as_text, json_text
from .answers import (
    FIGURES,
    PLACEHOLDER,
    Answer,
    Exchange,
    TargetFailed,
    TargetQuestion,
    answer_from,
)
from .model import Chat, Http, Target

TRIES_TO_CONNECT = 3
TRIES_WHEN_BUSY = 6
BACKOFF = 0.1
LONGEST_WAIT = 60
# Shorter than servers keep an idle connection. A call lost on a closed one cannot be repeated.
KEEP_ALIVE_SECONDS = 1
_DONE = re.compile(rb"(?:^|[\r\n])data: ?\[DONE\][\r\n]+$")


class NotDelivered(TargetFailed):
    """The target could not be reached at all."""


class _ConnectionFailed(Exception):
    """Wraps aiohttp's error, on seeing which it would send a GET or PUT a second time."""


class _StreamFailed(Exception):
    """With the event that says so."""


class Response(NamedTuple):
    status: int
    headers: Any
    text: str
    milliseconds: float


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
            answer = _read_http(http, text) if http else _read_chat(chat, text)
        except _StreamFailed as error:
            reason = self._scrubber.error(str(error))
            raise TargetFailed(stored_message("target_stream_failed", reason=reason)) from None
        except TargetFailed as error:
            said = stored_message("web_page") if _is_web_page(text) else self._scrubber.error(text)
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
            is_unsent = failure.kind in (Kind.UNREACHABLE, Kind.UNUSABLE)
            raise (NotDelivered if is_unsent else TargetFailed)(failure.cause) from None
        milliseconds = (monotonic() - began) * 1000
        return Response(response.status, response.headers, _text(content, response), milliseconds)


async def _send_once(request: Any, send: Any) -> Any:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _ConnectionFailed(error) from None


def _text(content: bytearray, response: aiohttp.ClientResponse) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    try:
        return content.decode(response.charset or "utf-8", errors="replace")
    except LookupError:
        return content.decode(errors="replace")


def _is_web_page(text: str) -> bool:
    return bool(re.match(r"\s*<(!doctype html|html|head|body)\b", text, re.IGNORECASE))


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


def _events(text: str) -> Iterator[Any]:
    """The data of each server-sent event, parsed if it is JSON. Lines of JSON count as events."""
    text = re.sub("\r\n?", "\n", text)
    if not re.search("^data:", text, re.MULTILINE):
        whole = parse(text.encode())
        yield from [whole] if whole else (parse(line.encode()) for line in text.split("\n"))
        return
    for event in text.split("\n\n"):
        lines = re.findall("^data: ?(.*)", event, re.MULTILINE)
        if (data := "\n".join(lines)) == "[DONE]":
            return
        parsed = parse(data.encode()) if data.lstrip().startswith(("{", "[", '"')) else None
        is_error = isinstance(parsed, dict) and (
            parsed.get("error") or parsed.get("type") == "error"
        )
        if is_error or re.search("^event: ?error$", event, re.MULTILINE):
            raise _StreamFailed(data)
        if lines:
            yield data if parsed is None else parsed


def _read_http(http: Http, text: str) -> Answer:
    if _is_web_page(text):
        raise TargetFailed(stored_message("target_not_json"))
    documents = list(_events(text)) if http.stream else [parse(text.encode())]
    if (http.output or http.messages) and all(each is None for each in documents):
        raise TargetFailed(stored_message("target_not_json"))

    def found(path: str) -> list[Any]:
        values = (value for each in documents for _place, value in select(path, each) or ())
        return [value for value in values if value is not None]

    given: dict[str, Any] = {}
    for name in ("context", "tool_calls", "messages"):
        if path := getattr(http, name):
            lists = (value if isinstance(value, list) else [value] for value in found(path))
            given[name] = [member for each in lists for member in each]
    if http.messages and not found(http.messages):  # Its calls would go unseen, and pass.
        raise TargetFailed(stored_message("target_lacks_path", path=http.messages))
    if http.tool_calls:
        _check_calls_path(http.tool_calls, documents)
    for name in FIGURES[1:]:
        if (path := getattr(http, name)) and (values := found(path)):
            given[name] = values[-1]
    if http.output:
        pieces = found(http.output)
        if not pieces and not given.get("tool_calls"):
            raise TargetFailed(stored_message("target_lacks_path", path=http.output))
    elif http.messages:
        return answer_from(given)
    else:
        pieces = [each for each in (documents if http.stream else [text]) if each]
        if not pieces:
            raise TargetFailed(stored_message("target_said_nothing"))
    return answer_from(
        given | {"output": ("" if http.stream else "\n\n").join(map(as_text, pieces))}
    )


def _check_calls_path(path: str, documents: list[Any]) -> None:
    """A reply with no call may lack the key, so a wrong path shows only beside a call."""
    if "?" in path or any(select(path, each) for each in documents):  # A filter may mean to skip.
        return
    for place in (place for each in documents for place in _places_of_calls(each, ())):
        raise TargetFailed(stored_message("target_misses_call", path=path, place=spelled(place)))


def _places_of_calls(value: Any, place: Location) -> Iterator[Location]:
    """Those in a list of messages are left out, since they may be of earlier turns."""
    if isinstance(value, dict):
        if "name" in value and value.keys() & {"arguments", "args"}:
            yield place
        for key, member in value.items():
            yield from _places_of_calls(member, (*place, key))
    elif isinstance(value, list) and not is_chat(value):
        for index, member in enumerate(value):
            yield from _places_of_calls(member, (*place, index))


def _read_chat(chat: Chat | None, text: str) -> Answer:
    assert chat
    is_streamed = chat.parameters.get("stream") and not text.lstrip().startswith("{")
    envelope: Any = _whole_completion(text) if is_streamed else parse(text.encode())
    if (reply := read_reply(envelope)) is None:
        raise TargetFailed(stored_message("target_not_a_completion"))
    message = envelope["choices"][0].get("message")
    calls = message.get("tool_calls") if isinstance(message, dict) else None
    output = without_reasoning(reply.content) or reply.refusal
    if not output and not calls:
        raise TargetFailed(stored_message("target_said_nothing"))
    answer = answer_from({"output": output, "tool_calls": calls or None})
    if reply.prompt_tokens or reply.completion_tokens:
        answer.prompt_tokens, answer.completion_tokens = (
            reply.prompt_tokens,
            reply.completion_tokens,
        )
        if chat.prices:
            price_in, price_out = chat.prices
            answer.cost = (
                reply.prompt_tokens * price_in + reply.completion_tokens * price_out
            ) / 1e6
    return answer


def _whole_completion(text: str) -> dict[str, Any] | None:
    """A streamed chat completion, as it would have come in one piece."""
    content, usage, calls = "", None, dict[Any, dict[str, Any]]()
    try:
        for event in _events(text):
            usage = event.get("usage") or usage
            for choice in (event.get("choices") or [])[:1]:
                delta = choice.get("delta") or {}
                content += delta.get("content") or ""
                for piece in delta.get("tool_calls") or ():
                    new = {"id": piece.get("id"), "function": {"name": "", "arguments": ""}}
                    function = calls.setdefault(piece.get("index"), new)["function"]
                    for key in function:
                        function[key] += (piece.get("function") or {}).get(key) or ""
    except (AttributeError, LookupError, TypeError):
        return None
    message = {"content": content, "tool_calls": list(calls.values())}
    return {"choices": [{"message": message}], "usage": usage}
