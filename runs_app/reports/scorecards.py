"""Flat JSON Lines: each case's scores and rationale. An undecided or skipped score is null."""

from collections.abc import Iterator

from ..explaining import ExplainedCase, explain_run
from ..models import Run
from .examples import rationale
from .json_lines import json_lines


def scorecards(run: Run) -> Iterator[bytes]:
    keys = list(run.rubric.by_key)
    cards = (_scorecard(keys, explained) for explained in explain_run(run))
    return (lines + b"\n" for lines in json_lines(cards, b"\n"))


def _scorecard(keys: list[str], explained: ExplainedCase) -> dict[str, object]:
    results = list(zip(keys, explained.results, strict=True))
    reasons = [f"{key}: {rationale(each) if each else 'Not judged yet.'}" for key, each in results]
    return {
        "test_trace_id": explained.case.id,
        "evaluation_metrics": {
            f"{key}_score": result and result.standing.score for key, result in results
        },
        "judge_rationale": "\n".join(reasons),
    }
