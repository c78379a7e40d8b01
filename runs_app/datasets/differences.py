"""What differs between two versions of a dataset, case by case and field by field."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

from django.db.models import Exists, OuterRef, Subquery

from rubrics_app.engine.case import Case

from .case_values import is_same, values_of
from .editing import cases_by_id
from .models import Dataset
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
    ids = _changed_ids(before, now, before.digest + now.digest)
    wanted = [each for kind in CHANGES if change in ("", kind) for each in ids[kind]]
    page = wanted[after + 1 : after + 1 + limit]
    old, new = cases_by_id(before, page), cases_by_id(now, page)
    return Difference(
        {kind: len(ids[kind]) for kind in CHANGES},
        [CaseChange(each, old.get(each), new.get(each)) for each in page],
        after + limit if after + 1 + limit < len(wanted) else None,
    )


@lru_cache(maxsize=4)
def _changed_ids(before: Dataset, now: Dataset, _digests: str) -> dict[ChangeKind, list[str]]:
    """Versions never change, so neither does the answer. The digests guard against a reused key."""
    old, new = before.cases.all(), now.cases.all()
    in_old, in_new = (cases.filter(key=OuterRef("key")) for cases in (old, new))
    same = in_old.filter(**{name: OuterRef(name) for name in DESCRIBED})
    differing = new.filter(~Exists(same)).order_by("position")
    # Asked whether one exists, PostgreSQL would read the whole earlier version again.
    found = list(differing.values_list("key", Subquery(in_old.values("position")[:1])))
    added = [key for key, earlier in found if earlier is None]
    removed = old.filter(~Exists(in_new)).order_by("position").values_list("key", flat=True)
    return {
        "added": added,
        "changed": [key for key, earlier in found if earlier is not None],
        "removed": list(removed) if before.size + len(added) > now.size else [],
    }
