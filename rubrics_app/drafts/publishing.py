"""Moving work between a draft and the rubric's snapshots."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from ..engine.errors import Conflict, InputError
from ..engine.rubric import model as engine
from ..models import Rubric, Snapshot, Version
from ..naming import claim_name
from ..versions import Author, publish_snapshot, snapshot_of
from .loading import rubric_node
from .merging import is_same, merge, replace_tree
from .reading import DraftProblem, Reader, name_place
from .storage import OpenDraft, editing, lock_draft, open_draft
from .tree import Node


def draft_definition(rubric: Rubric) -> engine.Rubric:
    """Raises InputError, naming the first problem, if the draft is not yet a valid rubric."""
    return definition_of(open_draft(rubric).tree)


def draft_snapshot(rubric: Rubric) -> Snapshot:
    """The draft as something to run. It is not published."""
    return snapshot_of(rubric, draft_definition(rubric))


def definition_of(tree: Node) -> engine.Rubric:
    reader = Reader()
    reader.rubric(tree)
    if reader.definition is None:
        raise unfinished(tree, reader.problems[0])
    return reader.definition


def metric_definition(tree: Node, metric: Node) -> engine.Metric:
    """One metric can be tried while the others are unfinished."""
    reader = Reader()
    reader.metric(metric)
    if reader.problems:
        raise unfinished(tree, reader.problems[0])
    return reader.metrics[metric.id].definition


def unfinished(tree: Node, problem: DraftProblem) -> InputError:
    return InputError(
        _("The draft is not finished. %(place)s: %(problem)s")
        % {"place": name_place(tree, problem.node, problem.field), "problem": problem.message}
    )


@transaction.atomic
def publish(
    rubric: Rubric, author: Author, note: str, *, revision: str | None, overwrite: bool = False
) -> Version:
    draft = lock_draft(rubric)
    if revision not in (None, draft.revision):
        same_request = rubric.versions.filter(draft_revision=revision, author=author, note=note)
        if revision and (version := same_request.first()):
            return version
        raise Conflict(_("The rubric changed after you reviewed it. Review it again."))
    if draft.is_behind and not overwrite:
        raise Conflict(
            _("A newer version was published under this draft. Merge it, or agree to replace it.")
        )
    definition = definition_of(draft.tree)
    claim_name(rubric, definition.name)
    version = publish_snapshot(snapshot_of(rubric, definition), author, note, draft.revision)
    draft.become(version)
    return version


@transaction.atomic
def replace_draft(
    rubric: Rubric, data: dict[str, Any], author: Author, *, revision: str | None
) -> OpenDraft:
    """Unpublished work is replaced only for someone who names the revision that holds it."""
    draft = lock_draft(rubric)
    tree = rubric_node(data)
    if revision != draft.revision and (revision or draft.row.edited):
        if not draft.is_behind and is_same(draft.tree, data["name"], tree.children):
            return draft  # As after the same request, so there is nothing to lose.
        raise Conflict(_("The draft has changes that this would replace. Review them first."))
    draft.tree = replace_tree(draft.tree, tree)
    draft.row.base = draft.latest
    draft.save_edit(author)
    return draft


def restore(snapshot: Snapshot, author: Author, *, revision: str | None) -> OpenDraft:
    data = snapshot.data | {"name": snapshot.rubric.name}
    return replace_draft(snapshot.rubric, data, author, revision=revision)


def merge_latest(rubric: Rubric, author: Author) -> OpenDraft:
    """Bring in what was published under the draft. Where both changed a field, the draft holds."""
    with editing(rubric, author) as draft:
        if draft.latest and draft.is_behind:
            base = rubric_node(draft.row.base.snapshot.data) if draft.row.base else Node("rubric")
            draft.tree = merge(draft.tree, base, rubric_node(draft.latest.snapshot.data))
            draft.row.base = draft.latest
            draft.save_edit(author)
    return draft
