"""Up to eight runs side by side: which is better under each metric, and where they differ."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache, reduce
from itertools import combinations, compress, count
from operator import or_
from typing import NamedTuple

from django.urls import reverse
from django.utils.translation import gettext as _

from rubrics_app.engine import stats
from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.figures import percent_span
from rubrics_app.engine.rubric.model import MAX_METRICS
from rubrics_app.engine.scoring.tally import Range

from ..datasets.cases import ids_at
from ..models import Run
from ..results.baselines import find_run
from ..results.explanation import ExplainedResult, explain_cases
from ..results.pairing import FAILED, PASSED, pair_cases, status_letters
from .findings import Caveat, caveats_given, p_in_words
from .pairs import Comparison

MOST_RUNS = 8


class RunPair(NamedTuple):
    """Two runs under one metric, on the cases that both decided."""

    metric: str
    ahead: Run
    behind: Run
    won: int
    """Cases that only the run ahead passes."""
    lost: int
    p_value: float
    adjusted_p_value: float = 1.0

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < stats.SIGNIFICANCE

    def __str__(self) -> str:
        sentence = _(
            "Run %(ahead)s is better than run %(behind)s: it alone passes %(won)s cases, and alone "
            "fails %(lost)s (%(p)s)."
        )
        runs = {"ahead": self.ahead.pk, "behind": self.behind.pk}
        counts = {"won": f"{self.won:,}", "lost": f"{self.lost:,}"}
        return sentence % {**runs, **counts, "p": p_in_words(self.adjusted_p_value)}


class VariantCell(NamedTuple):
    run: Run
    pass_rate: Range | None
    better_than: list[Run]
    worse_than: list[Run]

    def __str__(self) -> str:
        return percent_span(self.pass_rate) or "–"


class VariantAnswer(NamedTuple):
    """One run's output for a case, with its result. A run that lacks the case has neither."""

    run: Run
    position: int = -1
    case: Case | None = None
    result: ExplainedResult | None = None

    @property
    def status(self) -> str:
        return self.result.summary.status if self.result else "PENDING" if self.case else ""


class _Statuses(NamedTuple):
    """Sets of the first run's cases. Each case is one byte of the integer, so `&` pairs them."""

    passed: int
    failed: int


def _having(letters: bytes, letter: int) -> int:
    return int.from_bytes(letters.translate(bytes(each == letter for each in range(256))))


class _Contest(NamedTuple):
    """What the runs' statuses under one metric come to."""

    differing: bytes
    pairs: list[tuple[int, int, float]]
    """For each two runs: the cases that only the first passes, only the second, and their p."""


@lru_cache(maxsize=MAX_METRICS)
def _recent_contest(states: tuple[tuple[Run, datetime], ...], key: str) -> _Contest:
    """Kept until one of the runs changes."""
    first, sides = states[0][0], []
    for run, _updated in states:
        pairing = pair_cases(run.dataset, first.dataset)
        letters = pairing.aligned(status_letters(run, run.rubric.index_of(key)))
        sides.append(_Statuses(_having(letters, PASSED), _having(letters, FAILED)))
    pairs = []
    for its, theirs in combinations(sides, 2):
        won, lost = (
            (its.passed & theirs.failed).bit_count(),
            (its.failed & theirs.passed).bit_count(),
        )
        pairs.append((won, lost, stats.mcnemar_p_value(won, lost)))
    passed, failed = (reduce(or_, sets) for sets in zip(*sides, strict=True))
    return _Contest((passed & failed).to_bytes(first.size), pairs)


