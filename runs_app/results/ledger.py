"""Every change to a run goes through here, so results, tallies and gate move together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.scoring.gate import Level
from rubrics_app.engine.scoring.tally import StatusTally
from rubrics_app.engine.scoring.votes import ResultSummary
from rubrics_app.projects import in_project

from ..datasets.cases import STEP, tags_at
from ..models import Chunk, Run, State
from ..wake import wake_workers
from .events import queue_deliveries
from .storage import Place, Row, load_rows, save_rows

RUNS_IN_A_READ = 200
_LEDGERS_LOCK = 0x1ED6E2


class Ledger:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._state_before, self._gate_before = run.state, run.gate
        self._keys = [metric.key for metric in run.rubric.metrics]
        gated = (tag for metric in run.rubric.metrics for tag in metric.gate.by_tag)
        self._tags = {*run.tag_counts, *gated}
        self._rows: dict[Place, Row] = {}
        self._reviewed: set[Place] = set()
        self._summaries: Counter[tuple[int, ResultSummary]] = Counter()
        self._tagged: dict[tuple[int, str], Counter[ResultSummary]] = defaultdict(Counter)
        self._spent: dict[tuple[int, int], Counter[str]] = {}

    def put(self, row: Row, tags: Sequence[str], replacing: Row | None = None) -> None:
        self._rows[row.position, row.metric] = row
        self._count(row, tags, 1)
        if replacing:
            self._count(replacing, tags, -1)

    def put_reviewed(self, row: Row, tags: Sequence[str], replacing: Row | None = None) -> None:
        """Under a new decision. The judge is asked for any vote that the result now lacks."""
        self.put(row, tags, replacing)
        self._reviewed.add((row.position, row.metric))
        if replacing and replacing.reopened:  # With two chunks, it could be counted twice.
            self.run.chunks.filter(start=row.position, metric=row.metric).delete()

    def uncount(self, row: Row, tags: Sequence[str]) -> None:
        """For a result that the caller deletes."""
        self._count(row, tags, -1)

    def pending_row(self, position: int, metric: int) -> Row | None:
        """One that was put in this transaction, and so is not stored yet."""
        return self._rows.get((position, metric))

    def _count(self, row: Row, tags: Sequence[str], times: int) -> None:
        self._summaries[row.metric, row.summary] += times
        for tag in tags:
            if tag in self._tags:
                self._tagged[row.metric, tag][row.summary] += times

    def recount(self) -> None:
        """Forget the counts, and take them from the stored results again."""
        run = self.run
        run.counts = {tally.metric.key: tally.at_launch().as_data() for tally in run.tallies}
        run.tag_counts = {tag: {} for tag in run.tag_counts}
        for start in range(0, run.size, STEP):
            positions = range(start, start + STEP)
            tags = tags_at(run.dataset_id, positions)
            for row in load_rows(run, positions).values():
                self._count(row, tags[row.position], 1)

    def _store_counts(self) -> None:
        run, tallies = self.run, self.run.tallies
        for (metric, summary), times in self._summaries.items():
            tallies[metric].add(summary, times)
        for (metric, tag), summaries in self._tagged.items():
            if gated := tallies[metric].by_tag.get(tag):
                _add_all(gated, summaries)
            if tag in run.tag_counts:
                statuses = run.tag_tally(self._keys[metric], tag)
                _add_all(statuses, summaries)
                run.tag_counts[tag][self._keys[metric]] = statuses.as_data()
        run.counts = {tally.metric.key: tally.as_data() for tally in tallies}

    def spend(self, judge: int, metric: int, verdict: Verdict, cached: bool) -> None:
        if (used := self._spent.get((judge, metric))) is None:
            used = self._spent[judge, metric] = Counter()
        if cached:
            used["cached"] += 1
            return
        used["verdicts"] += 1
        for attempt in verdict.attempts:
            used["attempts"] += 1
            used["calls"] += not attempt.shared
            used["prompt_tokens"] += attempt.prompt_tokens
            used["completion_tokens"] += attempt.completion_tokens
            used["milliseconds"] += round(attempt.seconds * 1000)
            if attempt.problems:
                used["invalid_attempts"] += 1
                used[f"reason:{attempt.problems[0].reason}"] += 1
        if not verdict.attempts:
            used["errors"] += 1
        elif verdict.attempts[0].problems:
            used["retried"] += 1
            used["recovered"] += verdict.is_valid

    def has_called(self, judge: int, metric: int) -> bool:
        earlier = self.run.usage_of(self._keys[metric], judge)
        since = self._spent.get((judge, metric))
        return bool(earlier["attempts"] or (since and since["attempts"]))

    def end(self, state: State, cause: str = "") -> None:
        """Only a running run can end, so a late worker never undoes a cancellation."""
        if self.run.state == State.RUNNING:
            self.run.state, self.run.cause, self.run.ended = state, cause, timezone.now()

    def close(self) -> None:
        run = self.run
        save_rows(run, self._rows.values())
        if reopened := [place for place in self._reviewed if self._rows[place].reopened]:
            Chunk.objects.bulk_create(
                Chunk(run=run, start=position, stop=position + 1, metric=metric)
                for position, metric in reopened
            )
            wake_workers()
        self.settle(run.chunks.filter(metric=None).exists)
        run.save()
        queue_deliveries(run, self._state_before, self._gate_before)

    def settle(self, has_work_left: Callable[[], bool]) -> None:
        """Bring the run's counts, state and gate up to what was put and spent."""
        run = self.run
        self._store_counts()
        for (judge, metric), used in self._spent.items():
            used.update(run.usage[judge].get(self._keys[metric], {}))
            run.usage[judge][self._keys[metric]] = dict(used)
        if self._spent:
            run.cost = run.cost_of()
        if run.state == State.RUNNING and not has_work_left():
            self.end(State.FINISHED)
        run.gate = run.gate_result().level.value
        if run.fail_fast and run.gate == Level.BLOCK:
            self.end(State.STOPPED)
            if run.state == State.PAUSED and not run.cause:
                run.state = State.STOPPED
        if run.state == State.STOPPED and run.gate != Level.BLOCK:
            # A review lifted the block that it stopped for, so the rest must be judged first.
            run.state = State.PAUSED
            run.gate = run.gate_result().level.value
        run.updated = timezone.now()


