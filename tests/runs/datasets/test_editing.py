"""Cases added, changed, tagged and removed, and the versions that come of it."""

import json
import random
import re
from html import unescape

import pytest

from runs_app.datasets import saving
from runs_app.datasets.cases import all_cases, latest_version
from runs_app.datasets.editing import editing
from runs_app.datasets.models import CaseEdit, Dataset
from tests.support.runs import fresh, make_dataset, make_run, report_of

from .files import imported

pytestmark = pytest.mark.django_db

CASES = [
    {"id": "a", "input": "Refund?", "output": "In 90 days.", "reference": "30", "tags": ["old"]},
    {"id": "b", "input": "Hours?", "output": "Nine\r\nto five.", "context": ["One.", "Two."]},
    {"id": "c", "input": "Open?", "output": "Yes."},
]
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Go away"}]
RULE = {"key": "days", "if": {"check": "regex", "pattern": "days"}}
RUBRIC = {"name": "Support", "metrics": [{"key": "brief", "rules": [RULE]}]}


@pytest.fixture
def api(api_as):
    return api_as("editor")


def edit(api, dataset, expect=200, **edits):
    response = api.post(f"/api/v1/datasets/{dataset.pk}/edits/", edits, format="json")
    assert response.status_code == expect, response.content
    return response.json()


def save(api, dataset, expect=201):
    response = api.post(f"/api/v1/datasets/{dataset.pk}/save/")
    assert response.status_code == expect, response.content
    return Dataset.objects.get(pk=response.json()["id"])


def by_id(dataset):
    return {case.id: case for case in all_cases(dataset)}


def form_of(response):
    """What a browser would post, and each box's name by its label."""
    html = response.content.decode()
    data = {n: unescape(v) for n, v in re.findall(r'name="(box\d+|was)" value="([^"]*)"', html)}
    areas = re.findall(r'<textarea name="(\w+)"[^>]*>\n(.*?)</textarea>', html, re.DOTALL)
    data |= {name: re.sub(r"\r?\n", "\r\n", unescape(text)) for name, text in areas}
    labels = re.findall(r'for="id_(box\d+)">([^<]*)<', html)
    return data, {label.lower(): box for box, label in labels}


def submit(client, url, opened, **typed):
    data, boxes = form_of(opened)
    return client.post(url, data | {boxes[label.lower()]: text for label, text in typed.items()})


def test_edits_gather_into_one_version_and_leave_the_old_one_and_its_run(api):
    run = make_run(RUBRIC, CASES)
    first, report = run.dataset, report_of(run)
    before = by_id(first)
    edit(api, first, change=[{"id": "a", "set": {"expected_output": "14"}, "add_tags": ["New"]}])
    made = edit(api, first, add=[{"question": "Why?", "answer": "So."}], remove=["c"])
    assert made["edits"] == 3
    assert latest_version("cases") == first
    waiting = api.get(f"/api/v1/datasets/{first.pk}/edits/").json()["results"]

    second = save(api, first)
    assert list(by_id(second)) == ["a", "b", made["added"][0]]
    assert (second.version, second.tags) == (2, {"old": 1, "new": 1})
    assert by_id(first) == before
    assert report_of(fresh(run)) == report
    diff = api.get(f"/api/v1/datasets/{second.pk}/diff/").json()
    assert diff["counts"] == {"added": 1, "changed": 1, "removed": 1}
    assert sorted(diff["results"], key=str) == sorted(waiting, key=str)
    assert diff["results"][1]["after"] == {"reference": "14", "tags": ["old", "new"]}
    assert save(api, first, expect=200) == second


@pytest.mark.parametrize("size", [1, 2, 4, 9])
def test_a_diff_pages_through_each_kind_of_change_whatever_the_order(api, size):
    cases = {key: {"id": key, "output": "Same."} for key in "abcdefghijk"}
    make_dataset([cases[key] for key in "abcdefgh"])
    cases["b"]["output"], cases["d"]["tags"], cases["h"]["model"] = "Other.", ["new"], "bot"
    address = f"/api/v1/datasets/{make_dataset([cases[key] for key in 'khgjedbi']).pk}/diff/"

    def listed(**query):
        pages = [api.get(address, query | {"page_size": size}).json()]
        while pages[-1]["next"]:
            pages.append(api.get(pages[-1]["next"]).json())
        assert all(0 < len(page["results"]) <= size for page in pages)
        return "".join(case["id"] for page in pages for case in page["results"])

    kinds = [listed(change=kind) for kind in ("added", "changed", "removed")]
    assert (kinds, listed()) == (["kji", "hdb", "acf"], "kjihdbacf")


