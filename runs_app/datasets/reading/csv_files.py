import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from django.utils.translation import gettext as _

from ..limits import MAX_RECORD_CHARACTERS
from .records import Options, Place, Record, too_large
from .tables import HEADER_SEARCH_ROWS, Row, filled, find_header, table_records

SEPARATORS = ",\t;|"


def csv_records(chunks: Iterator[str], options: Options) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    start = next(chunks)
    order = "\t" + SEPARATORS if options.filename.lower().endswith(".tsv") else SEPARATORS
    samples = {separator: _first_rows(start, separator) for separator in order}
    headers = {separator: find_header(rows, options) for separator, rows in samples.items()}
    separator = max(order, key=lambda separator: headers[separator][:2])
    header = headers[separator]
    spaced = _is_spaced([cells for number, cells in samples[separator] if number >= header.number])
    rows = _rows(_lines(chain([start], chunks)), separator, spaced)
    return table_records(filled(rows), header)


def _first_rows(start: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
        rows += islice(filled(reader), HEADER_SEARCH_ROWS)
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
        problem = _(
            "A cell opens with a double quote that does not close at its end. "
            "Put double quotes around the whole cell, and write each one inside it twice."
        )
        raise Place("row", number).error(
            too_large() if "limit" in str(error) else problem
        ) from None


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
