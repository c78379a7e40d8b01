"""Record canaries, and keep the cache from pairing a catch with verdicts that it never tested."""

from collections.abc import Callable, Collection, Iterable, Iterator

from django.db.models import QuerySet

from rubrics_app.engine.scoring.canaries import Canary, CanaryState, catch

from ..models import Chunk, Run, State, StoredVerdict, Vote
from ..results.ledger import Ledger
from .chunks import canary_chunk
from .jobs import Job
from .planning import Planner


def state_of(run: Run, canary: Canary, job: Job) -> CanaryState:
    first = (canary.judge or 0) * run.repeats
    votes = job.votes[first : first + (1 if canary.is_built_in else run.repeats)]
    return catch(
        job.plan, canary.rule, [job.votes.second] if run.is_second(canary.judge) else votes
    )


def is_due_again(run: Run, canary: Canary, has_called: Callable[[int, int], bool]) -> bool:
    """An old catch vouches for old verdicts only: the endpoint may have gone lazy since.

    An old miss stands, because the verdicts cached beside it are as doubtful as ever.
    """
    is_old_catch = canary.cached and canary.state is CanaryState.CAUGHT
    return is_old_catch and any(has_called(canary.judge or 0, at) for at in _guarded(run, canary))


def settle_canary(run: Run, job: Job, is_from_cache: Callable[[], bool]) -> Canary | None:
    """None for a job that was only asked along with it, in a combined run."""
    canary = run.canaries[index := -1 - job.position]
    if canary.metric != run.rubric.metrics[job.metric].key:
        return None
    cached = run.use_cache and not canary.fresh and is_from_cache()
    settled = canary._replace(state=state_of(run, canary, job), cached=cached)
    run.canary_states[index] = settled
    return settled


def record_canary(ledger: Ledger, job: Job) -> None:
    """Its votes must be stored already."""
    run = ledger.run
    votes = run.votes.filter(position=job.position, metric=job.metric)
    canary = settle_canary(run, job, votes.filter(cached=True).exists)
    is_caught = canary and canary.state is CanaryState.CAUGHT
    if canary and is_caught and (not run.use_cache or run.is_second(canary.judge)):
        _withdraw_verdicts_beside_misses(_cached_like(votes))


def has_missed(run: Run) -> bool:
    return any(canary.state is CanaryState.MISSED for canary in run.canaries)


def withdraw_beside_stored_misses(run: Run) -> None:
    """Before an unstored run, which cannot see the runs whose misses its new catches would hide."""
    asked_anew = [c for c in run.canaries if not run.use_cache or run.is_second(c.judge)]
    if asked_anew:
        planner = Planner(run)
        jobs = (job for canary in asked_anew for job in planner.canary_jobs(canary, -1, {}))
        keys = [ballot.cache_key for job in jobs for ballot in job.ballots]
        cached = StoredVerdict.objects.filter(cache_key__in=keys, reusable=True)
        _withdraw_verdicts_beside_misses(cached)


def reopen_canaries(
    run: Run, has_called: Callable[[int, int], bool]
) -> Iterator[tuple[Chunk, int]]:
    """Gives a new chunk for each that must be asked anew, with its metric."""
    for index, canary in enumerate(run.canaries):
        if is_due_again(run, canary, has_called):
            again = canary._replace(state=CanaryState.PENDING, cached=False, fresh=True)
            run.canary_states[index] = again
            yield canary_chunk(run, index), run.rubric.index_of(canary.metric)


def ask_cached_canaries_again(ledger: Ledger, called: Collection[tuple[int, int]]) -> None:
    """`called` are the judges and metrics with a call that may not have been answered yet."""
    run = ledger.run
    for chunk, metric in reopen_canaries(run, lambda *at: at in called or ledger.has_called(*at)):
        # Only a reviewer's work goes on in a finished run, so the canary counts as that.
        chunk.metric = metric if run.state == State.FINISHED else None
        chunk.save()
        # Should no new answer come, the next run must not fall back on the old one.
        votes = run.votes.filter(position=chunk.start)
        _cached_like(votes.filter(metric=metric)).update(reusable=False)
        uncount_cached(run, votes.filter(cached=True).values_list("judge", "metric"))


def uncount_cached(run: Run, votes: Iterable[tuple[int, int]]) -> None:
    """By judge and metric. The cache spared no call for a canary that is asked again."""
    for judge, metric in votes:
        used = run.usage[judge].setdefault(run.rubric.metrics[metric].key, {})
        used["cached"] = used.get("cached", 0) - 1


def _guarded(run: Run, canary: Canary) -> list[int]:
    return [index for index, metric in enumerate(run.rubric.metrics) if canary.guards(metric)]


def _cached_like(votes: QuerySet[Vote]) -> QuerySet[StoredVerdict]:
    keys = list(votes.values_list("verdict__cache_key", flat=True))
    return StoredVerdict.objects.filter(cache_key__in=keys, reusable=True)


def _withdraw_verdicts_beside_misses(of_canary: QuerySet[StoredVerdict]) -> None:
    """The new catch hides the misses, which were all that marked these verdicts as doubtful."""
    uses = Vote.objects.filter(verdict__in=of_canary, position__lt=0)
    places = set(uses.values_list("run", "position", "metric", "judge"))
    runs = Run.with_hidden.only("canary_states", "snapshot").in_bulk({p[0] for p in places})
    for run_id, position, metric, judge in places:
        canary = runs[run_id].canaries[-1 - position]
        if canary.state is CanaryState.MISSED:
            metrics = [metric, *_guarded(runs[run_id], canary)]
            made = Vote.objects.filter(run=run_id, metric__in=metrics, judge=judge, cached=False)
            StoredVerdict.objects.filter(pk__in=made.values("verdict")).update(reusable=False)
