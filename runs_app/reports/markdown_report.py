"""Markdown for a pull request or a job summary. Users' text appears only in code spans."""

import re
from collections.abc import Iterator

from rubrics_app.engine.scoring.gate import GateReason, GateResult

from ..models import Run
from . import wording
from .examples import ReportExample, examples_of
from .plain_text import inert, shortened

# A comment on GitHub holds 65,536 characters. The rest is left for whoever posts it.
MAX_BYTES = 60_000
REASONS_SHOWN = 20

_CUT = b"\nThe rest does not fit here. The JSON and CSV reports have every case.\n"
_SIGNS = {"PASS": "✅", "WARN": "⚠️", "INCONCLUSIVE": "❔", "BLOCK": "⛔"}


def code(text: str) -> str:
    """A code span, in which no mention, link, image or HTML is live. Not for a table's cell."""
    # GitHub's parser does not match very long fences.
    line = re.sub("`{20,}", "```…", inert(text)).strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if len(fence) > 1 else f"`{line}`"


def markdown_report(run: Run) -> Iterator[bytes]:
    room = MAX_BYTES - len(_CUT)
    for block in _blocks(run):
        chunk = f"{block}\n".encode()
        if (room := room - len(chunk)) < 0:
            yield _CUT
            return
        yield chunk


def _blocks(run: Run) -> Iterator[str]:
    gate_result = wording.published_gate_result(run)
    yield f"## {_SIGNS[gate_result.level]} {gate_result.level}: {code(wording.subject(run))}\n"
    yield from map(_reason, gate_result.reasons[:REASONS_SHOWN])
    if (more := len(gate_result.reasons) - REASONS_SHOWN) > 0:
        yield f"- and {more:,} more reasons"
    title = _linked(f"Run {run.pk}" if run.is_in_history else "The run", run, "run")
    yield "\n" + " ".join([f"{title} has {wording.size(run)}.", *wording.remarks(run, code)]) + "\n"
    yield from _table(run, gate_result)
    yield from (f"\n{line}" for line in wording.closer_figures(run, gate_result, code))
    yield from (f"\n{line}" for line in wording.losses(run, code).values())
    yield from (f"\n{line}" for line in wording.usage(run))
    yield from (f"\n**Warning:** {code(warning)}" for warning in wording.warnings(run))
    for examples in examples_of(run, regressed=50, failed=15, undecided=5):
        yield f"\n### {examples.heading}\n"
        yield from (_example(run, result) for result in examples.results)


def _reason(reason: GateReason) -> str:
    if not reason.metric:  # It may quote what an endpoint said.
        return f"- {code(reason.text)}"
    text = code(reason.text) if reason.tag else reason.text.replace("_", r"\_")
    return f"- `{reason.metric}`: {text}"


def _table(run: Run, gate_result: GateResult) -> Iterator[str]:
    yield _row("Metric", "Gate", *(column.capitalize() for column in wording.COLUMNS))
    yield _row("---", "---", *("--:" for _column in wording.COLUMNS))
    for tally in run.tallies:
        level = gate_result.on(tally.metric.key).level
        yield _row(f"`{tally.metric.key}`", f"{_SIGNS[level]} {level}", *wording.figures(tally))


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _example(run: Run, result: ReportExample) -> str:
    key = result.metric
    word = _linked("Case", run, "run-case", result.position, metric=key)
    lines = [
        f"- {word} {code(result.case_id)}, `{key}`: {code(shortened(result.fault))}",
        *(f"  - Output: {code(''.join(parts))}" for parts in result.quotes),
        f"  - Why: {code(result.why)}",
    ]
    return "\n".join(lines)


def _linked(words: str, run: Run, page: str, *arguments: int, **query: str) -> str:
    url = wording.link(run, page, *arguments, **query)
    return f"[{words}]({url})" if url else words
