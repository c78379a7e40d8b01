import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from django.utils.translation import gettext as _

from ..limits import MAX_RECORD_CHARACTERS
from .records import Options, Place, Record, too_large
from .tables import HEADER_SEARCH_ROWS, Header, filled, find_header, table_records

SEPARATORS = ",\t;|"


def csv_records(chunks: Iterator[str], options: Options) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    start = next(chunks)
    headers = {separator: _header(start, separator, options) for separator in SEPARATORS}
    order = "\t" + SEPARATORS if options.filename.lower().endswith(".tsv") else SEPARATORS
    separator = max(order, key=lambda separator: headers[separator][:2])
    lines = _lines(chain([start], chunks))
    return table_records(filled(_rows(lines, separator, start)), headers[separator])


def _header(start: str, separator: str, options: Options) -> Header:
    rows = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(start, newline=""), delimiter=separator)
        rows += islice(filled(reader), HEADER_SEARCH_ROWS)
    return find_header(rows, options)


def _rows(lines: Iterable[str], separator: str, start: str) -> Iterator[list[str]]:
    number = 1
    spaced = _is_spaced(start, separator)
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


def _is_spaced(start: str, separator: str) -> bool:
    """Whether the file was typed as `id, input, output`, with a space after each separator."""
    lines = (line for line in io.StringIO(start, newline="") if separator in line)
    spaced = [line.count(separator) == line.count(f"{separator} ") for line in islice(lines, 2)]
    return all(spaced)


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
