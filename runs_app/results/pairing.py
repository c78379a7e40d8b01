"""Line two runs up by case id. Statuses travel as one letter a case, so C loops do the work."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache, reduce
from itertools import compress
from operator import and_, itemgetter
from typing import Any

import orjson

from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.rubric.model import MAX_METRICS, Metric
from rubrics_app.engine.scoring.ladder import Ladder

from ..database import JSONArray
from ..datasets.ids import Pairs, may_repeat_an_input, pair_ids
from ..datasets.models import Dataset
from ..models import Run

PASSED, FAILED, UNDECIDED, SKIPPED, ABSENT = LETTERS = b"PFIS-"
"""UNDECIDED stands for INVALID, ERROR and pending alike."""

# The caches below hold what the largest comparison needs, or each page of it would read it again.
MOST_RUNS_COMPARED = 10

_BEST_FIRST = bytes([PASSED, UNDECIDED, FAILED, SKIPPED])
_LETTER_OF = {Status.PASS: PASSED, Status.FAIL: FAILED, Status.SKIPPED: SKIPPED}


def status_letters(run: Run, metric: int) -> bytes:
    """A letter for each position."""
    return _recent_letters(run, metric, run.updated)


@lru_cache(maxsize=MOST_RUNS_COMPARED * MAX_METRICS)
def _recent_letters(run: Run, metric: int, _updated: datetime) -> bytes:
    """Kept until the run changes. The commonest status is never read: it is what remains."""
    tally = run.tally(run.rubric.metrics[metric].key)
    usual = UNDECIDED
    if not tally.pending:
        usual = _LETTER_OF.get(max(Status, key=tally.count), UNDECIDED)
    others = [status for status in Status if _LETTER_OF.get(status, UNDECIDED) != usual]
    results = run.results.filter(metric=metric, status__in=others)
    letters = bytearray([usual]) * run.size
    for status, positions in results.values_list("status").annotate(all=JSONArray("position")):
        letter = _LETTER_OF.get(status, UNDECIDED)
        for position in orjson.loads(positions):
            letters[position] = letter
    return bytes(letters)


def failures_by_rules(run: Run, metric: int) -> dict[int, list[int]]:
    """The positions of the failures, under the rules that fired in them."""
    failures = run.results.filter(metric=metric, status=Status.FAIL.value)
    groups = failures.values_list("fired").annotate(all=JSONArray("position"))
    return {fired: orjson.loads(positions) for fired, positions in groups}


def unfired_rules(baseline: Run, metric: Metric, pairing: "Pairing") -> list[int]:
    """`ResultSummary.unfired` for each of the later run's cases, or nothing if all would be 0.

    Rules are paired by key, so one that the baseline lacks did not fire there.
    """
    earlier = baseline.tally(metric.key)
    if not earlier.failed:
        return []
    before, now = Ladder(earlier.metric), Ladder(metric)
    unfired = [0] * baseline.size
    index = baseline.rubric.index_of(metric.key)
    for fired, positions in failures_by_rules(baseline, index).items():
        fired_keys = {rung.rule.key for rung in before.among(fired)}
        rest = sum(now.bit(rule.key) for rule in metric.rules if rule.key not in fired_keys)
        for position in positions:
            unfired[position] = rest
    return pairing.aligned_rules(unfired) if any(unfired) else []


@lru_cache(maxsize=3)
def _case_ids(dataset: Dataset, _digest: str) -> list[str]:
    """In the order of their positions."""
    # SQL promises no order within an aggregate, only the same order for both.
    columns = dataset.cases.aggregate(keys=JSONArray("key"), positions=JSONArray("position"))
    keys, positions = orjson.loads(columns["keys"]), orjson.loads(columns["positions"])
    ids = [""] * dataset.size
    for key, position in zip(keys, positions, strict=True):
        ids[position] = key
    return ids


@lru_cache(maxsize=MOST_RUNS_COMPARED)
def _may_repeat(dataset: Dataset, _digest: str) -> bool:
    return may_repeat_an_input(dataset)


class Pairing:
    def __init__(self, before: Dataset, now: Dataset) -> None:
        self._before, self._now = before, now
        self._recently_reordered = lru_cache(MAX_METRICS)(self._reordered)
        self._is_direct = before.ids_digest == now.ids_digest and (
            before.digest == now.digest or not _may_repeat(now, now.ids_digest)
        )

    @property
    def ids(self) -> list[str]:
        return _case_ids(self._now, self._now.ids_digest)

    @property
    def earlier_ids(self) -> list[str]:
        return _case_ids(self._before, self._before.ids_digest)

    @cached_property
    def _pairs(self) -> Pairs:
        return pair_ids(self._before, self.earlier_ids, self._now, self.ids)

    @property
    def _earlier(self) -> list[int]:
        return self._pairs.earlier

    @cached_property
    def _pick(self) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
        # The spare index keeps the result a tuple when there is only one case.
        return itemgetter(*self._earlier, -1)

    def earlier_position(self, position: int) -> int:
        """Of a case that both have."""
        return position if self._is_direct else self._earlier[position]

    def aligned(self, letters: bytes) -> bytes:
        """The baseline's letters, in the order of the other run's cases."""
        return letters if self._is_direct else self._recently_reordered(letters)

    def _reordered(self, letters: bytes) -> bytes:
        aligned = bytearray(self._pick(letters + bytes([ABSENT])))[:-1]
        for positions, candidates in self._pairs.unclear:
            best = min((letters[at] for at in candidates), key=_BEST_FIRST.index)
            for position in positions:
                aligned[position] = best
        return bytes(aligned)

    def in_later_order(self, values: list[Any], absent: Any) -> Sequence[Any]:
        """As `aligned`, for any values."""
        return values if self._is_direct else self._pick([*values, absent])[:-1]

    def aligned_rules(self, rules: list[int]) -> list[int]:
        """A case that may be any of several in the baseline gets the bits that they all have."""
        if self._is_direct:
            return rules
        aligned = list(self.in_later_order(rules, 0))
        for positions, candidates in self._pairs.unclear:
            common = reduce(and_, (rules[at] for at in candidates))
            for position in positions:
                aligned[position] = common
        return aligned

    @cached_property
    def added(self) -> list[int]:
        return [] if self._is_direct else [at for at, old in enumerate(self._earlier) if old < 0]

    @cached_property
    def removed(self) -> list[int]:
        """Positions in the baseline's dataset."""
        if self._is_direct:
            return []
        is_gone = bytearray([True]) * (self._before.size + 1)
        for position in self._earlier:
            is_gone[position] = False
        return list(compress(range(self._before.size), is_gone))


def pair_cases(before: Dataset, now: Dataset) -> Pairing:
    return _recent_pairing(before, now, before.digest + now.digest)


@lru_cache(maxsize=MOST_RUNS_COMPARED)
def _recent_pairing(before: Dataset, now: Dataset, _digests: str) -> Pairing:
    """Kept while someone walks through a comparison. The digests guard against a reused key."""
    return Pairing(before, now)
