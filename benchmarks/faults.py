"""Kill workers and the broker under a run, then audit it: python -m benchmarks.faults"""

import argparse
import json
import random
import signal
import time
from collections import Counter
from typing import Any

from .fleet import SETUPS, Fleet, fleet_on
from .harness import ScriptedJudge, scripted_judge

METRICS = 2
WORKERS = 3
CONCURRENCY = 48
PATIENCE_SECONDS = 600


def audit(run_id: int) -> dict[str, Any]:
    """Runs inside a process that has the database open. It waits for the run to end."""
    from rubrics_app.engine.tally import Tally
    from runs_app.models import Run
    from runs_app.results import load_rows

    deadline = time.monotonic() + PATIENCE_SECONDS
    while (run := Run.objects.get(pk=run_id)).state == "running" and time.monotonic() < deadline:
        time.sleep(0.1)
    rows = load_rows(run, range(run.size)).values()
    recount = [Tally(metric, run.size, {}) for metric in run.rubric.metrics]
    for (metric, standing), times in Counter((r.metric, r.standing) for r in rows).items():
        recount[metric].add(standing, times)
    return {
        "state": run.state,
        "rows": run.results.count(),
        "places": len(rows),
        "tallies_match": [t.as_data() for t in recount] == [t.as_data() for t in run.tallies],
        "gate": [run.gate, *run.ruling().reasons],
        "statuses": Counter(row.standing.status for row in rows),
        "seconds": round((run.updated - run.created).total_seconds(), 1),
    }


def audited(fleet: Fleet, run_id: int) -> dict[str, Any]:
    code = f"import json, benchmarks.faults as f; print(json.dumps(f.audit({run_id})))"
    return json.loads(fleet.python(code))


def _shake(fleet: Fleet, judge: ScriptedJudge, results: int, kills: int) -> None:
    """Each kill falls at a random point of the run's progress, so none comes after its end."""
    chance = random.Random(8)
    for number, point in enumerate(sorted(chance.uniform(0.03, 0.9) for _ in range(kills))):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while judge.answered() < point * results and time.monotonic() < deadline:
            time.sleep(0.02)
        fleet.stop_worker(chance.randrange(WORKERS), signal.SIGKILL)
        fleet.add_worker()
        if number == kills // 2:
            fleet.restart_broker()


def fault_run(setup: str, results: int, kills: int, latency: float = 0.05) -> dict[str, Any]:
    with fleet_on(setup) as fleet:
        fleet.write_inputs(results // METRICS, METRICS)
        for _worker in range(WORKERS):
            fleet.add_worker()
        with scripted_judge() as judge:
            calm = audited(fleet, fleet.launch(judge.url, CONCURRENCY))
        with scripted_judge(latency, fail_rate=0.1) as judge:
            run_id = fleet.launch(judge.url, CONCURRENCY)
            _shake(fleet, judge, results, kills)
            shaken = audited(fleet, run_id)
            repeated = judge.answered() / results - 1
    checks = {
        "finished": shaken["state"] == "finished",
        "one result for each case and metric": shaken["rows"] == shaken["places"] == results,
        "tallies equal a recount": shaken["tallies_match"],
        "same gate as a calm run": shaken["gate"] == calm["gate"],
        "same statuses as a calm run": shaken["statuses"] == calm["statuses"],
    }
    failed = [name for name, held in checks.items() if not held]
    return {"failed": failed, "repeated": round(repeated, 4), **shaken}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setup", choices=SETUPS, action="append")
    parser.add_argument("--results", type=int, default=20_000)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    sound = True
    for setup in options.setup or SETUPS:
        outcome = fault_run(setup, options.results, options.kills)
        print(setup, json.dumps(outcome))
        sound &= not outcome["failed"] and outcome["repeated"] < 0.1
    raise SystemExit(not sound)


if __name__ == "__main__":
    main()
