"""Finds the sheet that holds the cases."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from tempfile import SpooledTemporaryFile
from typing import IO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from ..limits import MEGABYTE
from .columns import claim, listed, squash
from .records import Options, Record
from .tables import HEADER_SEARCH_ROWS, Header, find_header, table_records
from .xlsx import Workbook

_DAMAGE = (BadZipFile, ParseError, zlib.error, EOFError, LookupError, ValueError, RuntimeError)


def sheet_names(file: IO[bytes]) -> list[str]:
    with _opened(file) as book:
        return list(book.sheets)


def workbook_records(file: IO[bytes], options: Options) -> Iterator[Record]:
    with _opened(file) as book:
        sheet, header = _sheet_with_cases(book, options)
        yield from table_records(book.rows(sheet), header, from_sheet=True)


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Workbook]:
    try:
        with ZipFile(file) as archive, SpooledTemporaryFile(16 * MEGABYTE) as spool:
            if sum(part.file_size for part in archive.infolist()) > 2 * settings.MAX_UPLOAD_BYTES:
                raise InputError(_("The workbook is too large once it is unpacked."))
            yield Workbook(archive, spool)
    except _DAMAGE:
        raise InputError(_("The file is not an xlsx workbook, or it is damaged.")) from None


def _sheet_with_cases(book: Workbook, options: Options) -> tuple[str, Header]:
    names = [name for name in book.sheets if options.sheet in ("", name)]
    if not names:
        message = _("There is no sheet named “%(name)s”. The sheets are %(sheets)s.")
        raise InputError(message % {"name": options.sheet, "sheets": listed(list(book.sheets))})
    headers, with_outputs = {}, []
    for name in names:
        rows = dict(islice(book.rows(name), HEADER_SEARCH_ROWS))
        headers[name] = header = find_header(list(rows.items()), options)
        if rows and max(rows) > header.number and _names_output(rows[header.number], options):
            with_outputs.append(name)
    if len(with_outputs) > 1:
        message = _(
            "The sheets %(sheets)s each hold cases. Choose one (--sheet on the command line)."
        )
        raise InputError(message % {"sheets": listed(with_outputs)})
    name = max(with_outputs or names, key=lambda name: headers[name][:2])
    return name, headers[name]


def _names_output(titles: list[str], options: Options) -> bool:
    if chosen := options.columns.get("output"):
        return squash(chosen) in map(squash, titles)
    return any(field in ("output", "messages") for _rank, field in filter(None, map(claim, titles)))
