"""`import rubric_oracle`: the import, what an assertion adds to the judge's time, `evaluate`."""

import os
import statistics
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import chdir
from itertools import count
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.request import urlopen

import rubric_oracle

from . import inputs
from .harness import environment, new_home, oracle, scripted_judge

LATENCY = 0.05
CALLS = 21
IMPORT = """
import time
began = time.perf_counter()
import rubric_oracle
print(time.perf_counter() - began)
"""
OVERTURN = """
from runs_app.models import Action, Run
from runs_app.reviews.deciding import Choice, decide
decide(Run.objects.get(), 0, "accuracy", Choice(Action.OVERTURN, status="PASS"), None)
"""

_numbers = count()


def main(folder: Path, _options: Namespace) -> None:
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
    print(f"import rubric_oracle: {statistics.median(imports) * 1000:.0f} ms")
    home = new_home(folder)
    with chdir(folder), patch.dict(os.environ, environment(home)):
        _assertions(folder, home)
        _evaluations(folder)


def _new_case(ending: str = "") -> dict[str, Any]:
    """No cache has it."""
    case = inputs.case(1)
    output = f"{case['output']} Reference {next(_numbers)}.{ending}"
    return {"input": case["input"], "context": case["context"], "output": output}


def _assertions(folder: Path, home: Path) -> None:
    checks = inputs.write_rubric(folder / "checks.json", inputs.CHECKED)
    judged = inputs.write_rubric(folder / "judged.json", [inputs.judged("accuracy")])
    with scripted_judge(LATENCY) as judge:
        model = {"model": "scripted", "base_url": judge.url}

        def asserts(rubric: Path, case: dict[str, Any], **options: Any) -> None:
            """Only a marked output fails, unless a reviewer has overturned it."""
            try:
                rubric_oracle.assert_passes(rubric, case, **model, **options)
            except AssertionError as failure:
                if case is decided or "«[[fail]]»" not in str(failure):
                    raise

        decided, fails = _new_case(" [[fail]]") | {"id": "a"}, " [[fail]]"

        def answer(_case: dict[str, Any]) -> str:
            return _new_case()["output"]

        print(f"The first call: {_seconds(lambda: asserts(judged, _new_case())):.2f} s")
        rubric_oracle.evaluate(judged, [decided], store=True, **model)
        oracle(home, "manage", "shell", "-c", OVERTURN, exits=(0,))
        question = {"input": "Where is my order?", "context": "It left on Monday."}
        # Each with the number of the judge's answers that it must wait for, one after another.
        kinds: dict[str, tuple[int, Callable[[], None]]] = {
            "code checks, passing": (0, lambda: asserts(checks, _new_case())),
            "code checks, failing": (0, lambda: asserts(checks, _new_case(fails))),
            "judged, passing": (1, lambda: asserts(judged, _new_case())),
            "judged, failing": (1, lambda: asserts(judged, _new_case(fails))),
            "cached, with a decision": (0, lambda: asserts(judged, decided)),
            "with a target": (1, lambda: asserts(judged, question, target=answer)),
            "with a second opinion": (
                2,
                lambda: asserts(judged, _new_case(fails), second_opinion="second"),
            ),
            "stored": (1, lambda: asserts(judged, _new_case(), store=True)),
        }
        own = _median_seconds(
            lambda: urlopen(f"http://127.0.0.1:{judge.port}/bot", b'{"input": "Hi"}').close()
        )
        print(f"What assert_passes adds to the judge's own {own * 1000:.1f} ms, as medians")
        for name, (waits, call) in kinds.items():
            added = _median_seconds(call) - waits * own
            print(f"  {name}: {added * 1000:.1f} ms")


def _evaluations(folder: Path) -> None:
    import pandas

    checks = inputs.write_rubric(folder / "checks.json", inputs.CHECKED)
    print("evaluate, with 5 code checks")
    for size in (10, 10_000):
        rows = [inputs.case(n) for n in range(size)]
        path = inputs.write_cases(folder / "cases.jsonl", size)
        for name, cases in {
            "file": path,
            "dicts": rows,
            "DataFrame": pandas.DataFrame(rows),
        }.items():
            began = time.perf_counter()
            report = rubric_oracle.evaluate(checks, cases)
            seconds = time.perf_counter() - began
            table = _seconds(report.to_pandas)
            print(f"  {size:,} cases as {name}: {seconds:.3f} s, and {table:.3f} s for to_pandas")


def _median_seconds(call: Callable[[], object]) -> float:
    return statistics.median(_seconds(call) for _ in range(CALLS))


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began
