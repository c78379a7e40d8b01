from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, JsonValue, Tag, model_validator

from ..case import MAX_SPANS, Case, Span
from ..errors import FieldError, InputError
from ..scopes import chat_of
from ..stored_messages import joined, stored_message
from ..translation import gettext as _
from ..translation import gettext_noop
from ..turns import read_call
from ..values import json_text
from .base import GIVEN_OR_COLUMN, BaseCheck, Column, ColumnName, Control, Found, Tip, listed
from .json_text import (
    NOT_JSON,
    Location,
    Places,
    Selected,
    difference,
    parse,
    parse_cell,
    shown,
    spelled,
)
from .tool_names import is_part_of_either, is_slip

MAX_EXPECTED = 500
FAULTS_TOLD = 5

_MATCHES = {
    "strict": gettext_noop("The same calls, in the same order"),
    "unordered": gettext_noop("The same calls, in any order"),
    "subset": gettext_noop("No call beyond those expected"),
    "superset": gettext_noop("At least those expected"),
}
_ARGUMENTS = {
    "exact": gettext_noop("Equal to those expected"),
    "subset": gettext_noop("At least those expected"),
    "ignore": gettext_noop("Not compared"),
}
_WITHOUT_ARGUMENTS = {"name", "id", "type", "description", "arguments", "args", "input", "function"}


class ComparedCall(NamedTuple):
    name: str
    arguments: Any
    selected: Selected | None = None
    """Where the assistant made it. None for an expected call."""

    def span(self, *within: str | int) -> Span:
        assert self.selected
        return self.selected.places.of((*self.selected.location, *within))


Fault = tuple[str, Span | None]


