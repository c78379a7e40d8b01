import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from rubrics_app.drafts.publishing import draft_definition
from runs_app.execution.worker import drain
from runs_app.lifecycle.delete import delete_run
from runs_app.models import Run, Suggestion
from tests.fake_judge import Delay, fails
from tests.runs.trust.samples import card_of, cases, confusion, review, rubric, stored_judge
from tests.support.programs import HUNG_SECONDS
from tests.support.runs import make_run, make_waiting_suggestions

pytestmark = pytest.mark.django_db(transaction=True)

BETTER = "The output names a fact that was missed."
WORSE = "The output names a fact that was cleared."


def wording(text, rule="wrong"):
    return {"rule": rule, "kind": "wording", "wording": text, "case": 0, "why": "Too narrow."}


def ask(api, run, judge, *replies):
    """Under each new wording, the scripted judge also fails the cases that it names."""
    replies, asked = list(replies), []

    def respond(request):
        if "separate changes" in request.system:
            asked.append(request.user)
            return json.dumps({"proposals": replies.pop(0) if replies[1:] else replies[0]})
        for text, word in ((BETTER, "missed"), (WORSE, "cleared")):
            if text in request.system and word in request.output:
                return fails(word)
        return None

    judge.respond = respond
    url = f"/api/v1/runs/{run.pk}/improve/accuracy/"
    started = api.post(url, {"judge": run.judges[0]["name"]})
    assert started.status_code == 202, started.text
    make_waiting_suggestions()
    drain()
    return api.get(url).json()["latest"], asked


@pytest.fixture
def run(judge, db):
    return make_run(rubric(), confusion(missed=12), endpoints=[stored_judge(judge).endpoint])


def test_proposals_are_scored_on_labels_that_they_never_saw(api_as, client_as, run, judge):
    api, page = api_as("editor"), f"/runs/{run.pk}/improve/accuracy/"
    example = wording("") | {"kind": "example", "case": 1}
    replies = [wording(BETTER, "invented")], [wording(BETTER), wording(WORSE), example]
    latest, asked = ask(api, run, judge, *replies)
    better, worse, shown = latest["proposals"]
    assert [each["is_better"] for each in latest["proposals"]] == [True, False, False]
    assert latest["suggestion"]["tokens"] > Suggestion.objects.get().tokens
    assert better["fixed"] and not better["broken"]
    assert worse["broken"] and not worse["fixed"]
    assert (shown["left_out"], shown["labelled"]) == (0, better["labelled"])
    for case in [*better["fixed"], *worse["broken"]]:
        assert f"Answer {case['case'].replace('-', ' ')}." not in asked[0]
    assert draft_definition(run.snapshot.rubric).metrics[0].rules[0].text != BETTER

    client = client_as("editor")
    assert "<ins>" in client.get(page).text
    assert "calls ≈" in client.get(page, {"judge": run.judges[0]["judge_id"]}).text
    for index in (0, 0, 2, 1):
        client.post(page, {"asked": latest["suggestion"]["id"], "accept": index})
    (rule,) = draft_definition(run.snapshot.rubric).metrics[0].rules
    assert (rule.text, len(rule.examples)) == (BETTER, 1)
    assert "Somebody has reworded" in client.get(page).text
    late = api.post(f"/api/v1{page}accept/", {"suggestion": latest["suggestion"]["id"], "index": 1})
    assert (late.status_code, "Somebody has reworded" in late.text) == (409, True)

    ask(api, run, judge, [wording(WORSE)])
    assert "No proposal does better" in client.get(page).text
    assert Run.objects.filter(is_draft_test=True).count() == 2


def test_a_judge_that_gives_nothing_usable_changes_nothing(api_as, run, judge):
    latest, _asked = ask(api_as("editor"), run, judge, [wording("")])
    assert (latest["suggestion"]["state"], latest["proposals"]) == ("failed", [])
    assert Run.objects.count() == 1


def test_cancelling_while_the_judge_thinks_scores_nothing(client_as, run, judge):
    client, page = client_as("editor"), f"/runs/{run.pk}/improve/accuracy/"
    client.post(page, {"judge": run.judges[0]["judge_id"]})
    cancel, is_asked = f"/suggestions/{Suggestion.objects.get().pk}/cancel/", threading.Event()
    judge.respond = lambda _request: is_asked.set() or Delay(600)
    with ThreadPoolExecutor(1) as worker:
        work = worker.submit(lambda: (make_waiting_suggestions(), connection.close()))
        assert is_asked.wait(HUNG_SECONDS)
        client.post(cancel)
        work.result(30)
    assert "Cancelled. Nothing was changed." in client.get(page).text
    assert Run.objects.count() == 1