class Variants:
    """Cases are paired by id, in the order of the first run, and metrics by key."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = list(dict.fromkeys(runs))
        if not 2 <= len(self.runs) <= MOST_RUNS:
            raise InputError(_("Choose from two to eight different runs."))
        self.first = self.runs[0]
        self.keys = [
            key for key in self.first.rubric.by_key if all(key in r.rubric.by_key for r in runs)
        ]
        self._pairings = [pair_cases(run.dataset, self.first.dataset) for run in self.runs]

    @property
    def query(self) -> dict[str, list[int]]:
        return {"run": [run.pk for run in self.runs]}

    @property
    def path(self) -> str:
        return reverse("variants", query=self.query)

    @cached_property
    def shared_cases(self) -> int:
        return self.first.size - len({at for pairing in self._pairings for at in pairing.added})

    @cached_property
    def caveats(self) -> list[Caveat]:
        found = {
            caveat.text: caveat
            for run, pairing in zip(self.runs[1:], self._pairings[1:], strict=True)
            for caveat in caveats_given(
                Comparison(self.first, run), self.first.size - len(pairing.added)
            )
        }
        caveats = list(found.values())
        if any(run.size != self.shared_cases for run in self.runs):
            text = _("The runs have different cases. Each pass rate is over all of a run's own.")
            caveats.append(Caveat("cases", text))
        for run, pairing in zip(self.runs, self._pairings, strict=True):
            if (left_out := run.size - self.first.size + len(pairing.added)) > 0:
                text = _(
                    "Only the first run's cases are compared, which leaves out %(count)s of run "
                    "%(number)s. Name that run first to compare them."
                )
                named = {"count": f"{left_out:,}", "number": run.pk}
                caveats.append(Caveat("left_out", text % named))
        return caveats

    @cached_property
    def _contests(self) -> dict[str, _Contest]:
        states = tuple((run, run.updated) for run in self.runs)
        return {key: _recent_contest(states, key) for key in self.keys}

    @cached_property
    def differences(self) -> list[RunPair]:
        """Every pair of runs under every metric. Each p-value allows for all the others."""
        found = []
        for key, contest in self._contests.items():
            pairs = zip(combinations(self.runs, 2), contest.pairs, strict=True)
            for (one, other), (won, lost, p_value) in pairs:
                order = (one, other, won, lost) if won >= lost else (other, one, lost, won)
                found.append(RunPair(key, *order, p_value))
        adjusted = stats.holm_adjusted([each.p_value for each in found])
        return [each._replace(adjusted_p_value=p) for each, p in zip(found, adjusted, strict=True)]

    def beyond_chance(self, key: str) -> list[RunPair]:
        return [each for each in self.differences if each.metric == key and each.is_significant]

    def cells(self, key: str) -> list[VariantCell]:
        shown = self.beyond_chance(key)
        return [
            VariantCell(
                run,
                run.tally(key).pass_rate,
                better_than=[each.behind for each in shown if each.ahead == run],
                worse_than=[each.ahead for each in shown if each.behind == run],
            )
            for run in self.runs
        ]

    def differing(self, key: str) -> bytes:
        """For each of the first run's cases, 1 if one run passes it and another fails it."""
        return self._contests[key].differing

    def differing_positions(self, key: str) -> list[int]:
        return list(compress(count(), self.differing(key)))

    def differing_ids(self, key: str, limit: int | None = None) -> list[str]:
        if limit is None:
            return list(compress(self._pairings[0].ids, self.differing(key)))
        return list(ids_at(self.first.dataset_id, self.differing_positions(key)[:limit]).values())

    def answers(self, positions: Sequence[int], key: str) -> list[list[VariantAnswer]]:
        """For each of these cases of the first run, what every run made of it under one metric."""
        columns = []
        for run, pairing in zip(self.runs, self._pairings, strict=True):
            own = [pairing.earlier_position(at) for at in positions]
            index = run.rubric.index_of(key)
            found = {
                position: VariantAnswer(run, position, case, results[index])
                for position, case, results in explain_cases(run, own, index)
            }
            columns.append([found.get(at, VariantAnswer(run)) for at in own])
        return [list(row) for row in zip(*columns, strict=True)]


def variants_named(references: Sequence[str], rubric_name: str | None = None) -> Variants:
    """One reference too many is enough for the refusal."""
    chosen = list(dict.fromkeys(references))[: MOST_RUNS + 1]
    return Variants([find_run(reference, rubric_name) for reference in chosen])
