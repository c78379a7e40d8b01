"""An argument that is a file, standard input, or else the name of something stored."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from rubrics_app.engine.errors import InputError

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

_FILE_ENDINGS = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".xlsx")


@dataclass(frozen=True)
class InputFile:
    argument: str

    @property
    def path(self) -> Path:
        """For messages and stored names."""
        return Path("stdin" if self.argument == "-" else self.argument)

    def open(self) -> IO[bytes]:
        return click.open_file(self.argument, "rb")

    def rubric_source(self) -> bytes:
        """Enough of it to tell that it is too large."""
        from rubrics_app.engine.rubric.files import MAX_FILE_BYTES

        with self.open() as file:
            return file.read(MAX_FILE_BYTES + 1)


def file_named(argument: str) -> InputFile | None:
    """None where the argument means a stored name."""
    if argument == "-":
        return InputFile(argument)
    path = Path(argument)
    try:
        if path.exists() and not path.is_dir():
            with path.open("rb") if path.is_file() else nullcontext():  # A pipe opens only once.
                return InputFile(argument)
    except OSError as error:
        raise InputError(f"{argument} cannot be read: {error.strerror}.") from error
    if argument.lower().endswith(_FILE_ENDINGS):
        raise InputError(f"There is no file {argument}.")
    return None


def functions_beside(rubric: str) -> AbstractContextManager[None]:
    """Lets a rubric file have `function` checks. A stored rubric is anyone's, so it may not."""
    from rubrics_app.engine.functions import functions_from

    given = file_named(rubric)
    return functions_from(given.path.absolute().parent) if given else nullcontext()


def target_file(argument: str) -> "Target | None":
    """None where the argument means a stored target."""
    from rubrics_app.engine.targets.files import load_target

    if argument in ("", "-"):  # The first, as from a variable that is not set.
        raise InputError("--target needs a target's file, or the name of a stored one.")
    if not (given := file_named(argument)):
        return None
    return load_target(given.rubric_source(), str(given.path), given.path.parent)
