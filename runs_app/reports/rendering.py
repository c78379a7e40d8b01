"""Every case of a run with its results as one report shows them, a few cases at a time."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from rubrics_app.engine.case import Case
from rubrics_app.engine.standing import Standing

from ..explaining import ExplainedResult, explain_run
from ..models import Run

Shown = TypeVar("Shown")


def rendered_cases(
    run: Run, render: Callable[[ExplainedResult | None], Shown]
) -> Iterator[tuple[Case, list[Shown]]]:
    """`render` is given None for a pending result. What it returns may be shared by cases."""
    uneventful: dict[tuple[int, Standing], Shown] = {}

    def shown(result: ExplainedResult | None) -> Shown:
        if not result or result.row.checks or result.decision or any(result.votes):
            return render(result)
        # No check, judge or reviewer had anything to say, so the case's text plays no part.
        if (kind := (result.row.metric, result.row.standing)) not in uneventful:
            uneventful[kind] = render(result)
        return uneventful[kind]

    for _position, case, results in explain_run(run):
        yield case, list(map(shown, results))
