"""Cuts an export down as it is read: to the rows that meet conditions, and to a seeded sample."""

import hashlib
import heapq
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.case import clean_tags, squash, tags_in
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.values import as_text, structure

from .columns import KEPT, checked_choices, claim, claimed_field, listed
from .nesting import ABSENT, Choices, flattened, value_at
from .records import Layout, Options, Record

VALUES_NAMED = 10


def conditions(where: Iterable[str]) -> dict[str, set[str]]:
    """Each column must have one of its values."""
    wanted: dict[str, set[str]] = {}
    for given in where:
        column, equals, value = given.partition("=")
        if not equals or not column.strip():
            message = _("Write each condition as COLUMN=VALUE, not “%(given)s”.")
            raise InputError(message % {"given": given})
        wanted.setdefault(column.strip(), set()).add(_plain(value))
    return wanted


def chosen_records(records: Iterator[Record], options: Options, layout: Layout) -> Iterator[Record]:
    """In file order. `layout.sample` is complete once they have all been taken."""
    if options.seed and not options.sample:
        raise InputError(_("`seed` goes with `sample`."))
    if not options.is_cut_down:
        return records
    layout.sample |= {"where": list(options.where), "seed": options.seed}
    choices = tuple(checked_choices(options.columns).items())
    if options.where:
        records = _matching(records, options, choices, layout)
    return _drawn(records, options, choices, layout)


def _matching(
    records: Iterator[Record], options: Options, choices: Choices, layout: Layout
) -> Iterator[Record]:
    wanted, rows, unmatched = conditions(options.where), 0, 0
    seen: dict[str, dict[str, None]] = {}
    names: list[str] = []
    for record in records:
        values, is_match = _flat(record, choices), True
        rows, names = rows + 1, names or [name.removeprefix(KEPT) for name in values]
        for column, allowed in wanted.items():
            name, value = _column(values, column, choices)
            if value is ABSENT:  # Such as a column that the reader of a tool's export drops.
                name, value = _column(record.values, column, choices)
            if value is not ABSENT and len(seen.setdefault(column, {})) < VALUES_NAMED:
                seen[column][as_text(value)[:60]] = None
            is_match &= _holds(name, None if value is ABSENT else value, allowed)
        if is_match:
            yield record
        else:
            unmatched += 1
    layout.sample["unmatched"] = unmatched
    if rows and (unknown := [column for column in wanted if column not in seen]):
        message = _(
            "No row has a column “%(column)s” to choose rows by. The columns are %(columns)s."
        )
        raise InputError(message % {"column": unknown[0], "columns": listed(names)})
    if rows and unmatched == rows:
        message = _("None of the file's %(rows)s rows has %(where)s. Values found: %(values)s.")
        found = listed([f"{column}={value}" for column in seen for value in seen[column]])
        where = ", ".join(options.where)
        raise InputError(message % {"rows": f"{rows:,}", "where": where, "values": found})


def _drawn(
    records: Iterator[Record], options: Options, choices: Choices, layout: Layout
) -> Iterator[Record]:
    """Those with the highest hashes, so that only the sample is held in memory.

    The hash is of the id, so two files of the same cases give the same sample in any order.
    """
    drawn: list[tuple[bytes, int, Record]] = []
    count = 0
    for count, record in enumerate(records, 1):
        if not options.sample:
            yield record
            continue
        _name, key = _column(_flat(record, choices), "id", choices)
        identity = ("" if key is ABSENT else as_text(key).strip()) or count
        ticket = hashlib.sha256(ascii([options.seed, identity]).encode()).digest()
        keep = heapq.heappush if len(drawn) < options.sample else heapq.heappushpop
        keep(drawn, (ticket, count, record))
    layout.sample["undrawn"] = count - len(drawn) if options.sample else 0
    layout.sample["kept"] = count - layout.sample["undrawn"]
    yield from (record for _ticket, _number, record in sorted(drawn, key=lambda each: each[1]))


def _flat(record: Record, choices: Choices) -> dict[str, Any]:
    """A row that cannot be read is refused only if it is chosen."""
    try:
        return flattened(record.values, choices)
    except (InputError, RecursionError):
        return record.values


def _column(values: dict[str, Any], wanted: str, choices: Choices) -> tuple[str, Any]:
    """By a column's name, by the field that it is read as, or by a path into nested JSON."""
    if name := _name_among(tuple(values), wanted, choices):
        return name, values[name]
    if "." not in wanted:
        return wanted, ABSENT
    found = value_at(values, wanted)
    return wanted, value_at(values, KEPT + wanted) if found is ABSENT else found


@lru_cache(maxsize=256)
def _name_among(names: tuple[str, ...], wanted: str, choices: Choices) -> str:
    wanted = dict(choices).get(wanted) or wanted
    if wanted in names:
        return wanted
    alike = [name for name in names if squash(name.removeprefix(KEPT)) == squash(wanted)]
    claims = sorted((found, name) for name in names if (found := claim(name)))
    return next(iter(alike + [name for (_rank, field), name in claims if field == wanted]), "")


def _holds(name: str, value: Any, allowed: set[str]) -> bool:
    """A list holds each of its items."""
    text = as_text(value)
    items = structure(value) if text.startswith("[") else None
    texts = [text, *map(as_text, items if isinstance(items, list) else [])]
    if claimed_field(name) == "tags":
        texts += clean_tags(texts) if isinstance(items, list) else tags_in(text)
    return not allowed.isdisjoint(map(_plain, texts))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().casefold())
