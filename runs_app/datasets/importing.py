"""The one importer behind the page, the API and the command. An import is all or nothing."""

import hashlib
import os
import shutil
import tempfile
import unicodedata
from collections.abc import Callable
from dataclasses import astuple
from itertools import islice
from typing import IO, TYPE_CHECKING

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from .limits import MAX_CASES, MEGABYTE
from .models import Dataset
from .reading.files import read_records
from .reading.parsing import CaseParser
from .reading.records import Options
from .reading.values import as_name
from .storing import CaseWriter, hold
from .sweeping import HOLD, purge, sweep_datasets

if TYPE_CHECKING:
    from django.contrib.auth.models import User

# Raise this when the same file would be read as other cases than before.
READER_VERSION = 1

Progress = Callable[[int, float], None]


def import_cases(
    file: IO[bytes],
    *,
    filename: str,
    name: str,
    encoding: str = "utf-8",
    columns: dict[str, str] | None = None,
    model: str = "",
    sheet: str = "",
    author: "User | None" = None,
    check: Callable[[Dataset], None] | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Store a file as the next version of `name`, or give the version that has its cases already.

    `check` may refuse the dataset, by raising, before anyone sees it. `progress` is told the
    number of cases stored and the share of the file read, from 0 to 1.
    """
    options = Options(filename, encoding, columns or {}, model, sheet)
    name = checked_name(name)
    with tempfile.SpooledTemporaryFile(16 * MEGABYTE) as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            file = copy
        return _import(file, options, name, author, check or _ignore, progress or _ignore)


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", as_name(name))
    _before, at, version = name.rpartition("@")
    if not name or not name.isprintable() or (at and version.isdecimal()):
        message = _("A dataset's name must be one line of text that does not end like “@2”.")
        raise InputError(message)
    return name


def _import(
    file: IO[bytes],
    options: Options,
    name: str,
    author: "User | None",
    check: Callable[[Dataset], None],
    progress: Progress,
) -> Dataset:
    source_digest = _survey(file, options)
    if known := Dataset.objects.filter(name=name, source_digest=source_digest).first():
        check(known)
        return known
    sweep_datasets()
    hidden = Dataset.with_hidden.create(
        name=name, source_digest=source_digest, author=author, held_until=timezone.now() + HOLD
    )
    shown = None
    try:
        _store(file, options, hidden, progress)
        check(_twin(hidden) or hidden)
        shown = _show(hidden)
    finally:
        if shown != hidden and not Dataset.objects.filter(pk=hidden.pk).exists():
            purge(hidden.pk)
    return shown


def _survey(file: IO[bytes], options: Options) -> str:
    """Refuse a file that is past the limits before any of it is stored, and give its digest."""
    if file.seek(0, os.SEEK_END) > settings.MAX_UPLOAD_BYTES:
        message = _("A file may be at most %(limit)s MB.")
        raise InputError(message % {"limit": settings.MAX_UPLOAD_BYTES // MEGABYTE})
    file.seek(0)
    filename, *choices = astuple(options)
    content = hashlib.sha256(ascii([READER_VERSION, filename[-4:], choices]).encode())
    lines = 0
    while chunk := file.read(MEGABYTE):
        content.update(chunk)
        lines += chunk.count(b"\n")
    if lines >= MAX_CASES and any(islice(read_records(file, options), MAX_CASES, None)):
        raise _too_many_cases()
    return content.hexdigest()[:32]


def _store(file: IO[bytes], options: Options, dataset: Dataset, progress: Progress) -> None:
    size = file.seek(0, os.SEEK_END)
    parser, writer = CaseParser(options), CaseWriter(dataset)
    furthest = 0  # A workbook is read in two places at once.
    for place, case in parser.cases(read_records(file, options)):
        if writer.size == MAX_CASES:
            raise _too_many_cases()
        writer.add(case, place)
        if writer.is_full:
            writer.flush()
            furthest = max(furthest, file.tell())
            progress(writer.size, furthest / size)
    if not writer.size:
        raise InputError(_("The file has no cases."))
    writer.finish(parser.ordered_columns())
    progress(writer.size, 1.0)


def _twin(dataset: Dataset) -> Dataset | None:
    return Dataset.objects.filter(name=dataset.name, digest=dataset.digest).first()


def _show(dataset: Dataset) -> Dataset:
    versions = Dataset.objects.filter(name=dataset.name)
    while True:
        hold(dataset)
        try:
            with transaction.atomic():
                latest = versions.aggregate(latest=Max("version"))["latest"] or 0
                if twin := _twin(dataset):
                    versions.filter(pk=twin.pk).update(source_digest=dataset.source_digest)
                    return twin
                dataset.version, dataset.created = latest + 1, timezone.now()
                dataset.save()
                return dataset
        except IntegrityError:
            # Go round again only if another import has just taken that number.
            if not versions.filter(version=dataset.version).exists():
                raise


def _too_many_cases() -> InputError:
    message = _("A dataset may have at most %(limit)s cases.")
    return InputError(message % {"limit": f"{MAX_CASES:,}"})


def _ignore(*_arguments: object) -> None:
    pass
