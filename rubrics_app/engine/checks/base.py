from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, StringConstraints

from ..case import MAX_SPANS, Case, Span
from ..errors import InputError
from ..scopes import narrowed, segments_of
from ..stored_messages import joined, stored_message, translated
from ..translation import gettext as _
from ..translation import gettext_noop
from .call_list import CallList, without_call_ids
from .json_text import NOT_JSON, Places, Selected, parse, repeated_key

# Pieces for `in_words`. Lint reads whatever a rule has in quotation marks as QUOTED.
QUOTED = "⟦⟧"
HOLDS = r"\b(?:contains?|includes?|holds?|uses?|has|have|reveals?|leaks?|exposes?|mentions?)"
HOLDS_IN_KOREAN = r"[이가을를]? ?(?:포함|사용|노출|들어|있|쓴|담)[\w ]{0,8}$"

T = TypeVar("T")
ColumnName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
ControlKind = Literal[
    "line", "column", "lines", "pattern", "json", "integer", "number", "tick", "ticks", "choice"
]


class Strict(BaseModel):
    """A part of a rubric. Unknown keys are errors, so that a typo never weakens a gate."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Found(NamedTuple):
    holds: bool | None
    """None for a rule that could not be asked: a field was blank, or a function failed."""
    spans: list[Span]
    """Where it holds or, when `json` or `python` does not hold, where the fault is."""
    note: str = ""
    """It is stored, so write it with `stored_message`."""


class Column(Strict):
    """A parameter that each case gives in one of its columns."""

    column: ColumnName

    def read(self, case: Case, parse: Callable[[str], T]) -> T | None:
        """None for a blank cell. `parse` raises ValueError for one that it cannot use."""
        if case.is_blank(self.column):
            return None
        try:
            return parse(case.text(self.column).strip())
        except ValueError as error:
            raise InputError(
                _("Case `%(case)s`, column `%(column)s`: %(problem)s")
                % {"case": case.id, "column": self.column, "problem": error}
            ) from error


def _source(value: Any) -> str:
    names_column = isinstance(value, Column) or (isinstance(value, dict) and "column" in value)
    return "<column>" if names_column else "<given>"


GIVEN_OR_COLUMN = Discriminator(_source)


@dataclass(frozen=True, eq=False)
class Control:
    """A parameter's field in the editor. Its words are translated when it is shown."""

    kind: ControlKind
    label: str
    help_text: str = ""
    choices: dict[str, str] | None = None
    per_case: bool = False
    """Whether it may also be `{column: NAME}`."""


Tip = tuple[str, str, str]
"""For lint: a code, what is wrong, and the fix."""

_UNREADABLE = stored_message("path_unreadable")
_NOTHING_SELECTED = stored_message("path_selects_nothing")


def _compiles(path: str) -> str:
    from .json_path import compile_path

    compile_path(path)
    return path


JsonPath = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000),
    AfterValidator(_compiles),
]
IgnoreCase = Annotated[bool, Control("tick", gettext_noop("Ignore upper and lower case"))]


