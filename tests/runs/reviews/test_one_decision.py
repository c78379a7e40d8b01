"""A case and metric have one decision in force, whatever the runs and the order of events."""

import unicodedata
from importlib import import_module
from pkgutil import iter_modules

import pytest
from django.apps import apps

from runs_app import migrations
from runs_app.execution import chunks
from runs_app.execution.worker import drain
from runs_app.models import Decision
from tests.fake_judge import MARKER, passes
from tests.support.runs import drained, fresh, launch_run, make_run

from .reviewer import in_report
from .rubrics import GUARDED, SECRET, WRONG, bad, case, good, rubric

CHECKED = {"key": "accuracy", "rules": [SECRET]}


def gates(*runs):
    return [fresh(run).gate for run in runs]


def run_while(judge, definition, cases, deed, **settings):
    """Does the deed when the run's cases are loaded, and before the judge has answered."""
    judge.is_held, done = True, []
    run = launch_run(definition, cases, judge, use_cache=False, **settings)

    def between_turns():
        if judge.in_flight and not done:
            assert not run.results.filter(position=0).exists()
            done.append(deed())
            judge.is_held = False
        return False

    drain(should_stop=between_turns)
    assert done
    return fresh(run)


def test_an_overturn_undone_while_the_case_is_pending_is_not_applied(db, judge, review):
    first = make_run(rubric(), [bad()], judge)
    review(first, "bad", "overturn")
    second = run_while(judge, rubric(), [bad()], lambda: review(first, "bad", "undo"))
    assert (second.gate, "review" in in_report(second, "bad")) == ("BLOCK", False)


def test_a_decision_made_while_the_case_is_pending_is_applied(db, judge, review):
    first = make_run(rubric(), [good()], judge)
    second = run_while(judge, rubric(), [good()], lambda: review(first, "good", "overturn"))
    assert (second.gate, in_report(second, "good")["review"]["carried"]) == ("BLOCK", True)


def test_a_check_that_is_no_longer_overturned_fails_the_pending_case(db, judge, review):
    cases = [case("a", "Reset your password.")]
    first = make_run(rubric(GUARDED), cases, judge)
    review(first, "a", "overturn")
    assert drained(first).gate == "PASS"
    second = run_while(judge, rubric(GUARDED), cases, lambda: review(first, "a", "undo"))
    assert (second.gate, in_report(second, "a")["fired"]) == ("BLOCK", ["secret"])


def test_a_check_overturned_just_before_the_case_is_stored_asks_the_judge(
    db, judge, review, monkeypatch
):
    cases = [case("a", f"password {MARKER}")]
    first = make_run(rubric(GUARDED), cases, judge)
    second = launch_run(rubric(GUARDED), cases, judge)
    renew = chunks.renew

    def overturn_then_renew(*arguments):
        if not first.decisions.exists():
            review(first, "a", "overturn")
        return renew(*arguments)

    monkeypatch.setattr(chunks, "renew", overturn_then_renew)
    assert (drained(second).gate, in_report(second, "a")["fired"]) == ("BLOCK", ["wrong"])


@pytest.fixture
def two_runs(db, judge, colleague):
    """Jun has confirmed the failure in the second."""
    runs = [make_run(rubric(), [bad()], judge) for _ in range(2)]
    colleague(runs[1], "bad", "confirm", note="It really is wrong.")
    return runs


def test_a_decision_from_a_later_run_is_shown_before_it_can_be_replaced(two_runs, review):
    first, second = two_runs
    (item,) = review.queue(first)
    other = item["decided_elsewhere"]
    assert (other["author"], other["note"], other["run"]) == (
        "jun",
        "It really is wrong.",
        second.pk,
    )
    for action in ("confirm", "overturn", "invalidate"):
        refused = review.post(first, "bad", action)
        assert (refused.status_code, refused.json()["decided_elsewhere"]) == (409, other)
    body = {"results": [{"case": "bad", "metric": "accuracy"}]}
    assert review.api.post(f"/api/v1/runs/{first.pk}/reviews/confirm/", body).json()["refused"]
    assert not first.decisions.exists()

    answer = review(first, "bad", "overturn", seen=item["seen"])
    assert (answer["replaced"], answer["decided_elsewhere"]) == (other, None)
    assert gates(first, second) == ["PASS", "PASS"]


def test_a_decision_made_elsewhere_after_reading_is_a_conflict(db, judge, review, colleague):
    first, second = (make_run(rubric(), [bad()], judge) for _ in range(2))
    seen = review.queue(first)[0]["seen"]
    colleague(second, "bad", "confirm")
    assert review.post(first, "bad", "overturn", seen=seen).status_code == 409


def test_undo_brings_back_the_decision_that_was_replaced(two_runs, judge, review):
    first, second = two_runs
    review(first, "bad", "overturn", seen=review.queue(first)[0]["seen"])
    review(first, "bad", "undo")
    for run in (first, second, make_run(rubric(), [bad()], judge)):
        assert in_report(run, "bad")["review"]["note"] == "It really is wrong."
        assert fresh(run).gate == "BLOCK"


