"""Each code check's own fields. `NAME_column` reads the parameter NAME from each case."""

from django import forms
from django.utils.translation import gettext_lazy as _

from ..engine.checks.pii import KINDS, kind_names
from .fields import Line, Lines, Pattern, Schema, Ticks

COLUMN_SUFFIX = "_column"
UNITS = {
    "characters": _("characters"),
    "words": _("words"),
    "sentences": _("sentences"),
    "lines": _("lines"),
}


def _column() -> Line:
    return Line(
        label=_("Or read it from the column"),
        help_text=_("Each case then gives its own, in place of the value here."),
        required=False,
    )


def _ignore_case() -> forms.BooleanField:
    return forms.BooleanField(label=_("Ignore upper and lower case"), required=False)


class CheckForm(forms.Form):
    """A check with no parameters."""


class ContainsForm(CheckForm):
    any_of = Lines(label=_("Phrases"), help_text=_("One on each line."))
    any_of_column = _column()
    ignore_case = _ignore_case()
    whole_words = forms.BooleanField(label=_("Whole words only"), required=False)


class RegexForm(CheckForm):
    pattern = Pattern(label=_("Pattern"), help_text=_("A regular expression in RE2 syntax."))


class JsonForm(CheckForm):
    schema = Schema(label=_("JSON Schema"), help_text=_("Optional."), required=False)
    schema_column = _column()


class LongerThanForm(CheckForm):
    limit = forms.IntegerField(label=_("Limit"), min_value=0)
    unit = forms.ChoiceField(label=_("Counted in"), choices=UNITS, initial="characters")
    limit_column = _column()


class PiiForm(CheckForm):
    kinds = Ticks(label=_("Kinds"), choices=kind_names, initial=list(KINDS))
    allow = Lines(
        label=_("Allowed"), help_text=_("One on each line, such as your helpline."), required=False
    )


class EqualsReferenceForm(CheckForm):
    ignore_case = _ignore_case()


# Each label completes "If …" and "Unless …".
CHECKS = {
    "contains": (_("the output contains a phrase"), ContainsForm),
    "regex": (_("the output matches a pattern"), RegexForm),
    "json": (_("the output is pure JSON"), JsonForm),
    "python": (_("the output is Python that compiles"), CheckForm),
    "longer_than": (_("the output is longer than a limit"), LongerThanForm),
    "pii": (_("the output holds personal data"), PiiForm),
    "ungrounded_number": (_("the output holds a number that is in no field"), CheckForm),
    "equals_reference": (_("the output equals the reference"), EqualsReferenceForm),
}

# A rule's node keeps every check's values apart, so that switching between checks loses nothing.
CHECK_FIELDS = {
    check: {f"{check}-{name}": field for name, field in form.base_fields.items()}
    for check, (_label, form) in CHECKS.items()
}
