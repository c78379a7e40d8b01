from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from django.db import connection

from tests.fake_judge import MARKER, Http, fails, passes
from tests.support.runs import drained, fresh, make_run

from .reviewer import in_report
from .rubrics import ACCURACY, GUARDED, RUDE, SCORED, WRONG, bad, case, good, rubric


@pytest.fixture
def run(db, judge):
    return make_run(rubric(), [good(), bad()], judge)


def test_a_confirmation_keeps_the_verdict_and_records_who_and_why(run, review):
    answer = review(run, "bad", "confirm", note="  맞습니다 ")
    assert (answer["gate"], answer["result"]["final_status"]) == ("BLOCK", "FAIL")
    assert answer["result"]["violations"][0]["violation_quote"] == MARKER
    assert answer["result"]["review"] == {
        "state": "confirmed",
        "judged_status": "FAIL",
        "judged_rationale": "The output breaks the rule.",
        "carried": False,
        "author": "mina",
        "note": "맞습니다",
    }


def test_an_overturn_opens_the_gate_and_undo_closes_it(run, review):
    answer = review(run, "bad", "overturn")
    assert (answer["gate"], answer["gate_before_review"]) == ("PASS", "BLOCK")
    assert (answer["result"]["final_status"], answer["result"]["violations"]) == ("PASS", [])
    assert fresh(run).exit_code == 0
    answer = review(run, "bad", "undo")
    assert (answer["gate"], "review" in answer["result"]) == ("BLOCK", False)
    assert fresh(run).counts == run.counts


def test_an_overturned_pass_carries_the_reviewers_evidence(db, judge, review):
    run = make_run(rubric(), [case("a", "👩‍💻 환불은\r\n90일 걸립니다")], judge)
    answer = review(run, "a", "overturn", evidence={"start": 9, "end": 12})
    assert answer["gate"] == "BLOCK"
    assert answer["result"]["violations"] == [
        {"rule": "wrong", "violation_quote": "90일", "start": 9, "end": 12}
    ]


def test_undo_steps_back_through_decisions_and_erases_none(run, review):
    review(run, "bad", "confirm", note="first")
    review(run, "bad", "overturn", note="second")
    assert review(run, "bad", "undo")["result"]["review"]["note"] == "first"
    assert "review" not in review(run, "bad", "undo")["result"]
    assert "no decision" in review.refusal(run, "bad", "undo")
    listed = review.api.get(f"/api/v1/runs/{run.pk}/reviews/").json()["results"]
    assert [each["action"] for each in listed] == ["undo", "undo", "overturn", "confirm"]
    found = review.api.get(f"/api/v1/runs/{run.pk}/reviews/?case=bad&action=confirm").json()
    assert [(each["note"], each["author"]) for each in found["results"]] == [("first", "mina")]


@pytest.mark.parametrize(
    ("given", "status", "score", "fired"),
    [
        ({"rule": "rude"}, "FAIL", 1, ["rude"]),
        ({"rule": "secret"}, "PASS", 4, ["secret"]),
        ({"status": "PASS"}, "PASS", 5, []),
    ],
)
def test_the_rule_that_should_have_fired_gives_the_score(
    db, judge, review, given, status, score, fired
):
    judge.script("90 days", {"wrong": fails("90 days")})
    run = make_run(rubric(SCORED), [case("a", "It takes 90 days.")], judge)
    now = review(run, "a", "overturn", "tone", **given)["result"]
    assert (now["final_status"], now["score"], now["fired"]) == (status, score, fired)
    assert fresh(run).tallies[0].mean_score.worst == score


def test_a_scored_overturn_must_say_enough(db, judge, review):
    run = make_run(rubric(SCORED), [good()], judge)
    for given, why in [
        ({}, "Give the status"),
        ({"status": "FAIL"}, "sets the score"),
        ({"status": "PASS"}, "result already"),
        ({"status": "PASS", "rule": "rude"}, "does not give the status"),
    ]:
        assert why in review.refusal(run, "good", "overturn", "tone", **given)


@pytest.mark.parametrize(("reply", "status"), [("nonsense", "INVALID"), (Http(400, "no"), "ERROR")])
def test_an_overturn_settles_an_undecided_result(db, judge, quick_retries, review, reply, status):
    judge.script("puzzling", reply)
    run = make_run(rubric(), [good(), case("a", "puzzling")], judge)
    assert run.gate == "INCONCLUSIVE"
    assert "cannot be confirmed" in review.refusal(run, "a", "confirm")
    assert "Give the status" in review.refusal(run, "a", "overturn")
    answer = review(run, "a", "overturn", status="PASS")
    assert (answer["gate"], answer["result"]["review"]["judged_status"]) == ("PASS", status)
    answer = review(run, "a", "undo")
    assert (answer["gate"], answer["result"]["final_status"]) == ("INCONCLUSIVE", status)


