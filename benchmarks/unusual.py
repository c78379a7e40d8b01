"""Inputs of other shapes than the race's, to find what grows faster than it should."""

import unicodedata
from argparse import Namespace
from pathlib import Path

from . import inputs
from .harness import new_home, oracle, scripted_judge

EVERY_CHECK = [
    {"check": "contains", "any_of": ["order", "주문"], "whole_words": True, "ignore_case": True},
    {"check": "regex", "pattern": r"\d+ (days|일)"},
    {"check": "json"},
    {"check": "python"},
    {"check": "longer_than", "limit": 5, "unit": "sentences"},
    {"check": "pii"},
    {"check": "ungrounded_number"},
]


def main(folder: Path, _options: Namespace) -> None:
    one = [inputs.judged("accuracy")]
    every = [
        {"key": each["check"], "sees": ["context"], "rules": [{"key": "r", "if": each}]}
        for each in EVERY_CHECK
    ]
    many = [inputs.judged(f"m{n}", rules=20) for n in range(20)]
    shapes = {
        "500 outputs of 100 KB, judged": (one, _cases(folder, 500, sentences=1700), []),
        "the same, 7 kinds of check with many spans": (every, folder / "500.jsonl", []),
        "5,000 in decomposed Hangul, judged": (one, _decomposed(folder, 5000), []),
        "the same, 7 kinds of check": (every, folder / "5000.jsonl", []),
        "200 cases, 20 metrics of 20 judged rules": (many, _cases(folder, 200), []),
        "the same, combined": (many, folder / "200.jsonl", ["--combined"]),
        "200 cases, 100 repeats": (one, folder / "200.jsonl", ["--repeats", 100]),
    }
    with scripted_judge() as judge:
        for name, (metrics, cases, more) in shapes.items():
            rubric = inputs.write_rubric(folder / "rubric.json", metrics)
            report = ["--json", folder / "report.json"]
            arguments = ["run", rubric, cases, *judge.options, *more, *report]
            print(f"{name}:", oracle(new_home(folder), *arguments), flush=True)


def _cases(folder: Path, count: int, **shape: float) -> Path:
    return inputs.write_cases(folder / f"{count}.jsonl", count, **shape)


def _decomposed(folder: Path, count: int) -> Path:
    path = _cases(folder, count, korean_share=1)
    path.write_text(unicodedata.normalize("NFD", path.read_text("utf-8")), "utf-8")
    return path