def test_a_saved_version_is_what_an_import_of_the_same_cases_gives(api):
    chance = random.Random(4)
    cases = {
        f"k{n}": {"id": f"k{n}", "input": f"q{n}", "output": f"word{n}x", "tags": [f"t{n % 3}"]}
        for n in range(1100)
    }
    dataset = make_dataset(cases.values())
    for turn in range(3):
        changed, *gone = chance.sample(list(cases), [2, 150, 3][turn])
        new = {"id": f"n{turn}", "input": "q", "output": f"fresh{turn}x"}
        change = {"id": changed, "set": {"output": f"other{turn}x"}}
        edit(api, dataset, add=[new], remove=gone, change=[change])
        cases[changed]["output"] = f"other{turn}x"
        cases = {key: case for key, case in cases.items() if key not in gone} | {new["id"]: new}
        dataset = save(api, dataset)
        twin = make_dataset(cases.values(), name="twin")
        for name in ("digest", "ids_digest", "size", "tags", "columns"):
            assert getattr(dataset, name) == getattr(twin, name)
        edges = [key for at, key in enumerate(cases) if at % 250 in (0, 125, 249)]
        for key in [changed, new["id"], *edges]:
            query = {"search": cases[key]["output"]}
            found = api.get(f"/api/v1/datasets/{dataset.pk}/cases/", query).json()["results"]
            assert [case["id"] for case in found] == [key]


def test_edits_go_on_top_of_a_file_that_is_uploaded_meanwhile(api, client_as):
    first = make_dataset(CASES)
    changes = [
        {"id": "a", "set": {"reference": "14"}, "add_tags": ["mine"]},
        {"id": "c", "set": {"output": "No."}},
    ]
    edit(api, first, change=changes, remove=["b"])
    newer = CASES[0] | {"output": "In 14 days.", "tags": ["theirs"]}
    make_dataset([newer, CASES[1], {"id": "d", "input": "New?", "output": "Yes."}])
    assert b"A newer version" in client_as("viewer").get(f"/datasets/{first.pk}/edits/").content

    cases = by_id(save(api, first))
    assert list(cases) == ["a", "d", "c"]
    assert (cases["a"].output, cases["a"].text("reference")) == ("In 14 days.", "14")
    assert (cases["a"].tags, cases["c"].output) == (("theirs", "mine"), "No.")


def test_nothing_is_lost_to_an_upload_or_an_edit_during_the_save(api, monkeypatch):
    first = make_dataset(CASES)
    edit(api, first, change=[{"id": "a", "set": {"output": "Soon."}}])
    meanwhile = [
        lambda: edit(api, first, change=[{"id": "a", "set": {"reference": "14"}}]),
        lambda: make_dataset([*CASES, {"id": "d", "output": "New."}]),
        lambda: edit(api, first, remove=["b"]),
    ]
    write = saving._write
    monkeypatch.setattr(saving, "_write", lambda *given: (write(*given), meanwhile.pop(0)()))
    cases = by_id(saving.save_version("cases"))
    assert list(cases) == ["a", "b", "c", "d"]
    assert (cases["a"].output, cases["a"].text("reference")) == ("Soon.", "14")
    assert [each.key for each in CaseEdit.objects.all()] == ["b"]
    assert Dataset.with_hidden.count() == 3


def test_two_people_edit_one_case_in_the_page(api, client_as):
    dataset = make_dataset(CASES)
    one, two = client_as("editor", "one"), client_as("editor", "two")
    url = f"/datasets/{dataset.pk}/cases/edit/?id=b"
    opened = one.get(url)
    assert submit(one, url, opened, reference="Mine", tags="x").status_code == 302
    assert submit(one, url, opened, reference="Mine", tags="x").status_code == 302
    assert submit(two, url, opened, **{"context 3": "Three.", "tags": "y"}).status_code == 302

    refused = submit(two, url, opened, reference="Yours")
    assert refused.status_code == 409
    assert b"<ins>Mine</ins>" in refused.content
    assert "Yours" in form_of(refused)[0].values()
    assert submit(two, url, refused).status_code == 302
    case = by_id(save(api, dataset))["b"]
    assert case.fields["context"] == ["One.", "Two.", "Three."]
    assert (case.text("reference"), case.tags) == ("Yours", ("x", "y"))
    assert case.output == "Nine\r\nto five."


def test_a_removal_and_an_edit_of_one_case_lose_neither(api, client_as):
    dataset, client = make_dataset(CASES), client_as("editor")
    edit(api, dataset, change=[{"id": "a", "set": {"reference": "14"}}])
    url = f"/datasets/{dataset.pk}/cases/edit/?id=c"
    opened = client.get(url)
    edit(api, dataset, remove=["a", "c"])
    edit(api, dataset, undo=["a"])
    refused = submit(client, url, opened, output="Never.")
    assert refused.status_code == 409
    assert client.post(url, form_of(refused)[0] | {"restore": "yes"}).status_code == 302
    cases = by_id(save(api, dataset))
    assert (cases["a"].text("reference"), cases["c"].output) == ("14", "Never.")


