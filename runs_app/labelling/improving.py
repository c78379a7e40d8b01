"""A judge's proposals to mend a rule where it differs from people, and how each one scores.

Proposals are made from one half of the labelled cases, and are draft tests on the other half.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import orjson
import pydantic
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import OuterRef, Q, Subquery
from django.utils.translation import gettext as _

from rubrics_app.drafts.edits import add_example, reword_rule
from rubrics_app.engine.case import Case
from rubrics_app.engine.checks.base import Strict
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.suggesting import Price, Request, price
from rubrics_app.engine.lint import lint_metric
from rubrics_app.engine.rubric import model as engine
from rubrics_app.engine.scopes import scoped
from rubrics_app.judges.models import Judge
from rubrics_app.versions import Author, snapshot_of

from ..datasets.case_labels import CaseLabel
from ..datasets.cases import load_cases
from ..execution.suggestions import Adviser, start
from ..lifecycle.launch import Settings, launch
from ..lifecycle.resume import cancel
from ..lifecycle.validation import check_cases
from ..models import Run, Suggestion
from ..results.explanation import explain_cases
from ..reviews.examples import as_sample
from ..trust.draft_labels import store_test_cases
from ..trust.draft_tests import (
    PROPOSAL,
    DraftTest,
    MetricOutcome,
    RunGroup,
    draft_test_runs,
    retire,
)
from ..trust.judged_results import OPPOSITE, labelled_results
from .labels import text_at

MOST_PROPOSALS = 3
MOST_WRONG_SHOWN, MOST_RIGHT_SHOWN = 12, 6
FEWEST_HELD_OUT, MOST_HELD_OUT = 5, 200
LONGEST_CASE_SHOWN = 12_000

_TASK = f"""\
A judge applies the rules of a metric to an assistant's answers. An `if` rule fails an answer when \
its condition holds, and an `unless` rule fails it when its condition does not. People labelled \
the same answers, and on some the judge differs from them. Propose up to {MOST_PROPOSALS} separate \
changes, each of which would by itself bring the judge closer to people on answers that you have \
not seen. A change names one rule that is written in words, and is one of:
- "wording": the rule's whole new condition in `wording`, with `case` 0. State one observable \
condition, in the language of the rule, with no vague word and no detail of a single case.
- "example": the number of a case in `case`, with `wording` empty. It is shown to the judge with \
the people's label as its right answer.
In `why`, say in one sentence what the judge misunderstood. Labels can be wrong too: if no change \
would help, propose none."""


class Labelled(NamedTuple):
    position: int
    label: str
    verdict: str


def _is_held_out(text_digest: str) -> bool:
    """True for half of all texts, so a case never changes sides."""
    return int(text_digest, 16) % 2 == 0


def _halves(run: Run, metric_key: str) -> tuple[list[Labelled], list[Labelled]]:
    """To learn from, and to score on."""
    cases = run.dataset.cases.filter(position=OuterRef("position"))
    results = labelled_results(run, metric_key).annotate(text=Subquery(cases.values("text")))
    rows = sorted(results.values_list("text", "position", "said", "judged_status"))
    distinct = {row[0]: Labelled(*row[1:]) for row in rows if row[2]}.items()
    learning = [case for text, case in distinct if not _is_held_out(text)]
    held_out = [case for text, case in distinct if _is_held_out(text)]
    return learning, held_out


def _plan(run: Run, metric_key: str) -> dict[str, Any]:
    latest = run.snapshot.rubric.latest_version()
    published = latest and latest.snapshot.definition.by_key.get(metric_key)
    if published and published.rules != run.rubric.by_key[metric_key].rules:
        raise InputError(_("This run's rules are not the published ones. Run those first."))
    learning, held_out = _halves(run, metric_key)
    wrong = [each for each in learning if each.verdict == OPPOSITE[each.label]]
    right = [each for each in learning if each.verdict == each.label]
    if not wrong:
        raise InputError(
            _("The half of the labels that proposals learn from has no disagreement. Label more.")
        )
    if len(held_out) < FEWEST_HELD_OUT:
        message = _("Too few labels to score a proposal on: %(count)s of the %(needed)s needed.")
        raise InputError(message % {"count": len(held_out), "needed": FEWEST_HELD_OUT})
    return {
        "run": run.pk,
        "metric": metric_key,
        "shown": wrong[:MOST_WRONG_SHOWN] + right[:MOST_RIGHT_SHOWN],
        "held_out": held_out[:MOST_HELD_OUT],
    }


class _Proposal(Strict):
    rule: str
    kind: Literal["wording", "example"]
    wording: str
    case: int
    why: str


class _Proposals(Strict):
    proposals: list[_Proposal]


def _request(run: Run, given: dict[str, Any]) -> Request[_Proposals, list[dict[str, Any]]]:
    metric = run.rubric.by_key[given["metric"]]
    index = run.rubric.index_of(metric.key)
    labels = {position: label for position, label, _verdict in given["shown"]}
    # Examples may be cases of the other half, and canaries too.
    rules = [
        rule.model_dump(include={"key", "when", "if_", "unless"}, by_alias=True, exclude_none=True)
        for rule in metric.rules
    ]
    material, examples = {"rules": _json(rules)}, []
    for position, case, results in explain_cases(run, sorted(labels), index):
        if result := results[index]:
            sample = as_sample(case, metric)
            examples.append(sample | {"status": labels[position]})
            said = CaseLabel.objects.filter(text=text_at(run.dataset, position))
            notes = [each.note for each in [*said, result.decision] if each and each.note]
            views = {
                "people_say": labels[position],
                "their_notes": notes,
                "judge_says": result.summary.judged_status,
                "its_reason": result.explanation.rationale,
            }
            material[f"case_{len(examples)}"] = f"{_json(views)}\n{_clipped(_json(sample))}"
    return Request(_TASK, material, _Proposals, partial(_verify, metric, examples))


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def _clipped(text: str) -> str:
    """The output comes last, so the middle goes."""
    half = LONGEST_CASE_SHOWN // 2
    return text if len(text) <= LONGEST_CASE_SHOWN else f"{text[:half]} […] {text[-half:]}"


def _verify(
    metric: engine.Metric, examples: list[dict[str, Any]], reply: _Proposals
) -> tuple[list[dict[str, Any]] | None, list[str]]:
    changes: list[dict[str, Any]] = []
    reasons, tried = [], [metric.model_dump()]
    known = {(each.rule, each.code) for each in lint_metric(metric)}
    for index, proposal in enumerate(reply.proposals[:MOST_PROPOSALS]):
        try:
            change = _change(metric, examples, proposal)
            changed = changed_metric(metric, change)
            for advice in lint_metric(changed):
                if (advice.rule, advice.code) not in known:
                    raise InputError(f"{advice.message} {advice.fix}")
            if changed.model_dump() in tried:
                raise InputError("It changes nothing, or repeats another proposal.")
        except (InputError, pydantic.ValidationError) as error:
            reasons.append(f"proposals.{index}: {error}")
        else:
            tried.append(changed.model_dump())
            changes.append(change)
    return None if reasons and not changes else changes, reasons


def _change(
    metric: engine.Metric, examples: list[dict[str, Any]], proposal: _Proposal
) -> dict[str, Any]:
    if proposal.rule not in [rule.key for rule in metric.rules if rule.text]:
        raise InputError("`rule` must be the key of a rule that is written in words.")
    change = {"rule": proposal.rule, "why": proposal.why.strip()[:1000]}
    if proposal.kind == "wording":
        return change | {"wording": proposal.wording.strip()}
    if not 1 <= proposal.case <= len(examples):
        raise InputError(f"`case` must be from 1 to {len(examples)}.")
    return change | {"example": examples[proposal.case - 1] | {"why": change["why"]}}


def changed_metric(metric: engine.Metric, change: dict[str, Any]) -> engine.Metric:
    data = metric.as_data()
    rule = next(each for each in data["rules"] if each["key"] == change["rule"])
    if "wording" in change:
        rule["if" if "if" in rule else "unless"] = change["wording"]
    else:
        rule.setdefault("examples", []).append(change["example"])
    return engine.Metric.model_validate(data)


def _held_out_cases(run: Run, given: dict[str, Any]) -> list[Case]:
    labels = {position: label for position, label, _verdict in given["held_out"]}
    cases = load_cases(run.dataset_id, list(labels))
    return [replace(case, labels={given["metric"]: labels[at]}) for at, case in cases.items()]


def price_of_proposals(run: Run, metric_key: str, judge: Judge) -> Price:
    """If it makes as many as it may, and no verdict is cached."""
    given, metric = _plan(run, metric_key), run.rubric.by_key[metric_key]
    cases = [scoped(case, metric.scope) for case in _held_out_cases(run, given)]
    trials = [(metric, case) for case in cases] * (MOST_PROPOSALS + 1)
    return price(judge.endpoint, _request(run, given), 150 * MOST_PROPOSALS, trials)


def _subject(run: Run, metric_key: str) -> str:
    return f"improve:{run.pk}:{metric_key}"


def propose(run: Run, metric_key: str, judge: Judge, author: Author) -> Suggestion:
    """Whoever asks the same while it is still being made or scored does not pay for it twice."""
    given = _plan(run, metric_key) | {"author": author and author.pk}
    latest = Improvement.latest(run, metric_key)
    if latest and (latest.suggestion.is_open or latest.is_running):
        earlier = latest.suggestion.given | {"author": given["author"]}
        if latest.suggestion.judge_id == judge.pk and json.dumps(earlier) == json.dumps(given):
            return latest.suggestion
    return start(_subject(run, metric_key), given, judge, author)


def _run_of(given: dict[str, Any]) -> Run:
    if not (run := Run.objects.filter(pk=given["run"]).first()):
        raise InputError(_("This run has been deleted."))
    return run


def propose_and_score(adviser: Adviser, given: dict[str, Any]) -> dict[str, Any]:
    """It ends once the draft tests are launched. Workers run those like any other."""
    changes = adviser.ask(_request(_run_of(given), given))
    run = _run_of(given)  # Scores for a run that was deleted meanwhile could never be seen.
    if not changes:
        return {"proposals": [], "runs": []}
    rubric, metric = run.snapshot.rubric, run.rubric.by_key[given["metric"]]
    metrics = [metric, *(changed_metric(metric, change) for change in changes)]
    definitions = [engine.Rubric(name=run.rubric.name, metrics=[each]) for each in metrics]
    author = User.objects.filter(pk=given["author"]).first()
    check = partial(check_cases, definitions[0])
    cases = store_test_cases(
        rubric, _held_out_cases(run, given), run.dataset.columns, author, check
    )
    settings = Settings([adviser.endpoint], labels={PROPOSAL: metric.key}, is_draft_test=True)
    earlier = list(draft_test_runs(rubric).filter(labels__key=PROPOSAL, labels__value=metric.key))
    with transaction.atomic():
        adviser.report("")
        if adviser.is_cancelled():
            raise InputError(_("Cancelled. Nothing was changed."))
        runs = [launch(snapshot_of(rubric, d), cases, settings, author=author) for d in definitions]
    for each in earlier:
        retire(each)
    return {"proposals": changes, "runs": [each.pk for each in runs]}


class ScoredProposal(NamedTuple):
    change: dict[str, Any]
    test: DraftTest
    outcome: MetricOutcome

    @property
    def is_better(self) -> bool:
        gains = len(self.outcome.fixed) > len(self.outcome.broken)
        return gains and not self.test.missed_canaries


@dataclass
class Improvement(RunGroup):
    """One asking, and the draft tests of what it proposed."""

    suggestion: Suggestion
    scoring_runs: list[Run]
    """The published metric's and then each proposal's, or none once any is deleted."""

    @classmethod
    def latest(cls, run: Run, metric_key: str, pk: int | None = None) -> "Improvement | None":
        found = Suggestion.objects.filter(subject=_subject(run, metric_key))
        if not (suggestion := found.filter(Q(pk=pk) if pk else Q()).last()):
            return None
        ids = (suggestion.result or {}).get("runs", [])
        runs = list(Run.objects.filter(pk__in=ids).select_related("snapshot").order_by("pk"))
        for used in runs:  # What is shown as spent includes the scoring. It is not saved.
            usage = used.usage_of()
            suggestion.tokens += usage["prompt_tokens"] + usage["completion_tokens"]
            if suggestion.cost is not None:
                suggestion.cost += used.cost
        return cls(suggestion, runs if len(runs) == len(ids) else [])

    @property
    def runs(self) -> list[Run]:
        return self.scoring_runs

    @property
    def changes(self) -> list[dict[str, Any]]:
        return (self.suggestion.result or {}).get("proposals", [])

    def scored(self) -> Iterator[ScoredProposal]:
        if self.runs and not self.unfinished:
            for change, run in zip(self.changes, self.runs[1:], strict=True):
                test = DraftTest(run, self.runs[0])
                yield ScoredProposal(change, test, test.outcomes()[0])

    def is_stale(self, run: Run) -> bool:
        """Whether a label that the scores rest on has changed."""
        given = self.suggestion.given
        now = {each.position: each.label for each in _halves(run, given["metric"])[1]}
        return any(now.get(position) != label for position, label, _verdict in given["held_out"])

    def stop(self) -> None:
        for run in self.runs:
            cancel(run)

    def accept(self, run: Run, index: int, author: Author) -> None:
        """Into the draft. Publishing stays a step of its own."""
        if not 0 <= index < len(self.changes):
            raise InputError(_("There is no such suggestion."))
        change, metric = self.changes[index], run.rubric.by_key[self.suggestion.given["metric"]]
        rubric, rule = run.snapshot.rubric, metric.rule(change["rule"])
        if "wording" in change:
            reword_rule(rubric, metric.key, rule.key, rule.text, change["wording"], author)
        else:
            add_example(rubric, metric.key, rule.key, change["example"], author)
