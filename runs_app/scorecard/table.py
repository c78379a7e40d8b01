"""The dense table: a line for each case, and a column for each metric."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from rubrics_app.engine.standing import ReviewState

from ..explaining import ExplainedCase, ExplainedResult, explain_cases
from ..models import Run
from .excerpts import Excerpt, clipped, excerpt_of
from .filters import ResultFilter

METRICS_WITH_WORDS = 8
_URGENCY = ("FAIL", "INVALID", "ERROR", "PASS", "SKIPPED")


class Line(NamedTuple):
    url: str
    id: str
    input: str
    excerpt: Excerpt
    cells: SafeString


@dataclass(frozen=True)
class Table:
    lines: list[Line]
    after: int | None
    had: int
    """Lines on the page so far: a search that ran out of time goes on in another request."""
    is_full: bool
    has_pending: bool


def page_size(run: Run) -> int:
    return 50 if len(run.rubric.metrics) * max(1, run.votes_asked) <= METRICS_WITH_WORDS else 25


def table_of(run: Run, chosen: ResultFilter, after: int, had: int = 0) -> Table:
    size = page_size(run)
    had = min(had, size - 1)
    page = chosen.page(run, after=after, limit=size - had)
    cases = explain_cases(run, page.positions)
    matched = matched_metrics(run, chosen, page.positions)
    address, query = f"{run.get_absolute_url()}cases/", chosen.query
    lines = [
        _line(each, f"{address}{each.position}/?{query}", matched[each.position], chosen.rule)
        for each in cases
    ]
    return Table(
        lines,
        after=page.after,
        had=had + len(lines),
        is_full=had + len(lines) == size,
        has_pending=any(None in each.results for each in cases),
    )


def matched_metrics(run: Run, chosen: ResultFilter, positions: list[int]) -> dict[int, set[int]]:
    """For each case, the metrics whose results the filter is about."""
    if not chosen.is_about_results:
        named = {index for index, key in enumerate(run.rubric.by_key) if chosen.metric in ("", key)}
        return dict.fromkeys(positions, named)
    matched: dict[int, set[int]] = {position: set() for position in positions}
    results = chosen.results(run).filter(position__in=positions)
    for position, metric in results.values_list("position", "metric"):
        matched[position].add(metric)
    return matched


def leading_result(explained: ExplainedCase, among: Collection[int]) -> ExplainedResult | None:
    """The result that most needs to be read."""
    return min(
        (result for index in sorted(among) if (result := explained.results[index])),
        key=_rank,
        default=None,
    )


def _rank(result: ExplainedResult) -> tuple[int, bool, bool]:
    standing = result.standing
    return _URGENCY.index(standing.status), not standing.fired, not result.violations


def _line(explained: ExplainedCase, url: str, matched: Collection[int], rule: str) -> Line:
    case = explained.case
    excerpt = excerpt_of(leading_result(explained, matched), case.output, rule)
    link = escape(url if url.endswith("?") else f"{url}&")
    cells = mark_safe("".join(_cell(result, link) for result in explained.results))
    return Line(url.removesuffix("?"), case.id, clipped(case.text("input"), 80), excerpt, cells)


def _cell(result: ExplainedResult | None, link: str) -> str:
    """Built here, since a template takes a page's whole time over a thousand of them.

    A metric's key is ASCII letters, digits and dashes, and `link` is escaped.
    """
    if result is None:
        return '<td><span class="badge plain pending"><span>PENDING</span></span></td>'
    standing, metric = result.standing, result.metric
    score = f" {standing.score}" if metric.is_scored and standing.score is not None else ""
    signs = "~" if standing.flipped or standing.split else ""
    signs += {ReviewState.CONFIRMED.value: "•", ReviewState.OVERTURNED.value: "↺"}.get(
        standing.review, ""
    )
    return (
        f'<td><a class="badge plain {standing.status.lower()}" href="{link}focus={metric.key}">'
        f"<span>{standing.status}</span>{score}{signs and f' <i>{signs}</i>'}</a></td>"
    )