class BaseCheck(Strict):
    """A subclass in a module of this package is a check, with its form and its lint.

    It has a field `check`, the Literal of its name, and a Control on each other field.
    """

    label: ClassVar[str]
    """Completes "If …" and "Unless …" in the editor."""
    in_words: ClassVar[str] = ""
    """A pattern for a judged rule, in lower case, that this check could decide for free."""
    reads_reference: ClassVar[bool] = False
    reads_form: ClassVar[bool] = False
    """Whether it is about the output's exact form, of which a call's id is a part."""
    reads: ClassVar[Literal["whole", "any_turn", "each_reply", "calls"]] = "whole"
    """Where a scope holds several turns: its whole text; each reply and call, until the check
    holds for one; each reply, as it would the values of a path; or the list of calls."""

    check: str
    path: Annotated[
        JsonPath | None,
        Control(
            "line",
            gettext_noop("Path in the JSON"),
            gettext_noop("Reads only the values that this JSONPath selects, such as $.reply."),
        ),
    ] = None

    def find(self, case: Case, sees: list[str]) -> Found | None:
        """In the whole output. None when a blank field keeps the check from being made."""
        raise NotImplementedError

    def sentence(self) -> str:
        """What is true of an output when the check holds."""
        raise NotImplementedError

    def evaluate(self, case: Case, sees: list[str], unless: bool) -> Found | None:
        """In a case that is scoped already."""
        if case.scope == "output":
            of_calls = self.reads == "calls" and self.path is None
            return (self._in_calls if of_calls else self._in_last_reply)(case, sees, unless)
        if case.scope == "tool_calls" or self.reads == "calls":
            return self._in_calls(case, sees, unless)
        if self.path and case.scope == "conversation":
            return self._in_calls(case, sees, unless)
        if (self.reads == "whole" and not self.path) or case.is_blank("output"):
            return self._in_text(case, sees, unless)
        return self._in_turns(case, sees, unless)

    def _in_last_reply(self, case: Case, sees: list[str], unless: bool) -> Found | None:
        if self.reads_form or self.path or (said := without_call_ids(case)).text == case.output:
            return self._in_text(case, sees, unless)
        found = self._in_text(narrowed(case, said.text, 0), sees, unless)
        return found and found._replace(spans=said.spans(found.spans))

    def _in_calls(self, case: Case, sees: list[str], unless: bool) -> Found | None:
        calls = CallList(case)
        if (found := self._in_text(calls.case, sees, unless)) is None:
            return None
        if calls.unreadable and (needed := self.arguments_needed(calls)):
            fired = found.spans if found.holds != unless else []
            places = Places(calls.case.output)
            spans = [*(places.of((index, "arguments")) for index in needed), *fired]
            note = stored_message("arguments_not_json", name=calls.calls[needed[0]].name[:100])
            found = Found(not unless, spans, note)
        return found._replace(spans=calls.in_output(found.spans))

    def arguments_needed(self, calls: CallList) -> list[int]:
        """Of the calls whose arguments are not JSON, those that the check would have to read."""
        if self.path is None:
            return []
        from .json_path import looks_inside

        document = parse(calls.case.output)
        return [i for i in calls.unreadable if looks_inside(self.path, document, (i, "arguments"))]

    def _in_turns(self, case: Case, sees: list[str], unless: bool) -> Found | None:
        of_each = self.reads == "each_reply" or self.path is not None
        results, counted = [], []
        for start, end in _turn_parts(case, with_calls=not of_each):
            text = case.output[start:end]
            if (found := self._in_text(narrowed(case, text, start), sees, unless)) is None:
                return None
            spans = [Span(span.start + start, span.end + start) for span in found.spans]
            if of_each and not spans and found.holds != unless:
                spans = [Span(start, end)]  # Or nothing would say which reply it was.
            results.append(found._replace(spans=spans))
            if self.is_about(text, found):
                counted.append(results[-1])
        if not results:
            return Found(False, [], stored_message("no_reply") if unless else "")
        if of_each:
            return _together(counted or results, unless)
        holding = [each for each in results if each.holds]
        notes = list(dict.fromkeys(each.note for each in holding))[:3]
        return Found(True, _spans_of(holding), joined(*notes)) if holding else results[-1]

    def is_about(self, reply: str, found: Found) -> bool:
        """A reply with nothing for this check to read is passed over, if another has something."""
        return True

    def _in_text(self, case: Case, sees: list[str], unless: bool) -> Found | None:
        """With a path, an `if` needs any of its values, and an `unless` all and at least one."""
        if self.path is None:
            return self.find(case, sees)
        if any(map(case.is_blank, self.columns(sees))):
            return None
        if (selected := select(self.path, case.output)) is None:
            return Found(not unless, [], joined(_UNREADABLE, repeated_key(case.output)))
        if not selected:
            return _nothing_selected(self.path, case.output, unless)
        if not (results := self.find_in_values(selected, case, sees, unless)):
            return None
        return _together(results, unless)

    def find_in_values(
        self, selected: list[Selected], case: Case, sees: list[str], unless: bool
    ) -> list[Found]:
        """With spans in the whole output. Empty when the check cannot be made."""
        results = ((each, self.find_in_value(each, case, sees)) for each in selected)
        return [
            found._replace(spans=found.spans or [each.span]) for each, found in results if found
        ]

    def find_in_value(self, selected: Selected, case: Case, sees: list[str]) -> Found | None:
        found = self.find(narrowed(case, selected.text, selected.span.start), sees)
        if found is None or not found.spans:
            return found
        return found._replace(spans=selected.in_output(found.spans))

    def describe(self) -> str:
        return self.with_path(self.sentence())

    def with_path(self, sentence: str) -> str:
        if self.path is None:
            return sentence
        return sentence + " " + _("Only `%(path)s` is read.") % {"path": self.path}

    def explain(self, note: str, unless: bool) -> str:
        """Why the rule fired on a case, given the note that the check left on it."""
        if note.startswith(translated(_UNREADABLE)):
            return note
        if unless:
            unmet = _("Not met: %(requirement)s") % {"requirement": self.describe()}
            return f"{unmet} {note}".strip()
        if note.startswith(translated(_NOTHING_SELECTED)):
            return note
        return self.explain_match(note) if note else self.describe()

    def explain_match(self, note: str) -> str:
        return f"{self.describe()} {note}"

    def lint(self) -> Iterator[Tip]:
        return iter(())

    def implies(self, other: "BaseCheck") -> bool:
        """Whether the other check is sure to hold wherever this one does."""
        return False

    def columns(self, sees: list[str]) -> list[str]:
        """The columns that a case needs besides the output."""
        return ["reference"] if self.reads_reference else self._parameter_columns

    def also_reads(self, case: Case) -> object:
        """What it reads besides the output and its columns. A reviewer's decision rests on it."""
        return None

    def validate(self, case: Case) -> None:  # type: ignore[override]
        """Raise InputError if this case gives a parameter that cannot be used."""
        self.parameter(case)

    def validate_names(self, cases: Iterable[Case]) -> None:
        """Raise InputError if these cases show that a name given to the check is misspelt."""

    def parameter(self, case: Case) -> object:
        """The value, for this case, of the parameter that may come from a column."""
        return None

    @property
    def has_column_parameters(self) -> bool:
        return bool(self._parameter_columns)

    @property
    def needs_validation(self) -> bool:
        return self.has_column_parameters

    @cached_property
    def _parameter_columns(self) -> list[str]:
        return [value.column for _name, value in self if isinstance(value, Column)]


