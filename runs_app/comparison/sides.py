"""One case as each of the two runs saw it."""

from typing import NamedTuple

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from rubrics_app.engine.case import Case, Span, well_formed
from rubrics_app.engine.explanation import Mark
from rubrics_app.word_diff import Piece, word_diff

from ..explaining import ExplainedResult, explain_cases
from ..highlighting import field_title, highlighted
from ..models import Run


class Side(NamedTuple):
    run: Run
    position: int
    case: Case
    results: dict[str, ExplainedResult | None]

    def status(self, key: str) -> str:
        """Blank if the run has no such metric."""
        if result := self.results.get(key):
            return result.standing.status
        return "PENDING" if key in self.results else ""

    def marks(self, key: str, field: str) -> list[Mark]:
        """The violations that stand after review, or the passages that they contradict."""
        result = self.results.get(key)
        violations = result.violations if result else []
        if field == "output":
            return [Mark(field, each.span, "violation", key, each.rule) for each in violations]
        return [
            Mark(field, each.source, "source", key, each.rule)
            for each in violations
            if each.source and each.against == field
        ]


class Field(NamedTuple):
    title: str
    before: SafeString
    now: SafeString
    changed: bool


def positions_of(run: Run, ids: list[str]) -> list[int]:
    return list(run.dataset.cases.filter(key__in=ids).values_list("position", flat=True))


def side_of(run: Run, case_id: str) -> Side | None:
    for position, case, results in explain_cases(run, positions_of(run, [case_id])):
        return Side(run, position, case, dict(zip(run.rubric.by_key, results, strict=True)))
    return None


def marked_fields(before: Side | None, now: Side | None, key: str) -> dict[str, Field]:
    """Each field with its changed words and evidence. A case that one run lacks has no changes."""
    sides = [side for side in (before, now) if side]
    first, last = sides[0], sides[-1]
    fields = {}
    for name in dict.fromkeys([*last.case.fields, *first.case.fields]):
        old, new = (well_formed(side.case.text(name)) for side in (first, last))
        old_marks, new_marks = first.marks(key, name), last.marks(key, name)
        if old == new and name != "output":  # It is shown once, with the marks of both.
            new_marks += old_marks if first is not last else []
        removed, added = word_diff(old, new)
        shown = _marked(removed, "del", old_marks), _marked(added, "ins", new_marks)
        fields[name] = Field(field_title(name), *shown, old != new)
    return fields


def _marked(pieces: list[Piece], tag: str, marks: list[Mark]) -> SafeString:
    parts, start = [], 0
    for text, changed in pieces:
        end = start + len(text)
        inside = [
            mark._replace(span=Span(max(low, start) - start, min(high, end) - start))
            for mark in marks
            for low, high in [mark.span]
            if low < end and high > start
        ]
        html = highlighted(text, inside)
        parts.append(format_html("<{0}>{1}</{0}>", tag, html) if changed else html)
        start = end
    return mark_safe("".join(parts))


def statuses_of(sides: tuple[Side | None, Side | None], key: str) -> list[str]:
    return [side.status(key) if side else "" for side in sides]
