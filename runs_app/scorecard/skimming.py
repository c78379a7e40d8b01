"""Results for a list, which shows one line of evidence each and so needs few of their votes."""

from collections.abc import Mapping, Sequence

from django.db.models import Q

from rubrics_app.engine.case import Case
from rubrics_app.engine.ladder import Ladder
from rubrics_app.engine.verdict import Verdict

from ..explaining import ExplainedResult
from ..models import Run
from ..results import Place, Row
from ..reviews.models import Decision


def skim(run: Run, cases: Mapping[int, Case], rows: Sequence[Row]) -> dict[Place, ExplainedResult]:
    """Where the votes all agree, a result holds only the one that gave its score."""
    ladders = [Ladder(metric) for metric in run.rubric.metrics]
    decisions = Decision.objects.in_bulk({row.decision_id for row in rows} - {None})
    stored = _stored_votes(run, rows) if rows and run.judges else {}

    def explained(row: Row) -> ExplainedResult:
        slots = range(run.votes_asked) if _is_contested(row) else [_middle(run)]
        contents = (stored.get((row.position, row.metric, slot)) for slot in slots)
        votes = [Verdict.model_validate_json(each) if each else None for each in contents]
        decision = decisions.get(row.decision_id)
        return ExplainedResult(row, cases[row.position], ladders[row.metric], votes, decision)

    return {(row.position, row.metric): explained(row) for row in rows}


def _is_contested(row: Row) -> bool:
    return row.standing.split or bool(row.standing.unstable) or row.reopened


def _middle(run: Run) -> int:
    """Among equal votes, the lower median."""
    return (run.votes_asked - 1) // 2


def _stored_votes(run: Run, rows: Sequence[Row]) -> dict[tuple[int, int, int], str]:
    """By position, metric and slot."""
    judge, repeat = divmod(_middle(run), run.repeats)
    positions: dict[tuple[int, bool], list[int]] = {}
    for row in rows:
        positions.setdefault((row.metric, _is_contested(row)), []).append(row.position)
    wanted = Q()
    for (metric, is_contested), at in positions.items():
        slots = Q() if is_contested else Q(judge=judge, repeat=repeat)
        wanted |= Q(slots, metric=metric, position__in=at)
    votes = run.votes.filter(wanted, position__in={row.position for row in rows}, retired_by=None)
    columns = ("pk", "position", "metric", "judge", "repeat", "verdict__content")
    return {
        (position, metric, voter * run.repeats + turn): content
        for _pk, position, metric, voter, turn, content in sorted(votes.values_list(*columns))
    }
