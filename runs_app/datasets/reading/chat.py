"""A conversation as a case: its last assistant turn is the output."""

from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from .values import as_text, structure

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "developer": "system",
}
_CONTEXT_KEYS = ("context", "retrieval_context", "retrievalContext")


class Turn(NamedTuple):
    role: str
    text: str
    context: Any


def is_chat(value: Any) -> bool:
    messages = structure(value)
    return isinstance(messages, list) and bool(messages) and all(map(_role, messages))


def exchange(prompt: Any, reply: Any) -> list[Any] | None:
    """Azure's agent rows hold messages in both the input and the output."""
    if not is_chat(prompt):
        return None
    reply = structure(reply)
    replies = reply if isinstance(reply, list) else [reply]
    is_reply = is_chat(replies) and _role(replies[-1]) == "assistant"
    return [*structure(prompt), *replies] if is_reply else None


def chat_fields(messages: Any, output: str | None) -> dict[str, Any]:
    """The fields that messages give. With an `output` of their own, they are its prompt."""
    if not is_chat(messages):
        raise InputError(_("The messages must be a list of objects with a role and content."))
    turns = [_turn(message) for message in structure(messages)]
    fields: dict[str, Any] = {}
    if system := [turn.text for turn in turns if turn.role == "system"]:
        fields["system"] = "\n\n".join(system)
    turns = [turn for turn in turns if turn.role != "system"]
    replies = [index for index, turn in enumerate(turns) if turn.role == "assistant"]
    ends_in_reply = bool(turns) and turns[-1].role == "assistant"
    if ends_in_reply and output and output != turns[-1].text:
        message = _(
            "The messages end in one output, and the output column holds another. "
            "Leave one of the two unread (--column output= on the command line)."
        )
        raise InputError(message)
    if ends_in_reply or (replies and output is None):
        reply = turns.pop(replies[-1])
        fields["output"] = reply.text
        if reply.context is not None:
            fields["context"] = reply.context
    elif output is None:
        raise InputError(_("The messages have no assistant turn to take as the output."))
    if len(turns) == 1 and turns[0].role == "user":
        fields["input"] = turns[0].text
    else:
        fields["input"] = "\n\n".join(f"{turn.role}: {turn.text}" for turn in turns)
    return fields


def _role(message: Any) -> str:
    if not isinstance(message, dict):
        return ""
    kind = message.get("type") if "content" in message or "data" in message else None
    role = as_text(message.get("role") or message.get("from") or kind).strip().casefold()
    return _ROLES.get(role, role)


def _turn(message: dict[str, Any]) -> Turn:
    body = message["data"] if isinstance(message.get("data"), dict) else message
    content = next((body[key] for key in ("content", "value", "parts") if key in body), None)
    content = content or body.get("tool_calls") or body.get("refusal") or content
    parts = content if isinstance(content, list) else [content]
    context = next((body[key] for key in _CONTEXT_KEYS if body.get(key) is not None), None)
    return Turn(_role(message), "\n".join(map(_part_text, parts)), context)


def _part_text(part: Any) -> str:
    return as_text(part["text"] if isinstance(part, dict) and "text" in part else part)
