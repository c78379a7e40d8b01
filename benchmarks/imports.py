"""An import of 100,000 cases in each format, as a process of its own."""

import csv
import json
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import xlsxwriter

from . import inputs
from .harness import new_home, oracle

CASES = 100_000
COLUMNS = ["id", "input", "context", "output"]
IMPORT = """
from runs_app.datasets.importing import import_cases
with open({path!r}, "rb") as file:
    assert import_cases(file, filename={path!r}, name="cases").size == {count}
"""


def main(folder: Path, _options: Namespace) -> None:
    # A child's peak memory would count this process's, so the files are written in another.
    with ProcessPoolExecutor(1) as writer:
        writer.submit(_write_files, folder).result()
    for suffix in WRITERS:
        code = IMPORT.format(path=str(folder / f"cases.{suffix}"), count=CASES)
        measured = oracle(new_home(folder), "manage", "shell", "--command", code, exits=(0,))
        print(f"{suffix}:", measured, flush=True)


def _write_files(folder: Path) -> None:
    rows = [[case[name] for name in COLUMNS] for case in map(inputs.case, range(CASES))]
    for suffix, write in WRITERS.items():
        write(folder / f"cases.{suffix}", rows)


def _json_lines(path: Path, rows: list[list[str]]) -> None:
    path.write_text("\n".join(_objects(rows)), "utf-8")


def _json(path: Path, rows: list[list[str]]) -> None:
    path.write_text(f"[{','.join(_objects(rows))}]", "utf-8")


def _objects(rows: list[list[str]]) -> list[str]:
    return [json.dumps(dict(zip(COLUMNS, row, strict=True)), ensure_ascii=False) for row in rows]


def _csv(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])


def _workbook(path: Path, rows: list[list[str]]) -> None:
    """With shared strings, as Excel saves it, which is the costly kind to read."""
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([COLUMNS, *rows]):
            sheet.write_row(number, 0, row)


WRITERS = {"jsonl": _json_lines, "json": _json, "csv": _csv, "xlsx": _workbook}
