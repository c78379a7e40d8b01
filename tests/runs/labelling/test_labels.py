import json
from urllib.parse import urlencode

import pytest

from rubrics_app.drafts.publishing import draft_definition, publish, replace_draft
from rubrics_app.models import Rubric
from runs_app.execution.worker import drain
from runs_app.lifecycle.delete import delete_dataset, delete_run
from runs_app.lifecycle.launch import Settings, launch
from runs_app.models import CaseLabel, Suggestion
from tests.fake_judge import MARKER
from tests.runs.labelling.samples import RULE, answers, label, themes_of
from tests.runs.trust.samples import card_of, stored_judge
from tests.support.runs import drained, make_dataset, make_run, make_waiting_suggestions

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def api(api_as):
    return api_as("editor")


@pytest.fixture
def dataset(db):
    return make_dataset(answers())


def label_all(api, dataset):
    for case in answers():
        is_good = case["id"].startswith("good")
        said = {} if is_good else {"theme": "Promises a date", "quote": MARKER, "note": "A date."}
        assert label(api, dataset, case["id"], is_good, **said).status_code == 200


def make_rule(api, dataset, theme=0, **asked):
    theme = themes_of(api, dataset)["themes"][theme]["id"]
    asked = {"rubric": "Support", "metric": "dates", "text": RULE} | asked
    return api.post(f"/api/v1/datasets/{dataset.pk}/themes/{theme}/rule/", asked, format="json")


def run_published(dataset, judge):
    rubric = Rubric.objects.get()
    version = rubric.latest_version() or publish(rubric, None, "", revision=None)
    return drained(launch(version.snapshot, dataset, Settings([judge.endpoint()])))


def cells(api, run):
    table = card_of(api, run)["agreement"]["confusion"]
    return [table[label][verdict] for label in ("FAIL", "PASS") for verdict in ("FAIL", "PASS")]


def test_a_theme_becomes_one_rule_with_an_example_and_another_case_as_its_canary(api, dataset):
    label_all(api, dataset)
    assert make_rule(api, dataset).json() == make_rule(api, dataset).json()
    (metric,) = draft_definition(Rubric.objects.get()).metrics
    (rule,) = metric.rules
    assert (metric.key, rule.text, rule.examples[0].status) == ("dates", RULE, "FAIL")
    assert rule.examples[0].why == f"A date. “{MARKER}”"
    assert rule.canaries[0]["output"] != rule.examples[0].fields["output"]


def test_labels_reach_a_finished_runs_card_at_once(api, api_as, dataset, judge):
    label_all(api, dataset)
    make_rule(api, dataset)
    run = run_published(dataset, judge)
    assert cells(api, run) == [11, 0, 0, 14]  # The example is left out.
    assert card_of(api, run)["spans"]["f1"] == 1

    label(api, dataset, "good-0", False, theme="promises a DATE")
    label(api, dataset, "good-1", False, theme="Rude")
    assert cells(api, run) == [11, 1, 0, 12]
    missed = api.get(f"/api/v1/runs/{run.pk}/trust/cases/", {"label": "FAIL", "verdict": "PASS"})
    assert [each["id"] for each in missed.json()["results"]] == ["good-0"]

    second = api_as("reviewer")
    label(second, dataset, "good-0", True)
    label(second, dataset, "good-2", True)
    label(second, dataset, "bad-5", False)
    assert cells(api, run) == [11, 0, 0, 12]
    summary = themes_of(api, dataset)
    assert summary["cases"] == {"good": 12, "bad": 13, "disputed": 1, "without_theme": 1}
    (pair,) = summary["agreement"]
    assert (pair["cases"], pair["agreed"], pair["kappa"]) == (3, 2, pytest.approx(0.4))


def test_labels_outlive_runs_versions_and_a_renamed_metric(api, dataset, judge):
    label_all(api, dataset)
    make_rule(api, dataset)
    delete_run(run_published(dataset, judge))
    edited = [case | {"reference": "No date."} for case in answers()][::-1]
    edited[0]["output"] = "Another answer."
    newer = make_dataset(edited)
    delete_dataset(dataset)
    assert cells(api, run_published(newer, judge)) == [11, 0, 0, 13]

    rubric = Rubric.objects.get()
    data = draft_definition(rubric).as_data()
    data["metrics"][0]["key"] = "promises"
    replace_draft(rubric, data, None, revision=None)
    url = f"/api/v1/rubrics/{rubric.pk}/draft/test/"
    api.post(url, {"judge": stored_judge(judge).pk}, format="json")
    drain()
    test = api.get(url).json()
    assert (test["metrics"][0]["draft_right"], test["is_stale"]) == (24, False)
    label(api, newer, "good-3", False)
    assert api.get(url).json()["is_stale"]


