"""The cases behind the gate's reasons, and the order that lists them first."""

import time
from collections import defaultdict
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Q, QuerySet

from rubrics_app.engine.scoring.gate import GateReason, GateResult, Level
from rubrics_app.engine.scoring.tally import Tally

from ..datasets.cases import Page, scan
from ..models import Run, State
from .filters import ResultFilter
from .storage import at

# Cases are looked for in growing windows, so that a page costs the same however many block.
FIRST_WINDOW = 1_000
MOST_RESULTS_IN_A_WINDOW = 50_000
LOOKING_SECONDS = 0.04


def settled_reasons(run: Run, gate_result: GateResult) -> list[GateReason]:
    """With results pending, every condition but a certain block would be listed as possible."""
    is_open = run.state != State.FINISHED
    reasons = (each for each in gate_result.reasons if each.metric)
    return [each for each in reasons if each.level is Level.BLOCK or not is_open]


def cases_behind(reason: GateReason, tally: Tally) -> ResultFilter:
    metric, failed = tally.metric, {"status": "FAIL"}
    fell = failed | {"baseline": "PASS"}
    conditions = {
        "pass_rate_below": failed,
        "mean_score_below": {"score_below": str(metric.top_score)} if metric.is_scored else failed,
        "drop_over": fell,
        "significant_drop": fell,
        "regressions_over": {"change": "regressed"},
        "undecided": {"status": "UNDECIDED"} if tally.part(reason.tag).undecided else {},
        "blank": {"status": "UNDECIDED"},
        "flips": {"doubt": "flipped"},
    }.get(reason.cause, {})
    return ResultFilter(metric=reason.metric, tag=reason.tag, **conditions)


class CaseOrder:
    """A filter's cases: those behind the gravest reasons, then the rest, each in file order.

    Pages are cut by *place*. That is a case's position, plus the run's size if others come first.
    A search gives its matches as it finds them, so it keeps to file order.
    """

    def __init__(self, run: Run, chosen: ResultFilter, gate_result: GateResult) -> None:
        self.run, self.chosen = run, chosen
        reasons = [] if chosen.q else settled_reasons(run, gate_result)
        reasons = [each for each in reasons if chosen.metric in ("", each.metric)]
        tallies = {tally.metric.key: tally for tally in run.tallies}
        # Metrics that block alike share one query.
        metrics: dict[ResultFilter, set[str]] = defaultdict(set)
        for reason in reasons:
            behind = cases_behind(reason, tallies[reason.metric])
            if reason.level is reasons[0].level and behind.is_about_results:
                metrics[replace(behind, metric="")].add(reason.metric)
        self._first = [behind.results(run, among=keys) for behind, keys in metrics.items()]
        self._widest = MOST_RESULTS_IN_A_WINDOW // max(1, sum(map(len, metrics.values())))
        self._blocking: dict[int, set[int]] = {}
        self.places = run.size * (2 if self._first else 1)

    def blocking_metrics(self, positions: list[int]) -> dict[int, set[int]]:
        """For each of these cases, the metrics that put it first, if any do."""
        if unknown := [position for position in positions if position not in self._blocking]:
            self._blocking |= {position: set() for position in unknown}
            for results in self._first:
                for position, metric in at(results, unknown).values_list("position", "metric"):
                    self._blocking[position].add(metric)
        return {position: self._blocking[position] for position in positions}

    def place_of(self, position: int, was: int = -1) -> int:
        """A case keeps the place that it `was` at, so deciding it loses nobody their way."""
        if 0 <= was < self.places and was % self.run.size == position:
            return was
        is_later = self._first and not self.blocking_metrics([position])[position]
        return position + (self.run.size if is_later else 0)

    def page(self, *, after: int = -1, limit: int) -> Page:
        """As `ResultFilter.page`, in places."""
        found, reached = self._walk(after, limit + 1, 1)
        return Page(found[:limit], found[limit - 1] if len(found) > limit else reached)

    def earlier(self, *, before: int, limit: int) -> tuple[list[int], int | None]:
        """The nearest places before this one, the nearest first.

        Looking stops when its time is up, and then also gives the place that it has reached.
        """
        return self._walk(min(before, self.places), limit, -1)

    def _walk(self, start: int, count: int, step: int) -> tuple[list[int], int | None]:
        run, candidates, backwards = self.run, self.chosen.candidates(self.run), step < 0
        if not self._first:
            # A link may date from before a review lifted the block.
            start -= run.size if start >= run.size and not backwards else 0
            return scan(
                run.dataset_id, candidates, self.chosen.q, start, count, backwards=backwards
            )
        found: list[int] = []
        deadline, passed, width = time.monotonic() + LOOKING_SECONDS, 0, FIRST_WINDOW
        while len(found) < count and 0 <= start + step < self.places:
            if passed > 2 * FIRST_WINDOW and time.monotonic() > deadline:
                return found, start
            is_later, near = divmod(start + step, run.size)
            far = max(0, min(near + step * (width - 1), run.size - 1))
            window, offset = range(min(near, far), max(near, far) + 1), is_later * run.size
            positions = self._within(candidates, window, bool(is_later), step, count - len(found))
            found += [offset + position for position in positions]
            start, passed, width = offset + far, passed + len(window), min(4 * width, self._widest)
        return found, None

    def _within(
        self, candidates: QuerySet[Any, Any], window: range, is_later: bool, step: int, count: int
    ) -> list[int]:
        """The nearest positions in a window, of the cases that come first or of the rest."""
        ordered = candidates.order_by("position" if step > 0 else "-position").distinct()
        positions = ordered.values_list("position", flat=True)
        first = [Q(position__in=at(each, window).values("position")) for each in self._first]
        if is_later:
            return list(at(positions, window).exclude(reduce(or_, first))[:count])
        # Asked apart and with no range of their own, these follow the index of statuses.
        found = {position for each in first for position in positions.filter(each)[:count]}
        return sorted(found, reverse=step < 0)[:count]
