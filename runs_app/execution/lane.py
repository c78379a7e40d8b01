"""One run's work in this process: claim chunks, keep the judges busy, write in small batches."""

import asyncio
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable

from django.utils.translation import gettext as _

from rubrics_app.engine.verdict import Verdict

from ..ledger import ledger_of
from ..models import Run, State
from . import chunks
from .calling import Caller
from .jobs import Ballot, Call, Job
from .loading import load_jobs
from .models import Chunk
from .planning import Planner
from .recording import Cast, record

HEARTBEAT_SECONDS = 1.0
LOADING_SECONDS = 0.1


class Lane:
    def __init__(self, run: Run, urgent: bool, wake: Callable[[], None]) -> None:
        """An urgent lane serves reviewers, and goes on even when the run is not running."""
        self.run, self.urgent = run, urgent
        self.holder = uuid.uuid4().hex
        self._wake = wake
        self._planner = Planner(run)
        self._budget = None if urgent else run.max_cost
        eager = self._budget is None and not run.fail_fast
        self.callers = [Caller(e, self.holder, self._deliver, eager) for e in run.endpoints]
        self._cast: list[Cast] = []
        self._finished: list[Job] = []
        self._jobs_left: Counter[int] = Counter()
        self._spent = run.cost
        self._pause_because = ""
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
            and all(len(caller.queue) < caller.width for caller in self.callers)
        )

    @property
    def is_waiting(self) -> bool:
        """Whether only a judge's answer can move it on."""
        return not self.is_hungry and any(caller.is_busy for caller in self.callers)

    def feed(self) -> None:
        self._more_to_claim = True
        until = time.monotonic() + LOADING_SECONDS
        while self.is_hungry and time.monotonic() < until:
            if chunk := chunks.claim(self.run.pk, self.urgent, self.holder):
                self._take(chunk)
            else:
                self._more_to_claim = False
            if self.run.fail_fast and self._finished:
                break
        for caller in self.callers:
            caller.prepare()

    def _take(self, chunk: Chunk) -> None:
        jobs = load_jobs(self._planner, chunk, self._keep_alive)
        self._jobs_left[chunk.pk] = len(jobs)
        for job in jobs:
            if not job.ballots:
                self._finished.append(job)
            for ballot in job.ballots:
                if ballot.verdict:
                    self._count(ballot, ballot.verdict)
        for call in self._planner.calls(jobs):
            self.callers[call.ballots[0].judge].queue.append(call)
        self._watch_budget()

    def _keep_alive(self) -> None:
        if time.monotonic() > self._renewed_at + 2 * HEARTBEAT_SECONDS:
            chunks.renew(self.run.pk, self.holder)
            self._renewed_at = time.monotonic()

    def _deliver(self, call: Call) -> None:
        caller = self.callers[call.ballots[0].judge]
        for ballot in call.ballots:
            verdict = call.verdicts[ballot.job.plan.ladder.metric.key]
            if call.is_complete or verdict.is_valid:
                self._count(ballot, verdict)
            elif self.urgent and caller.unusable_because:
                verdict.error = caller.unusable_because
                self._count(ballot, verdict)
            elif verdict.attempts:
                self._cast.append((ballot, verdict))
            if self._budget is not None:
                self._charge(caller, verdict)
        stops_early = self.run.fail_fast and self._finished
        if not caller.queue or stops_early or caller.unusable_because or self.is_hungry:
            self._wake()

    def _count(self, ballot: Ballot, verdict: Verdict) -> None:
        job = ballot.job
        self._cast.append((ballot, verdict))
        job.votes[ballot.judge * self.run.repeats + ballot.repeat] = verdict
        job.awaited -= 1
        if not job.awaited:
            self._finished.append(job)
            job.ballots = job.ballots if job.is_canary else []  # A cycle would outlive the batch.

    def _charge(self, caller: Caller, verdict: Verdict) -> None:
        for attempt in verdict.attempts:
            self._spent += caller.endpoint.cost(attempt.prompt_tokens, attempt.completion_tokens)
            if not attempt.prompt_tokens and not attempt.shared:
                self._wind_down(_("The endpoint reports no tokens, so no budget can be kept."))
        self._watch_budget()

    def _watch_budget(self) -> None:
        if self._budget is not None and self._spent >= self._budget:
            self._wind_down(_("The budget of %(amount)g is spent.") % {"amount": self._budget})

    def _wind_down(self, cause: str) -> None:
        """Start no more calls, and pause once those in flight have been answered."""
        for caller in self.callers:
            if caller.queue:
                self._pause_because = cause
                caller.queue.clear()

    async def advance(self) -> None:
        for caller in self.callers:
            await caller.advance()

    def write(self) -> None:
        if self.urgent:
            self._fail_unanswerable_calls()
        cause = self._cause_to_pause()
        emptied = not all(self._jobs_left.values())
        is_due = time.monotonic() > self._written_at + HEARTBEAT_SECONDS
        if self._cast or self._finished or emptied or cause or is_due:
            self._write(cause)

    def _cause_to_pause(self) -> str:
        if self.urgent:
            return ""
        for caller in self.callers:
            if caller.unusable_because:
                return caller.unusable_because
        return "" if any(caller.is_busy for caller in self.callers) else self._pause_because

    def _fail_unanswerable_calls(self) -> None:
        for caller in self.callers:
            while caller.unusable_because and caller.queue:
                call = caller.queue.popleft()
                call.verdicts = {b.metric.key: Verdict(note=call.note) for b in call.prompt.briefs}
                self._deliver(call)

    def _write(self, cause_to_pause: str = "") -> None:
        left = self._jobs_left.copy()
        left.subtract(job.chunk_id for job in self._finished)
        with ledger_of(self.run.pk) as ledger:
            held = chunks.renew(self.run.pk, self.holder)
            record(ledger, self._cast, self._finished, held)
            if done := [chunk_id for chunk_id in held if not left[chunk_id]]:
                Chunk.objects.filter(pk__in=done).delete()
            clients = (caller.client for caller in self.callers if caller.client)
            adjustments = {code for client in clients for code in client.adjustments}
            ledger.run.adjustments = sorted({*ledger.run.adjustments, *adjustments})
            if cause_to_pause and held:
                ledger.end(State.PAUSED, cause_to_pause)
        self.run, self._spent = ledger.run, ledger.run.cost
        self._cast, self._finished = [], []
        self._renewed_at = self._written_at = time.monotonic()
        lost = self._jobs_left.keys() - held
        self._jobs_left = Counter({pk: left[pk] for pk in held if left[pk]})
        for caller in self.callers if lost else ():
            caller.queue = deque(c for c in caller.queue if c.ballots[0].job.chunk_id in held)
        if cause_to_pause and not held:
            self._more_to_claim = False

    def close(self, runner: asyncio.Runner) -> None:
        """Store what has arrived, and hand the rest back."""
        for caller in self.callers:
            runner.run(caller.close())
        try:
            if self._cast or self._finished:
                self._write()
        finally:
            chunks.release(Chunk.objects.filter(run=self.run.pk, holder=self.holder))
            for caller in self.callers:
                caller.leave()
