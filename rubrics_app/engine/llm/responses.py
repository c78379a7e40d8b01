"""Reads what an endpoint sends back, and makes it fit to store. Nothing is taken on trust."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

import orjson

from ..case import storable
from .endpoint import Message, Reply

LONGEST_REPLY = 200_000
_MOST_TOKENS = 10**8

_LONGEST_ERROR = 400
_SHORTEST_SECRET = 8


def parse(body: bytes) -> Any:
    """The JSON value, or None."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        pass
    try:  # A model can stop halfway through a character, and orjson refuses the whole body.
        return json.loads(body.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def read_reply(envelope: Any) -> Reply | None:
    """None unless this is a chat completion. Thinking in `message.reasoning` is never read."""
    try:
        choice = envelope["choices"][0]
        finish = choice.get("finish_reason")
        if str(finish).startswith("content_filter"):
            content, refusal = "", finish
        elif finish == "length" and not choice.get("message"):  # Thinking took every token.
            content = refusal = ""
        else:
            content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
    except (AttributeError, LookupError, TypeError):
        return None
    if finish == "error" or envelope.get("error") or choice.get("error"):
        return None
    usage = envelope.get("usage")
    read = _tokens_read(usage)
    # Gemini bills thinking as output, but counts it only in the total.
    written = _count(usage, "total_tokens") - read if read else 0
    return Reply(
        content=_text(content),
        refusal=_text(refusal),
        cut_off=finish == "length",
        prompt_tokens=_count(usage, "prompt_tokens"),
        completion_tokens=max(_count(usage, "completion_tokens"), written),
        tokens_read=read,
    )


def _tokens_read(usage: Any) -> int:
    counted = _count(usage, "prompt_tokens")
    if not counted:
        return 0
    cached = _count(usage, "cache_read_input_tokens") + _count(usage, "cache_creation_input_tokens")
    cached = cached or _count(usage.get("prompt_tokens_details"), "cached_tokens")
    return counted + cached if cached > counted else counted


def read_models(envelope: Any) -> list[str]:
    listed = envelope.get("data") if isinstance(envelope, dict) else envelope
    if not isinstance(listed, list):
        return []
    names = (model.get("id") for model in listed if isinstance(model, dict))
    return sorted({name for name in names if isinstance(name, str)})


def _text(content: Any) -> str:
    if isinstance(content, list):
        parts = (part.get("text") for part in content if isinstance(part, dict))
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def _count(usage: Any, name: str) -> int:
    count = usage.get(name) if isinstance(usage, dict) else 0
    return count if type(count) is int and 0 < count < _MOST_TOKENS else 0


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._spellings: dict[str, set[str]] = {}
        self._short: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                escaped = json.dumps(secret)[1:-1]
                slashed, quoted = escaped.replace("/", r"\/"), quote(secret, safe="")
                self._spellings[secret] = {secret, escaped, slashed, quoted}
            elif secret:
                self._short.append(secret)
        # The longest go first, since one secret may be part of another.
        self._spellings = dict(sorted(self._spellings.items(), key=lambda item: -len(item[0])))

    def error(self, text: str) -> str:
        for secret in self._spellings:
            text = self._hide(secret, text)
        for secret in self._short:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
        text = storable(" ".join(text.split()))
        return text if len(text) <= _LONGEST_ERROR else text[:_LONGEST_ERROR] + "…"

    def reply(self, text: str, messages: list[Message]) -> str:
        """A stand-in key such as "anything" may be a word of the case, which quotes must keep."""
        for secret in self._spellings:
            hidden = self._hide(secret, text)
            if hidden != text and not any(secret in part["content"] for part in messages):
                text = hidden
        return storable(text)

    def _hide(self, secret: str, text: str) -> str:
        for spelling in self._spellings[secret]:
            text = text.replace(spelling, "[key]")
        return text
