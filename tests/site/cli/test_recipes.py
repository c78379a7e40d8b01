"""The recipes in examples/, docs/ci.md and docs/api.md, run as they are written."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests import ROOT
from tests.support.programs import find_program
from tests.support.runs import jsonl

from .releases import BAD, GOOD, cases

DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def example(name):
    return (ROOT / "examples" / name).read_text()


RUBRIC = example("rubric.yaml")
WITH_SERVER = example("github-with-server.yaml")
WITHOUT_SERVER = example("github-without-server.yaml")


class Checkout:
    """A repository with the docs' rubric and scripts, and just enough of a CI runner."""

    def __init__(self, cli, env, values):
        self.cli, self.folder, self.values = cli, cli.home.parent, values
        self.env = env | {"PATH": f"{Path(sys.executable).parent}:{cli.env['PATH']}"}
        (self.folder / "rubric.yaml").write_text(RUBRIC)
        scripts = {"answer": 'cat "${1:-branch}"', "deploy": "true", "rollback": "touch undone"}
        for name, body in scripts.items():
            (self.folder / f"{name}.sh").write_text(f"#!/bin/sh\n{body}\n")
            (self.folder / f"{name}.sh").chmod(0o755)

    def answer(self, *outputs, where="branch"):
        rows = [row | {"context": GOOD} for row in cases(*outputs)]
        (self.folder / where).write_text(jsonl(rows))

    def shell(self, script, **env):
        return self.cli.run([find_program("bash"), "-ec", script], self.env | env)

    def job(self, text, name, branch="fix"):
        """Gives the first failure or else the last step, with the job's summary."""
        workflow, failed = yaml.safe_load(text), None
        outputs, summary = self.folder / "outputs", self.folder / "summary"
        summary.write_text("")
        github = {"GITHUB_ACTIONS": "true", "GITHUB_REF_NAME": branch}
        github |= {"GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": str(summary)}
        for step in workflow["jobs"][name]["steps"]:
            on_failure = "failure()" in step.get("if", "")
            is_due = step.get("if") == "always()" or on_failure == bool(failed)
            if "pipx" in step.get("run", "pipx") or not is_due:
                continue
            outputs.write_text("")
            env = {k: self.expanded(v) for k, v in (workflow["env"] | step.get("env", {})).items()}
            done = self.shell(step["run"], **github, **env)
            failed = failed or (done if done.returncode else None)
            for key, value in re.findall("(.+)=(.+)", outputs.read_text()):
                self.values[f"needs.{name}.outputs.{key}"] = value
        return failed or done, summary.read_text()

    def expanded(self, text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: self.values[found[1]], text)


@pytest.fixture
def checkout(site, cli, judge):
    for known in site.api.get("judges/", params={"name": "team"}).json()["results"]:
        site.api.delete(f"judges/{known['id']}/")
    site.api.post("judges/", json={"name": "team", "base_url": judge.url, "model": "m"})
    values = {"vars.ORACLE_URL": site.url, "secrets.RUBRIC_ORACLE_TOKEN": site.token}
    env = {"ORACLE_URL": site.url, "RUBRIC_ORACLE_TOKEN": site.token}
    checkout = Checkout(cli, env, values | {"vars.ORACLE_PACKAGE": ""})
    checkout.answer(GOOD, GOOD, GOOD)
    first = checkout.shell(*blocks("ci.md", "sh"))
    assert (first.returncode, first.stdout[:4]) == (0, "PASS"), first.stderr
    return checkout


def test_a_regression_blocks_until_a_reviewer_overturns_it(checkout, judge):
    checkout.answer(GOOD, GOOD, BAD)
    assert checkout.job(WITH_SERVER, "judge")[0].returncode == 0
    blocked, summary = checkout.job(WITH_SERVER, "gate")
    assert blocked.returncode == 1
    assert "Regressed since the baseline (1)\n  case c2, accuracy: altered-fact" in blocked.stdout
    assert "::error title=case c2" in blocked.stdout
    assert "### Regressed since the baseline (1)\n\n- Case `c2`" in summary

    find_program("curl")
    *starts, results, overturn = blocks("api.md", "sh")
    run, calls = checkout.values["needs.judge.outputs.run"], judge.calls
    [failing] = json.loads(checkout.shell(results, RUN=run).stdout)["results"]
    assert failing["test_trace_id"] == "c2"
    checkout.shell(overturn, RUN=run)
    passed, summary = checkout.job(WITH_SERVER, "gate")
    assert (passed.returncode, summary.split()[2], judge.calls) == (0, "PASS:", calls)
    for start in starts:
        assert json.loads(checkout.shell(start).stdout)["total"] == 6

    checkout.answer(BAD, where="production")
    assert checkout.job(WITH_SERVER, "release", branch="main")[0].returncode == 1
    assert (checkout.folder / "undone").exists()


def test_the_jenkins_steps_find_a_warning(checkout):
    find_program("jq")
    pipeline = example("Jenkinsfile")
    found = re.findall(r"(?:sh |script: )('''|')(.+?)\1", pipeline, re.DOTALL)
    *steps, on_failure, on_abort = (script for _quote, script in found)
    checkout.answer(GOOD, GOOD, "Wordy. " * 100)
    checkout.answer(GOOD, where="production")
    done = [checkout.shell(step, JENKINS_URL="x", BRANCH_NAME="fix") for step in steps]
    assert [each.returncode for each in done] == [0] * 5
    assert (done[2].stdout, on_failure, on_abort) == ("WARN\n", "./rollback.sh", "./rollback.sh")
    assert "aborted { sh './rollback.sh' }" in pipeline
    assert "<failure" in (checkout.folder / "reports/junit.xml").read_text()


def test_without_a_server_the_kept_folder_spares_the_judge(cli, judge):
    values = {"vars.ORACLE_PACKAGE": "", "vars.JUDGE_MODEL": "m", "secrets.OPENAI_API_KEY": "key"}
    checkout = Checkout(cli, {"OPENAI_BASE_URL": judge.url}, values)
    (checkout.folder / ".oracle").symlink_to(cli.home)
    (cli.home / "secret.key").write_text("left by an earlier job")
    for last, code, calls in (GOOD, 0, 2), (BAD, 1, 3):
        checkout.answer(GOOD, last)
        assert (checkout.job(WITHOUT_SERVER, "gate")[0].returncode, judge.calls) == (code, calls)
    assert not (cli.home / "secret.key").exists()


def test_a_release_that_times_out_is_rolled_back():
    rollback = yaml.safe_load(WITH_SERVER)["jobs"]["release"]["steps"][-1]
    assert rollback["run"] == "./rollback.sh"
    assert rollback["if"].startswith("(failure() || cancelled()) && ")


@pytest.mark.parametrize("workflow", [WITH_SERVER, WITHOUT_SERVER], ids=["server", "cache"])
def test_the_workflows_pass_actionlint(workflow):
    lint = [find_program("actionlint"), "-"]
    done = subprocess.run(lint, input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
