"""A rubric's parts in the editor's words, for people to read."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from .drafts.fields import COLUMN_SUFFIX, plain_number
from .drafts.forms import CASE_FIELD_PREFIX, JUDGE, field_of, is_scored, rule_fields, shown
from .drafts.loading import metric_node, rule_node
from .drafts.tree import Node

Data = dict[str, Any]
Facts = dict[str, str]


def gate_sentence(gate: Data) -> str:
    by_tag = gate.get("by_tag", {})
    sentences = _level_sentences(gate)
    if not sentences and not by_tag:
        return _("Any failing case blocks the release.")
    for tag, levels in by_tag.items():
        sentences += [_("For the tag “%(tag)s”:") % {"tag": tag}, *_level_sentences(levels)]
    if not any(levels.get("block") for levels in (gate, *by_tag.values())):
        sentences.insert(0, _("Never blocks."))
    return " ".join(sentences)


def _level_sentences(levels: Data) -> list[str]:
    wordings = {
        "block": _("Blocks the release if %(conditions)s."),
        "warn": _("Warns if %(conditions)s."),
    }
    return [
        wording % {"conditions": _conditions(levels[level])}
        for level, wording in wordings.items()
        if levels.get(level)
    ]


def _conditions(limits: dict[str, float]) -> str:
    either = _("or")
    return f" {either} ".join(condition_words(name, limit) for name, limit in limits.items())


def condition_words(name: str, limit: float) -> str:
    number, percent = plain_number(limit), plain_number(limit, times=100)
    match name:
        case "pass_rate_below" if limit == 1:
            return _("any case fails")
        case "pass_rate_below":
            return _("the pass rate is below %(rate)s") % {"rate": f"{percent}%"}
        case "mean_score_below":
            return _("the mean score is below %(score)s") % {"score": number}
        case "drop_over":
            words = _("the pass rate falls from the baseline by more than %(points)s points")
            return words % {"points": percent}
        case "significant_drop":
            words = _("the pass rate falls by more than chance explains (p below %(limit)s)")
            return words % {"limit": number}
        case "lost_over" if limit == 0:
            return _("any case that the baseline decided is absent or skipped")
        case "lost_over":
            words = _("over %(count)s of the cases that the baseline decided are absent or skipped")
            return words % {"count": number}
        case "regressions_over" if limit == 0:
            return _("any case regresses from the baseline")
    return _("over %(count)s of the cases regress from the baseline") % {"count": number}


def metric_facts(data: Data) -> Facts:
    node = metric_node({**data, "rules": []})
    scale = ["top_score", "pass_at"] if is_scored(node) else []
    facts = _facts(node, ["role", *(["scope"] if "scope" in data else []), "sees", *scale])
    facts.setdefault(_label(node, "sees"), _("Nothing else"))
    return facts | {_("Gate"): gate_sentence(data.get("gate", {}))}


def rule_facts(data: Data) -> Facts:
    """All that a rule says, for comparing line by line."""
    node = rule_node(data)
    facts = {_display(node, "mode"): condition_text(node), _("THEN"): str(data.get("then", "FAIL"))}
    return facts | rule_options(node) | sample_facts(node)


def condition_text(rule: Node) -> str:
    return _display(rule, "text" if shown(rule, "kind") == JUDGE else "kind")


def rule_options(rule: Node) -> Facts:
    return _facts(rule, [name for name in rule_fields(rule) if name != "text"])


def sample_facts(rule: Node) -> Facts:
    facts = {}
    for kind, title in ("example", _("Example %(number)d")), ("canary", _("Canary %(number)d")):
        for number, sample in enumerate((each for each in rule.kept if each.kind == kind), 1):
            names = sorted(sample.values, key=lambda name: not name.startswith(CASE_FIELD_PREFIX))
            lines = (f"{label}: {text}" for label, text in _facts(sample, names).items())
            facts[title % {"number": number}] = "\n".join(lines)
    return facts


def _facts(node: Node, names: Iterable[str]) -> Facts:
    return {_label(node, name): _display(node, name) for name in names if shown(node, name)}


def _label(node: Node, name: str) -> str:
    """A column's own label makes sense only in the form, beside the field that it replaces."""
    if name.endswith(COLUMN_SUFFIX) and (field := field_of(node, name.removesuffix(COLUMN_SUFFIX))):
        return _("%(parameter)s, from the column") % {"parameter": field.label}
    return str(getattr(field_of(node, name), "label", name))


def _display(node: Node, name: str) -> str:
    field, value = field_of(node, name), shown(node, name)
    if isinstance(field, forms.ChoiceField):
        labels: dict[str, Any] = dict(field.choices)  # type: ignore[arg-type]
        chosen = value if isinstance(value, list) else [value]
        return ", ".join(str(labels.get(each, each)) for each in chosen)
    return _("Yes") if value is True else value
