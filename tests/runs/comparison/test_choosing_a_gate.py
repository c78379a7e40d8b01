"""Advice on a gate from runs of an unchanged bot, and the conditions on tags in the editor."""

import json

from playwright.sync_api import expect

from benchmarks.gates import SCENARIOS, simulate_gates
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.versions import store
from runs_app.models import Run
from tests.rubrics.tab import Tab
from tests.runs.cases import rubric, run_of
from tests.runs.reviews.reviewer import Reviewer
from tests.support.programs import wait_for

CRITICAL = {"by_tag": {"chat": {"warn": {"pass_rate_below": 0.5}}}}
GATE = {"block": {"regressions_over": 0, "lost_over": 2}, **CRITICAL}


def advice(api, *runs, metric="tone"):
    path = f"/api/v1/rubrics/{runs[0].snapshot.rubric_id}/draft/gate-advice/"
    return api.get(path, {"metric": metric, "runs": [run.pk for run in runs]})


def published(definition):
    store(load_rubric(json.dumps(definition)), publish=True)
    return definition


def test_each_condition_is_replayed_and_a_quieter_gate_is_offered(db, judge, api_as):
    definition = published(rubric(gate=GATE))
    letters = [start + "P" * 17 for start in ("PPP", "FPP", "PFF")]
    runs = [run_of(judge, each, definition, use_cache=False) for each in letters]
    found = advice(api_as("viewer"), *runs).json()
    held = {
        (c["tag"], c["condition"], c["limit"]): (c["held"], c["tried"]) for c in found["conditions"]
    }
    assert held["", "regressions_over", 0] == (4, 6)
    assert held["", "pass_rate_below", 1] == (2, 3)
    assert held["", "significant_drop", 0.05] == held["", "regressions_over", 4] == (0, 6)
    assert held["chat", "pass_rate_below", 0.5] == (0, 3)
    offered = {"block": {"regressions_over": 4, "lost_over": 2}, "warn": {"regressions_over": 0}}
    assert found["offer"] == offered | CRITICAL
    assert (found["mean_regressions"], found["smallest_drop"]["cases"]) == (1, 5)


def test_a_pass_with_a_lower_score_and_a_failure_before_its_review_both_count(db, judge, api_as):
    rules = [
        {"key": "rash", "if": {"check": "contains", "any_of": ["Well"]}, "then": 1},
        {"key": "curt", "if": {"check": "contains", "any_of": ["Unjudgeable"]}, "then": 4},
    ]
    gate = {"block": {"mean_score_below": 4.9}}
    definition = published(rubric(rules=rules, pass_at=3, gate=gate, **{"else": 5}))
    runs = [run_of(judge, letters, definition) for letters in ("PPPP", "PIPP", "PPFP")]
    api = api_as("reviewer")
    Reviewer(api)(runs[2], "c2", "overturn", "tone", status="PASS")
    held = {
        c["condition"]: (c["held"], c["tried"]) for c in advice(api, *runs).json()["conditions"]
    }
    assert (held["mean_score_below"], held["pass_rate_below"]) == ((2, 3), (1, 3))


def test_runs_that_cannot_show_the_noise_are_refused(db, judge, api_as):
    api, definition = api_as("viewer"), published(rubric())
    first, cached = run_of(judge, "PPF", definition), run_of(judge, "PPF", definition)
    reworded = rubric(rules=[{"key": "rude", "if": "The output is rude."}])
    other_judge = {"endpoints": [judge.endpoint(model="other")]}
    for runs, why in [
        ([first], "Choose from 2"),
        ([first, cached], "--no-cache"),
        ([first, run_of(judge, "PPF", reworded)], "did not use the draft's rules"),
        ([first, run_of(judge, "PPF", definition, **other_judge)], "not judged alike"),
        ([first, run_of(judge, "PPF", rubric("Another"))], "not a finished run of this rubric"),
    ]:
        response = advice(api, *runs)
        assert (response.status_code, why in response.text) == (400, True), response.text
    assert "no metric" in advice(api, first, cached, metric="tune").text


