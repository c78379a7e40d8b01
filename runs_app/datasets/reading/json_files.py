"""Streams JSON: an object on each line, a list of objects, or an object that wraps such a list."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, tee
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.case import squash
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.turns import is_chat

from .columns import CHOSEN_ONLY, checked_choices, claimed_fields, listed
from .json_scanner import BadJSON, Scanner, not_json
from .nesting import Choices, flattened
from .records import Layout, Options, Place, Record

Items = Iterator[tuple[Place, Any]]

DEEPEST_LIST = 6
# DeepEval saves one run's cases in both of these.
_READ_TOGETHER = {"testcases", "conversationaltestcases"}
# A list under such a name holds cases that went wrong, whatever they have.
_MISHAPS = re.compile("error|fail|timeout|timedout")
# In a path, this stands for every item of a list.
_EACH = "*"
# How surely an object is a case.
_UNKNOWN, _HAS_INPUT, _HAS_OUTPUT = range(3)


def json_records(chunks: Iterator[str], options: Options, layout: Layout) -> Iterator[Record]:
    if options.rows:
        return _chosen_list(Scanner(chunks), options.rows, layout)
    choices = tuple(checked_choices(options.columns).items())
    chunks, again = tee(chunks)
    ahead, scanner = Scanner(again), Scanner(chunks)
    if ahead.peek() != "{":
        return _one_after_another(scanner)
    place = Place("line", ahead.line)
    try:
        first = ahead.value()
    except BadJSON as error:
        return _large_object(scanner, choices, layout, error)
    ahead.take(",")
    if ahead.peek():
        return _one_after_another(scanner)
    if paths := _lists_of_cases(first, choices, place, layout):
        return _listed(scanner, lambda path, _first: path in paths, paths)
    if rows := _frame_rows(first):
        return (Record(Place("case", number), row) for number, row in enumerate(rows, 1))
    return iter([Record(place, first)])


def _one_after_another(scanner: Scanner) -> Iterator[Record]:
    while start := scanner.peek():
        if start == "[":
            yield from (_record(*item) for item in _items(scanner))
        else:
            yield _record(Place("line", scanner.line), scanner.value())
            scanner.take(",")


def _chosen_list(scanner: Scanner, wanted: str, layout: Layout) -> Iterator[Record]:
    def is_wanted(path: str, _first: Any) -> bool:
        if path not in layout.lists:
            layout.lists.append(path)
        return path == wanted

    def records() -> Iterator[Record]:
        if scanner.peek() == "[":
            yield from _grouped("", _items(scanner), [wanted])
        while scanner.peek() == "{":
            yield from _listed(scanner, is_wanted, [wanted])
            scanner.take(",")

    is_found = False
    for record in records():
        is_found = True
        yield record
    if is_found and wanted not in layout.lists:
        layout.lists.append(wanted)
    if not is_found or scanner.peek():
        message = _("There is no list of cases at “%(path)s”. The file's lists are: %(lists)s.")
        raise InputError(message % {"path": wanted, "lists": listed(layout.lists) or "–"})


def _large_object(
    scanner: Scanner, choices: Choices, layout: Layout, problem: InputError
) -> Iterator[Record]:
    """One that could not be read whole. That is `problem`, unless it wraps the cases."""

    def holds_cases(path: str, first: Any) -> bool:
        if is_found := _likeness(first, choices) > _UNKNOWN:
            layout.lists.append(path)
            _check_one(layout.lists)
        return is_found

    yield from _listed(scanner, holds_cases)
    if not layout.lists or scanner.peek():
        raise problem


def _lists_of_cases(
    whole: dict[str, Any], choices: Choices, place: Place, layout: Layout
) -> list[str]:
    """Where a file's only object has its cases: nowhere, if it is a case or a table itself."""
    own = claimed_fields(flattened(whole, ()))
    has_turns = not set(map(squash, whole)).isdisjoint(map(squash, CHOSEN_ONLY))
    if has_turns or "messages" in own or {"input", "output"} <= own:
        return []
    lists = dict(_lists_of_objects(whole))
    ranks = {path: _likeness(items[0], choices) for path, items in lists.items()}
    if not any(ranks.values()):  # The cases may be grouped, as in suites.
        lists |= _lists_in_groups(lists, choices)
        ranks = {path: _likeness(items[0], choices) for path, items in lists.items()}
    # One object that has no known name is more likely a part of a case.
    ranks = {path: rank for path, rank in ranks.items() if rank > _UNKNOWN or lists[path][1:]}
    best = max(ranks.values(), default=_UNKNOWN)
    is_case = _likeness(whole, choices) >= max(best, _HAS_INPUT)
    if best < _HAS_OUTPUT and (is_case or _frame_rows(whole)):
        return []
    layout.lists = [path for path, rank in ranks.items() if rank == best]
    parents = {path.rpartition(".")[0] for path in layout.lists}
    for path, items in lists.items():
        parent, _dot, name = path.rpartition(".")
        holds_cases = _likeness(items[0], choices) or _MISHAPS.search(squash(name))
        if parent in parents and holds_cases and path not in layout.lists:
            layout.lists.append(path)
    _check_one(layout.lists)
    if layout.lists and "output" in own and "output" not in claimed_fields(layout.lists):
        message = _(
            "It is unclear whether this is a case, or “%(key)s” holds the cases. If it does, "
            "choose it (--rows PATH on the command line)."
        )
        raise place.error(message % {"key": layout.lists[0]})
    return layout.lists


