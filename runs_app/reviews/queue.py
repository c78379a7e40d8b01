"""What a run has left for people to review, the most useful first."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from django.db import models
from django.db.models import Q, QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import UNDECIDED, Status
from rubrics_app.engine.scoring.gate import GateResult, Level
from rubrics_app.engine.scoring.votes import SETTLED, Awaits, ReviewState

from ..database import filter_unindexed
from ..datasets.cases import tagged
from ..models import Result, Run
from ..results.explanation import ExplainedResult, explain_cases
from ..results.filters import IS_NEW
from .locked_result import metric_index
from .sampling import SAMPLE_SIZE, draw, sampled_counts, still_to_sample

Queries = Iterator[QuerySet[Result]]


class Tier(models.IntegerChoices):
    BLOCKING = 0, _("Blocking failures")
    DOUBT = 1, _("In doubt")
    FAILURE = 2, _("Other failures")
    SAMPLE = 3, _("Sampled passes")


class Item(NamedTuple):
    """Items sort into the queue's order, and each can serve as a cursor."""

    tier: Tier
    order: int
    metric: int
    position: int

    @property
    def key(self) -> str:
        return "-".join(str(int(part)) for part in self)

    @classmethod
    def parse(cls, key: str) -> "Item":
        try:
            tier, order, metric, position = (int(part[:9]) for part in key.split("-"))
            return cls(Tier(tier), order, metric, position)
        except ValueError:
            raise InputError(gettext("That is not a place in the queue.")) from None


START = Item(Tier.BLOCKING, -1, 0, 0)


