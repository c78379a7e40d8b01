"""The cases behind one cell of a confusion table."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rubrics_app.engine.agreement import FAIL, LABELS, VERDICTS

from ..datasets.cases import find_page
from ..models import Run
from ..scorecard.table import page_size
from .cards import Subject, choice
from .labelled import judged_results, with_any_label, with_imported_label, with_verdict
from .measuring import Source


class Cell(NamedTuple):
    subject: Subject
    label: str
    verdict: str
    total: int
    positions: list[int]
    after: int | None


def open_cell(run: Run, parameters: Mapping[str, Any], after: int) -> Cell:
    subject = Subject.parse(run, parameters)
    label = choice(parameters, "label", list(LABELS), FAIL)
    verdict = choice(parameters, "verdict", list(VERDICTS), FAIL)
    measure = subject.measure(run)
    if not (total := measure.cells[label, verdict]):
        return Cell(subject, label, verdict, 0, [], None)
    with_label = with_imported_label if measure.source is Source.IMPORTED else with_any_label
    results = with_label(judged_results(run, subject.metric), label)
    in_cell = with_verdict(results, subject.judge, verdict)
    page = find_page(run.dataset_id, in_cell, after=after, limit=page_size(run))
    return Cell(subject, label, verdict, total, *page)
