"""Reads an answer out of what an `http` or `chat` target replied, whole or streamed."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from operator import getitem
from typing import Any

from ..checks.json_path import select
from ..checks.json_text import spelled
from ..llm.responses import parse, read_reply
from ..stored_messages import stored_message
from ..turns import Message, without_reasoning
from ..values import as_text
from .answers import FIGURES, Answer, TargetFailed, answer_from, is_empty_json, places_of_calls
from .faults import is_cut_short, is_error
from .model import ChatModel, Http

# Events of these names are about the stream, and no part of an answer that is plain text.
_NOT_OF_THE_ANSWER = re.compile(
    r"^event: ?(ping|heartbeat|keep.?alive|start|status|meta(data)?|usage|sources|done|end|close)$",
    re.MULTILINE | re.IGNORECASE,
)
_NAMES_OF_TEXT = ("content", "text", "answer", "output", "reply", "response")
_DONE = re.compile(r"^(data: ?)?\[DONE\]$|^event: ?(done|end)$", re.MULTILINE)
_LAST_KINDS = {
    "message_start": {"message_stop"},
    "response.created": {"response.completed", "response.incomplete"},
    "run_started": {"run_finished"},
}
"""By a stream's first kind of event, in the formats of Anthropic, OpenAI's Responses and AG-UI."""
# Among events of JSON, other text may be a `ping`, but not half an object or word of a failure.
_FAULT_IN_WORDS = re.compile(r"^\s*\{|error|exception|traceback", re.IGNORECASE)
_NO_PART_OF_AN_EVENT = re.compile(r"^(?![a-z_-]*:|data$).*\S.*", re.MULTILINE)


class StreamFailed(Exception):
    """With the name of the cause's message, and the event or line that shows it."""


def is_web_page(text: str) -> bool:
    return bool(re.match(r"\s*<(!doctype html|html|head|body)\b", text, re.IGNORECASE))


def _has_events(text: str) -> bool:
    return bool(re.search(r"(^|[\r\n])data:", text))


def _events(text: str, is_plain: bool = False) -> list[Any]:
    """The data of each server-sent event, parsed if it is JSON. Lines of JSON count as events.

    An unreadable or missing part fails the stream, or half an answer would be judged as the whole.
    """
    text = re.sub("\r\n?", "\n", text)
    events = (
        list(_sent_events(text, is_plain)) if _has_events(text) else _json_lines(text, is_plain)
    )
    if not _DONE.search(text) and _lacks_its_end(
        [each for each in events if isinstance(each, dict)]
    ):
        raise TargetFailed(stored_message("target_stream_unfinished"))
    return events


def _lacks_its_end(events: list[dict[str, Any]]) -> bool:
    """Only a format that says when it is done can tell."""
    kinds = [as_text(event.get("type")).lower() for event in events]
    if kinds and kinds[0] in _LAST_KINDS:
        return _LAST_KINDS[kinds[0]].isdisjoint(kinds)
    lists = (event["choices"] for event in events if isinstance(event.get("choices"), list))
    choices = [choice for each in lists for choice in each if isinstance(choice, dict)]
    ends = [choice["finish_reason"] for choice in choices if "finish_reason" in choice]
    ends += [event["done"] for event in events if isinstance(event.get("done"), bool)]
    return bool(ends) and not any(ends)


def _sent_events(text: str, is_plain: bool) -> Iterator[Any]:
    for event in text.split("\n\n"):
        lines = re.findall("^data: ?(.*)", event, re.MULTILINE)
        if (data := "\n".join(lines)) == "[DONE]":
            return
        parsed = parse(data.encode()) if data.lstrip().startswith(("{", "[", '"')) else None
        if is_error(parsed) or re.search("^event: ?error$", event, re.MULTILINE):
            raise StreamFailed("target_stream_failed", data)
        if stray := _NO_PART_OF_AN_EVENT.search(event):
            raise StreamFailed("target_stream_broken", stray[0])
        if parsed is None and not is_plain and _FAULT_IN_WORDS.search(data):
            raise StreamFailed("target_stream_broken", data)
        if lines and not (is_plain and _NOT_OF_THE_ANSWER.search(event)):
            yield data if parsed is None else parsed


def _json_lines(text: str, is_plain: bool) -> list[Any]:
    whole = parse(text.encode())
    lines = [line for line in text.split("\n") if line.strip() not in ("", "[DONE]")]
    documents = [whole] if whole else [parse(line.encode()) for line in lines]
    is_json = any(each is not None for each in documents) and not is_plain
    for line, document in zip([text] if whole else lines, documents, strict=True):
        if is_error(document):
            raise StreamFailed("target_stream_failed", line)
        if document is None and is_json:
            raise StreamFailed("target_stream_broken", line)
    return documents


def _check_is_an_answer(path: str | None, documents: list[Any]) -> None:
    """The apology beside an error, or half a reply, may break no rule."""
    if path == "$" or "error" in (path or ""):  # Such a reply is what is tested.
        return
    for document in documents:
        for holder in (document, *_on_the_way(path, document)):
            if is_error(holder):
                raise TargetFailed(stored_message("target_gave_error"))
            if is_cut_short(holder):
                raise TargetFailed(stored_message("target_cut_short"))


def _on_the_way(path: str | None, document: Any) -> Iterator[Any]:
    """What holds the answer. A JSON answer itself may speak of errors, unless it is only one."""
    for place, value in (path and select(path, document)) or ():
        yield from islice(accumulate(place[:-1], getitem, initial=document), 1, None)
        if isinstance(value, dict) and value.keys() == {"error"}:
            yield value


