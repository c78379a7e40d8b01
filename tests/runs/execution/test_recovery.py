"""A run that is cancelled, paused or taken over loses nothing and counts nothing twice."""

import time
from collections import Counter

import pytest

from rubrics_app.engine.errors import InputError
from rubrics_app.judges.keys import ad_hoc_endpoint
from runs_app import tasks
from runs_app.execution import chunks, lane, worker
from runs_app.execution.worker import drain
from runs_app.lifecycle.resume import cancel, resume
from runs_app.models import Action, Chunk, Seat, StoredVerdict
from runs_app.reviews.deciding import Choice, decide
from tests.fake_judge import Delay, Http, completion, error, fails, passes
from tests.support.runs import drained, fresh, launch_run, make_run, report_of

pytestmark = pytest.mark.django_db

RUBRIC = "{name: R, metrics: [{key: m, sees: [], rules: [{key: r, if: The output is wrong.}]}]}"


def cases(count, word="Answer"):
    return [{"id": f"c{n}", "output": f"{word} number {n}."} for n in range(count)]


def assert_whole(run, count):
    run = fresh(run)
    recount = Counter(run.results.values_list("status", flat=True))
    assert (run.state, run.results.count(), run.done) == ("finished", count, count)
    assert all(run.tallies[0].count(status) == number for status, number in recount.items())
    assert not Chunk.objects.filter(run=run).exists()


def until_progress(run, then=lambda: None):
    """Stop draining at the first write that holds a result."""
    seen = []

    def on_progress(now):
        if now.done and not seen:
            seen.append(then())

    drain(run.pk, should_stop=lambda: bool(seen), on_progress=on_progress)


def test_one_bad_case_costs_one_result(judge, quick_retries):
    judge.script("number 3.", Http(500))
    judge.script("number 4.", "rambling")
    run = make_run(RUBRIC, cases(10), judge)
    metric = report_of(run)["metrics"]["m"]
    assert (metric["pass"], metric["error"], metric["invalid"], metric["pass_rate"]) == (
        8,
        1,
        1,
        0.8,
    )
    assert (run.state, run.gate, run.exit_code) == ("finished", "INCONCLUSIVE", 3)


def test_resume_asks_only_for_the_undecided_and_keeps_the_old_attempts(judge):
    judge.script("number 4.", "rambling", "rambling", "rambling", passes())
    run = drained(resume(make_run(RUBRIC, cases(10), judge)))
    assert (run.gate, len(judge.requests)) == ("PASS", 13)
    of_cases = StoredVerdict.objects.filter(votes__position__gte=0)
    assert sorted(len(v.verdict.attempts) for v in of_cases) == [1] * 10 + [3]
    assert_whole(run, 10)


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (error(401, "Incorrect API key", code="invalid_api_key"), "key"),
        (error(429, "You exceeded your quota", type="insufficient_quota"), "credit"),
    ],
)
def test_an_unusable_endpoint_pauses_the_run_within_a_few_calls(judge, refusal, words, monkeypatch):
    monkeypatch.setattr("rubrics_app.engine.llm.throttle.FIRST_CALLS_SECONDS", 60)
    judge.respond, judge.catches_canary = lambda request: refusal, False
    run = make_run(RUBRIC, cases(100), judge)
    assert (run.state, run.done, run.exit_code) == ("paused", 0, 3)
    assert words in run.cause
    assert len(judge.requests) <= 4
    judge.respond, judge.catches_canary = lambda request: None, True
    assert_whole(drained(resume(run)), 100)


def test_a_stopped_drain_stores_what_arrived_and_repeats_only_calls_in_flight(judge):
    judge.latency = 0.02
    run = launch_run(RUBRIC, cases(200), judge)
    until_progress(run)
    assert 0 < fresh(run).done < 200
    assert not Seat.objects.exists()
    assert_whole(drained(run), 200)
    assert len(judge.requests) <= 200 + 8


def test_attempts_made_before_an_interruption_are_kept(judge):
    judge.script("number 0.", fails("invented"), Delay(30))
    run = launch_run(RUBRIC, cases(1), judge)
    drain(run.pk, should_stop=lambda: len(judge.requests) == 2)
    assert (fresh(run).done, fresh(run).usage_of()["invalid_attempts"]) == (0, 1)


def test_a_cancelled_run_stops_calling_and_never_passes(judge):
    judge.latency = 0.02
    run = launch_run(
        RUBRIC.replace("sees", "gate: {warn: {pass_rate_below: 0}}, sees"), cases(600), judge
    )
    drain(run.pk, on_progress=lambda now: now.done and cancel(now))
    run = fresh(run)
    assert (run.state, run.gate, run.exit_code) == ("cancelled", "INCONCLUSIVE", 3)
    assert len(judge.requests) < 600


def test_a_dead_holders_chunk_waits_for_its_lease_but_resume_does_not(judge):
    run = launch_run(RUBRIC, cases(5), judge)
    while chunks.claim(run.pk, False, "dead"):
        pass
    assert drained(run).done == 0
    drain(resume(run, in_command=True).pk)
    assert_whole(run, 5)


