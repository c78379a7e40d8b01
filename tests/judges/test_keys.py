"""Which key a run's endpoint gets."""

import pytest
from django.test import override_settings

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import EndpointUnusable
from rubrics_app.judges.changes import save_judge
from rubrics_app.judges.keys import ad_hoc_endpoint, find_judge, key_for

from ..engine.llm.calls import KEY

HERE, THERE = "https://here.example/v1", "https://there.example/v1"


@pytest.fixture
def stored(db):
    return save_judge(None, {"name": "main", "base_url": HERE, "model": "m", "api_key": KEY}, None)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", HERE)
    monkeypatch.setenv("JUDGE_KEY", "named\n")


def test_an_old_run_gets_the_corrected_key(stored):
    save_judge(stored.pk, {"api_key": "corrected"}, None)
    assert key_for(stored.endpoint) == "corrected"


def test_an_old_run_never_gets_the_key_of_a_new_url(stored):
    save_judge(stored.pk, {"base_url": THERE, "api_key": "for-there"}, None)
    with pytest.raises(EndpointUnusable, match="moved to another URL"):
        key_for(stored.endpoint)


def test_a_deleted_judge_has_no_key(stored):
    endpoint = stored.endpoint
    stored.delete_as(None)
    with pytest.raises(EndpointUnusable, match="deleted"):
        key_for(endpoint)


def test_another_secret_cannot_read_a_key(stored):
    with override_settings(SECRET_KEY="other"), pytest.raises(EndpointUnusable, match="again"):
        key_for(stored.endpoint)


def test_an_unknown_name_lists_the_known_ones(stored):
    assert find_judge("main") == stored
    with pytest.raises(InputError, match="The judges are: main"):
        find_judge("mian")


@pytest.mark.parametrize(
    ("base_url", "variable", "url", "key"),
    [
        (None, None, HERE, "ambient"),
        (None, "JUDGE_KEY", HERE, "named"),
        (THERE, None, THERE, ""),
        (f"{THERE}/chat/completions/", "JUDGE_KEY", THERE, "named"),
    ],
)
def test_the_ambient_key_goes_only_with_the_ambient_url(base_url, variable, url, key):
    endpoint = ad_hoc_endpoint("m", base_url, variable)
    assert (endpoint.base_url, key_for(endpoint)) == (url, key)


def test_only_the_default_url_needs_the_ambient_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert key_for(ad_hoc_endpoint("m", None, None)) == ""
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        ad_hoc_endpoint("m", None, None)


def test_a_variable_that_has_gone_is_named(monkeypatch):
    endpoint = ad_hoc_endpoint("m", THERE, "JUDGE_KEY")
    monkeypatch.delenv("JUDGE_KEY")
    with pytest.raises(EndpointUnusable, match="JUDGE_KEY"):
        key_for(endpoint)
