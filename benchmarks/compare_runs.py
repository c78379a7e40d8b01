"""Time the comparison of two large runs: python -m benchmarks.compare_runs [CASES]

It makes six runs of five code-checked metrics in a scratch data folder, which takes a few minutes.
"""

import io
import os
import random
import statistics
import sys
import tempfile
import time

import orjson

from oracle_site.cli.startup import open_database

WORDS = ["alpha", "bravo", "charlie", "delta", "echo"]
TRIES = 7


def make_run(size, failing, seed, shuffled=False):
    from rubrics_app.engine.rubric import Rubric
    from rubrics_app.versions import store
    from runs_app.datasets.importing import import_cases
    from runs_app.execution.draining import drain
    from runs_app.launching import Settings, launch

    chance = random.Random(seed)
    ids = [f"case-{number:07}" for number in range(size)]
    if shuffled:  # One case in a hundred is also replaced.
        ids[::100] = [f"new-{key}" for key in ids[::100]]
        chance.shuffle(ids)
    outputs = (" ".join(["Hi", *(w for w in WORDS if chance.random() < failing)]) for _ in ids)
    lines = (orjson.dumps({"id": i, "output": o}) for i, o in zip(ids, outputs, strict=True))
    dataset = import_cases(io.BytesIO(b"\n".join(lines)), filename="cases.jsonl", name="cases")
    metrics = [
        {"key": word, "rules": [{"key": "said", "if": {"check": "contains", "any_of": [word]}}]}
        for word in WORDS
    ]
    snapshot = store(Rubric.model_validate({"name": "Words", "metrics": metrics}))
    run = launch(snapshot, dataset, Settings(), in_command=True)
    drain(run.pk)
    return run.pk


def milliseconds(baseline, run, name):
    """The median wall and CPU times, with no pairing kept from one try to the next."""
    from runs_app import pairing
    from runs_app.baselines import find_run
    from runs_app.comparison.comparing import compare
    from runs_app.comparison.formats import written

    times = []
    for _ in range(TRIES):
        pairing._recent_pairing.cache_clear()
        wall, cpu = time.perf_counter(), time.process_time()
        b"".join(written(compare(str(baseline), find_run(str(run))), name, ""))
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    return f"{name} {wall:.0f} ms ({cpu:.0f} ms of CPU)"


def main(size):
    open_database()
    for failing in (0.02, 0.5):
        baseline = make_run(size, failing, 1)
        for order, shuffled in (("same ids", False), ("other ids and order", True)):
            run = make_run(size, failing, 2, shuffled)
            times = ", ".join(milliseconds(baseline, run, name) for name in ("text", "json"))
            print(f"{failing:.0%} failing, {order}: {times}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["RUBRIC_ORACLE_HOME"] = home
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
