"""Edits of a dataset of 100,000 cases through the real server, and saving them as a version."""

import sys
import tempfile
from argparse import Namespace
from functools import partial
from itertools import count
from pathlib import Path

import httpx2

from . import inputs
from .folders import copy_of
from .harness import oracle
from .imports import CASES, IMPORT
from .site import report_time, serving

DATASETS = "/api/v1/datasets/"


def main(folder: Path, options: Namespace) -> None:
    # Each is in another block of the search's index.
    ids = (f"case-{number}" for number in count(7, 997))
    with copy_of("editing", folder, options) as home, serving(home) as site:
        client = site.client()

        def edit(**edits: object) -> httpx2.Response:
            return client.post(f"{DATASETS}1/edits/", json=edits).raise_for_status()

        def change() -> httpx2.Response:
            return edit(change=[{"id": next(ids), "set": {"output": "Corrected."}}])

        save = partial(client.post, f"{DATASETS}1/save/")
        report_time("the form", partial(client.get, "/datasets/1/cases/edit/?id=case-50000"))
        report_time("change a case", change)
        report_time("tag a case", lambda: edit(change=[{"id": next(ids), "add_tags": ["new"]}]))
        report_time("add a case", lambda: edit(add=[{"input": next(ids), "output": "New."}]))
        report_time("remove a case", lambda: edit(remove=[next(ids)]))
        report_time("the waiting edits", partial(client.get, "/datasets/1/edits/"))
        report_time("save those 28 edits", save, 1)
        report_time("change a case and save", lambda: change() and save(), 3)
        report_time("the diff, at first", partial(client.get, "/datasets/2/diff/"), 1)
        report_time("the diff, again", partial(client.get, "/datasets/2/diff/"))


def fill(home: Path, folder: Path) -> None:
    code = IMPORT.format(path=str(inputs.write_cases(folder / "cases.jsonl", CASES)), count=CASES)
    oracle(home, "manage", "shell", "--command", code, exits=(0,))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(sys.argv[1]), Path(scratch))
