"""Opening and saving a rubric's one shared draft."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import orjson
from django.db import transaction
from django.utils.translation import gettext as _

from ..engine.errors import InputError
from ..models import Draft, Rubric, Version
from ..versions import Author
from .arranging import add_blank
from .loading import metric_node, rubric_node
from .merging import is_same, replace
from .tree import Node

MAX_DRAFT_MEGABYTES = 4


@dataclass
class OpenDraft:
    row: Draft
    tree: Node
    latest: Version | None

    @property
    def is_behind(self) -> bool:
        """A version was published after this draft was begun."""
        return self.latest is not None and self.row.base_id != self.latest.pk

    @property
    def revision(self) -> str:
        """Changes with the draft, and with the version that publishing it would replace."""
        return f"{self.latest.number if self.latest else 0}.{self.row.revision}"

    def become(self, version: Version) -> None:
        self.tree = replace(self.tree, rubric_node(version.snapshot.data))
        self.tree.values["name"] = self.row.rubric.name
        self.row.base = self.latest = version
        self.row.edited = False
        self.save()

    def save_edit(self, author: Author) -> None:
        """A draft that was changed back to the version that it began from is no longer edited."""
        base = self.row.base if self.is_behind else self.latest
        self.row.editor = author
        self.row.edited = base is None or not is_same(
            self.tree, self.row.rubric.name, map(metric_node, base.snapshot.data["metrics"])
        )
        self.save()

    def save(self) -> None:
        content = orjson.dumps(self.tree)
        if len(content) > MAX_DRAFT_MEGABYTES * 2**20:
            raise InputError(
                _("A draft holds at most %(most)d MB. Shorten the text.")
                % {"most": MAX_DRAFT_MEGABYTES}
            )
        self.row.content = content.decode()
        self.row.revision += 1
        self.row.save()


def open_draft(rubric: Rubric) -> OpenDraft:
    """To read. A draft that nobody has edited follows the latest version."""
    draft = _load(rubric)
    if _needs_refresh(draft):
        with transaction.atomic():
            draft = lock_draft(rubric)
    return draft


def lock_draft(rubric: Rubric) -> OpenDraft:
    """Nobody else can edit or publish this rubric until the caller's transaction ends."""
    rubric.refresh_from_db(from_queryset=Rubric.objects.select_for_update())
    draft = _load(rubric)
    if _needs_refresh(draft):
        if draft.latest:
            draft.become(draft.latest)
        else:
            add_blank(draft.tree, "metric")
            draft.save()
    return draft


@contextmanager
def editing(rubric: Rubric, author: Author) -> Iterator[OpenDraft]:
    with transaction.atomic():
        draft = lock_draft(rubric)
        yield draft
        if orjson.dumps(draft.tree).decode() != draft.row.content:
            draft.save_edit(author)


def _load(rubric: Rubric) -> OpenDraft:
    row = Draft.objects.select_related("editor").filter(rubric=rubric).first() or Draft()
    row.rubric = rubric
    blank = Node("rubric", {"name": rubric.name})
    tree = Node.from_json(orjson.loads(row.content)) if row.content else blank
    return OpenDraft(row, tree, rubric.latest_version())


def _needs_refresh(draft: OpenDraft) -> bool:
    return not draft.row.content or (draft.is_behind and not draft.row.edited)
