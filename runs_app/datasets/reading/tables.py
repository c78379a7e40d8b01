"""Rows of cells, from a CSV file or a sheet, as records under their header."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import median
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import squash, storable
from rubrics_app.engine.errors import InputError

from ..spreadsheets import ESCAPED_CELLS, as_written, names_an_absent_case
from .columns import (
    checked_choices,
    claimed_field,
    claimed_fields,
    repeated_column,
    resembled_field,
)
from .records import Layout, Options, Place, Record

Row = tuple[int, list[str]]

HEADER_SEARCH_ROWS = 30
# Lines such as “Model, gpt-4o” above a table that is no wider than they are.
_MOST_TITLES = 4
_LAST_HEADER_ROW = 10_000
# A number, date or time, or text too long for a column's name.
_VALUE = re.compile(r"[-+$₩€]?\d[\d\s.,:/%년월일-]*|.{200,}", re.DOTALL)
# The first cell of such a line.
_NOTE_NAME = re.compile(
    r"(?i)[:：]\s*$|^#|model|date|author|title|version|project|report|export|created|owner|\brun\b"
    r"|모델|날짜|일자|일시|작성|제목|버전|프로젝트|담당|부서"
)
_TOTALS = ("total", "grandtotal", "subtotal", "합계", "총계", "총합계", "소계")
# In a row of units, such as “text, text, (ms), USD”. They are sought without their brackets.
_UNIT = re.compile(
    r"(?i)(in |units?: ?|단위 ?: ?)?([mµμn]?s|m?secs?|(milli)?seconds|min(utes)?|tok(ens)?|chars"
    r"|characters|words|[km]?b|bytes|count|points|cents|dollars|usd|eur|gbp|jpy|krw|won|[$€£¥₩%]"
    r"|밀리초|초|분|원|달러|토큰|자|개|건|회|점)"
)
_NO_UNIT = re.compile(r"(?i)[-–—]*|n/a|units?:?|text|string|number|단위|텍스트|문자열|숫자")


class Header(NamedTuple):
    """Headers compare by how likely they are to be the real one."""

    known_names: int
    rows_that_fit: int
    number: int


class _Candidate:
    """A row, seen as the header that it might be."""

    def __init__(self, row: Row, chosen: dict[str, str]) -> None:
        self.number, self.cells = row
        self.places = {at for at, cell in enumerate(self.cells) if cell.strip()}
        self.width = len(self.places)
        self.first = self.cells[min(self.places, default=0)][:100]
        names = {cell for cell in self.cells if cell.strip() and len(cell) < 100}
        claimed = [chosen.get(squash(name)) or claimed_field(name) for name in names]
        hinted = [each or resembled_field(name) for each, name in zip(claimed, names, strict=True)]
        self.known = len(list(filter(None, hinted)))
        self.claims_output = "output" in claimed or "messages" in claimed
        self.names_output = self.claims_output or "output" in hinted
        self.has_values = any(_VALUE.fullmatch(cell.strip()) for cell in self.cells)

    def says_more_than(self, other: "_Candidate") -> bool:
        return self.names_output and self.known > other.known


def find_header(rows: list[Row], options: Options) -> Header:
    """Among a table's first filled rows, the one that names the columns. Titles may precede it."""
    choices = checked_choices(options.columns)
    chosen = {squash(name): field for field, name in choices.items() if name}
    candidates = [_Candidate(row, chosen) for row in rows]
    if options.header_row:
        best = next((each for each in candidates if each.number == options.header_row), None)
    else:
        best = candidates[0] if candidates else None
        for at, candidate in enumerate(candidates[1:], 1):
            if best and _takes_over(candidate, best, candidates[:at], candidates[at + 1 :]):
                best = candidate
    if best is None:
        return Header(0, 0, options.header_row or 0)
    length = len(best.cells)
    fitting = sum(len(cells) == length for _number, cells in rows) if length > 1 else 0
    return Header(best.known, fitting, best.number)


def _takes_over(
    row: _Candidate, best: _Candidate, above: list[_Candidate], below: list[_Candidate]
) -> bool:
    """Whether the table starts at `row`, so that `best` and the rest above it are only titles."""
    if row.width > max(each.width for each in above):
        return _wider_takes_over(row, best, below)
    # The rows above are as wide, so they may be the table. A case can hold the word “answer” too.
    if not row.says_more_than(best) or row.has_values:
        return False
    if best.claims_output and best.width >= row.width:
        return False
    is_all_names = row.known == row.width > 1 and not best.names_output
    if sum(each.width >= row.width for each in above) > _MOST_TITLES and not is_all_names:
        return False
    follows_gap = above[-1].number < row.number - 1
    # Rows of one shape that run on into this one are a table, under names that are not known.
    alike = [each for each in above if each.width >= row.width]
    is_notes = best.has_values or all(_NOTE_NAME.search(each.first) for each in alike)
    if len(alike) > 1 and not follows_gap and not is_notes:
        return False
    is_mostly_names = 2 * row.known > row.width and not best.names_output
    return is_mostly_names or best.has_values or (follows_gap and row.known > 1)


