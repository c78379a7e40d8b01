"""Streams the cells of an xlsx file as the text that Excel shows.

The libraries for this hold a sheet or all of its strings in memory, which a large file outgrows.
"""

import re
from array import array
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath
from typing import IO
from xml.etree.ElementTree import Element, XMLPullParser
from zipfile import ZipFile

from rubrics_app.engine.errors import InputError

from ..limits import MAX_RECORD_CHARACTERS
from .decoding import CHUNK_BYTES
from .number_formats import BUILT_IN_FORMATS, shown_number
from .records import too_large
from .tables import Row

_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]{1,3}(\d+)"')


class Workbook:
    def __init__(self, archive: ZipFile, spool: IO[bytes]) -> None:
        """`spool` takes the strings that the workbook's cells share, as they come to be needed."""
        self.archive, self.spool = archive, spool
        book = self._links("")["officeDocument"]
        links = self._links(book)
        self.sheets = {
            sheet.attrib["name"]: links[value]
            for sheet in self._elements(book, "sheet")
            for key, value in sheet.attrib.items()
            if key.endswith("}id") and sheet.get("state", "visible") == "visible"
        }
        systems = [found.get("date1904") for found in self._elements(book, "workbookPr")]
        self.from_1904 = "1" in systems or "true" in systems
        self.formats = self._formats(links.get("styles"))
        self.strings = self._elements(links.get("sharedStrings"), "si")
        self.offsets = array("Q", [0])

    def rows(self, sheet: str) -> Iterator[Row]:
        """The filled rows. A cell that is merged down a column counts in each of its rows."""
        merges = self._merges(self.sheets[sheet])
        carried: dict[int, tuple[int, str]] = {}
        number = 0
        for row in self._elements(self.sheets[sheet], "row"):
            number = int(row.get("r", number + 1))
            cells, column = {}, -1
            for cell in row:
                column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                if text := self._text(cell):
                    cells[column] = text
                    if last := merges.get((column, number)):
                        carried[column] = last, text
            if any(map(str.strip, cells.values())):
                cells |= {at: text for at, (last, text) in carried.items() if number <= last}
                yield number, [cells.get(at, "") for at in range(max(cells) + 1)]

    def _text(self, cell: Element) -> str:
        parts = {_tag(part): part for part in cell}
        kind, value = cell.get("t", "n"), parts["v"].text if "v" in parts else None
        if "is" in parts:
            return _rich_text(parts["is"])
        if value is None:
            # A program wrote text that starts with “=”, and no spreadsheet has computed it.
            return f"={parts['f'].text or ''}" if "f" in parts and kind != "str" else ""
        if kind == "s":
            return self._shared(int(value))
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        if kind == "n":
            return shown_number(value, self.formats.get(cell.get("s", "0"), ""), self.from_1904)
        return _unescaped(value)

    def _shared(self, index: int) -> str:
        while len(self.offsets) <= index + 1 and (found := next(self.strings, None)) is not None:
            self.spool.seek(self.offsets[-1])
            self.spool.write(_rich_text(found).encode(errors="surrogatepass"))
            self.offsets.append(self.spool.tell())
        self.spool.seek(self.offsets[index])
        stored = self.spool.read(self.offsets[index + 1] - self.offsets[index])
        return stored.decode(errors="surrogatepass")

    def _links(self, part: str) -> dict[str, str]:
        """The parts that a part refers to, by id and by kind."""
        links = {}
        folder = dirname(part)
        for link in self._elements(join(folder, "_rels", f"{basename(part)}.rels"), "Relationship"):
            target = normpath(join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = links[basename(link.attrib["Type"])] = target
        return links

    def _formats(self, part: str | None) -> dict[str, str]:
        codes = BUILT_IN_FORMATS | {
            int(found.attrib["numFmtId"]): found.attrib["formatCode"]
            for group in self._elements(part, "numFmts")
            for found in group
        }
        return {
            str(index): codes.get(int(style.get("numFmtId", 0)), "")
            for group in self._elements(part, "cellXfs")
            for index, style in enumerate(group)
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

    def _elements(self, part: str | None, name: str) -> Iterator[Element]:
        """Each such element of a part, which is forgotten once it has been used."""
        if part is None:
            return
        parser: XMLPullParser = XMLPullParser(("start", "end"))
        parents: list[Element] = []
        suffix, pending = "}" + name, 0
        with self.archive.open(part) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                parser.feed(chunk)
                if (pending := pending + len(chunk)) > 4 * MAX_RECORD_CHARACTERS:
                    raise InputError(too_large())
                for event, element in parser.read_events():  # type: ignore[misc]
                    if event == "start":
                        parents.append(element)  # type: ignore[arg-type]
                    elif (ended := parents.pop()).tag.endswith(suffix):
                        yield ended
                        parents[-1].remove(ended)
                        pending = 0
            parser.close()


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _rich_text(string: Element) -> str:
    """The text of all its runs, without the reading aids that East Asian Excel adds."""
    runs = (run for run in string if not run.tag.endswith("}rPh"))
    texts = (part.text or "" for run in runs for part in run.iter() if part.tag.endswith("}t"))
    return _unescaped("".join(texts))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _column(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789")[:3]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1
