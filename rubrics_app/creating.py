"""The ways in which a rubric comes to be, and goes out of sight."""

from django.db import transaction
from django.utils.translation import gettext as _

from .drafts.storage import editing, open_draft
from .engine import rubric as engine
from .models import Rubric
from .naming import claim_name
from .versions import Author, publish_snapshot, snapshot_of


@transaction.atomic
def create_rubric(
    name: str, author: Author, definition: engine.Rubric | None = None, note: str = ""
) -> Rubric:
    """A definition becomes version 1. Without one, there is only an empty draft."""
    rubric = Rubric()
    claim_name(rubric, name)
    if definition:
        renamed = engine.Rubric(name=rubric.name, metrics=definition.metrics)
        publish_snapshot(snapshot_of(rubric, renamed), author, note)
    return rubric


@transaction.atomic
def duplicate(original: Rubric, name: str, author: Author) -> Rubric:
    """Copy the latest version or, if there is none yet, the draft."""
    if latest := original.latest_version():
        note = _("Copied from “%(name)s”, version %(number)d.")
        note %= {"name": original.name, "number": latest.number}
        return create_rubric(name, author, latest.snapshot.definition, note)
    rubric = create_rubric(name, author)
    with editing(rubric, author) as draft:
        draft.tree.children = open_draft(original).tree.copy().children
    return rubric


def set_archived(rubric: Rubric, archived: bool) -> None:
    rubric.archived = archived
    rubric.save(update_fields=["archived"])
