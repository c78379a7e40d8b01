"""What became of each case under one metric, and whether the change is more than noise."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from rubrics_app.engine import stats
from rubrics_app.engine.scoring.tally import Tally

from ..results.pairing import ABSENT, FAILED, LETTERS, PASSED, SKIPPED, UNDECIDED

WORSE = ord("W")
"""Stands for FAILED where the case failed in the baseline too, and now breaks a new rule."""
_LETTERS = LETTERS + bytes([WORSE])


class Change(TextChoices):
    REGRESSED = "regressed", _("Regressed")
    FIXED = "fixed", _("Fixed")
    STILL_FAILING = "still_failing", _("Still failing")
    STILL_PASSING = "still_passing", _("Still passing")
    UNDECIDED = "undecided", _("Undecided")
    SKIPPED = "skipped", _("Skipped")
    ADDED = "added", _("Added")
    REMOVED = "removed", _("Removed")


UNPAIRED = (Change.ADDED, Change.REMOVED)
LISTED = (Change.REGRESSED, Change.FIXED, Change.UNDECIDED, Change.SKIPPED)
PAIRED = tuple(change for change in Change if change not in UNPAIRED)


def change_of(before: int, now: int) -> Change:
    if ABSENT in (before, now):
        return Change.ADDED if before == ABSENT else Change.REMOVED
    if SKIPPED in (before, now):
        return Change.SKIPPED
    if UNDECIDED in (before, now):
        return Change.UNDECIDED
    if before == now:
        return Change.STILL_PASSING if now == PASSED else Change.STILL_FAILING
    return Change.FIXED if now == PASSED else Change.REGRESSED


_PAIRS = list(product(_LETTERS, repeat=2))
_ROW = bytes.maketrans(_LETTERS, bytes(range(0, len(_PAIRS), len(_LETTERS))))
_COLUMN = bytes.maketrans(_LETTERS, bytes(range(len(_LETTERS))))


class MetricChange:
    def __init__(self, before: Tally, now: Tally, letters: tuple[bytes, bytes]) -> None:
        self.key, self.before, self.now = now.metric.key, before, now
        # One long addition gives every case its index in _PAIRS, since no byte can carry.
        rows, columns = letters[0].translate(_ROW), letters[1].translate(_COLUMN)
        self._codes = (int.from_bytes(rows) + int.from_bytes(columns)).to_bytes(len(rows))
        present = ((code, pair) for code, pair in enumerate(_PAIRS) if code in self._codes)
        self._pairs = Counter({pair: self._codes.count(code) for code, pair in present})
        self.counts: Counter[Change] = Counter()
        for pair, count in self._pairs.items():
            self.counts[change_of(*pair)] += count
        self.regressed, self.fixed = self.counts[Change.REGRESSED], self.counts[Change.FIXED]
        self.undecided = self.counts[Change.UNDECIDED]
        self.fell = self._pairs[PASSED, FAILED]
        """Of the regressed cases, those that move the pass rate."""
        decided = product((PASSED, FAILED), (PASSED, FAILED, WORSE))
        self.compared = sum(self._pairs[pair] for pair in decided)

    @property
    def listed_counts(self) -> list[tuple[Change, int]]:
        return [(change, self.counts[change]) for change in LISTED]

    def change_at(self, position: int) -> Change:
        return change_of(*_PAIRS[self._codes[position]])

    def mask(self, change: Change) -> bytes:
        """For each of the run's cases, 1 if it changed in this way and 0 if not."""
        return self._codes.translate(bytes(change_of(*p) == change for p in _PAIRS).ljust(256))

    def positions(self, change: Change, start: int = 0, backwards: bool = False) -> Iterator[int]:
        """From `start` on or, backwards, those before it."""
        mask = self.mask(change)
        while (found := mask.rfind(1, 0, start) if backwards else mask.find(1, start)) >= 0:
            yield found
            start = found if backwards else found + 1

    @property
    def pass_rates(self) -> tuple[float, float] | None:
        """In the baseline and in the run, on the cases that both decided."""
        if not self.compared:
            return None
        kept = self.counts[Change.STILL_PASSING]
        return (kept + self.fell) / self.compared, (kept + self.fixed) / self.compared

    @property
    def delta(self) -> float | None:
        return (self.fixed - self.fell) / self.compared if self.compared else None

    @property
    def interval(self) -> tuple[float, float] | None:
        if not self.compared:
            return None
        return stats.paired_difference_interval(self.fell, self.fixed, self.compared)

    @cached_property
    def p_value(self) -> float | None:
        return stats.mcnemar_p_value(self.fell, self.fixed) if self.compared else None

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < stats.SIGNIFICANCE

    @property
    def delta_range(self) -> tuple[float, float] | None:
        """With the undecided cases counted at their worst and at their best, as the gate does."""
        if not (shared := self.compared + self.undecided):
            return None
        pairs, net = self._pairs, self.fixed - self.fell
        unknown = pairs[UNDECIDED, UNDECIDED]
        may_fall = pairs[PASSED, UNDECIDED] + pairs[UNDECIDED, FAILED] + unknown
        may_rise = pairs[FAILED, UNDECIDED] + pairs[UNDECIDED, PASSED] + unknown
        return (net - may_fall) / shared, (net + may_rise) / shared
