"""One case as each of the two runs saw it."""

from typing import NamedTuple

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from rubrics_app.engine.case import Case, Span, well_formed
from rubrics_app.engine.explanation import Mark
from rubrics_app.word_diff import Piece, word_diff

from ..explaining import ExplainedCase, ExplainedResult, explain_cases
from ..highlighting import highlighted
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
    name: str
    before: SafeString
    now: SafeString
    changed: bool


def sides_at(run: Run, positions: list[int]) -> dict[str, Side]:
    return {each.case.id: _side(run, each) for each in explain_cases(run, positions)}


def sides_named(run: Run, ids: list[str]) -> dict[str, Side]:
    cases = run.dataset.cases.filter(key__in=ids)
    return sides_at(run, list(cases.values_list("position", flat=True)))


def _side(run: Run, explained: ExplainedCase) -> Side:
    results = dict(zip(run.rubric.by_key, explained.results, strict=True))
    return Side(run, explained.position, explained.case, results)


def marked_fields(before: Side | None, now: Side | None, key: str) -> dict[str, Field]:
    """Each field with its changed words and evidence. A case that one run lacks has no changes."""
    sides = [side for side in (before, now) if side]
    first, last = sides[0], sides[-1]
    fields = {}
    names = dict.fromkeys([*last.case.fields, *first.case.fields])
    for name in sorted(names, key=lambda name: name != "input"):
        old, new = (well_formed(side.case.text(name)) for side in (first, last))
        removed, added = word_diff(old, new)
        fields[name] = Field(
            name,
            _marked(removed, "del", first.marks(key, name)),
            _marked(added, "ins", last.marks(key, name)),
            old != new,
        )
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
