"""What a command says besides its reports: progress, its last words, and outputs for CI."""

import json
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import environ
from pathlib import Path
from typing import NoReturn

import click

from runs_app.reports.formats import RunOutcome
from runs_app.reports.plain_text import inert

from .options import named_project

LONGEST_LABEL = 200

LOG_SECONDS = 10
# Exit codes. As in a gate, a certain BLOCK outweighs what is undecided.
MILDEST_FIRST = (0, 3, 1)

Show = Callable[[int, int], None]


def in_github() -> bool:
    return environ.get("GITHUB_ACTIONS") == "true"


def pipeline_labels() -> dict[str, str]:
    found = _github_labels() if in_github() else _jenkins_labels() if _in_jenkins() else {}
    return {
        key: value[:LONGEST_LABEL] for key, value in found.items() if value and value.isprintable()
    }


def _github_labels() -> dict[str, str | None]:
    commit = {"commit": environ.get("GITHUB_SHA")}
    if branch := environ.get("GITHUB_HEAD_REF"):
        return commit | {"branch": _of_fork(_github_fork(), branch)}
    kind = "tag" if environ.get("GITHUB_REF_TYPE") == "tag" else "branch"
    return commit | {kind: environ.get("GITHUB_REF_NAME")}


def _github_fork() -> str | None:
    try:
        event = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
        source = event["pull_request"]["head"]["repo"]["full_name"]
    except (KeyError, TypeError, ValueError, OSError):
        return None
    return None if source == environ.get("GITHUB_REPOSITORY") else source.partition("/")[0]


def _in_jenkins() -> bool:
    return bool(environ.get("JENKINS_URL") or environ.get("JENKINS_HOME"))


def _jenkins_labels() -> dict[str, str | None]:
    commit = {"commit": environ.get("GIT_COMMIT")}
    if branch := environ.get("CHANGE_BRANCH"):
        return commit | {"branch": _of_fork(environ.get("CHANGE_FORK"), branch)}
    if tag := environ.get("TAG_NAME"):
        return commit | {"tag": tag}
    checked_out = environ.get("GIT_BRANCH", "").removeprefix("refs/remotes/")
    return commit | {"branch": environ.get("BRANCH_NAME") or checked_out.removeprefix("origin/")}


def _of_fork(owner: str | None, branch: str) -> str:
    """A fork's own `main` must not become what `--baseline branch=main` finds."""
    return f"{owner}:{branch}" if owner else branch


def set_step_outputs(**outputs: object) -> None:
    if in_github() and (path := environ.get("GITHUB_OUTPUT")):
        with Path(path).open("a", encoding="utf-8") as file:
            file.writelines(f"{name}={value}\n" for name, value in outputs.items())


@contextmanager
def progress(title: str) -> Iterator[Show]:
    """Gives a function to call with the amount done and the total."""
    if not sys.stderr.isatty():
        yield _logger(title)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        bar.console.show_cursor()  # A command that is killed could not bring it back.
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _logger(title: str) -> Show:
    shown_at = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown_at
        if time.monotonic() > shown_at + LOG_SECONDS:
            shown_at = time.monotonic()
            click.echo(f"{title}: {done:,} of {total:,}", err=True)

    return show


def tell(outcome: RunOutcome, reports: dict[str, str], options: Sequence[str] = ()) -> RunOutcome:
    """`options` are those that `resume` would need."""
    run = outcome["id"]
    said = "\n".join([outcome["summary"], *outcome["annotations"]])
    click.echo(said, err="-" in reports.values())
    if not outcome["complete"]:
        click.echo(f"Run {run} did not finish. {inert(outcome['cause'])}".strip(), err=True)
        say_how_to_resume(run, options, outcome["budget_spent"])
    return outcome


def close(*outcomes: RunOutcome) -> NoReturn:
    """With the worst of them."""
    worst = max(outcomes, key=lambda each: (MILDEST_FIRST.index(each["exit_code"]), each["gate"]))
    set_step_outputs(gate=worst["gate"], run=worst["id"])
    if len(outcomes) > 1:
        numbers = " ".join(str(each["id"]) for each in outcomes)
        set_step_outputs(runs=numbers)
        click.echo(f"\nThe worst is run {worst['id']}: {worst['gate']}.")
        click.echo(f"To see them side by side: rubric-oracle compare {numbers}", err=True)
    sys.exit(worst["exit_code"])


def say_how_to_resume(run_id: int, options: Sequence[str] = (), budget_spent: bool = False) -> None:
    if project := named_project():
        options = [*options, "--project", project]
    words = ["resume", str(run_id), *options, *(["--max-cost", "AMOUNT"] if budget_spent else [])]
    click.echo(f"To go on: rubric-oracle {shlex.join(words)}", err=True)