def test_the_worker_takes_over_a_lapsed_lease_but_leaves_a_commands_run(judge, monkeypatch):
    monkeypatch.setattr(tasks, "close_old_connections", lambda: None)
    lapsed = launch_run(RUBRIC, cases(5), judge)
    lapsed.chunks.update(holder="dead", expires=time.time() - 1)
    commanded = resume(launch_run(RUBRIC, cases(6), judge), in_command=True)
    tasks.work()
    assert_whole(lapsed, 5)
    assert fresh(commanded).done == 0


def test_a_holder_that_lost_its_lease_writes_no_result_but_keeps_its_verdicts(judge):
    judge.latency = 0.02
    run = launch_run(RUBRIC, cases(200), judge)
    before = []

    def steal(now):
        if now.done and not before:
            before.append(now.done)
            run.chunks.update(holder="thief", expires=time.time() + 60)

    drain(run.pk, on_progress=steal)
    assert fresh(run).done == before[0] < StoredVerdict.objects.count()
    assert_whole(drained(resume(resume(run, in_command=True))), 200)


def test_a_budget_pauses_the_run_and_a_larger_one_finishes_it(judge):
    endpoint = judge.endpoint(input_price=1000, output_price=1000, concurrency=2)
    run = make_run(RUBRIC, cases(50), endpoints=[endpoint], max_cost=2)
    each = run.cost / run.done
    assert (run.state, run.cause) == ("paused", "The budget of 2 is spent.")
    assert 2 <= run.cost < 2 + 2.1 * each
    assert len(judge.requests) == drained(resume(run)).done == run.done
    assert_whole(drained(resume(run, max_cost=100)), 50)


def test_an_endpoint_that_reports_no_tokens_pauses_a_budget_and_has_no_known_cost(judge):
    judge.catches_canary = False
    judge.respond = lambda request: completion({"content": request.content(None)})
    endpoint = judge.endpoint(input_price=1, output_price=1, concurrency=2)
    run = make_run(RUBRIC, cases(50), endpoints=[endpoint], max_cost=2)
    assert run.state == "paused" and "Start a new run without one" in run.cause
    assert report_of(run)["judge"]["cost"] is None


def test_a_budget_without_prices_is_refused(judge):
    with pytest.raises(InputError, match="needs prices"):
        launch_run(RUBRIC, cases(1), judge, max_cost=1)


def test_a_fault_in_one_run_pauses_it_and_spares_the_others(judge, monkeypatch):
    broken, sound = launch_run(RUBRIC, cases(2), judge), launch_run(RUBRIC, cases(3), judge)
    load_jobs = lane.load_jobs
    monkeypatch.setattr(
        lane, "load_jobs", lambda p, *rest: 1 / 0 if p.run.pk == broken.pk else load_jobs(p, *rest)
    )
    assert (drained(broken).state, fresh(broken).exit_code) == ("paused", 3)
    assert_whole(sound, 3)


def test_a_small_run_overtakes_a_large_one_within_the_judges_concurrency(judge, monkeypatch):
    monkeypatch.setattr(worker, "LOOK_SECONDS", 0)
    judge.latency = 0.05
    endpoints = [judge.endpoint(concurrency=4)]
    large, small = launch_run(RUBRIC, cases(2000), endpoints=endpoints), []

    def launch_small(now):
        if now.done and not small:
            small.append(launch_run(RUBRIC, cases(10, "Other"), endpoints=endpoints))

    drain(should_stop=lambda: bool(small) and fresh(small[0]).is_complete, on_progress=launch_small)
    assert_whole(small[0], 10)
    assert fresh(large).done < 1000
    assert judge.peak == 4


def test_a_resumed_run_never_sends_an_ambient_key_that_is_for_another_url(judge, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", judge.url)
    monkeypatch.setenv("OPENAI_API_KEY", "for-this-url")
    run = launch_run(RUBRIC, cases(1), endpoints=[ad_hoc_endpoint("fake-judge", None, None)])
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-url")
    assert "another URL" in drained(run).cause
    assert judge.requests == []


def test_a_violation_dropped_across_a_resume_is_a_flip(judge):
    judge.script("number 0.", *[fails("invented")] * 3, passes())
    run = drained(resume(make_run(RUBRIC, cases(1), judge)))
    assert (run.results.get().flipped, run.gate) == (True, "WARN")


def test_a_run_cancelled_and_resumed_between_two_writes_counts_nothing_twice(judge):
    judge.script("number 1.", Delay(0.4))
    judge.script("number 2.", Delay(1))
    run, pressed = launch_run(RUBRIC, cases(3), judge), []
    drain(on_progress=lambda now: pressed or pressed.append(resume(cancel(now))))
    assert_whole(run, 3)


def test_resume_leaves_a_re_judging_to_the_chunk_that_the_reviewer_made(judge):
    run = make_run(RUBRIC, cases(1), judge)
    decide(run, 0, "m", Choice(Action.INVALIDATE), None)
    assert_whole(drained(resume(run)), 1)
    assert judge.calls == 2
