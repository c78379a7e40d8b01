"""Saving one field or one example at a time, never over a value that the person has not seen."""

from typing import Any, Literal, NamedTuple

from django import forms
from django.utils.translation import gettext as _
from pydantic import BaseModel

from ..engine.case import Fields
from ..engine.errors import Conflict, InputError
from ..engine.rubric.conditions import Levels
from ..models import Rubric
from ..versions import Author
from .arranging import suggest_key
from .fields import Ticks
from .forms import CASE_FIELD_PREFIX, GATE_FIELDS, field_of, shown, stamp
from .loading import canary_node, example_node, gate_values
from .storage import OpenDraft, editing
from .tree import Node, Typist


def add_example(
    rubric: Rubric, metric_key: str, rule_key: str, example_data: dict[str, Any], author: Author
) -> None:
    """`example_data` holds `status`, `why` and the case's fields, as in a rubric file."""
    _add(rubric, metric_key, rule_key, example_node(example_data), author)


def add_canary(
    rubric: Rubric, metric_key: str, rule_key: str, fields: Fields, author: Author
) -> None:
    _add(rubric, metric_key, rule_key, canary_node(fields), author)


def reword_rule(
    rubric: Rubric, metric_key: str, rule_key: str, before: str, after: str, author: Author
) -> None:
    with editing(rubric, author) as draft:
        rule = _rule_in(draft.tree, metric_key, rule_key)
        if shown(rule, "text").strip() not in (before, after):
            message = _("Somebody has reworded “%(rule)s” in the draft. Change it in the editor.")
            raise Conflict(message % {"rule": rule_key})
        rule.values["text"] = after


def _rule_in(tree: Node, metric_key: str, rule_key: str) -> Node:
    metric = tree.child(metric_key)
    rule = metric.child(rule_key) if metric else None
    if rule is None:
        raise Conflict(
            _("The draft no longer has the rule “%(rule)s” in the metric “%(metric)s”.")
            % {"rule": rule_key, "metric": metric_key}
        )
    return rule


def _add(rubric: Rubric, metric_key: str, rule_key: str, sample: Node, author: Author) -> None:
    with editing(rubric, author) as draft:
        rule = _rule_in(draft.tree, metric_key, rule_key)
        if not any((each.kind, each.values) == (sample.kind, sample.values) for each in rule.kept):
            rule.children.append(sample)


def set_gate(tree: Node, metric_id: str, levels: Levels) -> Node:
    """Replace the conditions on all of a metric's cases. Those on its tags stay."""
    metric = next((each for each in tree.kept if each.id == metric_id), None)
    if metric is None:
        raise InputError(_("That part is no longer in the draft."))
    for fields in GATE_FIELDS.values():
        for name in fields:
            metric.values.pop(name, None)
    metric.values |= gate_values({level: each.limits for level, each in levels.by_level.items()})
    return metric


class Edit(BaseModel):
    node: str
    field: str
    value: str | bool | list[str]
    stamp: str
    """Of the value that the browser showed before this was typed."""
    settled: bool = False
    """The typist has left the field."""
    overrules: bool = False
    """The typist chose this over someone else's value, in a conflict."""


class Saved(NamedTuple):
    outcome: Literal["saved", "conflict", "gone"]
    stamp: str = ""
    value: Any = None
    """In a conflict, what the draft holds."""


def apply_edit(draft: OpenDraft, edit: Edit, typist: Typist) -> Saved:
    path = draft.tree.path_to(edit.node)
    if not path:
        return Saved("gone")
    node = path[-1]
    if not _fits(field_of(node, edit.field), edit.value):
        raise InputError(_("That value does not fit the field “%(name)s”.") % {"name": edit.field})
    current = shown(node, edit.field)
    if current != edit.value:
        if stamp(node, edit.field) != edit.stamp:
            return Saved("conflict", stamp(node, edit.field), current)
        node.values[edit.field] = edit.value
        node.typists[edit.field] = typist
        if not edit.overrules:
            draft.typed_over.add((node.id, edit.field))
        if edit.field.startswith(CASE_FIELD_PREFIX) and not edit.value:
            del node.values[edit.field]
    if node.kind == "rule" and edit.field in ("text", "kind", "key"):
        suggest_key(node, path[-2], settled=edit.settled and edit.field == "text")
    return Saved("saved", stamp(node, edit.field))


def _fits(field: forms.Field | None, value: object) -> bool:
    if isinstance(field, forms.BooleanField):
        return isinstance(value, bool)
    if isinstance(field, Ticks):
        return isinstance(value, list)
    if isinstance(field, forms.ChoiceField):
        return isinstance(value, str) and field.valid_value(value)
    return field is not None and isinstance(value, str)
