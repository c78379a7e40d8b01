"""A failing case costs one result; a failing endpoint pauses the run."""

import asyncio
import itertools
import json

import pytest

from rubrics_app.engine.llm.client import Client
from rubrics_app.engine.llm.endpoint import EndpointUnusable
from tests.fake_judge import Delay, Drip, Drop, FakeJudge, Http, completion, error, passes

from .calls import KEY, all_valid, judge_all, judge_one, many, verdict_of

pytestmark = pytest.mark.usefixtures("quick_retries")

FAULTS = {
    "500": error(500, "Oops"),
    "502 page": Http(502, "<html><body>Bad gateway</body></html>"),
    "408": Http(408),
    "dropped": Drop(),
    "slow": Delay(5),
    "dripping": Drip(),
    "error with 200": Http(200, {"error": {"code": 502, "message": "Provider error"}}),
    "error in choice": Http(200, {"choices": [{"error": {"message": "Upstream closed"}}]}),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_passing_fault_is_retried_and_is_not_an_attempt(judge, fault):
    judge.script("Hello", fault, None)
    verdict = judge_one(judge.endpoint(timeout=0.5))
    assert verdict.is_valid
    assert len(verdict.attempts) == 1


@pytest.mark.parametrize("fault", [*FAULTS.values(), error(400, "No"), Http(403), Http(200, {})])
def test_a_case_that_always_fails_is_an_error_even_alone(judge, fault):
    judge.script("Hello", fault)
    verdict = judge_one(judge.endpoint(timeout=0.15))
    assert verdict.error
    assert not verdict.attempts


def test_failing_cases_do_not_stop_the_others_even_when_they_come_first(judge):
    judge.script("poison", error(500, "Oops"))
    _, results = judge_all(judge.endpoint(), [f"poison {n}" for n in range(20)] + many(5))
    assert all("HTTP 500: Oops" in result.error for result in results[:20])
    assert all_valid(results[20:])


@pytest.mark.parametrize("length", [10, 40, 49, 50, 51, 55])
def test_a_brief_outage_costs_no_result_whenever_it_ends(judge, length):
    calls = itertools.count()
    judge.respond = lambda _: Http(503) if 3 <= next(calls) < 3 + length else None
    assert all_valid(judge_all(judge.endpoint(), many(13))[1])


def test_a_restarted_server_is_waited_for(judge):
    async def run():
        async with Client(judge.endpoint(), "") as client:
            await verdict_of(client, "Before.")
            judge.stop()
            during = asyncio.gather(*(verdict_of(client, output) for output in many(10)))
            await asyncio.sleep(0.3)
            with FakeJudge(judge.port):
                return await during

    assert all_valid(asyncio.run(run()))


def test_a_long_outage_pauses_and_gives_no_error(judge, impatient):
    calls = itertools.count()
    judge.respond = lambda _: None if next(calls) < 5 else error(503, "Overloaded")
    _, results = judge_all(judge.endpoint(), many(20))
    stopped = [result for result in results if isinstance(result, EndpointUnusable)]
    assert len(stopped) == 15
    assert "has been down" in str(stopped[0])
    assert "Overloaded" in str(stopped[0])


def test_a_closed_port_is_reported(judge, impatient):
    judge.stop()
    assert f"Could not connect to {judge.url}" in str(judge_one(judge.endpoint()))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(401, "Incorrect API key provided"), "refused the key"),
        (Http(403, "Forbidden"), "denied access"),
        (error(404, "The model `x` does not exist", code="model_not_found"), "know the model"),
        (error(400, "x is not a valid model ID"), "know the model"),
        (error(400, "Unrecognized request argument supplied: sede"), "sede"),
        (error(429, "Limit reached", {"Retry-After": "7200"}), "quota"),
        (error(429, "Daily limit reached. Please try again in 2h13m5.2s."), "quota"),
        (Http(200, "<!doctype html><title>Chat</title>"), "not with a chat completion"),
    ],
)
def test_an_unusable_endpoint_stops_every_call_after_a_few(judge, reply, cause, monkeypatch):
    monkeypatch.setattr("rubrics_app.engine.llm.throttle.FIRST_CALLS_SECONDS", 60)
    judge.respond = lambda _: reply
    client, results = judge_all(judge.endpoint(concurrency=256), many(300))
    assert all(isinstance(result, EndpointUnusable) for result in results)
    assert cause in str(results[-1])
    assert judge.calls <= 12
    assert client.throttle.in_flight == 0
    assert not client.adjustments


def test_a_url_without_v1_says_what_to_try(judge):
    stopped = judge_one(judge.endpoint(base_url=judge.url.removesuffix("/v1")))
    assert f"try {judge.url}." in str(stopped)


@pytest.mark.parametrize("status", [400, 401, 500])
def test_an_echoed_key_is_scrubbed_from_errors(judge, status):
    judge.script("Hello", error(status, "x" * 390 + f" Bearer {KEY} " + "y" * 10_000))
    result = judge_one(judge.endpoint())
    text = str(getattr(result, "error", result))
    assert f"HTTP {status}" in text
    assert KEY[:5] not in text
    assert len(text) < 600


def test_an_echoed_key_is_scrubbed_from_replies(judge):
    judge.script("Hello", passes(justification=f"You sent {KEY}."))
    assert judge_one(judge.endpoint()).findings["rude"].justification == "You sent [key]."


def test_a_stand_in_key_that_is_a_word_of_the_case_can_be_quoted(judge):
    judge.script("anything", passes(justification="It says anything."))
    verdict = judge_one(judge.endpoint(), "Ask me anything.", key="anything")
    assert verdict.findings["rude"].justification == "It says anything."


def test_an_endless_reply_is_cut_off(judge):
    judge.script("Hello", completion({"content": "가" * 300_000}))
    attempt = judge_one(judge.endpoint()).attempts[0]
    assert (len(attempt.reply), attempt.problems[0].reason) == (200_000, "cut_off")


def test_a_huge_body_is_not_read(judge, monkeypatch):
    monkeypatch.setattr("rubrics_app.engine.llm.transport.LARGEST_BODY", 1000)
    judge.script("Hello", Http(200, json.dumps("x" * 2000)))
    verdict = judge_one(judge.endpoint())
    assert verdict.error == "The reply is over 1000 bytes, so it was not read."
    assert (judge.calls, verdict.error_may_pass) == (1, False)


@pytest.mark.parametrize(("status", "may_pass"), [(503, True), (400, False), (413, False)])
def test_an_error_says_whether_it_may_pass(judge, status, may_pass):
    judge.script("Hello", error(status, "No"))
    assert judge_one(judge.endpoint()).error_may_pass is may_pass


def test_slow_answers_to_earlier_calls_are_no_proof_that_an_outage_is_over(judge):
    """While every new call is refused, one of the 40 in flight is answered each moment."""
    calls, is_over = itertools.count(), False

    def respond(_request):
        nonlocal is_over
        if (number := next(calls)) < 41:
            return Delay(number * 0.01, after_peak=40 if number else 0)
        is_over = is_over or not judge.in_flight  # Later calls that overlap are no new outage.
        return None if is_over else error(503, "Overloaded")

    judge.respond = respond
    assert all_valid(judge_all(judge.endpoint(concurrency=40), many(80))[1])
