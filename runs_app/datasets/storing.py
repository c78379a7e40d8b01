"""Writes cases to a hidden dataset in short transactions, in each database's fastest way."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import groupby
from typing import Any, NamedTuple

import orjson
from django.db import connection, transaction
from django.db.models import Exists, Model, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.case import TEXT_FIELDS, Case, Fields, well_formed
from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.turns import Chat

from ..database import copy_rows, insert_rows
from . import limits
from .cases import stored_case
from .ids import Ids
from .models import BlockWords, CaseTag, CaseText, Dataset, StoredCase, checksum_of
from .reading.records import Place, too_large
from .search import BLOCK, block_words, chat_texts

HOLD = timedelta(minutes=15)
TEXTS_LOCK = 0x7E875

_TEXT = ("digest", "fields", "output_checksum", "messages", "reply_apart")
DESCRIBED = ("text_id", "tags", "labels", "spans", "model")
_CASE = ("dataset_id", "position", "key", *DESCRIBED)
_TAG = ("dataset_id", "tag", "position")
_WORDS = ("dataset_id", "block", "words")

BATCH_CASES = 2_500
BATCH_BYTES = 6 * limits.MEGABYTE
COPIED_CASES = 20_000
# Up to this many cases, as in a draft test, a poor plan costs less than new statistics.
ANALYZE_OVER = 1_000


@dataclass
class Batch:
    texts: dict[str, tuple[str, str, int, str, bool]] = field(default_factory=dict)
    cases: list[tuple[Any, ...]] = field(default_factory=list)
    tags: list[tuple[int, str, int]] = field(default_factory=list)
    words: list[tuple[int, int, str]] = field(default_factory=list)
    size: int = 0
    """In bytes."""

    def write(self) -> None:
        """Call this within a transaction."""
        if connection.vendor != "postgresql":
            insert_rows(CaseText, _TEXT, sorted(self.texts.values()), "ON CONFLICT DO NOTHING")
            insert_rows(StoredCase, _CASE, self.cases)
            insert_rows(CaseTag, _TAG, self.tags)
            insert_rows(BlockWords, _WORDS, self.words)
            return
        lock_texts()
        _compress_quickly()
        known = set(CaseText.objects.filter(pk__in=self.texts).values_list("pk", flat=True))
        _copy(CaseText, _TEXT, (row for row in self.texts.values() if row[0] not in known))
        _copy(StoredCase, _CASE, self.cases)
        _copy(CaseTag, _TAG, self.tags)
        _copy(BlockWords, _WORDS, self.words)


def lock_texts() -> None:
    """Until the commit, nobody else adds or deletes a text. SQLite has one writer anyway."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [TEXTS_LOCK])


def refresh_statistics() -> None:
    """Until it learns of a new dataset, PostgreSQL plans each query as if it had one case."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                f"ANALYZE (SKIP_LOCKED) {StoredCase._meta.db_table} (dataset_id, position), "
                f"{CaseTag._meta.db_table} (dataset_id, tag, position)"
            )


def _compress_quickly() -> None:
    """Until the commit. PostgreSQL's own method is several times slower, both ways."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT set_config(name, 'lz4', true) FROM pg_settings "
            "WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
        )