def test_a_chat_is_edited_by_its_turns(api, client_as):
    dataset, client = make_dataset([{"id": "a", "messages": CHAT}]), client_as("editor")
    refused = edit(api, dataset, 400, change=[{"id": "a", "set": {"output": "Hello"}}])
    assert "comes from its messages" in refused["detail"]
    url = f"/datasets/{dataset.pk}/cases/edit/?id=a"
    assert submit(client, url, client.get(url), **{"Turn 1: assistant": "Hello"}).status_code == 302
    url = f"/datasets/{dataset.pk}/cases/new/"
    assert submit(client, url, client.get(url), **{"chat messages": "[{"}).status_code == 400
    assert submit(
        client, url, client.get(url), id="b", **{"chat messages": json.dumps(CHAT * 2)}
    ).url
    saved = save(api, dataset)
    assert [case.output for case in all_cases(saved)] == ["Hello", "Go away"]
    assert (saved.chats, saved.has_several_replies) == (2, True)
    edit(api, saved, remove=["b"])
    saved = save(api, saved)
    assert (saved.chats, saved.has_several_replies) == (1, False)


def test_a_question_set_takes_questions_only(api, client_as):
    dataset, client = imported("id,input\na,Refund?\n"), client_as("editor")
    assert "question set" in edit(api, dataset, 400, add=[CASES[2]])["detail"]
    url = f"/datasets/{dataset.pk}/cases/new/"
    assert submit(client, url, client.get(url), id="b", **{"scripted user turns 1": "Hi"}).url
    saved = save(api, dataset)
    assert not saved.has_outputs
    assert by_id(saved)["b"].text("user_turns") == '["Hi"]'


def test_a_span_follows_its_words(api):
    spans = [{"metric": "m", "start": 0, "end": 2}, {"metric": "m", "start": 3, "end": 5}]
    dataset = make_dataset([CASES[0] | {"spans": spans}])
    edit(api, dataset, change=[{"id": "a", "set": {"output": "After 90 days."}}])
    assert by_id(save(api, dataset))["a"].spans == [("m", 6, 8)]


@pytest.mark.parametrize(
    ("edits", "status", "cause"),
    [
        ({"change": [{"id": "z", "add_tags": ["x"]}]}, 400, "no case “z”"),
        ({"change": [{"id": "a", "output": "x"}]}, 400, "no field “output”"),
        ({"change": [{"id": "a", "set": {"labels": {"m": "yes"}}}]}, 400, "Case “a”: The label"),
        ({"change": [{"id": "a", "set": {"output": "x"}, "was": {"output": "y"}}]}, 409, "output"),
        ({"add": [{"id": "a", "output": "Other"}]}, 409, "Another case"),
        ({"add": [{"input": "No answer"}]}, 400, "needs an output"),
        ({"add": [{"output": "x" * 2**20}]}, 400, "at most 1 MB"),
    ],
)
def test_a_refused_request_stores_none_of_its_edits(api, edits, status, cause):
    assert cause in str(edit(api, make_dataset(CASES), status, remove=["c"], **edits))
    assert not CaseEdit.objects.exists()


def test_edits_outlast_a_refused_save_but_not_their_dataset(api):
    dataset = make_dataset(CASES)
    edit(api, dataset, remove=["a", "b", "c"])
    assert api.post(f"/api/v1/datasets/{dataset.pk}/save/").status_code == 400
    assert (CaseEdit.objects.count(), Dataset.with_hidden.count()) == (3, 1)
    api.delete(f"/api/v1/datasets/{dataset.pk}/")
    assert not CaseEdit.objects.exists()


def test_failures_of_each_run_are_added_once(api):
    def collect(run, **body):
        url = f"/api/v1/runs/{run.pk}/collect/?status=FAIL"
        done = api.post(url, {"dataset": "failures", "tags": ["bug"]} | body, format="json").json()
        return done["added"], done["known"], done["dataset"]["version"]

    run = make_run(RUBRIC, CASES)
    assert [collect(run), collect(run, save=True)] == [(1, 0, 1), (0, 1, 1)]
    later = make_run(RUBRIC, [{"id": "a", "input": "Parcel?", "output": "In 2 days."}])
    assert [collect(later), collect(later, save=True)] == [(1, 0, 1), (0, 1, 2)]
    cases = list(all_cases(latest_version("failures")))
    assert [(case.output, case.tags[-1]) for case in cases] == [
        ("In 90 days.", "bug"),
        ("In 2 days.", "bug"),
    ]


def test_a_failed_chat_joins_a_question_set_without_its_reply(client_as):
    questions = imported("id,input\nq,Refund?\n", name="questions")
    run = make_run(RUBRIC, [{"id": "a", "messages": CHAT, "labels": {"brief": "FAIL"}}])
    url = f"/runs/{run.pk}/collect/?case=a"
    assert client_as("editor").post(url, {"dataset": "questions", "save": "on"}).status_code == 302
    saved = latest_version(questions.name)
    case = by_id(saved)["a"]
    assert ([turn.text for turn in case.messages], case.labels) == (["Hi"], {})
    assert not saved.has_outputs
    with editing("questions") as version:
        version.change("a", {"reference": "Hello"})
        assert "output" not in version.case("a").fields
