"""Typing that a change took out of the draft, kept so that it can be brought back.

Each save compares the draft before and after, so it does not matter which action did it.
"""

import secrets
import time
from collections.abc import Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from typing import Any

from .forms import FIELDS, is_scored, rule_fields, shown
from .tree import Node, Typist

NodePath = list[Node]
"""From the rubric down to one node."""
FieldName = tuple[str, str]
"""A node's id, and the name of one of its fields."""

_ALWAYS_IN_A_RULE = ("key", "mode", "kind")
_SCORES = ("then", "top_score", "pass_at")


@dataclass
class LostText:
    """What one change took out."""

    tree: Node
    """The metrics concerned, as they were with the text in them."""
    fields: list[FieldName]
    changed_by: str | None
    """None if it was typed into a part that had been taken out already."""
    version: int
    """The number of the latest version at the time."""
    dismissed_by: list[str | int] = field(default_factory=list)
    """People's names and their pages."""
    id: str = field(default_factory=lambda: "t" + secrets.token_hex(5))

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "LostText":
        fields = [tuple(each) for each in data["fields"]]
        return cls(**{**data, "tree": Node.from_json(data["tree"]), "fields": fields})

    def places(self) -> list[tuple[NodePath, str]]:
        paths = _paths(self.tree)
        return [(paths[node_id], name) for node_id, name in self.fields]

    @property
    def typists(self) -> list[Typist]:
        return [path[-1].typists[name] for path, name in self.places()]

    def was_typed_in(self, page: int) -> bool:
        return any(typist.page == page for typist in self.typists)

    def is_news_to(self, reader: Typist, version: int) -> bool:
        """To every editor until the next version, and to its typists until they dismiss it."""
        if reader.page and self.was_typed_in(reader.page):
            return reader.page not in self.dismissed_by
        is_typist = any(typist.name == reader.name for typist in self.typists)
        return reader.name not in self.dismissed_by and (is_typist or version == self.version)


def now() -> int:
    """In microseconds, which a browser's numbers hold exactly."""
    return time.time_ns() // 1000


def find_lost(
    before: Node, after: Node, editor: Typist, typed_over: Collection[FieldName], version: int
) -> list[LostText]:
    old, new = _paths(before), _paths(after)
    taken_out = [
        (path, name)
        for path, name, typist in _typed(old)
        if _is_publishable(path, name)
        and not _holds(new, path[-1], name)
        and (path[-1].id, name) not in typed_over
        and not _is_own(typist, editor)
    ]
    typed_in_vain = [
        (path, name)
        for path, name, typist in _typed(new)
        if typist == editor
        and not _is_publishable(path, name)
        and not _is_publishable(old[path[-1].id], name)
    ]
    found = [
        _lost(before, taken_out, editor.name, version),
        _lost(after, typed_in_vain, None, version),
    ]
    return [lost for lost in found if lost.fields]


def still_lost(earlier: list[LostText], newer: list[LostText], tree: Node) -> list[LostText]:
    """Leave out what is back in the draft, and what its typist has since typed on."""
    paths = _paths(tree)
    retyped = {
        (path[-1].id, name, path[-1].typists[name].page)
        for lost in newer
        if lost.changed_by is None
        for path, name in lost.places()
    }
    for lost in earlier:
        lost.fields = [
            (node.id, name)
            for (*_above, node), name in lost.places()
            if not _holds(paths, node, name)
            and (lost.changed_by or (node.id, name, node.typists[name].page) not in retyped)
        ]
    return [lost for lost in earlier if lost.fields]


def bring_back(tree: Node, lost: LostText) -> Node:
    """Put the text back with whatever it needs to be published. Gives the first node."""
    restored = []
    for old_path, name in deepcopy(lost).places():
        path, old = _revive(tree, old_path), old_path[-1]
        path[-1].values[name] = old.values.get(name, "")
        path[-1].typists[name] = old.typists[name]
        _make_publishable(path, name)
        restored.append(path[-1])
    return restored[0]


def _is_own(typist: Typist, editor: Typist) -> bool:
    """People need not be told about their own typing, if their page shows it."""
    is_shown = typist.page == editor.page or typist.time < editor.page
    return bool(editor.page) and typist.name == editor.name and is_shown


def _lost(
    tree: Node, places: list[tuple[NodePath, str]], changed_by: str | None, version: int
) -> LostText:
    concerned = {node.id for path, _name in places for node in path}
    # Of the other metrics, only the positions are needed.
    metrics = [each if each.id in concerned else Node(each.kind) for each in tree.children]
    part = replace(tree, children=metrics)
    return LostText(part, [(path[-1].id, name) for path, name in places], changed_by, version)


def _paths(tree: Node) -> dict[str, NodePath]:
    return {path[-1].id: path for path in tree.paths()}


def _typed(paths: dict[str, NodePath]) -> Iterator[tuple[NodePath, str, Typist]]:
    for path in paths.values():
        for name, typist in path[-1].typists.items():
            yield path, name, typist


def _holds(paths: dict[str, NodePath], node: Node, name: str) -> bool:
    path = paths.get(node.id)
    if path is None:
        return False
    return _is_publishable(path, name) and shown(path[-1], name) == shown(node, name)


def _is_publishable(path: NodePath, name: str) -> bool:
    node = path[-1]
    if any(each.removed for each in path):
        return False
    if name in _SCORES:
        return is_scored(path[1])
    return node.kind != "rule" or name in _ALWAYS_IN_A_RULE or name in rule_fields(node)


def _revive(tree: Node, old_path: NodePath) -> NodePath:
    """The same path in the draft, with any node that was removed or replaced put back."""
    path = [tree]
    for old_parent, old in pairwise(old_path):
        siblings = path[-1].children
        node = next((each for each in siblings if each.id == old.id), old)
        if node not in siblings:
            siblings.insert(old_parent.children.index(old), node)
        node.removed = False
        path.append(node)
    return path


def _make_publishable(path: NodePath, name: str) -> None:
    node = path[-1]
    if name in _SCORES:
        path[1].values["scored"] = "yes"
    elif not _is_publishable(path, name):
        kinds, modes = ([shown(node, each), *_choices(each)] for each in ("kind", "mode"))
        for kind, mode in product(kinds, modes):
            shape = {"kind": kind, "mode": mode}
            if name in rule_fields(Node("rule", node.values | shape)):
                node.values |= shape
                return


def _choices(name: str) -> list[str]:
    return list(dict(getattr(FIELDS["rule"][name], "choices", [])))
