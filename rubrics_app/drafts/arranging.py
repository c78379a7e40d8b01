"""Adding, removing, moving and duplicating a draft's nodes, and suggesting their keys."""

import re
from collections.abc import Collection
from itertools import count

from django.utils.translation import gettext as _

from ..engine.errors import InputError
from ..engine.rubric.model import MAX_METRICS, MAX_RULES
from .forms import JUDGE, shown
from .tree import Kind, Node

_WORDS_IN_KEY = 3
_LONGEST_STEM = 56
_FILLER = re.compile(
    r"^(the )?(answer|response|reply|(chat)?bot|assistant)\b"
    r"|\b(a|an|and|any|are|as|at|by|for|from|has|in|is|it|its|of|on|or|output|that|the|to"
    r"|was|which|with|(출력|답변|응답)\w*)\b"
)

_ADDITIONS: dict[tuple[str, Kind], Kind] = {
    ("add-metric", "rubric"): "metric",
    ("add-rule", "metric"): "rule",
    ("add-example", "rule"): "example",
    ("add-canary", "rule"): "canary",
}


def suggest_key(rule: Node, metric: Node, *, settled: bool) -> None:
    """The suggestion follows the first wording. Once that is settled, rewording leaves it alone."""
    if rule.values.get("key_settled") or (rule.values.get("key") and not settled):
        return
    kind = shown(rule, "kind")
    stem = _stem(shown(rule, "text")) if kind == JUDGE else kind.replace("_", "-")
    taken = {other.key for other in metric.children if other is not rule}
    rule.values |= {
        "suggested_key": unused_key(stem or "rule", taken),
        "key_settled": settled and bool(stem),
    }


def unused_key(stem: str, taken: Collection[str]) -> str:
    numbered = (f"{stem[:_LONGEST_STEM]}-{number}" for number in count(2))
    return next(key for key in numbered if key not in taken) if stem in taken else stem


def _stem(text: str) -> str:
    from anyascii import anyascii

    text = re.sub("['’]", "", text[:300].lower())
    words = re.findall(r"[a-z0-9]+", anyascii(_FILLER.sub("", text)).lower())
    return "-".join(words[:_WORDS_IN_KEY])[:_LONGEST_STEM]


def arrange(tree: Node, action: str, node_id: str) -> Node:
    """Do the action, and return the node that the user will want to see."""
    path = tree.path_to(node_id)
    if not path:
        raise InputError(_("That part is no longer in the draft."))
    node = path[-1]
    if kind := _ADDITIONS.get((action, node.kind)):
        return add_blank(node, kind)
    match action, path:
        case "remove", [*_above, parent, node]:
            node.removed = True
        case "undo", [*_above, parent, node] if node.removed:
            check_room(parent)
            node.removed = False
        case "duplicate", [*_above, parent, node]:
            return _duplicate(parent, node)
        case "up" | "down", [*_above, parent, node]:
            _move(parent, node, -1 if action == "up" else 1)
        case _:
            raise InputError(_("That cannot be done here. Reload the page."))
    return node


def add_blank(parent: Node, kind: Kind) -> Node:
    check_room(parent)
    node = Node(kind)
    if kind in ("metric", "rule"):
        node.values["suggested_key"] = unused_key(kind, _keys(parent))
    if kind == "metric":
        add_blank(node, "rule")
    if kind == "rule" and parent.kept and "then" in parent.kept[-1].values:
        node.values["then"] = parent.kept[-1].values["then"]
    parent.children.append(node)
    return node


def add_metrics(tree: Node, metrics: list[Node]) -> Node:
    """Append them under keys that are free, and return the first."""
    for metric in metrics:
        check_room(tree)
        metric.values["key"] = unused_key(metric.key, _keys(tree))
        tree.children.append(metric)
    return metrics[0]


def _duplicate(parent: Node, node: Node) -> Node:
    check_room(parent)
    copy = node.copy()
    if node.key:
        key = unused_key(node.key, _keys(parent))
        copy.values |= {"key": "", "suggested_key": key, "key_settled": True}
    parent.children.insert(parent.children.index(node) + 1, copy)
    return copy


def _move(parent: Node, node: Node, step: int) -> None:
    visible = [child for child in parent.children if child is node or not child.removed]
    position = visible.index(node) + step
    if 0 <= position < len(visible):
        here, there = parent.children.index(node), parent.children.index(visible[position])
        parent.children[here], parent.children[there] = visible[position], node


def _keys(parent: Node) -> set[str]:
    return {child.key for child in parent.children}


def check_room(parent: Node, more: int = 1) -> None:
    if parent.kind == "rubric" and len(parent.kept) + more > MAX_METRICS:
        raise InputError(_("A rubric holds at most %(most)d metrics.") % {"most": MAX_METRICS})
    if parent.kind == "metric" and len(parent.kept) + more > MAX_RULES:
        raise InputError(_("A metric holds at most %(most)d rules.") % {"most": MAX_RULES})
