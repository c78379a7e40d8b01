import json

import pytest
from playwright.sync_api import expect

from tests.support.runs import jsonl

NAME = "History 상담"
RULES = [{"key": "apology", "if": {"check": "contains", "any_of": ["죄송"]}}]


@pytest.fixture(scope="module")
def two_runs(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    rubric, cases = folder / "rubric.yaml", folder / "cases.jsonl"
    rubric.write_text(json.dumps({"name": NAME, "metrics": [{"key": "tone", "rules": RULES}]}))
    numbers = []
    for stage, output in (("old", "환불은 30일 걸립니다."), ("new", "죄송 합니다. 90일 걸립니다.")):
        cases.write_text(jsonl([{"id": "refund", "input": "환불 기간은?", "output": output}]))
        done = site.cli(
            "run", str(rubric), str(cases), "--label", f"history={stage}", "--json", "-"
        )
        numbers.append(json.loads(done.stdout)["run"])
    return numbers


def test_from_the_list_to_a_regressed_case_and_the_trend(page, two_runs, assert_accessible):
    page.goto("/runs/")
    assert_accessible(page)
    page.get_by_label("Rubric", exact=True).select_option(label=NAME)
    page.wait_for_url("**/runs/?*")
    for number in two_runs:
        page.get_by_label(f"Compare run {number}", exact=True).check()
    page.get_by_role("button", name="Compare ticked runs").click()
    expect(page.get_by_text("1 case broke: apology.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="refund").click()
    expect(page.locator(".sides ins mark")).to_have_text("죄송")
    assert_accessible(page)
    page.goto("/rubrics/?q=History")
    page.get_by_role("link", name=NAME).click()
    point = page.get_by_role("link", name=f"Run {two_runs[1]}: 0%, BLOCK")
    expect(point).to_be_visible()
    assert_accessible(page)
    point.click()
    page.wait_for_url(f"**/runs/{two_runs[1]}/")


def test_the_command_compares_on_a_server(site, two_runs, new_cli, tmp_path):
    arguments = ("history=old", "history=new", "--server", site.url)
    env, report = {"RUBRIC_ORACLE_TOKEN": site.token}, tmp_path / "out.md"
    done = new_cli(migrated=False)("compare", *arguments, "--markdown", str(report), env=env)
    assert done.returncode == 0
    assert "regressed: refund" in done.stdout
    assert f"{site.url}/runs/compare/?a={two_runs[0]}&b={two_runs[1]}" in report.read_text()


def test_the_list_follows_a_running_run_and_keeps_what_is_ticked(page, site, two_runs):
    number = site.cli.python(
        "from runs_app.lifecycle.launch import Settings, launch; from runs_app.models import Run\n"
        f"old = Run.objects.get(pk={two_runs[1]})\n"
        "print(launch(old.snapshot, old.dataset, Settings(), in_command=True).pk)"
    ).strip()
    page.goto(f"/runs/?q=%23{number}")
    row = page.get_by_role("row").filter(has=page.locator(f"#run-{number}"))
    expect(row).to_contain_text("Running")
    row.get_by_role("checkbox").check()
    site.cli("resume", number)
    expect(row).to_contain_text("BLOCK")
    expect(row.get_by_role("checkbox")).to_be_checked()