def _wider_takes_over(row: _Candidate, best: _Candidate, below: list[_Candidate]) -> bool:
    says_more = row.says_more_than(best)
    widths = [each.width for each in below] or [row.width]
    if best.names_output and best.width == 1:  # A title such as “Bot answer”, or one column.
        return says_more or (median(widths) > 1 and (row.names_output or not best.claims_output))
    if best.names_output:
        # A row that groups the columns under it has gaps.
        has_gaps = max(best.places) - min(best.places) >= best.width
        is_finer = has_gaps and row.claims_output and row.known == best.known
        return (says_more or is_finer) and not row.has_values
    if row.has_values:
        return says_more or (best.width == 1 and not best.known)
    if row.known > best.known:
        return True
    # A data frame's header lacks only the name of its first column.
    is_index = best.width > 1 and row.places - best.places == {0}
    return not is_index and (best.has_values or median(widths) > best.width)


def first_rows(rows: Iterable[Row], options: Options) -> Iterator[Row]:
    """Enough to find the header in, or to reach the one that was chosen."""
    return islice(rows, HEADER_SEARCH_ROWS + min(options.header_row or 0, _LAST_HEADER_ROW))


def describe(layout: Layout, rows: list[Row], header: Header) -> None:
    layout.first_rows = {
        number: storable(" | ".join(" ".join(c[:80].split()) for c in cells if c.strip())[:80])
        for number, cells in rows
    }
    if header.number and header.number not in layout.first_rows:
        message = _("Row %(number)s is empty or past the end, so it cannot be the header.")
        raise InputError(message % {"number": header.number})
    layout.header_row = header.number or None


def filled(rows: Iterable[list[str]]) -> Iterator[Row]:
    for number, cells in enumerate(rows, 1):
        if any(map(str.strip, cells)):
            yield number, cells


def table_records(
    rows: Iterator[Row], header: Header, layout: Layout, from_sheet: bool = False
) -> Iterator[Record]:
    titles = next((cells for number, cells in rows if number == header.number), [])
    names = _names(titles)
    unnamed = [name for name, title in zip(names, titles, strict=False) if not title.strip()]
    width, is_ours = len(names), ESCAPED_CELLS in names
    margin = next((index for index, title in enumerate(titles) if title.strip()), 0)
    previous, squashed = header.number, sorted(map(squash, titles))
    for count, (number, cells) in enumerate(rows, 1):
        place = Place("row", number)
        follows_gap = previous < number - 1
        follows_first_gap, previous = follows_gap and previous == header.number + count - 1, number
        if count == 1 and not is_ours and _gives_units(cells, names):
            layout.units_row = number
            continue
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
        is_suspect = width > 1 and not is_ours and (follows_gap or cells[0] in titles)
        if is_suspect and _is_header(cells, squashed, follows_gap):
            message = _(
                "This row looks like the header of a second table. Put its cases under the first "
                "header, in the same columns."
            )
            raise place.error(message)
        if from_sheet:  # A sheet does not store a row's last cells when they are empty.
            cells += [""] * (width - len(cells))
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise place.error(_misfit(len(cells), width))
        values = dict(zip(names, cells, strict=False))
        for name in unnamed:
            # A first column of numbers with no name is a data frame's index.
            if not values[name].strip() or (name == names[0] and values[name].isdecimal()):
                del values[name]
        if not (is_ours and names_an_absent_case(values)):
            yield Record(place, as_written(values) if is_ours else values)


def _is_header(cells: list[str], squashed_titles: list[str], follows_gap: bool) -> bool:
    """The first header's names in another order or, after an empty row, other names of fields."""
    names = [cell[:200] for cell in cells]
    fields = claimed_fields(names) if follows_gap else set()
    return sorted(map(squash, names)) == squashed_titles or {"input", "output"} <= fields


def _gives_units(cells: list[str], names: list[str]) -> bool:
    """Under a field such as the output, “ms” is a case's own text."""
    has_unit = False
    for cell, name in zip(cells, names, strict=False):
        text = cell.strip()
        bare = text.strip("()[] ")
        if _NO_UNIT.fullmatch(bare):
            continue
        if claimed_field(name):
            return False
        if _UNIT.fullmatch(bare):
            has_unit = True
        elif not text.startswith(("(", "[")):
            return False
    return has_unit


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
