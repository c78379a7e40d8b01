"""Can this ship, and if not, why? And what keeps the run from finishing?"""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.engine.scoring.gate import GateReason, GateResult, Level
from rubrics_app.engine.scoring.tally import Tally
from rubrics_app.engine.scoring.votes import Awaits
from runs_app.execution.chunks import has_live_worker
from runs_app.models import Run, State
from runs_app.reports.wording import headline
from runs_app.results.blocking import cases_behind, settled_reasons

# A worker finds waiting work within a couple of seconds, even with no broker.
PATIENCE = timedelta(seconds=8)
REASONS_SHOWN = 4
_DECISIONS = ("overturned", "invalidated", "rejudged", "confirmed")


class LinkedReason(NamedTuple):
    level: Level
    metric: str
    text: str
    query: str


@dataclass(frozen=True)
class GateBanner:
    level: str
    headline: str
    reasons: list[LinkedReason]
    without_reviews: Level | None
    """The gate before people's decisions, where they changed it."""
    decisions: str
    """The kind of decision likeliest to have changed it, as the filter `review` names it."""
    outside_the_queue: str
    """The filter for the cases that block, if the review queue holds none of them."""

    @property
    def leading_reasons(self) -> list[LinkedReason]:
        """The first few, and every one that blocks."""
        blocking = sum(reason.level is Level.BLOCK for reason in self.reasons)
        return self.reasons[: max(REASONS_SHOWN, blocking)]


@dataclass(frozen=True)
class Progress:
    is_live: bool
    """Results may still change with nobody doing anything."""
    has_no_worker: bool
    needs_budget: bool
    can_retry: bool
    undecided: int
    """Those that asking again may decide."""
    tied: int


def shown_level(run: Run, gate_result: GateResult) -> str:
    """While a run goes on, only BLOCK is certain."""
    is_open = run.state == State.RUNNING and gate_result.level is not Level.BLOCK
    return "PENDING" if is_open else gate_result.level


def gate_banner(run: Run, gate_result: GateResult) -> GateBanner:
    level = shown_level(run, gate_result)
    title = _("Too early to tell") if level == "PENDING" else headline(run, gate_result.level)
    tallies = {tally.metric.key: tally for tally in run.tallies}
    reasons = [
        LinkedReason(each.level, each.metric, each.text, _query_of(each, tallies[each.metric]))
        for each in settled_reasons(run, gate_result)
    ]
    unreviewed = run.gate_result(before_review=True).level
    made = (s for s in _DECISIONS if any(t.reviewed(s) for t in tallies.values()))
    without_reviews = None if unreviewed is gate_result.level else unreviewed
    outside = _outside_the_queue(gate_result, tallies)
    return GateBanner(level, title, reasons, without_reviews, next(made, ""), outside)


def _outside_the_queue(gate_result: GateResult, tallies: dict[str, Tally]) -> str:
    """Passes can lower a mean score, and the queue holds only a sample of passes."""
    blocks = [(o, tallies[o.metric]) for o in gate_result.reasons if o.level is Level.BLOCK]
    if any(tally.awaiting(Awaits.FAILURE, Awaits.DOUBT) for _o, tally in blocks):
        return ""
    return next((_query_of(o, tally) for o, tally in blocks if o.cause == "mean_score_below"), "")


def _query_of(reason: GateReason, tally: Tally) -> str:
    query = cases_behind(reason, tally).query
    return f"{query}&show=rules" if reason.cause in ("canary", "unapplied") else query


def progress_of(run: Run) -> Progress:
    tallies = run.tallies
    awaits_judge = any(tally.undecided for tally in tallies) and bool(run.judges)
    is_live = run.state == State.RUNNING or (
        awaits_judge and run.chunks.exclude(metric=None).exists()
    )
    is_quiet = is_live and timezone.now() - run.updated > PATIENCE
    tied = sum(tally.tied for tally in tallies)
    undecided = sum(tally.undecided - tally.blank() for tally in tallies) - tied
    open_canaries = any(canary.state is CanaryState.UNDECIDED for canary in run.canaries)
    return Progress(
        is_live,
        has_no_worker=is_quiet and not has_live_worker(run),
        needs_budget=run.max_cost is not None and run.cost >= run.max_cost,
        can_retry=run.state == State.FINISHED and not is_live and bool(undecided or open_canaries),
        undecided=undecided,
        tied=tied,
    )