def _check_one(paths: list[str]) -> None:
    if len(paths) > 1 and {squash(path.rpartition(".")[2]) for path in paths} != _READ_TOGETHER:
        message = _(
            "The lists %(lists)s could each hold the cases. "
            "Choose one (--rows PATH on the command line)."
        )
        raise InputError(message % {"lists": listed(paths)})


def _likeness(item: Any, choices: Choices) -> int:
    if not isinstance(item, dict):
        return _UNKNOWN
    names = flattened(item, choices)
    fields = claimed_fields(names) | {field for field, column in choices if column in names}
    if fields & {"output", "messages"}:
        return _HAS_OUTPUT
    return _HAS_INPUT if "input" in fields else _UNKNOWN


def _lists_of_objects(
    values: dict[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[str, list[Any]]]:
    for key, value in values.items():
        if isinstance(value, dict) and len(above) < DEEPEST_LIST:
            yield from _lists_of_objects(value, (*above, key))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield ".".join((*above, key)), value


def _lists_in_groups(lists: dict[str, list[Any]], choices: Choices) -> dict[str, list[Any]]:
    return {
        path: items
        for above, groups in lists.items()
        for group in groups
        if isinstance(group, dict)
        for path, items in _lists_of_objects(group, (above, _EACH))
        if _likeness(items[0], choices)
    }


def _grouped(above: str, groups: Items, paths: Collection[str]) -> Iterator[Record]:
    """The cases of the lists, inside this list's items, that the paths lead to."""
    start, count = f"{above}." if above else "", 0
    for index, (_place, group) in enumerate(groups):
        for path, items in _lists_of_objects(group) if isinstance(group, dict) else ():
            if f"{start}{_EACH}.{path}" in paths or f"{start}{index}.{path}" in paths:
                for item in items:
                    count += 1
                    yield _record(Place("case", count), item)


def _listed(
    scanner: Scanner,
    is_wanted: Callable[[str, Any], bool],
    paths: Collection[str] = (),
    above: tuple[str, ...] = (),
) -> Iterator[Record]:
    """Goes through an object, and gives the items of the lists that are wanted.

    `paths` may lead to lists inside the items of another.
    """
    line, keys = scanner.line, set()
    scanner.expect("{")
    while not scanner.take("}"):
        if scanner.peek() != '"':
            raise not_json(line, _("expected a key in double quotes"))
        key = scanner.value()
        if key in keys:
            raise Place("line", line).error(_("The key “%(key)s” is given twice.") % {"key": key})
        keys.add(key)
        scanner.expect(":")
        if scanner.peek() == "{" and len(above) < DEEPEST_LIST:
            yield from _listed(scanner, is_wanted, paths, (*above, key))
        elif scanner.peek() == "[":
            items, path = _items(scanner), ".".join((*above, key))
            if first := next(items, None):
                items = chain([first], items)
            if first and isinstance(first[1], dict) and is_wanted(path, first[1]):
                yield from (_record(*item) for item in items)
            else:
                yield from _grouped(path, items, paths)
        else:
            scanner.value()
        if scanner.peek() != "}" and not scanner.take(","):
            raise not_json(line, _("expected “%(character)s”") % {"character": "}"})


def _items(scanner: Scanner) -> Items:
    first_line = scanner.line
    for count, _item in enumerate(scanner.items(), 1):
        # Where the whole list is on one line, its number would not help.
        place = Place("case", count) if scanner.line == first_line else Place("line", scanner.line)
        yield place, scanner.value()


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
    if all(map(is_chat, values.values())):
        return False
    return isinstance(shape, int) or all(key.isdecimal() for key in shape)


def _record(place: Place, value: Any) -> Record:
    if not isinstance(value, dict):
        raise place.error(_('A case must be a JSON object, such as {"output": "…"}.'))
    return Record(place, value)
