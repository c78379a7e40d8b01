"""Template access to a result's evidence, its decision panel, and a report card's figures."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django import template
from django.utils.safestring import SafeString

from rubrics_app.engine.case import Case, Scope, Span
from rubrics_app.engine.figures import duration, money, percent, percent_span
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.scoring.explanation import Explanation, Mark

from ..models import Run
from ..pages.chat import ShownChat, is_chat_case, shown_chat
from ..pages.evidence import GroupedVotes, grouped_votes, path_of
from ..pages.highlighting import field_title, highlighted
from ..pages.scorecard.gate import shown_level
from ..results.excerpts import clipped, is_overruled
from ..results.explanation import ExplainedResult
from ..reviews.decision_panel import DecisionPanel

register = template.Library()
register.filter(path_of)
register.filter(is_overruled)
register.filter(shown_level)
register.filter(money)
register.filter(duration)

_FIRST = ("input", "output", "context", "reference")


class ShownField(NamedTuple):
    name: str
    title: str
    html: SafeString
    kinds: set[str]
    is_blank: bool
    is_open: bool
    preview: str
    """Beside its title while it is closed."""


class ShownCase(NamedTuple):
    chat: ShownChat | None
    kinds: set[str]
    """Of the chat's highlights."""
    fields: list[ShownField]


@register.filter
def as_chat(explanation: Explanation, only_marked: bool = False) -> ShownChat | None:
    case = explanation.case
    if not is_chat_case(case, case.scope):
        return None
    marks = [mark for mark in explanation.marks() if not only_marked or mark.kind != "proof"]
    return shown_chat(case, marks, case.scope, only_marked=only_marked)


@register.filter
def marked(explanation: Explanation, field: str) -> SafeString:
    marks = [mark for mark in explanation.marks() if mark.field == field]
    return highlighted(explanation.case.text(field), marks)


@register.filter
def on_last_reply(run: Run) -> str:
    return ", ".join(run.dataset.metrics_on_last_reply(run.rubric))


@register.filter
def sliced(text: str, span: Span) -> str:
    return text[span.start : span.end]


@register.simple_tag
def ballots(explanation: Explanation, run: Run) -> GroupedVotes:
    return grouped_votes(explanation, [judge["name"] for judge in run.judges])


@register.simple_tag
def shown_case(
    case: Case, marks: Iterable[Mark], columns: Sequence[str], focus: str, metrics: Sequence[Metric]
) -> ShownCase:
    """`metrics` are needed where the marks come from several, whose scopes may differ."""
    marks, scopes = list(marks), {metric.key: metric.scope for metric in metrics or ()}
    scope = scopes.get(focus, case.scope)
    if not is_chat_case(case, scope):
        return ShownCase(
            None, set(), _fields(case, _on_fields(case, marks, scopes), columns, focus)
        )
    chat = shown_chat(case, marks, scope, scopes=scopes, focus=focus)
    apart = [
        mark
        for mark in marks
        if mark.field not in ("input", "output") or scopes.get(mark.metric, scope) == "output"
    ]
    kinds = {kind for mark in marks if mark.field in chat.fields and (kind := _legend(mark, focus))}
    return ShownCase(chat, kinds, _fields(case, apart, columns, focus, chat.fields))


def _on_fields(case: Case, marks: list[Mark], scopes: dict[str, Scope]) -> list[Mark]:
    """In one exchange of plain text, the other side of the conversation is the input."""
    found = []
    for mark in marks:
        scope = scopes.get(mark.metric, case.scope)
        if scope != "output" and mark.field == "conversation":
            mark = mark._replace(field="input")
        is_elsewhere = scope == "tool_calls" and mark.field == "output"
        if not is_elsewhere and mark.span.end <= len(case.text(mark.field)):
            found.append(mark)
    return found


def _fields(
    case: Case, marks: list[Mark], columns: Sequence[str], focus: str, in_chat: Iterable[str] = ()
) -> list[ShownField]:
    """The input and the output first. Side columns start closed unless they hold a quote."""
    wanted = {*(columns or case.fields), *(mark.field for mark in marks)} & case.fields.keys()
    if case.scope != "output" and "conversation" in wanted:
        wanted = wanted - {"conversation"} | {"input"}
    wanted = (wanted | {"output"}).difference(in_chat)
    shown = []
    for name in dict.fromkeys([*_FIRST, *case.fields]):
        if name in wanted:
            own = [mark for mark in marks if mark.field == name]
            html = highlighted(case.text(name), own, focus)
            kinds = {kind for mark in own if (kind := _legend(mark, focus))}
            is_open = bool(own or columns) or name in _FIRST
            title, is_blank = field_title(name), case.is_blank(name)
            preview = "" if is_open else clipped(case.text(name))
            shown.append(ShownField(name, title, html, kinds, is_blank, is_open, preview))
    return shown


def _legend(mark: Mark, focus: str) -> str:
    if focus in ("", mark.metric):
        return mark.kind
    return {"violation": "other", "source": "source"}.get(mark.kind, "")


@register.simple_tag
def decision_panel(run: Run, result: ExplainedResult, chosen: str = "") -> DecisionPanel:
    return DecisionPanel(run, result, chosen)


@register.filter
def figure(value: float | None, name: str = "") -> str:
    """A share as a percentage, kappa as a number, and a dash where there is no figure."""
    if value is None or value == "":
        return "–"
    return f"{value:z.2f}" if name == "kappa" else percent(value)


@register.filter
def interval(ends: list[float] | None, name: str = "") -> str:
    if ends and name == "kappa":  # Spaced, since an end may have a minus sign.
        return " – ".join(figure(end, name) for end in ends)
    return percent_span(ends)
