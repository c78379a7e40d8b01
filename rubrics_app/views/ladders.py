"""What the read-only ladder and the diff show. A large rubric is shown one metric at a time."""

from itertools import groupby
from typing import Any

from django.http import HttpRequest

from ..describing import condition_text, metric_facts, rule_facts, rule_options, sample_facts
from ..diffing import Change, changes_between
from ..drafts.loading import rule_node
from ..word_diff import Piece, word_diff

Data = dict[str, Any]

_RULES_ON_A_PAGE = 60


def ladder_context(request: HttpRequest, data: Data) -> Data:
    metrics = {metric["key"]: metric for metric in data["metrics"]}
    keys, tabs = _shown(request, {key: len(metric["rules"]) for key, metric in metrics.items()})
    return tabs | {"ladders": [_ladder(metrics[key]) for key in keys]}


def diff_context(request: HttpRequest, before: Data, after: Data) -> Data:
    grouped = groupby(changes_between(before, after), key=lambda change: change.metric)
    changes = {key: list(group) for key, group in grouped}
    keys, tabs = _shown(request, {key: len(group) for key, group in changes.items()})
    return tabs | {
        "renamed": before["name"] != after["name"] and (before["name"], after["name"]),
        "diffs": [(key, [(each, _lines(each)) for each in changes[key]]) for key in keys],
    }


def _shown(request: HttpRequest, sizes: dict[str, int]) -> tuple[list[str], Data]:
    if sum(sizes.values()) <= _RULES_ON_A_PAGE:
        return list(sizes), {}
    asked = request.GET.get("metric", "")
    key = asked if asked in sizes else next(iter(sizes))
    return [key], {"metric_tabs": list(sizes.items()), "shown_metric": key}


def _ladder(metric: Data) -> Data:
    rungs = [_rung(rule, metric.get("pass_at")) for rule in metric["rules"]]
    return {"metric": metric, "facts": list(metric_facts(metric).items()), "rungs": rungs}


def _rung(rule: Data, pass_at: int | None) -> Data:
    node = rule_node(rule)
    return {
        "key": rule["key"],
        "is_unless": "unless" in rule,
        "is_check": not isinstance(rule.get("if", rule.get("unless")), str),
        "condition": condition_text(node),
        "score": rule.get("then"),
        "passes": pass_at is not None and rule["then"] >= pass_at,
        "options": list(rule_options(node).items()),
        "samples": list(sample_facts(node).items()),
    }


def _lines(change: Change) -> list[tuple[str, list[Piece], list[Piece]]]:
    """Each line that differs. A rule's first line, its condition, is always there as context."""
    facts = rule_facts if change.rule else metric_facts
    old, new = (facts(side) if side else {} for side in (change.before, change.after))
    context = list(new)[:1] if change.rule else []
    return [
        (label, *word_diff(old.get(label, ""), new.get(label, "")))
        for label in old | new
        if old.get(label) != new.get(label) or label in context
    ]
