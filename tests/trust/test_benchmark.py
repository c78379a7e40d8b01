import json
import subprocess
import sys
from pathlib import Path

from tests.support.runs import jsonl
from tests.trust.samples import confusion

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "accuracy.py"


def test_one_command_scores_an_endpoint_on_a_labelled_file(cli, judge, tmp_path):
    labelled, cards = tmp_path / "labelled.jsonl", tmp_path / "cards.json"
    labelled.write_text(jsonl(case | {"input": "Why?", "context": "So."} for case in confusion()))
    options = ["--model", "fake-judge", "--base-url", judge.url, "--json", cards]
    done = subprocess.run(
        [sys.executable, SCRIPT, labelled, *options], env=cli.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "fake-judge on accuracy: 30 labelled cases" in done.stdout
    assert json.loads(cards.read_text())[0]["agreement"]["precision"] == 0.8
