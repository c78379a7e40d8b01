"""Makes the next version from the latest and its edits, without reading the other cases' texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import orjson
from django.db import IntegrityError, connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.versions import Author

from ..database import at_positions
from .case_values import place_of
from .cases import all_cases, latest_version, stored_case
from .cleanup import purge
from .editing import Pending, check_kind, edits_of, pending
from .importing import show_version, too_many_cases
from .limits import MAX_CASES
from .models import BlockWords, CaseEdit, Dataset, DatasetName, StoredCase, has_several_replies
from .search import BLOCK, block_words
from .storing import BATCH_BYTES, BATCH_CASES, DESCRIBED, HOLD, Batch, CaseWriter, encode_case, hold

ATTEMPTS = 3
ROWS_IN_A_READ = 10_000
ROWS_IN_A_WRITE = 100_000
PAGE_CACHE_KILOBYTES = 128 * 1024


def save_version(name: str, author: Author = None) -> Dataset:
    """With no edits, this gives the latest. A save that an upload or an edit overtakes restarts."""
    for _attempt in range(ATTEMPTS):
        # In this order, edits that another save has just taken are at worst applied twice.
        edits, latest = list(edits_of(name)), latest_version(name)
        if latest and not edits:
            return latest
        if saved := _try_to_save(name, latest, edits, author):
            return saved
    raise Conflict(_("Others keep changing this dataset. Every edit is kept, so save again."))


def _try_to_save(
    name: str, latest: Dataset | None, edits: list[CaseEdit], author: Author
) -> Dataset | None:
    hidden = Dataset.with_hidden.create(name=name, author=author, held_until=timezone.now() + HOLD)
    shown = None
    try:
        _write(hidden, latest, list(pending(latest, edits)))
        with transaction.atomic():
            DatasetName.objects.select_for_update().get_or_create(name=name)
            now = dict(edits_of(name).values_list("pk", "revision"))
            if latest_version(name) == latest and all(now.get(e.pk) == e.revision for e in edits):
                edits_of(name).filter(pk__lte=edits[-1].pk).delete()
                shown = show_version(hidden)
    except (IntegrityError, InputError):
        if latest_version(name) == latest:  # Otherwise it was deleted or replaced meanwhile.
            raise
    finally:
        if not Dataset.objects.filter(pk=hidden.pk).exists():
            purge(hidden.pk)
    return shown


def _write(dataset: Dataset, latest: Dataset | None, edits: list[Pending]) -> None:
    writer = _VersionWriter(dataset, latest)
    changed = {each.edit.key: each for each in edits if each.before}
    for position, key, *described in _rows(latest):
        if key in changed:
            writer.put(changed[key], position, described[0])
        else:
            writer.keep(position, key, described)
    for each in edits:
        if not each.before:
            writer.put(each)
    if not writer.size:
        raise InputError(_("A dataset needs at least one case."))
    if writer.size > MAX_CASES:
        raise too_many_cases()
    writer.finish()
    writer.index_words()
    if latest:
        _describe(dataset, latest, [each.before for each in edits if each.before])


def _rows(dataset: Dataset | None) -> Iterator[tuple[Any, ...]]:
    if dataset:
        rows = dataset.cases.order_by("position").values_list("position", "key", *DESCRIBED)
        for start in range(0, dataset.size, ROWS_IN_A_READ):
            yield from rows.filter(position__gte=start, position__lt=start + ROWS_IN_A_READ)


class _VersionWriter(CaseWriter):
    def __init__(self, dataset: Dataset, latest: Dataset | None) -> None:
        super().__init__(dataset)
        self._latest, self._latest_pk = latest, latest.pk if latest else 0
        self._kept: list[list[int]] = []
        """Stretches of the latest version: how far each moves, its start and its end."""
        self._origins: list[int | None] = []
        """For each case, the block of the latest version that has the same text."""
        self._outdated: set[int] = set()
        """The blocks of the latest version that hold a text which is gone."""
        if latest:
            dataset.columns, dataset.largest_case = latest.columns, latest.largest_case
            dataset.chats, dataset.has_several_replies = latest.chats, latest.has_several_replies

    def keep(self, position: int, key: str, described: Sequence[str]) -> None:
        if self._kept and self._kept[-1][2] == position:
            self._kept[-1][2] += 1
        else:
            self._kept.append([self.size - position, position, position + 1])
        self._ids.in_order.append(key)
        self._origins.append(position // BLOCK)
        self._count(described, _names_in(described[1]), _names_in(described[2]))
        if self.size % ROWS_IN_A_WRITE == 0:
            self.flush()

    def flush(self) -> None:
        """The database copies the cases that are kept."""
        table, columns = StoredCase._meta.db_table, ", ".join(['"key"', *DESCRIBED])
        statement = (
            f'INSERT INTO {table} (dataset_id, "position", {columns}) '
            f'SELECT {self._pk}, "position" + %s, {columns} FROM {table} '
            f'WHERE dataset_id = {self._latest_pk} AND "position" >= %s AND "position" < %s'
        )
        with _large_page_cache(), transaction.atomic(), connection.cursor() as cursor:
            super().flush()
            cursor.executemany(statement, self._kept)
        self._kept = []

    def put(self, edit: Pending, position: int | None = None, text: str = "") -> None:
        origin = None if position is None else position // BLOCK
        self.dataset.chats -= bool(edit.before and edit.before.messages)
        if origin is not None and not (edit.after and encode_case(edit.after).row[0] == text):
            self._outdated.add(origin)
        if edit.after:
            if self._latest:
                check_kind(self._latest, edit.after)
            self.add(edit.after, place_of(edit.after.id))
            self._texts.clear()  # `index_words` does these.
            self._origins.append(origin)
        if len(self._batch.cases) >= BATCH_CASES or self._batch.size >= BATCH_BYTES:
            self.flush()

    def index_words(self) -> None:
        """A block takes the words of the one that it mostly was, and those of its other cases."""
        for start in range(0, self.size, ROWS_IN_A_READ):
            blocks = {at for at in self._origins[start : start + ROWS_IN_A_READ] if at is not None}
            rows = BlockWords.objects.filter(dataset_id=self._latest_pk, block__in=blocks)
            batch, earlier = Batch(), defaultdict[int | None, list[str]](list)
            for block, words in rows.values_list("block", "words"):
                earlier[block].append(words)
            for first in range(start, min(start + ROWS_IN_A_READ, self.size), BLOCK):
                origins = self._origins[first : first + BLOCK]
                [(main, _count)] = Counter(origins).most_common(1)
                is_usable = main is not None and main not in self._outdated
                others = [
                    at for at, each in enumerate(origins, first) if not is_usable or each != main
                ]
                found = block_words(self._words_at(others), first) if others else ()
                texts = [words for _block, words in found] + (earlier[main] if is_usable else [])
                merged = " ".join(set(" ".join(texts).split(" ")))
                batch.words.append((self._pk, first // BLOCK, merged))
            with transaction.atomic():
                hold(self.dataset)
                batch.write()

    def _words_at(self, positions: list[int]) -> Iterator[bytes]:
        cases = at_positions(self.dataset.cases.all(), positions)
        for texts in cases.values_list("text__fields", "text__messages", "text__reply_apart"):
            yield encode_case(stored_case("", *texts)).words if texts[1] else texts[0].encode()


@lru_cache(maxsize=1024)
def _names_in(note: str) -> tuple[str, ...]:
    """A case's tags, or its labelled metrics."""
    return tuple(orjson.loads(note)) if note else ()


@contextmanager
def _large_page_cache() -> Iterator[None]:
    """The copies land all over the index of texts, which SQLite's usual 2 MB cannot hold."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute(f"PRAGMA cache_size = -{PAGE_CACHE_KILOBYTES}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA cache_size = {usual}")


def _describe(dataset: Dataset, latest: Dataset, replaced: list[Case]) -> None:
    """What was true of a replaced case may be true of no other, which only reading them shows."""
    if any(map(has_several_replies, replaced)):
        dataset.has_several_replies = any(map(has_several_replies, all_cases(dataset)))
    no_values = {
        column: cell
        for column, cell in latest.reading.get("no_values", {}).items()
        if not any(_may_be_no_value(case, column) for case in replaced)
        or any(_may_be_no_value(case, column) for case in all_cases(dataset))
    }
    of_the_file: dict[str, Any] = {"left_out": [], "units_row": None, "remembered": {}}
    of_the_file |= {"unclear_figures": {}, "unread_figures": {}}
    dataset.reading = latest.reading | of_the_file | {"no_values": no_values}


def _may_be_no_value(case: Case, column: str) -> bool:
    return case.text(column).startswith(("#", "="))
