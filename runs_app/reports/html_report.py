"""One HTML file that needs no server: the gate, the scorecard and the highlighted failures."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.safestring import SafeString

from rubrics_app.engine.case import Case, Span, well_formed
from rubrics_app.engine.checks.pii import Pii

from ..models import Run
from ..results.explanation import ExplainedResult
from . import wording
from .examples import notable_results, rationale
from .masking import Mask, masked, pii_checks
from .plain_text import shortened

# Of each kind of result: regressed, failed and undecided.
MOST_RESULTS = 100
MOST_BYTES = 600_000

REASONS_SHOWN = 50
QUOTES_SHOWN = 20
SOURCES_SHOWN = 3
# In characters.
WHOLE_TEXT = 2_000
AROUND_A_QUOTE = 150
LONGEST_PART = 600


class OutputPart(NamedTuple):
    text: str
    kind: str = ""
    """`quote` is highlighted, and `gap` says how much is left out."""


def html_report(run: Run) -> Iterator[bytes]:
    context = {"title": wording.subject(run), "fragment": html_fragment(run)}
    yield render_to_string("reports/file.html", context).encode()


def html_fragment(run: Run) -> str:
    """One element with its own styles, which reach nothing else in a page such as a notebook."""
    with translation.override("en"):
        gate, checks = wording.published_gate_result(run), pii_checks(run.rubric)
        labels = run.labels.order_by("key").values_list("key", "value")
        context = {
            "tokens": _style_tokens(),
            "run": run,
            "subject": wording.subject(run),
            "name": masked(run.name, checks),
            "size": wording.size(run),
            "labels": [masked(f"{key}={value}", checks) for key, value in labels],
            "url": wording.link(run, "run"),
            "level": gate.level,
            "headline": wording.headline(run, gate.level),
            "reasons": gate.reasons[:REASONS_SHOWN],
            "more_reasons": max(0, len(gate.reasons) - REASONS_SHOWN),
            "remarks": list(wording.remarks(run)),
            "warnings": wording.warnings(run),
            "columns": wording.COLUMNS,
            "metrics": [
                (tally.metric.key, gate.on(tally.metric.key).level, wording.figures(tally))
                for tally in run.tallies
            ],
            "notes": [
                *wording.closer_figures(run, gate, str),
                *wording.losses(run).values(),
                *wording.usage(run),
            ],
            "sections": list(_sections(run, checks)),
        }
        html = well_formed(render_to_string("reports/run.html", context))
    return SafeString(html.replace("\0", "\ufffd"))


@cache
def _style_tokens() -> str:
    """The colours and fonts that the pages' stylesheet opens with."""
    stylesheet = (settings.STATICFILES_DIRS[0] / "css" / "app.css").read_text(encoding="utf-8")
    root = stylesheet.partition(":root {")[2].partition("}")[0]
    return " ".join(re.findall(r"--[\w-]+:[^;]+;", root))


def _sections(run: Run, checks: list[Pii]) -> Iterator[dict[str, object]]:
    most = MOST_RESULTS
    for title, total, results in notable_results(run, regressed=most, failed=most, undecided=most):
        cards, room = [], MOST_BYTES
        for result in results:
            card = _card(run, result, checks)
            if (room := room - len(card.encode(errors="replace"))) < 0:
                break
            cards.append(card)
        yield {"title": title, "total": total, "cards": cards, "left_out": total - len(cards)}


def _card(run: Run, result: ExplainedResult, checks: list[Pii]) -> str:
    """Each text is masked before it is cut, since half of a value would not be recognised."""
    case, metric, violations = result.case, result.metric, result.violations
    mask = Mask(case, checks)

    def shown(text: str) -> str:
        return shortened(mask.text(text), LONGEST_PART)

    rules = map(metric.rule, result.fired_rules)
    places = {each.rule: result.place_of(each) for each in reversed(violations)}
    sources = [(each.against, each.source) for each in violations if each.against and each.source]
    context = {
        "id": shortened(mask.id),
        "url": wording.link(run, "run-case", result.row.position, metric=metric.key),
        "metric": metric,
        "summary": result.summary,
        "input": shown(_asked(case)),
        "output": list(_output_parts(mask.output, (each.span for each in violations))),
        "rules": [(places.get(r.key, r.key), r.is_unless, shown(r.text)) for r in rules],
        "why": shown(rationale(result)),
        "sources": [
            (field, shortened(mask.text(case.text(field))[slice(*span)], LONGEST_PART))
            for field, span in list(dict.fromkeys(sources))[:SOURCES_SHOWN]
        ],
    }
    return render_to_string("reports/_result.html", context)


def _asked(case: Case) -> str:
    """Under a scope, the input also holds the tools' results, with nothing to tell them apart."""
    if case.scope == "output":
        return case.text("input")
    return "\n\n".join(turn.text for turn in case.messages if turn.role == "user" and turn.text)


def _output_parts(text: str, spans: Iterable[Span]) -> Iterator[OutputPart]:
    """A long text keeps its first quotes and the words around them."""
    quotes, done = _merged(spans), 0
    if is_long := len(text) > WHOLE_TEXT:
        quotes = quotes[:QUOTES_SHOWN]

    def part(words: str, kind: str, head: int, tail: int) -> Iterator[OutputPart]:
        if not is_long or len(words) <= head + tail + AROUND_A_QUOTE:
            yield OutputPart(words, kind)
            return
        yield OutputPart(words[:head], kind)
        yield OutputPart(f"{len(words) - head - tail:,} characters left out", "gap")
        yield OutputPart(words[len(words) - tail :], kind)

    for start, end in quotes:
        yield from part(text[done:start], "", AROUND_A_QUOTE, AROUND_A_QUOTE)
        yield from part(text[start:end], "quote", LONGEST_PART, 0)
        done = end
    yield from part(text[done:], "", AROUND_A_QUOTE if quotes else WHOLE_TEXT, 0)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
