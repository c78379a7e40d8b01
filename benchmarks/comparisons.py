"""Comparisons at their hardest: half of all results change, and the cases are in another order."""

import json
import random
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from . import inputs
from .folders import copy_of
from .harness import oracle
from .site import report_time, serving

CASES = 100_000
WORDS = ["alpha", "bravo", "charlie", "delta", "echo"]
METRICS = [
    {"key": word, "rules": [{"key": "said", "if": {"check": "contains", "any_of": [word]}}]}
    for word in WORDS
]
VARIANTS = [
    "/runs/variants/?",
    "/runs/variants/cases/50000/?",
    "/api/v1/runs/compare/?",
    "/api/v1/runs/compare/?limit=100&",
]
EIGHT_RUNS = "&".join(f"run={number}" for number in range(1, 9))


def main(folder: Path, options: Namespace) -> None:
    with copy_of("comparisons", folder, options) as home, serving(home) as site:
        client = site.client()
        for run, shape in ((2, "same order"), (3, "another order, 1% of ids replaced")):
            print(shape)
            call = f"/api/v1/runs/{run}/compare/?baseline=1"
            for path in (f"/runs/compare/?a=1&b={run}", call, f"{call}&limit=100"):
                report_time(path, partial(client.get, path))
            report_time("with gzip", partial(client.get, call, headers={"Accept-Encoding": "gzip"}))
            print("  the command:", oracle(home, "compare", 1, run))
        print("eight variants")
        for path in VARIANTS:
            report_time(path, partial(client.get, f"{path}{EIGHT_RUNS}"))


def fill(home: Path, folder: Path) -> None:
    rubric, chance = inputs.write_rubric(folder / "words.json", METRICS), random.Random(0)
    ids = [f"case-{number}" for number in range(CASES)]
    moved = chance.sample([key if n % 100 else f"new-{n}" for n, key in enumerate(ids)], CASES)
    for keys in (ids, ids, moved, *[ids] * 5):
        cases = [{"id": key, "output": " ".join(["Hi", *_some(chance)])} for key in keys]
        (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        oracle(home, "run", rubric, folder / "cases.jsonl")


def _some(chance: random.Random) -> list[str]:
    return [word for word in WORDS if chance.random() < 0.5]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fill(Path(sys.argv[1]), Path(scratch))
