"""A comparison as JSON, Markdown or text, for the command, the API and the download."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import orjson
from django.utils import translation

from ..models import Run
from ..reports.markdown_report import MAX_BYTES, code
from ..reports.masking import PublishedIds
from ..reports.plain_text import inert
from ..reports.wording import size, subject
from .case_reports import csv_document, junit_document
from .changes import LISTED, PAIRED, UNPAIRED, Change, MetricChange
from .findings import ChangeInWords, application_rows, caveats_of
from .pairs import Comparison

NAMED_CASES = 10
COLUMNS = ["metric", "pass rate", "points", "95% interval", *LISTED]

_CUT = b"\nThe rest does not fit here. The JSON comparison has every case.\n"

Escape = Callable[[str], str]


def json_document(
    comparison: Comparison, site_url: str, limit: int | None = None
) -> Iterator[bytes]:
    """`limit` is the most ids in a list."""
    unpaired = {change.value: comparison.ids("", change, limit) for change in UNPAIRED}
    yield _left_open(_heading(comparison, site_url) | unpaired)
    yield b',"metrics":{'
    for index, metric in enumerate(comparison.metrics):
        yield (b"," if index else b"") + orjson.dumps(metric.key) + b":"
        yield _left_open(_figures(comparison, metric))
        for change in LISTED:
            listed = comparison.ids(metric.key, change, limit)
            yield f',"{change}":'.encode() + orjson.dumps(listed)
        yield b"}"
    yield b"}}\n"


def _left_open(members: dict[str, Any]) -> bytes:
    return orjson.dumps(members).removesuffix(b"}")


def _heading(comparison: Comparison, site_url: str) -> dict[str, Any]:
    return {
        "baseline": comparison.baseline.pk,
        "run": comparison.run.pk,
        "url": site_url + comparison.path if site_url else None,
        "caveats": [
            {"code": caveat.code, "text": caveat.text, "url": caveat.diff_url(site_url)}
            for caveat in caveats_of(comparison)
        ],
        "added_metrics": comparison.added_keys,
        "removed_metrics": comparison.removed_keys,
        "baseline_figures": comparison.baseline.figures,
        "figures": comparison.run.figures,
        "shared_cases": comparison.shared_cases,
        "counts": {change.value: comparison.count("", change) for change in UNPAIRED},
    }


def _figures(comparison: Comparison, metric: MetricChange) -> dict[str, Any]:
    before, now = metric.pass_rates or (None, None)
    return {
        "baseline_pass_rate": before,
        "pass_rate": now,
        "delta": metric.delta,
        "interval": metric.interval,
        "delta_range": metric.delta_range,
        "p_value": metric.p_value,
        "significant": metric.is_significant,
        "finding": str(ChangeInWords(comparison, metric)),
        "counts": {change.value: metric.counts[change] for change in PAIRED},
    }


def text_summary(comparison: Comparison, site_url: str) -> Iterator[bytes]:
    lines = [*_runs(comparison, inert), *_caveats(comparison, site_url, inert), ""]
    lines += text_table(_table(comparison, str))
    lines += application_table([comparison.baseline, comparison.run], text_table)
    for heading, details in _sections(comparison, inert):
        lines += ["", heading, *(f"  {detail}" for detail in details)]
    if site_url:
        lines += ["", site_url + comparison.path]
    yield "".join(f"{line}\n" for line in lines).encode()


def text_table(table: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for key, *cells in table:
        yield "  ".join([key.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])


def markdown_table(table: list[list[str]]) -> Iterator[str]:
    head, *rows = table
    for cells in ([cell.capitalize() for cell in head], ["---", *["--:"] * len(head[1:])], *rows):
        yield f"| {' | '.join(cells)} |"


def application_table(
    runs: list[Run], draw: Callable[[list[list[str]]], Iterator[str]]
) -> list[str]:
    rows = application_rows(runs)
    return ["", *draw([["application", *(f"run {run.pk}" for run in runs)], *rows])] if rows else []


def markdown_summary(comparison: Comparison, site_url: str) -> Iterator[bytes]:
    return fitting_a_comment(_markdown_lines(comparison, site_url))


def fitting_a_comment(lines: Iterator[str]) -> Iterator[bytes]:
    room = MAX_BYTES - len(_CUT)
    for line in lines:
        chunk = f"{line}\n".encode()
        if (room := room - len(chunk)) < 0:
            yield _CUT
            return
        yield chunk


def _markdown_lines(comparison: Comparison, site_url: str) -> Iterator[str]:
    title = f"Run {comparison.run.pk} against run {comparison.baseline.pk}"
    yield f"## [{title}]({site_url}{comparison.path})\n" if site_url else f"## {title}\n"
    for line in (*_runs(comparison, code), *_caveats(comparison, site_url, code)):
        yield f"- {line}"
    yield ""
    yield from markdown_table(_table(comparison, code))
    yield from application_table([comparison.baseline, comparison.run], markdown_table)
    for heading, details in _sections(comparison, code):
        yield f"\n{heading}\n"
        yield from (f"- {detail}" for detail in details)


def _runs(comparison: Comparison, escape: Escape) -> list[str]:
    def line(role: str, run: Run) -> str:
        return f"{role} {run.pk}, {run.gate}: {escape(subject(run))}, {size(run)}"

    return [line("Baseline", comparison.baseline), line("Run", comparison.run)]


def _caveats(comparison: Comparison, site_url: str, escape: Escape) -> Iterator[str]:
    for caveat in caveats_of(comparison):
        yield f"Note: {escape(caveat.text)} {caveat.diff_url(site_url) or ''}".strip()


def _table(comparison: Comparison, escape: Escape) -> list[list[str]]:
    rows = [COLUMNS]
    for metric in comparison.metrics:
        finding = ChangeInWords(comparison, metric)
        counts = (f"{count:,}" for _change, count in metric.listed_counts)
        rows.append([escape(metric.key), finding.rates, finding.delta, finding.interval, *counts])
    return rows


def _sections(comparison: Comparison, escape: Escape) -> Iterator[tuple[str, list[str]]]:
    renamed = PublishedIds(comparison.baseline, comparison.run)

    def escape_id(case_id: str) -> str:
        return escape(renamed.of(case_id))

    def named(key: str, changes: tuple[Change, ...]) -> list[str]:
        present = (change for change in changes if comparison.count(key, change))
        return [_first_cases(comparison, key, change, escape_id) for change in present]

    for metric in comparison.metrics:
        changes = (Change.REGRESSED, Change.FIXED, Change.UNDECIDED)
        yield (
            f"{escape(metric.key)}: {ChangeInWords(comparison, metric)}",
            named(metric.key, changes),
        )
    added, removed = (comparison.count("", change) for change in UNPAIRED)
    cases = f"Cases: {comparison.shared_cases:,} shared, {added:,} added, {removed:,} removed."
    yield cases, named("", UNPAIRED)


def _first_cases(comparison: Comparison, key: str, change: Change, escape: Escape) -> str:
    ids = comparison.ids(key, change, NAMED_CASES)
    return f"{change.value}: {some_of(map(escape, ids), comparison.count(key, change))}"


def some_of(names: Iterable[str], total: int) -> str:
    more = total - NAMED_CASES
    return ", ".join(names) + (f" and {more:,} more" if more > 0 else "")


WRITERS: dict[str, Callable[..., Iterator[bytes]]] = {
    "json": json_document,
    "markdown": markdown_summary,
    "text": text_summary,
    "junit": junit_document,
    "csv": csv_document,
}


def written(comparison: Comparison, name: str, site_url: str, **options: int) -> Iterator[bytes]:
    """In English, like a run's reports. With no `site_url` there are no links."""
    with translation.override("en"):
        yield from WRITERS[name](comparison, site_url, **options)
