"""The ways in which a target's reply says of itself that it is no whole answer."""

from typing import Any

from ..values import as_text

_KINDS_OF_ERROR = ("error", "response.failed", "run_error")
# Some services fill `error`, or its `code`, in every reply.
_NO_ERROR = ("200", "none", "null", "false", "ok", "success")
_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_TOKEN_LIMIT = ("length", "max_tokens")


def is_error(reply: Any) -> bool:
    if not isinstance(reply, dict):
        return False
    kinds = (reply.get(key) for key in ("type", "event", "object", "finish_reason"))
    is_of_kind = any(as_text(kind).lower() in _KINDS_OF_ERROR for kind in kinds if kind)
    return is_of_kind or _tells_of_one(reply.get("error"))


def _tells_of_one(error: Any) -> bool:
    if isinstance(error, dict):
        has_code = error.get("code") not in (None, "")
        return any(map(_tells_of_one, [error["code"]] if has_code else error.values()))
    return bool(error and as_text(error).strip("0")) and as_text(error).lower() not in _NO_ERROR


def is_cut_short(reply: Any) -> bool:
    """A reply or an event, in the words of OpenAI, Anthropic, Gemini or Ollama."""
    match reply:
        case {"choices": [first, *_]} | {"candidates": [first, *_]}:
            return is_cut_short(first)
        case {"type": "message_delta", "delta": delta}:
            return is_cut_short(delta)
        case {"object": "response", "status": "incomplete"} | {"type": "response.incomplete"}:
            return True
        case dict():
            return any(as_text(reply.get(key)).lower() in _TOKEN_LIMIT for key in _REASON_KEYS)
    return False
