"""The part of a chat that a metric tests, as one text with its segments.

A scoped case's `output` holds only the assistant's own words and calls. What users and tools said
is in its `conversation`, so that no check and no quote can hold that against the assistant.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from .case import Case, Fields, Scope, Segment, well_formed
from .errors import InputError
from .translation import gettext as _
from .turns import Part, Text, ToolCall, ToolResult, Turn, is_chat, read_call, read_turns
from .values import json_text, structure

# In a scoped case, both of these hold what users and tools said.
OTHERS_FIELDS = ("conversation", "input")

_KINDS: dict[type, Any] = {Text: "text", ToolCall: "call", ToolResult: "result"}
_TESTED = {"replies": ("text",), "tool_calls": ("call",), "conversation": ("text", "call")}
_CALL_SIGNS = {"arguments", "args", "function"}


class Piece(NamedTuple):
    turn: int
    place: int
    role: str
    kind: Literal["text", "call", "result"]
    part: Part


def scoped(case: Case, scope: Scope) -> Case:
    """The case as a metric with this scope reads it. Its results' offsets count into this."""
    if scope == "output" or case.segments is not None:
        return case
    if case.views is None:
        case.views = {}
    if scope not in case.views:
        case.views[scope] = _view(case, scope)
    return case.views[scope]


def ends_in_silence(case: Case) -> bool:
    """The last reply has no text and no call. Earlier ones must not make up for that."""
    return case.is_blank("output") and case.is_blank("tool_calls")


def _view(case: Case, scope: Scope) -> Case:
    earlier = next(iter((case.views or {}).values()), None)  # It differs only in what is tested.
    turns = chat_of(earlier or case)
    pieces = list(pieces_of(turns))
    own = [each for each in pieces if each.role == "assistant" and each.kind in _TESTED[scope]]
    output, tested = tested_text(own, scope)
    if earlier:
        said, heard = earlier.text("conversation"), segments_of(earlier, "conversation")
    else:
        said, heard = _joined([each for each in pieces if each.role != "assistant"])
    shift = output.rfind(case.output)
    return replace(
        case,
        # The stored input holds the assistant's earlier turns, which are now under test.
        fields=case.fields | {"output": output} | dict.fromkeys(OTHERS_FIELDS, said),
        spans=[(key, a + shift, b + shift) for key, a, b in case.spans if shift >= 0],
        messages=turns,
        scope=scope,
        segments={"output": tested} | dict.fromkeys(OTHERS_FIELDS, heard),
    )


def tested_text(pieces: list[Piece], scope: Scope) -> tuple[str, list[Segment]]:
    return _joined(pieces, "[", ",\n", "]") if scope == "tool_calls" else _joined(pieces)


def narrowed(case: Case, text: str, start: int) -> Case:
    """With a part of its output as the output. It keeps the turn in which that part begins."""
    fields = case.fields | {"output": text}
    if case.segments is None:
        return replace(case, fields=fields)
    within = next((each for each in case.segments["output"] if start < each.end), None)
    own = [within._replace(start=0, end=len(text))] if within else []
    return replace(case, fields=fields, segments=case.segments | {"output": own})


def heard_before(case: Case, turn: int) -> list[Segment]:
    """What users and tools had said in a scoped case by the time of this turn."""
    return [each for each in segments_of(case, "conversation") if each.turn <= turn]


def pieces_of(turns: Sequence[Turn]) -> Iterator[Piece]:
    """All that was said, called and returned, in order. System turns are a field of their own."""
    for index, turn in enumerate(turns):
        for place, part in enumerate(turn.parts if turn.role != "system" else ()):
            if isinstance(part, ToolResult):  # Some providers put it in the assistant's turn.
                yield Piece(index, place, "tool", "result", part)
            elif isinstance(part, ToolCall):
                yield Piece(index, place, turn.role, "call", part)
            elif part.text.strip():
                yield Piece(index, place, turn.role, "text", part)


def chat_of(case: Case) -> Sequence[Turn]:
    """A case with no messages is one exchange. A `tool_calls` column adds to the last reply."""
    if case.segments is not None:
        return case.messages
    turns, calls = case.messages, column_calls(case)
    if not turns:
        turns = [_said("user", case.text("input")), _said("assistant", case.output)]
        calls = calls or _calls_spelt_out(case.output)
    if not calls:
        return turns
    made = [(call.name, call.arguments) for turn in turns for call in turn.tool_calls]
    added: list[Part] = [call for call in calls if (call.name, call.arguments) not in made]
    if (last := last_reply(turns)) is None:
        return [*turns, Turn("assistant", "assistant", added)]
    reply = replace(turns[last], parts=turns[last].parts + added)
    return [*turns[:last], reply, *turns[last + 1 :]]