def test_a_change_of_bot_is_not_taken_for_noise(db, judge, api_as):
    api, definition = api_as("viewer"), published(rubric())
    first, second = (run_of(judge, each, definition, use_cache=False) for each in ("PP", "PF"))
    http = {"name": "bot", "http": {"url": judge.url}}
    chat = {"base_url": judge.url, "model": "m", "system": "Be brief."}
    for one, other, are_alike in [
        (http, http | {"concurrency": 2}, True),
        (http, http | {"name": "new bot"}, False),
        ({"name": "a", "chat": chat}, {"name": "b", "chat": chat}, True),
        ({"name": "a", "chat": chat}, {"name": "a", "chat": chat | {"system": "Be kind."}}, False),
    ]:
        for run, target in (first, one), (second, other):
            Run.objects.filter(pk=run.pk).update(target_settings=target)
        response = advice(api, first, second)
        assert response.status_code == (200 if are_alike else 400)
        assert are_alike or "different bots" in response.text


def test_a_tag_gets_conditions_in_the_forms(db, client_as):
    snapshot = store(load_rubric(json.dumps(rubric(gate=CRITICAL))), publish=True)
    tab = Tab(client_as("editor"), snapshot.rubric)
    tab.open("tone")
    answer = tab.type("tone", "by_tag", "chat, 중요 Cases")
    assert "a condition, or remove it" in str(answer["notes"])
    tab.open("tone")
    tab.type("tone", "block-significant_drop@중요 cases", "0.05")
    added = {"중요 cases": {"block": {"significant_drop": 0.05}}}
    assert tab.data["metrics"][0]["gate"] == {"by_tag": CRITICAL["by_tag"] | added}
    tab.type("tone", "by_tag", "중요 cases")
    assert tab.data["metrics"][0]["gate"] == {"by_tag": added}


def test_one_click_puts_the_offered_gate_in_the_draft(site, page, assert_accessible):
    rule = {"key": "darn", "if": {"check": "contains", "any_of": ["darn"]}}
    gate = {"block": {"pass_rate_below": 1}, **CRITICAL}
    text = json.dumps({"name": "Noisy", "metrics": [{"key": "m", "rules": [rule], "gate": gate}]})
    number = site.api.post("rubrics/import/", json={"yaml": text}).json()["rubric"]
    for name, outputs in ("Noisy 1", ["darn", "ok"]), ("Noisy 2", ["ok", "darn"]):
        cases = [{"id": str(n), "output": text} for n, text in enumerate(outputs)]
        site.api.post("datasets/", json={"name": name, "cases": cases}).raise_for_status()
        site.api.post("runs/", json={"rubric": "Noisy", "dataset": name}).raise_for_status()
    finished = {"rubric": number, "state": "finished"}
    wait_for(lambda: len(site.api.get("runs/", params=finished).json()["results"]) == 2)
    page.goto(f"/rubrics/{number}/edit/")
    for box in range(2):
        page.locator(".gate-advice [name=runs]").nth(box).check()
    page.get_by_role("button", name="Measure the noise").click()
    expect(page.get_by_text("regressed on average")).to_be_in_viewport()
    page.get_by_role("button", name="Put this gate in the draft").click()
    expect(page.locator(".gate .sentence")).to_contain_text("over 4 of the cases regress")
    assert_accessible(page)
    drafted = site.api.get(f"rubrics/{number}/draft/").json()["definition"]["metrics"][0]["gate"]
    assert drafted == {"block": {"regressions_over": 4}, "warn": {"regressions_over": 0}} | CRITICAL


def test_the_offered_gate_is_quiet_on_harmless_changes_and_loud_on_faults():
    blocked, _allowance, calls = simulate_gates(SCENARIOS[0], teams=20)
    harmless, breaking = blocked["offered"]
    assert (harmless <= 0.05, breaking >= 0.95, calls <= 1.2) == (True, True, True)
