"""What a run would ask of its judges, worked out before launch as the run itself would."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.suggesting import REPLY_TOKENS_FOR_A_QUESTION
from rubrics_app.engine.llm.tokens import estimate_prompt
from rubrics_app.engine.scoring.canaries import canaries_of
from rubrics_app.engine.scoring.votes import CastVotes
from rubrics_app.engine.targets.answers import Answer
from rubrics_app.engine.targets.questions import question_of
from rubrics_app.models import Snapshot

from ..datasets.cases import load_cases
from ..datasets.models import Dataset
from ..execution.canaries import is_due_again, state_of
from ..execution.jobs import BallotBox, Call, Job
from ..execution.planning import Planner
from ..models import Run
from ..results.answers import answered_case
from .launch import Settings, unsaved_run
from .validation import check_cases, check_settings

VOTES_IN_A_SAMPLE = 1000
FEWEST_CASES = 10
# An answer that a target has yet to give is taken to be this long, like any context.
WORDS_IN_AN_ANSWER = 100


@dataclass(frozen=True)
class RunEstimate:
    cases: int
    sampled: int
    """How many cases were looked at. With fewer than `cases`, the figures are scaled up."""
    calls: int = 0
    """Those still to be made, canaries included and retries not."""
    cached: int = 0
    """Further calls that the cache spares, or an identical case."""
    canary_calls: int = 0
    too_large: int = 0
    """Calls over their judge's largest prompt, which would end as ERROR."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    """None unless every judge has a price."""
    combined_saves: int = 0
    """Tokens fewer in a combined run than in a separate one, given what each has cached."""

    @property
    def is_sample(self) -> bool:
        return self.sampled < self.cases

    @property
    def needed(self) -> int:
        return self.calls + self.cached

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


def estimate(snapshot: Snapshot, dataset: Dataset, settings: Settings) -> RunEstimate:
    """Raises InputError where the launch would."""
    rubric = snapshot.definition
    check_settings(rubric, settings)
    check_cases(rubric, dataset, settings.target)
    if not rubric.is_judged:
        return RunEstimate(dataset.size, dataset.size, cost=0)
    run = unsaved_run(snapshot, dataset, settings)
    jobs = _sample_jobs(run)
    own = _estimate(run, jobs)
    if sum(metric.is_judged for metric in rubric.metrics) < 2:
        return own
    run.combined = not run.combined
    extra = _estimate(run, jobs).tokens - own.tokens
    return replace(own, combined_saves=extra if settings.combined else -extra)


def _sample_jobs(run: Run) -> list[list[Job]]:
    """One case from each of equal stretches. A fixed stride could fall in step with the file."""
    votes = run.votes_asked * sum(metric.is_judged for metric in run.rubric.metrics)
    count = min(run.size, max(FEWEST_CASES, VOTES_IN_A_SAMPLE // votes))
    edges = [run.size * step // count for step in range(count + 1)]
    pick = random.Random(0).randrange
    cases = load_cases(run.dataset_id, [pick(*stretch) for stretch in pairwise(edges)])
    planner = Planner(run)
    return [_jobs(planner, position, case) for position, case in cases.items()]


def _jobs(planner: Planner, position: int, case: Case) -> list[Job]:
    if target := planner.run.target:
        text = f"{position}{' word' * WORDS_IN_AN_ANSWER}"
        context = [text] if "context" in target.columns_given else None
        case = answered_case(target, question_of(case), Answer(output=text, context=context))
    plans = {at: ladder.plan(case) for at, ladder in enumerate(planner.ladders) if ladder.judged}
    if target:  # What the checks make of that text says nothing.
        plans = {at: plan.waive(plan.fired, plan.ceiling) for at, plan in plans.items()}
    return [Job(position, at, case, plan) for at, plan in plans.items() if plan.needs_judge]


def _estimate(run: Run, sample: list[list[Job]]) -> RunEstimate:
    planner = Planner(run)
    sample = [[replace(job, votes=CastVotes()) for job in of_case] for of_case in sample]
    for of_case in sample:
        planner.add_ballots(of_case)
    jobs = [job for of_case in sample for job in of_case]
    needed = len(planner.calls(jobs))
    planner.fill_from_cache(jobs)
    calls = _calls_left(planner, jobs)
    canaries_needed, canary_calls = _canary_calls(planner, calls)
    scale = run.size / len(sample)
    totals = _totals(run, [*calls, *canary_calls], scale)
    return RunEstimate(
        cases=run.size,
        sampled=len(sample),
        calls=round(len(calls) * scale) + len(canary_calls),
        cached=round((needed - len(calls)) * scale) + canaries_needed - len(canary_calls),
        canary_calls=len(canary_calls),
        too_large=round(totals["too_large"]),
        prompt_tokens=round(totals["prompt_tokens"]),
        completion_tokens=round(totals["completion_tokens"]),
        cost=totals["cost"] if run.is_priced else None,
    )


def _calls_left(planner: Planner, jobs: Sequence[Job]) -> list[Call]:
    """Without those that the cache answers, or that an identical case shares."""
    box = BallotBox(planner.run.repeats)
    for job in jobs:
        box.admit(job)
    return planner.calls(jobs)


def _canary_calls(planner: Planner, case_calls: Sequence[Call]) -> tuple[int, list[Call]]:
    """How many are needed, and those to be made."""
    run = planner.run
    called = {(ballot.judge, ballot.job.metric) for call in case_calls for ballot in call.ballots}
    needed, calls = 0, []
    for canary in canaries_of(run.rubric, len(run.judges), bool(run.second_judge)):
        if canary.judge is not None:
            jobs = planner.canary_jobs(canary, -1, {})
            own = next(job for job in jobs if run.rubric.metrics[job.metric].key == canary.metric)
            needed += len(own.ballots)
            left = _calls_left(planner, jobs)
            known = canary._replace(state=state_of(run, canary, own), cached=True)
            if is_due_again(run, known, lambda *place: place in called):
                left = planner.calls(planner.canary_jobs(canary._replace(fresh=True), -1, {}))
            calls += left
    return needed, calls


def _totals(run: Run, calls: Sequence[Call], case_scale: float) -> dict[str, float]:
    endpoints = run.all_endpoints
    totals = dict.fromkeys(("too_large", "prompt_tokens", "completion_tokens", "cost"), 0.0)
    for call in calls:
        endpoint = endpoints[call.ballots[0].judge]
        scale = 1 if call.ballots[0].job.is_canary else case_scale
        sent = estimate_prompt(call.prompt.messages(call.case))
        if endpoint.largest_prompt and sent > endpoint.largest_prompt:
            totals["too_large"] += scale
            continue
        received = REPLY_TOKENS_FOR_A_QUESTION * sum(
            len(each.questions) for each in call.prompt.questionnaires
        )
        totals["prompt_tokens"] += sent * scale
        totals["completion_tokens"] += received * scale
        totals["cost"] += endpoint.cost(sent, received) * scale
    return totals
