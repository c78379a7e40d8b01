"""Working a run's counts out again from its results: on request, and after an upgrade."""

from rubrics_app.engine.scoring.ladder import Ladder, Plan
from rubrics_app.engine.scoring.votes import dissent

from ..models import Run
from ..models.runs import COUNTS_VERSION
from .ledger import ledger_of
from .storage import votes_at


def recount(run_id: int) -> bool:
    """Mend a run's counts and its gate. Returns whether they were wrong."""
    with ledger_of(run_id) as ledger:
        before, updated = _counts_of(ledger.run), ledger.run.updated
        ledger.recount()
    # Counting is no work on the run, so the time that it took stays, unless a worker has written.
    Run.objects.filter(pk=run_id, updated=ledger.run.updated).update(updated=updated)
    return before != _counts_of(ledger.run)


def _counts_of(run: Run) -> list[object]:
    by_tag = [run.tag_tally(key, tag) for key in run.rubric.by_key for tag in run.tag_counts]
    return [run.gate, *(tally.as_data() for tally in [*run.tallies, *by_tag])]


def upgrade_counts() -> None:
    """After all migrations, since it needs today's models. If cut short, it can be run again."""
    older = Run.with_hidden.filter(counts_version__lt=COUNTS_VERSION)
    for pk in list(older.values_list("pk", flat=True)):
        run = Run.objects.filter(pk=pk).first()
        if run and run.votes_asked > 1:
            _note_dissent(run)
            recount(pk)
        older.filter(pk=pk).update(counts_version=COUNTS_VERSION)


def _note_dissent(run: Run) -> None:
    """Before version 1, results did not say how their votes differ."""
    ladders = [Ladder(metric) for metric in run.rubric.metrics]
    for result in list(run.results.exclude(split=False, unstable=0).filter(dissent="")):
        votes = votes_at(run, result.position, result.metric)
        plan = Plan(ladders[result.metric], result.applied, 0, {}, result.high)
        result.dissent = dissent(plan, votes, len(run.judges), is_undecided=result.score is None)
        result.save(update_fields=["dissent"])
