"""One run's work in this process: claim chunks, keep the judges busy, write in small batches."""

import asyncio
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rubrics_app.engine.judging.prompt import Prompt
from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.engine.scoring.votes import deserves_second_opinion
from rubrics_app.engine.stored_messages import joined
from rubrics_app.judges.keys import note_of_change

from ..models import Chunk, Run, State
from ..results.ledger import Ledger, ledger_of
from ..results.storage import Positions, chunk_size
from . import chunks
from .answering import TargetCaller
from .calls import BaseCaller, Caller, asked_by
from .jobs import Ballot, BallotBox, Call, Job
from .limits import Budget
from .planning import Planner, load_jobs
from .recording import record

HEARTBEAT_SECONDS = 1.0
LOADING_SECONDS = 0.1
# Copies fill no queue, so without this a file of one repeated case would be loaded whole.
CHUNKS_OF_COPIES = 5
# Each holds its case and its chunk, so this many do not wait for the end of the run.
MOST_POSTPONED = 500


class LastCall(Call):
    """One that was postponed. Whatever comes of it stands."""


class Lane:
    """Only `_claim`, `_jobs_at`, `_store` and `_release` touch the run's own rows."""

    target_caller = TargetCaller

    def __init__(self, run: Run, urgent: bool, wake: Callable[[bool], None]) -> None:
        """An urgent lane serves reviewers, and goes on even when the run is not running."""
        self.run, self.urgent = run, urgent
        self.holder = uuid.uuid4().hex
        self._wake = wake
        self._planner = Planner(run)
        self._budget = Budget(run.max_cost, run.cost) if run.max_cost and not urgent else None
        eager = self._budget is None and not run.fail_fast
        self.callers = [Caller(e, self.holder, self._deliver, eager) for e in run.all_endpoints]
        self.all_callers: list[BaseCaller[Any, Any]] = list(self.callers)
        for caller in self.callers:
            caller.when_idle = self._hurry_if_idle
        self._target: TargetCaller | None = None
        if run.target and not urgent:
            self._target = self.target_caller(run, self.holder, lambda: wake(True), eager)
            self.all_callers.append(self._target)
            if self.callers:  # Loading it later would count in the latency of the calls in flight.
                import_module("rubrics_app.engine.llm.client")
        self._box = BallotBox(run.repeats)
        self._postponed: list[Call] = []
        self._failures: list[Job] = []
        """They wait to learn whether the second judge catches its canaries."""
        self._called: set[tuple[int, int]] = set()
        """Each judge and metric that has a call, even one that has not begun."""
        self._has_new_calls = False
        self._most_copies = CHUNKS_OF_COPIES * chunk_size(run)
        self._jobs_left: Counter[int] = Counter()
        self._lost: set[int] = set()
        self._pause_because = ""
        self._trouble_told: str | None = None
        self._more_to_claim = True
        self._renewed_at = self._written_at = time.monotonic()

    @property
    def is_over(self) -> bool:
        if not self.urgent and self.run.state != State.RUNNING:
            return True
        return not self._more_to_claim and not self._jobs_left

    @property
    def is_hungry(self) -> bool:
        return (
            self._more_to_claim
            and not self._pause_because
            and self._box.copies_waiting < self._most_copies
            and all(len(caller.queue) < caller.width for caller in self.all_callers)
        )

    @property
    def is_waiting(self) -> bool:
        """Whether only a judge's answer can move it on."""
        return not self.is_hungry and (self._is_busy or bool(self._failures))

    @property
    def _is_busy(self) -> bool:
        return any(caller.is_busy for caller in self.all_callers)

    @property
    def _has_news(self) -> bool:
        return self._box.has_news or bool(self._target and self._target.has_news)

    def feed(self) -> None:
        self._claim_enough()
        # A write reopens the cached canaries, which then go out beside the cases and not after.
        if self._has_new_calls and self._has_cached_canaries:
            self._seek_second_opinions()
            self._write()
            self._claim_enough()
        self._has_new_calls = False
        if len(self._postponed) >= MOST_POSTPONED or not self._is_busy:
            self._queue(self._postponed)
            self._postponed = []
        for caller in self.all_callers:
            caller.prepare()

    @property
    def _has_cached_canaries(self) -> bool:
        unwritten = any(job.is_canary for job in self._box.finished)
        return unwritten or any(canary.cached for canary in self.run.canaries)

    def _claim_enough(self) -> None:
        self._more_to_claim = True
        until = time.monotonic() + LOADING_SECONDS
        while self.is_hungry and time.monotonic() < until:
            if chunk := self._claim():
                self._take(chunk)
            else:
                self._more_to_claim = False
            if self.run.fail_fast and self._box.finished:
                break

    def _claim(self) -> Chunk | None:
        # Jobs of a lost chunk may still be in flight, and would count twice if it came back.
        seen = {*self._jobs_left, *self._lost}
        return chunks.claim(self.run.pk, self.urgent, self.holder, but=seen)

    def _jobs_at(self, chunk: Chunk, positions: Positions) -> list[Job]:
        return load_jobs(self._planner, chunk, positions, self._keep_alive)

    def _take(self, chunk: Chunk) -> None:
        """A case that waits for the target counts as one job."""
        positions = range(chunk.start, chunk.stop)
        asked = self._target.take(chunk) if self._target and chunk.start >= 0 else set()
        self._jobs_left[chunk.pk] = len(asked)
        self._load(chunk, [at for at in positions if at not in asked] if asked else positions)

    def _load(self, chunk: Chunk, positions: Positions) -> None:
        jobs = self._jobs_at(chunk, positions) if positions else []
        for job in jobs:
            job.chunk_id = chunk.pk
        self._jobs_left[chunk.pk] += len(jobs)
        for job in jobs:
            self._box.admit(job)
        self._queue(self._planner.calls(jobs))

    def _queue(self, calls: list[Call]) -> None:
        for call in calls:
            caller = self.callers[call.ballots[0].judge]
            if self.urgent:  # The key is read for the reviewer, not for whoever began the run.
                decisions = (ballot.job.decision for ballot in call.ballots)
                reviewers = (decision.author if decision else None for decision in decisions)
                caller.read_key(asked_by(caller.endpoint, reviewers))
            caller.queue.append(call)
        self._watch_budget()
        if not self.urgent and not self._pause_because:
            called = {(each.judge, each.job.metric) for call in calls for each in call.ballots}
            self._has_new_calls |= not called <= self._called
            self._called |= called

    def _keep_alive(self) -> None:
        if time.monotonic() > self._renewed_at + 2 * HEARTBEAT_SECONDS:
            chunks.renew(self.run.pk, self.holder)
            self._renewed_at = time.monotonic()

    def _deliver(self, call: Call) -> None:
        caller = self.callers[call.ballots[0].judge]
        again = []
        for ballot in call.ballots:
            verdict = call.verdict_for(ballot)
            if verdict.error_may_pass and not (self.urgent or isinstance(call, LastCall)):
                ballot.replaces = verdict
                again.append(ballot)
                if verdict.attempts:
                    self._box.keep(ballot, verdict)
            elif call.is_complete or verdict.is_valid:
                self._box.count(ballot, verdict)
            elif caller.unusable_because and self._goes_on_without(caller):
                verdict.error = caller.unusable_because
                self._box.count(ballot, verdict)
            elif verdict.attempts:
                self._box.keep(ballot, verdict)
            if self._budget:
                self._budget.charge(caller.endpoint, verdict)
        if again:
            self._postpone(call, again)
        self._watch_budget()
        stops_early = self.run.fail_fast and self._box.finished
        if not caller.queue or stops_early or caller.unusable_because or self.is_hungry:
            self._wake(False)

    def _hurry_if_idle(self) -> None:
        """No other answer can join this batch, so the turn need not last its shortest time."""
        if sum(caller.is_busy for caller in self.all_callers) == 1:  # The one that says so.
            self._wake(True)

    def _postpone(self, call: Call, ballots: list[Ballot]) -> None:
        """An error that may pass, such as a 503, is asked about once more when all else is done."""
        prompt = Prompt([ballot.job.plan.questionnaire for ballot in ballots], call.prompt.combined)
        self._postponed.append(LastCall(prompt, call.case, call.note, ballots))

    def _watch_budget(self) -> None:
        """Start no more calls, and pause once those in flight have been answered."""
        if self._budget and (cause := self._budget.cause_to_stop):
            for caller in self.all_callers:
                if caller.queue:
                    self._pause_because = cause
                    caller.queue.clear()

    async def advance(self) -> None:
        for caller in self.all_callers:
            await caller.advance()

    def keep_answers(self) -> None:
        if self._target:
            self._target.keep()

    def free_slots(self) -> None:
        if self._target:
            self._target.free_slots()

    def write(self) -> None:
        self._fail_unanswerable_calls()
        self._seek_second_opinions()
        if self._target and self._target.unusable_because:
            # What it did answer is judged first.
            self._pause_because = self._target.unusable_because
            self._target.queue.clear()
        cause = self._cause_to_pause()
        emptied = not all(self._jobs_left.values())
        is_due = time.monotonic() > self._written_at + HEARTBEAT_SECONDS
        if self._has_news or emptied or cause or is_due:
            self._write(cause)
            if self._failures:  # The canaries that they wait for may have been in that write.
                self._seek_second_opinions()

    def _cause_to_pause(self) -> str:
        if self.urgent:
            return ""
        for caller in self.callers:
            if caller.unusable_because and not self._goes_on_without(caller):
                return joined(note_of_change(caller.endpoint), caller.unusable_because)
        is_at_work = self._is_busy or (self._target and self._target.arrived)
        return "" if is_at_work else self._pause_because

    def _goes_on_without(self, caller: Caller) -> bool:
        """A second judge that is down overrules nothing, and pauses nothing."""
        return self.urgent or self.run.is_second(self.callers.index(caller))

    def _seek_second_opinions(self) -> None:
        """A result that the votes fail is not finished until the second judge has had its say."""
        run, box = self.run, self._box
        if not run.second_judge:
            return
        jobs, box.finished, self._failures = [*self._failures, *box.finished], [], []
        states = [{c.state for c in run.second_canaries(metric)} for metric in run.rubric.metrics]
        asked = []
        for job in jobs:
            is_settled = job.is_canary or job.votes.second
            if is_settled or not deserves_second_opinion(job.open_plan, job.votes):
                box.finished.append(job)
            elif CanaryState.PENDING in states[job.metric] and not self.urgent:
                self._failures.append(job)
            elif states[job.metric] == {CanaryState.CAUGHT}:
                self._planner.add_ballots([job], len(run.judges))
                asked.append(job)
            else:
                box.finished.append(job)
        self._planner.fill_from_cache(asked)
        for job in asked:
            box.admit(job)
            self._queue(self._planner.calls([job]))

    def _fail_unanswerable_calls(self) -> None:
        for caller in filter(self._goes_on_without, self.callers):
            while caller.unusable_because and caller.queue:
                call = caller.queue.popleft()
                call.begin()
                self._deliver(call)

    def _write(self, cause_to_pause: str = "") -> None:
        left = self._jobs_left.copy()
        left.subtract(job.chunk_id for job in self._box.finished)
        held, verdict_ids = self._store(left, cause_to_pause)
        self._box.empty(verdict_ids)
        if self._budget:
            self._budget.spent = self.run.cost
        self._renewed_at = self._written_at = time.monotonic()
        lost = self._jobs_left.keys() - held
        self._jobs_left = Counter({pk: left[pk] for pk in held if left[pk]})
        if lost:
            self._lost |= lost
            self._drop_calls_outside(held)
        if cause_to_pause and not held:
            self._more_to_claim = False
        for chunk, positions in self._target.hand_over().items() if self._target else ():
            if chunk.pk in held:
                self._jobs_left[chunk.pk] -= len(positions)
                self._load(chunk, sorted(positions))

    def _store(self, left: Counter[int], cause_to_pause: str) -> tuple[set[int], list[int]]:
        """Gives the chunks that were still held, and the id of each verdict that was cast."""
        with ledger_of(self.run.pk) as ledger:
            held = chunks.renew(self.run.pk, self.holder)
            if self._target:
                self._target.store(ledger)
            verdict_ids = record(ledger, self._box.cast, self._box.finished, held, self._called)
            chunks.finish([chunk_id for chunk_id in held if not left[chunk_id]])
            self._tell(ledger, cause_to_pause if held else "")
        self.run = ledger.run
        return held, verdict_ids

    def _tell(self, ledger: Ledger, cause_to_pause: str) -> None:
        clients = (caller.client for caller in self.callers if caller.client)
        adjustments = {code for client in clients for code in client.adjustments}
        ledger.run.adjustments = sorted({*ledger.run.adjustments, *adjustments})
        if not self.urgent and ledger.run.state == State.RUNNING:
            self._tell_trouble(ledger.run)
        if cause_to_pause:
            ledger.end(State.PAUSED, cause_to_pause)

    def _tell_trouble(self, run: Run) -> None:
        """A running run's cause is why it waits. A lane with no news leaves another's as it is."""
        troubles = (caller.client.trouble for caller in self.callers if caller.client)
        trouble = next(filter(None, troubles), "")
        if trouble or trouble != self._trouble_told:
            run.cause = self._trouble_told = trouble

    def _drop_calls_outside(self, held: set[int]) -> None:
        if self._target:
            self._target.queue = deque(ask for ask in self._target.queue if ask.chunk.pk in held)
        for caller in self.callers:
            calls, caller.queue = caller.queue, deque()
            for call in calls:
                if call.serves(held):
                    caller.queue.append(call)
                else:
                    self._box.abandon(call)

    def close(self, runner: asyncio.Runner) -> None:
        """Store what has arrived, and hand the rest back."""
        for caller in self.all_callers:
            runner.run(caller.close())
        try:
            while self._has_news:
                self._seek_second_opinions()
                self._write()
        finally:
            self._release()
            for caller in self.all_callers:
                caller.leave()

    def _release(self) -> None:
        chunks.hand_back(self.run.pk, self.holder)
