"""Streams JSON: an object on each line, a list of objects, or an object that wraps such a list."""

from collections.abc import Generator, Iterator
from typing import Any

from django.utils.translation import gettext as _

from ..limits import MAX_RECORD_CHARACTERS
from .chat import is_chat
from .columns import claim, squash
from .json_scanner import Scanner, not_json
from .records import Place, Record

_WRAPPERS = {"cases", "testcases", "goldens", "rows", "data", "examples", "samples", "results"}
_WRAPPERS |= {"records", "items", "tests", "dataset", "conversationaltestcases"}
# DeepEval's file of its latest test run has the whole run under this key.
_OUTER_WRAPPER = "testRunData"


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
    """This may be the first case, or a wrapper around all of them."""
    place = Place("line", scanner.line)
    values: dict[str, Any] = {}
    wrapper = yield from _members(scanner, place, values)
    scanner.take(",")
    if wrapper:
        if _has_text(values) or scanner.peek():
            message = _("It is unclear whether this is a case, or “%(key)s” holds the cases.")
            raise place.error(message % {"key": wrapper})
    elif not scanner.peek() and (rows := _frame_rows(values)):
        for number, row in enumerate(rows, 1):
            yield Record(Place("case", number), row)
    else:
        yield Record(place, values)


def _members(
    scanner: Scanner, place: Place, values: dict[str, Any], is_outer: bool = True
) -> Generator[Record, None, str]:
    """Yields the cases that an object wraps, and returns their key. The rest goes in `values`."""
    wrapper = ""
    scanner.expect("{")
    while not scanner.take("}"):
        if scanner.peek() != '"':
            raise not_json(place.number, _("expected a key in double quotes"))
        key = scanner.value()
        scanner.expect(":")
        if key in values:
            raise place.error(_("The key “%(key)s” is given twice.") % {"key": key})
        if squash(key) in _WRAPPERS and not _has_text(values) and _opens_cases(scanner):
            wrapper = key
            yield from _items(scanner)
        elif is_outer and key == _OUTER_WRAPPER and scanner.peek() == "{":
            wrapper = yield from _members(scanner, place, values.setdefault(key, {}), False)
        else:
            values[key] = scanner.value()
        if scanner.peek() != "}" and not scanner.take(","):
            raise not_json(place.number, _("expected “%(character)s”") % {"character": "}"})
    return wrapper


def _opens_cases(scanner: Scanner) -> bool:
    if scanner.peek() != "[":
        return False
    while len(scanner.text) - scanner.at < MAX_RECORD_CHARACTERS // 2 and scanner.refill():
        pass
    ahead = Scanner(iter([scanner.text[scanner.at + 1 :]]))
    ahead.line = scanner.line
    return ahead.peek() == "{" and _has_text(ahead.value())


def _has_text(values: dict[str, Any]) -> bool:
    fields = {field for _rank, field in filter(None, map(claim, values))}
    return bool(fields & {"input", "output", "messages"}) or is_chat(values.get("turns"))


def _frame_rows(frame: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table in one of the shapes that pandas saves, or none for any other object."""
    if all(key.isdecimal() and isinstance(row, dict) for key, row in frame.items()):
        return list(frame.values())
    match frame:
        case {"columns": [*names], "data": [*rows]} if _is_split(names, rows):
            return [dict(zip(names, row, strict=True)) for row in rows]
    if not _is_by_column(frame):
        return []
    columns = [cells.values() if isinstance(cells, dict) else cells for cells in frame.values()]
    return [dict(zip(frame, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_split(names: list[Any], rows: list[Any]) -> bool:
    width = len({name for name in names if isinstance(name, str)})
    return width == len(names) and all(isinstance(row, list) and len(row) == width for row in rows)


def _is_by_column(values: dict[str, Any]) -> bool:
    shapes = {
        tuple(value) if isinstance(value, dict) else len(value) if isinstance(value, list) else 0
        for value in values.values()
    }
    if len(values) < 2 or len(shapes) > 1 or not (shape := shapes.pop()):
        return False
    return isinstance(shape, int) or all(key.isdecimal() for key in shape)


def _record(place: Place, value: Any) -> Record:
    if not isinstance(value, dict):
        raise place.error(_('A case must be a JSON object, such as {"output": "…"}.'))
    return Record(place, value)
