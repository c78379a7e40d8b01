"""Read and write results and their votes as plain values, many at a time."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from django.db import connection
from django.db.models import QuerySet

from rubrics_app.engine.case import Span
from rubrics_app.engine.checks import Found
from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.scoring.ladder import Ladder, Plan
from rubrics_app.engine.scoring.votes import UNREVIEWED, CastVotes, ResultSummary, Votes, summarize
from rubrics_app.engine.stored_messages import as_data, from_data

from ..database import at_positions, filter_unindexed, insert_rows
from ..models import Decision, Result, Run, Vote

Positions = range | list[int]
Place = tuple[int, int]
"""A case's position and a metric's index."""

_CHANGING = ("checks", "decision_id", "reopened", *ResultSummary._fields)
_UPSERT = "ON CONFLICT (run_id, position, metric) DO UPDATE SET " + ", ".join(
    f'"{name}" = excluded."{name}"' for name in _CHANGING
)
CALLS_IN_A_CHUNK = 1000
BYTES_IN_A_CHUNK = 8 * 2**20
MOST_CASES_IN_A_CHUNK = 200


class Row(NamedTuple):
    position: int
    metric: int
    checks: str
    decision_id: int | None
    reopened: bool
    summary: ResultSummary

    def plan(self, ladder: Ladder) -> Plan:
        """As the checks left it when they ran, which a later release cannot change."""
        fired, ceiling, stored = 0, ladder.metric.top_score, {}
        if self.summary.unanswered:
            cause = from_data(orjson.loads(self.checks))
            return Plan(ladder, self.summary.applied, fired, {}, ceiling, cause)
        if self.checks:
            fired, ceiling, stored = orjson.loads(self.checks)
        found = {
            key: Found(holds, [Span(*span) for span in spans], from_data(note))
            for key, (holds, spans, note) in stored.items()
        }
        return Plan(ladder, self.summary.applied, fired, found, ceiling)

    def settled(self, run: Run, plan: Plan, votes: Votes, decision: Decision | None) -> "Row":
        """This result under new votes or a new decision."""
        before = self.summary
        summary = summary_of(
            run, plan, votes, decision, before.baseline, before.label, before.unfired
        )
        if plan.needs_judge and not all(vote and not vote.note for vote in votes):
            # A verdict that a reviewer's note steered says nothing about the judge on its own.
            summary = summary._replace(
                judged_status=before.judged_status,
                judged_score=before.judged_score,
                judged_fired=before.judged_fired,
                panel=before.panel,
            )
        review = decision.review if decision else UNREVIEWED
        waits = summary.score is None and review.applied_to(plan).needs_judge and not all(votes)
        return self._replace(
            decision_id=decision.pk if decision else None, reopened=waits, summary=summary
        )


def summary_of(
    run: Run,
    plan: Plan,
    votes: Votes,
    decision: Decision | None,
    baseline: str,
    label: str,
    unfired: int = 0,
) -> ResultSummary:
    summary = summarize(plan, votes, decision.review if decision else UNREVIEWED, len(run.judges))
    if decision or baseline or label:
        carried = decision is not None and decision.run_id != run.pk
        return summary._replace(carried=carried, baseline=baseline, label=label, unfired=unfired)
    return summary


def checks_text(plan: Plan) -> str:
    if plan.target_error:
        return orjson.dumps(as_data(plan.target_error)).decode()
    if not (plan.fired or plan.found or plan.ceiling < plan.ladder.metric.top_score):
        return ""
    found = {key: (holds, spans, as_data(note)) for key, (holds, spans, note) in plan.found.items()}
    return orjson.dumps([plan.fired, plan.ceiling, found], default=list).decode()


def at(rows: QuerySet[Any], positions: Positions, metric: int | None = None) -> QuerySet[Any]:
    if metric is not None:
        rows = filter_unindexed(rows, "metric", [metric])
    return at_positions(rows, positions)


def load_rows(run: Run, positions: Positions, metric: int | None = None) -> dict[Place, Row]:
    values = at(run.results.all(), positions, metric).values_list("position", "metric", *_CHANGING)
    return {row[:2]: Row._make((*row[:5], ResultSummary._make(row[5:]))) for row in values}


def save_rows(run: Run, rows: Iterable[Row]) -> None:
    run_id, plain = run.pk, _for_sqlite if connection.vendor == "sqlite" else tuple
    values = [(run_id, *row[:5], *plain(row.summary)) for row in rows]
    insert_rows(Result, ("run_id", "position", "metric", *_CHANGING), values, _UPSERT)


@lru_cache(maxsize=1024)
def _for_sqlite(summary: ResultSummary) -> tuple[Any, ...]:
    """Its driver takes several times as long over a bool or an enum as over an int or a str."""
    return tuple(
        int(each) if isinstance(each, bool) else str(each) if isinstance(each, str) else each
        for each in summary
    )


def load_votes(run: Run, positions: Positions, metric: int | None = None) -> dict[Place, CastVotes]:
    """Those that count, for each result that has any."""
    return read_votes(run, at(Vote.objects.filter(run=run, retired_by=None), positions, metric))


def votes_at(run: Run, position: int, metric: int) -> CastVotes:
    return load_votes(run, [position], metric).get((position, metric)) or no_votes(run)


def read_votes(run: Run, votes: QuerySet[Vote], *, steered: bool = True) -> dict[Place, CastVotes]:
    """The latest for each judge and repeat. Without `steered`, none that followed a note."""
    columns = ("pk", "position", "metric", "judge", "repeat", "verdict__content")
    rows = sorted(votes.values_list(*columns)) if run.judges else []
    found: dict[Place, CastVotes] = defaultdict(lambda: no_votes(run))
    for _pk, position, index, judge, repeat, content in rows:
        verdict = Verdict.model_validate_json(content)
        if steered or not verdict.note:
            found[position, index].put(judge * run.repeats + repeat, verdict)
    return dict(found)


def no_votes(run: Run) -> CastVotes:
    return CastVotes([None] * run.votes_asked)


def chunk_size(run: Run) -> int:
    """In cases. It must not change during a run, since `resume` finds chunks by their starts."""
    by_calls = CALLS_IN_A_CHUNK // run.votes_for_a_case
    by_bytes = BYTES_IN_A_CHUNK // max(1, run.dataset.largest_case)
    return max(1, min(MOST_CASES_IN_A_CHUNK, by_calls, by_bytes))
