"""Cases as the dataset pages show them."""

from typing import NamedTuple

from django.utils.safestring import SafeString

from rubrics_app.engine.case import Case, Span, well_formed
from rubrics_app.engine.explanation import Mark
from runs_app.highlighting import highlighted

EXCERPT_CHARACTERS = 160


class Line(NamedTuple):
    case: Case
    excerpts: list[str]
    labels: list[tuple[str, str]]
    position: int


def case_line(case: Case, columns: list[str], position: int = 0) -> Line:
    excerpts = [_excerpt(case.text(name)) for name in columns]
    return Line(case, excerpts, list(case.labels.items()), position)


def marked_output(case: Case) -> SafeString:
    marks = (
        Mark("output", Span(start, end), "violation", metric, "")
        for metric, start, end in case.spans
    )
    return highlighted(case.output, marks)


def _excerpt(text: str) -> str:
    return well_formed(text[:EXCERPT_CHARACTERS]) + ("…" if text[EXCERPT_CHARACTERS:] else "")
