"""A rule that draws lint, put into other words or replaced by a code check."""

import json
from typing import get_args

from ..checks.base import Strict
from ..checks.function import Function
from ..errors import InputError
from ..judging.suggesting import Request
from ..lint import Advice, lint_metric
from ..rubric.model import Metric, Rule
from ..translation import gettext as _
from .rules import (
    Data,
    ProposedRule,
    guide,
    metric_of,
    require_columns,
    require_sound,
    rule_data,
    settings_of,
)

# The other findings are mended in the metric's settings or its ladder.
FIXABLE = {"vague", "compound", "omission", "negative-unless", "placeholder", "free-check"}
MOST_REPLACEMENTS = 5
_CAN_BE_NAMED = get_args(ProposedRule.model_fields["against"].annotation)

_TASK = f"""\
You mend one rule that tests an assistant's output. The part named findings says what is wrong \
with it. Keep what its author meant, and its language, and test nothing more. Reply with one rule \
or, if it holds several conditions, with one rule for each, at most {MOST_REPLACEMENTS}. The first \
keeps the rule's key. A part named missed holds an earlier try, which did not fire on its canary.

Where the rule is against a field that you cannot name, such as system, write "nothing": code \
keeps that field. In other_fields give the canary's text for each field that the rule needs, \
besides its chat and context."""


class OtherField(Strict):
    name: str
    text: str


class MendedRule(ProposedRule):
    other_fields: list[OtherField]


class Replacement(Strict):
    rules: list[MendedRule]


def fixable_findings(metric: Metric, key: str) -> list[Advice]:
    return [each for each in lint_metric(metric) if each.rule == key and each.code in FIXABLE]


class Fix:
    def __init__(self, metric: Metric, key: str) -> None:
        self.findings = fixable_findings(metric, key)
        if not self.findings:
            raise InputError(_("Lint finds nothing in this rule that other words would mend."))
        self.metric, self.rule = metric, metric.rule(key)

    def request(self, missed: str = "") -> Request[Replacement, list[Rule]]:
        metric = {"scope": self.metric.scope, "sees": self.metric.sees}
        material = {
            "metric": json.dumps(metric, ensure_ascii=False),
            "rule": json.dumps(self.rule.as_data(), ensure_ascii=False),
            "findings": "\n".join(f"{each.message} {each.fix}" for each in self.findings),
        }
        material |= {"missed": missed} if missed else {}
        return Request(f"{_TASK}\n\n{guide()}", material, Replacement, self._verify)

    def alone(self, rule: Data) -> Metric:
        """The metric with only this rule. Raises InputError if the two do not fit."""
        return metric_of(settings_of(self.metric), [rule])

    def _verify(self, reply: Replacement) -> tuple[list[Rule] | None, list[str]]:
        if not 0 < len(reply.rules) <= MOST_REPLACEMENTS:
            return None, [_("Give from 1 to %(most)d rules.") % {"most": MOST_REPLACEMENTS}]
        # A function that the user wrote may stand beside the rule, but would not pass as proposed.
        beside = [each for each in self.metric.rules if not isinstance(each.check, Function)]
        place, rules = beside.index(self.rule), [each.as_data() for each in beside]
        known = {each.code for each in lint_metric(self.metric) if each.rule == self.rule.key}
        try:
            new = list(map(self._data, reply.rules))
            new[0]["key"] = self.rule.key
            rules[place : place + 1] = new
            metric = metric_of(settings_of(self.metric), rules)
            for rule in new:
                require_sound(metric, rule["key"], known - FIXABLE)
            require_columns(metric, self.metric.columns_read)
        except InputError as error:
            return None, [str(error)]
        return metric.rules[place : place + len(new)], []

    def _data(self, proposed: MendedRule) -> Data:
        """What the judge has no say in is carried over."""
        data = rule_data(proposed)
        others = {each.name: each.text for each in proposed.other_fields}
        data["canaries"] = [others | canary for canary in data["canaries"]]
        is_quoted = isinstance(data.get("if"), str)
        if is_quoted and self.rule.against and self.rule.against not in _CAN_BE_NAMED:
            data.setdefault("against", self.rule.against)
        kept = ["then", "tags", "source"]
        kept += ["quoted_over"] if is_quoted else []
        kept += ["if_blank"] if data.get("against") == self.rule.against else []
        return data | {name: value for name, value in self.rule.as_data().items() if name in kept}
