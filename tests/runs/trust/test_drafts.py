import pytest

from rubrics_app.drafts.publishing import replace_draft
from rubrics_app.drafts.storage import open_draft
from runs_app.datasets.models import Dataset
from runs_app.execution.worker import drain
from runs_app.lifecycle.delete import finish_deletions
from runs_app.models import Run
from tests.fake_judge import MARKER, fails, passes
from tests.runs.trust.samples import RULE, card_of, cases, confusion, review, rubric, stored_judge
from tests.support.runs import make_dataset, make_run

REWORDED = RULE | {"if": "The output is reworded."}


def edit(run, data):
    stored = run.snapshot.rubric
    replace_draft(stored, data, None, revision=open_draft(stored).revision)
    return stored


def reworded_judge(request):
    if "reworded" in request.system and "missed" in request.output:
        return fails("Answer")
    return passes() if "reworded" in request.system and "caught 1" in request.output else None


@pytest.fixture
def tested(judge, api_as):
    api, stored = api_as("editor"), stored_judge(judge)
    judge.respond = reworded_judge

    def test(edited, dataset=None):
        url = f"/api/v1/rubrics/{edited.pk}/draft/test/"
        calls = judge.calls
        started = api.post(url, {"judge": stored.pk} | ({"dataset": dataset.pk} if dataset else {}))
        assert (started.status_code, judge.calls) == (202, calls), started.json()
        drain()
        return api.get(url).json()["metrics"][0]

    test.api, test.judge = api, stored
    return test


def ids(changes):
    return sorted(change["case"] for change in changes)


def test_a_draft_shows_what_it_fixes_and_breaks(judge, tested, client_as):
    run = make_run(rubric(), confusion(3, 2, 1, 2) + cases("unlabelled", 5), judge)
    example = {"output": f"Answer caught 2. {MARKER}", "status": "FAIL"}
    edited = edit(run, rubric(REWORDED | {"examples": [example]}))
    outcome = tested(edited, run.dataset)
    assert (ids(outcome["fixed"]), ids(outcome["broken"])) == (
        ["missed-0", "missed-1"],
        ["caught-1"],
    )
    assert (outcome["labelled"], outcome["left_out"], outcome["draft_right"]) == (7, 1, 5)
    assert judge.calls == 13 + 8

    client = client_as("editor")
    assert "missed-1" in client.get(f"/runs/drafts/{edited.pk}/").text
    edit(run, rubric())
    assert "has changed since" in client.get(f"/runs/drafts/{edited.pk}/?result").text


def test_reviews_are_labels_that_outrank_imports_and_outlive_a_rewording(judge, tested):
    run = make_run(rubric(), cases("missed", 3) + cases("fine", 1, "FAIL"), judge)
    review(review(review(run, "overturn", [0, 1]), "undo", [1]), "confirm", [3])
    outcome = tested(edit(run, rubric(REWORDED)), run.dataset)
    assert (outcome["labelled"], outcome["draft_right"]) == (2, 2)
    assert ids(outcome["fixed"]) == ["missed-0"]


def test_tests_replace_each_other_and_stay_out_of_history(judge, tested):
    run = make_run(rubric(), confusion(2, 2, 0, 0), endpoints=[tested.judge.endpoint])
    edited = edit(run, rubric(REWORDED))
    tested(edited, run.dataset)
    tested(edited, run.dataset)
    review(run, "overturn", [0])
    tested(edited, run.dataset)
    assert (Run.objects.count(), Dataset.objects.count(), edited.versions.count()) == (3, 2, 1)
    finish_deletions()
    assert (Run.with_hidden.count(), Dataset.with_hidden.count()) == (3, 2)
    assert len(tested.api.get("/api/v1/runs/").json()["results"]) == 1
    assert tested.api.get(f"/api/v1/judges/{tested.judge.pk}/report/").json()["runs"] == 1


def test_a_test_takes_the_last_ones_cases_only_if_nothing_in_them_changed(judge, tested):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    case = {"id": "a", "messages": chat, "labels": {"accuracy": "PASS"}}
    edited, used = edit(make_run(rubric(), [case], judge), rubric(REWORDED)), []
    for change in (
        {},
        {},
        {"labels": {"accuracy": "FAIL"}},
        {"tags": ["new"]},
        {"id": "b"},
        {"reference": "Hello"},
        {"messages": [chat[0], chat[1] | {"name": "bot"}]},
    ):
        case |= change
        assert tested(edited, make_dataset([case]))["labelled"] == 1
        used.append(Run.objects.latest("pk").dataset.version)
    assert used == [1, 1, 2, 3, 4, 5, 6]


def test_the_panel_refuses_starts_and_stops(judge, client_as):
    run, client = make_run(rubric(), cases("a", 2), judge), client_as("editor")
    url, form = f"/runs/drafts/{run.snapshot.rubric_id}/", {"judge": stored_judge(judge).pk}
    assert "No case has a label" in client.post(url, form).text
    review(run, "confirm", [0])
    assert client.post(url).status_code == 422
    assert client_as("reviewer").post(url, form).status_code == 403
    assert "<progress" in client.post(url, form).text
    assert "did not finish" in client.post(url + "stop/").text


def test_reviewed_cases_alone_give_no_figure_and_a_missed_canary_shows(judge, tested):
    run = review(make_run(rubric(), confusion(), judge), "confirm", range(30))
    edited = edit(run, rubric(RULE | {"canaries": [{"output": "The moon is cheese."}]}))
    tested(edited)
    test = tested.api.get(f"/api/v1/rubrics/{edited.pk}/draft/test/").json()
    assert test["missed_canaries"] == ["accuracy/wrong"]
    published = Run.objects.get(pk=test["published_run"])
    assert card_of(tested.api, published)["agreement"]["recall"] is None
