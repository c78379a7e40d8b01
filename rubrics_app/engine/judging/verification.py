"""The meta-evaluator: code checks the judge's answers, and above all each of its quotes."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, StrictBool, ValidationError

from ..case import Case, Span, well_formed
from ..checks.call_list import without_call_ids
from ..rubric.model import Rule
from ..scopes import OTHERS_FIELDS, narrowed, turn_at
from .questions import Questionnaire
from .quotes import Folded, closest_passage, fold, is_filler, overlap
from .replies import Members
from .verdict import AttemptProblem, Finding, Quote, Reason

# Part of the cache key. Raise it whenever a verdict that was valid might no longer be.
VERIFIER_VERSION = 2

_TURNS_NAMED = re.compile(r"(?:turns?|턴) ?(\d{1,6}(?:(?:,? and |, )\d{1,6})*)", re.IGNORECASE)


class Claim(BaseModel):
    violation_quote: str | None = None
    evidence_quote: str | None = None
    source_quote: str | None = None

    def quote(self, rule: Rule) -> str:
        return well_formed((self.evidence_quote if rule.is_unless else self.violation_quote) or "")


class RuleAnswer(BaseModel):
    applies: StrictBool | None = None
    justification: str
    violations: list[Claim] | None = None
    evidence: list[Claim] | None = None
    final_status: Literal["PASS", "FAIL"]


class Invalid(Exception):
    def __init__(self, reason: Reason, detail: str, quote: str = "") -> None:
        self.reason, self.detail, self.quote = reason, detail, quote


class Verifier:
    """Checks answers about one case, of which the judge was shown `fields`."""

    def __init__(self, case: Case, fields: Sequence[str]) -> None:
        self._said = without_call_ids(case)
        self.case = case if self._said.text == case.output else narrowed(case, self._said.text, 0)
        self.fields = fields
        self._folded: dict[str, Folded] = {}

    def verify(
        self, questionnaire: Questionnaire, answers: Any
    ) -> tuple[dict[str, Finding], list[AttemptProblem]]:
        """Findings for every question, or none and the reasons."""
        findings, problems = {}, []
        for question in questionnaire.questions:
            key = question.key
            try:
                findings[key] = self._finding(question.rule, _answer_to(question.rule, answers))
            except Invalid as why:
                problems.append(
                    AttemptProblem(reason=why.reason, rule=key, quote=why.quote, detail=why.detail)
                )
        return ({} if problems else findings), problems

    def _finding(self, rule: Rule, answer: RuleAnswer) -> Finding:
        status, applies = answer.final_status, not rule.when or bool(answer.applies)
        claims = (answer.evidence if rule.is_unless else answer.violations) or []
        quotes = []
        if status == "FAIL" and not applies:
            raise Invalid(Reason.CONTRADICTION, "You answered FAIL, with applies false.")
        if status != ("PASS" if rule.is_unless else "FAIL"):
            self._refuse_real_quotes(rule, claims, status)
        elif applies:
            quotes = self._proof(rule, claims, status, answer.justification)
        why = well_formed(answer.justification)
        return Finding(status=status, justification=why, applies=applies, quotes=quotes)

    def _refuse_real_quotes(self, rule: Rule, claims: list[Claim], status: str) -> None:
        for claim in claims:
            quote = claim.quote(rule)
            if not is_filler(quote) and self._find("output", quote):
                what = "evidence" if rule.is_unless else "a violation"
                detail = f"You quoted {what} and answered {status}. Only one can be right."
                raise Invalid(Reason.CONTRADICTION, detail, quote)

    def _proof(self, rule: Rule, claims: list[Claim], status: str, why: str) -> list[Quote]:
        if not claims:
            raise Invalid(Reason.NO_QUOTE, f"{status} needs a quote from the output.")
        pairs: dict[tuple[Span, Span | None], None] = {}
        unused: dict[str, Iterator[Span]] = {}
        for claim in claims:
            text = self._as_written("output", claim.quote(rule))
            # The same words given twice mean two places, where the output has them twice.
            if text not in unused:
                unused[text] = self._places(text, why)
            span = (
                next(unused[text], None)
                or self._find("output", text)
                or self._explain_missing(text)
            )
            pairs[span, self._source(rule.against, claim, span) if rule.against else None] = None
        return [self._stored(rule, span, source) for span, source in pairs]

    def _stored(self, rule: Rule, span: Span, source: Span | None) -> Quote:
        """With offsets into the stored output, which has the ids that the judge was not sent."""
        if source and rule.against == "output":
            source = self._said.span(*source)
        return Quote(span=self._said.span(*span), source=source)

    def _places(self, quote: str, why: str) -> Iterator[Span]:
        """In a chat, those in the turns that the justification names come first."""
        places = self._text("output").separate_places(quote)
        if not self.case.segments:
            return places
        named = {int(n) for listed in _TURNS_NAMED.findall(why) for n in re.findall(r"\d+", listed)}
        return iter(sorted(places, key=lambda span: turn_at(self.case, span.start) not in named))

    def _source(self, field: str, claim: Claim, violation: Span) -> Span:
        if self.case.segments and field in OTHERS_FIELDS:
            field = "conversation"
        text = self._as_written(field, well_formed(claim.source_quote or ""))
        span = self._find(field, text, [violation] if field == "output" else [])
        if span is None:
            detail = f"This source_quote {self._fault(text, field)}.{self._hint(text, field)}"
            raise Invalid(Reason.SOURCE_NOT_FOUND, detail, text)
        if field == "output" and (
            overlap(span, violation) or fold(text) == fold(claim.violation_quote or "")
        ):
            detail = "The two quotes must be different passages of the output."
            raise Invalid(Reason.SAME_PASSAGE, detail, text)
        if self.case.segments and field == "conversation":
            return self._latest_before(text, violation) or span
        return span

    def _latest_before(self, source: str, violation: Span) -> Span | None:
        """Tools repeat themselves, and the assistant went by what it had heard last."""
        latest, turn = None, turn_at(self.case, violation.start) or 0
        for place in self._text("conversation").places(source):
            if (turn_at(self.case, place.start, "conversation") or 0) > turn:
                break
            latest = place
        return latest

    def _as_written(self, field: str, quote: str) -> str:
        """Calls and results are JSON, and a judge may quote a string of theirs decoded."""
        if not self.case.segments or self._find(field, quote):
            return quote
        spellings = (json.dumps(quote, ensure_ascii=plain)[1:-1] for plain in (False, True))
        return next((each for each in spellings if self._find(field, each)), quote)

    def _explain_missing(self, quote: str) -> Span:
        if not quote.strip():
            raise Invalid(Reason.NO_QUOTE, "A quote is blank.")
        hint = self._hint(quote, "output")
        for name in self.fields:
            if name != "output" and self._find(name, quote):
                detail = f"This quote is from the {name}, not from the output.{hint}"
                raise Invalid(Reason.QUOTED_OTHER_FIELD, detail, quote)
        detail = f"This quote {self._fault(quote, 'output')}.{hint}"
        raise Invalid(Reason.QUOTE_NOT_FOUND, detail, quote)

    def _fault(self, quote: str, field: str) -> str:
        """Told that words which it can see are not there, a judge would only repeat them."""
        if self._text(field).crosses_parts(quote):
            return f"runs over more than one field of the {field}"
        if quote.strip() and fold(quote) in self._text(field).text:
            return f"begins or ends inside a number of the {field}"
        return f"is not in the {field}"

    def _hint(self, quote: str, field: str) -> str:
        passage = closest_passage(quote, self.case.text(field))
        return f" The closest passage of the {field} is: «{passage}»" if passage else ""

    def _find(self, field: str, quote: str, avoid: Sequence[Span] = ()) -> Span | None:
        return self._text(field).find(quote, avoid)

    def _text(self, field: str) -> Folded:
        if field not in self._folded:
            segments = (self.case.segments or {}).get(field)
            parts = None if segments is None else [Span(each.start, each.end) for each in segments]
            self._folded[field] = Folded(self.case.text(field), parts)
        return self._folded[field]


def _answer_to(rule: Rule, answers: Any) -> RuleAnswer:
    if not isinstance(answers, Members) or rule.key not in answers:
        raise Invalid(Reason.MISSING_RULE, "It has no answer.")
    given = answers[rule.key]
    repeats_a_field = isinstance(given, Members) and given.hidden
    if repeats_a_field or any(key == rule.key for key, _value in answers.hidden):
        raise Invalid(Reason.REPEATED_RULE, "It, or a field of it, is given twice.")
    try:
        answer = RuleAnswer.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "The answer"
        raise Invalid(Reason.WRONG_SHAPE, f"{place}: {first['msg']}.") from None
    if rule.when and answer.applies is None:
        raise Invalid(Reason.WRONG_SHAPE, "applies must be true or false.")
    return answer
