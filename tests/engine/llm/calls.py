"""Puts cases to an endpoint through the real client, prompt and verifier."""

import asyncio

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.asking import ask
from rubrics_app.engine.judging.prompt import Prompt
from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.llm.client import Client
from rubrics_app.engine.llm.endpoint import EndpointUnusable
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.ladder import Ladder
from tests.support.programs import HUNG_SECONDS

KEY = "sk-test/0123456789+abcdef"
METRIC = Metric.model_validate({"key": "tone", "rules": [{"key": "rude", "if": "It is rude."}]})
PROMPT = Prompt([Ladder(METRIC).plan(Case("", {"output": "Hello."})).questionnaire])


async def verdict_of(client, output):
    verdict = Verdict()
    await ask(client, PROMPT, Case("", {"output": output}), {METRIC.key: verdict})
    return verdict


def judge_all(endpoint, outputs, key=KEY):
    """The client, and for each output a verdict or the EndpointUnusable that stopped it."""

    async def run():
        async with asyncio.timeout(HUNG_SECONDS), Client(endpoint, key) as client:
            calls = (verdict_of(client, output) for output in outputs)
            return client, await asyncio.gather(*calls, return_exceptions=True)

    client, results = asyncio.run(run())
    for result in results:
        if not isinstance(result, Verdict | EndpointUnusable):
            raise result
    return client, results


def judge_one(endpoint, output="Hello.", key=KEY):
    return judge_all(endpoint, [output], key)[1][0]


def many(count):
    return [f"Answer number {n}." for n in range(count)]


def all_valid(results):
    return all(isinstance(result, Verdict) and result.is_valid for result in results)
