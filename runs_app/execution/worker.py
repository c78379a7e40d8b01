"""The one loop that executes runs, for the Celery task and the command alike."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import InterfaceError, OperationalError

from rubrics_app.engine.stored_messages import stored_message
from rubrics_app.projects import every_project, in_project, switch_project

from ..models import Run, State
from ..results.ledger import ledger_of
from .calls import new_runner
from .chunks import waiting_work
from .lane import Lane

logger = logging.getLogger(__name__)

TURN_SECONDS = 0.1
# Even when woken, a turn lasts this long, so that answers are written in batches.
SHORTEST_TURN_SECONDS = 0.02
# Answers come in bursts, and a target's holds its slot, so writing waits for a gap this long.
GAP_SECONDS = 0.005
LOOK_SECONDS = 0.3


def drain(
    run_id: int | None = None,
    should_stop: Callable[[], bool] = bool,
    on_progress: Callable[[Run], None] | None = None,
) -> None:
    """Work until nothing can be claimed: of one run, or of all that a worker may take."""
    with new_runner() as runner:
        driver = _Driver(runner, run_id)
        try:
            while not should_stop() and driver.open_lanes():
                for run in driver.turn():
                    if on_progress:
                        on_progress(run)
        finally:
            driver.close()


def drive(
    new_lane: Callable[[Callable[[bool], None]], Lane], should_stop: Callable[[], bool]
) -> None:
    """The same turns for one lane that brings its own work."""
    with new_runner() as runner:
        driver = _Driver(runner, None)
        try:
            driver.add(new_lane(driver.wake))
            while not should_stop() and driver.has_lanes:
                driver.turn()
        finally:
            driver.close()


async def _wait_for(event: asyncio.Event, until: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(until - time.monotonic()):
            await event.wait()


class _Driver:
    def __init__(self, runner: asyncio.Runner, run_id: int | None) -> None:
        self._runner, self._run_id = runner, run_id
        self._lanes: dict[tuple[int, bool], Lane] = {}
        self._woken, self._answered = asyncio.Event(), asyncio.Event()
        self._stirred = asyncio.Event()  # Either of those.
        self._looked_at = 0.0

    def open_lanes(self) -> bool:
        if not self._lanes or time.monotonic() > self._looked_at + LOOK_SECONDS:
            self._looked_at = time.monotonic()
            for run_id, urgent in waiting_work(self._run_id):
                if (run_id, urgent) not in self._lanes:
                    with suppress(Run.DoesNotExist), every_project():
                        run = Run.objects.select_related("snapshot").get(pk=run_id)
                        switch_project(run.project_id)
                        self.add(Lane(run, urgent, self.wake))
        return self.has_lanes

    def add(self, lane: Lane) -> None:
        self._lanes[lane.run.pk, lane.urgent] = lane

    @property
    def has_lanes(self) -> bool:
        return bool(self._lanes)

    def turn(self) -> list[Run]:
        for lane in list(self._lanes.values()):
            with self._contained(lane):
                lane.feed()
                self._runner.run(lane.advance())
        began = time.monotonic()
        while self._runner.run(self._let_calls_run(began)):
            for lane in list(self._lanes.values()):
                with self._contained(lane):
                    lane.keep_answers()
        self._woken.clear()
        runs = []
        for lane in list(self._lanes.values()):
            with self._contained(lane):
                lane.write()
                runs.append(lane.run)
                if lane.is_over:
                    self._close(lane)
        return runs

    async def _let_calls_run(self, began: float) -> bool:
        """True if a target's answer broke in, and the turn goes on once it is safe."""
        lanes = self._lanes.values()
        for lane in lanes:
            lane.free_slots()
        is_hurried = self._woken.is_set() or not all(lane.is_waiting for lane in lanes)
        if lanes and not is_hurried:
            await _wait_for(self._stirred, began + TURN_SECONDS)
        if any(caller.is_busy for lane in lanes for caller in lane.all_callers):
            until = max(began + SHORTEST_TURN_SECONDS, time.monotonic() + GAP_SECONDS)
            await _wait_for(self._answered, until)
        goes_on = self._answered.is_set() and time.monotonic() < began + TURN_SECONDS
        self._answered.clear()
        self._stirred.clear()
        return goes_on

    def wake(self, is_answer: bool) -> None:
        (self._answered if is_answer else self._woken).set()
        self._stirred.set()

    @contextmanager
    def _contained(self, lane: Lane) -> Iterator[None]:
        """One run's fault neither stops the others, nor is paid for again on every sweep."""
        try:
            with in_project(lane.run.project_id):
                yield
        except (OperationalError, InterfaceError):
            raise
        except Run.DoesNotExist:
            self._close(lane)
        except Exception as error:
            logger.exception("Run %s met an unexpected error", lane.run.pk)
            with suppress(Exception):
                self._close(lane)
            cause = stored_message("internal_error", kind=type(error).__name__)
            with suppress(Run.DoesNotExist), every_project(), ledger_of(lane.run.pk) as ledger:
                if lane.urgent:
                    ledger.run.chunks.exclude(metric=None).delete()
                else:
                    ledger.end(State.PAUSED, cause)

    def _close(self, lane: Lane) -> None:
        if self._lanes.pop((lane.run.pk, lane.urgent), None):
            with suppress(Run.DoesNotExist), in_project(lane.run.project_id):
                lane.close(self._runner)

    def close(self) -> None:
        with ExitStack() as closing:
            for lane in self._lanes.values():
                closing.callback(self._close, lane)
