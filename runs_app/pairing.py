"""Line two runs up by case id. Statuses travel as one letter a case, so C loops do the work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat
from typing import Any

import orjson
from django.db.models import Aggregate, TextField

from rubrics_app.engine.verdict import Status

from .datasets.models import Dataset
from .models import Run

PASSED, FAILED, UNDECIDED, SKIPPED, ABSENT = LETTERS = b"PFIS-"
"""UNDECIDED stands for INVALID, ERROR and pending alike."""

_LETTER_OF = {Status.PASS: PASSED, Status.FAIL: FAILED, Status.SKIPPED: SKIPPED}


class JSONArray(Aggregate):
    """A column as one value. Fetching it row by row takes several times as long."""

    function = "json_group_array"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "array_to_json(coalesce(array_agg(%(expressions)s), '{}'))::text"
        return self.as_sql(compiler, connection, template=template)


def status_letters(run: Run, metric: int) -> bytes:
    """A letter for each position. The commonest status is never read: it is what remains."""
    tally = run.tallies[metric]
    usual = UNDECIDED
    if not tally.pending:
        usual = _LETTER_OF.get(max(Status, key=lambda status: tally.counts[status]), UNDECIDED)
    others = [status for status in Status if _LETTER_OF.get(status, UNDECIDED) != usual]
    results = run.results.filter(metric=metric, status__in=others)
    letters = bytearray([usual]) * run.size
    for status, positions in results.values_list("status").annotate(all=JSONArray("position")):
        letter = _LETTER_OF.get(status, UNDECIDED)
        for position in orjson.loads(positions):
            letters[position] = letter
    return bytes(letters)


def case_ids(dataset: Dataset) -> list[str]:
    """In the order of their positions."""
    ids = [""] * dataset.size
    for key, position in _ids_and_positions(dataset):
        ids[position] = key
    return ids


def _ids_and_positions(dataset: Dataset) -> Iterable[tuple[str, int]]:
    # SQL promises no order within an aggregate, only the same order for both.
    columns = dataset.cases.aggregate(ids=JSONArray("key"), positions=JSONArray("position"))
    return zip(orjson.loads(columns["ids"]), orjson.loads(columns["positions"]), strict=True)


@dataclass(frozen=True)
class Pairing:
    earlier: Sequence[int]
    """For each case, its position in the baseline's dataset, or -1."""
    baseline_size: int

    def aligned(self, letters: bytes) -> bytes:
        """The baseline's letters, in the order of the other run's cases."""
        if self.earlier == range(self.baseline_size):
            return letters
        padded = [*letters, ABSENT]
        return bytes([padded[position] for position in self.earlier])

    @cached_property
    def added(self) -> list[int]:
        if self.earlier == range(self.baseline_size):
            return []
        return [position for position, earlier in enumerate(self.earlier) if earlier < 0]

    @cached_property
    def removed(self) -> list[int]:
        """Positions in the baseline's dataset."""
        if len(self.earlier) - len(self.added) == self.baseline_size:
            return []
        return sorted(set(range(self.baseline_size)).difference(self.earlier))


def pair_cases(before: Dataset, now: Dataset) -> Pairing:
    if before.ids_digest == now.ids_digest:
        return Pairing(range(now.size), before.size)
    return _pair_by_id(before, now, before.ids_digest + now.ids_digest)


@lru_cache(maxsize=4)
def _pair_by_id(before: Dataset, now: Dataset, _digests: str) -> Pairing:
    """Kept while someone walks through a comparison. The digests guard against a reused key."""
    positions = dict(_ids_and_positions(before))
    return Pairing(list(map(positions.get, case_ids(now), repeat(-1))), before.size)
