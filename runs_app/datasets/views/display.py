"""Cases as the dataset pages show them."""

from itertools import pairwise
from typing import NamedTuple

from rubrics_app.engine.case import Case, well_formed

EXCERPT_CHARACTERS = 160


class Line(NamedTuple):
    case: Case
    excerpts: list[str]
    labels: list[tuple[str, str]]
    position: int


class Piece(NamedTuple):
    text: str
    metrics: str
    """Those whose labelled spans cover this piece."""


def case_line(case: Case, columns: list[str], position: int = 0) -> Line:
    excerpts = [_excerpt(case.text(name)) for name in columns]
    return Line(case, excerpts, list(case.labels.items()), position)


def marked_output(case: Case) -> list[Piece]:
    output = case.output
    edges = sorted({0, len(output), *(edge for _metric, *span in case.spans for edge in span)})
    return [
        Piece(output[start:end], ", ".join(_covering(case, start)))
        for start, end in pairwise(edges)
    ]


def _covering(case: Case, offset: int) -> list[str]:
    return sorted({metric for metric, start, end in case.spans if start <= offset < end})


def _excerpt(text: str) -> str:
    return well_formed(text[:EXCERPT_CHARACTERS]) + ("…" if text[EXCERPT_CHARACTERS:] else "")
