"""The first cases of a file as an import would read them, with guesses at unclear columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.naming import is_one_line

from .ids import Ids
from .last_options import destination, with_last_choices
from .naming import plain_name
from .reading.columns import resembled_field
from .reading.files import read_records
from .reading.labels import NoMetric
from .reading.nesting import nested_paths
from .reading.parsing import CaseParser, NoOutput, is_answered
from .reading.records import Layout, Options, Place, Record, reading_notes
from .reading.sampling import chosen_records

CHECKED_CASES = 200
SHOWN_CASES = 5
OFFERED_PATHS = 100


@dataclass
class Preview:
    layout: Layout
    cases: list[Case] = field(default_factory=list)
    """An id that the import would derive is blank here."""
    records: list[Record] = field(default_factory=list)
    """As the file has them, to choose columns by while no case can be read."""
    blank_outputs: list[Place] = field(default_factory=list)
    file_columns: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""
    needs_output: bool = False
    needs_metric: bool = False

    @property
    def paths(self) -> list[str]:
        """Nested values that can be chosen like columns."""
        paths = (islice(nested_paths(record.values), OFFERED_PATHS) for record in self.records)
        unique = dict.fromkeys(path for some in paths for path in some)
        return [path for path in unique if path not in self.file_columns][:OFFERED_PATHS]


def preview_cases(file: IO[bytes], options: Options, name: str = "") -> Preview:
    """`name` is that of the dataset that the file would become a version of."""
    name = plain_name(name)
    stored_as, last = destination(name, options.is_cut_down) if is_one_line(name) else (name, None)
    options, layout = with_last_choices(file, options, last)
    preview, parser, ids = Preview(layout), CaseParser(options), Ids()
    try:
        chosen = chosen_records(read_records(file, options, layout), options, layout)
        records = _keeping_first(chosen, preview.records)
        for place, case in islice(parser.cases(records), CHECKED_CASES):
            ids.add(case, place)
            if len(preview.cases) < SHOWN_CASES:
                preview.cases.append(case)
            if not is_answered(case):
                preview.blank_outputs.append(place)
        if not preview.cases:
            preview.error = _("The file has no cases.")
        elif not parser.has_outputs:
            preview.blank_outputs = []
        elif (
            1 < len(preview.blank_outputs) == len(ids.in_order) < CHECKED_CASES
            and not layout.is_of_traces
        ):
            preview.error, preview.blank_outputs = str(parser.all_blank()), []
    except InputError as error:
        preview.error = str(error)
        preview.needs_output = isinstance(error, NoOutput) and not preview.cases
        preview.needs_metric = isinstance(error, NoMetric)
    preview.file_columns, preview.sources = list(parser.file_columns), parser.sources
    preview.columns = parser.ordered_columns()
    if preview.cases:
        parser.describe(layout)
    preview.notes = reading_notes(layout.as_data(options))
    if stored_as != name:
        message = _("“%(name)s” stays whole. The sample is stored as “%(sample)s”.")
        preview.notes.append(message % {"name": name, "sample": stored_as})
    return preview


def _keeping_first(records: Iterator[Record], kept: list[Record]) -> Iterator[Record]:
    """Reads ahead, but reports a fault in the file only after the records before it."""
    try:
        kept.extend(islice(records, SHOWN_CASES))
    except InputError:
        yield from kept
        raise
    yield from kept
    yield from records


def guess_columns(preview: Preview) -> dict[str, str]:
    """Where the names leave the output or input open: each field that one column fits."""
    found = preview.sources
    if "messages" in found or {"input", "output"} <= found.keys():
        return {}
    fitting: dict[str, list[str]] = defaultdict(list)
    for column in preview.file_columns:
        if column not in found.values() and (field := resembled_field(column)):
            fitting[field].append(column)
    return {
        field: columns[0]
        for field, columns in fitting.items()
        if len(columns) == 1 and field not in found
    }
