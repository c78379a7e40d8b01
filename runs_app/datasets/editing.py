"""Adding, changing and removing cases. The edits wait under the dataset's name until it is saved.

Each holds the case before and after, so it still applies once a new file has been uploaded.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case, clean_tags
from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.versions import Author

from .case_values import (
    case_from,
    changed_case,
    dumped,
    field_name,
    is_same,
    loaded,
    merged_notes,
    place_of,
    rebased,
    values_of,
)
from .cases import STEP, latest_version, load_cases
from .ids import Ids
from .limits import MAX_NAME_LENGTH
from .models import CaseEdit, Dataset, DatasetName
from .reading.columns import listed
from .reading.records import Place


class NoSuchCase(InputError):
    pass


class Pending(NamedTuple):
    """An edit, as it would change the latest version."""

    edit: CaseEdit
    before: Case | None
    after: Case | None

    @property
    def is_over_an_upload(self) -> bool:
        """Whether another version has changed the case since it was edited."""
        return self.edit.before != dumped(self.before)


def edits_of(name: str) -> QuerySet[CaseEdit]:
    return CaseEdit.objects.filter(name=name).order_by("pk")


def cases_by_id(dataset: Dataset | None, ids: Collection[str]) -> dict[str, Case]:
    if dataset is None:
        return {}
    found = dataset.cases.filter(key__in=[each for each in ids if "\0" not in each])
    positions = list(found.values_list("position", flat=True))
    return {case.id: case for case in load_cases(dataset.pk, positions).values()}


def pending(latest: Dataset | None, edits: Sequence[CaseEdit]) -> Iterator[Pending]:
    for start in range(0, len(edits), STEP):
        batch = edits[start : start + STEP]
        stored = cases_by_id(latest, [edit.key for edit in batch])
        for edit in batch:
            now = stored.get(edit.key)
            yield Pending(edit, now, None if edit.is_removed else _edited(edit, now))


def _edited(edit: CaseEdit, now: Case | None) -> Case:
    before = loaded(edit.key, edit.before) if edit.before else None
    return rebased(before, loaded(edit.key, edit.after), now)


def check_kind(dataset: Dataset, case: Case) -> None:
    if dataset.has_outputs and "output" not in case.fields:
        raise place_of(case.id).error(_("It needs an output, as the dataset's other cases have."))
    if not dataset.has_outputs and "output" in case.fields:
        raise place_of(case.id).error(_("The dataset is a question set, so it takes no output."))


class NextVersion:
    """The latest version with its edits. To change it, get one from `editing`."""

    def __init__(self, name: str, author: Author = None) -> None:
        self.name, self.author = name, author
        self.latest = latest_version(name)
        self.changed: dict[str, CaseEdit] = {}
        self._stored: dict[str, Case | None] = {}
        self._edits: dict[str, CaseEdit] = {}

    def load(self, ids: Iterable[str]) -> None:
        """Fetch together what would otherwise be fetched one by one."""
        wanted = [each for each in ids if each not in self._stored]
        for start in range(0, len(wanted), STEP):
            batch = wanted[start : start + STEP]
            self._stored |= dict.fromkeys(batch) | cases_by_id(self.latest, batch)
            keys = [each for each in batch if "\0" not in each]
            self._edits |= {edit.key: edit for edit in edits_of(self.name).filter(key__in=keys)}

    def find(self, case_id: str) -> Case | None:
        self.load([case_id])
        edit, stored = self._edits.get(case_id), self._stored[case_id]
        if edit is None:
            return stored
        return None if edit.is_removed else _edited(edit, stored)

    def case(self, case_id: str) -> Case:
        if found := self.find(case_id):
            return found
        message = _("“%(name)s” has no case “%(id)s”. Someone may have removed it.")
        raise NoSuchCase(message % {"name": self.name, "id": case_id})

    def add_values(self, values: Mapping[str, Any], place: Place) -> str:
        case = case_from(values, place)
        is_taken = case.id and (known := self.find(case.id)) and not _is_alike(known, case)
        if is_taken:
            message = _("Another case has the id “%(id)s”. Edit that one, or choose another id.")
            raise Conflict(message % {"id": case.id})
        return self.add(case)[0]

    def add(self, case: Case) -> tuple[str, bool]:
        """Its id, and whether it is new. A case that is there already only gains its tags."""
        case = replace(case, id=case.id or Ids().add(case, place_of("")))
        while (known := self.find(case.id)) and not _is_alike(known, case):
            case.id = f"{case.id[: MAX_NAME_LENGTH - 9]}-{digest(case.id, _texts(case))[:8]}"
        if known:
            self.tag(case.id, add=case.tags)
        else:
            self._put(case)
        return case.id, not known

    def change(
        self, case_id: str, values: Mapping[str, Any], was: Mapping[str, Any] | None = None
    ) -> None:
        """`was` holds the values that the editor saw. Only a field that both changed conflicts."""
        case = self.case(case_id)
        now = values_of(case)
        changes = {field_name(name): value for name, value in values.items()}
        seen = {field_name(name): value for name, value in (was or {}).items()}
        clashes = []
        for name in sorted(changes.keys() & seen.keys()):
            if name in ("tags", "labels"):
                forms = (changed_case(case, {name: each[name]}) for each in (seen, changes))
                old, new = (getattr(each, name) for each in forms)
                changes[name] = merged_notes(name, old, new, now.get(name))
            elif not any(is_same(now.get(name), each[name]) for each in (seen, changes)):
                clashes.append(name)
        if clashes:
            message = _("Someone else has changed %(fields)s of the case “%(id)s” meanwhile.")
            raise Conflict(message % {"fields": listed(clashes), "id": case_id})
        self._put(changed_case(case, changes))

    def tag(self, case_id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        case, unwanted = self.case(case_id), clean_tags(list(remove))
        tags = [tag for tag in clean_tags([*case.tags, *add]) if tag not in unwanted]
        if tags != list(case.tags):
            self._put(changed_case(case, {"tags": tags}))

    def remove(self, case_id: str) -> None:
        """Removing a case twice is no error."""
        if self.find(case_id) or case_id not in self._edits:
            self._put(self.case(case_id), is_removed=True)

    def undo(self, case_id: str, revision: str = "") -> None:
        """Take back a removal, or else all the case's edits."""
        self.load([case_id])
        if not (edit := self._edits.get(case_id)):
            return
        if revision and revision != edit.revision:
            message = _("Someone has edited the case “%(id)s” meanwhile. Look at it again.")
            raise Conflict(message % {"id": case_id})
        stored = self._stored[case_id]
        restored = _edited(edit, stored) if edit.is_removed else stored
        self._note(case_id, dumped(restored), is_removed=False)

    def _put(self, case: Case, is_removed: bool = False) -> None:
        if self.latest and not is_removed:
            check_kind(self.latest, case)
        self._note(case.id, dumped(case), is_removed)

    def _note(self, case_id: str, after: str, is_removed: bool) -> None:
        edit = self.changed[case_id] = CaseEdit(
            name=self.name,
            key=case_id,
            before=dumped(self._stored[case_id]),
            after=after,
            is_removed=is_removed,
            revision=digest(after, is_removed),
            author=self.author,
            updated=timezone.now(),
        )
        if _changes_nothing(edit):
            self._edits.pop(case_id, None)
        else:
            self._edits[case_id] = edit


@contextmanager
def editing(name: str, author: Author = None) -> Iterator[NextVersion]:
    """All or nothing. Editors, uploads and saves under one name take turns at its row."""
    with transaction.atomic():
        DatasetName.objects.select_for_update().get_or_create(name=name)
        version = NextVersion(name, author)
        if version.latest and version.latest.is_draft_test:
            raise InputError(_("These cases belong to a test of a draft, and cannot be edited."))
        yield version
        undone = [key for key, edit in version.changed.items() if _changes_nothing(edit)]
        for start in range(0, len(undone), STEP):
            edits_of(name).filter(key__in=undone[start : start + STEP]).delete()
        CaseEdit.objects.bulk_create(
            [edit for edit in version.changed.values() if not _changes_nothing(edit)],
            batch_size=STEP,
            update_conflicts=True,
            unique_fields=["name", "key", "project"],
            update_fields=["before", "after", "is_removed", "revision", "author", "updated"],
        )


def _changes_nothing(edit: CaseEdit) -> bool:
    return edit.before == edit.after and not edit.is_removed


def _texts(case: Case) -> str:
    return dumped(Case(case.id, case.fields, messages=case.messages))


def _is_alike(one: Case, other: Case) -> bool:
    return _texts(one) == _texts(other)
