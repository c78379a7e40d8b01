"""Putting rules that a judge proposed, and that a person chose, into a draft."""

import re
from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext as _

from ..engine.errors import Conflict, InputError
from ..engine.rubric.model import MAX_RULES, Metric
from .arranging import add_metrics, check_room, unused_key
from .forms import is_scored, seen_fields, shown
from .loading import metric_node, rule_node
from .reading import Reader
from .tree import Node

Data = dict[str, Any]
_SUGGESTED = {"suggested_key", "key_settled"}


def add_rules(tree: Node, metrics: Iterable[Data]) -> Node:
    """Each metric holds one rule. One that is there already is passed over. Gives the first."""
    places = [_add_rule(tree, metric_node(metric)) for metric in metrics]
    if not places:
        raise InputError(_("Choose at least one rule."))
    drop_untouched(tree)
    return places[0]


def drop_untouched(tree: Node) -> None:
    tree.children = [each for each in tree.children if not _is_untouched(each)]


def _add_rule(tree: Node, metric: Node) -> Node:
    (rule,) = metric.children
    if same := find_same(tree, rule):
        return same
    for each in tree.kept:
        is_named_alike = re.fullmatch(rf"{re.escape(metric.key)}(-\d+)?", each.key)
        if is_named_alike and _takes_rules_of(each, metric):
            rule.values["key"] = unused_key(rule.key, {other.key for other in each.children})
            each.children.append(rule)
            return rule
    add_metrics(tree, [metric])
    return rule


def find_same(tree: Node, rule: Node) -> Node | None:
    """A rule with this one's source and condition, under whichever key."""
    wanted = {name: shown(rule, name) for name in rule.values if name != "key"}
    for metric in tree.kept:
        for each in metric.kept:
            if all(shown(each, name) == value for name, value in wanted.items()):
                return each
    return None


def _takes_rules_of(metric: Node, other: Node) -> bool:
    """The canary was tried with that scope and those fields."""
    if is_scored(metric) or len(metric.kept) >= MAX_RULES or _is_untouched(metric):
        return False
    sees_the_same = set(seen_fields(metric)) == set(seen_fields(other))
    return sees_the_same and shown(metric, "scope") == shown(other, "scope")


def _is_untouched(metric: Node) -> bool:
    """As the one that a new draft begins with."""
    return all(path[-1].values.keys() <= _SUGGESTED for path in metric.paths())


def sound_part(metric: Node) -> Metric | None:
    """The metric without its unfinished rules, which is what the editor lints."""
    reader = Reader()
    reader.metric(metric)
    sound = reader.metrics.get(metric.id)
    return sound.definition if sound else None


def replace_rule(tree: Node, metric_key: str, old: Data, new: list[Data]) -> Node:
    """The old rule is marked as removed, so that it can be undone. Gives the first new one."""
    metric = tree.child(metric_key)
    definition = sound_part(metric) if metric else None
    rules = {rule.key: rule.as_data() for rule in definition.rules} if definition else {}
    node = metric.child(old["key"]) if metric else None
    if metric and node and rules.get(old["key"]) == new[0]:
        return node
    if metric is None or node is None or rules.get(old["key"]) != old:
        raise Conflict(_("The rule has changed since the judge saw it. Ask again."))
    check_room(metric, more=len(new) - 1)
    node.removed = True
    nodes = list(map(rule_node, new))
    for offset, each in enumerate(nodes, metric.children.index(node) + 1):
        each.values["key"] = unused_key(each.key, {other.key for other in metric.kept})
        metric.children.insert(offset, each)
    return nodes[0]
