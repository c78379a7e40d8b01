"""Results for a list, each with one line of evidence: the violating words in their context."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db.models import Q

from rubrics_app.engine.case import Case, Span, well_formed
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import Status
from rubrics_app.engine.scopes import segments_of
from rubrics_app.engine.scoring.explanation import Explanation
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.engine.scoring.votes import CastVotes, ResultSummary, ReviewState
from rubrics_app.engine.stored_messages import translated
from rubrics_app.engine.turns import ToolCall, read_call
from rubrics_app.engine.values import JSON, as_text

from ..models import Decision, Run
from .explanation import ExplainedResult
from .storage import Place, Row, no_votes, read_votes

BEFORE = 32
LONGEST = 140
_ARGUMENTS = '"arguments": '
_CALL_KEYS = {"function", "functionCall", "function_call", "arguments", "args", "input"}


class Excerpt(NamedTuple):
    rule: str = ""
    before: str = ""
    quote: str = ""
    after: str = ""
    why: str = ""


def is_notable(summary: ResultSummary) -> bool:
    """Whether there is anything to show but the output."""
    is_quiet = summary.status in (Status.PASS, Status.SKIPPED) and not summary.fired
    return not is_quiet or summary.review == ReviewState.OVERTURNED


def is_overruled(result: ExplainedResult) -> bool:
    """The verdict's reasons are not the result's. A carried confirmation can do this too."""
    summary, outcome = result.summary, result.explanation.outcome
    is_other = summary.score != outcome.score or summary.fired & ~outcome.fired
    return summary.review == ReviewState.OVERTURNED or bool(result.decision and is_other)


def excerpt_of(result: ExplainedResult | None, output: str, rule: str = "") -> Excerpt:
    """`rule` is the one to show, if it fired. `output` is shown where nothing is quoted."""
    if result is None or not is_notable(result.summary):
        return Excerpt(after=clipped(output))
    fired = result.fired_rules
    rule = rule if rule in fired else next(iter(fired), "")
    if violations := result.violations:
        shown = next((each for each in violations if each.rule == rule), violations[0])
        return quoted(result.explanation.case, shown.span, shown.rule)
    note = result.decision and result.decision.note
    if not note and is_overruled(result):
        return Excerpt(rule, after=clipped(output))
    return Excerpt(rule, why=clipped(note or short_reason(result.explanation)))


def short_reason(explanation: Explanation) -> str:
    """For one line beside a rule's key: what a check found, without what it requires."""
    if explanation.outcome.score is not None:
        for step in explanation.fired_steps[:1]:
            found = explanation.plan.found.get(step.rule.key)
            if step.rule.check and step.rule.is_unless and found and found.note:
                return translated(found.note).replace("`", "")
    return explanation.rationale


def readable_input(case: Case) -> str:
    """A chat's input is a transcript. One line has room for what the user said first."""
    text = case.text("input")
    if case.messages and text.startswith("user: "):
        return text.removeprefix("user: ").partition("\n\nassistant: ")[0]
    return text


def readable_output(case: Case) -> str:
    """In a chat's output, each call is a line of its provider's JSON. The chat is not read."""
    if not case.messages:
        return case.output
    return "\n".join(map(_readable_line, case.output.split("\n")))


def _readable_line(line: str) -> str:
    try:
        given = JSON.decode(line) if line.startswith('{"') else {}
    except (ValueError, RecursionError, InputError):
        return line
    if _CALL_KEYS.isdisjoint(given) or not (call := read_call(given)).name:
        return line
    return f"→ {call.name} {as_text(call.arguments or '')}"


def quoted(case: Case, span: Span, rule: str = "") -> Excerpt:
    """A scope's text joins turns that did not follow each other, so the context stops there."""
    segments = segments_of(case) if case.segments else ()
    own = next(
        (each for each in segments if each.start <= span.start <= span.end <= each.end), None
    )
    if own is None:
        return _in_context(rule, case.output, span)
    start, end, tool = own.start, own.end, ""
    if isinstance(call := case.messages[own.turn].parts[own.part], ToolCall):
        arguments = case.output.index(_ARGUMENTS, start) + len(_ARGUMENTS)
        if arguments <= span.start and span.end < end:
            start, end, tool = arguments, end - 1, f"→ {clipped(call.name, 40)} "
    excerpt = _in_context(rule, case.output[start:end], Span(span.start - start, span.end - start))
    return excerpt._replace(before=tool + excerpt.before)


def _in_context(rule: str, text: str, span: Span) -> Excerpt:
    before = text[max(0, span.start - BEFORE) : span.start]
    if not before.isascii():  # Hangul is twice as wide.
        before = before[-BEFORE // 2 :]
    if len(before) < span.start:
        _cut_word, space, whole_words = before.partition(" ")
        before = f"…{whole_words if space and whole_words else before}"
    quote = clipped(text[span.start : span.end])
    return Excerpt(rule, _shown(before), quote, clipped(text[span.end : span.end + LONGEST + 1]))


def clipped(text: str, longest: int = LONGEST) -> str:
    return _shown(text[:longest]) + ("…" if len(text) > longest else "")


def _shown(text: str) -> str:
    return well_formed(text).replace("\0", "\ufffd")


def skim(run: Run, cases: Mapping[int, Case], rows: Sequence[Row]) -> dict[Place, ExplainedResult]:
    """Where the votes all agree, a result holds only the one that gave its score."""
    ladders = [Ladder(metric) for metric in run.rubric.metrics]
    decisions = Decision.objects.in_bulk({row.decision_id for row in rows} - {None})
    stored = _stored_votes(run, rows) if rows and run.judges else {}

    def explained(row: Row) -> ExplainedResult:
        cast = stored.get((row.position, row.metric)) or no_votes(run)
        votes = cast if _is_contested(row) or not cast else [cast[_middle(run)]]
        decision = decisions.get(row.decision_id)
        return ExplainedResult(row, cases[row.position], ladders[row.metric], votes, decision)

    return {(row.position, row.metric): explained(row) for row in rows}


def _is_contested(row: Row) -> bool:
    summary = row.summary
    return summary.split or summary.overruled or bool(summary.unstable) or row.reopened


def _middle(run: Run) -> int:
    """Among equal votes, the lower median."""
    return (run.votes_asked - 1) // 2


def _stored_votes(run: Run, rows: Sequence[Row]) -> dict[Place, CastVotes]:
    judge, repeat = divmod(_middle(run), run.repeats)
    positions: dict[tuple[int, bool], list[int]] = {}
    for row in rows:
        positions.setdefault((row.metric, _is_contested(row)), []).append(row.position)
    wanted = Q()
    for (metric, is_contested), at in positions.items():
        slots = Q() if is_contested else Q(judge=judge, repeat=repeat)
        wanted |= Q(slots, metric=metric, position__in=at)
    votes = run.votes.filter(wanted, position__in={row.position for row in rows}, retired_by=None)
    return read_votes(run, votes)
