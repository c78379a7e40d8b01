"""A row for each case, with its text and results. It imports again as the same cases."""

from collections.abc import Iterator

from ..datasets.spreadsheets import RESULT_SUFFIXES, Cell, case_header, case_row, csv_chunks
from ..explaining import ExplainedCase, ExplainedResult, explain_run
from ..models import Run
from .examples import rationale


def csv_report(run: Run) -> Iterator[bytes]:
    results = [key + suffix for key in run.rubric.by_key for suffix in RESULT_SUFFIXES]
    rows = (_row(run, explained) for explained in explain_run(run))
    return map(str.encode, csv_chunks(case_header(run.dataset) + results, rows))


def _row(run: Run, explained: ExplainedCase) -> list[Cell]:
    row = case_row(run.dataset, explained.case)
    for result in explained.results:
        row += _cells(result) if result else ("PENDING", None, "", "")
    return row


def _cells(result: ExplainedResult) -> tuple[Cell, ...]:
    """In the order of RESULT_SUFFIXES."""
    standing, case = result.standing, result.explanation.case
    quotes = [f"{each.rule}: {case.output[slice(*each.span)]}" for each in result.violations]
    return standing.status, standing.score, "\n".join(quotes), rationale(result)
