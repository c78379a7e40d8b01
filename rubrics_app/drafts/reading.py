"""From a draft's nodes to rubric data, with each problem put beside the field that causes it."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from django import forms
from django.utils.translation import gettext as _
from pydantic import ValidationError

from ..engine.errors import FieldError, Path, RubricProblem
from ..engine.rubric.errors import problems_in
from ..engine.rubric.limits import check_size
from ..engine.rubric.model import Metric, Rubric, Rule
from .fields import CHECK_LABELS, COLUMN_SUFFIX, is_filled
from .forms import (
    CASE_FIELD_PREFIX,
    CHAT_FIELDS,
    FIELDS,
    GATE_LEVELS,
    JUDGE,
    TAG_SIGN,
    ConditionsForm,
    field_of,
    gate_field,
    gated_tags,
    is_gate_field,
    is_scored,
    rule_fields,
    seen_fields,
    shown,
)
from .tree import Node

_KIND_UNDER = {"metrics": "metric", "rules": "rule", "examples": "example", "canaries": "canary"}
_RENAMED = {"else": "top_score"}

Data = dict[str, Any]
Model = TypeVar("Model", Rubric, Metric, Rule)


def locate(node: Node, path: Path) -> tuple[Node, str]:
    """The node and its field. The field is empty if the path means the whole node."""
    match path:
        case [str(group), int(index), *rest] if group in _KIND_UNDER:
            children = [child for child in node.kept if child.kind == _KIND_UNDER[group]]
            return locate(children[index], tuple(rest)) if children else (node, "")
    name = _field_name(node, path)
    return node, name if field_of(node, name) else ""


def name_place(tree: Node, node: Node, field_name: str) -> str:
    kinds = {"example": _("Example"), "canary": _("Canary")}
    steps = [step.key or kinds[step.kind] for step in tree.path_to(node.id)[1:]]
    if is_gate_field(field_name) and (tag := field_name.partition(TAG_SIGN)[2]):
        steps.append(tag)
    if field := field_of(node, field_name):
        steps.append(str(field.label))
    return " › ".join(steps) or _("Rubric")


def in_form_words(message: str, node: Node) -> str:
    """The engine quotes a file's keys. Say what the forms call them, and leave the user's own."""
    own = {path[-1].key for path in node.paths()}
    own.update(seen_fields(node) if node.kind == "metric" else [])
    words = _form_words()
    return re.sub(
        r"`(\w+)`",
        lambda quoted: quoted[0] if quoted[1] in own else words.get(quoted[1], quoted[0]),
        message,
    )


def _form_words() -> dict[str, str]:
    fields = FIELDS["metric"] | FIELDS["rule"]
    labels = {name.rpartition("-")[2]: field.label for name, field in fields.items()}
    labels |= CHECK_LABELS
    keywords = {"if": _("IF"), "unless": _("UNLESS"), "then": _("THEN"), "else": _("ELSE")}
    return {name: f"“{label}”" for name, label in labels.items()} | keywords


def _field_name(node: Node, path: Path) -> str:
    match path:
        case ["gate", "by_tag", str(tag), str(level), str(condition)]:
            return gate_field(level, condition, tag)
        case ["gate", "by_tag", *_rest]:
            return "by_tag"
        case ["gate", str(level), str(condition)]:
            return gate_field(level, condition)
        case ["if" | "unless", *_rest] if shown(node, "kind") == JUDGE:
            return "text"
        case ["if" | "unless", parameter, *rest]:
            return f"{shown(node, 'kind')}-{parameter}{COLUMN_SUFFIX if 'column' in rest else ''}"
        case [str(name), *_rest] if node.kind in ("example", "canary"):
            return name if field_of(node, name) else CASE_FIELD_PREFIX + name
        case [str(name), *_rest]:
            return _RENAMED.get(name, name)
    return ""


class DraftProblem(NamedTuple):
    node: Node
    field: str
    """Empty when the node as a whole is at fault."""
    message: str
    unfinished: bool = False
    """Nothing is wrong with what was typed, but more is needed."""


class ReadMetric(NamedTuple):
    """A metric with only those of its rules that are sound."""

    node: Node
    definition: Metric


class Reader:
    """Gathers the problems of all that it reads."""

    def __init__(self, keep_mistakes: bool = False) -> None:
        """With `keep_mistakes`, a field that cannot be read enters the data as it was typed."""
        self._keep_mistakes = keep_mistakes
        self.problems: list[DraftProblem] = []
        self.definition: Rubric | None = None
        self.metrics: dict[str, ReadMetric] = {}
        self._rules: dict[str, Rule] = {}

    def rubric(self, node: Node) -> Data:
        data = self._clean(node, ["name"]) | {"metrics": list(map(self.metric, node.kept))}
        if not node.kept:
            self.problems.append(DraftProblem(node, "", _("Add a metric."), unfinished=True))
        try:
            check_size(data)
        except FieldError as error:
            self.problems.append(DraftProblem(*locate(node, error.path), str(error)))
        if not self.problems:
            metrics = [self.metrics[metric.id].definition for metric in node.kept]
            self.definition = self._validate(Rubric, node, data | {"metrics": metrics})
        return data

    def metric(self, node: Node) -> Data:
        data = {"key": node.key, **self._clean(node, ["role"]), "sees": seen_fields(node)}
        if (scope := shown(node, "scope")) != "output":
            data["scope"] = scope
        data["rules"] = [self._rule(rule, node) for rule in node.kept]
        if not node.kept:
            self.problems.append(DraftProblem(node, "", _("Add a rule."), unfinished=True))
        if is_scored(node):
            scale = self._clean(node, ["top_score", "pass_at"])
            data |= {"else": scale.get("top_score"), "pass_at": scale.get("pass_at")}
        if gate := self._gate(node):
            data["gate"] = gate
        self._validate_sound_rules(node, data)
        return data

    def check_key(self, metric: Node, rubric: Node) -> None:
        """For a metric that is read without the others."""
        if any(other.key == metric.key and other is not metric for other in rubric.kept):
            message = _("The key `%(key)s` is used twice.") % {"key": metric.key}
            self.problems.append(DraftProblem(metric, "key", message))

    def _gate(self, metric: Node) -> Data:
        by_tag = {}
        for tag in gated_tags(metric):
            known = len(self.problems)
            if levels := self._levels(metric, tag):
                by_tag[tag] = levels
            elif len(self.problems) == known:
                message = _("Give the tag `%(tag)s` a condition, or remove it.") % {"tag": tag}
                self.problems.append(DraftProblem(metric, "by_tag", message, unfinished=True))
        return self._levels(metric) | ({"by_tag": by_tag} if by_tag else {})

    def _levels(self, metric: Node, tag: str = "") -> Data:
        levels = {}
        for level in GATE_LEVELS:
            conditions = {gate_field(level, name, tag): name for name in ConditionsForm.base_fields}
            if limits := self._clean(metric, list(conditions)):
                levels[level] = {conditions[field]: limit for field, limit in limits.items()}
        return levels

    def _rule(self, node: Node, metric: Node) -> Data:
        known = len(self.problems)
        names = [name for name in rule_fields(node) if not node.values.get(name + COLUMN_SUFFIX)]
        values = self._clean(node, [*names, "then"] if is_scored(metric) else names)
        data = {"key": node.key, shown(node, "mode"): _take_condition(node, values), **values}
        for sample in node.kept:
            group = "examples" if sample.kind == "example" else "canaries"
            data.setdefault(group, []).append(self._sample(sample, data.get("against")))
        if len(self.problems) == known and (rule := self._validate(Rule, node, data)):
            self._rules[node.id] = rule
        return data

    def _sample(self, node: Node, against: str | None) -> Data:
        fields = _unprefixed(node.values, CASE_FIELD_PREFIX)
        fields |= {name: _as_objects(fields[name]) for name in CHAT_FIELDS if name in fields}
        needed = ["output", against]
        if any(map(fields.get, CHAT_FIELDS)):  # The engine tells what a chat lacks.
            needed = []
        elif against == "conversation" and against not in fields:
            needed = ["output", "input"]
        for name in dict.fromkeys(filter(None, needed)):
            if not shown(node, CASE_FIELD_PREFIX + name).strip():
                self._needs(node, CASE_FIELD_PREFIX + name)
        return fields | self._clean(node, list(FIELDS[node.kind]))

    def _clean(self, node: Node, names: list[str]) -> Data:
        """The values of those fields that are filled in soundly."""
        cleaned = {}
        for name in names:
            field = field_of(node, name)
            assert field is not None
            typed = node.values.get(name, field.initial)
            known = len(self.problems)
            if is_filled(field, typed):
                try:
                    cleaned[name] = field.clean(typed)
                except forms.ValidationError as error:
                    self.problems.append(DraftProblem(node, name, " ".join(error.messages)))
            elif field.required:
                self._needs(node, name)
            if self._keep_mistakes and len(self.problems) > known:
                cleaned[name] = shown(node, name)
        return cleaned

    def _needs(self, node: Node, name: str) -> None:
        self.problems.append(DraftProblem(node, name, _("Fill this in."), unfinished=True))

    def _validate_sound_rules(self, metric: Node, data: Data) -> None:
        """An unfinished rule hides neither the metric's own mistakes nor advice on the others."""
        sound = replace(metric, children=[rule for rule in metric.kept if rule.id in self._rules])
        stand_in: Any = {"key": "any", "if": "any", "then": 0 if is_scored(metric) else None}
        rules = [self._rules[rule.id] for rule in sound.children] or [stand_in]
        valid = self._validate(Metric, sound, data | {"rules": rules})
        if valid is None:
            return
        if sound.children:
            self.metrics[metric.id] = ReadMetric(sound, valid)
        for problem in (*valid.impossible_conditions(), *valid.function_problems()):
            self._add_engine_problem(sound, problem)

    def _validate(self, model: type[Model], node: Node, data: Data) -> Model | None:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for problem in problems_in(error):
                self._add_engine_problem(node, problem)
            return None

    def _add_engine_problem(self, node: Node, problem: RubricProblem) -> None:
        place, field = locate(node, problem.path)
        if not any((each.node.id, each.field) == (place.id, field) for each in self.problems):
            self.problems.append(DraftProblem(place, field, in_form_words(problem.message, node)))


