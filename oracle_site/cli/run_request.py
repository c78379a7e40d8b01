"""What `run` was asked to do, before anything is read."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rubrics_app.engine.errors import InputError

from .pipelines import pipeline_labels

if TYPE_CHECKING:
    from rubrics_app.engine.rubric import Rubric

_FILE_ENDINGS = (".yaml", ".yml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".xlsx")


@dataclass(frozen=True)
class RunRequest:
    rubric: str
    cases: str
    judges: tuple[str, ...]
    model: str | None
    base_url: str | None
    api_key_env: str | None
    prices: tuple[float, float] | None
    concurrency: int | None
    encoding: str
    columns: tuple[str, ...]
    sheet: str
    written_by: str
    name: str
    labels: tuple[str, ...]
    max_cost: float | None
    repeats: int
    combined: bool
    baseline: str | None
    no_cache: bool
    fail_fast: bool
    publish: bool
    server: str | None

    def __post_init__(self) -> None:
        if self.server is not None and self.model is not None:
            raise InputError("With --server, give a judge that is stored there: --judge NAME.")
        if self.judges and self.model is not None:
            raise InputError("Give --judge or --model, not both.")
        if self.model is None and (self.base_url or self.api_key_env or self.prices):
            raise InputError("--base-url, --api-key-env and --prices go with --model.")

    def all_labels(self) -> dict[str, str]:
        if malformed := [label for label in self.labels if "=" not in label]:
            raise InputError(f"Write --label as KEY=VALUE, not “{malformed[0]}”.")
        return pipeline_labels() | dict(label.split("=", 1) for label in self.labels)


def file_named(argument: str) -> Path | None:
    """The file that an argument means, or None where it means a stored name."""
    path = Path(argument)
    try:
        if path.exists() and not path.is_dir():
            with path.open("rb") if path.is_file() else nullcontext():
                return path
    except OSError as error:
        raise InputError(f"{argument} cannot be read: {error.strerror}.") from error
    if argument.lower().endswith(_FILE_ENDINGS):
        raise InputError(f"There is no file {argument}.")
    return None


def read_rubric(path: Path) -> tuple[bytes, "Rubric"]:
    """The file's bytes, and the rubric that they state."""
    from rubrics_app.engine.rubric_file import MAX_FILE_BYTES, load_rubric

    with path.open("rb") as file:
        source = file.read(MAX_FILE_BYTES + 1)
    return source, load_rubric(source, str(path))
