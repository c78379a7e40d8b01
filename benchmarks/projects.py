"""Pages with 50 projects and 10,000 runs."""

import tempfile
from argparse import Namespace
from copy import copy
from functools import partial
from pathlib import Path

from . import inputs
from .folders import copy_of
from .site import report_time, serving

# One project has half of all runs. Its first run, rubric and dataset have the id 1.
RUNS = [5_100, *[100] * 49]
LISTS = """
    /runs/? /runs/?label=branch%3Dmain& /runs/?gate=PASS& /runs/?q=nothing& /runs/new/?
    /runs/compare/? /review/? /activity/? /datasets/? /rubrics/? /targets/? /accounts/people/?
    /api/v1/runs/? /api/v1/runs/find/?run=branch%3Dmain& /api/v1/datasets/?
""".split()  # noqa: SIM905
OTHERS = """
    /runs/1/ /runs/1/cases/0/ /runs/trend/1/ /runs/50/ /runs/trend/50/ /rubrics/1/ /datasets/1/
    /review/?run=1 /accounts/projects/ /api/v1/projects/
""".split()  # noqa: SIM905


def main(folder: Path, options: Namespace) -> None:
    lists = [f"{path}project={name}" for name in ("team-0", "team-49") for path in LISTS]
    with copy_of("projects", folder, options) as home, serving(home) as site:
        client = site.client()
        for path in [*lists, *OTHERS]:
            report_time(path, partial(client.get, path))


def fill(folder: Path) -> None:
    """Each project has one real run. The others copy its row, which is all that lists read."""
    from oracle_site.cli.startup import open_database

    open_database()
    from rubrics_app.engine.rubric.files import load_rubric
    from rubrics_app.projects import Project, in_project
    from rubrics_app.versions import store
    from runs_app.datasets.importing import import_cases
    from runs_app.execution.worker import drain
    from runs_app.lifecycle.launch import Settings, launch
    from runs_app.models import Run, RunLabel

    rubric = load_rubric(inputs.write_rubric(folder / "Support.json", inputs.CHECKED).read_text())
    cases, copies = inputs.write_cases(folder / "cases.jsonl", 20), []
    for number, count in enumerate(RUNS):
        with (
            in_project(Project.objects.create(name=f"team-{number}").name),
            cases.open("rb") as file,
        ):
            dataset = import_cases(file, filename=cases.name, name="answers")
            drain(launch(store(rubric), dataset, Settings(), in_command=True).pk)
            run = Run.objects.get()
        run.pk = None
        copies += [(index / count, copy(run)) for index in range(1, count)]
    in_turns = [run for _moment, run in sorted(copies, key=lambda pair: pair[0])]
    RunLabel.objects.bulk_create(
        RunLabel(run=run, key=key, value=value)
        for run in Run.objects.bulk_create(in_turns, batch_size=500)
        for key, value in [("branch", "main" if run.pk % 3 else "next"), ("commit", f"{run.pk:x}")]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(scratch))