def _copy(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    statement = f"COPY {model._meta.db_table} ({', '.join(columns)}) FROM STDIN"
    with (
        connection.wrap_database_errors,
        connection.cursor() as cursor,
        cursor.copy(statement) as copy,
    ):
        for row in rows:
            copy.write_row(row)


class EncodedCase(NamedTuple):
    row: tuple[str, str, int, str, bool]
    """Of `CaseText`."""
    words: bytes
    size: int
    chat_size: int

    @property
    def is_too_large(self) -> bool:
        # A chat's limit is wider, since it also holds reasoning and what followed the reply.
        is_long_chat = len(self.row[3]) > limits.MAX_RECORD_CHARACTERS
        return is_long_chat or self.size - self.chat_size > limits.MAX_CASE_BYTES


def encode_case(case: Case) -> EncodedCase:
    words = text = _encoded(case.fields)
    content, saved, reply_apart, encoded = hashlib.sha256(text), "", False, b""
    if case.messages:
        chat = Chat.of(case.messages)
        saved, reply_apart = well_formed(chat.saved), chat.reply is not None
        encoded = saved.encode()
        content.update(encoded + bytes([reply_apart]))
        words += b" " + orjson.dumps(" ".join(chat_texts(chat, case)))
    row = (content.hexdigest()[:32], text.decode(), checksum_of(case.output), saved, reply_apart)
    return EncodedCase(row, words, len(text) + len(encoded), len(encoded))


def replace_texts(dataset_id: int, texts: Mapping[int, EncodedCase]) -> None:
    """By position, in a run's own copy of a dataset. Call this within a transaction."""
    batch = Batch(texts={text.row[0]: text.row for text in texts.values()})
    for block, positions in groupby(sorted(texts), lambda position: position // BLOCK):
        words = block_words((texts[position].words for position in positions), block * BLOCK)
        batch.words += [(dataset_id, *each) for each in words]
    batch.write()
    cases = StoredCase.objects.filter(dataset_id=dataset_id, position__in=texts)
    before = list(cases.values_list("text_id", flat=True))
    table = StoredCase._meta.db_table
    with connection.cursor() as cursor:
        cursor.executemany(
            f'UPDATE {table} SET text_id = %s WHERE dataset_id = %s AND "position" = %s',
            [(text.row[0], dataset_id, position) for position, text in texts.items()],
        )
    used = StoredCase.objects.filter(text_id=OuterRef("pk"))
    CaseText.objects.filter(~Exists(used), digest__in=before).delete()


def copy_cases(source: Dataset, copy: Dataset, model: str) -> None:
    """Within the database: the same texts, ids and tags, with no labels, as written by `model`."""
    for start in range(0, source.size, COPIED_CASES):
        with transaction.atomic():
            hold(copy)
            lock_texts()
            cases = source.cases.filter(position__gte=start, position__lt=start + COPIED_CASES)
            changes = {"dataset_id": copy.pk, "labels": "", "spans": "", "model": model}
            copy.size += copy_rows(cases, _CASE, changes)
    with transaction.atomic():
        copy_rows(CaseTag.objects.filter(dataset=source), _TAG, {"dataset_id": copy.pk})
        copy_rows(BlockWords.objects.filter(dataset=source), _WORDS, {"dataset_id": copy.pk})
    if not Dataset.objects.filter(pk=source.pk).exists():  # It is hidden before any row goes.
        raise InputError(_("There is no dataset named “%(name)s”.") % {"name": source})
    if copy.size > ANALYZE_OVER:
        refresh_statistics()
    copy.columns = _in_order([*copy.columns, *source.columns])
    copy.tags, copy.models = source.tags, [model] if model else []
    copy.largest_case, copy.ids_digest = source.largest_case, source.ids_digest


def _in_order(columns: list[str]) -> list[str]:
    return list(dict.fromkeys([*(name for name in TEXT_FIELDS if name in columns), *columns]))


def described_case(case: Case, place: Place) -> tuple[EncodedCase, tuple[str, ...], int]:
    """Its text, its values for `DESCRIBED`, and its size."""
    text = encode_case(case)
    notes = [orjson.dumps(note) if note else b"" for note in (case.tags, case.labels, case.spans)]
    size = text.size + sum(map(len, notes))
    if text.is_too_large or size - text.chat_size > limits.MAX_CASE_BYTES:
        raise place.error(too_large())
    return text, (text.row[0], *map(bytes.decode, notes), case.model), size


class CaseWriter:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._pk = dataset, dataset.pk
        self.size = 0
        self._ids = Ids()
        self._content = hashlib.sha256()
        self._tags: Counter[str] = Counter()
        self._labelled: Counter[str] = Counter()
        self._models: dict[str, None] = {}
        self._columns: Fields = {}
        self._batch = Batch()
        self._texts: list[bytes] = []

    @property
    def is_full(self) -> bool:
        rows = len(self._batch.cases) + len(self._batch.tags) // 10
        return rows >= BATCH_CASES or self._batch.size >= BATCH_BYTES

    def add(self, case: Case, place: Place) -> None:
        text, described, size = described_case(case, place)
        self._texts.append(text.words)
        self.dataset.add_chat(case)
        self._columns |= case.fields
        self._batch.texts[text.row[0]] = text.row
        key = self._ids.add(case, place)
        self._batch.cases.append((self.dataset.pk, self.size, key, *described))
        self._count(described, case.tags, case.labels)
        self._batch.size += size
        self.dataset.largest_case = max(self.dataset.largest_case, size)

    def _count(self, described: Sequence[str], tags: Iterable[str], labels: Iterable[str]) -> None:
        self._content.update(orjson.dumps(described))
        for tag in tags:
            self._batch.tags.append((self._pk, tag, self.size))
            self._tags[tag] += 1
        for metric in labels:
            self._labelled[metric] += 1
        if model := described[-1]:
            self._models[model] = None
        self.size += 1

    def flush(self) -> None:
        self._check_limits()
        self._add_words(self._texts, self.size - len(self._texts))
        with transaction.atomic():
            hold(self.dataset)
            self._batch.write()
        self._batch, self._texts = Batch(), []

    def finish(self) -> None:
        """Store what is left, and describe the dataset."""
        # Until now, a later case could change an id.
        self._add_words(map(orjson.dumps, self._ids.in_order), 0)
        self.flush()
        self._rename()
        if self.size > ANALYZE_OVER:
            refresh_statistics()
        self._describe()

    def unstored(self) -> list[Case]:
        """In place of `finish`: the cases as they would be read back, with nothing written."""
        self._check_limits()
        self._describe()
        cases = []
        for _dataset, _position, key, text, *notes in self._batch.cases:
            _digest, fields, _checksum, messages, reply_apart = self._batch.texts[text]
            cases.append(stored_case(key, fields, messages, reply_apart, *notes))
        return cases

    def _describe(self) -> None:
        dataset = self.dataset
        dataset.columns = columns = _in_order([*dataset.columns, *self._columns])
        dataset.size = self.size
        dataset.tags, dataset.labelled = dict(self._tags), dict(self._labelled)
        dataset.models = list(self._models)
        dataset.ids_digest = digest(self._ids.in_order)
        dataset.digest = digest(dataset.ids_digest, sorted(columns), self._content.hexdigest())

    def _add_words(self, texts: Iterable[bytes], first: int) -> None:
        self._batch.words += [(self.dataset.pk, *each) for each in block_words(texts, first)]

    def _rename(self) -> None:
        table = StoredCase._meta.db_table
        statement = f'UPDATE {table} SET "key" = %s WHERE dataset_id = %s AND "position" = %s'
        rows = [(key, self.dataset.pk, position) for key, position in self._ids.renamed]
        for start in range(0, len(rows), BATCH_CASES):
            with transaction.atomic(), connection.cursor() as cursor:
                hold(self.dataset)
                cursor.executemany(statement, rows[start : start + BATCH_CASES])

    def _check_limits(self) -> None:
        for names, limit, message in (
            (
                self._tags,
                limits.MAX_TAGS,
                _("A dataset may have at most %(limit)s different tags."),
            ),
            (self._models, limits.MAX_MODELS, _("A dataset may name at most %(limit)s models.")),
            (
                self._labelled,
                limits.MAX_LABELLED_METRICS,
                _("A dataset may have labels for at most %(limit)s metrics."),
            ),
        ):
            if len(names) > limit:
                raise InputError(message % {"limit": f"{limit:,}"})


def hold(dataset: Dataset) -> None:
    """Keep a hidden dataset from the sweep, unless the sweep has already taken it."""
    held = Dataset.with_hidden.filter(pk=dataset.pk, held_until=dataset.held_until)
    dataset.held_until = timezone.now() + HOLD
    if not held.update(held_until=dataset.held_until):
        raise InputError(_("The import stood still for too long and was dropped. Start it again."))


def _encoded(fields: Fields) -> bytes:
    try:
        return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        mended = {
            name: well_formed(value) if isinstance(value, str) else list(map(well_formed, value))
            for name, value in fields.items()
        }
        return orjson.dumps(mended, option=orjson.OPT_SORT_KEYS)
