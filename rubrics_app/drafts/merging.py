"""Bringing another state of a rubric into a draft. Nodes keep their ids, for open browsers."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from ..engine.digests import digest
from .forms import field_of, shown
from .tree import Node

NodeIdentity = tuple[str, int]
"""What a node is known by among its siblings, and its number among those that share that."""


def merge(draft: Node, base: Node, theirs: Node) -> Node:
    """The draft, with what changed from `base` to `theirs`. Where both changed, the draft holds."""
    values = dict(draft.values)
    for name in [*theirs.values, *base.values]:
        if name != "key" and shown(draft, name) == shown(base, name):
            values[name] = theirs.values.get(name)
    values = {name: value for name, value in values.items() if value is not None}
    children = _merge_children(draft, base, theirs)
    return Node(draft.kind, values, children, id=draft.id, typists=draft.typists)


def replace_tree(draft: Node, theirs: Node) -> Node:
    """`theirs`, under the ids of the draft's nodes."""
    ours = _by_identity(draft.kept)
    children = [
        replace_tree(ours[identity], child) if identity in ours else child
        for identity, child in _by_identity(theirs.children).items()
    ]
    return Node(theirs.kind, theirs.values, children, id=draft.id)


def is_same(draft: Node, name: str, metrics: Iterable[Node]) -> bool:
    """Stops at the first metric that differs, so `metrics` is best made as it is read."""
    return draft.values["name"] == name and all(
        ours and theirs and _content(ours) == _content(theirs)
        for ours, theirs in zip_longest(draft.kept, metrics)
    )


def _merge_children(draft: Node, base: Node, theirs: Node) -> list[Node]:
    ours, old, new = (_by_identity(node.kept) for node in (draft, base, theirs))
    merged = {identity: node for identity, node in new.items() if identity not in old}
    for identity, node in ours.items():
        if identity in new:
            merged[identity] = merge(node, old.get(identity, Node(node.kind)), new[identity])
        elif identity not in old or _content(node) != _content(old[identity]):
            merged[identity] = node
    reordered = [each for each in ours if each in old] != [each for each in old if each in ours]
    order = _woven(list(ours), list(new)) if reordered else _woven(list(new), list(ours))
    removed = [child for child in draft.children if child.removed]
    return [merged[identity] for identity in order if identity in merged] + removed


def _woven(leading: list[NodeIdentity], other: list[NodeIdentity]) -> list[NodeIdentity]:
    """The leading order, with each newcomer after the one that it followed."""
    order, position = list(leading), 0
    for identity in other:
        if identity not in order:
            order.insert(position, identity)
        position = order.index(identity) + 1
    return order


def _by_identity(nodes: list[Node]) -> dict[NodeIdentity, Node]:
    """Metrics and rules are known by their keys, examples and canaries by what they say."""
    found, seen = {}, Counter[str]()
    for node in nodes:
        name = node.key or digest(_content(node))
        seen[name] += 1
        found[name, seen[name]] = node
    return found


def _content(node: Node) -> list[Any]:
    blank = Node(node.kind)
    values = {
        name: value
        for name in node.values
        if name != "key"
        and field_of(node, name)
        and (value := shown(node, name)) != shown(blank, name)
    }
    return [node.kind, node.key, values, [_content(child) for child in node.kept]]
