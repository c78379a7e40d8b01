"""Cases as the dataset pages show them."""

from typing import NamedTuple

from django.utils.safestring import SafeString

from rubrics_app.engine.case import Case, Span, well_formed
from rubrics_app.engine.explanation import Mark
from runs_app.highlighting import highlighted

from ..reading.records import Record
from ..reading.values import as_text

EXCERPT_CHARACTERS = 160
FILE_COLUMNS_SHOWN = 30


class Line(NamedTuple):
    case: Case
    excerpts: list[str]
    labels: list[tuple[str, str]]
    position: int


def case_line(case: Case, columns: list[str], position: int = 0) -> Line:
    excerpts = [_excerpt(case.text(name)) for name in columns]
    return Line(case, excerpts, list(case.labels.items()), position)


def file_table(records: list[Record]) -> tuple[list[str], list[list[str]]]:
    """The names and first cells of a file's columns."""
    names = list(dict.fromkeys(name for record in records for name in record.values))
    names = names[:FILE_COLUMNS_SHOWN]
    try:
        rows = [[_excerpt(as_text(each.values.get(name))) for name in names] for each in records]
    except RecursionError:
        rows = []
    return list(map(_excerpt, names)), rows


def marked_output(case: Case) -> SafeString:
    marks = (
        Mark("output", Span(start, end), "violation", metric, "")
        for metric, start, end in case.spans
    )
    return highlighted(case.output, marks)


def _excerpt(text: str) -> str:
    return well_formed(text[:EXCERPT_CHARACTERS]) + ("…" if text[EXCERPT_CHARACTERS:] else "")
