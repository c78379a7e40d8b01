"""A row for each case, with its text and results. It imports again as the same cases."""

from collections.abc import Iterator
from itertools import chain

from ..datasets.spreadsheets import RESULT_SUFFIXES, Cell, case_header, case_row, csv_chunks
from ..explaining import ExplainedResult
from ..models import Run
from .examples import rationale
from .rendering import rendered_cases


def csv_report(run: Run) -> Iterator[bytes]:
    results = [key + suffix for key in run.rubric.by_key for suffix in RESULT_SUFFIXES]
    rows = (
        [*case_row(run.dataset, case), *chain.from_iterable(cells)]
        for case, cells in rendered_cases(run, result_cells)
    )
    return map(str.encode, csv_chunks(case_header(run.dataset) + results, rows))


def result_cells(result: ExplainedResult | None) -> tuple[Cell, ...]:
    """In the order of RESULT_SUFFIXES."""
    if result is None:
        return "PENDING", None, "", ""
    standing, case = result.standing, result.case
    quotes = [f"{each.rule}: {case.output[slice(*each.span)]}" for each in result.violations]
    return standing.status, standing.score, "\n".join(quotes), rationale(result)
