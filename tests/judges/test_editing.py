"""Changing a stored judge in Chromium."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.fake_judge import FakeJudge, fails

CAUGHT = fails("90 days", source="30 days")


@pytest.fixture
def stored(site, judge):
    settings = {"name": uuid.uuid4().hex, "base_url": judge.url, "model": "fake-judge"}
    more = {"api_key_env": "HOME", "parameters": {"stop": "끝"}, "input_price": 0.15}
    path = f"judges/{site.api.post('judges/', json=settings | more).json()['id']}/"
    yield path
    site.api.delete(path)


def save(page):
    page.get_by_role("button", name="Save").click()


def test_a_stale_form_keeps_both_changes(site, page, stored, assert_accessible):
    page.goto(f"/{stored}edit/")
    site.api.patch(stored, json={"model": "newer", "timeout": 60, "parameters": {"seed": 1}})
    page.get_by_label("Calls at once").fill("3")
    page.get_by_label("Time limit").fill("90")
    page.get_by_label("Extra headers").fill("X-Team: a secret")
    save(page)
    expect(page.get_by_role("alert").filter(has_text="model, parameters, time")).to_be_visible()
    expect(page.get_by_text("It was changed to “60”")).to_be_visible()
    expect(page.get_by_label("Model", exact=True)).to_have_value("newer")
    assert site.api.get(stored).json()["concurrency"] == 8
    assert_accessible(page)

    save(page)
    expect(page.get_by_text("Saved the judge")).to_be_visible()
    now = site.api.get(stored).json()
    assert (now["model"], now["timeout"], now["concurrency"]) == ("newer", 90, 3)
    assert (now["parameters"], now["header_names"]) == ({"seed": 1}, ["X-Team"])
    assert (now["api_key_env"], now["input_price"]) == ("HOME", 0.15)


def test_a_form_stays_stale_while_its_errors_are_corrected(site, page, stored):
    page.goto(f"/{stored}edit/")
    site.api.patch(stored, json={"model": "newer"})
    page.get_by_label("Parameters").fill("{")
    save(page)
    expect(page.get_by_text("valid JSON")).to_be_visible()
    page.get_by_label("Parameters").fill("")
    save(page)
    expect(page.get_by_text("changed after you opened it: model.")).to_be_visible()


@pytest.mark.parametrize("typed", ["HOME", ""])
def test_a_new_url_has_the_variable_only_if_it_is_typed_again(site, page, stored, typed):
    page.goto(f"/{stored}edit/")
    with FakeJudge() as other:
        page.get_by_label("Base URL").fill(other.url)
        expect(page.get_by_text("Type again any")).to_be_visible()
        page.get_by_label("Or a variable").fill(typed)
        save(page)
        expect(page.get_by_text("Saved the judge")).to_be_visible()
    assert site.api.get(stored).json()["api_key_env"] == typed
    expect(page.get_by_text("the key was cleared")).to_have_count(0 if typed else 1)


def test_a_tests_outcome_goes_when_what_it_tested_changes(page, stored, judge):
    page.goto(f"/{stored}edit/")
    button, works = (
        page.get_by_role("button", name="Test connection"),
        page.get_by_text("It works."),
    )
    button.click()
    expect(works).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Another name")
    expect(works).to_be_visible()
    page.get_by_label("Model", exact=True).fill("another-model")
    expect(works).to_have_count(0)

    judge.catches_canary, judge.respond = False, lambda _: CAUGHT
    judge.is_held = True
    button.click()
    expect(button).to_be_disabled()
    page.get_by_label("Model", exact=True).fill("a-third")
    judge.is_held = False
    expect(button).to_be_enabled()
    expect(works).to_have_count(0)


def test_a_judge_changed_during_its_test_is_not_said_to_work(site, page, stored, judge):
    def respond(_request):
        site.api.patch(stored, json={"model": "changed-meanwhile"})
        return CAUGHT

    judge.catches_canary, judge.respond = False, respond
    page.goto(f"/{stored}")
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("changed during the test")).to_be_visible()
    expect(page.get_by_text("It works.")).to_have_count(0)
