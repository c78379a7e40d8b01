"""The dense table: a line for each case, and a column for each metric."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from rubrics_app.engine.case import Case
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.votes import ReviewState
from runs_app.database import at_positions
from runs_app.datasets.cases import load_cases
from runs_app.models import Run
from runs_app.results.blocking import CaseOrder
from runs_app.results.excerpts import (
    Excerpt,
    clipped,
    excerpt_of,
    is_notable,
    readable_input,
    readable_output,
    skim,
)
from runs_app.results.filters import ResultFilter
from runs_app.results.storage import Row, load_rows

METRICS_WITH_WORDS = 8
_URGENCY = ("FAIL", "INVALID", "ERROR", "PASS", "SKIPPED")


class Line(NamedTuple):
    url: str
    id: str
    input: str
    excerpt: Excerpt
    cells: SafeString
    is_pending: bool


@dataclass(frozen=True)
class Table:
    lines: list[Line]
    after: int | None
    looked_at: int
    had: int
    """Lines on the page so far: a search that ran out of time goes on in another request."""
    is_full: bool
    has_pending: bool


def page_size(run: Run) -> int:
    return 50 if run.votes_for_a_case <= METRICS_WITH_WORDS else 25


def table_of(order: CaseOrder, columns: list[Metric], after: int, had: int = 0) -> Table:
    run, size = order.run, page_size(order.run)
    had = min(had, size - 1)
    page = order.page(after=after, limit=size - had)
    lines = _lines(order, columns, [place % run.size for place in page.positions])
    return Table(
        lines,
        after=page.after,
        looked_at=(page.after or 0) % run.size + 1,
        had=had + len(lines),
        is_full=had + len(lines) == size,
        has_pending=any(line.is_pending for line in lines),
    )


def matched_metrics(order: CaseOrder, positions: list[int]) -> dict[int, set[int]]:
    """For each case, the metrics whose results the filter is about: those that block, if any."""
    blocking, matched = (
        order.blocking_metrics(positions),
        _matched(order.run, order.chosen, positions),
    )
    return {at: metrics & blocking[at] or metrics for at, metrics in matched.items()}


def _matched(run: Run, chosen: ResultFilter, positions: list[int]) -> dict[int, set[int]]:
    if not chosen.is_about_results:
        named = {index for index, key in enumerate(run.rubric.by_key) if chosen.metric in ("", key)}
        return dict.fromkeys(positions, named)
    matched: dict[int, set[int]] = {position: set() for position in positions}
    results = at_positions(chosen.results(run), positions)
    for position, metric in results.values_list("position", "metric"):
        matched[position].add(metric)
    return matched


def leading_row(run: Run, rows: Sequence[Row | None], among: Collection[int]) -> Row | None:
    """Of a case's results, the one that most needs to be read. An omission has no quote."""

    def rank(row: Row) -> tuple[int, bool, bool, bool]:
        fired, rules = row.summary.fired, run.rubric.metrics[row.metric].rules
        has_quote = any(fired >> at & 1 and not rule.is_unless for at, rule in enumerate(rules))
        urgency = _URGENCY.index(row.summary.status)
        return urgency, not fired, not has_quote, not is_notable(row.summary)

    return min(filter(None, (rows[index] for index in sorted(among))), key=rank, default=None)


def _lines(order: CaseOrder, columns: list[Metric], positions: list[int]) -> list[Line]:
    run, chosen = order.run, order.chosen
    cases, stored = load_cases(run.dataset_id, positions), load_rows(run, positions)
    metrics, matched = run.rubric.metrics, matched_metrics(order, positions)
    indexes = {metric.key: index for index, metric in enumerate(metrics)}
    rows = {at: [stored.get((at, index)) for index in range(len(metrics))] for at in cases}
    leading = (leading_row(run, rows[at], matched[at]) for at in cases)
    notable = skim(run, cases, [row for row in leading if row and is_notable(row.summary)])
    shown = {position: result for (position, _metric), result in notable.items()}
    address, query = f"{run.get_absolute_url()}cases/", chosen.query

    def line(position: int, case: Case) -> Line:
        url = f"{address}{position}/?{query}"
        link = escape(f"{url}&" if query else url)
        cells = (_cell(metric, rows[position][indexes[metric.key]], link) for metric in columns)
        return Line(
            url.removesuffix("?"),
            case.id,
            clipped(readable_input(case), 80),
            excerpt_of(shown.get(position), readable_output(case), chosen.rule),
            mark_safe("".join(cells)),
            is_pending=None in rows[position],
        )

    return [line(position, cases[position]) for position in positions]


def _cell(metric: Metric, row: Row | None, link: str) -> str:
    """Built here, since a template takes a page's whole time over a thousand of them.

    A metric's key is ASCII letters, digits and dashes, and `link` is escaped.
    """
    if row is None:
        return '<td><span class="badge plain pending"><span>PENDING</span></span></td>'
    summary = row.summary
    named = f' data-label="{metric.key}"' if is_notable(summary) else ""
    score = f" {summary.score}" if metric.is_scored and summary.score is not None else ""
    signs = "~" if summary.flipped or summary.split or summary.overruled else ""
    signs += {ReviewState.CONFIRMED.value: "•", ReviewState.OVERTURNED.value: "↺"}.get(
        summary.review, ""
    )
    return (
        f'<td{named}><a class="badge plain {summary.status.lower()}" '
        f'href="{link}focus={metric.key}">'
        f"<span>{summary.status}</span>{score}{signs and f' <i>{signs}</i>'}</a></td>"
    )
