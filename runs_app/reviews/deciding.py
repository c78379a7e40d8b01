"""Record reviewers' decisions. The result, the tallies and the gate follow in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case, Span, storable
from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scopes import scoped, segments_of
from rubrics_app.engine.scoring.ladder import Plan
from rubrics_app.engine.scoring.votes import SETTLED, ReviewState
from rubrics_app.versions import Author

from ..models import Action, Complaint, Decision, Run
from ..results.decisions import case_digest, decisions_in_force, unless_shown
from ..results.ledger import Ledger, ledger_of
from ..results.storage import Row, load_rows
from .carry_forward import pass_on
from .locked_result import LockedResult, metric_index, restore_votes, retire_votes

MAX_NOTE = 5_000
MOST_AT_ONCE = 100


@dataclass(frozen=True)
class Choice:
    action: Action
    note: str = ""
    status: str = ""
    rule: str = ""
    """For an overturn, the rule that should have fired."""
    reason: Complaint = Complaint.OTHER
    evidence: Span | None = None
    sampled: bool = False
    seen: str = ""
    """The result's `stamp` when it was shown. Without it, see `_refuse_unseen`."""


def checked_note(note: str) -> str:
    if len(note) > MAX_NOTE:
        raise InputError(_("A note may have at most %(most)s characters.") % {"most": MAX_NOTE})
    return storable(note.strip())


def stamp(row: Row, elsewhere: Decision | None = None) -> str:
    """Names all that a reviewer was shown: the result, and any decision from another run."""
    summary = row.summary
    shown = digest(summary.status, summary.score, summary.review, elsewhere and elsewhere.pk)
    return f"{row.decision_id or 0}.{shown[:8]}"


def _refuse_unseen(subject: LockedResult, decision: Decision, choice: Choice) -> None:
    """Without a stamp, only another person's decision that this run does not show is unseen."""
    row = subject.row
    if choice.action == Action.UNDO:  # It needs only the decision, whatever the judge said since.
        is_stale = choice.seen.partition(".")[0] not in ("", str(row.decision_id or 0))
    else:
        elsewhere = unless_shown(decision.previous, subject.decision)
        is_stale = choice.seen not in ("", stamp(row, elsewhere))
        if elsewhere and (is_stale or (not choice.seen and elsewhere.author != decision.author)):
            raise Conflict(_("This case was decided elsewhere. Read that decision first."))
    if is_stale:
        raise Conflict(_("This result changed while you were reading it. Look at it again."))


def decide(run: Run, position: int, metric_key: str, choice: Choice, author: Author) -> Decision:
    with ledger_of(run.pk, alone=True) as ledger:
        return decide_in(ledger, position, metric_key, choice, author)


def decide_in(
    ledger: Ledger, position: int, metric_key: str, choice: Choice, author: Author
) -> Decision:
    """For several decisions in one transaction, whose ledger is held `alone`."""
    subject = LockedResult.load(ledger, position, metric_key)
    note = checked_note(choice.note)
    metric, case = subject.plan.ladder.metric, case_digest(subject.case, subject.plan)
    decision = Decision(
        case_digest=case,
        metric_digest=metric.digest,
        action=choice.action,
        note=note,
        sampled=choice.sampled or subject.is_sampled,
        previous=decisions_in_force([(metric.digest, case)])[0],
        run=ledger.run,
        position=position,
        case_key=subject.case.id,
        metric=metric_key,
        judged_status=subject.row.summary.judged_status,
        author=author,
    )
    _refuse_unseen(subject, decision, choice)
    _ACTIONS[choice.action](subject, decision, choice)
    pass_on(subject, decision)
    return decision


def _confirm(subject: LockedResult, decision: Decision, _choice: Choice) -> None:
    summary = subject.row.summary
    if summary.score is None:
        raise InputError(_("An undecided result cannot be confirmed. Overturn it to settle it."))
    if summary.review == ReviewState.OVERTURNED and not subject.is_waived:
        raise InputError(_("This result is already overturned. Undo that to confirm the verdict."))
    decision.status, decision.score = summary.status, summary.score
    decision.fired = summary.fired
    decision.save()


def _overturn(subject: LockedResult, decision: Decision, choice: Choice) -> None:
    plan, summary = subject.plan, subject.row.summary
    score, decision.fired = _chosen_score(subject, choice)
    if score == summary.score and (not choice.rule or decision.fired & summary.fired):
        if summary.review in SETTLED:
            raise InputError(_("That is the result already, so nothing was changed."))
        raise InputError(_("That is the result already. Confirm it instead."))
    decision.status, decision.score = plan.ladder.status(score).value, score
    overruled = _checks_overruled(plan, score)
    was_passed_over = not plan.needs_judge and not subject.is_waived
    if overruled and was_passed_over and plan.waive(overruled, score).needs_judge:
        decision.waived = overruled
    if choice.evidence:
        case = scoped(subject.case, subject.plan.ladder.metric.scope)
        decision.evidence_start, decision.evidence_end = checked_evidence(choice.evidence, case)
    decision.save()


