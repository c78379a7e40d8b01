"""One line for a result: the violating words in their context, or else what there is to say."""

from typing import NamedTuple

from rubrics_app.engine.case import Span, well_formed
from rubrics_app.engine.standing import ReviewState, Standing
from rubrics_app.engine.verdict import Status

from ..explaining import ExplainedResult

BEFORE = 32
LONGEST = 140


class Excerpt(NamedTuple):
    rule: str = ""
    before: str = ""
    quote: str = ""
    after: str = ""
    why: str = ""


def is_notable(standing: Standing) -> bool:
    """Whether there is anything to show but the output."""
    is_quiet = standing.status in (Status.PASS, Status.SKIPPED) and not standing.fired
    return not is_quiet or standing.review == ReviewState.OVERTURNED


def is_overruled(result: ExplainedResult) -> bool:
    """The verdict's reasons are not the result's. A carried confirmation can do this too."""
    standing, outcome = result.standing, result.explanation.outcome
    is_other = standing.score != outcome.score or standing.fired & ~outcome.fired
    return standing.review == ReviewState.OVERTURNED or bool(result.decision and is_other)


def excerpt_of(result: ExplainedResult | None, output: str, rule: str = "") -> Excerpt:
    """`rule` is the one to show, if it fired."""
    if result is None or not is_notable(result.standing):
        return Excerpt(after=clipped(output))
    fired = result.fired_rules
    rule = rule if rule in fired else next(iter(fired), "")
    if violations := result.violations:
        shown = next((each for each in violations if each.rule == rule), violations[0])
        return _in_context(shown.rule, output, shown.span)
    note = result.decision and result.decision.note
    if not note and is_overruled(result):
        return Excerpt(rule, after=clipped(output))
    return Excerpt(rule, why=clipped(note or result.explanation.rationale))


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
