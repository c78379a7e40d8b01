"""A run in a few lines for a terminal: the gate, its reasons, and the first violations."""

import re
from collections.abc import Iterator, Sequence

from click import style

from rubrics_app.engine.case import Span
from rubrics_app.engine.endpoint import describe_adjustment
from rubrics_app.engine.figures import number, percent
from rubrics_app.engine.gate import Level, Ruling
from rubrics_app.engine.verdict import UNDECIDED, Status

from ..explaining import ExplainedResult, explain_cases
from ..models import Run

SHOWN_FAILURES = 5
SHOWN_UNDECIDED = 3
CONTEXT = 40
LONGEST_LINE = 240

_COLOURS = {"PASS": "green", "WARN": "yellow", "INCONCLUSIVE": "magenta", "BLOCK": "red"}
# A terminal obeys control characters, and a CI log obeys these two kinds of command.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_LOG_COMMAND = re.compile(r"(?<=##)(?=\w*\[)|(?<=:)(?=:[a-z])")


def inert(text: str) -> str:
    """Users' text as part of one line, unable to steer whatever shows it."""
    return _LOG_COMMAND.sub(" ", _ACTIVE.sub(" ", text))


def summary(run: Run) -> str:
    ruling = run.ruling()
    parts = [
        _heading(run, ruling),
        _table(run, ruling),
        _first(run, "First failures", [Status.FAIL], SHOWN_FAILURES),
        _first(run, "First undecided", UNDECIDED, SHOWN_UNDECIDED),
        _usage(run),
    ]
    return "\n\n".join(filter(None, ("\n".join(part) for part in parts)))


def _level(level: Level) -> str:
    return style(level, fg=_COLOURS[level], bold=True)


def _heading(run: Run, ruling: Ruling) -> Iterator[str]:
    version = f"@{run.version.number}" if run.version else " (unpublished)"
    subject = inert(f"{run.rubric.name}{version} on {run.dataset}")
    yield f"{_level(ruling.level)}  run {run.pk}: {subject}, {run.size:,} cases"
    yield from (f"  - {inert(reason)}" for reason in ruling.reasons)
    if (unreviewed := run.ruling(before_review=True).level) != ruling.level:
        yield f"  Without reviewers' decisions it would be {unreviewed}."
    if run.state == "stopped":
        yield "  It stopped as soon as BLOCK was certain."


def _table(run: Run, ruling: Ruling) -> Iterator[str]:
    rows = [["metric", "pass rate", "mean", "pass", "fail", "undecided", "skipped"]]
    for tally in run.tallies:
        rate, mean, counts = tally.pass_rate, tally.mean_score, tally.counts
        figures = [percent(rate.worst), number(mean.worst)] if rate and mean else ["-", "-"]
        amounts = counts["PASS"], counts["FAIL"], tally.undecided + tally.pending, counts["SKIPPED"]
        rows.append([tally.metric.key, *figures, *(f"{amount:,}" for amount in amounts)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gates = ["gate", *(_level(ruling.on(key).level) for key in run.rubric.by_key)]
    for (key, *cells), gate in zip(rows, gates, strict=True):
        aligned = (cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True))
        yield "  ".join([key.ljust(widths[0]), *aligned, gate])


def first_results(run: Run, statuses: Sequence[str], most: int) -> list[ExplainedResult]:
    """Metrics take turns, those that hold the gate first."""
    ruling, keys = run.ruling(), list(run.rubric.by_key)
    holding = [keys.index(each.metric) for each in ruling.objections if each.metric]
    places = []
    for rank, index in enumerate(dict.fromkeys([*holding, *range(len(keys))])):
        results = run.results.filter(metric=index, status__in=statuses).order_by(
            "status", "position"
        )
        positions = results.values_list("position", flat=True)[:most]
        places += [(turn, rank, position, index) for turn, position in enumerate(positions)]
    chosen = sorted(place[1:] for place in sorted(places)[:most])
    cases = {each.position: each for each in explain_cases(run, [place[1] for place in chosen])}
    return [result for _, at, index in chosen if (result := cases[at].results[index])]


def _first(run: Run, title: str, statuses: Sequence[str], most: int) -> Iterator[str]:
    if results := first_results(run, statuses, most):
        total = sum(tally.counts[status] for tally in run.tallies for status in statuses)
        yield style(f"{title} ({len(results)} of {total:,})", bold=True)
    for result in results:
        case = result.explanation.case
        what = ", ".join(result.fired_rules) or result.standing.status
        yield f"  case {inert(case.id)}, {result.metric.key}: {what}"
        for violation in result.violations[:2]:
            yield f"    | {_in_context(case.output, violation.span)}"
        yield f"    > {_shortened(inert(result.explanation.rationale))}"


def _in_context(text: str, span: Span) -> str:
    start, end = max(0, span.start - CONTEXT), span.end + CONTEXT
    before = ("…" if start else "") + inert(text[start : span.start])
    after = inert(text[span.end : end]) + ("…" if end < len(text) else "")
    quote = style(f"«{_shortened(inert(text[span.start : span.end]))}»", fg="red", bold=True)
    return before + quote + after


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_LINE else f"{text[:LONGEST_LINE]}…"


def _usage(run: Run) -> Iterator[str]:
    if not run.judges:
        return
    used = run.usage_of()
    tokens = used["prompt_tokens"] + used["completion_tokens"]
    cost = f", cost {number(run.cost, 0)}" if run.cost else ""
    yield (
        f"Judge: {used['calls']:,} calls, {used['cached']:,} cached, "
        f"{used['invalid_attempts']:,} invalid attempts, {tokens:,} tokens{cost}"
    )
    yield from (describe_adjustment(code) for code in run.adjustments)
