"""The one comparison behind the page, the API and the command."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, islice

from django.urls import reverse
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scoring.ladder import Ladder

from ..datasets.cases import ids_at
from ..models import Run, State
from ..results.baselines import find_run, pinned_baseline
from ..results.pairing import Pairing, failures_by_rules, pair_cases, status_letters, unfired_rules
from ..results.storage import at
from .changes import LISTED, UNPAIRED, WORSE, Change, MetricChange

CASES_READ_FOR_RULES = 200


class Comparison:
    """Cases are paired by id and metrics by key. Statuses are those after review."""

    def __init__(self, baseline: Run, run: Run) -> None:
        self.baseline, self.run = baseline, run
        before, now = baseline.rubric.by_key, run.rubric.by_key
        self.shared_keys = [key for key in now if key in before]
        self.added_keys = [key for key in now if key not in before]
        self.removed_keys = [key for key in before if key not in now]
        self._metrics: dict[str, MetricChange] = {}

    @cached_property
    def pairing(self) -> Pairing:
        return pair_cases(self.baseline.dataset, self.run.dataset)

    def metric(self, key: str) -> MetricChange:
        if key not in self._metrics:
            earlier = self.baseline.rubric.index_of(key)
            letters = (
                self.pairing.aligned(status_letters(self.baseline, earlier)),
                self._letters_now(key),
            )
            tallies = self.baseline.tally(key), self.run.tally(key)
            self._metrics[key] = MetricChange(*tallies, letters)
        return self._metrics[key]

    def _letters_now(self, key: str) -> bytes:
        index = self.run.rubric.index_of(key)
        now, before = self.run.tally(key), self.baseline.tally(key)
        letters = bytearray(status_letters(self.run, index))
        # If all the rules that fire now fired in every one of the baseline's failures, none is new.
        always = {rule.key for rule in before.metric.rules if before.fired(rule) >= before.failed}
        always &= {r.key for r in before.metric.rules if r.score < before.metric.passing_score}
        may_be_new = any(now.fired(rule) and rule.key not in always for rule in now.metric.rules)
        if may_be_new and (unfired := unfired_rules(self.baseline, now.metric, self.pairing)):
            for fired, positions in failures_by_rules(self.run, index).items():
                for position in positions:
                    if fired & unfired[position]:
                        letters[position] = WORSE
        return bytes(letters)

    @cached_property
    def metrics(self) -> list[MetricChange]:
        return [self.metric(key) for key in self.shared_keys]

    @property
    def path(self) -> str:
        return reverse("compare", query={"a": self.baseline.pk, "b": self.run.pk})

    @property
    def shared_cases(self) -> int:
        return self.run.size - len(self.pairing.added)

    def count(self, key: str, change: Change) -> int:
        if change in UNPAIRED:
            return len(self._unpaired(change))
        return self.metric(key).counts[change]

    def positions(
        self, key: str, change: Change, start: int = 0, backwards: bool = False
    ) -> Iterator[int]:
        """From `start` on or, backwards, those before it, in the dataset of `holder(change)`."""
        if change not in UNPAIRED:
            return self.metric(key).positions(change, start, backwards)
        positions = self._unpaired(change)
        cut = bisect_left(positions, start)
        return reversed(positions[:cut]) if backwards else iter(positions[cut:])

    def ids(self, key: str, change: Change, limit: int | None = None) -> list[str]:
        """Of the cases that changed in this way, or of the first so many."""
        if not self.count(key, change):
            return []
        if limit is not None or self._lists_are_short:
            first = list(islice(self.positions(key, change), limit))
            return list(ids_at(self.holder(change).dataset_id, first).values())
        ids = self.pairing.earlier_ids if change is Change.REMOVED else self.pairing.ids
        if change in UNPAIRED:
            return [ids[position] for position in self._unpaired(change)]
        return list(compress(ids, self.metric(key).mask(change)))

    @cached_property
    def _lists_are_short(self) -> bool:
        """Looking their ids up is then quicker than reading all of the dataset's."""
        listed = sum(metric.counts[change] for metric in self.metrics for change in LISTED)
        return listed + sum(len(self._unpaired(change)) for change in UNPAIRED) < self.run.size / 10

    def rules_broken(self, key: str) -> list[str]:
        """Those that newly fired in the first regressed cases, the commonest first."""
        positions = list(islice(self.positions(key, Change.REGRESSED), CASES_READ_FOR_RULES))
        now = _rules_fired(self.run, key, positions)
        earlier = {position: self.pairing.earlier_position(position) for position in positions}
        before = _rules_fired(self.baseline, key, list(earlier.values()))
        counts = Counter(
            rule
            for position, rules in now.items()
            for rule in rules
            if rule not in before.get(earlier[position], ())
        )
        return [rule for rule, _count in counts.most_common()]

    def holder(self, change: Change) -> Run:
        return self.baseline if change is Change.REMOVED else self.run

    def _unpaired(self, change: Change) -> list[int]:
        return self.pairing.added if change is Change.ADDED else self.pairing.removed


def _rules_fired(run: Run, key: str, positions: list[int]) -> dict[int, list[str]]:
    """In those of these cases that fail."""
    ladder = Ladder(run.rubric.by_key[key])
    results = at(run.results.all(), positions, run.rubric.index_of(key))
    return {
        position: [rung.rule.key for rung in ladder.among(fired)]
        for position, status, fired in results.values_list("position", "status", "fired")
        if status == Status.FAIL
    }


def compare(baseline: str, run: Run) -> Comparison:
    """`baseline` is a run's number or a label. Left blank, it is the likeliest one."""
    before = find_run(baseline, run.snapshot.rubric.name) if baseline else _likeliest_baseline(run)
    return Comparison(before, run)


def _likeliest_baseline(run: Run) -> Run:
    if run.baseline:
        return run.baseline
    # Against a later run, every regression would show as a fix.
    if (pinned := pinned_baseline(run.snapshot.rubric.name)) and pinned.pk < run.pk:
        return pinned
    earlier = Run.objects.filter(snapshot__rubric=run.snapshot.rubric_id, pk__lt=run.pk)
    if previous := earlier.filter(state=State.FINISHED, is_draft_test=False).order_by("pk").last():
        return previous
    message = _("Run %(number)s has no baseline and no earlier run. Name one to compare it with.")
    raise InputError(message % {"number": run.pk})
