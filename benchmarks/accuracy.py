"""Score a judge on a labelled file, with the same run and report card as the dashboard.

    python benchmarks/accuracy.py labelled.jsonl --model M --base-url URL --api-key-env VAR

Every other option goes to `rubric-oracle run`. The run is stored in the usual data folder, so an
interrupted benchmark goes on from its cached verdicts, and its cases can be read in the dashboard.

For RAGTruth, write a case for each response: its source as `context`, its marked `spans`, and
under `labels` FAIL if it has any, or else PASS.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from oracle_site.cli.startup import open_database

DEFAULT_RUBRIC = files("rubrics_app.starters") / "en" / "accuracy.yaml"


def judge_file(rubric: str, cases: str, options: list[str]) -> int:
    """The run's number. Labelled files hold failures, so a gate that blocks is no error here."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "oracle_site.cli", "run", rubric, cases, *options]
        code = subprocess.call([*command, "--json", str(report)], stdout=sys.stderr)
        run = json.loads(report.read_bytes()) if report.exists() and code != 2 else {}
    if run.get("state") != "finished":
        sys.exit(code if code > 1 else 3)
    return int(run["run"])


def report_cards(run_id: int) -> list[dict[str, Any]]:
    open_database()
    from runs_app.models import Run
    from runs_app.trust.cards import CardChoice, card_data, judged_metrics

    run = Run.objects.get(pk=run_id)
    return [
        {"model": endpoint.model, **card_data(run, CardChoice(key, judge), verdicts_read=20_000)}
        for key in judged_metrics(run)
        for judge, endpoint in enumerate(run.endpoints)
    ]


def lines(card: dict[str, Any]) -> Iterator[str]:
    agreement, conduct = card["agreement"], card["conduct"]
    yield f"\n{card['model']} on {card['metric']}: {agreement['labelled']} labelled cases"
    yield _row("", "judge FAIL", "judge PASS", "undecided")
    for label, cells in agreement["confusion"].items():
        yield _row(f"labelled {label}", *cells.values())
    yield agreement["shortfall"]
    yield _row("", "judge", "95% interval", "always FAIL", "always PASS")
    for name, interval in agreement["intervals"].items():
        span = " to ".join(map(_cell, interval)) if interval else None
        baselines = (figures[name] for figures in agreement["baselines"].values())
        yield _row(name.replace("_", " "), agreement[name], span, *baselines)
    yield ""
    if spans := card["spans"]:
        figures = ", ".join(
            f"{name} {_cell(spans[name])}" for name in ("precision", "recall", "f1")
        )
        yield f"Spans, by character, on {spans['cases']} cases: {figures}"
    caught = sum(canary["state"] == "caught" for canary in card["canaries"])
    yield f"Canaries caught: {caught} of {len(card['canaries'])}"
    if card["stability"]:
        yield f"Stability: {_cell(card['stability']['value'])}"
    yield f"Invalid attempts: {conduct['invalid_attempts']} of {conduct['attempts']}"
    yield from (f"  {reason}: {count}" for reason, count in conduct["invalid_reasons"].items())
    yield f"Recovered on a retry: {conduct['recovered']} of {conduct['retried']}"
    yield f"Verdicts from the cache, whose attempts are not counted: {conduct['cached']}"
    yield f"Mean seconds for an attempt: {_cell(conduct['mean_seconds'])}"
    yield f"Cost: {conduct['cost']:.4f}" if conduct["cost"] else "Cost: none recorded"


def _row(title: str, *cells: object) -> str:
    return f"{title:<18}" + "".join(f"{_cell(cell):>17}" for cell in cells)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:z.3f}" if isinstance(value, float) else str(value)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("cases", help="a file with PASS or FAIL labels under each metric's key")
    parser.add_argument("--rubric", default=str(DEFAULT_RUBRIC), help="default: Accuracy starter")
    parser.add_argument("--json", type=Path, help="also write the report cards to this file")
    arguments, options = parser.parse_known_args()
    cards = report_cards(judge_file(arguments.rubric, arguments.cases, options))
    if arguments.json:
        arguments.json.write_text(json.dumps(cards, indent=2), encoding="utf-8")
    for card in cards:
        print(*lines(card), sep="\n")
    if not any(card["agreement"]["labelled"] for card in cards):
        parser.exit(2, "No judged case has a label under the key of one of the rubric's metrics.\n")


if __name__ == "__main__":
    main()
