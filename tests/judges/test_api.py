import pytest

from rubrics_app.judges.keys import key_for
from rubrics_app.judges.models import Judge
from tests.fake_judge import Delay, Http, error, fails, passes

from ..engine.llm.calls import KEY

JUDGES = "/api/v1/judges/"
CAUGHT = fails("90 days", source="30 days")


@pytest.fixture
def api(api_as):
    return api_as("administrator")


@pytest.fixture
def url(api, judge):
    settings = {"name": "main", "base_url": judge.url, "model": "fake-judge", "api_key": KEY}
    return f"{JUDGES}{api.post(JUDGES, settings).json()['id']}/"


def stored_key():
    return key_for(Judge.objects.get().endpoint)


def test_a_key_is_write_only_and_survives_a_round_trip(api, url):
    read = api.get(url).json()
    assert read["has_key"] is True
    assert "api_key" not in read
    assert KEY not in api.get(JUDGES).text
    assert api.put(url, read | {"concurrency": 2}).json()["concurrency"] == 2
    assert stored_key() == KEY


def test_a_key_goes_with_its_url_or_its_successor(api, url, judge, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "from-variable")
    for change, key in [
        ({"base_url": f"{judge.url}2", "api_key": "second"}, "second"),
        ({"base_url": judge.url}, ""),
        ({"api_key": "third"}, "third"),
        ({"api_key_env": "JUDGE_KEY"}, "from-variable"),
        ({"base_url": f"{judge.url}2"}, ""),
        ({"api_key": "fourth"}, "fourth"),
        ({"api_key": ""}, ""),
    ]:
        assert api.patch(url, change).status_code == 200
        assert stored_key() == key


@pytest.mark.parametrize(
    "change",
    [
        {"base_url": "nowhere"},
        {"parameters": {"messages": []}},
        {"parameters": "seed"},
        {"input_price": "nan"},
        {"output_mode": "tools"},
        {"api_key_env": "JUDGE_KEY", "api_key": KEY},
    ],
)
def test_bad_settings_name_their_field(api, url, change):
    response = api.patch(url, change)
    assert (response.status_code, list(response.json())) == (400, list(change)[:1])
    assert KEY not in response.text


def test_others_may_only_read(api_as, url):
    editor = api_as("editor")
    assert editor.get(JUDGES, {"name": "main"}).json()["results"][0]["model"] == "fake-judge"
    writes = [editor.patch(url, {}), editor.delete(url), editor.post(JUDGES, {})]
    calls = [editor.post(f"{url}test/"), editor.post(f"{url}models/")]
    assert {response.status_code for response in writes + calls} == {403}


def test_models_changes_presets_and_deletion(api, url):
    assert api.post(f"{url}models/").json() == {"models": ["fake-judge"]}
    api.patch(url, {"model": "other"})
    latest = api.get(f"{url}changes/").json()["results"][0]
    assert (latest["author"], latest["changed_fields"]) == ("administrator", ["model"])
    assert api.delete(url).status_code == 204
    for preset in api.get(f"{JUDGES}presets/").json():
        response = api.post(JUDGES, preset["settings"] | {"name": preset["name"], "model": "m"})
        assert response.status_code == (400 if preset["key"] == "azure" else 201)


@pytest.mark.parametrize("otherwise", [Http(400), Http(500), "Sure! The number is wrong."])
@pytest.mark.parametrize("best", ["json_schema", "json_object", "prompt"])
def test_the_best_mode_that_works_is_saved(api, url, judge, best, otherwise):
    judge.catches_canary = False
    api.patch(url, {"output_mode": "json_object"})
    judge.respond = lambda request: CAUGHT if request.mode in (best, "prompt") else otherwise
    outcome = api.post(f"{url}test/").json()
    assert (outcome["caught"], outcome["quotes"], outcome["output_mode"]) == (
        True,
        ["90 days"],
        best,
    )
    assert Judge.objects.get().output_mode == best


@pytest.mark.parametrize(
    ("reply", "connected", "problem"),
    [
        (passes(), True, "passed an answer"),
        (fails("invented"), True, "The quote is not in the output"),
        ("Hello!", True, "not one JSON object"),
        (error(401, f"Bad key {KEY}"), False, "refused the key"),
        (error(404, "model 'fake-judge' not found"), False, "does not know the model"),
        (Delay(5), False, "took over"),
    ],
)
def test_a_failed_test_is_explained_and_changes_nothing(
    api, url, judge, monkeypatch, reply, connected, problem
):
    judge.catches_canary = False
    if isinstance(reply, Delay):
        monkeypatch.setattr("rubrics_app.engine.connection.PATIENCE", 0.1)
    judge.respond = lambda _: reply
    outcome = api.post(f"{url}test/").json()
    assert (outcome["connected"], outcome["caught"]) == (connected, False)
    assert problem in outcome["problem"]
    assert KEY not in outcome["problem"]
    assert Judge.objects.get().output_mode == "json_schema"


def test_a_dropped_temperature_is_noted(api, url, judge):
    judge.catches_canary = False
    judge.respond = lambda r: error(400, "No temperature") if "temperature" in r.body else CAUGHT
    assert "refused a temperature" in api.post(f"{url}test/").json()["notes"][0]