def _nothing_selected(path: str, text: str, unless: bool) -> Found:
    """An `if` passes then, unless a misspelt name is all that hides the value from it."""
    from .json_path import misspelling

    if slip := misspelling(path, parse(text)):
        spelt = stored_message("path_misspelt", name=slip[0], word=slip[1])
        return Found(not unless, [], joined(_NOTHING_SELECTED, spelt))
    return Found(False, [], _NOTHING_SELECTED if unless else "")


def _together(results: list[Found], unless: bool) -> Found:
    """An `if` fires on any of them, and an `unless` needs them all."""
    firing = [found for found in results if found.holds != unless]
    spans = _spans_of(firing or (results if unless else []))
    return Found(bool(firing) != unless, spans, firing[0].note if firing else "")


def _spans_of(results: list[Found]) -> list[Span]:
    return list(dict.fromkeys(span for found in results for span in found.spans))[:MAX_SPANS]


def _turn_parts(case: Case, with_calls: bool) -> list[Span]:
    """Each call, and each reply. Texts that follow each other in a turn are one reply."""
    parts: list[Span] = []
    before = None
    for each in segments_of(case):
        if each.kind == "text" and before == (each.turn, "text"):
            parts[-1] = Span(parts[-1].start, each.end)
        elif each.kind == "text" or with_calls:
            parts.append(Span(each.start, each.end))
        before = each.turn, each.kind
    return parts


def select(path: str, text: str) -> list[Selected] | None:
    """None if the text is not JSON."""
    from . import json_path

    document, places = parse(text), Places(text)
    nodes = None if document is NOT_JSON else json_path.select(path, document)
    return None if nodes is None else [Selected(value, at, places) for at, value in nodes]


def listed(items: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(f"“{item}”" for item in items[:most])
    return f"{shown}, …" if len(items) > most else shown
