"""Store what has arrived. The caller holds the run's ledger, and has checked its leases."""

from collections.abc import Collection, Iterable, Sequence

from rubrics_app.engine.agreement import EXAMPLE, label_of

from ..database import RETURNING, insert_rows
from ..datasets.models import Dataset
from ..models import LeftoverVerdict, Run, StoredVerdict, Vote
from ..results.ledger import Ledger
from ..results.storage import Place, Row, checks_text, load_rows, load_votes, no_votes, summary_of
from .canaries import ask_cached_canaries_again, has_missed, record_canary
from .jobs import Cast, Job
from .planning import carry_decisions

_VOTE_COLUMNS = ("run_id", "position", "metric", "judge", "repeat", "verdict_id", "cached")


def note_leftover_verdicts(run: Run, verdict_ids: Iterable[int]) -> None:
    """A draft test's dataset is replaced by the next test's, which needs the same verdicts."""
    if not run.is_draft_test:
        own = Dataset.with_hidden.filter(pk=run.dataset_id)
        dataset_id = own.values_list("questions", flat=True).first() or run.dataset_id
        rows = [(dataset_id, verdict_id) for verdict_id in verdict_ids]
        insert_rows(LeftoverVerdict, ("dataset_id", "verdict_id"), rows)


def record(
    ledger: Ledger,
    cast: Sequence[Cast],
    finished: Sequence[Job],
    held: Collection[int],
    called: Collection[tuple[int, int]],
) -> list[int]:
    """Gives each verdict's id. One is kept even when its job is no longer ours: it was paid for."""
    jobs = {*finished, *(ballot.job for ballot, _verdict in cast)}
    reopened = [job.position for job in jobs if job.reopened]
    rows = load_rows(ledger.run, reopened) if reopened else {}
    ours = {job for job in jobs if job.chunk_id in held and _is_still_awaited(job, rows)}
    verdict_ids = _record_votes(ledger, cast, ours)
    # Two holders can come to work on one reopened result, so the stored votes decide it.
    stored = load_votes(ledger.run, reopened) if reopened else {}
    # Somebody may have decided, or undone a decision, while the judge was at work.
    carry_decisions(job for job in finished if not (job.reopened or job.is_canary))
    for job in finished:
        job.votes = stored.get(job.place, job.votes) if job.reopened else job.votes
        if job in ours and job.is_canary:
            record_canary(ledger, job)
        elif job in ours:
            record_result(ledger, job, rows.get(job.place))
    ask_cached_canaries_again(ledger, called)
    if not ledger.run.is_in_history and has_missed(ledger.run):
        _withdraw(ledger.run, verdict_ids, and_earlier=any(job.is_canary for job in finished))
    return verdict_ids


def _withdraw(run: Run, verdict_ids: list[int], and_earlier: bool) -> None:
    """Only a stored run can tell later ones which verdicts were made beside a missed canary."""
    made = run.votes.filter(cached=False)
    doubtful = made if and_earlier else made.filter(verdict__in=verdict_ids)
    StoredVerdict.objects.filter(pk__in=doubtful.values("verdict")).update(reusable=False)


def _is_still_awaited(job: Job, rows: dict[Place, Row]) -> bool:
    """A reviewer may have settled a reopened result while the judge was at work on it."""
    if not job.reopened:
        return True
    row = rows[job.place]
    return row.reopened and row.decision_id == (job.decision.pk if job.decision else None)


def store_verdicts(cast: Sequence[Cast], ours: set[Job]) -> list[int]:
    """Gives the id of each, whether it is new or came from the cache."""
    new = [
        (
            ballot.cache_key,
            verdict.is_valid and (not verdict.note or ballot.job in ours),
            verdict.to_store(),
        )
        for ballot, verdict in cast
        if ballot.cached_id is None
    ]
    new_ids = iter(insert_rows(StoredVerdict, ("cache_key", "reusable", "content"), new, RETURNING))
    return [ballot.cached_id or next(new_ids) for ballot, _verdict in cast]


def _record_votes(ledger: Ledger, cast: Sequence[Cast], ours: set[Job]) -> list[int]:
    verdict_ids = store_verdicts(cast, ours)
    votes, leftovers = [], []
    for (ballot, verdict), verdict_id in zip(cast, verdict_ids, strict=True):
        job, cached = ballot.job, ballot.cached_id is not None
        if job in ours:
            slot = (job.position, job.metric, ballot.judge, ballot.repeat)
            votes.append((ledger.run.pk, *slot, verdict_id, cached))
        elif not cached:
            leftovers.append(verdict_id)
        if job in ours or not cached:
            ledger.spend(ballot.judge, job.metric, verdict, cached)
    insert_rows(Vote, _VOTE_COLUMNS, votes)
    if leftovers:
        note_leftover_verdicts(ledger.run, leftovers)
    return verdict_ids


def record_result(ledger: Ledger, job: Job, before: Row | None) -> None:
    run, plan = ledger.run, job.plan
    if before:
        ledger.put(before.settled(run, plan, job.votes, job.decision), job.case.tags, before)
        return
    # A cached verdict that a reviewer's note steered cannot measure the judge either.
    is_steered = any(vote and vote.note for vote in job.votes)
    label = EXAMPLE if is_steered else label_of(plan.ladder.metric, job.case)
    summary = summary_of(run, plan, job.votes, None, job.baseline, label, job.unfired)
    row = Row(job.position, job.metric, checks_text(plan), None, False, summary)
    if job.decision:
        row = row.settled(run, plan, job.votes or no_votes(run), job.decision)
        ledger.put_reviewed(row, job.case.tags)
    else:
        ledger.put(row, job.case.tags)
