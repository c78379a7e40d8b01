"""A conversation as a case: its last assistant turn is the output."""

import re
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import well_formed
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.scopes import input_of
from rubrics_app.engine.turns import (
    Chat,
    Message,
    Text,
    Turn,
    is_chat,
    read_turns,
    says_something,
    speaker_of,
    unknown_last_roles,
    without_reasoning,
)
from rubrics_app.engine.values import as_text, json_text, structure

from .columns import listed

# Text without one of these is not parsed in search of messages.
_MESSAGE_WORDS = re.compile(
    r"""role["']|["'](?:type|from|lc|model|object|candidates|generations|error|blockReason)["']"""
)
_BLANK_REPLY = Turn("assistant", "assistant", [Text("", "")])
_NO_REPLY = [{"role": "assistant", "content": ""}]
# What a provider's response may hold beside its reply or its error.
_ENVELOPE_KEYS = {"id", "object", "type", "created", "model", "usage", "request_id", "user_id"}
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")


class Conversation(NamedTuple):
    messages: list[Message]
    turns: list[Turn]

    @classmethod
    def read(cls, messages: list[Message]) -> "Conversation":
        return cls(messages, read_turns(messages))

    def chat(self, question: str = "", output: str | None = None) -> Chat:
        """To keep in a case. `output` is given where the file has it apart from the messages."""
        saved = well_formed(json_text(self.messages))
        if output is not None and not self._holds(question, output):
            return Chat(saved, well_formed(output), well_formed(question))
        chat = Chat(saved)
        chat.turns = self.turns
        return chat

    def _holds(self, question: str, output: str) -> bool:
        """Whether the output is the last reply, rather than a new one, even in the same words."""
        turns = [turn for turn in self.turns if turn.role not in ("", "system")]
        replies = [turn for turn in turns if turn.role == "assistant"]
        if not replies:
            return not output
        said = replies[-1].text, replies[-1].written
        is_same = output in said or without_reasoning(output) in said
        return is_same and (replies[-1] is turns[-1] or question != input_of(turns))


def conversation(messages: Any) -> Conversation:
    if not (found := _request(structure(messages))):
        raise InputError(_("The messages must be a list of objects with a role and content."))
    return Conversation.read(found)


def exchange(prompt: Any, reply: Any) -> Conversation | None:
    """The chat that an input and an output make up, where the output holds messages."""
    if not (replies := _response(_parsed(reply))):
        return None
    asked = _request(_parsed(prompt))
    answers = read_turns(replies)
    answered = [turn for turn in answers if turn.role]
    if not asked:
        # With no chat beside it, only a message in a provider's own form is taken for one.
        speakers = {speaker_of(message) for message in replies if says_something(message)}
        if "assistant" not in speakers:
            return None
        asked = [{"role": "user", "content": as_text(prompt)}] if as_text(prompt) else []
    elif answered and not any(turn.role == "assistant" for turn in answered):
        return None
    before = read_turns(asked)
    # An agent's final state repeats what it was asked.
    said = [(turn.role, turn.text) for turn in answered]
    is_repeated = all((t.role, t.text) in said for t in before if t.role not in ("", "system"))
    pairs = [
        (message, turn)
        for message, turn in zip(asked, before, strict=True)
        if not (is_repeated and (turn.role, turn.text) in said)
    ]
    pairs += zip(replies, answers, strict=True)
    if not answered:
        # There was only reasoning, and an earlier reply must not stand in for the missing one.
        pairs.append(({"role": "assistant", "content": ""}, _BLANK_REPLY))
    return Conversation([message for message, _turn in pairs], [turn for _message, turn in pairs])


def as_reply(prompt: Any, output: Any) -> Any:
    """A plain output as a message, if it answers a chat."""
    is_plain = _request(_parsed(prompt)) and not _response(_parsed(output))
    return {"role": "assistant", "content": as_text(output)} if is_plain else output


def chat_fields(turns: list[Turn], output: str | None) -> dict[str, Any]:
    """The fields that turns give. With an `output` of their own, they are its prompt.

    A chat that nobody has answered is a question, and gives no output.
    """
    fields: dict[str, Any] = {}
    if system := [turn.written for turn in turns if turn.role == "system"]:
        fields["system"] = "\n\n".join(system)
    turns = [turn for turn in turns if turn.role not in ("", "system")]
    replies = [index for index, turn in enumerate(turns) if turn.role == "assistant"]
    if replies and (output is None or replies[-1] == len(turns) - 1):
        _check_last_roles(turns)
        # What came after the reply was not what it answered.
        turns, reply = turns[: replies[-1]], turns[replies[-1]]
        if output and without_reasoning(output) not in (reply.text, reply.written):
            message = _(
                "The messages end in one output, and the output column holds another. "
                "Leave one of the two unread (--column output= on the command line)."
            )
            raise InputError(message)
        fields["output"] = reply.written
        if reply.context is not None:
            fields["context"] = reply.context
    elif output is None:
        _check_unanswered(turns)
    fields["input"] = input_of(turns)
    return fields


