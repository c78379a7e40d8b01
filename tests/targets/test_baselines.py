"""Which baseline a label gives each of several targets."""

import json
from pathlib import Path

import httpx2
import pytest

from oracle_site.accounts.credentials import create_token
from oracle_site.cli import on_server
from runs_app.execution.worker import drain
from runs_app.models import Run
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
    alone = ["rubric.json", "plans.jsonl", "--target=free.json", "--label=branch=main", *options]
    command("run", *alone, env=env)
    assert reports("--baseline=branch=main", paid="/rash", new="/rash")[0]["gate"] == "BLOCK"
    named = reports(f"--baseline={paid['run']}", paid="/chat", free="/rash")
    assert [each["baseline"] for each in named] == [paid["run"]] * 2
    sampled = reports("--sample=1", "--seed=2", paid="/chat", free="/rash")
    assert [each["sample"]["kept"] for each in sampled] == [1, 1]


def test_runs_that_start_together_are_not_held_to_each_other(
    live_server, user_as, command, support_bot, monkeypatch
):
    def start_and_finish(*arguments, **options):
        run = start(*arguments, **options)
        drain()
        return run

    gated = RUBRIC["metrics"][0] | {"gate": {"block": {"regressions_over": 0}}}
    Path("rubric.json").write_text(json.dumps({"name": "Together", "metrics": [gated]}))
    Path("plans.jsonl").write_text(jsonl(QUESTIONS))
    token, start = create_token(user_as("administrator"), "ci"), on_server._start
    for name, path in {"old": "/rash", "good": "/chat", "new": "/rash"}.items():
        definition, headers = support_bot.target(name, path), {"Authorization": f"Bearer {token}"}
        httpx2.post(f"{live_server.url}/api/v1/targets/", json=definition, headers=headers)
    monkeypatch.setattr(on_server, "_start", start_and_finish)
    arguments = ["run", "rubric.json", "plans.jsonl", "--label=a=b", "--server", live_server.url]
    env = {"RUBRIC_ORACLE_TOKEN": token}
    command(*arguments, "--target=old", "--target=good", env=env)
    done = command(*arguments, "--target=old", "--target=new", "--baseline=a=b", env=env)
    old, good, old_again, new = Run.objects.order_by("pk")
    assert (done.exit_code, old_again.baseline, new.baseline) == (1, old, good)