def _said(role: str, text: str) -> Turn:
    return Turn(role, role, [Text(text, text)])


def _calls_spelt_out(output: str) -> list[ToolCall]:
    """An output that is nothing but the JSON of a call, or of a list of calls."""
    try:
        given = structure(output)
    except InputError:
        return []
    items = given if isinstance(given, list) else [given]
    if not all(isinstance(item, dict) and item.keys() & _CALL_SIGNS for item in items):
        return []
    calls = list(map(read_call, items))
    return calls if all(call.name for call in calls) else []


def column_calls(case: Case) -> list[ToolCall]:
    if case.is_blank("tool_calls"):
        return []
    given = structure(case.text("tool_calls"))
    if isinstance(given, list | dict):
        calls = [read_call(each) for each in (given if isinstance(given, list) else [given])]
        if all(call.name for call in calls):
            return calls
    raise InputError(
        _("Case `%(case)s`, column `%(column)s`: %(problem)s")
        % {
            "case": case.id,
            "column": "tool_calls",
            "problem": _("Give a JSON list of calls, each with its `name` and `arguments`."),
        }
    )


def written_case(name: str, given: Mapping[str, Any], tags: tuple[str, ...] = ()) -> Case:
    """A case as a rubric states it. With `messages`, its last assistant turn is the output."""
    fields: Fields = {key: _as_field(value) for key, value in given.items()}
    if not is_chat(given.get("messages")):
        return Case(name, fields, tags)
    del fields["messages"]
    turns = read_turns(structure(given["messages"]))
    if fields.get("output"):
        turns.append(_said("assistant", Case(name, fields).output))
    last = last_reply(turns)
    before = [turn for turn in turns[:last] if turn.role != "system" and turn.parts]
    read = {
        "system": "\n\n".join(turn.written for turn in turns if turn.role == "system"),
        "input": input_of(before),
        "output": "" if last is None else turns[last].written,
    }
    fields |= {key: text for key, text in read.items() if text}
    return Case(name, fields, tags, messages=turns)


def input_of(turns: Sequence[Turn]) -> str:
    """The turns before a reply, as a case's `input`."""
    if len(turns) == 1 and turns[0].speaker == "user":
        return turns[0].written
    return "\n\n".join(f"{turn.speaker}: {turn.written}" for turn in turns)


def _as_field(value: Any) -> Any:
    holds_objects = isinstance(value, list) and not all(isinstance(each, str) for each in value)
    return json_text(value) if holds_objects else value


def plain_messages(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """In one shape, whichever they came in: a `role`, its `content`, and any `tool_calls`."""
    messages: list[dict[str, Any]] = []
    for turn in turns:
        message: dict[str, Any] = {"role": turn.role, "content": turn.text}
        if turn.tool_calls:
            message["tool_calls"] = calls_in([turn])
        if turn.text or turn.tool_calls:
            messages.append(message)
        for result in turn.tool_results:
            named = {"name": result.name} if result.name else {}
            messages.append({"role": "tool", **named, "content": result.content})
    return messages


def calls_in(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    return [json.loads(text_of(call)) for turn in turns for call in turn.tool_calls]


def segments_of(case: Case, field: str = "output") -> list[Segment]:
    """In a case that is not scoped, only the output has any: the parts of the last reply."""
    if case.segments is not None:
        return case.segments.get(field, [])
    if field != "output" or (last := last_reply(case.messages)) is None:
        return []
    segments, position, output = [], 0, case.output
    for place, part in enumerate(case.messages[last].parts):
        if part.written and (start := output.find(well_formed(part.written), position)) >= 0:
            position = start + len(part.written)
            segments.append(Segment(last, place, "assistant", _KINDS[type(part)], start, position))
    return segments


def turn_at(case: Case, offset: int, field: str = "output") -> int | None:
    """The index of the turn that an offset into the field lies in."""
    return next((each.turn for each in segments_of(case, field) if offset < each.end), None)


def text_of(part: Part) -> str:
    """A part as a scope's text has it."""
    if isinstance(part, ToolCall):
        return well_formed(json_text({"name": part.name, "arguments": part.arguments}))
    return well_formed(part.text if isinstance(part, Text) else part.content)


def last_reply(turns: Sequence[Turn]) -> int | None:
    replies = (i for i in reversed(range(len(turns))) if turns[i].role == "assistant")
    return next((index for index in replies if turns[index].parts), None)


def _joined(
    pieces: list[Piece], opening: str = "", between: str = "\n\n", closing: str = ""
) -> tuple[str, list[Segment]]:
    texts, segments, start = [], [], len(opening)
    for turn, place, role, kind, part in pieces:
        texts.append(text := text_of(part))
        segments.append(Segment(turn, place, role, kind, start, start + len(text)))
        start += len(text) + len(between)
    return opening + between.join(texts) + closing, segments