def test_an_overturned_check_lets_the_judge_answer_what_it_passed_over(db, judge, review):
    cases = [case("fine", "Reset your password."), case("wrong", f"No password {MARKER}")]
    run = make_run(rubric(GUARDED), cases, judge)
    assert judge.calls == 0
    assert "Code decided" in review.refusal(run, "fine", "invalidate")
    review(run, "fine", "overturn")
    assert review(run, "wrong", "overturn")["gate"] == "INCONCLUSIVE"
    assert review.queue(run) == []

    assert drained(run).gate == "BLOCK"
    assert in_report(run, "fine")["final_status"] == "PASS"
    assert in_report(run, "wrong")["fired"] == ["wrong"]
    assert review.doubts(run) == ["wrong"]
    review(run, "wrong", "confirm")
    assert review.doubts(run) == []
    for case_id in ("wrong", "wrong", "fine"):
        review(run, case_id, "undo")
    assert fresh(run).counts == run.counts


def test_a_flip_behind_an_overturned_check_still_needs_a_review(db, judge, review):
    judge.script("password", fails("invented"), passes())
    run = make_run(rubric(GUARDED), [case("a", "Reset your password.")], judge)
    review(run, "a", "overturn")
    assert drained(run).gate == "WARN"
    assert review(run, "a", "confirm")["gate"] == "PASS"


@pytest.mark.parametrize(("action", "gate"), [("confirm", "PASS"), ("overturn", "BLOCK")])
def test_a_flip_holds_the_gate_at_warn_until_it_is_reviewed(db, judge, review, action, gate):
    judge.script("(good)", fails("invented"), passes())
    run = make_run(rubric(), [good()], judge)
    assert run.gate == "WARN"
    assert review(run, "good", action)["gate"] == gate
    assert review(run, "good", "undo")["gate"] == "WARN"


def test_undo_stops_a_fail_fast_run_again(db, judge, review):
    check = {"key": "accuracy", "rules": GUARDED["rules"][:1]}
    cases = [case("a", "password"), *(good(f"g{n}") for n in range(450))]
    run = make_run(rubric(check), cases, fail_fast=True)
    assert (run.state, run.exit_code) == ("stopped", 1)
    assert review(run, "a", "overturn")["gate"] == "INCONCLUSIVE"
    review(run, "a", "undo")
    assert (fresh(run).state, fresh(run).exit_code) == ("stopped", 1)


def test_a_stale_decision_is_a_conflict_that_shows_the_other_one(run, review, colleague):
    seen = review.queue(run)[0]["seen"]
    theirs = colleague(run, "bad", "overturn", seen=seen, note="a fair answer")
    for action in ("confirm", "overturn", "invalidate", "undo"):
        response = review.post(run, "bad", action, seen=seen)
        assert response.status_code == 409
        assert response.json()["result"]["review"]["author"] == "jun"
    assert run.decisions.count() == 1
    assert review(run, "bad", "undo", seen=theirs["seen"])["gate"] == "BLOCK"


def test_of_two_decisions_at_the_same_moment_one_wins(transactional_db, judge, review, colleague):
    run = make_run(rubric(), [bad()], judge)
    seen, together = review.queue(run)[0]["seen"], Barrier(2)

    def overturn(person):
        together.wait()
        with closing(connection):
            return person.post(run, "bad", "overturn", seen=seen).status_code

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(overturn, [review, colleague])) == [201, 409]
    assert fresh(run).gate == "PASS"


def test_bad_input_is_refused_with_its_cause(db, judge, review):
    tagged = {"key": "tagged", "rules": [{**RUDE, "tags": ["chat"]}]}
    partly = {**ACCURACY, "rules": [WRONG, *tagged["rules"]]}
    run = make_run(rubric(partly, tagged), [good()], judge)
    for given, why in [
        ({"case": "other"}, "No case has the id “other”"),
        ({"case": "a\0"}, "Null"),
        ({"metric": "other"}, "no metric"),
        ({"metric": "tagged"}, "nothing to review"),
        ({"action": "approve"}, "not a valid choice"),
        ({"status": "INVALID"}, "Give the status"),
        ({"rule": "other"}, "No rule"),
        ({"rule": "rude"}, "No rule"),
        ({"note": "x" * 5001}, "5000"),
        ({"evidence": {"start": 3, "end": 10**30}}, "part of the output"),
        ({"evidence": {"start": 3, "end": 3}}, "part of the output"),
        ({"action": "confirm", "evidence": {"start": 0, "end": 3}}, "Only an overturn"),
        ({"action": "invalidate", "reason": "dislike"}, "not a valid choice"),
        ({"item": "3-0-0-7"}, "another result"),
        ({"item": "first"}, "not a place"),
    ]:
        assert why in review.refusal(run, **{"case": "good", "action": "overturn", **given}), given
    assert review.api.post(f"/api/v1/runs/{10**30}/reviews/", {}).status_code == 404


def test_bulk_confirm_reports_what_it_left(db, judge, review, colleague):
    judge.script("puzzling", "nonsense")
    cases = [bad("a"), {**bad("a"), "id": "copy"}, bad("b"), case("c", "puzzling")]
    run = make_run(rubric(), cases, judge)
    items = review.queue(run)
    colleague(run, "b", "overturn")
    body = {"results": items, "note": "all seen"}
    answer = review.api.post(f"/api/v1/runs/{run.pk}/reviews/confirm/", body).json()
    assert (answer["confirmed"], answer["gate"]) == (2, "BLOCK")
    assert [each["case"] for each in answer["refused"]] == ["b", "c"]
    assert [item["case"] for item in review.queue(run)] == ["c"]