def _checks_overruled(plan: Plan, score: int) -> int:
    """The set of checks that fired, and would give a lower score than the reviewer's."""
    return sum(rung.bit for rung in plan.ladder.among(plan.fired) if rung.rule.score < score)


def _chosen_score(subject: LockedResult, choice: Choice) -> tuple[int, int]:
    """The score that the reviewer asks for, and the rule that gives it."""
    ladder, summary = subject.plan.ladder, subject.row.summary
    metric, status = ladder.metric, choice.status
    if choice.rule:
        if choice.rule not in (rung.rule.key for rung in ladder.among(summary.applied)):
            raise InputError(_("No rule “%(rule)s” applies to this case.") % {"rule": choice.rule})
        score = metric.rule(choice.rule).score
        if status and status != ladder.status(score):
            raise InputError(
                _("That rule does not give the status %(status)s.") % {"status": status}
            )
        return score, ladder.bit(choice.rule)
    # The verdict from before review never changes, so a request sent twice means the same twice.
    if not status and not metric.is_scored and summary.judged_score is not None:
        status = Status.FAIL if summary.judged_status == Status.PASS else Status.PASS
    if status == Status.PASS:
        return metric.top_score, 0
    if status != Status.FAIL:
        raise InputError(_("Give the status, PASS or FAIL, or the rule that should have fired."))
    failing = [r for r in ladder.among(summary.applied) if r.rule.score < metric.passing_score]
    if len({rung.rule.score for rung in failing}) != 1:
        raise InputError(_("Give the rule that should have fired, since it sets the score."))
    return failing[0].rule.score, failing[0].bit if len(failing) == 1 else 0


def checked_evidence(evidence: Span, case: Case) -> Span:
    if not 0 <= evidence.start < evidence.end <= len(case.output):
        raise InputError(_("The evidence must be a part of the output."))
    if case.scope == "output":
        return evidence
    start, end = evidence
    if not any(part.start <= start and end <= part.end for part in segments_of(case)):
        raise InputError(_("The evidence must lie inside one reply or one call."))
    return evidence


def _invalidate(subject: LockedResult, decision: Decision, choice: Choice) -> None:
    """It ends what was decided on this very result, and leaves alone what was decided elsewhere."""
    if not subject.open_plan.needs_judge:
        raise InputError(_("Code decided this result. It can be overturned, but not invalidated."))
    if not any(subject.votes):
        raise InputError(_("This result is already waiting for the judge."))
    decision.reason = choice.reason
    if subject.decision and subject.is_waived:
        waiver = subject.decision
        decision.score, decision.fired, decision.waived = waiver.score, waiver.fired, waiver.waived
    decision.save()
    retire_votes(subject.ledger.run, decision.position, decision)
    if not decision.waived:
        made_here = Decision.objects.like(decision).filter(
            run=decision.run, position=decision.position
        )
        made_here.settling().update(retired_by=decision)


def _undo(subject: LockedResult, decision: Decision, _choice: Choice) -> None:
    if not (undone := subject.decision):
        raise InputError(_("There is no decision to undo."))
    decision.save()
    taken_back = [undone]
    if undone.waived and undone.action == Action.OVERTURN:
        # With the check back in force, no verdict is left behind it to be invalid.
        later = Decision.objects.like(undone).filter(pk__gt=undone.pk, retired_by=None)
        taken_back += later.filter(action=Action.INVALIDATE).order_by("-pk")
    for each in taken_back:
        Decision.objects.filter(pk=each.pk).update(retired_by=decision)
        Decision.objects.filter(retired_by=each).update(retired_by=None)
        if each.action == Action.INVALIDATE and each.run:
            retire_votes(each.run, each.position, decision)
            restore_votes(each.run, each)


_ACTIONS = {
    Action.CONFIRM: _confirm,
    Action.OVERTURN: _overturn,
    Action.INVALIDATE: _invalidate,
    Action.UNDO: _undo,
}


class Pick(NamedTuple):
    position: int
    metric: str
    seen: str = ""


def confirm_all(run: Run, picks: Sequence[Pick], note: str, author: Author) -> dict[Pick, str]:
    """Gives those that were left as they are, each with the reason."""
    refused = {}
    with ledger_of(run.pk, alone=True) as ledger:
        for pick in picks:
            choice = Choice(Action.CONFIRM, note, seen=pick.seen)
            try:
                if not _is_done(ledger, pick, note, author):
                    decide_in(ledger, pick.position, pick.metric, choice, author)
            except InputError as error:
                refused[pick] = str(error)
    return refused


def _is_done(ledger: Ledger, pick: Pick, note: str, author: Author) -> bool:
    """By this very confirmation: on a copy of the case, or when it was first sent."""
    place = pick.position, metric_index(ledger.run, pick.metric)
    if ledger.pending_row(*place):
        return True
    row = load_rows(ledger.run, [pick.position]).get(place)
    same = Decision.objects.filter(action=Action.CONFIRM, author=author, note=checked_note(note))
    return bool(row and row.decision_id and same.filter(pk=row.decision_id).exists())
