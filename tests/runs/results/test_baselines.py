from itertools import permutations

import pytest

from rubrics_app.engine.errors import InputError
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric
from runs_app.lifecycle.delete import delete_run
from runs_app.results.baselines import find_baseline, pin
from tests.support.runs import drained, fresh, launch_run, make_run

from ..cases import lettered, rubric, run_of

pytestmark = pytest.mark.django_db


def gated(**block):
    return rubric(gate={"block": block})


@pytest.mark.parametrize(
    ("block", "before", "now", "gate"),
    [
        ({"drop_over": 0.25}, "PPPP", "PPPF", "PASS"),
        ({"drop_over": 0.25}, "PPPP", "PPFF", "BLOCK"),
        ({"drop_over": 0}, "PPFF", "FFPP", "PASS"),
        ({"drop_over": 0.25}, "PPPP", "PPFI", "INCONCLUSIVE"),
        ({"drop_over": 0.25}, "PPPI", "PPFF", "INCONCLUSIVE"),
        ({"drop_over": 0.25}, "PPPI", "PFFF", "BLOCK"),
        ({"drop_over": 0.25}, "PPPP", "PPFS", "BLOCK"),
        ({"drop_over": 0}, "PP", "PPFF", "PASS"),
        ({"regressions_over": 0}, "PF", "FP", "BLOCK"),
        ({"regressions_over": 1}, "PPF", "PFF", "PASS"),
        ({"regressions_over": 0}, "PP", "PI", "INCONCLUSIVE"),
        ({"regressions_over": 0}, "PI", "PF", "INCONCLUSIVE"),
        ({"regressions_over": 0}, "PF", "PI", "PASS"),
        ({"regressions_over": 0}, "PS", "PF", "PASS"),
    ],
)
def test_the_gate_holds_a_run_against_its_baseline(judge, block, before, now, gate):
    baseline = run_of(judge, before, gated(**block))
    assert run_of(judge, now, gated(**block), baseline=baseline).gate == gate


def test_cases_pair_by_id_in_any_order(judge):
    baseline = run_of(judge, {"a": "P", "gone": "P", "b": "F"})
    now = {"new": "F", "b": "F", "a": "P"}
    definition = gated(regressions_over=0, lost_over=1)
    assert run_of(judge, now, definition, baseline=baseline).gate == "PASS"


def test_no_baseline_and_no_shared_case_are_inconclusive(judge):
    first = run_of(judge, "PP", gated(drop_over=0))
    second = run_of(judge, {"other": "P"}, gated(drop_over=0), baseline=first)
    assert first.gate == second.gate == "INCONCLUSIVE"
    assert first.gate_result().sentences == [
        "tone: the gate compares with a baseline, and this run has none"
    ]
    assert second.gate_result().sentences == [
        "tone: no case is shared with the baseline under this metric; "
        "to start again from this run, accept it as the baseline or pin it"
    ]


def test_a_label_finds_the_rubrics_latest_finished_run(judge):
    main = {"branch": "main"}
    run_of(judge, "P", labels=main)
    latest = run_of(judge, "F", labels=main)
    run_of(judge, "P", rubric("Another"), labels=main)
    run_of(judge, "P", labels=main, is_draft_test=True)
    launch_run(rubric(), lettered(a="P"), judge, labels=main)
    assert find_baseline("branch=main", "Support") == latest
    said = "No finished run of “Support” has the label branch=dev. Make a first one with --label"
    with pytest.raises(InputError, match=said):
        find_baseline("branch=dev", "Support")


def test_the_gate_stands_when_the_baseline_is_deleted_before_judging(judge):
    baseline = run_of(judge, "PP")
    run = launch_run(gated(regressions_over=0), lettered(c0="P", c1="F"), judge, baseline=baseline)
    delete_run(baseline)
    assert (drained(run).gate, fresh(run).baseline) == ("BLOCK", None)


def test_a_pinned_run_is_the_baseline_until_it_is_unpinned(judge, client_as):
    client, first, second = client_as("editor"), run_of(judge, "F"), run_of(judge, "P")
    client.post(f"/runs/{first.pk}/pin/")
    client.post(f"/runs/{second.pk}/pin/")
    assert run_of(judge, "P").baseline == second
    assert run_of(judge, "P", baseline=first).baseline == first
    client.post(f"/runs/{second.pk}/pin/", {"unpin": "yes"})
    assert run_of(judge, "P").baseline is None


def test_an_unfinished_run_or_a_trial_cannot_be_pinned(judge, client_as):
    client, trial = client_as("editor"), run_of(judge, "P", is_draft_test=True)
    running = launch_run(rubric(), lettered(a="P"), judge)
    assert "Only a finished run" in client.post(f"/runs/{running.pk}/pin/", follow=True).text
    assert "A trial of a draft" in client.post(f"/runs/{trial.pk}/pin/", follow=True).text
    assert run_of(judge, "P").baseline is None


NO_BAD = {
    "name": "Words",
    "metrics": [
        {
            "key": "words",
            "sees": [],
            "rules": [{"key": "bad", "if": {"check": "contains", "any_of": ["BAD"]}}],
            "gate": {"block": {"regressions_over": 0}},
        }
    ],
}


def asked(output, **fields):
    return {"input": "Why?", "output": output, **fields}


@pytest.mark.parametrize(
    ("before", "now", "regressed"),
    [
        ([asked("ok")], [asked("ok"), asked("BAD")], 1),
        ([asked("ok")], [asked("ok", system="new"), asked("BAD")], 1),
        ([asked("ok")], [asked("BAD", system="new"), asked("fine")], 0),
        ([asked("ok", context="a")], [asked("ok", context="b"), asked("BAD", context="c")], 1),
        ([asked("BAD"), asked("ok")], [asked("BAD too")], 1),
        ([asked("BAD"), asked("ok")], [asked("ok"), asked("BAD"), asked("fine")], 0),
        (
            [asked("ok", system="a"), asked("BAD", system="b")],
            [asked("BAD", system="a"), asked("ok", system="b")],
            1,
        ),
    ],
)
def test_cases_with_one_input_and_no_id_regress_in_any_order(before, now, regressed):
    baseline = make_run(NO_BAD, before)
    for cases in permutations(now):
        assert make_run(NO_BAD, cases, baseline=baseline).tallies[0].regressed == regressed


def test_an_earlier_version_keeps_its_baselines_when_the_rubric_is_renamed(db, judge, api_as):
    first = run_of(judge, "P", labels={"branch": "main"})
    pin(first)
    Rubric.objects.update(name="Care")
    run_of(judge, "F", labels={"branch": "main"})  # Of another rubric, under the old name.
    api, stored = api_as("editor"), Judge.objects.create(name="j", base_url=judge.url, model="m")
    given = {"rubric": "Care@1", "dataset": "cases", "judges": [stored.name]}
    for more in ({}, {"baseline": "branch=main"}):
        assert api.post("/api/v1/runs/", given | more, format="json").json()["baseline"] == first.pk


def test_deleting_a_dataset_warns_of_the_baselines_that_go_with_it(db, judge, client_as):
    first = run_of(judge, "P")
    second, editor = run_of(judge, "F", baseline=first), client_as("editor")
    pages = (editor.get(f"{run.dataset.get_absolute_url()}delete/").text for run in (first, second))
    assert ["Among them are baselines" in page for page in pages] == [True, False]
