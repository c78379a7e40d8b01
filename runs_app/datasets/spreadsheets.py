"""CSV that Excel opens with Korean intact and no live formula, and that imports back unchanged.

A cell that a spreadsheet would run gets a leading apostrophe. The row's last cell names the
cells that got one, so the importer removes those apostrophes and no others.
"""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import orjson

from rubrics_app.engine.case import TEXT_FIELDS, Case, tags_in
from rubrics_app.engine.turns import Chat
from rubrics_app.engine.values import structure

from .models import Dataset
from .reading.columns import KEPT, LABEL, claim
from .reading.records import Verbatim, as_passages

ESCAPED_CELLS = "escaped_cells"
# What a run's report adds for each metric. These are results, so an import leaves them out.
RESULT_SUFFIXES = (".status", ".score", ".quotes", ".rationale")
# And what it adds for a sample, and for lost cases. One that is absent has a row with no case.
SAMPLE_NOTE, LOST_FROM, ABSENT = "run.sample", "run.lost", "ABSENT"
CHUNK_CHARACTERS = 64 * 1024

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")

Cell = str | int | float | None


def case_header(dataset: Dataset) -> list[str]:
    labels = [LABEL + metric for metric in sorted(dataset.labelled)]
    chat = ["messages"] if dataset.chats else []
    return ["id", *map(column_title, dataset.columns), *chat, "tags", *labels, "spans", "model"]


def case_row(dataset: Dataset, case: Case) -> list[Cell]:
    """The cells under `case_header`."""
    tags = ", ".join(case.tags)
    is_plain = not tags.startswith(("[", "{")) and tags_in(tags) == tuple(case.tags)
    return [
        case.id,
        *(_field_cell(name, case.fields.get(name, "")) for name in dataset.columns),
        *([Chat.of(case.messages).saved if case.messages else ""] if dataset.chats else []),
        tags if is_plain else _json(case.tags),
        *(case.labels.get(metric, "") for metric in sorted(dataset.labelled)),
        _json(span_objects(case)) if case.spans else "",
        case.model,
    ]


def span_objects(case: Case) -> list[dict[str, str | int]]:
    return [{"metric": metric, "start": start, "end": end} for metric, start, end in case.spans]


@lru_cache(maxsize=1024)
def column_title(name: str) -> str:
    """The name to export a column under, so that an import takes it for nothing else."""
    is_plain = name in TEXT_FIELDS or not (
        claim(name)
        or _is_formula(name)
        or name.startswith(KEPT)
        or name.endswith(RESULT_SUFFIXES)
        or name in (ESCAPED_CELLS, SAMPLE_NOTE, LOST_FROM, "record_json", "example_id")
    )
    return name if is_plain else KEPT + name


def csv_chunks(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[str]:
    """The text of a CSV file, to be written as UTF-8 with no change to its line ends."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    buffer.write("\ufeff")  # Without the mark, Excel reads UTF-8 as the local code page.
    writer.writerow([*header, ESCAPED_CELLS])
    for row in rows:
        writer.writerow(_escaped(header, row))
        if buffer.tell() > CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def names_an_absent_case(cells: dict[str, str]) -> bool:
    return bool(cells.get(LOST_FROM)) and any(
        cell == ABSENT and _is_result(name) for name, cell in cells.items()
    )


def as_written(cells: dict[str, str]) -> dict[str, str]:
    """A row of `csv_chunks` as the case that it was."""
    escaped = structure(cells.pop(ESCAPED_CELLS))
    for name in escaped if isinstance(escaped, list) else []:
        if isinstance(name, str) and name in cells:
            cells[name] = Verbatim(cells[name].removeprefix("'"))
    return {name: cell for name, cell in cells.items() if not _is_result(name)}


def _is_result(name: str) -> bool:
    of_a_metric = name.endswith(RESULT_SUFFIXES) and not name.startswith((KEPT, LABEL))
    return of_a_metric or name in (SAMPLE_NOTE, LOST_FROM)


def _escaped(header: Sequence[str], row: Sequence[Cell]) -> list[Cell]:
    cells, names = list(row), []
    for index, cell in enumerate(row):
        if isinstance(cell, Verbatim) or (isinstance(cell, str) and _is_formula(cell)):
            cells[index] = f"'{cell}"
            names.append(header[index])
    return [*cells, _json(names) if names else ""]


def _is_formula(cell: str) -> bool:
    return cell.startswith(("\t", "\r")) or cell.lstrip().startswith(_FORMULA_STARTS)


def _field_cell(name: str, value: str | list[str]) -> str:
    if isinstance(value, list):
        return _json(value)
    looks_like_list = name == "context" and as_passages(value) is not value
    return Verbatim(value) if looks_like_list else value


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
