"""A judge that turns lazy cannot hide behind the cache, nor leave its verdicts there for good."""

import pytest

from runs_app.execution.worker import drain
from runs_app.lifecycle.resume import resume
from runs_app.models import Action
from runs_app.reviews.deciding import Choice, decide
from tests.fake_judge import MARKER, Delay, passes
from tests.support.runs import drained, fresh, launch_run, make_run

pytestmark = pytest.mark.django_db

RULE = {"key": "r", "if": "The output is wrong.", "canaries": [{"output": f"Cheese {MARKER}"}]}
RUBRIC = {"name": "R", "metrics": [{"key": "m", "sees": [], "rules": [RULE]}]}
GOOD, BAD = {"id": "good", "output": "Fine."}, {"id": "bad", "output": f"Wrong {MARKER}"}


def turn_lazy(judge, on_the_canary=None):
    judge.respond = lambda request: ("Cheese" in request.output and on_the_canary) or passes()


def test_old_catches_do_not_outvote_a_fresh_miss(judge):
    make_run(RUBRIC, [GOOD], judge, repeats=2)
    turn_lazy(judge)
    assert make_run(RUBRIC, [BAD], judge, repeats=3).exit_code == 3


def test_a_second_try_does_not_fall_back_on_the_old_catch(judge):
    make_run(RUBRIC, [GOOD], judge)
    turn_lazy(judge, on_the_canary="rambling")
    assert [make_run(RUBRIC, [BAD], judge).exit_code for _try in range(2)] == [3, 3]


def test_nor_does_the_run_after_an_interrupted_one(judge):
    make_run(RUBRIC, [GOOD], judge)
    turn_lazy(judge, on_the_canary=Delay(30))
    interrupted = launch_run(RUBRIC, [BAD], judge)
    drain(should_stop=lambda: fresh(interrupted).done == 1)
    turn_lazy(judge)
    run = launch_run(RUBRIC, [BAD], judge)
    drain(run.pk)
    assert fresh(run).exit_code == 3


def test_a_cached_miss_says_what_to_do(judge):
    turn_lazy(judge)
    make_run(RUBRIC, [BAD], judge)
    judge.respond = lambda _request: None
    (reason,) = make_run(RUBRIC, [BAD], judge).gate_result().sentences
    assert "--no-cache" in reason
    assert make_run(RUBRIC, [BAD], judge, use_cache=False).gate == "BLOCK"


def test_a_new_catch_does_not_vouch_for_verdicts_made_beside_a_miss(judge):
    turn_lazy(judge)
    make_run(RUBRIC, [BAD], judge)
    judge.respond = lambda _request: None
    assert make_run(RUBRIC, [GOOD], judge, use_cache=False).gate == "PASS"
    assert make_run(RUBRIC, [BAD], judge).gate == "BLOCK"


@pytest.mark.parametrize(("is_lazy", "gate"), [(False, "PASS"), (True, "INCONCLUSIVE")])
def test_re_judging_in_a_cached_run_asks_its_canaries_too(judge, is_lazy, gate):
    make_run(RUBRIC, [GOOD], judge)
    run = make_run(RUBRIC, [GOOD], judge)
    if is_lazy:
        turn_lazy(judge)
    decide(run, 0, "m", Choice(Action.INVALIDATE), None)
    run = drained(run)
    assert (run.state, run.gate, judge.calls, run.chunks.count()) == ("finished", gate, 4, 0)


def test_resume_asks_a_canary_whose_chunk_was_dropped(judge):
    run = launch_run(RUBRIC, [GOOD], judge)
    run.chunks.filter(start__lt=0).delete()
    assert drained(run).gate == "INCONCLUSIVE"
    assert drained(resume(run)).gate == "PASS"


@pytest.mark.parametrize("blank", ["", "\u200b\ufeff\n"])
def test_a_blank_output_does_not_hide_a_judge_that_decides_nothing(judge, blank):
    judge.script("Fine", "rambling")
    rule = {"key": "r", "if": "The output is wrong."}
    metric = {"key": "m", "sees": [], "rules": [rule], "gate": {"warn": {"pass_rate_below": 1}}}
    run = make_run({"name": "R", "metrics": [metric]}, [GOOD, {"id": "b", "output": blank}], judge)
    assert (run.exit_code, run.gate_result().sentences[0]) == (3, "m: the judge decided no result")


def test_the_canary_is_asked_again_beside_a_new_case_and_not_after_it(judge):
    make_run(RUBRIC, [GOOD], judge)
    judge.script("Wrong", Delay(10))
    run = launch_run(RUBRIC, [BAD], judge)
    drain(should_stop=lambda: len(judge.requests) == 4)
    assert (len(judge.requests), fresh(run).done) == (4, 0)
