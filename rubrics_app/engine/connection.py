"""Tests an endpoint by having it judge one planted error, in the best output mode that works."""

import asyncio
from collections.abc import Mapping
from typing import get_args

from .judging.asking import ask
from .judging.prompt import Prompt
from .judging.verdict import Reason, Verdict
from .llm.client import Client
from .llm.endpoint import (
    CallFailed,
    ConnectionTest,
    Endpoint,
    Message,
    OutputMode,
    Reply,
    ReplySchema,
    describe_adjustment,
)
from .llm.failures import FailureKind
from .scoring.canaries import BUILT_IN_CASE, built_in_plan
from .stored_messages import translated
from .translation import gettext as _

PATIENCE = 120.0
_TRIES = 3
_MISSHAPEN = {Reason.NOT_JSON, Reason.MISSING_RULE, Reason.WRONG_SHAPE}


class _Impatient:
    """Someone is waiting, so this reports a failure instead of sitting out an outage."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.another_mode_may_work = True

    async def complete(self, messages: list[Message], schema: ReplySchema) -> Reply:
        for _try in range(_TRIES):
            outcome = await self._client.ask(messages, schema)
            if isinstance(outcome, Reply):
                return outcome
            failure = outcome
            if failure.kind is not FailureKind.PASSING:
                break
        self.another_mode_may_work = failure.kind in (FailureKind.PASSING, FailureKind.REJECTED)
        raise CallFailed(failure.cause)


async def try_endpoint(endpoint: Endpoint, key: str, headers: Mapping[str, str]) -> ConnectionTest:
    outcomes: list[ConnectionTest] = []
    try:
        async with asyncio.timeout(PATIENCE):
            for mode in get_args(OutputMode):
                in_mode = endpoint.model_copy(update={"output_mode": mode})
                outcome, go_on = await _try_mode(in_mode, key, headers)
                outcomes.append(outcome)
                if outcome.output_mode or not go_on:
                    break
    except TimeoutError:
        problem = _("The test took over %(seconds)d seconds. The model may still be loading.")
        outcomes.append(ConnectionTest(problem=problem % {"seconds": PATIENCE}))
    return max(outcomes, key=lambda outcome: (bool(outcome.output_mode), outcome.connected))


async def _try_mode(
    endpoint: Endpoint, key: str, headers: Mapping[str, str]
) -> tuple[ConnectionTest, bool]:
    verdict = Verdict()
    questionnaire = built_in_plan().questionnaire
    async with Client(endpoint, key, headers) as client:
        caller = _Impatient(client)
        verdicts = {questionnaire.metric.key: verdict}
        await ask(caller, Prompt([questionnaire]), BUILT_IN_CASE, verdicts)
    return _outcome_of(verdict, client), caller.another_mode_may_work


def _outcome_of(verdict: Verdict, client: Client) -> ConnectionTest:
    if verdict.error:
        return ConnectionTest(problem=translated(verdict.error))
    last = verdict.attempts[-1]
    outcome = ConnectionTest(
        connected=True,
        notes=[describe_adjustment(code) for code in sorted(client.adjustments)],
        seconds=last.seconds,
        tokens=last.prompt_tokens + last.completion_tokens,
    )
    if not any(problem.reason in _MISSHAPEN for problem in last.problems):
        outcome.output_mode = client.output_mode
    if not verdict.is_valid:
        problem = _("The model gave no valid verdict in %(attempts)d attempts. %(reason)s")
        reason = last.problems[0].reason.label
        outcome.problem = problem % {"attempts": len(verdict.attempts), "reason": reason}
        if last.problems[0].reason is Reason.CUT_OFF:
            outcome.problem += " " + _("Raise max_tokens: a model's thinking counts toward it.")
        return outcome
    (finding,) = verdict.findings.values()
    outcome.caught = finding.status == "FAIL"
    outcome.justification = finding.justification
    outcome.quotes = [
        BUILT_IN_CASE.output[quote.span.start : quote.span.end] for quote in finding.quotes
    ]
    if not outcome.caught:
        outcome.problem = _(
            "The model passed an answer that says 90 days where its source says 30."
        )
    return outcome
