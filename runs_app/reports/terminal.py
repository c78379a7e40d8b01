"""A run in a few lines for a terminal, and as annotations for GitHub Actions."""

from collections.abc import Iterator, Sequence
from itertools import islice

from click import style

from rubrics_app.engine.scoring.gate import GateResult, Level

from ..models import Run
from ..results.explanation import ExplainedResult
from . import wording
from .examples import Examples, ReportExample, examples_of
from .plain_text import inert

_COLOURS = {"PASS": "green", "WARN": "yellow", "INCONCLUSIVE": "magenta", "BLOCK": "red"}

# GitHub shows this many of each kind for a step, and drops the rest.
SHOWN = 10
REASONS_SHOWN = 20

_KINDS = {
    Level.BLOCK: "error",
    Level.INCONCLUSIVE: "error",
    Level.WARN: "warning",
    Level.PASS: "notice",
}


def summary(run: Run, unstored: Sequence[ExplainedResult] = ()) -> str:
    """`unstored` are the results of a run that was held in memory."""
    gate_result = wording.published_gate_result(run)
    parts = [
        _heading(run, gate_result),
        _table(run, gate_result),
        wording.closer_figures(run, gate_result, inert),
        wording.losses(run, inert).values(),
        *map(_listing, examples_of(run, unstored, regressed=10, failed=5, undecided=3)),
        wording.usage(run),
        (f"Warning: {inert(warning)}" for warning in wording.warnings(run)),
    ]
    return "\n\n".join(filter(None, ("\n".join(part) for part in parts)))


def _level(level: Level) -> str:
    return style(level, fg=_COLOURS[level], bold=True)


def _heading(run: Run, gate_result: GateResult) -> Iterator[str]:
    subject = inert(wording.subject(run))
    yield f"{_level(gate_result.level)}  run {run.pk}: {subject}, {wording.size(run)}"
    yield from (f"  - {inert(reason)}" for reason in gate_result.sentences)
    yield from (f"  {remark}" for remark in wording.remarks(run, inert))
    if run.rubric.has_baseline_condition and run.is_complete and not run.has_baseline:
        yield f"  Hold later runs to this one with --baseline {run.pk}, or with one of its labels."


def _table(run: Run, gate_result: GateResult) -> Iterator[str]:
    rows = [["metric", *wording.COLUMNS]]
    rows += ([tally.metric.key, *wording.figures(tally)] for tally in run.tallies)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gates = ["gate", *(_level(gate_result.on(key).level) for key in run.rubric.by_key)]
    for (key, *cells), gate in zip(rows, gates, strict=True):
        aligned = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "  ".join([key.ljust(widths[0]), *aligned, gate])


def _listing(examples: Examples) -> Iterator[str]:
    yield style(examples.heading, bold=True)
    for result in examples.results:
        yield f"  case {inert(result.case_id)}, {result.metric}: {result.fault}"
        for before, quote, after in result.quotes:
            yield f"    | {inert(before)}{style(inert(quote), fg='red', bold=True)}{inert(after)}"
        yield f"    > {inert(result.why)}"


def annotations(run: Run) -> list[str]:
    found = list(_annotations(run))
    return [
        _command(kind, title, lines)
        for kind in ("error", "warning", "notice")
        for _kind, title, lines in islice((each for each in found if each[0] == kind), SHOWN)
    ]


def _annotations(run: Run) -> Iterator[tuple[str, str, list[str]]]:
    gate_result = wording.published_gate_result(run)
    if gate_result.reasons:
        title = f"{gate_result.level}: {wording.subject(run)}"
        yield _KINDS[gate_result.level], title, gate_result.sentences[:REASONS_SHOWN]
    if losses := wording.losses(run):
        yield "warning", "Lost cases", list(losses.values())[:REASONS_SHOWN]
    yield from (("warning", "Self-preference", [warning]) for warning in wording.warnings(run))
    for examples in examples_of(run, regressed=SHOWN, failed=SHOWN, undecided=SHOWN):
        for result in examples.results:
            # A failure that its metric's gate tolerates is no error.
            yield _KINDS[gate_result.on(result.metric).level], *_about(result)


def _about(result: ReportExample) -> tuple[str, list[str]]:
    what = f"case {result.case_id}, {result.metric}: {result.fault}"
    return what, [*map("".join, result.quotes), result.why]


def _command(kind: str, title: str, lines: list[str]) -> str:
    # The log shows only the message, so that holds the title too.
    title, *lines = (inert(line).replace("%", "%25") for line in (title, *lines))
    named = title.replace(":", "%3A").replace(",", "%2C")
    return f"::{kind} title={named}::{'%0A'.join([title, *lines])}"
