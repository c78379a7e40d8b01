"""Opening and saving a rubric's one shared draft."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import orjson
from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from ..engine.errors import InputError
from ..models import Draft, Rubric, Version
from ..versions import Author
from .arranging import add_blank
from .loading import metric_node, rubric_node
from .lost_text import FieldName, LostText, find_lost, now, still_lost
from .merging import is_same, replace_tree
from .tree import Node, Typist

MAX_DRAFT_MEGABYTES = 4
MAX_LOST_TEXTS = 20


@dataclass
class OpenDraft:
    row: Draft
    tree: Node
    latest: Version | None
    typed_over: set[FieldName] = field(default_factory=set)
    """Fields that this change edits in the ordinary way, with their text in view."""

    @cached_property
    def lost_texts(self) -> list[LostText]:
        """The newest first."""
        return [LostText.from_json(each) for each in orjson.loads(self.row.lost_text or "[]")]

    @property
    def version_number(self) -> int:
        return self.latest.number if self.latest else 0

    @property
    def is_behind(self) -> bool:
        """A version was published after this draft was begun."""
        return self.latest is not None and self.row.base_id != self.latest.pk

    @property
    def revision(self) -> str:
        """Changes with the draft, and with the version that publishing it would replace."""
        return f"{self.version_number}.{self.row.revision}"

    def become(self, version: Version) -> None:
        self.tree = replace_tree(self.tree, rubric_node(version.snapshot.data))
        self.tree.values["name"] = self.row.rubric.name
        self.row.base = self.latest = version
        self.row.edited = False
        self.save()

    def save_edit(self, author: Author, typist: Typist | None = None) -> None:
        """A draft that was changed back to the version that it began from is no longer edited."""
        self._keep_lost_text(typist or typist_of(author))
        base = self.row.base if self.is_behind else self.latest
        self.row.editor = author
        self.row.edited = base is None or not is_same(
            self.tree, self.row.rubric.name, map(metric_node, base.snapshot.data["metrics"])
        )
        self.save()

    def dismiss(self, lost: LostText, reader: Typist) -> None:
        lost.dismissed_by += [reader.name, reader.page]
        self.row.lost_text = orjson.dumps(self.lost_texts).decode()
        self.row.save(update_fields=["lost_text"])

    def _keep_lost_text(self, typist: Typist) -> None:
        before = Node.from_json(orjson.loads(self.row.content))
        newer = find_lost(before, self.tree, typist, self.typed_over, self.version_number)
        kept = [*newer, *still_lost(self.lost_texts, newer, self.tree)][:MAX_LOST_TEXTS]
        while len(kept) > 1 and len(orjson.dumps(kept)) > MAX_DRAFT_MEGABYTES * 2**20:
            kept.pop()
        self.lost_texts = kept
        self.row.lost_text = orjson.dumps(kept).decode()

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


def typist_of(author: Author, page: int = 0) -> Typist:
    return Typist(author.get_username() if author else "", page, now())


def stored_revision(rubric: Rubric) -> str:
    """`OpenDraft.revision`, without reading the draft."""
    found = Rubric.objects.filter(pk=rubric.pk).aggregate(
        version=Max("versions__number", default=0), edit=Max("draft__revision", default=0)
    )
    return "{version}.{edit}".format_map(found)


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
def editing(rubric: Rubric, author: Author, typist: Typist | None = None) -> Iterator[OpenDraft]:
    with transaction.atomic():
        draft = lock_draft(rubric)
        yield draft
        if orjson.dumps(draft.tree).decode() != draft.row.content:
            draft.save_edit(author, typist)


def _load(rubric: Rubric) -> OpenDraft:
    row = Draft.objects.select_related("editor").filter(rubric=rubric).first() or Draft()
    row.rubric = rubric
    blank = Node("rubric", {"name": rubric.name})
    tree = Node.from_json(orjson.loads(row.content)) if row.content else blank
    return OpenDraft(row, tree, rubric.latest_version())


def _needs_refresh(draft: OpenDraft) -> bool:
    return not draft.row.content or (draft.is_behind and not draft.row.edited)