def read_http(http: Http, text: str, is_stream: bool, sent: Sequence[Message]) -> Answer:
    if is_web_page(text):
        raise TargetFailed(stored_message("target_not_json"))
    is_plain = not (http.output or http.messages)
    documents = _events(text, is_plain) if is_stream else [parse(text.encode())]
    if not is_plain and all(each is None for each in documents):
        raise TargetFailed(stored_message("target_not_json"))
    _check_is_an_answer(http.output, documents)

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
        if is_stream:
            given["tool_calls"] = _whole_calls(given["tool_calls"])
        _check_calls_path(http.tool_calls, documents)
    for name in FIGURES[1:]:
        if (path := getattr(http, name)) and (values := found(path)):
            given[name] = values[-1]
    if http.output:
        pieces = found(http.output)
        if not pieces and (
            not given.get("tool_calls")
            or _misses_text(http.output, http.tool_calls or "", documents)
        ):
            raise TargetFailed(stored_message("target_lacks_path", path=http.output))
    elif http.messages:
        return answer_from(given, sent)
    else:
        is_split = is_stream and (_has_events(text) or None not in documents[:1])
        pieces = [each for each in (documents if is_split else [text]) if each]
        if not pieces or is_empty_json(text):
            raise TargetFailed(stored_message("target_said_nothing"))
        if len(pieces) > 1 and all(isinstance(each, dict) for each in pieces):
            raise TargetFailed(stored_message("target_needs_path"))
    texts = list(map(as_text, pieces))
    given["output"] = _whole_text(texts) if is_stream else "\n\n".join(texts)
    answer = answer_from(given, sent)
    if http.output and not (http.tool_calls or http.messages):
        answer.unread_call = next(_calls_outside(http.output, documents), "")
    return answer


def _whole_text(pieces: list[str]) -> str:
    """Some bots end a stream with the whole answer again, and some send it whole each time."""
    *before, last = list(filter(None, pieces)) or [""]
    is_repeated = "".join(before).strip() == last.strip()
    is_growing = before[:1] != [last] and all(b.startswith(a) for a, b in pairwise([*before, last]))
    return last if len(before) > 1 and (is_repeated or is_growing) else _mended("".join(pieces))


def _mended(text: str) -> str:
    """A bot that counts in UTF-16 may send an emoji's two halves in two events."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _whole_calls(pieces: list[Any]) -> list[Any]:
    """OpenAI's streams spell each call out in pieces, which share its `index`."""
    if not all(
        isinstance(each, dict) and ("index" in each or "function" in each) for each in pieces
    ):
        return pieces
    calls: list[dict[str, Any]] = []
    latest: dict[str, dict[str, Any]] = {}
    for piece in pieces:
        part, index = piece.get("function") or {}, str(piece.get("index"))
        if not isinstance(part, dict) or "name" in piece:
            return pieces
        # Some servers give every call the same index, or none.
        if index not in latest or (part.get("name") and latest[index]["function"]["name"]):
            latest[index] = {"id": piece.get("id"), "function": {"name": "", "arguments": ""}}
            calls.append(latest[index])
        for key in ("name", "arguments"):
            latest[index]["function"][key] += as_text(part.get(key))
    return calls


def _misses_text(path: str, calls_path: str, documents: list[Any]) -> bool:
    """A reply with calls may lack the key for text, so a wrong path shows only beside some."""
    if "?" in path or any(select(path, each) for each in documents):
        return False
    for document in documents:
        for place, _calls in select(calls_path, document) or ():
            holder = document
            for step in place:
                texts = map(holder.get, _NAMES_OF_TEXT) if isinstance(holder, dict) else ()
                if any(isinstance(text, str) and text.strip() for text in texts):
                    return True
                holder = holder[step]
    return False


def _check_calls_path(path: str, documents: list[Any]) -> None:
    """A reply with no call may lack the key, so a wrong path shows only beside a call."""
    if "?" in path or any(select(path, each) for each in documents):  # A filter may mean to skip.
        return
    for place in _calls_outside(path, documents):
        raise TargetFailed(stored_message("target_misses_call", path=path, place=place))


def _calls_outside(path: str, documents: list[Any]) -> Iterator[str]:
    for document in documents:
        for place in places_of_calls(document):
            selected = (within for within, _value in select(path, document) or ())
            if not any(place[: len(within)] == within for within in selected):
                yield spelled(place)


def read_chat(chat: ChatModel | None, text: str, is_stream: bool) -> Answer:
    assert chat
    is_streamed = is_stream and not text.lstrip().startswith("{")
    envelope: Any = _whole_completion(text) if is_streamed else parse(text.encode())
    if (reply := read_reply(envelope)) is None:
        raise TargetFailed(stored_message("target_not_a_completion"))
    if reply.refusal.startswith("content_filter"):
        raise TargetFailed(stored_message("target_filtered"))
    if is_cut_short(envelope):
        raise TargetFailed(stored_message("target_cut_short"))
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
    content, refusal, finish, usage, calls = "", "", None, None, list[Any]()
    try:
        for event in _events(text):
            usage = event.get("usage") or usage
            for choice in (event.get("choices") or [])[:1]:
                delta = choice.get("delta") or {}
                content += delta.get("content") or ""
                refusal += delta.get("refusal") or ""
                calls += delta.get("tool_calls") or ()
                finish = choice.get("finish_reason") or finish
    except (AttributeError, LookupError, TypeError):
        return None
    message = {"content": _mended(content), "refusal": refusal, "tool_calls": _whole_calls(calls)}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}
