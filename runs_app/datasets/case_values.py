"""A case as the values that a person edits, and the merging of two changes to one case."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import orjson
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.turns import Chat
from rubrics_app.engine.values import JSON, as_text, json_text, structure

from .cases import stored_case
from .export import given_by_messages
from .reading.columns import claimed_field
from .reading.labels import read_spans
from .reading.parsing import CaseParser
from .reading.records import Options, Place, Record
from .spreadsheets import column_title, span_objects
from .storing import described_case

Values = dict[str, Any]

NOTES = ("tags", "labels", "spans", "model")


class CasePlace(Place):
    """Errors name the case that is being edited, since it stands in no file."""

    id = ""

    def __str__(self) -> str:
        return _("Case “%(id)s”") % {"id": self.id} if self.id else _("The new case")


def place_of(case_id: str) -> Place:
    place = CasePlace("case", 0)
    place.id = case_id
    return place


def values_of(case: Case) -> Values:
    """Under the names that a download gives them. What is blank is left out."""
    spoken = given_by_messages(case)
    values: Values = {
        column_title(name): value for name, value in case.fields.items() if name not in spoken
    }
    if case.messages:
        values["messages"] = JSON.decode(Chat.of(case.messages).saved)
    notes = (list(case.tags), case.labels, span_objects(case), case.model)
    return values | {name: note for name, note in zip(NOTES, notes, strict=True) if note}


def case_from(values: Mapping[str, Any], place: Place) -> Case:
    """Read as a file's case is, so that an edit and an upload of the same case are one."""
    case = CaseParser(Options("")).case(Record(place, dict(values)))
    described_case(case, place)
    return case


def field_name(name: str) -> str:
    """`answer` and `Output` are the output, as they are in a file."""
    return claimed_field(name) or name


def is_same(one: Any, other: Any) -> bool:
    return as_text(one or "") == as_text(other or "")


def changed_case(case: Case, changes: Mapping[str, Any]) -> Case:
    """`changes` holds the new values. A blank one clears its field."""
    place, old = place_of(case.id), values_of(case)
    if "id" in changes:
        raise place.error(_("An id cannot be changed. Add the case again under the new id."))
    spoken = given_by_messages(case) & changes.keys()
    if spoken and changes.get("messages", True):
        message = _("Its %(field)s comes from its messages. Change those instead.")
        raise place.error(message % {"field": min(spoken)})
    values = {
        name: value
        for name, value in (old | dict(changes)).items()
        if name != "spans" and (name == "output" or value not in (None, "", []))
    }
    if changes.keys() <= set(NOTES):
        # The text is left as it is stored, since labels and verdicts are kept by its digest.
        notes = case_from({"output": ""} | {n: values[n] for n in NOTES if n in values}, place)
        new = replace(case, tags=notes.tags, labels=notes.labels, model=notes.model)
    else:
        new = case_from(values, place)
    try:
        given = read_spans(changes["spans"], new.output) if "spans" in changes else None
    except InputError as error:
        raise place.error(error) from None
    return replace(new, id=case.id, spans=list(_found_again(case, new)) if given is None else given)


def _found_again(old: Case, new: Case) -> Iterator[tuple[str, int, int]]:
    """A marked violation follows its words, and goes with them."""
    for metric, start, end in old.spans:
        quote = old.output[start:end]
        at = start if new.output[start:end] == quote else new.output.find(quote)
        if at >= 0:
            yield metric, at, at + len(quote)


def merged_notes(name: str, was: Any, wanted: Any, now: Any) -> Any:
    """Tags and labels merge one by one."""
    was, wanted, now = (structure(each) or () for each in (was, wanted, now))
    if name == "tags":
        kept = [tag for tag in now if tag in wanted or tag not in was]
        return kept + [tag for tag in wanted if tag not in was and tag not in now]
    was, wanted, now = dict(was), dict(wanted), dict(now)
    changed = {key: wanted.get(key) for key in was | wanted if was.get(key) != wanted.get(key)}
    return {key: label for key, label in (now | changed).items() if label}


def rebased(before: Case | None, after: Case, now: Case | None) -> Case:
    """The change from `before` to `after`, made to the case that a later upload has."""
    if not before or not now or dumped(before) == dumped(now):
        return after
    was, wanted, current = values_of(before), values_of(after), values_of(now)
    changes = {
        name: wanted.get(name)
        for name in was | wanted
        if name != "spans" and not is_same(was.get(name), wanted.get(name))
    }
    for name in changes.keys() & {"tags", "labels"}:
        changes[name] = merged_notes(name, was.get(name), wanted.get(name), current.get(name))
    try:
        merged = changed_case(now, changes)
    except InputError:  # One side is a chat, and the other changed what its messages give.
        return after
    if before.spans != after.spans:
        merged.spans = list(_found_again(after, merged))
    return merged


def dumped(case: Case | None) -> str:
    """All but its id, in the form in which it would be stored."""
    if case is None:
        return ""
    text, (_digest, *notes), _size = described_case(case, place_of(case.id))
    return json_text([text.row[1], *text.row[3:], *notes])


def loaded(case_id: str, dump: str) -> Case:
    return stored_case(case_id, *orjson.loads(dump))
