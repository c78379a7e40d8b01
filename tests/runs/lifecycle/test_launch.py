import json

import pytest

from rubrics_app.creating import create_rubric
from rubrics_app.drafts.publishing import replace_draft
from rubrics_app.engine.rubric.files import load_rubric
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric
from rubrics_app.targets.models import StoredTarget
from rubrics_app.versions import store
from runs_app.lifecycle.estimate import estimate
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import Run
from runs_app.results.baselines import pin
from tests.fake_judge import fails
from tests.support.runs import drained, make_dataset, make_run

from ..pages.material import ACCURACY, FOCUS, GUARDED, WORDING, link, plain_cases, rubric, words


def published(*metrics, name="Support"):
    return store(load_rubric(json.dumps(rubric(*metrics, name=name))), publish=True)


@pytest.fixture
def filled(db, judge):
    stored = Judge.objects.create(
        name="Local", base_url=judge.url, model="gpt-4o", input_price=2, output_price=8
    )
    snapshot = published(ACCURACY, FOCUS)
    dataset = make_dataset([each | {"model": "gpt-4o-mini"} for each in plain_cases(4)])
    return {
        "token": "once",
        "rubric": snapshot.rubric_id,
        "offered_for": snapshot.rubric_id,
        "dataset": dataset.pk,
        "judges": [stored.pk],
        "repeats": 1,
        "use_cache": "on",
    }


def preview(client, data):
    return client.post("/runs/new/", data, headers={"HX-Request": "true"})


def test_each_missing_thing_has_a_way_out(client_as, editor):
    empty = editor.get("/runs/new/")
    assert link(empty, "/rubrics/new/")
    assert link(empty, "/datasets/new/")
    published(ACCURACY)
    make_dataset(plain_cases(1))
    assert "Ask an administrator" in words(editor.get("/runs/new/"))
    assert link(client_as("administrator").get("/runs/new/"), "/judges/new/")
    assert client_as("reviewer").get("/runs/new/").status_code == 403


def test_a_rubric_that_is_only_a_draft_is_pointed_to(editor):
    draft = create_rubric("Policy", None)
    assert link(editor.get("/runs/new/"), f"/rubrics/{draft.pk}/edit/")
    make_dataset(plain_cases(1))
    published(WORDING)
    assert "still a draft" not in words(editor.get("/runs/new/"))
    newest = create_rubric("Tone", None)
    assert link(editor.get("/runs/new/"), f"/rubrics/{newest.pk}/edit/")


def test_changes_that_are_not_published_are_told_before_launch(editor, filled):
    assert "not published" not in preview(editor, filled).text
    replace_draft(Rubric.objects.get(), rubric(FOCUS, name="Support"), None, revision=None)
    assert link(preview(editor, filled), f"/rubrics/{filled['rubric']}/publish/")


def test_the_address_can_turn_the_cache_off(editor, filled):
    forms = (editor.get(f"/runs/new/{ask}").context["form"] for ask in ("", "?use_cache=false"))
    assert [form["use_cache"].value() for form in forms] == [True, False]


def test_a_target_brings_the_rubric_and_questions_of_its_last_run(api_as, editor, judge):
    bot = {"name": "Bot", "chat": {"base_url": judge.url, "model": "fake-judge"}}
    target = api_as("administrator").post("/api/v1/targets/", bot, format="json").json()["id"]
    snapshot, questions = published(WORDING), make_dataset([{"input": "Hi"}], name="Questions")
    launch(snapshot, questions, Settings([], target=StoredTarget.objects.get().target))
    make_run(rubric(WORDING, name="Another"), plain_cases(1))
    form = editor.get("/runs/new/", {"target": target}).context["form"]
    assert (form["rubric"].value(), form["dataset"].value()) == (snapshot.rubric_id, questions.pk)


def test_the_address_chooses_the_rubric_and_dataset(editor, filled):
    other = published(WORDING, name="Zebra")
    make_dataset(plain_cases(1), name="newer")
    page = editor.get(f"/runs/new/?rubric={other.rubric_id}&dataset={filled['dataset']}").text
    assert f'<option value="{other.rubric_id}" selected>Zebra' in page
    assert f'<option value="{filled["dataset"]}" selected>cases@1 (4 cases)' in page
    for junk in ("x", "9" * 30):
        assert editor.get(f"/runs/new/?rubric={junk}&dataset={junk}").status_code == 200


def test_the_form_opens_on_the_last_rubric_and_judges(editor, filled, judge):
    used = Judge.objects.create(name="Used", base_url=judge.url, model="fake-judge")
    run = make_run(rubric(ACCURACY, name="Zebra"), plain_cases(1), endpoints=[used.endpoint])
    form = editor.get("/runs/new/").context["form"]
    assert (form["rubric"].value(), form["judges"].value()) == (run.snapshot.rubric_id, [used.pk])
    trust = editor.get(f"/runs/{run.pk}/trust/")
    assert editor.get(link(trust, "repeats=")).context["form"]["repeats"].value() == "3"


def test_the_form_opens_on_a_rubric_published_since_the_last_run(editor, filled):
    def chosen():
        return editor.get("/runs/new/").context["form"]["rubric"].value()

    run = make_run(rubric(WORDING, name="Demo"), plain_cases(1))
    own = published(WORDING, name="Zebra")
    assert chosen() == own.rubric_id
    launch(run.snapshot, run.dataset, Settings([]))
    assert chosen() == run.snapshot.rubric_id