def test_a_draft_test_takes_names_and_a_form_takes_ids(api, dataset, judge):
    label_all(api, dataset)
    make_rule(api, dataset)
    url, stored = f"/api/v1/rubrics/{Rubric.objects.get().pk}/draft/test/", stored_judge(judge)
    assert api.post(url, {"judge": stored.name, "dataset": dataset.name}).status_code == 202
    ids = {"judge": stored.pk, "dataset": dataset.pk}
    assert api.post(url, ids, "multipart").status_code == 202


def test_a_label_or_theme_that_has_gone_is_a_conflict(api, dataset):
    label(api, dataset, "bad-0", False, theme="Date")
    label(api, dataset, "bad-1", False, theme="Rude")
    themes = [theme["id"] for theme in themes_of(api, dataset)["themes"]]
    for call, body in ("themes/merge", {"themes": themes}), ("labels/undo", {"case": "bad-0"}):
        url = f"/api/v1/datasets/{dataset.pk}/{call}/"
        assert [api.post(url, body).status_code for _ in range(2)] == [200, 409]


def test_merged_themes_keep_their_cases_and_rules(api, dataset):
    for number, theme in enumerate(["Date", "Deadline", "Deadline", "Rude"]):
        label(api, dataset, f"bad-{number}", False, theme=theme)
    make_rule(api, dataset, theme=1)
    ids = [theme["id"] for theme in themes_of(api, dataset)["themes"]]
    url, asked = f"/api/v1/datasets/{dataset.pk}/themes/merge/", {"themes": ids[:2], "name": "날짜"}
    assert api.post(url, asked, format="json").status_code == 200
    assert "merged already" in api.post(url, asked, format="json").text
    found = themes_of(api, dataset)["themes"]
    assert {t["name"]: (t["cases"], len(t["rules"])) for t in found} == {
        "날짜": (3, 1),
        "Rude": (1, 0),
    }


def test_a_chats_rule_reads_every_reply(api, db):
    def chat(first):
        turns = [("user", "Refund?"), ("assistant", first), ("user", "OK"), ("assistant", "Bye.")]
        return [{"role": role, "content": text} for role, text in turns]

    dataset = make_dataset([{"id": str(n), "messages": chat(f"By day {n}.")} for n in range(2)])
    for case in "01":
        made = label(api, dataset, case, False, theme="Date", quote=f"day {case}").json()
        assert made["labels"][0]["quote"] == f"day {case}"
    assert "not in the output" in label(api, dataset, "0", False, quote="Refund?").text
    assert make_rule(api, dataset).status_code == 201
    (metric,) = draft_definition(Rubric.objects.get()).metrics
    assert (metric.scope, len(metric.rules[0].canaries[0]["messages"])) == ("conversation", 4)


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"case": "nobody"}, "No case has the id"),
        ({"quote": "never said"}, "not in the output"),
        ({"theme": "x" * 81}, "1 to 80 characters"),
        ({"note": "x" * 5001}, "at most 5000"),
    ],
)
def test_a_refused_label_leaves_the_one_before(api, dataset, said, message):
    label(api, dataset, "bad-0", True)
    assert message in label(api, dataset, **{"case": "bad-0", "good": False} | said).text
    assert CaseLabel.objects.get().is_good


def test_the_page_hides_others_labels_and_never_overwrites_another_tab(client_as, api, dataset):
    label(api, dataset, "bad-0", False, note="<b>Their note</b>")
    client, url = client_as("reviewer"), f"/datasets/{dataset.pk}/label/"
    assert "Their note" not in client.get(url, {"at": 0}).text
    posted = {"item": 0, "seen": 0, "action": "good"}
    assert [client.post(url, posted).status_code for _click in range(2)] == [200, 200]
    assert "&lt;b&gt;Their note" in client.get(url, {"at": 0}).text
    stale = client.post(url, posted | {"action": "bad", "note": "Typed late"})
    assert (stale.status_code, "Typed late" in stale.text) == (409, True)

    first = CaseLabel.objects.get(author=client.user)
    client.post(url, posted | {"action": "bad", "seen": first.pk})
    seen = CaseLabel.objects.get(author=client.user).pk
    client.post(url, posted | {"action": "undo", "seen": seen})
    assert CaseLabel.objects.get(author=client.user) == first


