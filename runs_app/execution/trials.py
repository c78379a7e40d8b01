"""Try it: judge a few cases under a draft, exactly as a run would, and store nothing."""

import asyncio
import json
import select
import socket
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from django.http import HttpRequest
from django.utils.translation import gettext as _

from rubrics_app.drafts.publishing import definition_of, metric_definition
from rubrics_app.drafts.tree import Node
from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.prompt import Prompt
from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.llm.endpoint import Endpoint, Message
from rubrics_app.engine.rubric.model import Metric, Rubric
from rubrics_app.engine.scoring.canaries import Sample, samples_of
from rubrics_app.engine.scoring.explanation import Explanation
from rubrics_app.engine.scoring.ladder import Ladder, Plan
from rubrics_app.engine.scoring.votes import Outcome

from .calls import Caller, JudgeCaller, Work, new_runner
from .jobs import Call

TURN_SECONDS = 0.03


# Prompts are most of a result's weight, so those past this many characters are left out.
_PROMPT_BUDGET = 60_000


@dataclass(frozen=True)
class Trial:
    explanation: Explanation
    verdict: Verdict | None
    messages: list[Message]
    """With `schema`, what was sent. Both are empty where code alone decided."""
    schema: str

    @property
    def outcome(self) -> Outcome:
        return self.explanation.outcome

    def fired(self, rule_key: str) -> bool | None:
        """Whether this very rule fired, whatever the others did. None if that is not known."""
        plan = self.explanation.plan
        bit = plan.ladder.bit(rule_key)
        if not bit & plan.ladder.judged & plan.applied:
            return bool(bit & plan.fired)
        return (
            bool(bit & plan.fired_by(self.verdict))
            if self.verdict and self.verdict.is_valid
            else None
        )


def try_cases(
    endpoint: Endpoint | None,
    trials: Sequence[tuple[Metric, Case]],
    always_ask: bool = False,
    is_cancelled: Callable[[], bool] = lambda: False,
    deliver: Callable[[Call], None] = lambda _call: None,
) -> list[Trial]:
    """With `always_ask`, judged rules are asked even where a check has settled the score."""
    plans = [(Ladder(metric).plan(case), case) for metric, case in trials]
    calls = [
        Call(Prompt([plan.questionnaire]), case)
        if plan.needs_judge or (always_ask and plan.questionnaire.questions)
        else None
        for plan, case in plans
    ]
    if asked := list(filter(None, calls)):
        if endpoint is None:
            raise InputError(_("Some rules are questions for a judge. Choose a judge."))
        make_calls(Caller(endpoint, uuid.uuid4().hex, deliver), asked, is_cancelled)
    return [_trial(plan, case, call) for (plan, case), call in zip(plans, calls, strict=True)]


def make_calls(
    caller: JudgeCaller[Work], calls: Sequence[Work], is_cancelled: Callable[[], bool]
) -> None:
    caller.queue.extend(calls)
    with new_runner() as runner:
        try:
            while caller.is_busy and not caller.unusable_because:
                if is_cancelled():
                    raise InputError(_("The trial was cancelled."))
                caller.prepare()
                runner.run(caller.advance())
                runner.run(asyncio.sleep(TURN_SECONDS))
            runner.run(caller.advance())
        finally:
            runner.run(caller.close())
            caller.leave()
    if caller.unusable_because:
        raise InputError(caller.unusable_because)


def _trial(plan: Plan, case: Case, call: Call | None) -> Trial:
    if call is None:
        return Trial(Explanation(case, plan, []), None, [], "")
    verdict = call.verdicts[plan.ladder.metric.key]
    sent = call.prompt.messages(case), call.prompt.schema.json.decode()
    return Trial(Explanation(case, plan, [verdict]), verdict, *sent)


@dataclass
class ShownTrial:
    trial: Trial
    sample: Sample | None = None
    has_prompt: bool = True

    @property
    def metric(self) -> Metric:
        return self.trial.explanation.plan.ladder.metric

    @property
    def as_stated(self) -> bool | None:
        """Whether a sample's rule did what the sample says. None if the judge did not decide."""
        if self.sample is None or (fired := self.trial.fired(self.sample.rule)) is None:
            return None
        return fired == self.sample.should_fire

    @property
    def invalid_attempts(self) -> int:
        verdict = self.trial.verdict
        return sum(bool(attempt.problems) for attempt in verdict.attempts) if verdict else 0

    @property
    def blank_fields(self) -> list[str]:
        return list(filter(self.trial.explanation.case.is_blank, self.metric.columns_read))

    @property
    def schema(self) -> str:
        return json.dumps(json.loads(self.trial.schema), indent=1)


def draft_metrics(tree: Node, wanted: str | None) -> list[Metric]:
    """All of them, or the one with this key or node id, even if the others are unfinished."""
    if wanted is None:
        return definition_of(tree).metrics
    for metric in tree.kept:
        if wanted in (metric.id, metric.key):
            return [metric_definition(tree, metric)]
    raise InputError(_("Choose one of the draft's metrics to try."))


def try_metrics(
    request: HttpRequest, endpoint: Endpoint | None, metrics: list[Metric], case: Case
) -> list[ShownTrial]:
    trials = try_cases(
        endpoint,
        [(metric, case) for metric in metrics],
        is_cancelled=partial(_has_hung_up, request),
    )
    return _within_budget([ShownTrial(trial) for trial in trials])


def try_samples(
    request: HttpRequest, endpoint: Endpoint | None, metric: Metric
) -> list[ShownTrial]:
    """Those that went wrong come first."""
    samples = list(samples_of(Rubric(name=metric.key, metrics=[metric])))
    trials = try_cases(
        endpoint,
        [(each.metric, each.case) for each in samples],
        always_ask=True,
        is_cancelled=partial(_has_hung_up, request),
    )
    results = map(ShownTrial, trials, samples)
    return _within_budget(sorted(results, key=lambda result: result.as_stated is True))


def _has_hung_up(request: HttpRequest) -> bool:
    """Cancel closes the connection, and calls that nobody waits for would still be billed."""
    if not (connection := request.META.get("gunicorn.socket")):
        return False
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    try:
        return bool(poll.poll(0)) and not connection.recv(1, socket.MSG_PEEK)
    except ConnectionError:
        return True


def _within_budget(results: list[ShownTrial]) -> list[ShownTrial]:
    spent = 0
    for result in results:
        result.has_prompt = spent < _PROMPT_BUDGET
        spent += 3 * len(result.trial.schema)  # It is indented and escaped.
        spent += sum(len(message["content"]) for message in result.trial.messages)
    return results
