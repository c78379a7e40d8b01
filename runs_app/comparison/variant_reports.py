"""Runs side by side as JSON, Markdown, text or CSV, for the command, the API and the download."""

from collections.abc import Callable, Iterator
from typing import Any

import orjson
from django.utils import translation

from ..datasets.spreadsheets import Cell, csv_chunks
from ..reports.csv_report import result_cells
from ..reports.markdown_report import code
from ..reports.masking import PublishedIds, masked, pii_checks
from ..reports.plain_text import inert
from ..reports.wording import size, subject
from ..results.storage import BYTES_IN_A_CHUNK, chunk_size
from .reports import (
    NAMED_CASES,
    Escape,
    application_table,
    fitting_a_comment,
    markdown_table,
    some_of,
    text_table,
)
from .variants import Variants

CSV_HEADER = ["id", "metric", "run", "input", "output", "status", "score", "quotes", "rationale"]


def json_document(variants: Variants, site_url: str, limit: int | None = None) -> Iterator[bytes]:
    """`limit` is the most ids in a list."""
    document = {
        "runs": [
            {"run": run.pk, "name": run.name, "gate": run.gate, "figures": run.figures}
            for run in variants.runs
        ],
        "url": site_url + variants.path if site_url else None,
        "caveats": [{"code": each.code, "text": each.text} for each in variants.caveats],
        "shared_cases": variants.shared_cases,
        "comparisons": len(variants.differences),
        "metrics": {key: _metric_data(variants, key, limit) for key in variants.keys},
    }
    yield orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)


def _metric_data(variants: Variants, key: str, limit: int | None) -> dict[str, Any]:
    rates = (cell.pass_rate for cell in variants.cells(key))
    return {
        "pass_rate_ranges": [rate and list(map(float, rate)) for rate in rates],
        "pairs": [
            {
                "ahead": each.ahead.pk,
                "behind": each.behind.pk,
                "won": each.won,
                "lost": each.lost,
                "p_value": each.p_value,
                "adjusted_p_value": each.adjusted_p_value,
                "significant": each.is_significant,
            }
            for each in variants.differences
            if each.metric == key
        ],
        "differing_count": variants.differing(key).count(1),
        "differing": variants.differing_ids(key, limit),
    }


def text_summary(variants: Variants, site_url: str) -> Iterator[bytes]:
    lines = [*_opening(variants, inert), "", *text_table(_table(variants, str))]
    lines += application_table(variants.runs, text_table)
    for heading, details in _sections(variants, inert):
        lines += ["", heading, *(f"  {detail}" for detail in details)]
    if site_url:
        lines += ["", site_url + variants.path]
    yield "".join(f"{line}\n" for line in lines).encode()


def markdown_summary(variants: Variants, site_url: str) -> Iterator[bytes]:
    title = f"Runs {', '.join(str(run.pk) for run in variants.runs)} side by side"
    lines = [f"## [{title}]({site_url}{variants.path})\n" if site_url else f"## {title}\n"]
    lines += [*(f"- {line}" for line in _opening(variants, code)), ""]
    lines += markdown_table(_table(variants, code))
    lines += application_table(variants.runs, markdown_table)
    for heading, details in _sections(variants, code):
        lines += [f"\n{heading}\n", *(f"- {detail}" for detail in details)]
    return fitting_a_comment(iter(lines))


def _opening(variants: Variants, escape: Escape) -> Iterator[str]:
    for run in variants.runs:
        name = f" {escape(masked(run.name, pii_checks(run.rubric)))}" if run.name else ""
        yield f"Run {run.pk}{name}, {run.gate}: {escape(subject(run))}, {size(run)}"
    yield from (f"Note: {escape(caveat.text)}" for caveat in variants.caveats)


def _table(variants: Variants, escape: Escape) -> list[list[str]]:
    rows = [["pass rate", *(f"run {run.pk}" for run in variants.runs)]]
    return rows + [[escape(key), *map(str, variants.cells(key))] for key in variants.keys]


def _sections(variants: Variants, escape: Escape) -> Iterator[tuple[str, list[str]]]:
    renamed = PublishedIds(*variants.runs)
    for key in variants.keys:
        if not (total := variants.differing(key).count(1)):
            yield f"{escape(key)}: No compared case passes in one run and fails in another.", []
            continue
        names = (escape(renamed.of(each)) for each in variants.differing_ids(key, NAMED_CASES))
        found = [*map(str, variants.beyond_chance(key))]
        found = found or ["No difference in the pass rate is beyond chance."]
        yield f"{escape(key)}: The runs differ on {some_of(names, total)}.", found
    yield f"Each p allows for all {len(variants.differences):,} comparisons (Holm's method).", []


def csv_document(variants: Variants, _site_url: str) -> Iterator[bytes]:
    """For each case on which the runs differ under a metric, a row for each run."""
    rows = (row for key in variants.keys for row in _rows(variants, key))
    return map(str.encode, csv_chunks(CSV_HEADER, rows))


def _rows(variants: Variants, key: str) -> Iterator[list[Cell]]:
    positions = variants.differing_positions(key)
    largest = sum(run.dataset.largest_case for run in variants.runs) or 1
    step = max(1, min(BYTES_IN_A_CHUNK // largest, *map(chunk_size, variants.runs)))
    for start in range(0, len(positions), step):
        for answers in variants.answers(positions[start : start + step], key):
            for run, _position, case, result in answers:
                if case:
                    texts = case.text("input"), case.output
                    yield [case.id, key, run.pk, *texts, *result_cells(result)]


WRITERS: dict[str, Callable[..., Iterator[bytes]]] = {
    "json": json_document,
    "markdown": markdown_summary,
    "text": text_summary,
    "csv": csv_document,
}


def written(variants: Variants, name: str, site_url: str, **options: int) -> Iterator[bytes]:
    """In English, like a run's reports. With no `site_url` there are no links."""
    with translation.override("en"):
        yield from WRITERS[name](variants, site_url, **options)
