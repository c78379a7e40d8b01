"""Flat JSON Lines: each case's scores and rationale. An undecided or skipped score is null."""

from collections.abc import Iterator

from rubrics_app.engine.case import Case

from ..explaining import ExplainedResult
from ..models import Run
from .examples import rationale
from .json_lines import json_lines
from .rendering import rendered_cases

Scored = tuple[int | None, str]


def scorecards(run: Run) -> Iterator[bytes]:
    keys = list(run.rubric.by_key)
    cards = (_scorecard(keys, *each) for each in rendered_cases(run, _scored))
    return (lines + b"\n" for lines in json_lines(cards, b"\n"))


def _scored(result: ExplainedResult | None) -> Scored:
    return (result.standing.score, rationale(result)) if result else (None, "Not judged yet.")


def _scorecard(keys: list[str], case: Case, results: list[Scored]) -> dict[str, object]:
    named = list(zip(keys, results, strict=True))
    return {
        "test_trace_id": case.id,
        "evaluation_metrics": {f"{key}_score": score for key, (score, _why) in named},
        "judge_rationale": "\n".join(f"{key}: {why}" for key, (_score, why) in named),
    }
