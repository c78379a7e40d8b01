"""Makes a dataset's next version, from cases or from a file of them. It is all or nothing."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import astuple, replace
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, Literal

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.naming import is_one_line

from .case_labels import carry_labels
from .cases import latest_version
from .cleanup import purge, sweep_datasets
from .last_options import destination, with_last_choices
from .limits import MAX_CASES, MEGABYTE
from .models import Dataset, DatasetName
from .naming import plain_name
from .reading.files import read_records
from .reading.parsing import CaseParser, is_answered
from .reading.records import Layout, Options, Place, as_name
from .reading.sampling import chosen_records
from .storing import HOLD, CaseWriter, hold

if TYPE_CHECKING:
    from django.contrib.auth.models import User

# Raise this when the same file would be read as other cases than before.
READER_VERSION = 6

Progress = Callable[[int, float], None]


class Source:
    """Where cases come from. This one stands for a program, whose cases are known by number."""

    digest = ""

    def __init__(self, sample: dict[str, Any] | None = None) -> None:
        self.sample = sample

    def place(self, number: int) -> Place:
        """Of the case that was given last."""
        return Place("case", number)

    def report_progress(self, stored: int) -> None:
        pass

    def describe(self, dataset: Dataset) -> None:
        """Called once all the cases are given."""
        if self.sample:
            dataset.reading["sample"] = self.sample


def create_dataset(
    cases: Iterable[Case],
    *,
    name: str,
    columns: Collection[str] = (),
    author: "User | None" = None,
    check: Callable[[Dataset], None] | None = None,
    is_draft_test: bool = False,
    source: Source | None = None,
) -> Dataset:
    """Store cases as the next version of `name`, or give the latest if it has these cases.

    A blank id is derived from the input. `columns` are kept even where no case fills them.
    `check` may refuse the dataset, by raising, before anyone sees it.
    """
    name, source = checked_name(name), source or Source()
    sweep_datasets()
    hidden = Dataset.with_hidden.create(
        name=name,
        columns=list(columns),
        source_digest=source.digest,
        is_draft_test=is_draft_test,
        author=author,
        held_until=timezone.now() + HOLD,
    )
    shown = None
    try:
        store_cases(cases, source, hidden)
        if check:
            check(_if_same(latest_version(name), hidden) or hidden)
        shown = show_version(hidden)
    finally:
        if shown != hidden and not Dataset.objects.filter(pk=hidden.pk).exists():
            purge(hidden.pk)
    return shown


class FileSource(Source):
    def __init__(
        self, file: IO[bytes], options: Options, layout: Layout, progress: Progress | None
    ) -> None:
        self.file, self.options, self.layout, self.progress = file, options, layout, progress
        self.digest = _survey(file, options)
        self._parser = CaseParser(options)
        self._size = file.seek(0, os.SEEK_END)
        self._furthest = 0  # A workbook is read in two places at once.
        self._place = Place("case", 0)

    def cases(self) -> Iterator[Case]:
        count, has_output = 0, False
        records = read_records(self.file, self.options, self.layout)
        for place, case in self._parser.cases(chosen_records(records, self.options, self.layout)):
            self._place = place
            count += 1
            has_output = has_output or is_answered(case)
            yield case
        if not count:
            raise InputError(_("The file has no cases."))
        is_blank = self._parser.has_outputs and not has_output
        if is_blank and count > 1 and not (self.options.allows_blank or self.layout.is_of_traces):
            raise self._parser.all_blank()
        self._furthest = self._size

    def place(self, number: int) -> Place:
        return self._place

    def report_progress(self, stored: int) -> None:
        self._furthest = max(self._furthest, self.file.tell())
        if self.progress:
            self.progress(stored, self._furthest / self._size)

    def describe(self, dataset: Dataset) -> None:
        self._parser.describe(self.layout)
        dataset.reading = self.layout.as_data(self.options)
        dataset.columns = self._parser.ordered_columns()


def import_cases(
    file: IO[bytes],
    *,
    name: str,
    author: "User | None" = None,
    check: Callable[[Dataset], None] | None = None,
    progress: Progress | None = None,
    read_like: Dataset | Literal["the last"] | None = "the last",
    **options: Any,
) -> Dataset:
    """`create_dataset` for a file, behind the page, the API and the command.

    `options` are the fields of `Options`. `progress` is told the number of cases stored and the
    share of the file read, from 0 to 1. `read_like` is the version whose options hold where none
    is given.
    """
    name = checked_name(name)
    with tempfile.SpooledTemporaryFile(16 * MEGABYTE) as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
            file = copy
        _check_size(file)
        given = Options(**options)
        stored_as, last = destination(name, given.is_cut_down)
        latest = last if stored_as == name else latest_version(stored_as)
        like = last if read_like == "the last" else read_like
        chosen, layout = with_last_choices(file, given, like)
        source = FileSource(file, chosen, layout, progress)
        if not latest or latest.source_digest != source.digest:
            cases = source.cases()
            return create_dataset(cases, name=stored_as, author=author, check=check, source=source)
    if check:
        check(latest)
    if latest.reading.get("remembered") != layout.remembered:
        latest.reading["remembered"] = layout.remembered
        Dataset.objects.filter(pk=latest.pk).update(reading=latest.reading)
    return latest


def checked_name(name: str) -> str:
    name = plain_name(as_name(name))
    _before, at, version = name.rpartition("@")
    if not name or not is_one_line(name) or (at and version.isdecimal()):
        message = _("A dataset's name must be one line of text that does not end like “@2”.")
        raise InputError(message)
    return name


def _check_size(file: IO[bytes]) -> None:
    if file.seek(0, os.SEEK_END) > settings.MAX_UPLOAD_BYTES:
        message = _("A file may be at most %(limit)s MB.")
        raise InputError(message % {"limit": settings.MAX_UPLOAD_BYTES // MEGABYTE})


def _survey(file: IO[bytes], options: Options) -> str:
    """Refuse a file that has too many cases before any of it is stored, and give its digest."""
    file.seek(0)
    filename, *choices = astuple(replace(options, where=tuple(options.where)))
    content = hashlib.sha256(ascii([READER_VERSION, filename[-4:], choices]).encode())
    lines = 0
    while chunk := file.read(MEGABYTE):
        content.update(chunk)
        lines += chunk.count(b"\n")
    may_be_too_many = lines >= MAX_CASES and not options.is_cut_down
    if may_be_too_many and any(islice(read_records(file, options, Layout()), MAX_CASES, None)):
        raise too_many_cases()
    return content.hexdigest()[:32]


def store_cases(cases: Iterable[Case], source: Source, dataset: Dataset) -> None:
    writer = CaseWriter(dataset)
    for number, case in enumerate(cases, 1):
        if number > MAX_CASES:
            raise too_many_cases()
        writer.add(case, source.place(number))
        if writer.is_full:
            writer.flush()
            source.report_progress(writer.size)
    if not writer.size:
        raise InputError(_("A dataset needs at least one case."))
    source.describe(dataset)
    writer.finish()
    source.report_progress(writer.size)


def _if_same(latest: Dataset | None, dataset: Dataset) -> Dataset | None:
    """Only the latest version counts, so that a name means what was uploaded last."""
    if latest is None or latest.is_draft_test != dataset.is_draft_test:
        return None
    # What an earlier run says of its sample must stay true.
    return latest if (latest.digest, latest.sample) == (dataset.digest, dataset.sample) else None


@transaction.atomic
def show_version(dataset: Dataset) -> Dataset:
    hold(dataset)
    # Imports under one name take turns at its row.
    counter, _is_new = DatasetName.objects.select_for_update().get_or_create(name=dataset.name)
    earlier = latest_version(dataset.name)
    if same := _if_same(earlier, dataset):
        same.source_digest, same.reading = dataset.source_digest, dataset.reading
        same.save(update_fields=["source_digest", "reading"])
        return same
    if earlier and not dataset.is_draft_test:
        carry_labels(earlier, dataset)
    counter.last_version += 1
    counter.save()
    dataset.version, dataset.created = counter.last_version, timezone.now()
    dataset.save()
    return dataset


def too_many_cases() -> InputError:
    message = _("A dataset may have at most %(limit)s cases.")
    return InputError(message % {"limit": f"{MAX_CASES:,}"})