def read_draft(tree: Node) -> tuple[Data, Reader]:
    """The data is what a file would state. Mistakes stay in it, or it could pass for a rubric."""
    reader = Reader(keep_mistakes=True)
    data = reader.rubric(tree)
    return reader.definition.as_data() if reader.definition else data, reader


def _take_condition(rule: Node, values: Data) -> str | Data:
    """Move the condition's parts out of a rule's cleaned values."""
    kind = shown(rule, "kind")
    if kind == JUDGE:
        return values.pop("text", "")
    check = {"check": kind}
    for name, value in _unprefixed(values, f"{kind}-").items():
        del values[f"{kind}-{name}"]
        is_column = name.endswith(COLUMN_SUFFIX)
        check[name.removesuffix(COLUMN_SUFFIX)] = {"column": value} if is_column else value
    return check


def _as_objects(typed: Any) -> Any:
    """Messages or calls that were typed as JSON, so that the rubric's file has them as a list."""
    try:
        found = json.loads(typed) if isinstance(typed, str) else None
    except (ValueError, RecursionError):
        return typed
    are_objects = isinstance(found, list) and all(isinstance(each, dict) for each in found)
    return found if found and are_objects else typed


def _unprefixed(values: Data, prefix: str) -> Data:
    return {name.removeprefix(prefix): values[name] for name in values if name.startswith(prefix)}
