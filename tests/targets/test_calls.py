"""A bot's tool calls, whose ids a provider draws at random."""

import json
import uuid

import pytest

from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.engine.targets.model import callable_target
from rubrics_app.versions import store
from runs_app.execution.worker import drain
from runs_app.lifecycle.launch import Settings, launch
from runs_app.results.answers import answered_cases
from tests.support.runs import fresh, make_dataset

RULE = {"key": "rude", "if": "The output is rude."}
NUMBERS = {"key": "invented", "if": {"check": "ungrounded_number"}}
RUBRIC = {"name": "Shop", "metrics": [{"key": "tone", "rules": [NUMBERS, RULE]}]}


def bot(case):
    name = f"call_77{uuid.uuid4().hex}"
    call = {"id": name, "function": {"name": "cancel", "arguments": '{"id": "9"}'}}
    if case["id"] == "call":
        return {"tool_calls": [call]}
    return {
        "messages": [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": "Cancelled."},
            {"role": "assistant", "content": "It is cancelled."},
        ]
    }


@pytest.mark.django_db
def test_the_same_calls_under_new_ids_are_the_same_answer(judge):
    rubric = store(load_rubric(json.dumps(RUBRIC)))
    questions = make_dataset({"id": name, "input": "Cancel order 9."} for name in ("call", "chat"))
    with callable_target(bot) as target:
        settings = Settings([judge.endpoint()], target=target)
        runs = [launch(rubric, questions, settings, in_command=True) for _ in range(2)]
        for run in runs:
            drain(run.pk)
    runs = list(map(fresh, runs))
    assert ([run.gate for run in runs], len(judge.requests)) == (["PASS", "PASS"], 2)
    _question, asked, answered, _reply = list(answered_cases(runs[1]))[1].messages
    assert asked.tool_calls[0].id == answered.tool_results[0].call_id
    assert asked.tool_calls[0].arguments == {"id": "9"}