class ToolCalls(BaseCheck):
    """True when the tool calls match those expected."""

    label = gettext_noop("the tool calls match those expected")
    reads = "calls"

    check: Literal["tool_calls"]
    expected: Annotated[
        Annotated[list[JsonValue], Tag("<given>")] | Annotated[Column, Tag("<column>")],
        GIVEN_OR_COLUMN,
        Control(
            "json",
            gettext_noop("Expected calls"),
            gettext_noop('Such as [{"name": "refund", "arguments": {"amount": 40}}].'),
            per_case=True,
        ),
    ]
    match: Annotated[
        Literal["strict", "unordered", "subset", "superset"],
        Control("choice", gettext_noop("Calls"), choices=_MATCHES),
    ] = "strict"
    arguments: Annotated[
        Literal["exact", "subset", "ignore"],
        Control("choice", gettext_noop("Arguments"), choices=_ARGUMENTS),
    ] = "exact"
    tools: Annotated[
        list[ColumnName],
        Field(max_length=MAX_EXPECTED),
        Control(
            "lines", gettext_noop("Compare only these tools"), gettext_noop("One on each line.")
        ),
    ] = []

    @model_validator(mode="after")
    def _expects_sound_calls(self) -> Self:
        try:
            if not isinstance(self.expected, Column):
                self._read(self.expected)
        except FieldError as error:
            raise FieldError(str(error), "expected", *error.path) from error
        return self

    def parameter(self, case: Case) -> list[ComparedCall] | None:
        if isinstance(self.expected, Column):
            return self.expected.read(case, lambda cell: self._read(parse_cell(cell)))
        return self._given

    def validate_names(self, cases: Iterable[Case]) -> None:
        """A misspelt name under `tools` hides the real tool's calls on both sides, so they match.

        A tool that no case has may also be a forbidden one, or one that these cases do not need.
        It is refused only where the cases' own names speak against it.
        """
        expected, made, count = set[str](), set[str](), 0
        for case in cases if self.tools else ():
            count += 1
            with suppress(InputError):  # `validate` refuses a bad cell where the rule applies.
                expected.update(call.name for call in self.parameter(case) or ())
                made.update(call.name for turn in chat_of(case) for call in turn.tool_calls)
            if (expected | made).issuperset(self.tools):
                return
        unknown = [name for name in self.tools if name not in expected | made]
        others = sorted((expected | made).difference(self.tools))
        # One case of many may well expect none of the tools.
        is_whole = count > 1 or not isinstance(self.expected, Column)
        for name, other in product(unknown, others):
            is_part = is_whole and other in expected and is_part_of_either(name, other)
            if is_part or is_slip(name, other):
                message = _(
                    "A `tool_calls` check has “%(name)s” under `tools`, but the cases have only "
                    "“%(other)s”, which it would not compare. Correct the name, or list both."
                )
                raise InputError(message % {"name": name, "other": other})
        if is_whole and expected and unknown == self.tools:
            message = _(
                "A `tool_calls` check would compare no call: the cases expect %(expected)s, and "
                "never have %(tools)s. Correct `tools`. To forbid those, give `expected: []`."
            )
            names = {"expected": listed(sorted(expected)[:10]), "tools": listed(self.tools)}
            raise InputError(message % names)

    def find(self, case: Case, sees: list[str]) -> Found | None:
        """The output is the JSON list of the calls."""
        whole = Selected(parse(case.output), (), Places(case.output))
        return next(iter(self.find_in_values([whole], case, sees, unless=True)), None)

    def find_in_values(
        self, selected: list[Selected], case: Case, sees: list[str], unless: bool
    ) -> list[Found]:
        """The values are calls, or lists of them, and are compared together."""
        if (expected := self.parameter(case)) is None:
            return []
        made = [_made(each) for value in selected for each in _items(value)]
        if not all(call.name for call in made):
            return [Found(not unless, [], stored_message("not_calls"))]
        made, expected = self._compared(made), self._compared(expected)
        if not (faults := list(self._faults(made, expected))):
            return [Found(True, [call.span() for call in made[:MAX_SPANS]])]
        notes = [note for note, _span in faults[:FAULTS_TOLD]]
        if more := len(faults) - len(notes):
            notes.append(stored_message("more_call_faults", count=more))
        spans = [span for _note, span in faults[:MAX_SPANS] if span]
        return [Found(False, spans, joined(*notes))]

    def also_reads(self, case: Case) -> object:
        """With the scope `output`, calls from a `tool_calls` column are not in the output."""
        return case.text("tool_calls") if case.scope == "output" else None

    def sentence(self) -> str:
        sentence = {
            "strict": _("The tool calls are those expected, in order."),
            "unordered": _("The tool calls are those expected, in any order."),
            "subset": _("Every tool call is one of those expected."),
            "superset": _("Every expected tool call is made."),
        }[self.match]
        if self.arguments == "subset":
            sentence += " " + _("A call may have more arguments than expected.")
        elif self.arguments == "ignore":
            sentence += " " + _("Arguments are not compared.")
        if self.tools:
            sentence += " " + _("Only calls of %(tools)s count.") % {"tools": listed(self.tools)}
        return sentence

    def lint(self) -> Iterator[Tip]:
        if self.match == "superset" and self.expected == []:
            yield (
                "nothing-expected",
                _("No call is expected and any other is allowed, so the calls always match."),
                _("To forbid calls, use `match: subset`."),
            )
        if left_out := [c.name for c in self._given if self.tools and c.name not in self.tools]:
            yield (
                "uncompared-call",
                _("The expected call of %(tools)s is never compared.")
                % {"tools": listed(left_out)},
                _("Add it to `tools`, or remove the call."),
            )

    @cached_property
    def _given(self) -> list[ComparedCall]:
        return [] if isinstance(self.expected, Column) else self._read(self.expected)

    def _read(self, given: Any) -> list[ComparedCall]:
        calls = [given] if isinstance(given, dict) else given
        if not isinstance(calls, list):
            raise FieldError(_("Give a JSON list of calls, each with its `name` and `arguments`."))
        if len(calls) > MAX_EXPECTED:
            raise FieldError(_("Expect at most %(count)s calls.") % {"count": MAX_EXPECTED})
        return [self._expected(index, each) for index, each in enumerate(calls)]

    def _expected(self, index: int, given: Any) -> ComparedCall:
        match given:
            case {"name": str(name), "arguments": dict(arguments)} if name.strip() and arguments:
                return ComparedCall(name, arguments)
            case str() if self.arguments != "exact":
                given = {"name": given}
        call = read_call(given)
        if not isinstance(given, dict) or not _names_a_tool(given, call.name):
            problem = _("Expected call %(number)s must be an object with a `name` and `arguments`.")
        elif not isinstance(call.arguments, dict):
            problem = _("The `arguments` of expected call %(number)s must be a JSON object.")
        elif not call.arguments and any(given[key] for key in given.keys() - _WITHOUT_ARGUMENTS):
            problem = _("Expected call %(number)s has an unknown key, and no `arguments`.")
        else:
            return ComparedCall(call.name, parse(json_text(call.arguments)))
        raise FieldError(problem % {"number": index + 1}, index)

    def _compared(self, calls: list[ComparedCall]) -> list[ComparedCall]:
        return [call for call in calls if not self.tools or call.name in self.tools]

    def _faults(self, made: list[ComparedCall], expected: list[ComparedCall]) -> Iterator[Fault]:
        fits = [[i for i, call in enumerate(made) if self._fits(call, each)] for each in expected]
        pairs = _most_pairs(fits)
        extra = [call for index, call in enumerate(made) if index not in pairs]
        missing = [call for index, call in enumerate(expected) if index not in pairs.values()]
        misplaced = [index for index, fit in enumerate(fits) if index not in fit]
        if self.match == "strict" and misplaced and not extra and not missing:
            call, wanted = made[misplaced[0]], expected[misplaced[0]]
            yield stored_message("call_order", name=call.name, other=wanted.name), call.span()
        for wanted in missing:
            if namesakes := [call for call in extra if call.name == wanted.name]:
                call = min(namesakes, key=lambda each: len(list(self._unequal(each, wanted))))
                extra = [each for each in extra if each is not call]
                yield from self._differences(call, wanted)
            elif self.match != "subset":
                value = "…" if self.arguments == "ignore" else shown(wanted.arguments)
                yield stored_message("call_missing", name=wanted.name, value=value), None
        for call in extra if self.match != "superset" else ():
            yield stored_message("call_extra", name=call.name[:100]), call.span()

    def _fits(self, call: ComparedCall, wanted: ComparedCall) -> bool:
        return call.name == wanted.name and not any(self._unequal(call, wanted))

    def _unequal(
        self, call: ComparedCall, wanted: ComparedCall
    ) -> Iterator[tuple[Location, Any, Any]]:
        """For each argument that differs: where, and each side's value there."""
        if self.arguments == "ignore":
            return
        if not isinstance(call.arguments, dict):
            yield (), call.arguments, wanted.arguments
            return
        more = call.arguments if self.arguments == "exact" else {}
        for key in wanted.arguments | more:
            pair = call.arguments.get(key, NOT_JSON), wanted.arguments.get(key, NOT_JSON)
            # Most are spelt alike. `==` would be as quick, but takes true for 1.
            if repr(pair[0]) != repr(pair[1]) and (found := difference(*pair)):
                yield (key, *found[0]), found[1], found[2]

    def _differences(self, call: ComparedCall, wanted: ComparedCall) -> list[Fault]:
        faults: list[Fault] = []
        for location, given, right in self._unequal(call, wanted):
            named = {"name": call.name, "place": spelled(location).removeprefix("$.")}
            if not location:
                note = stored_message("arguments_not_json", name=call.name)
            elif given is NOT_JSON:
                note = stored_message("argument_missing", **named)
            elif right is NOT_JSON:
                note = stored_message("argument_extra", **named)
            else:
                note = stored_message("argument_differs", **named, value=shown(right))
            faults.append((note, call.span("arguments", *location)))
        return faults


