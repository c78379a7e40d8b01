"""The last words and the exit code of `run`, `resume` and `report`, here or on a server."""

import sys
from typing import NoReturn

import click

from runs_app.reports.outcome import Outcome
from runs_app.reports.plain_text import inert

from .pipelines import set_step_outputs


def close(outcome: Outcome, reports: dict[str, str], server_url: str = "") -> NoReturn:
    run = outcome["id"]
    said = "\n".join([outcome["summary"], *outcome["annotations"]])
    click.echo(said, err="-" in reports.values())
    if not outcome["complete"]:
        click.echo(f"Run {run} did not finish. {inert(outcome['cause'])}".strip(), err=True)
        say_how_to_resume(run, server_url, outcome["budget_spent"])
    set_step_outputs(gate=outcome["gate"], run=run)
    sys.exit(outcome["exit_code"])


def say_how_to_resume(run_id: int, server_url: str = "", budget_spent: bool = False) -> None:
    where = f" --server {server_url}" if server_url else ""
    budget = " --max-cost AMOUNT" if budget_spent else ""
    click.echo(f"To go on: rubric-oracle resume {run_id}{where}{budget}", err=True)