def _add_all(tally: StatusTally, summaries: Counter[ResultSummary]) -> None:
    for summary, times in summaries.items():
        tally.add(summary, times)


@contextmanager
def ledger_of(run_id: int, *, alone: bool = False) -> Iterator[Ledger]:
    """One short transaction that holds the run's row. Raises Run.DoesNotExist if it is gone.

    A decision reaches many runs, so it is made `alone`: while no other ledger is held. A result is
    then stored either before it, where the decision finds it, or after, and reads the decision.
    """
    with transaction.atomic():
        lock_ledgers(alone=alone)
        run = _locked_runs().get(pk=run_id)
        with in_project(run.project_id):
            ledger = Ledger(run)
            yield ledger
            ledger.close()


def ledgers_of(run_ids: list[int]) -> Iterator[Ledger]:
    """In turn, of those that are not gone. For use while another ledger is held `alone`."""
    for start in range(0, len(run_ids), RUNS_IN_A_READ):
        runs = _locked_runs().filter(pk__in=run_ids[start : start + RUNS_IN_A_READ])
        for run in runs.prefetch_related("dataset").order_by("pk"):
            ledger = Ledger(run)
            yield ledger
            ledger.close()


def _locked_runs() -> QuerySet[Run]:
    return Run.objects.select_for_update(of=["self"], no_key=True).select_related("snapshot")


def lock_ledgers(*, alone: bool = False) -> None:
    """Until the commit. Take it before any run's row. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {lock}(%s)", [_LEDGERS_LOCK])
