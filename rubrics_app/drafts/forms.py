"""The fields of each kind of node.

These forms declare, label and clean. They are never instantiated: that copies every field, which
is too slow for hundreds of rules.
"""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from ..engine.case import clean_tags
from ..engine.digests import digest
from .fields import CHECK_FIELDS, CHECK_LABELS, Commas, Line, Percent, Prose, Ticks
from .tree import Node

JUDGE = "judge"
CASE_FIELD_PREFIX = "case-"
TAG_SIGN = "@"
CASE_FIELDS = {
    "system": _("System prompt"),
    "input": _("Input"),
    "context": _("Context"),
    "reference": _("Reference"),
    "output": _("Output"),
}
# What an example or canary may hold in place of an output.
CHAT_FIELDS = {"messages": _("Messages"), "tool_calls": _("Tool calls")}
_CHAT_HELP = {
    "messages": _(
        'A whole chat as JSON, in place of the input and output: [{"role": "user", "content": '
        '"Hi"}, {"role": "assistant", "content": "Hello"}].'
    )
}
KINDS = {JUDGE: _("the judge finds that…")} | CHECK_LABELS
GATE_LEVELS = {"block": _("Block"), "warn": _("Warn")}


def _score(label: Any, initial: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=0, max_value=100, initial=initial)


class SampleField(Prose):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, list) and any(isinstance(each, dict) for each in value):
            return "[" + ",\n".join(json.dumps(each, ensure_ascii=False) for each in value) + "]"
        return super().prepare_value(value)


class RubricForm(forms.Form):
    name = Line(label=_("Rubric name"))


class MetricForm(forms.Form):
    key = Line(label=_("Metric key"), required=False)
    scored = forms.ChoiceField(
        label=_("Result"),
        choices={"no": _("PASS or FAIL"), "yes": _("A score on a scale")},
        initial="no",
    )
    scope = forms.ChoiceField(
        label=_("Under test"),
        choices={
            "output": _("The last reply"),
            "replies": _("The text of every reply"),
            "tool_calls": _("All tool calls"),
            "conversation": _("All that the assistant said and called"),
        },
        initial="output",
    )
    sees = Ticks(
        label=_("Besides the output, the judge sees"),
        choices={name: label for name, label in CASE_FIELDS.items() if name != "output"},
        initial=["input"],
        required=False,
    )
    role = Prose(
        label=_("Judge's role"),
        help_text=_("An opening line, such as “You are a fact checker.”"),
        required=False,
    )
    columns = Commas(
        label=_("Other columns it sees"), help_text=_("Separated by commas."), required=False
    )
    top_score = _score(_("Score when no rule fires"), "5")
    pass_at = _score(_("Lowest passing score"), "3")
    by_tag = Commas(
        label=_("Tags with conditions of their own"),
        help_text=_("Separated by commas. For example, block if any case tagged critical fails."),
        required=False,
    )


class ConditionsForm(forms.Form):
    pass_rate_below = Percent(label=_("Pass rate is below (percent)"), required=False)
    mean_score_below = forms.FloatField(label=_("Mean score is below"), min_value=0, required=False)
    drop_over = Percent(
        label=_("Pass rate falls from the baseline by more than (points)"), required=False
    )
    significant_drop = forms.FloatField(
        label=_("Pass rate falls from the baseline with a p value below (such as 0.05)"),
        min_value=0,
        max_value=1,
        required=False,
    )
    regressions_over = forms.IntegerField(
        label=_("Cases that newly fail, or break a new rule, exceed"),
        min_value=0,
        required=False,
    )
    lost_over = forms.IntegerField(
        label=_("Cases that the baseline decided and are now absent or skipped exceed"),
        min_value=0,
        required=False,
    )


