"""A row for each case, with its text and results. It imports again as the same cases."""

from collections.abc import Iterator
from itertools import chain

from django.utils import translation

from ..datasets.spreadsheets import (
    ABSENT,
    LOST_FROM,
    RESULT_SUFFIXES,
    SAMPLE_NOTE,
    Cell,
    case_header,
    case_row,
    csv_chunks,
)
from ..models import Run
from ..results.baseline_records import metrics_lost_by_case
from ..results.explanation import ExplainedResult, rendered_cases
from .examples import rationale


def csv_report(run: Run) -> Iterator[bytes]:
    header, rows = report_table(run)
    if lost := metrics_lost_by_case(run):
        header, rows = [*header, LOST_FROM], _with_lost_cases(run, rows, lost)
    with translation.override("en"):
        note = run.dataset.sample_note
    if note:
        header, rows = [*header, SAMPLE_NOTE], ([*row, note] for row in rows)
    return map(str.encode, csv_chunks(header, rows))


def _with_lost_cases(
    run: Run, rows: Iterator[list[Cell]], lost: dict[str, list[str]]
) -> Iterator[list[Cell]]:
    """Each row names the metrics that lost its case. The cases that have no row then get one."""
    for row in rows:
        yield [*row, ", ".join(lost.pop(str(row[0]), []))]
    no_text = [""] * (len(case_header(run.dataset)) - 1)
    no_results = [ABSENT, "", "", ""] * len(run.rubric.metrics)
    for case_id, metrics in lost.items():
        yield [case_id, *no_text, *no_results, ", ".join(metrics)]


def report_table(run: Run) -> tuple[list[str], Iterator[list[Cell]]]:
    results = [key + suffix for key in run.rubric.by_key for suffix in RESULT_SUFFIXES]
    rows = (
        [*case_row(run.dataset, case), *chain.from_iterable(cells)]
        for case, cells in rendered_cases(run, result_cells)
    )
    return case_header(run.dataset) + results, rows


def result_cells(result: ExplainedResult | None) -> tuple[Cell, ...]:
    """In the order of RESULT_SUFFIXES."""
    if result is None:
        return "PENDING", None, "", ""
    summary, case = result.summary, result.case
    quotes = [
        f"{result.place_of(each)}: {case.output[slice(*each.span)]}" for each in result.violations
    ]
    return summary.status, summary.score, "\n".join(quotes), rationale(result)
