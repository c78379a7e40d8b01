"""A run of one case whose rows stay in memory, for `assert_passes`.

It takes the run loop's turns on a lane like any other. A run's rows would cost a hundred queries,
several times all the rest, so this lane replaces the methods that read and write them.
"""

from collections import Counter, deque
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.models import Snapshot
from rubrics_app.versions import unsaved_snapshot

from ..datasets.importing import FileSource
from ..datasets.models import Dataset
from ..datasets.reading.records import Layout, Options
from ..datasets.storing import CaseWriter
from ..execution.answering import Ask, TargetCaller
from ..execution.canaries import (
    has_missed,
    reopen_canaries,
    settle_canary,
    uncount_cached,
    withdraw_beside_stored_misses,
)
from ..execution.jobs import Ballot, Cast, Job
from ..execution.lane import Lane
from ..execution.planning import carry_decisions
from ..execution.recording import record_result, store_verdicts
from ..execution.worker import drive
from ..models import Chunk, Run, StoredVerdict
from ..results.answers import figures_of, question_for, taken_answer
from ..results.explanation import ExplainedResult
from ..results.ledger import Ledger
from ..results.storage import Positions, no_votes
from . import launch, validation
from .options import Settings
from .unstored import own_connection


class JudgedCase(NamedTuple):
    run: Run
    results: list[ExplainedResult]


def judge_one_case(
    rubric: Rubric | Snapshot,
    file: launch.CaseFile,
    settings: Settings,
    should_stop: Callable[[], bool],
) -> JudgedCase:
    """With no baseline. Raises InputError where a launch would."""
    snapshot = rubric if isinstance(rubric, Snapshot) else unsaved_snapshot(rubric)
    validation.check_settings(snapshot.definition, settings)
    dataset, case = _read(file)
    validation.check_cases(snapshot.definition, dataset, settings.target, [case])
    run = launch.unsaved_run(snapshot, dataset, settings)
    run.pk = 0  # No row has it, so whatever looks for the run's rows finds none.
    run.in_command = True
    if settings.target:
        case = question_for(settings.target, case)
        dataset.models = [case.model] if case.model else []
    launch.open_books(run, {})
    withdraw_beside_stored_misses(run)
    results: list[ExplainedResult] = []
    with own_connection():
        drive(lambda wake: _Lane(run, case, results, wake), should_stop)
    return JudgedCase(run, sorted(results, key=lambda result: result.row.metric))


def _read(file: launch.CaseFile) -> tuple[Dataset, Case]:
    options = dict(file.options)
    del options["read_like"]
    writer = CaseWriter(dataset := Dataset(name=options.pop("name")))
    source = FileSource(file.file, Options(**options), Layout(), lambda *_progress: None)
    try:
        for case in source.cases():
            writer.add(case, source.place(1))
    except InputError as error:
        raise InputError(f"{file.place}: {error}") from error
    source.describe(dataset)
    if len(cases := writer.unstored()) > 1:
        raise InputError("This holds several cases. Give them to `evaluate`.")
    return dataset, cases[0]


class _TargetCaller(TargetCaller):
    case: Case
    """The question, and then the same with its answer."""

    def take(self, chunk: Chunk) -> set[int]:
        self.queue.append(Ask(chunk, 0, self.case, is_retry=False))
        return {0}

    def keep(self) -> None:
        self._let_go()

    def store(self, ledger: Ledger) -> None:
        for ask, given in self.arrived.items():
            self.case, _text, answer = taken_answer(self._target, ask.case, given)
            ledger.run.dataset.add_chat(self.case, replacing=ask.case)
            ledger.run.figures = figures_of(answer)


class _Lane(Lane):
    target_caller = _TargetCaller

    def __init__(
        self, run: Run, case: Case, results: list[ExplainedResult], wake: Callable[[bool], None]
    ) -> None:
        super().__init__(run, False, wake)
        self._case, self._results = case, results
        if isinstance(self._target, _TargetCaller):
            self._target.case = case
        self._unclaimed = deque(launch.chunks_of(run, {}))
        self._ledger = Ledger(run)
        self._chunk_ids = count(1)
        self._cast: list[Cast] = []
        self._outdated: list[Ballot] = []
        """The cached votes of canaries that are asked again."""

    def _claim(self) -> Chunk | None:
        if not self._unclaimed:
            return None
        self._unclaimed[0].pk = next(self._chunk_ids)
        return self._unclaimed.popleft()

    def _jobs_at(self, chunk: Chunk, positions: Positions) -> list[Job]:
        planner = self._planner
        if chunk.start < 0:
            return planner.canary_jobs(self.run.canaries[-1 - chunk.start], chunk.start, {})
        case = self._target.case if isinstance(self._target, _TargetCaller) else self._case
        jobs = [Job(0, at, case, ladder.plan(case)) for at, ladder in enumerate(planner.ladders)]
        carry_decisions(jobs)
        planner.add_ballots([job for job in jobs if job.open_plan.needs_judge])
        planner.fill_from_cache(jobs)
        return jobs

    def _store(self, left: Counter[int], cause_to_pause: str) -> tuple[set[int], list[int]]:
        run, ledger = self.run, self._ledger
        if self._target:
            self._target.store(ledger)
        self._cast += self._box.cast
        for ballot, verdict in self._box.cast:
            ledger.spend(ballot.judge, ballot.job.metric, verdict, ballot.cached_id is not None)
        for job in self._box.finished:
            self._settle(ledger, job)
        for chunk, _metric in reopen_canaries(run, lambda *place: place in self._called):
            self._unclaimed.append(chunk)
            self._outdated += (cached := self._cached_at(chunk.start))
            uncount_cached(run, [(ballot.judge, ballot.job.metric) for ballot in cached])
        self._more_to_claim |= bool(self._unclaimed)
        self._tell(ledger, cause_to_pause)
        has_work_left = bool(self._unclaimed) or any(left.values())
        if self._budget or cause_to_pause or not has_work_left:  # Nobody watches its progress.
            ledger.settle(lambda: has_work_left)
            self._ledger = Ledger(run)
        return set(left), [0] * len(self._box.cast)  # One case has no copies that need the ids.

    def _settle(self, ledger: Ledger, job: Job) -> None:
        if job.is_canary:
            cached = self._cached_at(job.position)
            settle_canary(self.run, job, lambda: any(ballot.job is job for ballot in cached))
            return
        record_result(ledger, job, None)
        row, votes = ledger.pending_row(*job.place), job.votes or no_votes(self.run)
        assert row
        self._results.append(ExplainedResult(row, job.case, job.plan.ladder, votes, job.decision))

    def _cached_at(self, position: int) -> list[Ballot]:
        return [b for b, _verdict in self._cast if b.cached_id and b.job.position == position]

    def _release(self) -> None:
        """The cache is written last, when it is known which canaries were caught."""
        if not any(self._ledger.has_called(*place) for place in self._called):
            return
        # A catch that only repeats the cached one would add a row for each assertion.
        canaries = enumerate(self.run.canaries)
        repeated = {-1 - at for at, each in canaries if each.fresh and each.state == "caught"}
        if keys := [b.cache_key for b in self._outdated if b.job.position not in repeated]:
            StoredVerdict.objects.filter(cache_key__in=keys).update(reusable=False)
        if not has_missed(self.run):
            sound = [(b, v) for b, v in self._cast if v.is_valid and b.job.position not in repeated]
            store_verdicts(sound, {ballot.job for ballot, _verdict in sound})