@pytest.mark.parametrize("is_overturned_first", [False, True])
def test_an_invalidation_erases_no_decision_of_another_run(
    two_runs, judge, review, is_overturned_first
):
    first, second = two_runs
    seen = review.queue(first)[0]["seen"]
    if is_overturned_first:
        seen = review(first, "bad", "overturn", seen=seen)["seen"]
    judge.script("(bad)", passes())
    assert review(first, "bad", "invalidate", seen=seen)["decided_elsewhere"]["author"] == "jun"
    assert drained(first).gate == "PASS"
    for run in (second, make_run(rubric(), [bad()], judge)):
        assert (fresh(run).gate, in_report(run, "bad")["review"]["author"]) == ("BLOCK", "jun")


def test_an_invalidation_ends_the_overturn_of_its_own_result_until_it_is_undone(db, judge, review):
    first, second = (make_run(rubric(), [bad()], judge) for _ in range(2))
    review(first, "bad", "overturn")
    review(first, "bad", "invalidate")
    assert gates(drained(first), second) == ["BLOCK", "BLOCK"]
    review(first, "bad", "undo")
    assert gates(first, second) == ["PASS", "PASS"]


def test_undoing_an_overturned_check_also_takes_back_a_copys_invalidation(db, judge, review):
    cases = [case("a", "Reset your password.")]
    first, second = (make_run(rubric(GUARDED), cases, judge) for _ in range(2))
    review(first, "a", "overturn")
    drain()
    review(second, "a", "invalidate")
    assert drained(second).gate == "PASS"
    review(first, "a", "undo")
    assert [fresh(run).counts for run in (first, second)] == [first.counts, second.counts]


def test_an_overturn_that_is_sent_again_never_records_the_opposite(db, judge, review, colleague):
    run = make_run(rubric(), [bad()], judge)
    seen = review.queue(run)[0]["seen"]
    colleague(run, "bad", "overturn")
    seen = review.post(run, "bad", "overturn", seen=seen).json()["seen"]
    for given in ({"seen": seen}, {}):
        assert "result already" in review.refusal(run, "bad", "overturn", **given)
    assert review(run, "bad", "overturn", status="FAIL")["gate"] == "BLOCK"


def test_a_decision_and_its_undo_reach_every_copy_in_every_later_run(db, review):
    output = 'A "password" \\ 100%_ 한글 ' + unicodedata.normalize("NFD", "한글") + "\nand more"
    copies = [case(f"c{n}", output, trace=str(n)) for n in range(300)]
    runs = [make_run(rubric(CHECKED), copies)]
    runs += [make_run(rubric(CHECKED), [good(), case(f"r{n}", output)]) for n in range(7)]
    runs.append(make_run(rubric(CHECKED, name="Another"), copies[:1]))
    longer = make_run(rubric(CHECKED), [case("c0", output + "!")])
    review(runs[0], "c299", "overturn")
    assert gates(*runs, longer) == ["PASS"] * 9 + ["BLOCK"]
    review(runs[4], "r3", "undo")
    assert [fresh(run).counts for run in runs] == [run.counts for run in runs]


def test_the_queue_opens_on_what_regressed(db, review):
    metric = CHECKED | {"gate": {"block": {"regressions_over": 0}}}
    cases = [case(name, f"password {name}") for name in "abc"]
    baseline = make_run(rubric(metric), [*cases[:2], good("c")])
    run = make_run(rubric(metric), cases, baseline=baseline)
    assert [item["case"] for item in review.queue(run, page_size=1)] == ["c", "a", "b"]


def test_a_blank_field_is_not_blamed_on_the_judge(db, judge, client_as):
    metric = {"key": "accuracy", "sees": ["context"], "rules": [WRONG | {"against": "context"}]}
    run = make_run(rubric(metric), [good() | {"context": "30 days"}, bad()], judge)
    page = client_as("reviewer").get(f"/review/?run={run.pk}").text
    assert "a rule needs is blank" in page
    assert "The judge gave no" not in page


def test_the_first_releases_history_leaves_the_same_decision_in_force(db):
    """There the newest row said what held, and an undo pointed at the one that held again."""
    (name,) = (m.name for m in iter_modules(migrations.__path__) if "mark_retired" in m.name)

    def add(subject, action, previous=None):
        fields = {"case_digest": subject, "action": action, "previous": previous}
        return Decision.objects.create(position=0, **fields)

    kept = add("undone", "confirm")
    add("undone", "overturn", kept)
    add("undone", "undo", kept)
    overturn = add("invalidated", "overturn")
    invalidation = add("invalidated", "invalidate", overturn)
    restored = add("restored", "overturn")
    add("restored", "invalidate", restored)
    add("restored", "undo", restored)
    import_module(f"{migrations.__name__}.{name}").mark_retired(apps, None)
    assert set(Decision.objects.settling()) == {kept, restored}
    assert Decision.objects.get(retired_by=invalidation) == overturn
