"""Where reports go. A path that cannot work is refused before a judge is paid."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from rubrics_app.engine.errors import InputError


def check_paths(reports: dict[str, str], inputs: Sequence[str] = ()) -> None:
    taken = {Path(name).resolve() for name in inputs if Path(name).is_file()}
    for name, given in reports.items():
        if given == "-":
            continue
        path = Path(given).resolve()
        if path in taken:
            raise InputError(f"--{name} {given} would overwrite an input or another report.")
        folder = next(parent for parent in path.parents if parent.exists())
        if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"--{name} {given} cannot be written in {folder}.")
        taken.add(path)


def write_report(path: str, chunks: Iterable[bytes]) -> None:
    if path != "-":
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    with click.open_file(path, "wb") as file:
        file.writelines(chunks)
        file.flush()
