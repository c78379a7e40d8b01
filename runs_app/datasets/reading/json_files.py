"""Streams JSON: an object on each line, a list of objects, or an object that wraps such a list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from ..limits import MAX_RECORD_CHARACTERS
from .columns import claim, squash
from .records import Place, Record, too_large
from .values import JSON

# Joined files have a byte order mark where each began.
_SPACE = re.compile("[ \t\r\n\ufeff]*")
_WRAPPERS = {"cases", "testcases", "goldens", "rows", "data", "examples", "samples", "results"}
_WRAPPERS |= {"records", "items", "tests", "dataset"}


class Scanner:
    """A window on the text, which is refilled until the value at its start is whole."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self.chunks = chunks
        self.text = ""
        self.at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            self.move(_SPACE.match(self.text, self.at).end())  # type: ignore[union-attr]
            if self.at < len(self.text) or not self.refill():
                return self.text[self.at : self.at + 1]

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self.at += 1
        return found

    def expect(self, character: str) -> None:
        if not self.take(character):
            raise _broken(self.line, _("expected “%(character)s”") % {"character": character})

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = JSON.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                if not self.refill():
                    raise self._explained(error) from None
            except (InputError, ValueError, RecursionError) as error:
                raise _broken(self.line, str(error).rstrip(".")) from None
            else:
                # A number near the window's edge may go on beyond it.
                if isinstance(value, dict) or end + 2 < len(self.text) or not self.refill():
                    self.move(end)
                    return value

    def move(self, end: int) -> None:
        self.line += self.text.count("\n", self.at, end)
        self.at = end

    def refill(self) -> bool:
        rest, more = self.text[self.at :], ""
        if len(rest) > MAX_RECORD_CHARACTERS:
            return False
        for chunk in self.chunks:
            more += chunk
            if len(more) > len(rest):
                break
        if more:
            self.text, self.at = rest + more, 0
        return bool(more)

    def _explained(self, error: json.JSONDecodeError) -> InputError:
        cut_off = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 10
        if cut_off and len(self.text) - self.at > MAX_RECORD_CHARACTERS:
            return Place("line", self.line).error(too_large())
        detail = _("%(problem)s at line %(line)s") % {
            "problem": error.msg.removesuffix(" at"),
            "line": self.line + self.text.count("\n", self.at, error.pos),
        }
        return _broken(self.line, detail)


def json_records(chunks: Iterator[str]) -> Iterator[Record]:
    scanner = Scanner(chunks)
    if scanner.peek() == "{":
        yield from _first_object(scanner)
    while start := scanner.peek():
        if start == "[":
            yield from _items(scanner)
        else:
            yield _record(Place("line", scanner.line), scanner.value())
            scanner.take(",")


def _items(scanner: Scanner) -> Iterator[Record]:
    scanner.expect("[")
    first_line, count = scanner.line, 0
    while not scanner.take("]"):
        count += 1
        # Where the whole list is on one line, its number would not help.
        place = Place("case", count) if scanner.line == first_line else Place("line", scanner.line)
        yield _record(place, scanner.value())
        if scanner.peek() != "]":
            scanner.expect(",")


def _first_object(scanner: Scanner) -> Iterator[Record]:
    """Read key by key, since this may be the first case or a wrapper around all of them."""
    place, wrapper = Place("line", scanner.line), ""
    values: dict[str, Any] = {}
    scanner.expect("{")
    while not scanner.take("}"):
        if scanner.peek() != '"':
            raise _broken(place.number, _("expected a key in double quotes"))
        key = scanner.value()
        scanner.expect(":")
        if key in values:
            raise place.error(_("The key “%(key)s” is given twice.") % {"key": key})
        if squash(key) in _WRAPPERS and not _has_text(values) and _opens_cases(scanner):
            wrapper = key
            yield from _items(scanner)
        else:
            values[key] = scanner.value()
        if scanner.peek() != "}" and not scanner.take(","):
            raise _broken(place.number, _("expected “%(character)s”") % {"character": "}"})
    scanner.take(",")
    if wrapper:
        if _has_text(values) or scanner.peek():
            message = _("It is unclear whether this is a case, or “%(key)s” holds the cases.")
            raise place.error(message % {"key": wrapper})
    elif _is_frame(values) and not scanner.peek():
        yield from _by_column(values)
    else:
        yield Record(place, values)


def _opens_cases(scanner: Scanner) -> bool:
    if scanner.peek() != "[":
        return False
    while len(scanner.text) - scanner.at < MAX_RECORD_CHARACTERS // 2 and scanner.refill():
        pass
    ahead = Scanner(iter([scanner.text[scanner.at + 1 :]]))
    ahead.line = scanner.line
    return ahead.peek() == "{" and _has_text(ahead.value())


def _has_text(values: dict[str, Any]) -> bool:
    claims = filter(None, map(claim, values))
    return any(field in ("input", "output", "messages") for _rank, field in claims)


def _is_frame(values: dict[str, Any]) -> bool:
    """Whether each key holds a whole column, as pandas and Hugging Face save a table."""
    shapes = {
        tuple(value) if isinstance(value, dict) else len(value) if isinstance(value, list) else 0
        for value in values.values()
    }
    if len(values) < 2 or len(shapes) > 1 or not (shape := shapes.pop()):
        return False
    return isinstance(shape, int) or all(key.isdecimal() for key in shape)


def _by_column(frame: dict[str, Any]) -> Iterator[Record]:
    columns = [cells.values() if isinstance(cells, dict) else cells for cells in frame.values()]
    for number, row in enumerate(zip(*columns, strict=True), 1):
        yield Record(Place("case", number), dict(zip(frame, row, strict=True)))


def _record(place: Place, value: Any) -> Record:
    if not isinstance(value, dict):
        raise place.error(_('A case must be a JSON object, such as {"output": "…"}.'))
    return Record(place, value)


def _broken(line: int, detail: str) -> InputError:
    return Place("line", line).error(_("This is not valid JSON (%(detail)s).") % {"detail": detail})