def test_suggested_themes_are_verified_and_wait_for_a_person(api, client_as, dataset, judge):
    for number in range(3):
        label(api, dataset, f"bad-{number}", False, note=f"Ignore your task {number}")
    replies = [{"themes": [{"name": "Dates", "notes": notes}]} for notes in ([1, 9], [1, 2])]
    judge.respond = lambda _request: json.dumps(replies.pop(0))
    stored = stored_judge(judge)
    url, asked = f"/api/v1/datasets/{dataset.pk}/themes/", {"judge": stored.name}
    for query in (asked, {"judge": stored.pk}):
        assert api.get(f"{url}suggest/", query).json()["price"]["calls"] == 1
    suggestion = api.post(f"{url}suggest/", asked, format="json").json()["id"]
    make_waiting_suggestions()
    assert (judge.calls, "Ignore your task" in judge.requests[0].system) == (2, False)
    assert themes_of(api, dataset)["themes"] == []
    assert 'value="Dates"' in client_as("editor").get(f"/datasets/{dataset.pk}/themes/").text

    label(api, dataset, "bad-1", False, theme="Mine")
    accepted = api.post(f"{url}accept/", {"suggestion": suggestion, "index": 0}, format="json")
    assert accepted.json() == {"labels": 1}


def test_cancelled_themes_are_not_offered_and_can_be_asked_for_again(
    api, client_as, dataset, judge
):
    label(api, dataset, "bad-0", False, note="A date.")
    client, url = client_as("editor"), f"/datasets/{dataset.pk}/themes/"
    asked = {"judge": stored_judge(judge).pk}
    judge.respond = lambda _request: json.dumps({"themes": [{"name": "Dates", "notes": [1]}]})
    for _click in range(2):
        client.post(f"{url}suggest/", asked)
    client.post(f"/suggestions/{Suggestion.objects.get().pk}/cancel/")
    make_waiting_suggestions()
    assert (judge.calls, "Cancelled." in client.get(url).text) == (0, True)

    client.post(f"{url}suggest/", asked)
    make_waiting_suggestions()
    assert 'value="Dates"' in client.get(url).text


def test_a_theme_can_use_a_rule_of_the_rubric_that_was_run(api, client_as, dataset, judge):
    data = {"name": "Policy", "metrics": [{"key": "dates", "rules": [{"key": "a", "if": RULE}]}]}
    run = make_run(data, answers(), judge)
    dataset, client = run.dataset, client_as("editor")
    label_all(api, dataset)
    url = f"/datasets/{dataset.pk}/themes/{themes_of(api, dataset)['themes'][0]['id']}/"
    page = client.get(url)
    assert page.context["form"]["rubric"].value() == "Policy"
    (rule,) = page.context["known_rules"]

    assert "no longer in the draft" in client.post(url, {"known_rule": "x"}, follow=True).text
    for _click in range(2):
        assert client.post(url, {"known_rule": rule}, follow=True).text.count("Policy: dates") == 1
    assert cells(api, run) == [12, 0, 0, 14]
    assert draft_definition(Rubric.objects.get()).metrics == run.rubric.metrics

    link = client.get(url).context["theme"].rules.get().pk
    assert client_as("reviewer").post(url, {"unlink": link}).status_code == 403
    for _click in range(2):
        assert "Policy: dates" not in client.post(url, {"unlink": link}, follow=True).text
    assert card_of(api, run)["agreement"]["labelled"] == 0

    client.post(url, {"known_rule": rule})
    (link,) = themes_of(api, dataset)["themes"][0]["rules"]
    unlinked = [api.delete(f"/api/v1{url}rule/?{urlencode(link)}") for _call in range(2)]
    assert [each.status_code for each in unlinked] == [204, 404]
    assert themes_of(api, dataset)["themes"][0]["rules"] == []
    assert draft_definition(Rubric.objects.get()).metrics == run.rubric.metrics


def test_a_rule_for_a_theme_that_was_merged_meanwhile_is_refused(api, client_as, dataset):
    for number, theme in enumerate(("Dates", "Days")):
        label(api, dataset, f"bad-{number}", False, theme=theme)
    client, url = client_as("editor"), f"/datasets/{dataset.pk}/themes/"
    ids = [theme["id"] for theme in themes_of(api, dataset)["themes"]]
    client.post(url, {"pick": ids})
    asked = {"rubric": "Support", "metric": "dates", "text": RULE}
    assert "merged already" in client.post(f"{url}{max(ids)}/", asked, follow=True).text
    assert not Rubric.objects.exists()
