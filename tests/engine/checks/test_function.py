"""The `function` check runs from a local rubric file, and from nowhere else."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from rubrics_app.engine.errors import InvalidRubric
from rubrics_app.engine.functions import functions_from
from rubrics_app.engine.rubric.files import parse_rubric
from rubrics_app.versions import store
from runs_app.lifecycle.launch import Settings, launch
from runs_app.lifecycle.resume import resume
from tests.support.chats import REFUND, checked, violations
from tests.support.runs import drained, jsonl, launch_run, make_dataset, report_of

from .rubrics import rubric_data

RULE = {"if": {"check": "function", "ref": "checks.py:overpaid"}}
CASES = [{"id": "a", "messages": REFUND}]
SOURCE = """
def overpaid(case):
    return any(call["arguments"].get("amount", 0) > 100 for call in case["tool_calls"])
"""


def outcome_of(function, scope="conversation", rule=RULE):
    with functions_from(lambda reference: function):
        return checked(scope, rule, REFUND)


def test_it_may_return_spans_of_the_scopes_text():
    result = outcome_of(lambda case: [(at := case["output"].index("400"), at + 3)])
    assert violations(result) == [(3, "400")]
    assert outcome_of(lambda case: []).outcome.status == "PASS"


@pytest.mark.parametrize("mode", ["if", "unless"])
@pytest.mark.parametrize(
    ("function", "said"),
    [
        (lambda case: case["absent"], "KeyError: 'absent'"),
        (lambda case: sys.exit(0), "SystemExit"),
        (lambda case: None, "not NoneType"),
        (lambda case: [(0, 10_000)], "is not a span"),
    ],
)
def test_a_fault_of_the_function_is_an_error(mode, function, said):
    result = outcome_of(function, rule={mode: RULE["if"]})
    assert (result.outcome.status, said in result.rationale) == ("ERROR", True)


@pytest.mark.parametrize("on_main_thread", [True, False])
def test_a_hung_function_is_an_error_and_is_given_up(on_main_thread):
    released, calls = threading.Event(), []

    def hangs(case):
        calls.append(case)
        while not released.is_set():
            with suppress(Exception):
                released.wait()

    def rationales():
        rule = {"if": RULE["if"] | {"timeout": 0.05}}
        with functions_from(lambda reference: hangs):
            results = [checked("conversation", rule, REFUND) for _case in range(4)]
        return [(result.outcome.status, result.rationale) for result in results]

    with ThreadPoolExecutor(1) as pool:
        *hung, given_up = rationales() if on_main_thread else pool.submit(rationales).result()
    released.set()
    assert all(status == "ERROR" and "within 0.05 seconds" in why for status, why in hung)
    assert (given_up[0], "3 times in a row" in given_up[1], len(calls)) == ("ERROR", True, 3)


def test_a_local_run_finds_it_beside_the_rubric(cli, tmp_path):
    folder = tmp_path / "evals"
    folder.mkdir()
    (folder / "rubric.json").write_text(json.dumps(rubric_data(RULE)))
    (tmp_path / "cases.jsonl").write_text(jsonl(CASES))
    missing = cli("run", "evals/rubric.json", "cases.jsonl")
    assert (missing.returncode, "rules[0].if.ref" in missing.stderr) == (2, True)
    (folder / "checks.py").write_text(SOURCE)
    assert cli("run", "evals/rubric.json", "cases.jsonl").returncode == 1
    by_name = cli("run", "Test", "cases.jsonl")
    assert (by_name.returncode, "A server never takes one" in by_name.stderr) == (2, True)


def test_a_server_takes_none_and_runs_none_that_a_local_run_stored(db):
    called = []
    with pytest.raises(InvalidRubric, match="A server never takes one"):
        parse_rubric(rubric_data(RULE))
    with functions_from(lambda reference: called.append):
        definition, run = parse_rubric(rubric_data(RULE)), launch_run(rubric_data(RULE), CASES)
    with pytest.raises(InvalidRubric, match="A server never takes one"):
        launch(store(definition), make_dataset(CASES), Settings())
    with pytest.raises(InvalidRubric, match="A server never takes one"):
        resume(run)
    [case] = report_of(drained(run))["cases"]
    assert (case["evaluation_metrics"]["m"]["final_status"], called) == ("ERROR", [])
