"""Reads a chat, in whichever shape a provider or tool saved it, as one list of turns.

Hidden reasoning is left out. Every other part keeps `written`, the text that stands for it in a
case's input or output. Digests rest on that text, so it must not change.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

from .errors import InputError
from .values import JSON, as_text, json_text, structure

Message = dict[str, Any]

_SPEAKERS = {
    "human": "user",
    "ai": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "developer": "system",
}
_ROLES = {
    **dict.fromkeys(("customer", "client", "사용자", "고객"), "user"),
    **dict.fromkeys(("function", "function_response", "observation", "ipython"), "tool"),
    **dict.fromkeys(("function_call", "tool_call"), "assistant"),
}
# Beside an assistant, one of these is somebody else, such as the person who took the chat over.
_OTHER_ASSISTANTS = {"agent", "bot", "chatbot", "chatgpt", "bard", "bing", "챗봇", "봇", "상담원"}
# These are plainly not the assistant, so what they say after its last reply is not under test.
_BYSTANDERS = {"", "system", "user", "tool", "human_agent", "human agent", "staff", "moderator"}
_REASONING = {"thinking", "redacted_thinking", "reasoning", "reasoning_text", "thought"}
# A reply may be cut off inside it.
_INLINE_REASONING = re.compile(r"\s*<(think|thinking|reasoning)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
# A chat template may open the block itself. After a space or a quote, the tag is only spoken of.
_REASONING_END = re.compile(r"""</think>(?<![ `'"“‘(]</think>)\s*""")
_MEDIA = re.compile("image|audio|video|file|document|blob|uri|inline_?data", re.IGNORECASE)

_CONTENT_KEYS = ("content", "value", "parts", "contents", "text", "message")
_CONTEXT_KEYS = ("context", "retrieval_context", "retrievalContext")
_CALLS_KEYS = ("tool_calls", "toolCalls", "tools_called", "toolsCalled", "function_call")
_CALL_KEYS = ("function", "functionCall", "function_call", "toolUse", "tool_call")
_RESULT_KEYS = ("functionResponse", "function_response", "toolResult")
_ARGUMENT_KEYS = (
    *("arguments", "args", "input", "input_parameters", "inputParameters", "action"),
    *("parameters", "params", "inputs", "kwargs", "tool_input", "toolInput", "tool_args"),
)
_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolUseId", "toolCallId", "id")
BOOKKEEPING_KEYS = (*_ID_KEYS, "index", "thoughtSignature", "thought_signature")
_CALL_TYPES = ("tool_use", "tool-call", "_call")
_RESULT_TYPES = ("tool_result", "tool-result", "_call_output", "_call_response")


class Text(NamedTuple):
    text: str
    """For an image or a file, a placeholder."""
    written: str


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: Any
    """Parsed. Text that is not valid JSON stays text."""
    written: str


class ToolResult(NamedTuple):
    call_id: str
    name: str
    content: str
    written: str


Part = Text | ToolCall | ToolResult


@dataclass
class Turn:
    role: str
    """`system`, `user`, `assistant` or `tool`, or else a role that is not known.

    It is blank where a message says nothing of its own, such as an item of hidden reasoning.
    """
    speaker: str
    """What the turn is headed with in a case's input."""
    parts: list[Part]
    context: Any = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def tool_results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]

    @property
    def written(self) -> str:
        shown = (part for part in self.parts if part.written or isinstance(part, Text))
        return "\n".join(part.written for part in shown)


@dataclass
class Chat(Sequence[Turn]):
    """Messages as they were saved. They are read as turns only when somebody needs those."""

    saved: str
    """A JSON list."""
    reply: str | None = None
    """The output, where it was given apart from the messages that it answers."""
    question: str = ""
    """The input beside such an output. It is a turn where the messages hold only the history."""

    @classmethod
    def of(cls, turns: Sequence[Turn]) -> "Chat":
        return turns if isinstance(turns, Chat) else cls(json_text(list(map(_as_message, turns))))

    @property
    def messages(self) -> list[Message]:
        """One for each turn."""
        messages: list[Message] = JSON.decode(self.saved)
        if self.reply is None:
            return messages
        if self.question and speaker_of(messages[-1]) in ("assistant", "system"):
            messages.append({"role": "user", "content": self.question})
        return [*messages, {"role": "assistant", "content": self.reply}]

    @cached_property
    def turns(self) -> list[Turn]:
        messages = self.messages
        if self.reply is None:
            return read_turns(messages)
        # Read apart, so that the reply does not change who the assistant is.
        return read_turns(messages[:-1]) + read_turns(messages[-1:])

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self.turns)

    def __iter__(self) -> Iterator[Turn]:
        return iter(self.turns)

    def __getitem__(self, index: Any) -> Any:
        return self.turns[index]


def _as_message(turn: Turn) -> Message:
    """In Anthropic's shape, which keeps the order of a turn's parts."""
    content: list[Message] = []
    for part in turn.parts:
        if isinstance(part, ToolCall):
            call = {"id": part.id, "name": part.name, "input": part.arguments}
            content.append({"type": "tool_use", **call})
        elif isinstance(part, ToolResult):
            result = {"tool_use_id": part.call_id, "name": part.name, "content": part.content}
            content.append({"type": "tool_result", **result})
        else:
            content.append({"type": "text", "text": part.text})
    return {"role": turn.role or "reasoning", "content": content}


def is_chat(value: Any) -> bool:
    messages = structure(value)
    return isinstance(messages, list) and bool(messages) and all(map(speaker_of, messages))


def read_turns(messages: list[Message]) -> list[Turn]:
    """One turn for each message, so that the two have the same index."""
    turns: list[Turn] = []
    last = Turn("", "", [])
    for message in messages:
        speaker = speaker_of(message)
        turn = Turn("", "", []) if speaker in _REASONING else _turn(message, speaker)
        # The Responses API lists a reply's calls after it, as items of their own.
        if last.role == "assistant" and _is_item(message) and turn.tool_calls:
            last.parts += turn.parts
            turn = Turn("", "", [])
        turns.append(turn)
        last = turn if turn.role else last
    if not any(turn.speaker == "assistant" and turn.text for turn in turns):
        for turn in turns:
            if turn.speaker in _OTHER_ASSISTANTS:
                turn.role = "assistant"
    return turns


def speaker_of(message: Any) -> str:
    """Blank for what is not a message."""
    if not isinstance(message, dict):
        return ""
    if (role := message.get("role")) in ("user", "assistant", "tool", "system"):
        return str(role)
    message = _plain(message)
    if _is_item(message):
        return "tool" if _type(message).endswith(_RESULT_TYPES) else "assistant"
    is_typed = "content" in message or "data" in message or _type(message) in _REASONING
    name = message.get("role") or message.get("from") or (is_typed and message.get("type"))
    name = as_text(name or "").strip().casefold()
    return _SPEAKERS.get(name, name)


def says_something(message: Message) -> bool:
    """Unlike a record that only happens to have a `role`."""
    body = _body(message)
    return _is_item(body) or any(key in body for key in ("content", "parts", *_CALLS_KEYS))


def without_reasoning(text: str) -> str:
    found = _INLINE_REASONING.match(text)
    if not found and "<think>" not in text:
        found = _REASONING_END.search(text)
    return text[found.end() :] if found else text


def reasoning_end(text: str) -> int:
    """Where the answer begins in a text that opens with blocks of reasoning, or else 0."""
    if "<" not in text:
        return 0
    end = len(text) - len(without_reasoning(text))
    while found := _INLINE_REASONING.match(text, end):
        end = found.end()
    return end


def unknown_last_roles(turns: Sequence[Turn]) -> list[str]:
    """Those who speak after the assistant's last turn, and may be the assistant themselves."""
    later = takewhile(lambda turn: turn.role != "assistant", reversed(turns))
    roles = (turn.role for turn in later if turn.role not in _BYSTANDERS and turn.written.strip())
    return list(dict.fromkeys(roles))


def _plain(message: Message) -> Message:
    """Without the wrapping of OpenInference (`message.role`) or of LangChain's `dumpd`."""
    if "role" in message:
        return message
    if "message.role" in message:
        return _nested(message, "message")
    match message:
        case {"message": {"role": _} as inner}:
            return dict(inner)
        case {"lc": _, "id": [*_, str(kind)], "kwargs": dict(inner)}:
            return {"type": kind.removesuffix("Chunk").removesuffix("Message"), **inner}
    return message


def _nested(values: Message, name: str) -> Message:
    """`{"a.b": 1}` or `{"a": {"b": 1}}` as `{"b": 1}`."""
    inner = values[name] if isinstance(values.get(name), dict) else {}
    start = f"{name}."
    dotted = (key for key in values if str(key).startswith(start))
    return inner | {key.removeprefix(start): values[key] for key in dotted}


def _body(message: Message) -> Message:
    message = _plain(message)
    return message["data"] if isinstance(message.get("data"), dict) else message


def _type(part: Message) -> str:
    return kind if isinstance(kind := part.get("type"), str) else ""


def _is_item(message: Message) -> bool:
    """A call or a result that stands among the messages, with no role."""
    is_bare = not message.get("role") and "content" not in message
    return is_bare and _type(message).endswith(_CALL_TYPES + _RESULT_TYPES)


def _first(values: Message, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := values.get(key)) is not None:
            return value
    return None


def _turn(message: Message, speaker: str) -> Turn:
    text = message.get("content")
    is_plain = len(message) == 2 and "role" in message and speaker in ("user", "assistant")
    if is_plain and type(text) is str and not reasoning_end(text):
        return Turn(speaker, speaker, [Text(text, text)])  # Most turns, for speed.
    body = _body(message)
    role = _ROLES.get(speaker, speaker)
    content = [body] if _is_item(body) else _first(body, _CONTENT_KEYS)
    calls = _calls(body)
    if not content:
        content = [] if calls else body.get("refusal") or content
    parts = _parts(content)
    # LangChain gives an Anthropic reply's calls twice.
    known = {part.id for part in parts if isinstance(part, ToolCall) and part.id}
    parts += [part for part in calls if not (isinstance(part, ToolCall) and part.id in known)]
    match parts:
        case [Text(text, _)] if speaker in ("function_call", "tool_call"):
            parts = [read_call(structure(text))._replace(written=text)]
        case [Text(text, written), *rest] if role == "assistant" or role in _OTHER_ASSISTANTS:
            parts = [Text(without_reasoning(text), without_reasoning(written)), *rest]
        case [Text(), *_] if role == "tool":
            said = Turn(role, speaker, parts)
            names = as_text(_first(body, _ID_KEYS)), as_text(body.get("name"))
            parts = [ToolResult(*names, said.text, said.written)]
        case [ToolResult(), *_] if all(isinstance(part, ToolResult) for part in parts):
            role = "tool"  # Anthropic and Gemini send results in the user's name.
    return Turn(role, speaker, parts, _first(body, _CONTEXT_KEYS))


def _parts(content: Any) -> list[Part]:
    parts = map(_part, content if isinstance(content, list) else [content])
    return [part for part in parts if part is not None]


def _part(part: Any) -> Part | None:
    if not isinstance(part, dict):
        return Text(as_text(part), as_text(part))
    part = _nested(part, "message_content") or part
    kind = _type(part)
    if kind in _REASONING or part.get("thought") is True or part.get("reasoningContent"):
        return None
    if kind.endswith(_CALL_TYPES) or isinstance(_first(part, _CALL_KEYS), dict):
        return read_call(part)
    if kind.endswith(_RESULT_TYPES) or isinstance(_first(part, _RESULT_KEYS), dict):
        return _result(part)
    for key in ("text", *{"text": ["content"], "refusal": ["refusal"]}.get(kind, [])):
        if key in part:
            return Text(as_text(part[key]), as_text(part[key]))
    media = _MEDIA.search(kind or " ".join(map(str, part)))
    placeholder = media and ("[image]" if "image" in as_text(part)[:200] else "[file]")
    return Text(placeholder or as_text(part), as_text(part))


def _calls(body: Message) -> list[Part]:
    extra = body.get("additional_kwargs")
    if not extra and body.keys().isdisjoint(_CALLS_KEYS):
        return []
    places = [body, extra] if isinstance(extra, dict) else [body]
    given: Any = next((each[key] for each in places for key in _CALLS_KEYS if each.get(key)), [])
    parts: list[Part] = []
    for call in given if isinstance(given, list) else [given]:
        if isinstance(call, dict) and call.get("output") is not None:
            # DeepEval keeps the result in the call. The assistant did not write it.
            asked = read_call({key: value for key, value in call.items() if key != "output"})
            parts += [asked, ToolResult(asked.id, asked.name, as_text(call["output"]), "")]
        else:
            parts.append(read_call(call))
    return parts


def read_call(given: Any) -> ToolCall:
    call = given if isinstance(given, dict) else {"name": given}
    is_dotted = "." in "".join(map(str, call))
    for key in reversed(_CALL_KEYS):
        if is_dotted or key in call:
            call = call | _nested(call, key)
    arguments = _arguments(_first(call, _ARGUMENT_KEYS))
    name = as_text(_first(call, ("name", "toolName", "type")))
    return ToolCall(as_text(_first(call, _ID_KEYS)), name, arguments, as_text(given))


def bookkeeping_in(given: Message) -> Iterator[tuple[str, ...]]:
    """Where a call or result has what its provider wrote: its ids, its index, its signature."""
    for key, value in given.items():
        if key.rpartition(".")[2] in BOOKKEEPING_KEYS:
            yield (key,)
        elif key in (*_CALL_KEYS, *_RESULT_KEYS) and isinstance(value, dict):
            yield from ((key, *inner) for inner in bookkeeping_in(value))


def _arguments(given: Any) -> Any:
    if type(given) is not str or not given.strip():
        return given or {}
    try:
        found = JSON.decode(given)
    except (ValueError, RecursionError, InputError):
        return given
    return given if isinstance(found, str) else found or {}


def _result(given: Message) -> ToolResult:
    inner = _first(given, _RESULT_KEYS)
    result = inner if isinstance(inner, dict) else given
    content = _first(result, ("content", "output", "response", "result", "tool_result"))
    pieces = content if isinstance(content, list) else [content]
    if all(isinstance(piece, dict) and "text" in piece for piece in pieces):
        content = "\n".join(as_text(piece["text"]) for piece in pieces)
    names = as_text(_first(result, _ID_KEYS)), as_text(_first(result, ("name", "toolName")))
    return ToolResult(*names, as_text(content), as_text(given))
