"""A new version is read as the last one was, so that its cases keep their ids.

A choice is taken over only where the user made none, and only if it fits the new file.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from rubrics_app.engine.case import squash
from rubrics_app.engine.errors import InputError

from .cases import latest_version
from .limits import MAX_NAME_LENGTH
from .models import Dataset
from .reading.columns import LABEL, checked_choices, claimed_fields, kept_name
from .reading.decoding import may_be_in
from .reading.files import is_workbook, read_records
from .reading.nesting import flattened
from .reading.records import Layout, Options

CHECKED_RECORDS = 200
SAMPLE_SUFFIX = " (sample)"


def destination(name: str, is_cut_down: bool) -> tuple[str, Dataset | None]:
    """The name that a file's cases get, and the version whose choices hold for it.

    A sample goes beside a whole set, since a gate that names that set must check all of it.
    """
    last = latest_version(name)
    if not (is_cut_down and last and last.is_whole) or name.endswith(SAMPLE_SUFFIX):
        return name, last
    name = name[: MAX_NAME_LENGTH - len(SAMPLE_SUFFIX)] + SAMPLE_SUFFIX
    return name, max(last, latest_version(name) or last, key=lambda each: each.created)


def with_last_choices(
    file: IO[bytes], options: Options, last: Dataset | None
) -> tuple[Options, Layout]:
    """The options to read with, and a layout that says which of them were remembered."""
    layout = Layout()
    if last is None:
        return options, layout
    earlier = last.reading.get("chosen", {})
    for name in ("encoding", "sheet", "rows", "header_row"):
        if name in earlier and not getattr(options, name):
            tried = replace(options, **{name: earlier[name]})
            if _fits(file, tried, name, last):
                options, layout.remembered[name] = tried, earlier[name]
    if columns := _columns(file, options, earlier.get("columns", {}), last):
        layout.remembered["columns"] = columns
        options = replace(options, columns=columns | options.columns)
    return options, layout


def _fits(file: IO[bytes], options: Options, name: str, last: Dataset) -> bool:
    if name == "encoding":
        return not is_workbook(file) and may_be_in(file, options.encoding)
    layout = Layout()
    with suppress(InputError):
        next(read_records(file, options, layout), None)
    if name == "sheet":
        return options.sheet in layout.sheets
    if name == "rows":
        return options.rows in layout.lists
    return bool(layout.header) and layout.header == last.reading["header"]


def _columns(
    file: IO[bytes], options: Options, earlier: dict[str, str], last: Dataset
) -> dict[str, str]:
    chosen = checked_choices(options.columns)
    taken = {squash(column) for column in chosen.values() if column}
    left = {
        field: column
        for field, column in checked_choices(earlier).items()
        if field not in chosen
        and squash(column) not in taken
        and not (field.startswith(LABEL) and "labels" in chosen)
    }
    if not left:
        return {}
    names: dict[str, Any] = {}
    with suppress(InputError, RecursionError):
        records = read_records(file, replace(options, columns=left | chosen), Layout())
        for record in islice(records, CHECKED_RECORDS):
            names |= flattened(record.values, tuple((left | chosen).items()))
    present = set(map(squash, names))
    # A field was left unread because of a column, which the last version then kept.
    unread = claimed_fields(name for name in names if kept_name(name) in last.columns)
    return {
        field: column
        for field, column in left.items()
        if (squash(column) in present if column else field in unread)
    }
