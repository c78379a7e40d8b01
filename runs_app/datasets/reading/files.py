"""Picks the reader for a file, and reads CSV. A library is loaded only for its own format."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import PurePath
from typing import IO

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from ..limits import MAX_RECORD_CHARACTERS
from .decoding import text_chunks
from .json_files import json_records
from .otlp import is_otlp, span_records
from .records import Layout, Options, Place, Record, too_large
from .tables import Row, describe, filled, find_header, first_rows, table_records

SEPARATORS = ",\t;|"

_ZIP = b"PK\x03\x04"
# Old or encrypted Excel, gzip, Parquet and PDF.
_OTHER_FORMATS = (b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1", b"%PDF")


def csv_records(chunks: Iterator[str], options: Options, layout: Layout) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    start = next(chunks)
    order = "\t" + SEPARATORS if options.filename.lower().endswith(".tsv") else SEPARATORS
    samples = {separator: _sample(start, separator, options) for separator in order}
    headers = {separator: find_header(rows, options) for separator, rows in samples.items()}
    separator = max(order, key=lambda separator: headers[separator][:2])
    header = headers[separator]
    describe(layout, samples[separator], header)
    spaced = _is_spaced([cells for number, cells in samples[separator] if number >= header.number])
    rows = _rows(_lines(chain([start], chunks)), separator, spaced)
    return table_records(filled(rows), header, layout)


def _sample(start: str, separator: str, options: Options) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
        rows += first_rows(filled(reader), options)
    return rows


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether the file was typed as `id, input, output`, with a space after each separator."""
    return len(rows) > 1 and all(cells[1:] and cells[1].startswith(" ") for cells in rows[:2])


def _rows(lines: Iterable[str], separator: str, spaced: bool) -> Iterator[list[str]]:
    number = 1
    try:
        for cells in csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=spaced):
            yield cells
            number += 1
    except csv.Error as error:
        raise Place("row", number).error(_explained(str(error))) from None


def _explained(error: str) -> str:
    if "limit" in error:
        return too_large()
    if "expected after" in error:
        return _(
            "A space or other text follows the double quote that closes a cell. Remove it. "
            "A double quote inside a cell is written twice."
        )
    return _(
        "A cell opens with a double quote that does not close at its end. "
        "Put double quotes around the whole cell, and write each one inside it twice."
    )


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        if len(rest) > MAX_RECORD_CHARACTERS:
            raise csv.Error("line over the limit")
        lines = io.StringIO(rest + chunk, newline="").readlines()
        rest = lines.pop() if lines else ""
        yield from lines
    if rest:
        yield rest


def is_workbook(file: IO[bytes]) -> bool:
    return _signature(file) == _ZIP


def read_records(file: IO[bytes], options: Options, layout: Layout) -> Iterator[Record]:
    if _signature(file).startswith(_OTHER_FORMATS):
        message = _(
            "This kind of file cannot be read. Save the file as CSV, TSV, JSON, JSON Lines or "
            "xlsx (not xls), without a password."
        )
        raise InputError(message)
    if is_workbook(file):
        from .xlsx import workbook_records

        return workbook_records(file, options, layout)
    chunks = text_chunks(file, options.encoding or "utf-8")
    start = next(chunks)
    chunks = chain([start], chunks)
    if start.lstrip().startswith("```"):
        raise InputError(_("The file is inside a code fence. Remove the lines that open with ```."))
    if is_otlp(start):
        return span_records(chunks, options, layout)
    reader = json_records if _is_json(start, options) else csv_records
    return reader(chunks, options, layout)


def _is_json(start: str, options: Options) -> bool:
    opening = "".join(start.lstrip()[:100].split())
    suffix = PurePath(options.filename).suffix.lower()
    return opening.startswith(('{"', '[{"')) or suffix in (".json", ".jsonl", ".ndjson")


def _signature(file: IO[bytes]) -> bytes:
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    return signature