def _names_a_tool(given: dict[str, Any], name: str) -> bool:
    """`read_call` would make do with a call's `type`."""
    is_typed_only = name == given.get("type") and "name" not in given
    return bool(name.strip()) and not is_typed_only and isinstance(given.get("name", ""), str)


def _items(selected: Selected) -> list[Selected]:
    if not isinstance(selected.value, list):
        return [selected]
    places = selected.places
    return [Selected(v, (*selected.location, i), places) for i, v in enumerate(selected.value)]


def _made(selected: Selected) -> ComparedCall:
    match selected.value:
        case {"name": str(name), "arguments": dict(arguments)}:
            return ComparedCall(name or "?", arguments, selected)
        case dict() | str():
            call = read_call(selected.value)
            return ComparedCall(call.name, parse(json_text(call.arguments)), selected)
    return ComparedCall("", None)


def _most_pairs(fits: Sequence[list[int]]) -> dict[int, int]:
    """For each call that has one, its expected call. Taking the first fit could leave one out."""
    pairs: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for call in sorted(fits[wanted], key=pairs.__contains__):
            if call not in tried:
                tried.add(call)
                if call not in pairs or place(pairs[call], tried):
                    pairs[call] = wanted
                    return True
        return False

    for wanted in range(len(fits)):
        place(wanted, set())
    return pairs
