"""The first cases of a file, as an import with the same options would read them."""

from dataclasses import dataclass, field
from itertools import islice
from typing import IO

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError

from .ids import Ids
from .reading.files import is_workbook, read_records
from .reading.parsing import CaseParser
from .reading.records import Options

CHECKED_CASES = 200
SHOWN_CASES = 5


@dataclass
class Preview:
    cases: list[Case] = field(default_factory=list)
    """An id that the import would derive is blank here."""
    file_columns: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    error: str = ""


def preview_cases(file: IO[bytes], options: Options) -> Preview:
    preview, parser, ids = Preview(), CaseParser(options), Ids()
    try:
        if is_workbook(file):
            from .reading.workbooks import sheet_names

            preview.sheets = sheet_names(file)
        for place, case in islice(parser.cases(read_records(file, options)), CHECKED_CASES):
            ids.add(case, place)
            if len(preview.cases) < SHOWN_CASES:
                preview.cases.append(case)
        if not preview.cases:
            preview.error = _("The file has no cases.")
    except InputError as error:
        preview.error = str(error)
    preview.file_columns, preview.sources = list(parser.file_columns), parser.sources
    preview.columns = parser.ordered_columns()
    return preview
