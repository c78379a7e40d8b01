import pytest

from runs_app.execution.worker import drain
from tests.fake_judge import fails, passes
from tests.support.runs import drained, fresh, make_run

from .reviewer import in_report
from .rubrics import GUARDED, bad, case, good, rubric

CASES = [good(), bad()]


@pytest.fixture
def run(db, judge):
    first = make_run(rubric(), CASES, judge)
    judge.script("(bad)", passes(justification="On reflection, it is right."))
    return first


def drain_while(judge, deed):
    """Does the deed once, between two turns of the worker, while the judge is on a call."""
    judge.script("(bad)", passes())
    judge.is_held, done = True, []

    def between_turns():
        if judge.in_flight and not done:
            done.append(deed())
            judge.is_held = False
        return False

    drain(should_stop=between_turns)
    assert done


def test_the_judge_is_asked_again_with_the_note(run, judge, review):
    answer = review(run, "bad", "invalidate", reason="misread_rule", note="90일은 맞습니다")
    assert (answer["gate"], answer["result"]["final_status"]) == ("INCONCLUSIVE", "INVALID")
    assert review.doubts(run) == []
    assert "already waiting" in review.refusal(run, "bad", "invalidate")

    assert drained(run).gate == "PASS"
    assert "(misread rule) 90일은 맞습니다" in str(judge.requests[-1].body["messages"])
    now = in_report(run, "bad")
    assert (now["review"]["state"], now["review"]["judged_status"]) == ("rejudged", "FAIL")
    assert review.doubts(run) == ["bad"]
    assert review(run, "bad", "confirm")["result"]["review"]["judged_status"] == "FAIL"
    assert review.doubts(run) == []


def test_the_verdict_leaves_the_cache_at_once(run, judge, review):
    review(run, "bad", "invalidate")
    run.chunks.all().delete()
    calls = judge.calls
    again = make_run(rubric(), CASES, judge)
    cached = again.votes.filter(position__gte=0, cached=True).count()
    assert (judge.calls - calls, cached, again.gate) == (1, 1, "PASS")


def test_the_new_verdict_takes_the_cache_key(run, judge, review):
    review(run, "bad", "invalidate")
    drained(run)
    again = make_run(rubric(), CASES, judge)
    assert again.usage_of()["calls"] == 0
    assert in_report(again, "bad")["judge_rationale"] == "On reflection, it is right."
    assert "review" not in in_report(again, "bad")


@pytest.mark.parametrize("is_judged_first", [False, True])
def test_undo_returns_the_old_verdict_to_the_result_and_the_cache(
    run, judge, review, is_judged_first
):
    seen = review(run, "bad", "invalidate")["seen"]
    if is_judged_first:
        drained(run)
    assert review(run, "bad", "undo", seen=seen)["gate"] == "BLOCK"
    assert drained(run).counts == run.counts
    assert judge.calls == 2 + is_judged_first
    again = make_run(rubric(), CASES, judge)
    assert (again.usage_of()["calls"], again.gate) == (0, "BLOCK")


def test_a_verdict_invalidated_in_two_runs_stays_out_until_both_undo(run, judge, review):
    second = make_run(rubric(), CASES, judge)
    review(second, "bad", "invalidate")
    review(run, "bad", "invalidate")
    review(run, "bad", "undo")
    second.chunks.all().delete()
    again = make_run(rubric(), CASES, judge)
    assert again.votes.filter(position__gte=0, cached=False).count() == 1


def test_an_answer_that_arrives_after_the_undo_is_dropped(run, judge, review):
    review(run, "bad", "invalidate")
    drain_while(judge, lambda: review(run, "bad", "undo"))
    assert fresh(run).counts == run.counts
    assert make_run(rubric(), CASES, judge).gate == "BLOCK"


def test_an_overturn_beats_the_judge_at_work(run, judge, review):
    review(run, "bad", "invalidate")
    drain_while(judge, lambda: review(run, "bad", "overturn", status="FAIL"))
    assert in_report(run, "bad")["final_status"] == "FAIL"
    review(run, "bad", "undo")
    assert drained(run).gate == "PASS"


def test_a_result_reopened_twice_is_judged_and_counted_once(run, judge, review):
    review(run, "bad", "invalidate")
    review(run, "bad", "overturn", status="FAIL")
    review(run, "bad", "undo")
    tally = drained(run).tallies[0]
    assert (tally.passed, tally.count("INVALID"), judge.calls) == (2, 0, 3)


def test_undo_of_an_overturned_check_while_the_judge_is_at_work(db, judge, review):
    run = make_run(rubric(GUARDED), [case("a", "password (bad)")], judge)
    review(run, "a", "overturn")
    drain_while(judge, lambda: review(run, "a", "undo"))
    assert fresh(run).counts == run.counts


def test_the_verdict_behind_an_overturned_check_can_be_invalidated(db, judge, review):
    judge.script("password", fails("Reset"), passes())
    cases = [case("a", "Reset your password.")]
    run = make_run(rubric(GUARDED), cases, judge)
    review(run, "a", "overturn")
    assert drained(run).gate == "BLOCK"
    review(run, "a", "invalidate")
    assert drained(run).gate == "PASS"
    assert make_run(rubric(GUARDED), cases, judge).gate == "PASS"


def test_every_repeat_is_asked_again(db, judge, review):
    run = make_run(rubric(), [bad()], judge, repeats=3)
    judge.script("(bad)", passes())
    review(run, "bad", "invalidate")
    assert (drained(run).gate, judge.calls) == ("PASS", 6)


def test_a_judge_that_is_gone_leaves_it_undecided_and_in_the_queue(run, judge, impatient, review):
    judge.stop()
    review(run, "bad", "invalidate")
    assert drained(run).gate == "INCONCLUSIVE"
    assert (in_report(run, "bad")["final_status"], review.doubts(run)) == ("ERROR", ["bad"])
    assert review(run, "bad", "undo")["gate"] == "BLOCK"