class RuleForm(forms.Form):
    key = Line(label=_("Rule key"), required=False)
    mode = forms.ChoiceField(
        label=_("If or unless"), choices={"if": _("IF"), "unless": _("UNLESS")}, initial="if"
    )
    kind = forms.ChoiceField(
        label=_("Decided by"),
        choices=KINDS,
        initial=JUDGE,
    )
    text = Prose(label=_("Condition"))
    then = _score(_("Score"), "1")
    when = Prose(
        label=_("Only when"),
        help_text=_("Otherwise the rule does not fire. “The input asks for medical advice.”"),
        required=False,
    )
    against = Line(
        label=_("Against"),
        help_text=_("The judge must also quote the passage that is contradicted."),
        required=False,
        widget=forms.Select,
    )
    quoted_over = forms.IntegerField(
        label=_("Only if quoted characters exceed"),
        help_text=_("The judge finds the passages, and code counts."),
        min_value=0,
        required=False,
    )
    if_blank = forms.ChoiceField(
        label=_("If a field that it needs is blank"),
        choices={"": _("As by default"), "skip": _("Skip the rule"), "fail": _("Fire the rule")},
        help_text=_(
            "By default the result is undecided. The rule is skipped if the judge sees the blank "
            "for another rule, or if it is a parameter's column."
        ),
        required=False,
    )
    tags = Commas(label=_("Only cases tagged"), help_text=_("Separated by commas."), required=False)

    source = Prose(
        label=_("Source"),
        help_text=_("The passage of your policy that this comes from. The judge is not shown it."),
        required=False,
    )


class ExampleForm(forms.Form):
    status = forms.ChoiceField(
        label=_("Right answer"), choices={"FAIL": "FAIL", "PASS": "PASS"}, initial="FAIL"
    )
    why = Prose(label=_("Why"), required=False)


def gate_field(level: str, condition: str, tag: str = "") -> str:
    """The name under which a metric's node keeps this limit."""
    return f"{level}-{condition}{TAG_SIGN}{tag}" if tag else f"{level}-{condition}"


GATE_FIELDS = {
    level: {gate_field(level, name): field for name, field in ConditionsForm.base_fields.items()}
    for level in GATE_LEVELS
}
FIELDS: dict[str, dict[str, forms.Field]] = {
    "rubric": RubricForm.base_fields,
    "metric": MetricForm.base_fields | GATE_FIELDS["block"] | GATE_FIELDS["warn"],
    "rule": RuleForm.base_fields
    | {name: field for fields in CHECK_FIELDS.values() for name, field in fields.items()},
    "example": ExampleForm.base_fields,
    "canary": {},
}


def field_of(node: Node, name: str) -> forms.Field | None:
    if node.kind in ("example", "canary") and name.startswith(CASE_FIELD_PREFIX):
        column = name.removeprefix(CASE_FIELD_PREFIX)
        label = CASE_FIELDS.get(column) or CHAT_FIELDS.get(column) or column
        return SampleField(label=label, help_text=_CHAT_HELP.get(column) or "", required=False)
    if node.kind == "metric" and TAG_SIGN in name:
        untagged = name.partition(TAG_SIGN)[0]
        return FIELDS["metric"][untagged] if is_gate_field(name) else None
    return FIELDS[node.kind].get(name)


def is_gate_field(name: str) -> bool:
    untagged = name.partition(TAG_SIGN)[0]
    return name == "by_tag" or any(untagged in fields for fields in GATE_FIELDS.values())


def gated_tags(metric: Node) -> tuple[str, ...]:
    """A tag that is taken off the list keeps its limits, in case it is put back."""
    return clean_tags(FIELDS["metric"]["by_tag"].to_python(metric.values.get("by_tag")) or [])


def shown(node: Node, name: str) -> Any:
    """What the field's control holds: text, a tick, or a list of ticked names."""
    field = field_of(node, name)
    value = node.values.get(name, field.initial if field else None)
    if isinstance(field, forms.BooleanField):
        return bool(value)
    return "" if value is None or field is None else field.prepare_value(value)


def stamp(node: Node, name: str) -> str:
    """Names what a browser last saw in a field, so that a save can tell if it has changed."""
    return digest(shown(node, name))[:10]


def is_scored(metric: Node) -> bool:
    return metric.values.get("scored") == "yes"


def seen_fields(metric: Node) -> list[str]:
    others = FIELDS["metric"]["columns"].to_python(metric.values.get("columns")) or []
    return [*shown(metric, "sees"), *others]


def rule_fields(rule: Node) -> list[str]:
    """The names of the fields that count, for the way this rule is decided."""
    kind = shown(rule, "kind")
    if kind != JUDGE:
        return [*CHECK_FIELDS[kind], "if_blank", "tags", "source"]
    quoting = ["against", "quoted_over", "if_blank"] if shown(rule, "mode") == "if" else []
    return ["text", "when", *quoting, "tags", "source"]
