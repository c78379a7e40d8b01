"""Chunks are claimed by conditional UPDATE, under leases that a live holder keeps renewing.

What a worker does on every turn is plain SQL.
"""

import time
from collections.abc import Collection

from django.db.models import QuerySet

from ..database import execute
from ..models import Chunk, Run, Seat, State

LEASE_SECONDS = 10

_CHUNKS, _RUNS = Chunk._meta.db_table, Run._meta.db_table


def canary_chunk(run: Run, index: int) -> Chunk:
    """Canaries stand before the first case, so they are asked first."""
    return Chunk(run=run, start=-1 - index, stop=-index)


def waiting_work(run_id: int | None = None) -> list[tuple[int, bool]]:
    """Runs with a chunk to claim, each with whether a reviewer waits for it.

    Without `run_id`, all that a worker may take, in any project.
    """
    of_run = "" if run_id is None else f"AND run_id = {run_id:d}"
    free = f"SELECT DISTINCT run_id, metric IS NOT NULL AS urgent FROM {_CHUNKS} WHERE expires < %s"
    rows = execute(
        f"SELECT id, urgent, state, in_command FROM ({free} {of_run}) free "
        f"JOIN {_RUNS} ON id = run_id WHERE state <> %s ORDER BY urgent DESC, id",
        time.time(),
        State.DELETING.value,
    )
    return [
        (run, bool(urgent))
        for run, urgent, state, in_command in rows
        if urgent or (state == State.RUNNING and (run == run_id or not in_command))
    ]


def claim(run_id: int, urgent: bool, holder: str, but: Collection[int] = ()) -> Chunk | None:
    first = (
        f"SELECT * FROM {_CHUNKS} WHERE run_id = %s AND (metric IS NOT NULL) = %s "
        f"AND expires < %s AND id NOT IN {_ids(but)} ORDER BY start LIMIT 1"
    )
    take = f"UPDATE {_CHUNKS} SET holder = %s, expires = %s WHERE id = %s AND expires < %s"
    while found := list(Chunk.objects.raw(first, [run_id, urgent, now := time.time()])):
        if execute(f"{take} RETURNING id", holder, now + LEASE_SECONDS, found[0].pk, now):
            return found[0]
    return None


def renew(run_id: int, holder: str) -> set[int]:
    """Gives the chunks still held. The update locks them, so none is lost before the commit."""
    held = f"UPDATE {_CHUNKS} SET expires = %s WHERE run_id = %s AND holder = %s RETURNING id"
    return {pk for (pk,) in execute(held, time.time() + LEASE_SECONDS, run_id, holder)}


def finish(done: Collection[int]) -> None:
    if done:
        execute(f"DELETE FROM {_CHUNKS} WHERE id IN {_ids(done)}")


def hand_back(run_id: int, holder: str) -> None:
    free = f"UPDATE {_CHUNKS} SET holder = '', expires = 0 WHERE run_id = %s AND holder = %s"
    execute(free, run_id, holder)


def _ids(chunk_ids: Collection[int]) -> str:
    """No chunk has the id 0, which keeps the list from being empty."""
    return f"({', '.join(f'{pk:d}' for pk in (0, *chunk_ids))})"


def release(chunks: QuerySet[Chunk]) -> None:
    """Free the chunks at once, with their holders' share of each judge."""
    Seat.objects.filter(holder__in=chunks.values("holder")).delete()
    chunks.exclude(holder="").update(holder="", expires=0)


def has_live_worker(run: Run) -> bool:
    return run.chunks.filter(expires__gte=time.time()).exists()
