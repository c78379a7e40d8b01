"""Tells an endpoint that is down from one that fails only some cases, by asking it a trifle."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic

from ..stored_messages import joined, stored_message
from .endpoint import Message, Reply, ReplySchema
from .failures import Failure, FailureKind

# Seconds that an endpoint may be down before a run pauses.
LONG_OUTAGE = 60.0
NEVER_ANSWERED = 15.0
NEVER_REACHED = 2.0
PROBE_EVERY = 1.0

# Some endpoints refuse a schema that has no property.
PROBE_SCHEMA = ReplySchema(
    "probe",
    b'{"type":"object","properties":{"final_status":{"type":"string","enum":["PASS"]}},'
    b'"required":["final_status"],"additionalProperties":false}',
)
PROBE: list[Message] = [
    {"role": "system", "content": f"JSON Schema of the reply:\n{PROBE_SCHEMA.json.decode()}"},
    {"role": "user", "content": 'Reply with {"final_status": "PASS"} and nothing else.'},
]


class Health:
    def __init__(
        self, probe: Callable[[], Awaitable[Reply | Failure]], give_up: Callable[[str], None]
    ) -> None:
        self.last_answer = 0.0
        self.trouble = ""
        """Why calls are waiting, for as long as they are."""
        self._up_at = 0.0
        self._probe, self._give_up = probe, give_up
        self._watch: asyncio.Task[bool] | None = None

    def answered(self, sent_at: float) -> None:
        """An answer shows only that the endpoint took calls when that call was sent."""
        self.last_answer = monotonic()
        self._up_at = max(self._up_at, sent_at)
        if self._watch is None or self._watch.done():
            self.trouble = ""

    async def wait_until_up(self, since: float) -> bool:
        """True if the endpoint was down. All who ask share one probe."""
        while self._up_at < since:
            if self._watch is None or self._watch.done():
                self._watch = asyncio.create_task(self._watch_outage())
            await asyncio.wait([watch := self._watch])  # Unlike a plain await, it cancels nothing.
            if watch.cancelled() or watch.result():
                return True
        return False

    def stop(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def _watch_outage(self) -> bool:
        began, was_down = monotonic(), False
        while self._up_at < began and isinstance(failure := await self._probe(), Failure):
            was_down, self.trouble = True, failure.cause
            if cause := self._cause_to_give_up(failure, monotonic() - began):
                self._give_up(cause)
                break
            await asyncio.sleep(PROBE_EVERY)
        self.trouble = ""
        return was_down

    def _cause_to_give_up(self, failure: Failure, seconds: float) -> str:
        if failure.kind in (FailureKind.UNUSABLE, FailureKind.REJECTED, FailureKind.CASE):
            return failure.cause
        if not self.last_answer and failure.kind is FailureKind.UNREACHABLE:
            return failure.cause if seconds >= NEVER_REACHED else ""
        if seconds < (LONG_OUTAGE if self.last_answer else NEVER_ANSWERED):
            return ""
        outage = stored_message("endpoint_down", seconds=int(seconds))
        return joined(outage, failure.cause)
