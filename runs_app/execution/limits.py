"""Hold calls to a judge's concurrency and rate limit, which all workers share, and to a budget."""

import math
import time
from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import F
from django.db.models.functions import Greatest

from rubrics_app.engine.digests import digest
from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.stored_messages import joined, stored_message

from ..database import execute, insert_rows
from ..models import RateLimit, Seat

SEAT_SECONDS = 8
# With more holders than slots, they take turns of this length.
TURN_SECONDS = 3
# Permits to call are taken a little early, cover a short stretch, and lapse if they are not used.
PERMIT_LEAD, PERMIT_STRETCH, PERMIT_LIFE = 0.15, 0.3, 0.5
# A call can thus start this far from its place, so a minute's calls are spread that much wider.
_MINUTE = 60 + PERMIT_LEAD + PERMIT_STRETCH + PERMIT_LIFE
_SEATS = Seat._meta.db_table


class Share(NamedTuple):
    slots: int
    requests_per_minute: float | None


def take_share(endpoint: Endpoint, holder: str, in_flight: int) -> Share:
    """Publish what this holder uses, and give what it may use until it asks again."""
    now, limit, judge = time.time(), endpoint.concurrency, _judge(endpoint)
    seats = {seat.holder: seat for seat in _live_seats(judge, now)}
    own = seats.pop(holder, None)
    holders = sorted([*seats, holder])
    turn = (holders.index(holder) + int(now / TURN_SECONDS)) % len(holders)
    fair = limit // len(holders) + (turn < limit % len(holders))
    slots = max(0, min(fair, limit - sum(seat.slots for seat in seats.values())))

    published, before = max(slots, in_flight), own.slots if own else 0
    if not own or published != before or own.expires < now + SEAT_SECONDS * 3 / 4:
        _publish(judge, holder, published, now)
    # Write first and look second: of two who grow at once, at least one sees the other.
    if published > before and sum(seat.slots for seat in _live_seats(judge, now)) > limit:
        slots = min(slots, before)
        _publish(judge, holder, max(slots, in_flight), now)
    rate = endpoint.requests_per_minute
    return Share(slots, rate and rate / min(len(holders), limit))


def take_permits(endpoint: Endpoint, calls: int) -> bool:
    """Book calls under the judge's rate limit, if its next one is due. Shares keep this fair."""
    now, judge = time.time(), _judge(endpoint)
    limit = RateLimit.objects.get_or_create(judge=judge)[0]
    if limit.next_call > now + PERMIT_LEAD:
        return False
    due = RateLimit.objects.filter(judge=judge, next_call__lte=now + PERMIT_LEAD)
    seconds = calls * _MINUTE / (endpoint.requests_per_minute or math.inf)
    return bool(due.update(next_call=Greatest(F("next_call"), now) + seconds))


def leave(endpoint: Endpoint, holder: str) -> None:
    gone = f"DELETE FROM {_SEATS} WHERE judge = %s AND (holder = %s OR expires < %s)"
    execute(gone, _judge(endpoint), holder, time.time())


def _judge(endpoint: Endpoint) -> str:
    return digest(endpoint.judge_id or (endpoint.base_url, endpoint.model))


def _live_seats(judge: str, now: float) -> Iterable[Seat]:
    live = f"SELECT * FROM {_SEATS} WHERE judge = %s AND expires > %s"
    return Seat.objects.raw(live, [judge, now])


def _publish(judge: str, holder: str, slots: int, now: float) -> None:
    insert_rows(
        Seat,
        ("judge", "holder", "slots", "expires"),
        [(judge, holder, slots, now + SEAT_SECONDS)],
        "ON CONFLICT (judge, holder) DO UPDATE "
        "SET slots = excluded.slots, expires = excluded.expires",
    )


class Budget:
    def __init__(self, limit: float, spent: float) -> None:
        self.limit, self.spent = limit, spent
        self._is_blind = False

    def charge(self, endpoint: Endpoint, verdict: Verdict) -> None:
        for attempt in verdict.attempts:
            self.spent += endpoint.cost(attempt.prompt_tokens, attempt.completion_tokens)
            self._is_blind |= not attempt.prompt_tokens and not attempt.shared

    @property
    def cause_to_stop(self) -> str:
        if self._is_blind:
            return joined(*map(stored_message, ["budget_without_tokens", "run_without_budget"]))
        if self.spent >= self.limit:
            return stored_message("budget_spent", amount=self.limit)
        return ""
