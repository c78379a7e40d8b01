"""Streams the XML parts of an xlsx file."""

import re
from array import array
from collections.abc import Iterator
from itertools import accumulate, chain, islice
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZipFile

from rubrics_app.engine.errors import InputError

from ..limits import MAX_RECORD_CHARACTERS
from .records import too_large

# Few elements are alive at once, so the garbage collector seldom runs.
SMALLEST_READ = 8 * 1024

_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


class SharedStrings:
    """The texts that cells refer to by number. They are read as needed, and wait on disk."""

    def __init__(self, archive: ZipFile, part: str | None, spool: IO[bytes]) -> None:
        self.unread = _batches(archive, part, "sst")
        self.spool = spool
        self.offsets = array("Q", [0])
        # Excel lists texts in the order of their first use, so most are found here.
        self.latest: list[str] = []
        self.first_of_latest = 0

    def __getitem__(self, index: int) -> str:
        while index >= len(self.offsets) - 1:
            self._read_on()
        if index >= self.first_of_latest:
            return self.latest[index - self.first_of_latest]
        self.spool.seek(self.offsets[index])
        stored = self.spool.read(self.offsets[index + 1] - self.offsets[index])
        return stored.decode(errors="surrogatepass")

    def _read_on(self) -> None:
        if (batch := next(self.unread, None)) is None:
            raise IndexError
        self.first_of_latest, self.latest = len(self.offsets) - 1, list(map(rich_text, batch))
        encoded = [text.encode(errors="surrogatepass") for text in self.latest]
        self.spool.seek(self.offsets[-1])
        self.spool.write(b"".join(encoded))
        self.offsets.extend(
            islice(accumulate(map(len, encoded), initial=self.offsets[-1]), 1, None)
        )


def children(archive: ZipFile, part: str | None, parent: str) -> Iterator[Element]:
    return chain.from_iterable(_batches(archive, part, parent))


def rich_text(string: Element) -> str:
    """The text of all its runs, without the reading aids that East Asian Excel adds."""
    if len(string) == 1 and not len(string[0]):
        return unescaped(string[0].text or "")
    runs = (run for run in string if not run.tag.endswith("}rPh"))
    texts = (part.text or "" for run in runs for part in run.iter() if part.tag.endswith("}t"))
    return unescaped("".join(texts))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_" in text else text


def _batches(archive: ZipFile, part: str | None, name: str) -> Iterator[list[Element]]:
    """The children of the element with this name, taken off the tree as the parser adds them."""
    if part is None:
        return
    builder = TreeBuilder()
    top, parent, pending = builder.start("top", {}), None, 0
    parser = XMLParser(target=builder)
    with archive.open(part) as stream:
        # Reads grow with an unfinished element, which the parser may scan again each time.
        while chunk := stream.read(max(SMALLEST_READ, pending // 4)):
            parser.feed(chunk)
            pending += len(chunk)
            if parent is None:
                parent = top.find(f".//{{*}}{name}")
            if parent is not None and (whole := parent[:-1]):
                del parent[:-1]
                pending = 0
                yield whole
            elif pending > 4 * MAX_RECORD_CHARACTERS:
                raise InputError(too_large())
    parser.close()
    if parent is not None:
        yield list(parent)
