"""A judge drafts rules from a policy, or mends one. Each canary is tried before it is offered."""

import io
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from django.utils.translation import gettext as _

from rubrics_app.drafts.accepting import add_rules, replace_rule, sound_part
from rubrics_app.drafts.lost_text import now
from rubrics_app.drafts.storage import editing, typist_of
from rubrics_app.drafts.tree import Node
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.suggesting import Price, price
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.proposals.fixes import Fix
from rubrics_app.engine.proposals.policy import (
    LONGEST_POLICY,
    Name,
    PolicyDraft,
    Proposal,
    clean_policy,
    gaps,
    sentences,
    too_long,
)
from rubrics_app.engine.proposals.rules import TOKENS_FOR_A_RULE, Data, canary_of
from rubrics_app.engine.rubric.model import MAX_RULES, Metric, Rule
from rubrics_app.engine.scoring.canaries import BUILT_IN_CASE, built_in_plan, sample_case
from rubrics_app.engine.stored_messages import translated
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric
from rubrics_app.versions import Author

from ..datasets.reading.decoding import may_be_in, text_chunks
from ..models import Suggestion
from .suggestions import Adviser, start
from .trials import Trial

_LARGEST_FILE = 4 * LONGEST_POLICY


def read_policy(file: IO[bytes], encoding: str) -> str:
    """A file that is in UTF-8 is read as such, whichever encoding is named."""
    start = io.BytesIO(file.read(_LARGEST_FILE + 1))
    if start.getvalue().startswith((b"PK\x03\x04", b"%PDF-", b"\xd0\xcf\x11\xe0")):
        raise InputError(_("The policy is not plain text. Copy its text and paste that."))
    if len(start.getvalue()) > _LARGEST_FILE:
        raise too_long()
    encoding = encoding if may_be_in(start, "latin-1") else "utf-8"
    start.seek(0)
    return clean_policy("".join(text_chunks(start, encoding)))


def price_of_drafting(endpoint: Endpoint, policy: str) -> Price:
    """With a rule for each sentence, whose canary costs what the built-in one does."""
    rules = min(MAX_RULES, max(1, len(list(sentences(policy)))))
    canaries = [(built_in_plan().ladder.metric, BUILT_IN_CASE)] * rules
    return price(endpoint, PolicyDraft(policy).request(), rules * TOKENS_FOR_A_RULE, canaries)


def draft_from_policy(adviser: Adviser, given: Data) -> Data:
    draft = PolicyDraft(given["policy"])
    adviser.report(_("The judge is proposing rules…"))
    adviser.ask(draft.request())
    caught: dict[Name, Proposal] = {}
    if missed := _try_canaries(adviser, draft, caught):
        adviser.report(_("The judge is mending rules that missed their canaries…"))
        with suppress(InputError):  # What was caught already is worth having.
            adviser.ask(draft.request(missed))
            _try_canaries(adviser, draft, caught)
    left_out = [
        {"metric": metric, "rule": rule, "reason": each.reason}
        for (metric, rule), each in draft.left_out.items()
        if (metric, rule) not in caught
    ]
    if not caught:
        message = _("No proposed rule passed its checks. Try a more capable judge. %(reason)s")
        raise InputError(message % {"reason": "{metric}/{rule}: {reason}".format_map(left_out[0])})
    offered = sorted(caught.values(), key=lambda each: each.source)
    return {
        "proposals": [
            {"number": number, "metric": each.metric.as_data(), **each.source._asdict()}
            for number, each in enumerate(offered)
        ],
        "left_out": left_out,
        "gaps": [each._asdict() for each in gaps(draft.policy, [each.source for each in offered])],
    }


def _try_canaries(
    adviser: Adviser, draft: PolicyDraft, caught: dict[Name, Proposal]
) -> list[tuple[Proposal, str]]:
    """Add to `caught`, and give those that the judge passed, with its reasons."""
    new = {name: each for name, each in draft.proposals.items() if name not in caught}
    adviser.report(_("Trying the canaries…"))
    trials = adviser.try_cases([(each.metric, canary_of(each.rule)) for each in new.values()])
    missed = []
    for (name, proposal), trial in zip(new.items(), trials, strict=True):
        fired = trial.fired(proposal.rule.key)
        if fired:
            caught[name] = proposal
            continue
        draft.leave_out(name, _why_missed(trial, proposal.rule.key))
        if fired is False:
            missed.append((proposal, _why_missed(trial, proposal.rule.key)))
    return missed


def _why_missed(trial: Trial, key: str) -> str:
    verdict = trial.verdict
    if trial.fired(key) is False:
        said = [each.justification for each in verdict.findings.values()] if verdict else []
        return " ".join([_("It did not fire on its own canary."), *said])
    assert verdict is not None
    cause = translated(verdict.error) or verdict.attempts[-1].problems[0].reason.label
    return _("Its canary could not be tried. %(reason)s") % {"reason": cause}


def fix_of(metric: Node | None, key: str) -> Fix:
    """For a rule of a draft."""
    definition = sound_part(metric) if metric else None
    if definition is None or all(rule.key != key for rule in definition.rules):
        raise InputError(_("The draft has no finished rule “%(rule)s” there.") % {"rule": key})
    return Fix(definition, key)


