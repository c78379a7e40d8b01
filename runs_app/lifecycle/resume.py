"""Cancel, pause and resume a run, or run it again."""

from typing import TYPE_CHECKING

from django.db.models import F, Q
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import UNDECIDED
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.engine.stored_messages import stored_message, translated
from rubrics_app.judges.keys import endpoint_now
from rubrics_app.judges.models import Judge
from rubrics_app.targets.models import StoredTarget
from rubrics_app.versions import Author

from ..execution import chunks
from ..execution.answering import may_call_target
from ..execution.calls import endpoints_for
from ..models import Chunk, Run, RunLabel, State
from ..results.answers import count_figures, forget_failed_answers
from ..results.ledger import ledger_of
from ..results.storage import chunk_size
from ..wake import wake_workers
from .launch import STORED, Settings, launch
from .validation import check_budget

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

_LIMITS = ("timeout", "requests_per_minute", "largest_prompt")


def cancel(run: Run) -> Run:
    with ledger_of(run.pk) as ledger:
        if ledger.run.state == State.PAUSED:
            ledger.run.state = State.RUNNING
        ledger.end(State.CANCELLED)
    return ledger.run


def pause(run: Run, cause: str) -> Run:
    with ledger_of(run.pk) as ledger:
        ledger.end(State.PAUSED, cause)
    return ledger.run


def wait_for_answers(run: Run) -> None:
    """Pause a run whose caller asks the target, with the answers that failed open again."""
    with ledger_of(run.pk) as ledger:
        run = ledger.run
        chunks.release(run.chunks.filter(metric=None))
        forget_failed_answers(ledger)
        if run.answers.count() < run.size:
            run.state, run.in_command = State.RUNNING, False
            ledger.end(State.PAUSED, stored_message("target_awaited"))


def resume(
    run: Run, *, author: Author = None, in_command: bool = False, max_cost: float | None = None
) -> Run:
    """Finish what is pending or undecided. A budget that is spent is lifted only by a new one."""
    run.rubric.load_functions()
    with ledger_of(run.pk) as ledger:
        run = ledger.run
        if in_command:
            endpoints = [
                e.model_copy(update={"may_read_variables": True}) for e in run.all_endpoints
            ]
        else:
            endpoints = endpoints_for(run, author)
        if run.state != State.RUNNING:
            endpoints = _with_corrections(run, endpoints)
        check_budget(run.max_cost if max_cost is None else max_cost, endpoints)
        if max_cost is not None and max_cost <= run.cost:
            raise InputError(_("The new budget must be above what the run has cost so far."))
        judges = [endpoint.model_dump(mode="json") for endpoint in endpoints]
        run.second_judge = judges.pop() if run.second_judge else None
        run.judges = judges
        # Waiting out a dead command's leases would be slow; a live worker just loses its turn.
        if run.in_command or in_command or run.state != State.RUNNING:
            chunks.release(run.chunks.all())
        run.fail_fast = run.fail_fast and run.state != State.STOPPED
        run.state, run.cause, run.ended, run.in_command = State.RUNNING, "", None, in_command
        run.max_cost = max_cost or run.max_cost
        if may_call_target(run):
            if not in_command and run.answers.filter(error="").count() < run.size:
                _check_may_call(run.target, author)
            forget_failed_answers(ledger)
        elif run.target:
            count_figures(run)
        _reopen_undecided(run)
    if not in_command:
        wake_workers()
    return run


def _check_may_call(target: "Target | None", author: Author) -> None:
    """The server calls a file's address, with its variable, only for an administrator."""
    if target is None or target.target_id is not None:
        return
    if target.is_local or target.is_answered_by_caller:
        raise InputError(translated(stored_message("target_is_local", name=target.name)))
    if not (author and author.has_perm("rubrics_app.change_judge")):
        raise InputError(_("Only an administrator may give the server an address to call."))


def _target_now(target: "Target | None", author: Author) -> "Target | None":
    _check_may_call(target, author)
    if target is None or target.target_id is None:
        return target
    if stored := StoredTarget.objects.filter(pk=target.target_id).first():
        return stored.target
    message = _("The target “%(name)s” has been deleted. Start a new run with another.")
    raise InputError(message % {"name": target.name})


def _with_corrections(run: Run, endpoints: list[Endpoint]) -> list[Endpoint]:
    """A judge's new limits always apply. Its new model or URL does until it has answered."""
    corrected = list(endpoints)
    for index, endpoint in enumerate(endpoints):
        now, used = endpoint_now(endpoint), run.usage_of(judge=index)
        is_new = all(now.identity != other.identity for other in corrected)
        if is_new and not used["attempts"] and not used["cached"]:
            corrected[index] = now
        else:
            limits = {name: getattr(now, name) for name in _LIMITS}
            corrected[index] = endpoint.model_copy(update=limits)
    return corrected


def _reopen_undecided(run: Run) -> None:
    waiting = set(
        run.chunks.filter(Q(metric=None) | Q(start__lt=0)).values_list("start", flat=True)
    )
    undecided = run.results.filter(metric__in=range(len(run.rubric.metrics)), status__in=UNDECIDED)
    undecided = undecided.filter(unanswered=False)
    undecided.update(reopened=True)
    size = chunk_size(run)
    starts = undecided.values_list(F("position") / size * size, flat=True).distinct()
    again = [Chunk(run=run, start=start, stop=min(start + size, run.size)) for start in starts]
    for index, canary in enumerate(run.canaries):
        if canary.state in (CanaryState.UNDECIDED, CanaryState.PENDING):
            run.canary_states[index] = canary._replace(state=CanaryState.PENDING)
            again.append(chunks.canary_chunk(run, index))
    Chunk.objects.bulk_create(chunk for chunk in again if chunk.start not in waiting)


def run_again(run: Run, author: Author, request_key: str | None = None) -> Run:
    if run.has_baseline and run.baseline_id is None and run.rubric.has_baseline_condition:
        # Held to nothing, a blocked build would become what its labels find as the baseline.
        raise InputError(_("This run's baseline has been deleted. Start a new run with another."))
    endpoints = [_as_it_is_now(endpoint) for endpoint in endpoints_for(run, author)]
    settings = Settings(
        second_opinion=endpoints.pop() if run.second_judge else None,
        endpoints=endpoints,
        labels=_labels_still_held(run),
        target=_target_now(run.target, author),
        use_pin=False,
        **{name: getattr(run, name) for name in STORED},
    )
    return launch(run.snapshot, run.given_dataset, settings, author=author, request_key=request_key)


def _as_it_is_now(endpoint: Endpoint) -> Endpoint:
    if endpoint.judge_id is None:
        return endpoint
    if judge := Judge.objects.filter(pk=endpoint.judge_id).first():
        return judge.endpoint
    message = _("The judge “%(name)s” has been deleted. Start a new run with another.")
    raise InputError(message % {"name": endpoint.name})


def _labels_still_held(run: Run) -> dict[str, str]:
    """Old outputs must not become what `--baseline branch=main` finds by being judged again."""
    later = RunLabel.objects.filter(
        run__gt=run.pk, run__snapshot__rubric=run.snapshot.rubric_id
    ).exclude(run__dataset=run.dataset_id)
    labels = run.labels.values_list("key", "value")
    return {key: value for key, value in labels if not later.filter(key=key, value=value).exists()}
