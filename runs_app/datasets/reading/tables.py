"""Rows of cells, from a CSV file or a sheet, as records under their header."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.utils.translation import gettext as _

from ..spreadsheets import ESCAPED_CELLS, as_written
from .columns import claim, repeated_column, squash
from .records import Options, Place, Record

Row = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 30
_TOTALS = ("total", "grandtotal", "subtotal", "합계", "총계", "총합계", "소계")


class Header(NamedTuple):
    """Headers compare by how likely they are to be the real one."""

    known_names: int
    rows_that_fit: int
    number: int


def find_header(rows: list[Row], options: Options) -> Header:
    """Among a table's first filled rows, the one that names the columns. Titles may precede it."""
    chosen = {squash(name) for name in options.columns.values() if name}
    lengths = Counter(len(cells) for _number, cells in rows)
    best, widest = Header(0, 0, 0), 0
    for number, cells in rows:
        names = {cell for cell in cells if cell.strip()}
        known = sum(
            len(name) < 100 and bool(claim(name) or squash(name) in chosen) for name in names
        )
        # A row of cases can hold the word “answer” too, but is no wider than its header.
        if known > 1 or len(names) > widest:
            is_wider = len(names) > 2 * widest or widest == 1 < len(names)
            if known > best.known_names or (known == best.known_names == 0 and is_wider):
                best = Header(known, lengths[len(cells)] if len(cells) > 1 else 0, number)
        widest = max(widest, len(names))
    return best


def filled(rows: Iterable[list[str]]) -> Iterator[Row]:
    for number, cells in enumerate(rows, 1):
        if any(map(str.strip, cells)):
            yield number, cells


def table_records(
    rows: Iterator[Row], header: Header, from_sheet: bool = False
) -> Iterator[Record]:
    titles = next((cells for number, cells in rows if number == header.number), [])
    names = _names(titles)
    unnamed = [name for name, title in zip(names, titles, strict=False) if not title.strip()]
    width, is_ours = len(names), ESCAPED_CELLS in names
    margin = next((index for index, title in enumerate(titles) if title.strip()), 0)
    previous = header.number
    for count, (number, cells) in enumerate(rows, 1):
        place = Place("row", number)
        follows_first_gap, previous = previous == header.number + count - 1 < number - 1, number
        inside = cells[margin:] if not any(cells[:margin]) else cells
        if (
            count > 1
            and width - margin > 2
            and not is_ours
            and _is_footer(inside, follows_first_gap)
        ):
            message = _("“%(text)s” looks like a note or a total. Remove it, or fill in its row.")
            raise place.error(message % {"text": inside[0][:60]})
        # Files were joined, each with its header.
        if width > 1 and cells[1:] == titles[1:] and cells[0].lstrip("\ufeff") == titles[0]:
            continue
        if from_sheet:  # A sheet does not store a row's last cells when they are empty.
            cells += [""] * (width - len(cells))
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise place.error(_misfit(len(cells), width))
        values = dict(zip(names, cells, strict=False))
        for name in unnamed:
            # A first column of numbers with no name is a data frame's index.
            if not values[name].strip() or (name == names[0] and values[name].isdecimal()):
                del values[name]
        yield Record(place, as_written(values) if is_ours else values)


def _is_footer(cells: list[str], follows_first_gap: bool) -> bool:
    if follows_first_gap and not any(cells[1:]):
        return True
    return squash(cells[0]) in _TOTALS and not any(map(str.isalpha, "".join(cells[1:])))


def _names(titles: list[str]) -> list[str]:
    named = [index for index, title in enumerate(titles, 1) if title.strip()]
    titles = titles[: max(named, default=0)]
    names = [title.strip() or f"column_{index}" for index, title in enumerate(titles, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise repeated_column(name)
    return names


def _misfit(cells: int, columns: int) -> str:
    message = _(
        "The number of cells is %(cells)s here, but %(columns)s in the header. "
        "Give every column a name and a cell, and put double quotes around a cell that holds "
        "the separator or a line break."
    )
    return message % {"cells": cells, "columns": columns}
