"""Which baseline a label gives each of several targets."""

import json
from pathlib import Path

import pytest

from tests.support.runs import jsonl

from .conftest import QUESTIONS, RUBRIC


@pytest.mark.parametrize("where", ["here", "on a server"])
def test_a_target_is_held_to_its_own_run_and_not_to_the_last_targets(
    where, request, command, support_bot
):
    options, env = [], None
    if where == "here":
        request.getfixturevalue("db")
    else:
        site = request.getfixturevalue("site")
        options, env = ["--server", site.url], {"RUBRIC_ORACLE_TOKEN": site.token}
    gated = RUBRIC["metrics"][0] | {"gate": {"block": {"regressions_over": 0}}}
    Path("rubric.json").write_text(json.dumps({"name": "Of two plans", "metrics": [gated]}))
    Path("plans.jsonl").write_text(jsonl(QUESTIONS))

    def reports(*more, **paths):
        for name, path in paths.items():
            Path(f"{name}.json").write_text(json.dumps(support_bot.target(name, path)))
        targets = [f"--target={name}.json" for name in paths]
        arguments = ["rubric.json", "plans.jsonl", *targets, *more, *options, "--json=out.json"]
        command("run", *arguments, env=env)
        return [json.loads(Path(f"out.{name}.json").read_text()) for name in paths]

    paid, free = reports("--label=branch=main", paid="/chat", free="/rash")
    change = reports("--baseline=branch=main", free="/rash", paid="/rash", new="/rash")
    assert [(each["baseline"], each["gate"]) for each in change] == [
        (free["run"], "PASS"),
        (paid["run"], "BLOCK"),
        (free["run"], "PASS"),
    ]
    named = reports(f"--baseline={paid['run']}", paid="/chat", free="/rash")
    assert [each["baseline"] for each in named] == [paid["run"]] * 2
