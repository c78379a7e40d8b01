"""Keep a target's calls in flight, and stop asking one that answers nothing."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import IntegrityError, transaction

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import EndpointUnusable
from rubrics_app.engine.stored_messages import joined, message_of, stored_message
from rubrics_app.engine.targets.answers import FAILURES_TO_STOP, Answer, TargetHealth
from rubrics_app.judges.keys import target_key

from ..database import insert_rows
from ..models import ArrivedAnswer, Chunk, Run
from ..results.answers import count_figures, store_answers, unanswered
from ..results.ledger import Ledger
from .calls import BaseCaller

if TYPE_CHECKING:
    from rubrics_app.engine.targets.client import TargetClient

# Counting reads every answer, so a large run does it less often.
CASES_COUNTED_IN_A_SECOND = 10_000


@dataclass(slots=True, eq=False)
class Ask:
    chunk: Chunk
    position: int
    case: Case
    is_retry: bool


def may_call_target(run: Run) -> bool:
    """A program runs only in the command, and only if a file or function on this side gave it."""
    target = run.target
    if target is None:
        return False
    if target.is_local:
        return run.in_command and bool(target.folder or target.callable_id)
    return target.target_id is not None or target.may_read_variables


class TargetCaller(BaseCaller[Ask, "TargetClient"]):
    def __init__(self, run: Run, holder: str, wake: Callable[[], None], eager: bool) -> None:
        assert run.target
        super().__init__(run.target.endpoint, holder, eager)
        self.arrived: dict[Ask, Answer] = {}
        self._run, self._target, self._wake = run, run.target, wake
        self._health = TargetHealth(has_answered=run.answers.filter(error="").exists())
        self._json_columns = run.dataset.reading.get("json_columns", [])
        self._columns = run.given_dataset.columns
        self._must_read_calls = run.rubric.tests_calls
        self._asking = self._slots_stored = 0
        self._holding: list[Ask] = []
        self._one_ended = asyncio.Event()
        self._counted_at, self._is_counted = 0.0, True

    def take(self, chunk: Chunk) -> set[int]:
        """Queue the chunk's questions that have no answer, and give their positions."""
        questions, retries = unanswered(self._run, range(chunk.start, chunk.stop))
        kept = ArrivedAnswer.objects.filter(run=self._run.pk, position__in=questions)
        from_before = dict(kept.values_list("position", "content"))
        for position, case in questions.items():
            ask = Ask(chunk, position, case, position in retries)
            if position in from_before:
                self.arrived[ask] = Answer.model_validate(json.loads(from_before[position]))
                self._health.has_answered = True
            else:
                self.queue.append(ask)
        return set(questions)

    def read_key(self) -> None:
        if not may_call_target(self._run):
            self.unusable_because = stored_message("target_is_local", name=self._target.name)
            return
        try:
            self._key = target_key(self._target)
        except InputError as error:
            self.unusable_because = message_of(error)

    def _new_client(self, key: str) -> "TargetClient":
        from rubrics_app.engine.targets.client import TargetClient

        return TargetClient(
            self._target, key, self._json_columns, self._columns, self._must_read_calls
        )

    def keep(self) -> None:
        """One quick insert, so that the next calls need not wait for the run's ledger."""
        rows = [
            (self._run.pk, ask.position, json.dumps(answer.model_dump(exclude_defaults=True)))
            for ask in self._holding
            if not (answer := self.arrived[ask]).error
        ]
        if rows:
            with suppress(IntegrityError), transaction.atomic():  # The run may have been deleted.
                insert_rows(ArrivedAnswer, ("run_id", "position", "content"), rows)
        self._let_go()

    def _let_go(self) -> None:
        self._slots_stored += len(self._holding)
        self._holding = []

    def free_slots(self) -> None:
        for _stored in range(self._slots_stored):
            assert self.client
            self.client.throttle.release()
        self._slots_stored = 0

    async def _ask(self, client: "TargetClient", call: Ask) -> None:
        """A call keeps its slot until its answer is stored, so a crash repeats no more than fit."""
        await client.throttle.acquire()
        try:
            await self._stop_if_down(client)
        except EndpointUnusable:
            client.throttle.release()
            raise
        self._asking += 1
        try:
            answer = self.arrived[call] = await client.answer(call.case)
        finally:
            self._asking -= 1
        self._holding.append(call)
        self._health.note(answer, call.is_retry)
        if not answer.error:
            client.throttle.answered()
        self._one_ended.set()
        self._wake()

    async def _stop_if_down(self, client: "TargetClient") -> None:
        """Failures come back sooner than answers, so the calls in flight have the last word."""
        while (count := self._health.failures_in_a_row(client.undelivered)) >= FAILURES_TO_STOP:
            if not self._asking:
                down = stored_message("target_down", name=self._target.name, count=count)
                client.throttle.close(cause := joined(down, self._health.last_error))
                raise EndpointUnusable(cause)
            self._one_ended.clear()
            await self._one_ended.wait()

    def store(self, ledger: Ledger) -> None:
        if self.arrived:
            answers = {ask.position: answer for ask, answer in self.arrived.items()}
            store_answers(ledger, answers)
            ArrivedAnswer.objects.filter(run=self._run.pk, position__in=answers).delete()
            self._is_counted = False
        wait = max(1, self._run.size / CASES_COUNTED_IN_A_SECOND)
        is_due = not self.is_busy or time.monotonic() > self._counted_at + wait
        if is_due and not self._is_counted:
            count_figures(ledger.run)
            self._counted_at, self._is_counted = time.monotonic(), True

    @property
    def has_news(self) -> bool:
        return bool(self.arrived) or not (self._is_counted or self.is_busy)

    def hand_over(self) -> dict[Chunk, list[int]]:
        """After a write: the positions that are now to be judged."""
        positions: dict[Chunk, list[int]] = {}
        for ask in self.arrived:
            positions.setdefault(ask.chunk, []).append(ask.position)
        self._let_go()
        self.arrived = {}
        return positions

    async def close(self) -> None:
        self.queue.clear()
        await super().close()
