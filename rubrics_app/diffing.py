"""What differs between two states of a rubric. Metrics and rules are paired by key."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

Data = dict[str, Any]


class Change(NamedTuple):
    metric: str
    rule: str | None
    """None for the metric's own settings."""
    change: Literal["added", "removed", "changed", "moved"]
    moved: bool
    before: Data | None
    after: Data | None


def changes_between(before: Data, after: Data) -> list[Change]:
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
) -> list[Change]:
    if before is None:
        return [Change(metric, rule, "added", False, None, after)]
    if after is None:
        return [Change(metric, rule, "removed", False, before, None)]
    if before != after:
        return [Change(metric, rule, "changed", moved, before, after)]
    return [Change(metric, rule, "moved", True, before, after)] if moved else []
