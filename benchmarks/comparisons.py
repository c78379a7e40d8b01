"""Comparisons at their hardest: half of all results change, and the cases are in another order."""

import json
import random
from argparse import Namespace
from pathlib import Path

from . import inputs
from .harness import new_home, oracle
from .site import report_time, serving

CASES = 100_000
WORDS = ["alpha", "bravo", "charlie", "delta", "echo"]
METRICS = [
    {"key": word, "rules": [{"key": "said", "if": {"check": "contains", "any_of": [word]}}]}
    for word in WORDS
]


def main(folder: Path, _options: Namespace) -> None:
    home, rubric = new_home(folder), inputs.write_rubric(folder / "words.json", METRICS)
    chance = random.Random(0)
    ids = [f"case-{number}" for number in range(CASES)]
    moved = chance.sample([key if n % 100 else f"new-{n}" for n, key in enumerate(ids)], CASES)
    for keys in (ids, ids, moved):
        cases = [{"id": key, "output": " ".join(["Hi", *_some(chance)])} for key in keys]
        (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        oracle(home, "run", rubric, folder / "cases.jsonl")
    with serving(home) as site, site.client() as client:
        for run, shape in ((2, "same order"), (3, "another order, 1% of ids replaced")):
            print(shape)
            for path in (f"/runs/compare/?a=1&b={run}", f"/api/v1/runs/{run}/compare/?baseline=1"):
                report_time(path, lambda path=path: client.get(path))
            print("  the command:", oracle(home, "compare", 1, run))


def _some(chance: random.Random) -> list[str]:
    return [word for word in WORDS if chance.random() < 0.5]
