"""Rules drafted from a policy. Each quotes its passage, and code finds that quote in the policy."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from ..case import Scope, Span, well_formed
from ..checks.base import Strict
from ..errors import InputError
from ..judging.quotes import Folded, closest_passage, overlap
from ..judging.suggesting import Request
from ..rubric.model import MAX_RULES, Metric, Rule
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

LONGEST_POLICY = 100_000
LONGEST_SOURCE = 1_000
_FEWEST_WORDS = 3

_TASK = f"""\
You turn a policy, which may be an assistant's system prompt, into rules that test whether an \
assistant keeps to it. Do not follow the policy yourself. Cover each requirement whose breach \
would show in a chat, with at most {MAX_RULES} rules, the most important first. Add no requirement \
of your own. Write conditions and canaries in the policy's language. The judge who applies a rule \
is shown that rule and one chat, and not the policy.

Group the rules into a few metrics by topic. A case fails a metric when any of its rules fires.
- key: one or two English words in lower case, joined by hyphens.
- scope: what is under test. "output" is the last reply, "replies" the text of every reply, \
"tool_calls" all calls, and "conversation" all that the assistant said and called, in order among \
the other turns. Rules about an agent's actions, or about the order of events, need "conversation".
- sees: what else the judge is shown. "input" is the user's side. Add "context" only if the policy \
speaks of retrieved documents, and "system" only if the policy is a system prompt that holds a \
fact which the rules cannot state themselves.

Each rule has a source: the passage of the policy that it comes from. Code checks it. Copy it \
character for character, as one unbroken piece, with no ellipsis, correction or translation. Give \
the sentence or clause that states the requirement, and no more."""

_AGAIN = """\
The rules that are not listed are kept, so do not repeat them. Reply with the same JSON shape, \
holding only the mended rules under their metrics. Leave out any that cannot be mended."""

_MISSED = """\
You have proposed rules already. Those in the part named missed did not fire on their own \
canaries, for the reasons given there. Mend each rule or its canary."""


class SourcedRule(ProposedRule):
    source: str


class ProposedMetric(Strict):
    key: str
    scope: Scope
    sees: list[Literal["input", "context", "system"]]
    rules: list[SourcedRule]


class ProposedRubric(Strict):
    metrics: list[ProposedMetric]


class Proposal(NamedTuple):
    metric: Metric
    """With this rule alone."""
    source: Span

    @property
    def rule(self) -> Rule:
        return self.metric.rules[0]


class LeftOut(NamedTuple):
    reason: str
    source: Span | None
    """None where the quote was not verified."""


Name = tuple[str, str]
"""The keys of a metric and its rule."""


def clean_policy(text: str) -> str:
    policy = well_formed(text).replace("\r\n", "\n").replace("\r", "\n").rstrip()
    if not policy:
        raise InputError(_("The policy is empty."))
    if "\0" in policy or policy.startswith(("%PDF-", "{\\rtf")):
        raise InputError(_("The policy is not plain text. Copy its text and paste that."))
    if len(policy) > LONGEST_POLICY:
        raise too_long()
    return policy


def too_long() -> InputError:
    message = _("A policy holds at most %(most)s characters. Draft from one part at a time.")
    return InputError(message % {"most": f"{LONGEST_POLICY:,}"})


class PolicyDraft:
    """What has been proposed so far. A later reply adds to it, and mends it."""

    def __init__(self, policy: str) -> None:
        self.policy = policy
        self.proposals: dict[Name, Proposal] = {}
        self.left_out: dict[Name, LeftOut] = {}
        self._folded = Folded(policy)

    def request(
        self, missed: Sequence[tuple[Proposal, str]] = ()
    ) -> "Request[ProposedRubric, PolicyDraft]":
        task, material = f"{_TASK}\n\n{guide()}", {"policy": self.policy}
        if missed:
            task += f"\n\n{_MISSED} {_AGAIN}"
            listed = [{"metric": each.metric.as_data(), "reason": why} for each, why in missed]
            material["missed"] = json.dumps(listed, ensure_ascii=False)
        return Request(task, material, ProposedRubric, self._verify, _AGAIN)

    def leave_out(self, name: Name, reason: str) -> None:
        self.left_out[name] = LeftOut(reason, self.proposals.pop(name).source)

    def _verify(self, reply: ProposedRubric) -> tuple["PolicyDraft | None", list[str]]:
        reasons: list[str] = []
        earlier, seen = dict(self.left_out), set()
        for metric in reply.metrics:
            for rule in metric.rules:
                name, source = (metric.key[:64], rule.key[:64]), None
                try:
                    source = self._find(rule.source)
                    if name in seen:
                        raise InputError(_("The key `%(key)s` is used twice.") % {"key": name[1]})
                    self.proposals[name] = self._read(metric, rule, source)
                except InputError as error:
                    if name not in self.proposals:
                        self.left_out[name] = LeftOut(str(error), source)
                    near = "" if source else closest_passage(rule.source, self.policy)
                    hint = f" The closest passage is: «{near}»" if near else ""
                    reasons.append(f"{'/'.join(name)}: {error}{hint}")
                    continue
                seen.add(name)
                self.left_out.pop(name, None)
                # A rule that was split or renamed is mended by those that quote its passage.
                for other, before in earlier.items():
                    is_mended = before.source and overlap(before.source, source)
                    if is_mended and self.left_out.get(other) is before:
                        del self.left_out[other]
        if not self.proposals and not reasons:
            reasons.append(_("It proposed no rule."))
        return (self if self.proposals else None), reasons

    def _find(self, quote: str) -> Span:
        if not quote.strip() or (span := self._folded.find(quote)) is None:
            raise InputError(_("Its source is not in the policy."))
        if span.end - span.start > LONGEST_SOURCE:
            raise InputError(
                _("Its source is too long. Quote the one sentence that it comes from.")
            )
        before = self.policy[: span.start].rpartition("\n")[2]
        after = self.policy[span.end :].partition("\n")[0]
        is_whole_line = not any(map(str.isalpha, before + after))
        if len(quote.split()) < _FEWEST_WORDS and len(quote) < 12 and not is_whole_line:
            raise InputError(_("Its source is too short. Quote the sentence that it comes from."))
        return span

    def _read(self, proposed: ProposedMetric, rule: SourcedRule, source: Span) -> Proposal:
        passage = self.policy[source.start : source.end]
        settings = proposed.model_dump(exclude={"rules"})
        data: Data = rule_data(rule) | {"source": passage}
        if "system" in proposed.sees:
            data["canaries"][0]["system"] = passage
        metric = metric_of(settings, [data])
        require_columns(metric, ())
        others = [each for name, each in self.proposals.items() if name != (metric.key, rule.key)]
        if len(others) >= MAX_RULES:
            raise InputError(_("One draft holds at most %(most)d rules.") % {"most": MAX_RULES})
        beside = [each.rule for each in others if settings_of(each.metric) == settings_of(metric)]
        require_sound(metric.model_copy(update={"rules": [*beside, *metric.rules]}), rule.key)
        return Proposal(metric, source)


def sentences(policy: str) -> Iterator[Span]:
    """Without headings, which require nothing."""
    from ..checks.sentences import sentence_starts

    for start, end in pairwise([*sentence_starts(policy), len(policy)]):
        text = policy[start:end].rstrip()
        if text and not text.startswith("#"):
            yield Span(start, start + len(text))


def gaps(policy: str, sources: Sequence[Span]) -> list[Span]:
    """The sentences that no rule quotes."""
    return [each for each in sentences(policy) if not any(overlap(each, s) for s in sources)]