class Queue:
    def __init__(
        self,
        run: Run,
        metric_key: str = "",
        sample_size: int = SAMPLE_SIZE,
        sampled: Counter[tuple[int, int]] | None = None,
    ) -> None:
        """`sampled` is `sampled_counts`, for a caller that has it for many runs at once."""
        self.run, self.metric_key, self.sample_size = run, metric_key, sample_size
        self._tallies = dict(enumerate(run.tallies))
        if metric_key:
            index = metric_index(run, metric_key)
            self._tallies = {index: self._tallies[index]}
        self._sampled = sampled_counts([run]) if sampled is None else sampled

    @cached_property
    def _gate_result(self) -> GateResult:
        return self.run.gate_result()

    @cached_property
    def blocking(self) -> set[int]:
        """The metrics whose gate is BLOCK."""
        levels = (self._gate_result.on(key).level for key in self.run.rubric.by_key)
        return {index for index, level in enumerate(levels) if level is Level.BLOCK}

    @cached_property
    def _counts(self) -> dict[Tier, Counter[int]]:
        """For each tier, how many items each metric has in it."""
        counts: dict[Tier, Counter[int]] = {tier: Counter() for tier in Tier}
        for index, tally in self._tallies.items():
            failures = Tier.BLOCKING if index in self.blocking else Tier.FAILURE
            wanted = self.sample_size - self._sampled[self.run.pk, index]
            counts[Tier.DOUBT][index] = tally.awaiting(Awaits.DOUBT)
            counts[failures][index] = tally.awaiting(Awaits.FAILURE)
            counts[Tier.SAMPLE][index] = still_to_sample(self.run, tally, wanted)
        return {tier: +by_metric for tier, by_metric in counts.items()}

    @property
    def left_by_tier(self) -> dict[Tier, int]:
        return {tier: by_metric.total() for tier, by_metric in self._counts.items()}

    @property
    def left(self) -> int:
        return sum(self.left_by_tier.values())

    @property
    def reviewed(self) -> int:
        return self._in_states(*SETTLED, ReviewState.INVALIDATED)

    @property
    def waiting(self) -> int:
        """Invalidated results, which return once the judge has answered."""
        return self._in_states(ReviewState.INVALIDATED)

    @property
    def can_sample_more(self) -> bool:
        return any(
            still_to_sample(self.run, tally, self.run.size) > self._counts[Tier.SAMPLE][index]
            for index, tally in self._tallies.items()
        )

    def _in_states(self, *states: ReviewState) -> int:
        return sum(tally.reviewed(*states) for tally in self._tallies.values())

    def items(
        self, after: Item = START, limit: int = 1, tiers: Iterable[Tier] = Tier
    ) -> list[Item]:
        found: list[Item] = []
        for tier in tiers:
            if after.tier <= tier and len(found) < limit and self._counts[tier]:
                cursor = after if tier == after.tier else START._replace(tier=tier)
                found += sorted({item for item in self._near(cursor, limit) if item > cursor})
        return found[:limit]

    def explained(self, items: list[Item]) -> list[tuple[Item, ExplainedResult]]:
        cases = explain_cases(self.run, [item.position for item in items])
        results = {case.position: case.results for case in cases}
        return [(item, found) for item in items if (found := results[item.position][item.metric])]

    def is_sampled(self, item: Item) -> bool:
        """The server draws the sample again, rather than take a client's word for it."""
        return item.tier is Tier.SAMPLE and item in self._sample(item.metric)

    def _sample(self, metric: int) -> list[Item]:
        count = self._counts[Tier.SAMPLE][metric]
        drawn = draw(self.run, metric, count) if count else []
        return [Item(Tier.SAMPLE, rank, metric, position) for rank, position in drawn]

    def _near(self, cursor: Item, limit: int) -> Iterator[Item]:
        """Items of the cursor's tier, among which are the `limit` that follow it."""
        tier = cursor.tier
        if tier is Tier.SAMPLE:
            for metric in self._counts[tier]:
                yield from self._sample(metric)
            return
        # A case's metrics come in any order, so allow for a partial case at each end.
        enough = limit + 2 * len(self._tallies)
        size = self.run.size
        # A tier goes through the file twice, and its first round has what the gate hangs on.
        for offset, in_round in zip((0, size), self._rounds(tier), strict=True):
            if cursor.order >= offset + size:
                continue
            found = 0
            for results in in_round:
                ahead = results.filter(position__gte=cursor.order - offset).order_by("position")
                for position, metric in ahead.values_list("position", "metric")[:enough]:
                    found += 1
                    yield Item(tier, offset + position, metric, position)
            if found >= enough:
                return

    def _rounds(self, tier: Tier) -> tuple[Queries, Queries]:
        metrics = list(self._counts[tier])
        if tier is Tier.DOUBT:
            holding = [metric for metric in metrics if self._holds_the_gate(metric)]
            return self._doubts(holding), self._doubts([m for m in metrics if m not in holding])
        failures = self.run.results.filter(
            status=Status.FAIL, review=ReviewState.UNREVIEWED, flipped=False, split=False
        )
        first = {metric: self._hangs_on(metric) for metric in metrics}
        return (
            (failures.filter(first[metric], metric=metric) for metric in metrics if first[metric]),
            (failures.filter(~first[metric], metric=metric) for metric in metrics),
        )

    def _hangs_on(self, metric: int) -> Q:
        """The failures of a tag that blocks, and the regressed ones. Empty if there are none."""
        tally = self._tallies[metric]
        first = IS_NEW if tally.regressed else Q()
        if not tally.by_tag:
            return first
        for reason in self._gate_result.on(tally.metric.key).reasons:
            if reason.tag and reason.level is Level.BLOCK:
                first |= Q(position__in=tagged(self.run.dataset_id, reason.tag))
        return first

    def _holds_the_gate(self, metric: int) -> bool:
        key = self._tallies[metric].metric.key
        return self._gate_result.on(key).level is self._gate_result.level

    def _doubts(self, metrics: list[int]) -> Queries:
        """Each of these follows one index, and none is asked unless the tallies have such rows."""
        results = self.run.results.filter(review__in=(ReviewState.UNREVIEWED, ReviewState.REJUDGED))
        tallies = [self._tallies[metric] for metric in metrics]
        in_scope = filter_unindexed(results, "metric", metrics)
        if any(tally.flipped or tally.split() for tally in tallies):
            yield in_scope.filter(Q(flipped=True) | Q(split=True))
        if any(tally.overruled for tally in tallies):
            yield in_scope.filter(overruled=True)
        if any(tally.reviewed(ReviewState.REJUDGED) for tally in tallies):
            yield in_scope.filter(decision__isnull=False, review=ReviewState.REJUDGED)
        for metric in metrics:
            for status in UNDECIDED:
                if self._tallies[metric].count(status):
                    yield results.filter(metric=metric, status=status, unanswered=False)
