"""What differs between two states of a rubric, and between the words of two texts."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, Literal, NamedTuple

from rapidfuzz.distance import Indel

from .engine.case import Span

Data = dict[str, Any]

_TOKEN = re.compile(r"\w+|[^\w\s]|\s+")
# Aligning costs the product of the lengths. Past this, the differing middle is marked whole.
_LARGEST_ALIGNMENT = 10_000**2


class RubricChange(NamedTuple):
    metric: str
    rule: str | None
    """None for the metric's own settings."""
    change: Literal["added", "removed", "changed", "moved"]
    moved: bool
    before: Data | None
    after: Data | None


def changes_between(before: Data, after: Data) -> list[RubricChange]:
    changes = []
    for key, old, new, moved in _paired(before["metrics"], after["metrics"]):
        changes += _change(key, None, _settings(old), _settings(new), moved)
        for pair in _paired(old["rules"] if old else [], new["rules"] if new else []):
            changes += _change(key, *pair)
    return changes


def _paired(
    before: list[Data], after: list[Data]
) -> Iterator[tuple[str, Data | None, Data | None, bool]]:
    """In the new order, with what was removed near its old place."""
    old, new = ({item["key"]: item for item in items} for items in (before, after))
    old_keys, new_keys = list(old), list(new)
    for kind, *bounds in SequenceMatcher(None, old_keys, new_keys).get_opcodes():
        old_start, old_end, new_start, new_end = bounds
        for key in old_keys[old_start:old_end]:
            if key not in new:
                yield key, old[key], None, False
        for key in new_keys[new_start:new_end]:
            yield key, old.get(key), new[key], key in old and kind != "equal"


def _settings(metric: Data | None) -> Data | None:
    return metric and {name: value for name, value in metric.items() if name != "rules"}


def _change(
    metric: str, rule: str | None, before: Data | None, after: Data | None, moved: bool
) -> list[RubricChange]:
    if before is None:
        return [RubricChange(metric, rule, "added", False, None, after)]
    if after is None:
        return [RubricChange(metric, rule, "removed", False, before, None)]
    if before != after:
        return [RubricChange(metric, rule, "changed", moved, before, after)]
    return [RubricChange(metric, rule, "moved", True, before, after)] if moved else []


class DiffPiece(NamedTuple):
    text: str
    changed: bool


def changed_spans(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """What was removed from `before`, and what was added to `after`."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    old_changes, new_changes = _changed_tokens(old, new)
    return _spans(old, old_changes), _spans(new, new_changes)


def word_diff(before: str, after: str) -> tuple[list[DiffPiece], list[DiffPiece]]:
    """Each text in pieces that join to give it back."""
    removed, added = changed_spans(before, after)
    return _pieces(before, removed), _pieces(after, added)


def _changed_tokens(old: list[str], new: list[str]) -> tuple[list[bool], list[bool]]:
    head = _shared_length(old, new)
    tail = _shared_length(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    old_changes = [False] * head + [True] * len(old_middle) + [False] * tail
    new_changes = [False] * head + [True] * len(new_middle) + [False] * tail
    if len(old_middle) * len(new_middle) <= _LARGEST_ALIGNMENT:
        for block in Indel.opcodes(old_middle, new_middle).as_matching_blocks():
            # A shared space alone would chop one changed phrase into many.
            if "".join(old_middle[block.a : block.a + block.size]).strip():
                old_changes[head + block.a : head + block.a + block.size] = [False] * block.size
                new_changes[head + block.b : head + block.b + block.size] = [False] * block.size
    return old_changes, new_changes


def _shared_length(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _spans(tokens: list[str], changes: list[bool]) -> list[Span]:
    spans, start = [], 0
    for changed, run in groupby(zip(tokens, changes, strict=True), key=lambda pair: pair[1]):
        end = start + sum(len(token) for token, _changed in run)
        if changed:
            spans.append(Span(start, end))
        start = end
    return spans


def _pieces(text: str, spans: list[Span]) -> list[DiffPiece]:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [DiffPiece(text[position:start], False), DiffPiece(text[start:end], True)]
        position = end
    return [piece for piece in [*pieces, DiffPiece(text[position:], False)] if piece.text]
