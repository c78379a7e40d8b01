import pytest
from playwright.sync_api import expect

from rubrics_app.targets.models import StoredTarget
from tests.runs.cases import rubric, run_of
from tests.runs.comparison.test_choosing_a_gate import published

from .conftest import KEY

TARGETS = "/api/v1/targets/"


@pytest.fixture
def api(api_as):
    return api_as("administrator")


@pytest.mark.parametrize("field", ["target", "judges", "second_opinion"])
def test_a_launch_says_so_when_the_last_choice_was_deleted(db, judge, client_as, field):
    run = run_of(judge, "P", published(rubric()))
    form = {"token": "t", "rubric": run.snapshot.rubric_id, "dataset": run.dataset_id, field: 999}
    response = client_as("editor").post("/runs/new/", form)
    assert response.status_code == 400
    assert f'id="id_{field}_error"' in response.text


def test_a_key_goes_to_its_own_url_and_is_never_shown(api, client_as, support_bot):
    made = api.post(TARGETS, support_bot.target() | {"api_key": KEY})
    at = f"{TARGETS}{made.json()['id']}/"
    tested = api.post(at + "test/", {"input": "Hi"})
    assert (tested.json()["output"], tested.json()["error"]) == ("About Hi", "")
    assert api.patch(at, {"timeout": 5}).json()["has_key"]
    viewer = client_as("viewer")
    pages = [viewer.get(url) for url in ("/targets/", at.removeprefix("/api/v1"), "/activity/")]
    assert all(KEY not in each.text and "support" in each.text for each in [made, *pages])
    assert KEY not in tested.text + str(StoredTarget.objects.values().get())

    assert not api.patch(at, support_bot.target(path="/other")).json()["has_key"]
    api.post(at + "test/", {"input": "Again"})
    assert support_bot.asked == [("Hi", f"Bearer {KEY}"), ("Again", None)]
    changes = [
        sorted(each["changed_fields"]) for each in api.get(at + "changes/").json()["results"]
    ]
    assert changes == [["api_key", "url"], ["timeout"], []]
    assert api.delete(at).status_code == 204
    assert "Deleted a target" in viewer.get("/activity/?kind=target").text


def test_a_variable_is_kept_until_the_url_changes(api, support_bot, monkeypatch):
    monkeypatch.setenv("BOT_TOKEN", KEY)
    made = api.post(TARGETS, support_bot.target(api_key_env="BOT_TOKEN")).json()
    at = f"{TARGETS}{made['id']}/"
    assert api.put(at, made).json() == made
    api.post(at + "test/")
    assert support_bot.asked == [("Hello!", f"Bearer {KEY}")]
    assert "api_key_env" not in api.patch(at, support_bot.target(path="/other")).json()["http"]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"command": ["./bot.py"]}, "your own machine"),
        ({"python": "bot.py:answer"}, "your own machine"),
        ({}, "exactly one"),
        ({"http": {"url": "bot"}}, "http.url"),
        ({"http": {"url": "http://127.0.0.1/", "api_key_env": "A"}, "api_key": "k"}, "not both"),
        ({"http": {"url": "http://127.0.0.1/"}, "target_id": 1}, "no field “target_id”"),
    ],
)
def test_a_bad_target_is_refused(api, given, named):
    refused = api.post(TARGETS, {"name": "bot"} | given)
    assert (refused.status_code, named in refused.text) == (400, True), refused.text
    assert not StoredTarget.objects.exists()


def test_the_form_keeps_what_it_shows_and_undoes_no_other_edit(api, client_as, judge):
    chat = {"base_url": judge.url, "model": "m", "system": "Be brief.\nBe kind.", "prices": [1, 2]}
    made = api.post(TARGETS, {"name": "short", "chat": chat, "api_key": KEY}).json()
    client, at = client_as("administrator"), f"/targets/{made['id']}/edit/"
    shown = {field.name: field.value() or "" for field in client.get(at).context["form"]}
    shown["system"] = shown["system"].replace("\n", "\r\n")
    assert client.post(at, shown).status_code == 302
    assert api.get(f"{TARGETS}{made['id']}/").json() == made
    assert client.post(at, shown | {"model": "larger"}).status_code == 302
    assert "changed after you opened it" in client.post(at, shown | {"name": "other"}).text
    assert StoredTarget.objects.get().target.chat.model == "larger"


def test_a_target_is_set_up_by_trying_it(page, support_bot, assert_accessible):
    page.goto("/targets/")
    page.get_by_role("link", name="Add a target").click()
    page.get_by_label("URL", exact=True).fill(support_bot.url + "/chat")
    page.get_by_label("Key", exact=True).fill(KEY)
    page.get_by_label("Request body").fill('{"question": "{{input}}"}')
    page.get_by_label("Output", exact=True).fill("$.reply")
    page.get_by_role("button", name="Ask the target").click()
    expect(page.locator("#outcome")).to_contain_text("It does not work yet.")
    expect(page.locator("#outcome")).to_contain_text('"answer"')

    page.get_by_label("Name", exact=True).fill("상담 봇")
    expect(page.locator("#outcome")).to_contain_text("It does not work yet.")
    page.get_by_label("Output", exact=True).fill("$.answer")
    expect(page.locator("#outcome")).to_be_empty()
    page.get_by_label("Context").fill("sources[")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Context").fill("$.sources[*].text")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="상담 봇")).to_be_visible()

    page.get_by_role("button", name="Ask the target").click()
    expect(page.locator("#outcome dd").nth(1)).to_have_text("The policy.")
    assert support_bot.asked[-1] == ("Hello!", f"Bearer {KEY}")
    assert KEY not in page.content()
    assert_accessible(page)


def test_an_edit_of_a_changed_target_keeps_both_changes(api, client_as, support_bot):
    made = api.post(TARGETS, support_bot.target()).json()
    client, at = client_as("administrator"), f"/targets/{made['id']}/edit/"

    def sent(page):
        values = {field.name: field.value() or "" for field in page.context["form"]}
        return values | {"body": values["body"].replace("\n", "\r\n")}

    opened = sent(client.get(at))
    theirs = support_bot.target(body={"q": "{{input}}"}, stream=True, method="PUT")
    assert api.put(f"{TARGETS}{made['id']}/", theirs).status_code == 200
    merged = client.post(at, opened | {"name": "ours"})
    assert list(merged.context["form"].errors) == ["__all__"]
    assert client.post(at, sent(merged)).status_code == 302
    stored = StoredTarget.objects.get()
    assert (stored.name, stored.data["http"]) == ("ours", theirs["http"])
