from collections.abc import Iterator
from functools import cached_property
from itertools import zip_longest
from typing import Annotated, Any, Literal, Self

from pydantic import JsonValue, Tag, model_validator

from ..case import Case
from ..errors import FieldError
from ..stored_messages import stored_message
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import GIVEN_OR_COLUMN, BaseCheck, Column, Control, Found, Tip
from .json_text import (
    NOT_JSON,
    Location,
    Places,
    Selected,
    difference,
    parse,
    parse_cell,
    repeated_key,
    shown,
    spelled,
)

_REFERENCE = Column(column="reference")


class JsonEquals(BaseCheck):
    """True when the output equals the expected JSON value, whatever its key order and spacing."""

    label = gettext_noop("the output equals a JSON value")
    in_words = (
        r"\b(?:is|has|gives) the same json as the (?:reference|expected \w+)$"
        r"|\bjson (?:equals|matches) the (?:reference|expected \w+)$"
        r"|json[이은] (?:정답|레퍼런스)[과와] (?:같|일치)\w*$"
    )
    reads_reference = True
    reads_form = True
    reads = "any_turn"

    check: Literal["json_equals"]
    expected: Annotated[
        Annotated[JsonValue, Tag("<given>")] | Annotated[Column, Tag("<column>")],
        GIVEN_OR_COLUMN,
        Control(
            "json",
            gettext_noop("Expected JSON"),
            gettext_noop("Leave this empty to expect each case's reference."),
            per_case=True,
        ),
    ] = _REFERENCE

    @model_validator(mode="after")
    def _path_applies_to_expected(self) -> Self:
        if not isinstance(self.expected, Column):
            try:
                self._values_in(self.expected)
            except ValueError as error:
                raise FieldError(str(error), "expected") from None
        return self

    def columns(self, sees: list[str]) -> list[str]:
        return [self.expected.column] if isinstance(self.expected, Column) else []

    @property
    def has_column_parameters(self) -> bool:
        """A blank reference is a missing field, and no reason to skip the rule."""
        return isinstance(self.expected, Column) and self.expected != _REFERENCE

    @property
    def needs_validation(self) -> bool:
        return isinstance(self.expected, Column)

    def parameter(self, case: Case) -> list[Any] | None:
        """The expected values: the whole, or those that the path selects."""
        if isinstance(self.expected, Column):
            return self.expected.read(case, lambda cell: self._values_in(parse_cell(cell)))
        return self._given

    def find(self, case: Case, sees: list[str]) -> Found | None:
        if (expected := self.parameter(case)) is None:
            return None
        whole = Selected(parse(case.output), (), Places(case.output))
        if whole.value is NOT_JSON:
            return Found(False, [], repeated_key(case.output) or stored_message("not_json"))
        return _compare(whole, expected[0])

    def find_in_values(
        self, selected: list[Selected], case: Case, sees: list[str], unless: bool
    ) -> list[Found]:
        given = sorted(selected, key=lambda each: _in_order(each.location))
        pairs = zip_longest(given, self.parameter(case) or [], fillvalue=NOT_JSON)
        return [
            _missing(other) if one is NOT_JSON else _compare(one, other) for one, other in pairs
        ]

    def sentence(self) -> str:
        if self.expected == _REFERENCE:
            return _("The output equals the reference, as JSON.")
        if isinstance(self.expected, Column):
            sentence = _("The output equals the JSON in the column `%(column)s`.")
            return sentence % {"column": self.expected.column}
        return _("The output equals the JSON `%(value)s`.") % {"value": shown(self.expected)}

    def lint(self) -> Iterator[Tip]:
        if isinstance(self.expected, str) and isinstance(parse(self.expected), dict | list):
            yield (
                "quoted-json",
                _("The expected value is one string, so no object or list will equal it."),
                _("Remove the quotation marks around it."),
            )

    @cached_property
    def _given(self) -> list[Any]:
        return self._values_in(self.expected)

    def _values_in(self, document: Any) -> list[Any]:
        if self.path is None:
            return [document]
        from .json_path import select

        nodes = sorted(select(self.path, document) or [], key=lambda node: _in_order(node[0]))
        if not nodes:  # No output could then be equal.
            message = _("The path applies to the expected JSON too, and selects nothing in it.")
            raise ValueError(message)
        return [value for _location, value in nodes]


def _in_order(location: Location) -> list[tuple[bool, str | int]]:
    """Values are paired in this order, so that the order of keys does not matter."""
    return [(isinstance(step, str), step) for step in location]


def _compare(given: Selected, expected: Any) -> Found:
    if (found := difference(given.value, expected)) is None:
        return Found(True, [given.span])
    within, one, other = found
    location = (*given.location, *within)
    if one is NOT_JSON:
        note = stored_message("json_lacks", place=spelled(location))
    elif other is NOT_JSON:
        note = stored_message("json_has_extra", place=spelled(location))
    else:
        note = stored_message("json_differs", place=spelled(location), value=shown(other))
    return Found(False, [given.places.of(location)], note)


def _missing(expected: Any) -> Found:
    return Found(False, [], stored_message("path_lacks_value", value=shown(expected)))
