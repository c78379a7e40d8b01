"""Finds the sheet that holds the cases, and streams its cells as the text that Excel shows."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from posixpath import basename, dirname, join, normpath
from string import digits
from tempfile import SpooledTemporaryFile
from typing import IO
from xml.etree.ElementTree import Element, ParseError
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.utils.translation import gettext as _

from rubrics_app.engine.case import squash
from rubrics_app.engine.errors import InputError

from ..limits import MEGABYTE
from .columns import claimed_fields, listed
from .decoding import CHUNK_BYTES
from .number_formats import BUILT_IN_FORMATS, shown_number
from .records import Layout, NoValue, Options, Record
from .tables import Header, Row, describe, find_header, first_rows, table_records
from .xml_parts import SharedStrings, children, rich_text, unescaped

_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')
_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|\[[^]]*\]""")
_PROSE = re.compile(r"^==|\w +\w")
_DAMAGE = (BadZipFile, ParseError, zlib.error, EOFError, LookupError, ValueError, RuntimeError)


class Workbook:
    def __init__(self, archive: ZipFile, spool: IO[bytes]) -> None:
        self.archive = archive
        book = self._links("")["officeDocument"]
        links = self._links(book)
        self.sheets = {
            sheet.attrib["name"]: links[value]
            for sheet in children(archive, book, "sheets")
            for key, value in sheet.attrib.items()
            if key.endswith("}id") and sheet.get("state", "visible") == "visible"
        }
        parts = children(archive, book, "workbook")
        flags = {key for part in parts for key, value in part.items() if value in ("1", "true")}
        self.from_1904 = "date1904" in flags
        self.awaits_computing = "fullCalcOnLoad" in flags
        self.formats = self._formats(links.get("styles"))
        self.strings = SharedStrings(archive, links.get("sharedStrings"), spool)

    def rows(self, sheet: str) -> Iterator[Row]:
        """The filled rows. A cell that is merged down a column counts in each of its rows."""
        merges = self._merges(self.sheets[sheet])
        carried: dict[int, tuple[int, str]] = {}
        number = 0
        for row in children(self.archive, self.sheets[sheet], "sheetData"):
            number = int(row.get("r", number + 1))
            cells, column = {}, -1
            for cell in row:
                letters = cell.get("r", "").rstrip(digits)
                column = _column(letters) if letters else column + 1
                if text := self._text(cell):
                    cells[column] = text
                    if last := merges.get((column, number)):
                        carried[column] = last, text
            if any(map(str.strip, cells.values())):
                cells |= {at: text for at, (last, text) in carried.items() if number <= last}
                yield number, [cells.get(at, "") for at in range(max(cells) + 1)]

    def _text(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "s" and len(cell) == 1 and cell[0].text:
            return self.strings[int(cell[0].text)]
        parts = {part.tag.rpartition("}")[2]: part for part in cell}
        if "is" in parts:
            return rich_text(parts["is"])
        value = (parts["v"].text or "") if "v" in parts else None
        if "f" in parts and self._is_uncomputed(kind, value):
            formula = f"={parts['f'].text or ''}"
            # Programs store any text that starts with “=” as a formula, even a sentence.
            is_prose = _PROSE.search(_QUOTED.sub("", formula))
            return formula if is_prose else _no_value(formula, cell)
        if not value:
            return ""
        if kind == "e":
            return _no_value(value, cell)
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind == "n":
            return shown_number(value, self.formats.get(cell.get("s", "0"), ""), self.from_1904)
        return unescaped(value)

    def _is_uncomputed(self, kind: str, value: str | None) -> bool:
        if value == "0":  # XlsxWriter stores 0, and asks for every formula to be computed.
            return self.awaits_computing
        return not value and (kind != "str" or value is None)

    def _links(self, part: str) -> dict[str, str]:
        """The parts that a part refers to, by id and by kind."""
        links = {}
        folder = dirname(part)
        listing = join(folder, "_rels", f"{basename(part)}.rels")
        for link in children(self.archive, listing, "Relationships"):
            target = normpath(join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = links[basename(link.attrib["Type"])] = target
        return links

    def _formats(self, part: str | None) -> dict[str, str]:
        codes = BUILT_IN_FORMATS | {
            int(found.attrib["numFmtId"]): found.attrib["formatCode"]
            for found in children(self.archive, part, "numFmts")
        }
        return {
            str(index): codes.get(int(style.get("numFmtId", 0)), "")
            for index, style in enumerate(children(self.archive, part, "cellXfs"))
        }

    def _merges(self, part: str) -> dict[tuple[int, int], int]:
        """The last row of each merged cell. They are listed only after all of the rows."""
        merges, overlap = {}, b""
        with self.archive.open(part) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                for column, first, last in _MERGE.findall(overlap + chunk):
                    merges[_column(column.decode()), int(first)] = int(last)
                overlap = chunk[-60:]
        return merges


def _no_value(shown: str, cell: Element) -> NoValue:
    text = NoValue(shown)
    text.cell = cell.get("r", "")
    return text


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    number = 0
    for letter in letters[:3]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def workbook_records(file: IO[bytes], options: Options, layout: Layout) -> Iterator[Record]:
    with _opened(file) as book:
        layout.sheets = list(book.sheets)
        sheet, header = _sheet_with_cases(book, options, layout)
        yield from table_records(book.rows(sheet), header, layout, from_sheet=True)


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Workbook]:
    try:
        with ZipFile(file) as archive, SpooledTemporaryFile(16 * MEGABYTE) as spool:
            if sum(part.file_size for part in archive.infolist()) > 2 * settings.MAX_UPLOAD_BYTES:
                raise InputError(_("The workbook is too large once it is unpacked."))
            yield Workbook(archive, spool)
    except _DAMAGE:
        raise InputError(_("The file is not an xlsx workbook, or it is damaged.")) from None


def _sheet_with_cases(book: Workbook, options: Options, layout: Layout) -> tuple[str, Header]:
    names = [name for name in book.sheets if options.sheet in ("", name)]
    if not names:
        message = _("There is no sheet named “%(name)s”. The sheets are %(sheets)s.")
        raise InputError(message % {"name": options.sheet, "sheets": listed(list(book.sheets))})
    headers, samples, with_outputs = {}, {}, []
    for name in names:
        samples[name] = list(first_rows(book.rows(name), options))
        headers[name] = header = find_header(samples[name], options)
        # A header that is the last row has no cases under it.
        if _names_output(dict(samples[name][:-1]).get(header.number, []), options):
            with_outputs.append(name)
    if len(with_outputs) > 1:
        message = _(
            "The sheets %(sheets)s each hold cases. Choose one (--sheet on the command line)."
        )
        raise InputError(message % {"sheets": listed(with_outputs)})
    name = max(with_outputs or names, key=lambda name: headers[name][:2])
    describe(layout, samples[name], headers[name])
    return name, headers[name]


def _names_output(titles: list[str], options: Options) -> bool:
    if chosen := options.columns.get("output"):
        return squash(chosen) in map(squash, titles)
    return bool(claimed_fields(titles) & {"output", "messages"})
