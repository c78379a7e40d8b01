"""What differs between two versions of a dataset, case by case and field by field."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import orjson
from django.db import connection

from rubrics_app.engine.case import Case

from .case_values import is_same, values_of
from .cases import ids_at
from .editing import cases_by_id
from .models import Dataset, StoredCase
from .storing import DESCRIBED

ChangeKind = Literal["added", "changed", "removed"]
CHANGES: tuple[ChangeKind, ...] = ("added", "changed", "removed")


class CaseChange(NamedTuple):
    id: str
    before: Case | None
    after: Case | None

    @property
    def change(self) -> ChangeKind:
        return "removed" if not self.after else "changed" if self.before else "added"

    @property
    def values(self) -> dict[str, tuple[Any, Any]]:
        """Those that differ, before and after."""
        old, new = (values_of(case) if case else {} for case in (self.before, self.after))
        pairs = {name: (old.get(name), new.get(name)) for name in old | new}
        return {name: pair for name, pair in pairs.items() if not is_same(*pair)}


class Difference(NamedTuple):
    counts: dict[ChangeKind, int]
    cases: list[CaseChange]
    after: int | None
    """Where the next page starts."""


def previous_version(dataset: Dataset) -> Dataset | None:
    older = Dataset.objects.filter(name=dataset.name, version__lt=dataset.version or 0)
    return older.order_by("-version").first()


def difference(
    before: Dataset, now: Dataset, *, change: str = "", after: int = -1, limit: int
) -> Difference:
    """Cases pair by id, and their order is no difference."""
    changed = _changed_positions(before, now, before.digest + now.digest)
    kinds = [kind for kind in CHANGES if change in ("", kind)]
    page: list[str] = []
    skipped = after + 1
    for kind in kinds:
        positions = changed[kind][skipped : skipped + limit - len(page)]
        page += ids_at((before if kind == "removed" else now).pk, positions).values()
        skipped = max(0, skipped - len(changed[kind]))
    old, new = cases_by_id(before, page), cases_by_id(now, page)
    return Difference(
        {kind: len(changed[kind]) for kind in CHANGES},
        [CaseChange(each, old.get(each), new.get(each)) for each in page],
        after + limit if after + 1 + limit < sum(len(changed[kind]) for kind in kinds) else None,
    )


@lru_cache(maxsize=4)
def _changed_positions(before: Dataset, now: Dataset, _digests: str) -> dict[ChangeKind, list[int]]:
    """Versions never change, so neither does the answer. The digests guard against a reused key."""
    table = StoredCase._meta.db_table
    array = "json_agg" if connection.vendor == "postgresql" else "json_group_array"
    differs = " OR ".join(f"earlier.{name} <> later.{name}" for name in DESCRIBED)
    lists = (
        f'{array}(later."position") FILTER (WHERE earlier."key" IS NULL)',
        f'{array}(later."position") FILTER (WHERE {differs})',
        f'{array}(earlier."position")',
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {', '.join(f'CAST({each} AS text)' for each in lists)} FROM {table} later "
            f'LEFT JOIN {table} earlier ON earlier.dataset_id = %s AND earlier."key" = later."key" '
            "WHERE later.dataset_id = %s",
            [before.pk, now.pk],
        )
        added, changed, kept = (orjson.loads(each or "[]") for each in cursor.fetchone())
    removed = set(range(before.size)).difference(kept)
    return {"added": sorted(added), "changed": sorted(changed), "removed": sorted(removed)}
