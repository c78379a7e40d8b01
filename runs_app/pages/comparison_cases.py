"""A comparison's list of cases, and one case as each of the two runs saw it."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from django.http import QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from rubrics_app.diffs import DiffPiece, changed_spans, word_diff
from rubrics_app.engine.case import Case, Scope, Span, well_formed
from rubrics_app.engine.scopes import OTHERS_FIELDS, scoped
from rubrics_app.engine.scoring.explanation import Mark

from ..comparison.changes import PAIRED, Change
from ..comparison.findings import ChangeInWords, caveats_of
from ..comparison.pairs import Comparison
from ..datasets.cases import load_cases
from ..models import Run
from ..results.baselines import run_number
from ..results.excerpts import (
    clipped,
    excerpt_of,
    is_notable,
    readable_input,
    readable_output,
    skim,
)
from ..results.explanation import ExplainedResult, explain_cases
from ..results.storage import load_rows
from .chat import ShownChat, is_chat_case, shown_chat
from .highlighting import CHANGED, field_title, highlighted

PAGE_SIZE = 25
# A list opens on the first of these that has a case.
MOST_TELLING = (Change.REGRESSED, Change.FIXED, Change.UNDECIDED, Change.ADDED, Change.REMOVED)


class Side(NamedTuple):
    run: Run
    position: int
    case: Case
    results: dict[str, ExplainedResult | None]

    def status(self, key: str) -> str:
        """Blank if the run has no such metric."""
        if result := self.results.get(key):
            return result.summary.status
        return "PENDING" if key in self.results else ""

    def scope(self, key: str) -> Scope:
        metric = self.run.rubric.by_key.get(key)
        return metric.scope if metric else "output"

    def tested(self, key: str) -> Case:
        """What the metric's marks count into."""
        return scoped(self.case, self.scope(key))

    def chat(self, key: str, changed: Iterable[tuple[int, int]] = ()) -> ShownChat | None:
        if not is_chat_case(self.case, self.scope(key)):
            return None
        marks = [mark for name in ("system", "input", "output") for mark in self.marks(key, name)]
        marks += [Mark("output", Span(*span), "proof", key, CHANGED) for span in changed]
        scope = self.scope(key) if key in self.results else None
        return shown_chat(self.case, marks, scope)

    def marks(self, key: str, field: str) -> list[Mark]:
        """The violations that stand after review, or the passages that they contradict."""
        result = self.results.get(key)
        violations = result.violations if result else []
        if field == "output":
            return [Mark(field, each.span, "violation", key, each.rule) for each in violations]
        is_others = field == "input" and self.scope(key) != "output"
        names = OTHERS_FIELDS if is_others else (field,)
        return [
            Mark(field, each.source, "source", key, each.rule)
            for each in violations
            if each.source and each.against in names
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
    for name in dict.fromkeys([*last.case.fields, *first.case.fields, "output"]):
        old, new = (well_formed(side.tested(key).text(name)) for side in (first, last))
        old_marks, new_marks = first.marks(key, name), last.marks(key, name)
        if old == new and name != "output":  # It is shown once, with the marks of both.
            new_marks += old_marks if first is not last else []
        removed, added = word_diff(old, new)
        shown = _marked(removed, "del", old_marks), _marked(added, "ins", new_marks)
        fields[name] = Field(field_title(name), *shown, old != new)
    return fields


def marked_chats(before: Side | None, now: Side | None, key: str) -> list[ShownChat | None]:
    """With the changed words of what the metric tests."""
    if not (before and now and any(is_chat_case(s.case, s.scope(key)) for s in (before, now))):
        return [side.chat(key) if side else None for side in (before, now)]
    removed, added = changed_spans(before.tested(key).output, now.tested(key).output)
    return [before.chat(key, removed), now.chat(key, added)]


def _marked(pieces: list[DiffPiece], tag: str, marks: list[Mark]) -> SafeString:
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


class _Listed(NamedTuple):
    case: Case
    status: str
    result: ExplainedResult | None
    scope: Scope = "output"

    @property
    def tested(self) -> str:
        return scoped(self.case, self.scope).output


def overview(comparison: Comparison, query: QueryDict) -> dict[str, Any]:
    key, change = _chosen_list(comparison, query)
    changes = [each for each in Change if key or each not in PAIRED]
    start = run_number(query.get("start", "")) or 0
    positions = list(islice(comparison.positions(key, change, start), PAGE_SIZE + 1))
    earlier = list(islice(comparison.positions(key, change, start, backwards=True), PAGE_SIZE))
    return {
        "comparison": comparison,
        "runs": (comparison.baseline, comparison.run),
        "caveats": caveats_of(comparison),
        "findings": [ChangeInWords(comparison, metric) for metric in comparison.metrics],
        "key": key,
        "change": change,
        "tabs": [(each, comparison.count(key, each)) for each in changes],
        "rows": _rows(comparison, key, change, positions[:PAGE_SIZE]),
        "next_start": positions[PAGE_SIZE] if len(positions) > PAGE_SIZE else None,
        "previous_start": earlier[-1] if earlier else None,
    }


def _chosen_list(comparison: Comparison, query: QueryDict) -> tuple[str, Change]:
    """The key is blank if the runs share no metric."""
    key = query.get("metric", "")
    if key not in comparison.shared_keys:
        worst = max(comparison.metrics, key=lambda m: (m.regressed, m.fixed), default=None)
        key = worst.key if worst else ""
    possible = [each for each in (*MOST_TELLING, *Change) if key or each not in PAIRED]
    if (change := query.get("change", "")) in possible:
        return key, Change(change)
    return key, next((each for each in possible if comparison.count(key, each)), possible[0])


def _rows(
    comparison: Comparison, key: str, change: Change, positions: list[int]
) -> list[dict[str, Any]]:
    """The evidence is the run's, or the baseline's where a case was fixed or removed."""
    holder = comparison.holder(change)
    cases = load_cases(holder.dataset_id, positions)
    held = _listed(holder, key, cases, is_telling=change is not Change.FIXED)
    earlier = {}
    if change in PAIRED:
        baseline = comparison.baseline
        earlier_cases = load_cases(baseline.dataset_id, positions_of(baseline, list(held)))
        earlier = _listed(baseline, key, earlier_cases, is_telling=change is Change.FIXED)
    rows = []
    for case_id, side in held.items():
        before, now = (side, None) if change is Change.REMOVED else (earlier.get(case_id), side)
        telling = before if before and change is Change.FIXED else side
        rows.append(
            {
                "case": side.case,
                "statuses": [each.status if each else "" for each in (before, now)],
                "input": clipped(readable_input(side.case)),
                "excerpt": excerpt_of(telling.result, readable_output(telling.case)),
                "is_same": before and now and before.tested == now.tested,
            }
        )
    return rows


def _listed(run: Run, key: str, cases: dict[int, Case], is_telling: bool) -> dict[str, _Listed]:
    if key not in run.rubric.by_key:
        return {case.id: _Listed(case, "", None) for case in cases.values()}
    index = run.rubric.index_of(key)
    rows = {row.position: row for row in load_rows(run, list(cases), index).values()}
    notable = [row for row in rows.values() if is_telling and is_notable(row.summary)]
    results = skim(run, cases, notable)
    scope = run.rubric.by_key[key].scope
    statuses = {at: row.summary.status for at, row in rows.items()}
    return {
        case.id: _Listed(case, statuses.get(at, "PENDING"), results.get((at, index)), scope)
        for at, case in cases.items()
    }
