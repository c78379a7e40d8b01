"""Keep one judge's calls in flight, with the key that their asker may use."""

import asyncio
import sys
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Generic, TypeVar

from rubrics_app.engine.judging.asking import ask
from rubrics_app.engine.llm.endpoint import Endpoint, EndpointUnusable
from rubrics_app.engine.llm.throttle import Throttle
from rubrics_app.engine.stored_messages import message_of
from rubrics_app.judges.keys import check_variables, guarded_variables, headers_for, key_for
from rubrics_app.versions import Author

from ..models import Run
from .jobs import Call
from .limits import PERMIT_LEAD, PERMIT_LIFE, PERMIT_STRETCH, Share, leave, take_permits, take_share

if TYPE_CHECKING:
    from rubrics_app.engine.llm.client import Client
    from rubrics_app.engine.targets.client import TargetClient


SHARE_SECONDS = 0.5

Work = TypeVar("Work")
Connection = TypeVar("Connection", bound="Client | TargetClient")


def new_runner() -> asyncio.Runner:
    if sys.platform == "win32":  # uvloop has no Windows build.
        return asyncio.Runner()
    import uvloop

    return asyncio.Runner(loop_factory=uvloop.new_event_loop)


class BaseCaller(ABC, Generic[Work, Connection]):
    """For a judge or a target, within the limits that all workers share."""

    def __init__(self, endpoint: Endpoint, holder: str, eager: bool) -> None:
        self.endpoint = endpoint
        self.queue: deque[Work] = deque()
        self.unusable_because = ""
        self.client: Connection | None = None
        self._holder = holder
        # Spare tasks fill the slots of those that are backing off.
        self.width = endpoint.concurrency * (2 if eager else 1)
        self.when_idle: Callable[[], object] = bool
        self._tasks: set[asyncio.Task[None]] = set()
        self._closing = AsyncExitStack()
        self._key: str | None = None
        self._share: Share | None = None
        self._shared_at = 0.0
        self._permits = 0

    @property
    def is_busy(self) -> bool:
        return bool(self.queue) or not all(task.done() for task in self._tasks)

    def prepare(self) -> None:
        """The database's part of a turn. A judge that is never called is never set up."""
        if self.unusable_because or not self.is_busy:
            return
        if self._key is None:
            self.read_key()
            if self.unusable_because:
                return
        if time.monotonic() > self._shared_at + SHARE_SECONDS:
            in_flight = self.client.throttle.in_flight if self.client else 0
            self._share = take_share(self.endpoint, self._holder, in_flight)
            self._shared_at = time.monotonic()
        if self.client and self._share and self._share.requests_per_minute:
            self._book_calls(self.client.throttle, self._share.requests_per_minute)

    @abstractmethod
    def read_key(self) -> None:
        """Or set `unusable_because`."""

    @abstractmethod
    def _new_client(self, key: str) -> Connection: ...

    @abstractmethod
    async def _ask(self, client: Connection, call: Work) -> None:
        """Raises EndpointUnusable if no other call can succeed either."""

    def _book_calls(self, throttle: Throttle, own_rate: float) -> None:
        """At a low rate, one call when it is ready. At a high one, a few before they are needed."""
        calls = max(1, int(own_rate / 60 * PERMIT_STRETCH))
        is_needed = calls > 1 or throttle.could_start_within(PERMIT_LEAD)
        if is_needed and throttle.permits <= calls // 2 and take_permits(self.endpoint, calls):
            self._permits = calls

    async def advance(self) -> None:
        """The event loop's part of a turn. It raises whatever a task did not expect."""
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            task.result()
        if self.unusable_because or self._key is None or self._share is None:
            return
        if self.client is None:
            self.client = self._new_client(self._key)
            await self._closing.enter_async_context(self.client)
            if self.endpoint.requests_per_minute:
                self.client.throttle.permit(0, 0)
        throttle = self.client.throttle
        throttle.share(*self._share)
        if self._permits:
            throttle.permit(throttle.permits + self._permits, PERMIT_LIFE)
            self._permits = 0
        for _spare in range(min(len(self.queue), self.width - len(self._tasks))):
            self._tasks.add(asyncio.create_task(self._work(self.client)))

    async def _work(self, client: Connection) -> None:
        while self.queue and not self.unusable_because:
            try:
                await self._ask(client, self.queue.popleft())
            except EndpointUnusable as error:
                self.unusable_because = message_of(error)
        if all(task.done() for task in self._tasks if task is not asyncio.current_task()):
            self.when_idle()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._tasks.clear()
        await self._closing.aclose()

    def leave(self) -> None:
        if self._share:
            leave(self.endpoint, self._holder)


class JudgeCaller(BaseCaller[Work, "Client"]):
    def __init__(self, endpoint: Endpoint, holder: str, eager: bool = True) -> None:
        super().__init__(endpoint, holder, eager)
        self._headers: dict[str, str] = {}

    def read_key(self, endpoint: Endpoint | None = None) -> None:
        endpoint = endpoint or self.endpoint
        try:
            self._key, self._headers = key_for(endpoint), headers_for(endpoint)
        except EndpointUnusable as error:
            self.unusable_because = message_of(error)

    def _new_client(self, key: str) -> "Client":
        from rubrics_app.engine.llm.client import Client

        return Client(self.endpoint, key, self._headers)


class Caller(JudgeCaller[Call]):
    def __init__(
        self, endpoint: Endpoint, holder: str, deliver: Callable[[Call], None], eager: bool = True
    ) -> None:
        """`deliver` gets every call that was begun, even one that was interrupted."""
        super().__init__(endpoint, holder, eager)
        self._deliver = deliver

    async def _ask(self, client: "Client", call: Call) -> None:
        call.begin()
        try:
            await ask(client, call.prompt, call.case, call.verdicts, call.note)
            call.is_complete = True
        except EndpointUnusable as error:
            self.unusable_because = message_of(error)  # Before the call is delivered.
        finally:
            self._deliver(call)


def asked_by(endpoint: Endpoint, people: Iterable[Author]) -> Endpoint:
    """The endpoint as a worker may use it for these people."""
    if not guarded_variables(endpoint):
        return endpoint
    allowed = all(person and person.has_perm("rubrics_app.change_judge") for person in people)
    return endpoint.model_copy(update={"may_read_variables": allowed})


def endpoints_for(run: Run, author: Author) -> list[Endpoint]:
    """For a run that this person sets going on the server. What would pause it is refused now."""
    endpoints = [asked_by(endpoint, [author]) for endpoint in run.all_endpoints]
    for endpoint in endpoints:
        check_variables(endpoint)
    return endpoints
