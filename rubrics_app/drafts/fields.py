"""Form fields, a code check's too. They keep what a file said until someone edits it."""

import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic.fields import FieldInfo

from ..engine import checks
from ..engine.checks.base import Control

COLUMN_SUFFIX = "_column"

# Where each line is one value, these signs stand for the line breaks inside a value.
_BREAKS_SHOWN = str.maketrans("\n\r", "⏎␍")
_BREAKS_READ = str.maketrans("⏎␍", "\n\r")


class Line(forms.Field):
    """Text as typed. The rubric model decides what to trim."""


class Prose(forms.Field):
    widget = forms.Textarea

    def prepare_value(self, value: Any) -> Any:
        return "\n\n".join(value) if isinstance(value, list) else value


class Pattern(Prose):
    """Even a lone space means something here."""


class Commas(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        if isinstance(value, list):
            return value
        return [piece for piece in self.split(value or "") if piece.strip()]

    def split(self, text: str) -> list[str]:
        return [piece.strip() for piece in text.split(",")]


class Lines(Commas):
    """A space at either end of a line is kept: " AI " is not found in EMAIL."""

    widget = forms.Textarea

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return "\n".join(str(each).translate(_BREAKS_SHOWN) for each in value)

    def split(self, text: str) -> list[str]:
        return [line.translate(_BREAKS_READ) for line in re.split(r"\r?\n", text)]


class Ticks(forms.MultipleChoiceField):
    """Offers its choices, and keeps any other that a file gave."""

    widget = forms.CheckboxSelectMultiple

    def valid_value(self, value: str) -> bool:
        return True


class Percent(forms.DecimalField):
    """Typed as 95, and stored as 0.95."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=100, **options)

    def clean(self, value: Any) -> float | None:
        percent = super().clean(value.strip().removesuffix("%"))
        return None if percent is None else float(percent / 100)


class JsonValue(forms.Field):
    widget = forms.Textarea
    empty_values = [None]  # An empty list or object is a value.

    def to_python(self, value: Any) -> Any:
        try:
            return json.loads(value) if value.strip() else None
        except (ValueError, RecursionError) as error:
            message = _("This is not JSON: %(problem)s")
            raise forms.ValidationError(message, params={"problem": error}) from error


def is_filled(field: forms.Field, typed: Any) -> bool:
    return bool(
        typed.strip() if isinstance(typed, str) and not isinstance(field, Pattern) else typed
    )


def as_typed(field: forms.Field, value: Any) -> Any:
    """A value of a rubric file, as someone would enter it in this field."""
    if isinstance(field, Percent):
        return plain_number(value, times=100)
    if isinstance(field, JsonValue):
        return json.dumps(value, ensure_ascii=False, indent=2)
    if isinstance(field, forms.IntegerField):
        return plain_number(value)
    return value


def plain_number(number: float, times: int = 1) -> str:
    return f"{(Decimal(repr(number)) * times).normalize():f}"


class ColumnName(Line):
    """Names a column that the check reads."""


_FIELD_CLASSES: dict[str, Callable[..., forms.Field]] = {
    "line": Line,
    "column": ColumnName,
    "lines": Lines,
    "pattern": Pattern,
    "json": JsonValue,
    "integer": partial(forms.IntegerField, min_value=0),
    "number": forms.FloatField,
    "tick": forms.BooleanField,
    "ticks": Ticks,
    "choice": forms.ChoiceField,
}


def _fields(check: str) -> Iterator[tuple[str, forms.Field]]:
    # Those of the check itself come before those that every check has.
    model = checks.CHECKS[check]
    for name in sorted(model.model_fields, key=lambda name: name not in model.__annotations__):
        parameter = model.model_fields[name]
        for control in (each for each in parameter.metadata if isinstance(each, Control)):
            full_name = f"{check}-{parameter.alias or name}"
            yield full_name, _field(control, parameter)
            if control.per_case:
                yield full_name + COLUMN_SUFFIX, _column_field()


def _field(control: Control, parameter: FieldInfo) -> forms.Field:
    options: dict[str, Any] = {"label": _(control.label), "required": parameter.is_required()}
    if control.help_text:
        options["help_text"] = _(control.help_text)
    if control.choices:
        choices = {value: _(label) for value, label in control.choices.items()}
        options |= {"choices": choices, "initial": parameter.default, "required": True}
    return _FIELD_CLASSES[control.kind](**options)


def _column_field() -> ColumnName:
    return ColumnName(
        label=_("Or read it from the column"),
        help_text=_("Each case then gives its own, in place of the value here."),
        required=False,
    )


# A rule's node keeps every check's values apart, so that switching between checks loses nothing.
CHECK_FIELDS = {check: dict(_fields(check)) for check in checks.CHECKS}
CHECK_LABELS = {check: _(model.label) for check, model in checks.CHECKS.items()}


def columns_named(check: str, values: dict[str, Any]) -> list[str]:
    """The columns that a rule would read, even while it is unfinished."""
    if check not in checks.CHECKS:
        return []
    names = (name for name, field in CHECK_FIELDS[check].items() if isinstance(field, ColumnName))
    named = [values[name] for name in names if values.get(name)]
    return named or (["reference"] if checks.CHECKS[check].reads_reference else [])
