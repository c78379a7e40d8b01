"""Reading stored cases. Everything else refers to a case by its position in its dataset."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from django.db.models import Exists, QuerySet
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.turns import Chat
from rubrics_app.naming import is_one_line

from ..database import at_positions, positions_in
from .limits import MEGABYTE
from .models import CaseTag, Dataset, StoredCase
from .naming import plain_name
from .search import holder, not_ruled_out

STEP = 500
STEP_BYTES = 16 * MEGABYTE
WINDOW = 10_000
SEARCH_SECONDS = 0.06


class Page(NamedTuple):
    positions: list[int]
    after: int | None
    """Where the next page starts, or None at the end. A search may leave a page short or empty."""


def latest_version(name: str) -> Dataset | None:
    return Dataset.objects.filter(name=name).order_by("-version").first()


def find_dataset(reference: str) -> Dataset:
    """The latest version of `NAME`, or the one that `NAME@2` picks."""
    name, at, version = plain_name(reference).rpartition("@")
    if at and version.isdecimal() and len(version) < 10:
        found = Dataset.objects.filter(name=name, version=int(version))
    else:
        found = Dataset.objects.filter(name=name + at + version)
    if is_one_line(reference) and (dataset := found.order_by("-version").first()):
        return dataset
    raise InputError(_("There is no dataset named “%(name)s”.") % {"name": reference})


def load_cases(dataset_id: int, positions: range | list[int]) -> dict[int, Case]:
    """The cases at these positions, in file order."""
    texts = ("text__fields", "text__messages", "text__reply_apart")
    rows = _at(dataset_id, positions).values_list(
        "position", "key", *texts, "tags", "labels", "spans", "model"
    )
    return {position: stored_case(*row) for position, *row in rows}


def stored_case(
    key: str,
    fields: str,
    messages: str,
    reply_apart: bool,
    tags: str = "",
    labels: str = "",
    spans: str = "",
    model: str = "",
) -> Case:
    case = Case(
        key,
        orjson.loads(fields),
        tuple(orjson.loads(tags)) if tags else (),
        orjson.loads(labels) if labels else {},
        [tuple(span) for span in orjson.loads(spans)] if spans else [],
        model,
    )
    if reply_apart:
        case.messages = Chat(messages, case.output, case.text("input"))
    elif messages:
        case.messages = Chat(messages)
    return case


def ids_at(dataset_id: int, positions: range | list[int]) -> dict[int, str]:
    return dict(_at(dataset_id, positions).values_list("position", "key"))


def position_of(dataset: Dataset, case_id: str) -> int:
    position = dataset.cases.filter(key=case_id).values_list("position", flat=True).first()
    if position is None:
        raise InputError(_("No case has the id “%(id)s”.") % {"id": case_id[:200]})
    return position


def tags_at(dataset_id: int, positions: range) -> dict[int, list[str]]:
    rows = _at(dataset_id, positions).values_list("position", "tags")
    return {position: orjson.loads(tags) if tags else [] for position, tags in rows}


def all_cases(dataset: Dataset) -> Iterator[Case]:
    step = min(STEP, max(1, STEP_BYTES // max(dataset.largest_case, 1)))
    for start in range(0, dataset.size, step):
        yield from load_cases(dataset.pk, range(start, start + step)).values()


def tagged(dataset_id: int, tag: str) -> QuerySet[CaseTag, Any]:
    """The positions with a tag: for `position__in=`, or as the candidates of `find_page`."""
    rows = CaseTag.objects.filter(dataset_id=dataset_id, tag=tag.strip().casefold())
    return (rows.none() if "\0" in tag else rows).values("position")


def cases_with(dataset: Dataset, *, tag: str = "", label: str = "") -> QuerySet[StoredCase]:
    """The candidates for `find_page`. A label is a metric, or a metric and verdict: `tone:FAIL`."""
    cases = dataset.cases.all()
    if tag:
        cases = cases.filter(position__in=tagged(dataset.pk, tag))
    if label:
        metric, _colon, verdict = label.rpartition(":")
        if verdict.upper() not in ("PASS", "FAIL"):
            metric, verdict = label, ""
        pair = f'{orjson.dumps(metric).decode()}:"{verdict.upper()}'
        cases = cases.filter(labels__contains=pair)
    return cases


def find_page(
    dataset_id: int, candidates: QuerySet[Any, Any], *, text: str = "", after: int = -1, limit: int
) -> Page:
    """Page through any rows that have a `position`, keeping the cases that hold `text`.

    A search stops when its time is up, so ask again from `after` until the page is full.
    """
    found, reached = scan(dataset_id, candidates, text, after, limit + 1)
    return Page(found[:limit], found[limit - 1] if len(found) > limit else reached)


def scan(
    dataset_id: int,
    candidates: QuerySet[Any, Any],
    text: str,
    start: int,
    count: int,
    *,
    backwards: bool = False,
) -> tuple[list[int], int | None]:
    """The nearest `count` positions past `start` whose cases hold `text`.

    If time runs out first: those found so far, and the position reached.
    """
    order, past = ("-position", "position__lt") if backwards else ("position", "position__gt")
    ordered = candidates.order_by(order).values_list("position", flat=True).distinct()
    if not (text := " ".join(text.split())):
        return list(ordered.filter(**{past: start})[:count]), None
    holds, deadline = holder(text), time.monotonic() + SEARCH_SECONDS
    found: list[int] = []
    cases = _cases_of(dataset_id).order_by(order)
    texts = cases.values_list("position", "key", "text__fields", "text__messages")
    while window := positions_in(ordered.filter(**{past: start})[:WINDOW]):
        if backwards:
            window.reverse()
        likely = not_ruled_out(dataset_id, window, text)
        for index in range(0, len(likely), STEP):
            if index and time.monotonic() > deadline:
                return found, likely[index - 1]
            read = 0
            for at, key, fields, messages in at_positions(texts, likely[index : index + STEP]):
                if holds(key, fields, messages):
                    found.append(at)
                if len(found) >= count:
                    return found, None
                read += len(fields) + len(messages)
                if read > MEGABYTE and time.monotonic() > deadline:  # Long chats outlast a step.
                    return found, at
        if len(window) < WINDOW:
            break
        start = window[-1]
        if time.monotonic() > deadline:
            return found, start
    return found, None


def _at(dataset_id: int, positions: range | list[int]) -> QuerySet[StoredCase]:
    return at_positions(_cases_of(dataset_id).order_by("position"), positions)


def _cases_of(dataset_id: int) -> QuerySet[StoredCase]:
    """An id from another project gives none, wherever the caller had it from."""
    is_ours = Exists(Dataset.with_hidden.filter(pk=dataset_id))
    return StoredCase.objects.filter(is_ours, dataset_id=dataset_id)