def test_more_options_open_only_when_one_is_set(editor, filled):
    def is_open(response):
        return '<details class="card" open>' in response.text

    refused = filled | {"judges": []}
    assert not is_open(editor.get("/runs/new/"))
    assert not is_open(editor.post("/runs/new/", refused))
    assert is_open(editor.get("/runs/new/?repeats=3"))
    for change in {"use_cache": ""}, {"repeats": ""}, {"second_opinion": 99}, {"labels": "a=b"}:
        assert is_open(editor.post("/runs/new/", refused | change)), change


def test_a_gate_that_lacks_its_baseline_is_told_before_launch(editor, filled):
    metric = WORDING | {"gate": {"block": {"regressions_over": 0}}}
    published(metric)
    assert "cannot reach PASS" in words(preview(editor, filled))
    pin(make_run(rubric(metric), plain_cases(1)))
    assert "cannot reach PASS" not in words(preview(editor, filled))


def test_every_setting_reaches_the_run(editor, filled, judge):
    baseline = make_run(rubric(ACCURACY, FOCUS), plain_cases(4), judge)
    published(ACCURACY)
    more = {"name": "출시 2", "repeats": 3, "combined": "on", "fail_fast": "on", "max_cost": "2.5"}
    more |= {"use_cache": "", "labels": "branch = main\r\n\r\nurl=a=b"}
    more |= {"baseline": baseline.pk, "version": baseline.version_id}
    response = editor.post("/runs/new/", filled | more)
    run = Run.objects.latest("pk")
    assert response.url == run.get_absolute_url()
    assert (run.name, run.repeats, run.max_cost, run.author) == ("출시 2", 3, 2.5, editor.user)
    assert (run.combined, run.fail_fast, run.use_cache) == (True, True, False)
    assert (run.version.number, run.baseline, run.judges[0]["name"]) == (1, baseline, "Local")
    assert dict(run.labels.values_list("key", "value")) == {"branch": "main", "url": "a=b"}


def test_a_double_click_launches_once_but_a_changed_form_launches_again(editor, filled):
    assert editor.post("/runs/new/", filled).url == editor.post("/runs/new/", filled).url
    assert Run.objects.count() == 1
    editor.post("/runs/new/", filled | {"repeats": 2})
    assert Run.objects.count() == 2


def test_what_cannot_work_is_refused_before_and_at_launch(editor, filled):
    bare = make_dataset([{"output": "Soon."}], name="bare")
    for change, complaint in [
        ({"judges": []}, "so the run needs one"),
        ({"dataset": bare.pk}, "needs the column “context”"),
        ({"repeats": 101}, "less than or equal to 100"),
        ({"max_cost": 0}, "must be above zero"),
        ({"labels": "main"}, "KEY=VALUE."),
    ]:
        assert complaint in words(preview(editor, filled | change))
        refused = editor.post("/runs/new/", filled | change)
        assert (refused.status_code, complaint in words(refused)) == (400, True)
    assert not Run.objects.exists()


def test_the_preview_counts_calls_and_warns(editor, filled):
    text = words(preview(editor, filled | {"max_cost": "0.0001"}))
    assert "Calls needed9 Already cached0 Calls to make9 Of those, canaries1" in text
    assert "would save about" in text
    assert "same family" in text
    assert "over the budget" in text
    assert "sample" not in text
    editor.post("/runs/new/", filled)
    drained(Run.objects.get())
    assert "Already cached8 Calls to make9" in words(preview(editor, filled | {"repeats": 2}))


def test_another_rubric_brings_its_own_versions_and_baseline(editor, filled):
    run = make_run(rubric(WORDING, name="Checks"), plain_cases(1), name="Golden")
    pin(run)
    stale = {"rubric": run.snapshot.rubric_id, "version": published(FOCUS).version.pk}
    page = preview(editor, filled | stale)
    assert "Pinned: Golden" in words(page)
    assert "No judge is called" in words(page)
    assert "hx-swap-oob" not in preview(editor, filled).text


@pytest.mark.parametrize("combined", [False, True])
@pytest.mark.parametrize("canary", ["caught", "missed"])
def test_the_estimate_is_what_the_run_then_asks(db, judge, combined, canary):
    if canary == "caught":
        finding = fails("99 days", source="30 days")
        judge.script("99 days", {"accuracy" if combined else "altered": finding})
    # Where the check fires, the judge can no longer change the score.
    hybrid = FOCUS | {"rules": [WORDING["rules"][0] | {"then": 1}, *FOCUS["rules"]]}
    snapshot = published(GUARDED, hybrid, WORDING)
    settings = Settings([judge.endpoint()], repeats=2, combined=combined)
    for size in (6, 6, 9):
        dataset = make_dataset(plain_cases(size))
        foreseen = estimate(snapshot, dataset, settings)
        run = drained(launch(snapshot, dataset, settings))
        used = run.usage_of()
        assert foreseen.calls == used["calls"]
        assert run.canaries[0].state == canary
        assert foreseen.prompt_tokens == pytest.approx(used["prompt_tokens"], rel=0.02)
    assert foreseen.cached > 0
    assert foreseen.cost is None


def test_a_large_dataset_is_sampled_evenly(editor, filled, judge, monkeypatch):
    monkeypatch.setattr("runs_app.lifecycle.estimate.VOTES_IN_A_SAMPLE", 40)
    make_run(rubric(ACCURACY, FOCUS), plain_cases(30), endpoints=[Judge.objects.get().endpoint])
    text = words(preview(editor, filled | {"dataset": make_dataset(plain_cases(300)).pk}))
    assert "Calls needed601 Already cached60 Calls to make541" in text
    assert "a sample of 20 cases" in text


def test_prompts_too_large_for_the_judge_are_foretold(editor, filled):
    Judge.objects.update(largest_prompt=10)
    assert "will end as ERROR: 9" in words(preview(editor, filled))