def _check_last_roles(turns: list[Turn]) -> None:
    """An earlier reply must not be judged in place of one under a role that is not known."""
    if roles := unknown_last_roles(turns):
        message = _(
            "After the assistant's last reply comes a turn by %(roles)s, which would not be "
            "judged. Rename that role “assistant” to judge it, or “human_agent” to leave it out."
        )
        raise InputError(message % {"roles": listed(roles)})


def _check_unanswered(turns: list[Turn]) -> None:
    """A reply under a role that is not known must not pass for no reply."""
    roles = dict.fromkeys(turn.role for turn in turns if turn.role not in ("user", "tool"))
    if roles:
        message = _(
            "The messages have no assistant turn to take as the output. If one of the roles "
            "%(roles)s is the assistant, rename it “assistant”."
        )
        raise InputError(message % {"roles": listed(list(roles))})


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and not (
        value.lstrip().startswith(("[", "{")) and _MESSAGE_WORDS.search(value)
    ):
        return value
    try:
        return structure(value)
    except InputError:  # A model may write JSON that has a key twice.
        return value


def _request(value: Any) -> list[Message]:
    """The messages in a list of them, or in the body of a request to a model."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) and is_chat(value) else []
    if "role" in value and says_something(value):
        return [value] if speaker_of(value) else []
    if "args" in value and isinstance(value.get("kwargs"), dict):  # A call that Langfuse observed.
        return _request(value["kwargs"])
    messages = value.get("messages") or value.get("contents") or value.get("input")
    if isinstance(messages, str) and "model" in value and "input" in value:
        messages = [{"role": "user", "content": messages}]
    if not isinstance(messages, list) or not is_chat(messages):
        return []
    system = [system_message(value[key]) for key in _SYSTEM_KEYS if value.get(key)]
    return system + messages


def system_message(given: Any) -> Message:
    """From text, a list of parts, or Gemini's object with `parts`."""
    content = given.get("parts", given) if isinstance(given, dict) else given
    return {"role": "system", "content": content}


def _response(value: Any) -> list[Message]:
    """The messages in a model's response, or in the state that an agent ended with."""
    match value:
        case [{"type": "thinking", "thinking": _} | {"type": "redacted_thinking"}, *_]:
            return [{"role": "assistant", "content": value}]
        case list():
            return value if is_chat(value) else []
        case {"choices": [{"message": dict(message)}, *others]}:
            return _only(message, others)
        case {"candidates": [{"content": {"parts": _} as message}, *others]}:
            return _only({**message, "role": "assistant"}, others)
        case {"candidates": [{"finishReason": _} | {"finish_reason": _}]}:
            return _NO_REPLY
        case dict() if _is_failed_call(value):
            return _NO_REPLY
        case {"model": _, "response": str(text), "done": bool()}:  # Ollama's /api/generate
            return [{"role": "assistant", "content": text}]
        case {"generations": [[{"text": str(text)} as first, *others]]}:  # LangChain
            return _response(first.get("message")) or _only({"content": text}, others)
        case {"object": "text_completion", "choices": [{"text": text}, *others]}:
            return _only({"role": "assistant", "content": text}, others)
        case {"object": "response", "output": list(items)}:
            has_reply = is_chat(items) and "assistant" in map(speaker_of, items)
            return items if has_reply else _NO_REPLY
        case dict() if speaker_of(value):
            return [value]
        case {"messages": inner} | {"output": inner} | {"body": inner}:
            return _response(inner)
    return []


def _is_failed_call(response: dict[str, Any]) -> bool:
    """Only in a provider's own form, since a bot's structured answer may hold an `error` too."""
    match {key: value for key, value in response.items() if key not in _ENVELOPE_KEYS}:
        case {"choices": [], **rest} | {"candidates": [], **rest}:
            return not rest or "object" in response or "usageMetadata" in rest
        case {"promptFeedback": {"blockReason": _}}:
            return True
        case {"error": {"message": _} as error, **rest} if not rest:
            code = error.get("code")
            is_outage = isinstance(code, int) and (code == 429 or code >= 500)
            return is_outage or not error.keys().isdisjoint(("type", "status", "param", "metadata"))
    return False


def _only(message: Message, others: list[Any]) -> list[Message]:
    if others:
        problem = _(
            "The output is a response with several choices. Choose one by its path, such as "
            "response.choices.0.message (--column output=PATH on the command line)."
        )
        raise InputError(problem)
    return [{"role": "assistant", **message}]
