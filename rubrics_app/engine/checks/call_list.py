"""Calls as they are tested: as one JSON list, or without their ids. Each has the way back."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..case import MAX_SPANS, Case, Span, well_formed
from ..scopes import chat_of, last_reply, pieces_of, segments_of, tested_text
from ..turns import BOOKKEEPING_KEYS, Text, ToolCall, bookkeeping_in
from .composed import Edit, Reading
from .json_text import Places, parse

_MEMBER = rf"""
    "(?:\w++\.)*+(?:{"|".join(BOOKKEEPING_KEYS)})" \s*:\s* (?:"(?:[^"\\]|\\.)*+"|-?\d++(?![.eE]))
"""
_MEMBERS = rf"{_MEMBER} (?:\s*,\s*{_MEMBER})*+"
# With one of the commas around them, so that what is left is JSON.
_BOOKKEEPING = rf"(?x) ,\s*{_MEMBERS} | {_MEMBERS} (?:\s*,\s*)?"


class CallList:
    """With the scope `output`, they are the calls of the last reply."""

    def __init__(self, case: Case) -> None:
        turns = chat_of(case)
        self._in_output = {(each.turn, each.part): each for each in segments_of(case)}
        self._is_verbatim = case.scope != "output"
        if case.scope == "tool_calls":
            self.case = case
        else:
            only = last_reply(turns) if case.scope == "output" else None
            calls = (p for p in pieces_of(turns) if (p.role, p.kind) == ("assistant", "call"))
            text, own = tested_text([p for p in calls if only in (None, p.turn)], "tool_calls")
            segments = (case.segments or {}) | {"output": own}
            fields = case.fields | {"output": text}
            self.case = replace(case, fields=fields, messages=turns, segments=segments)
        self.segments = segments_of(self.case)
        parts = (turns[each.turn].parts[each.part] for each in self.segments)
        self.calls = [part for part in parts if isinstance(part, ToolCall)]

    @property
    def unreadable(self) -> list[int]:
        """The indices of the calls whose arguments are not JSON."""
        return [index for index, call in enumerate(self.calls) if type(call.arguments) is str]

    def in_output(self, spans: list[Span]) -> list[Span]:
        """Where the last reply has a call in its provider's shape, the whole call is marked."""
        found: dict[Span, None] = {}
        for span in spans:
            for each in self.segments:
                start, end = max(span.start, each.start), min(span.end, each.end)
                if start < end and (own := self._in_output.get((each.turn, each.part))):
                    shift = own.start - each.start
                    exact, whole = Span(start + shift, end + shift), Span(own.start, own.end)
                    found[exact if self._is_verbatim else whole] = None
        return list(found)[:MAX_SPANS]


def without_call_ids(case: Case, field: str = "output") -> Reading:
    """A stored field has each call as its provider wrote it, with ids that nobody said."""
    text = case.text(field)
    may_be_json = case.scope == "output" and "{" in text  # One character is quickest to seek.
    if not may_be_json or not ('id"' in text or 'Id"' in text or 'ignature"' in text):
        return Reading(text)
    return Reading(text).edited(
        edit for start, call in _calls_in(case, text) for edit in _removals(call, start)
    )


def _calls_in(case: Case, text: str) -> Iterator[tuple[int, str]]:
    """The text of each call and result, in order, and where it starts."""
    if case.messages:
        parts = (part for turn in case.messages for part in turn.parts)
        written = [well_formed(part.written) for part in parts if not isinstance(part, Text)]
    else:
        written = _calls_without_a_chat(text)
    position = 0
    for each in written:
        if (start := text.find(each, position)) >= 0 and each.startswith("{"):
            position = start + len(each)
            yield start, each


def _calls_without_a_chat(text: str) -> list[str]:
    """A call or a list of calls, or else calls on lines of their own."""
    if isinstance(whole := parse(text), list):
        places = Places(text)
        spans = (places.of((index,)) for index, each in enumerate(whole) if _is_call(each))
        return [text[start:end] for start, end in spans]
    if isinstance(whole, dict):
        return [text.strip()] if _is_call(whole) else []
    return [line for line in text.split("\n") if line.startswith("{") and _is_call(parse(line))]


def _is_call(value: Any) -> bool:
    """Only in a provider's own form, since a bot's structured answer may have an `id` too."""
    match value:
        case {"function": {"name": _, "arguments": _}} | {"name": _, "arguments": _}:
            return True
        case {"type": "tool_use" | "tool_call", "name": _}:
            return True
    return False


def _removals(call: str, start: int) -> Iterator[Edit]:
    """An argument that is named `id` stays."""
    if isinstance(given := parse(call), dict):
        places = Places(call)
        values = [places.of(location) for location in bookkeeping_in(given)]
        for found in re.finditer(_BOOKKEEPING, call):
            if any(found.start() < value.start < found.end() for value in values):
                yield start + found.start(), start + found.end(), ""
