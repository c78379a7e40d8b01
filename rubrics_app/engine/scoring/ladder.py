"""Walk a metric's if-else ladder. Code picks the score; the judge only answers questions."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..case import Case
from ..checks import Found
from ..judging.questions import Question, Questionnaire, questions_of
from ..judging.verdict import Status, Verdict
from ..rubric.model import Metric, Rule
from ..scopes import ends_in_silence, scoped
from ..stored_messages import stored_message


class Rung(NamedTuple):
    bit: int
    """Sets of rules are integers, with one bit for each rule in the ladder's order."""
    rule: Rule
    question: Question | None


class Ladder:
    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        questions = questions_of(metric)
        self.rungs = [
            Rung(1 << index, rule, questions.get(rule.key))
            for index, rule in enumerate(metric.rules)
        ]
        self.judged = sum(rung.bit for rung in self.rungs if rung.question)
        self._questionnaires: dict[int, Questionnaire] = {}

    def plan(self, case: Case) -> "Plan":
        """Run the code checks, and see what they leave for the judge."""
        if cause := case.target_error:
            rungs = (r for r in self.rungs if r.rule.applies_to(case))
            return Plan(self, sum(rung.bit for rung in rungs), 0, {}, self.metric.top_score, cause)
        is_unanswered = self.metric.scope in ("replies", "conversation") and ends_in_silence(case)
        case = scoped(case, self.metric.scope)
        applied = fired = blank = 0
        found: dict[str, Found] = {}
        for bit, rule, _question in self.rungs:
            if not rule.applies_to(case):
                continue
            if rule.check:
                result = rule.check.evaluate(case, self.metric.seen_fields, rule.is_unless)
                if result is None:
                    blank |= bit
                    continue
                if result.holds is not None and result.holds != rule.is_unless:
                    fired |= bit
                if result.spans or result.note:
                    found[rule.key] = result
            elif rule.against not in (None, "output") and case.is_blank(rule.against or ""):
                blank |= bit
                continue
            applied |= bit
        unasked = {}
        for bit, rule, _question in self.among(blank) if blank else ():
            if missing := self._missing_field(rule, case, self._asks_judge(applied, fired)):
                note = stored_message("blank_field", field=missing)
                unasked[rule.key] = Found(None, [], note)
                if rule.if_blank == "fail":
                    fired |= bit
        if is_unanswered or case.is_blank("output"):
            return Plan(self, applied, 0, unasked, self.metric.lowest_score)
        return Plan(self, applied, fired, found | unasked, self.metric.top_score)

    def _asks_judge(self, applied: int, fired: int) -> bool:
        """Behind a failing check it is asked too, should a reviewer overturn that check."""
        judged = applied & self.judged
        passes_unread = self.metric.passing_score <= self.score(fired) <= self.score(judged)
        return bool(judged) and not passes_unread

    def _missing_field(self, rule: Rule, case: Case, judge_is_asked: bool) -> str:
        """The blank field that keeps a rule from being asked, or nothing if it is skipped."""
        blank = [name for name in self.metric.fields_compared(rule) if case.is_blank(name)]
        if rule.if_blank is None:
            if rule.check and rule.check.has_column_parameters:
                return ""
            if judge_is_asked:  # It is told that the field is empty, and answers other rules so.
                blank = [name for name in blank if name not in self.metric.seen_fields]
        return blank[0] if blank and rule.if_blank != "skip" else ""

    def questionnaire(self, applied: int) -> Questionnaire:
        judged = applied & self.judged
        if judged not in self._questionnaires:
            asked = dict.fromkeys(r.question for r in self.among(judged) if r.question)
            self._questionnaires[judged] = Questionnaire(self.metric, tuple(asked))
        return self._questionnaires[judged]

    def among(self, rules: int) -> list[Rung]:
        return [rung for rung in self.rungs if rung.bit & rules]

    def bit(self, rule_key: str) -> int:
        return next(rung.bit for rung in self.rungs if rung.rule.key == rule_key)

    def score(self, fired: int) -> int:
        """The first rule that fires gives the score."""
        if not fired:
            return self.metric.top_score
        return self.metric.rules[(fired & -fired).bit_length() - 1].score

    def status(self, score: int) -> Status:
        return Status.PASS if score >= self.metric.passing_score else Status.FAIL


@dataclass(slots=True)
class Plan:
    """Where a case stands on a ladder before any judge is asked."""

    ladder: Ladder
    applied: int
    """The rules that are checked, or put to the judge."""
    fired: int
    found: dict[str, Found]
    """By rule. `holds` is None for one that a blank field kept from being asked."""
    ceiling: int
    """The best score allowed whatever the rules say. A blank output has the lowest."""
    target_error: str = ""
    """Why there is no output to judge."""
    blank: int = field(init=False, default=0)
    """The rules that a blank field kept from being asked, and that are not skipped."""
    unknown: int = field(init=False, default=0)
    """Those of them that leave the result undecided. The others fire."""
    low: int = field(init=False)
    high: int = field(init=False)
    """With `low`, the range of scores that is still open."""
    needs_judge: bool = field(init=False)

    def __post_init__(self) -> None:
        ladder = self.ladder
        for key, found in self.found.items():
            if found.holds is None:
                self.blank |= ladder.bit(key)
                if ladder.metric.rule(key).if_blank != "fail":
                    self.unknown |= ladder.bit(key)
        self.applied &= ~self.blank
        self.low = self.high = min(self.ceiling, ladder.score(self.fired))
        self.needs_judge = False
        if self.target_error:
            self.low = ladder.metric.lowest_score
        elif judged := self.applied & ladder.judged:
            self.low = min(self.high, ladder.score(judged))
            self.needs_judge = self.low < self.high
        if self.unknown:
            self.low = min(self.low, ladder.score(self.unknown))

    @property
    def questionnaire(self) -> Questionnaire:
        return self.ladder.questionnaire(self.applied)

    def waive(self, checks: int, ceiling: int) -> "Plan":
        """Set aside checks that a reviewer overturned, so that the rules behind them are judged."""
        return replace(self, fired=self.fired & ~checks, ceiling=ceiling)

    def fired_by(self, verdict: Verdict) -> int:
        """The judged rules that a valid verdict fires."""
        return sum(
            bit
            for bit, rule, question in self.ladder.rungs
            if question
            and bit & self.applied
            and question.key in verdict.findings
            and verdict.findings[question.key].fires(rule)
        )

    def flipped_in(self, verdict: Verdict) -> bool:
        """Whether a rule fired in an invalid attempt and not in the final one."""
        if not (claims := verdict.claims):
            return False
        return any(
            question and question.key in claims and rule.is_enough(claims[question.key])
            for _bit, rule, question in self.ladder.among(self.applied & ~self.fired_by(verdict))
        )
