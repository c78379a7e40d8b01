"""Start a run from what the command or the API was given: stored things, or files to store."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, Any

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric import Rubric
from rubrics_app.models import Snapshot
from rubrics_app.versions import Author, store

from .datasets.importing import import_cases
from .datasets.models import Dataset
from .launching import Settings, check_cases, check_settings, launch
from .models import Run


@dataclass(frozen=True)
class CaseFile:
    file: IO[bytes]
    place: str
    """What messages call it."""
    options: dict[str, Any] = field(default_factory=dict)
    """For `import_cases`."""

    def imported(self, check: Callable[[Dataset], None], author: Author) -> Dataset:
        try:
            return import_cases(self.file, check=check, author=author, **self.options)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from error


def definition_of(rubric: Rubric | Snapshot) -> Rubric:
    return rubric.definition if isinstance(rubric, Snapshot) else rubric


def start(
    rubric: Rubric | Snapshot,
    cases: Dataset | CaseFile,
    settings: Settings,
    *,
    publish: bool,
    author: Author = None,
    in_command: bool = False,
    request_key: str | None = None,
) -> Run:
    """Everything that can be refused is refused before anything is stored."""
    definition = definition_of(rubric)
    check_settings(definition, settings)
    if isinstance(cases, CaseFile):
        cases = cases.imported(lambda dataset: check_cases(definition, dataset), author)
    elif isinstance(rubric, Rubric):
        check_cases(definition, cases)
    if isinstance(rubric, Rubric):
        rubric = store(rubric, publish=publish, author=author)
    return launch(
        rubric, cases, settings, author=author, in_command=in_command, request_key=request_key
    )