def price_of_fix(endpoint: Endpoint, fix: Fix) -> Price:
    alone = fix.alone(fix.rule.as_data())
    samples = [sample_case(fix.rule, fields) for _group, _sample, fields in _samples(fix.rule)]
    trials = [(alone, case) for case in (BUILT_IN_CASE, *samples)]
    return price(endpoint, fix.request(), TOKENS_FOR_A_RULE, trials)


def given_for(fix: Fix) -> Data:
    """What `fix_rule` takes."""
    return {"metric": fix.metric.as_data(), "rule": fix.rule.key}


def fix_rule(adviser: Adviser, given: Data) -> Data:
    fix, missed = Fix(Metric.model_validate(given["metric"]), given["rule"]), ""
    for _try in range(2):
        adviser.report(_("The judge is rewording the rule…"))
        rules = adviser.ask(fix.request(missed))
        adviser.report(_("Trying the canaries…"))
        canaries = [(fix.alone(each.as_data()), canary_of(each)) for each in rules]
        trials = adviser.try_cases(canaries, always_ask=True)
        reasons = [
            _why_missed(trial, rule.key)
            for rule, trial in zip(rules, trials, strict=True)
            if not trial.fired(rule.key)
        ]
        if not reasons:
            return _with_old_samples(adviser, fix, rules)
        tried = {"rules": [each.as_data() for each in rules], "reasons": reasons}
        missed = json.dumps(tried, ensure_ascii=False)
    message = _("No proposed rule passed its checks. Try a more capable judge. %(reason)s")
    raise InputError(message % {"reason": reasons[0]})


def _samples(rule: Rule) -> list[tuple[str, Data, Data]]:
    """For each example and canary: its group, itself as a file states it, and its case's fields."""
    examples = [("examples", each.model_dump(), each.fields) for each in rule.examples]
    return examples + [("canaries", fields, fields) for fields in rule.canaries]


def _with_old_samples(adviser: Adviser, fix: Fix, rules: list[Rule]) -> Data:
    """An example or canary goes to each new rule that answers it as it states."""
    new, samples = [each.as_data() for each in rules], _samples(fix.rule)
    pairs, trials = [], []
    for rule, data in zip(rules, new, strict=True):
        for number, (_group, _sample, fields) in enumerate(samples):
            with suppress(InputError):  # It may lack a field that the new rule needs.
                alone = fix.alone(data | {"canaries": [fields]})
                trials.append((alone, sample_case(rule, fields)))
                pairs.append((data, number))
    kept = set()
    for (data, number), trial in zip(
        pairs, adviser.try_cases(trials, always_ask=True), strict=True
    ):
        group, sample, _fields = samples[number]
        should_fire = group == "canaries" or sample["status"] == "FAIL"
        if trial.fired(data["key"]) is should_fire:
            kept.add(number)
            if sample not in data.setdefault(group, []):
                data[group].append(sample)
    return {
        "rules": [Rule.model_validate(data).as_data() for data in new],
        "dropped": [each[1] for number, each in enumerate(samples) if number not in kept],
    }


def policy_subject(rubric: Rubric | None) -> str:
    return f"policy:{rubric.pk if rubric else ''}"


def fix_subject(rubric: Rubric, fix: Fix) -> str:
    return f"fix:{rubric.pk}:{fix.metric.key}/{fix.rule.key}"


def start_drafting(rubric: Rubric | None, policy: str, judge: Judge, author: Author) -> Suggestion:
    return start(policy_subject(rubric), {"policy": policy}, judge, author)


def start_fix(rubric: Rubric, fix: Fix, judge: Judge, author: Author) -> Suggestion:
    return start(fix_subject(rubric, fix), given_for(fix), judge, author)


def rule_to_fix(suggestion: Suggestion) -> Data:
    """As it stood when the judge was asked."""
    given = suggestion.given
    return next(rule for rule in given["metric"]["rules"] if rule["key"] == given["rule"])


def accept(
    rubric: Rubric, suggestion: Suggestion, numbers: Sequence[int] | None, author: Author
) -> Node:
    """Put a fix, or the proposals with these numbers, into the draft. None means all of them."""
    is_fix = suggestion.subject.startswith(f"fix:{rubric.pk}:")
    is_policy = suggestion.subject in (policy_subject(rubric), policy_subject(None))
    if suggestion.state != Suggestion.State.DONE or not (is_fix or is_policy):
        raise InputError(_("That suggestion holds no rules for this rubric."))
    result = suggestion.result
    # Whoever accepts a fix has just seen the rule that goes, as in an editor opened now.
    with editing(rubric, author, typist_of(author, page=now())) as draft:
        if is_fix:
            key = suggestion.given["metric"]["key"]
            return replace_rule(draft.tree, key, rule_to_fix(suggestion), result["rules"])
        offered = {each["number"]: each["metric"] for each in result["proposals"]}
        chosen = sorted(offered if numbers is None else numbers)
        if unknown := [number for number in chosen if number not in offered]:
            raise InputError(_("No proposal has the number %(number)d.") % {"number": unknown[0]})
        return add_rules(draft.tree, [offered[number] for number in chosen])