def test_cancelling_the_scoring_stops_its_calls_and_one_can_ask_again(
    api_as, client_as, run, judge
):
    client, page = client_as("editor"), f"/runs/{run.pk}/improve/accuracy/"
    judge.respond = lambda _request: json.dumps({"proposals": [wording(BETTER)]})
    client.post(page, {"judge": run.judges[0]["judge_id"]})
    make_waiting_suggestions()
    cancel, is_asked = {"asked": Suggestion.objects.get().pk}, threading.Event()
    judge.respond = lambda _request: is_asked.set() or Delay(600)
    with ThreadPoolExecutor(1) as worker:
        work = worker.submit(lambda: (drain(), connection.close()))
        assert is_asked.wait(HUNG_SECONDS)
        assert "Scoring the proposals." in client.get(page).text
        for _click in range(2):
            shown = client.post(page, cancel, follow=True).text
        work.result(30)
    assert "These proposals have no scores." in shown
    assert "Put it in the draft" not in shown
    assert client.get(page, {"progress": ""}).headers["HX-Refresh"]
    assert not Run.objects.filter(state="running").exists()

    latest, _asked = ask(api_as("editor"), run, judge, [wording(BETTER)])
    client.post(page, cancel)
    assert [each["is_better"] for each in latest["proposals"]] == [True]
    assert "Put it in the draft" in client.get(page).text


def test_a_second_person_joins_the_asking_that_is_under_way(client_as, run, judge):
    page, chosen = f"/runs/{run.pk}/improve/accuracy/", {"judge": run.judges[0]["judge_id"]}
    judge.respond = lambda _request: json.dumps({"proposals": [wording(BETTER)]})
    client_as("editor").post(page, chosen)
    client_as("administrator").post(page, chosen)
    make_waiting_suggestions()
    client_as("administrator").post(page, chosen)
    assert Suggestion.objects.count() == 1


def test_nothing_is_scored_for_a_run_that_was_deleted_while_the_judge_thought(
    client_as, run, judge
):
    page = f"/runs/{run.pk}/improve/accuracy/"
    client_as("editor").post(page, {"judge": run.judges[0]["judge_id"]})
    is_asked, is_deleted = threading.Event(), threading.Event()

    def respond(_request):
        is_asked.set()
        is_deleted.wait(HUNG_SECONDS)
        return json.dumps({"proposals": [wording(BETTER)]})

    judge.respond = respond
    with ThreadPoolExecutor(1) as worker:
        work = worker.submit(lambda: (make_waiting_suggestions(), connection.close()))
        assert is_asked.wait(HUNG_SECONDS)
        delete_run(run)
        is_deleted.set()
        work.result(30)
    assert Suggestion.objects.get().error == "This run has been deleted."
    assert not Run.objects.exists()


def test_one_key_corrects_a_label_for_every_run_and_can_be_undone(api_as, client_as, judge):
    labelled = [*confusion(), *cases("reviewed", 1)]
    run = review(make_run(rubric(), labelled, judge), "overturn", [30])
    reworded = make_run(rubric({"key": "wrong", "if": "It is wrong."}), labelled, judge)
    api, client = api_as("viewer"), client_as("reviewer")
    url = f"/runs/{run.pk}/disagreements/accuracy/"

    def left():
        return [each["position"] for each in api.get(f"/api/v1{url}").json()["results"]]

    assert left() == [8, 9, 10, 11, 12, 13, 30]
    assert "People say FAIL, and the judge says PASS" in client.get(url, {"at": 30}).text
    made = [client.post(url, {"item": position}) for position in (8, 30)]
    assert client.post(url, {"item": 8}).status_code == 409
    assert api_as("editor").post(f"/api/v1{url}", {"case": labelled[8]["id"]}).status_code == 409
    assert left() == [9, 10, 11, 12, 13]
    agreement = card_of(api, reworded)["agreement"]
    assert (agreement["confusion"]["FAIL"]["PASS"], agreement["labels"]["corrected"]) == (3, 1)

    for response in made:
        done = json.loads(response.headers["HX-Trigger"])["decided"]
        client.post(url, {"action": "undo", "item": done["item"], "seen": done["decision"]})
    assert left() == [8, 9, 10, 11, 12, 13, 30]
