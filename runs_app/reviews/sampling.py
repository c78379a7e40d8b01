"""Results drawn at random. Only passes drawn so can measure how much a judge misses."""

import random
import struct
from collections import Counter
from collections.abc import Collection

from django.db.models import F, Q, QuerySet

from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import Awaits, ReviewState

from ..database import at_positions
from ..models import Result, Run, State

_ROUNDS = 8
# A prime, which falls in step with no file that cycles its models.
_STRIDE = 887
SAMPLE_SIZE = 30
LARGEST_SAMPLE = 600
_POSITIONS_IN_A_QUERY = 900

# The decision was made on this very case and verdict, and not on a copy.
AS_REVIEWED = Q(decision__position=F("position"), decision__judged_status=F("judged_status"))

SampleOrigin = tuple[int, int | None]
"""A run, and the run in which some of its reviewed results were drawn, if they were."""


class Shuffle:
    """A Feistel network over random tables. A value past the size is put through it again."""

    def __init__(self, seed: str, size: int) -> None:
        self._size = size
        self._half = max(3, (size.bit_length() + 1) // 2)
        self._mask = (1 << self._half) - 1
        source, width = random.Random(seed), 1 << self._half
        self._tables = [
            struct.unpack(f"<{width}H", source.randbytes(2 * width)) for _round in range(_ROUNDS)
        ]

    def position_at(self, rank: int) -> int:
        return self._walk(rank, self._tables)

    def rank_of(self, position: int) -> int:
        return self._walk(position, self._tables[::-1])

    def _walk(self, value: int, tables: list[tuple[int, ...]]) -> int:
        while True:
            left, right = value >> self._half, value & self._mask
            for table in tables:
                left, right = right, left ^ table[right] & self._mask
            value = right << self._half | left
            if value < self._size:
                return value


def scattered(run: Run, results: QuerySet[Result], among: int, wanted: int) -> QuerySet[Result]:
    """About `wanted` of the results, which number `among`. The same ones every time."""
    if among <= wanted:
        return results
    order = Shuffle("scattered", _STRIDE)
    drawn = [order.position_at(rank) for rank in range(max(1, _STRIDE * wanted // among))]
    if len(drawn) * run.size // _STRIDE <= _POSITIONS_IN_A_QUERY:  # Only those are then read.
        return at_positions(results, [at for one in drawn for at in range(one, run.size, _STRIDE)])
    return results.alias(remainder=F("position") % _STRIDE).filter(remainder__in=drawn)


def sampled_counts(runs: Collection[Run]) -> Counter[tuple[int, int]]:
    """By run and metric. An unchanged rerun asks for no new sample, since the old one holds."""
    sampled = Result.objects.filter(
        AS_REVIEWED, run__in=runs, decision__isnull=False, decision__sampled=True
    )
    # Asked to group them, SQLite would leave the small index of reviewed results.
    found = Counter(sampled.values_list("run", "metric", "decision__run"))
    holding = samples_that_hold(runs, {(run, drawn_in) for run, _metric, drawn_in in found})
    counts: Counter[tuple[int, int]] = Counter()
    for (run, metric, drawn_in), count in found.items():
        if (run, drawn_in) in holding:
            counts[run, metric] += count
    return counts


def samples_that_hold(known: Collection[Run], samples: set[SampleOrigin]) -> set[SampleOrigin]:
    """Those that were drawn from the same cases and judges as their run has."""
    own: set[SampleOrigin] = {(run, drawn_in) for run, drawn_in in samples if run == drawn_in}
    carried = {(run, drawn_in) for run, drawn_in in samples - own if drawn_in}
    if not carried:
        return own
    named = {pk for sample in carried for pk in sample}
    others = Run.objects.filter(pk__in=named - {run.pk for run in known})
    sources = {
        run.pk: (run.dataset_id, [each.identity for each in run.all_endpoints])
        for run in (*known, *others.only("dataset", "judges", "second_judge"))
        if run.pk in named
    }
    return own | {(run, other) for run, other in carried if sources.get(other) == sources[run]}


def still_to_sample(run: Run, tally: Tally, wanted: int) -> int:
    """A running run has passes from the top of its file only, which is no random sample."""
    if run.state == State.RUNNING or not tally.metric.is_judged:
        return 0
    return max(0, min(wanted, tally.awaiting(Awaits.PASS)))


def draw(run: Run, metric: int, count: int) -> list[tuple[int, int]]:
    """The first unreviewed passes in the metric's own random order, as rank and position."""
    tally = run.tallies[metric]
    order = Shuffle(f"{run.pk} {run.created.timestamp()} {tally.metric.key}", run.size)
    unreviewed = run.results.filter(
        metric=metric, status=Status.PASS, review=ReviewState.UNREVIEWED, flipped=False, split=False
    )
    passes = unreviewed.filter(overruled=False).values_list("position", flat=True)
    available = tally.awaiting(Awaits.PASS)
    ranks_to_try = count * run.size // max(1, available)
    if available <= ranks_to_try:  # Passes are so few that ranking them all is the shorter way.
        return sorted((order.rank_of(position), position) for position in passes)[:count]
    drawn: list[tuple[int, int]] = []
    step = min(2 * ranks_to_try + 1, _POSITIONS_IN_A_QUERY)
    for start in range(0, run.size, step):
        ranks = {order.position_at(r): r for r in range(start, min(start + step, run.size))}
        drawn += sorted((ranks[found], found) for found in passes.filter(position__in=ranks))
        if len(drawn) >= count:
            break
    return drawn[:count]
