from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field, ValidationError

from ..drafts.arranging import add_metrics, arrange
from ..drafts.edits import Edit, apply_edit, set_gate
from ..drafts.forms import CASE_FIELD_PREFIX
from ..drafts.loading import rubric_node
from ..drafts.lost_text import bring_back, now
from ..drafts.publishing import merge_latest
from ..drafts.storage import editing, open_draft, stored_revision, typist_of
from ..drafts.tree import Node, Typist
from ..engine.errors import InputError
from ..engine.rubric.conditions import Levels
from ..models import Rubric
from .creating import starter_or_404
from .editor_feedback import Feedback, control, control_id
from .editor_metric import workbench_context
from .rubrics import editors_only

_FIRST_FIELD = {"rubric": "name", "metric": "key", "rule": "text"}
_PAGE_DIGITS = 16


class EditBatch(BaseModel):
    metric: str
    revision: str
    page: Annotated[int, Field(ge=0, lt=10**_PAGE_DIGITS)] = 0
    edits: list[Edit]


@editors_only
@never_cache
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    """The page and, for htmx, its workbench after one action. An open page polls `?revision`."""
    rubric = get_object_or_404(Rubric, pk=pk)
    if "revision" in request.GET:
        return JsonResponse({"revision": stored_revision(rubric)})
    typist = typist_of(request.user, _page(request))
    asked = request.POST if request.method == "POST" else request.GET
    unfolded = set(asked.get("unfolded", "").split())
    context: dict[str, Any] = {"page": typist.page}
    subject = None
    try:
        subject = _act(request, rubric, typist)
    except InputError as error:
        context["refusal"] = str(error)
    draft = open_draft(rubric)
    wanted = [subject.id if subject else "", asked.get("at", ""), asked.get("metric", "")]
    metric = _metric_to_show(draft.tree, wanted)
    context |= workbench_context(draft, metric, unfolded, typist)
    if subject:
        context["focus"] = _focus_after(request.POST["action"], subject)
    context["name"] = control(draft.tree, "name")
    if request.method == "POST":
        return render(request, "rubrics/editor.html#redraw", context)
    return render(request, "rubrics/editor.html", context)


@editors_only
@require_POST
def save(request: HttpRequest, pk: int) -> JsonResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    try:
        batch = EditBatch.model_validate_json(request.body)
        typist = typist_of(request.user, batch.page)
        with editing(rubric, request.user, typist) as draft:
            others_edited = draft.revision != batch.revision
            results = [apply_edit(draft, edit, typist)._asdict() for edit in batch.edits]
    except ValidationError:
        return JsonResponse({"refusal": _("That cannot be saved. Reload the page.")}, status=400)
    except InputError as error:
        return JsonResponse({"refusal": str(error)}, status=400)
    metric = next((each for each in draft.tree.children if each.id == batch.metric), None)
    answer = {"results": results, "revision": draft.revision, "others_edited": others_edited}
    return JsonResponse(answer | Feedback(draft, metric, typist).for_script())


def _page(request: HttpRequest) -> int:
    if request.method != "POST":
        return now()
    page = request.POST.get("page", "")
    return int(page) if page.isdecimal() and len(page) <= _PAGE_DIGITS else 0


def _act(request: HttpRequest, rubric: Rubric, typist: Typist) -> Node | None:
    action = request.POST.get("action")
    if action == "merge":
        merge_latest(rubric, request.user)
    elif action == "add-starter":
        starter = starter_or_404(request.POST.get("language", ""), request.POST.get("slug", ""))
        with editing(rubric, request.user) as draft:
            return add_metrics(draft.tree, rubric_node(starter.rubric.as_data()).children)
    elif action == "set-gate":
        try:
            levels = Levels.model_validate_json(request.POST.get("gate", ""))
        except ValidationError:
            raise InputError(_("That cannot be done here. Reload the page.")) from None
        with editing(rubric, request.user) as draft:
            return set_gate(draft.tree, request.POST.get("node", ""), levels)
    elif action in ("bring-back", "dismiss"):
        return _settle_lost_text(request, rubric, typist)
    elif action:
        with editing(rubric, request.user, typist) as draft:
            return arrange(draft.tree, action, request.POST.get("node", ""))
    return None


def _settle_lost_text(request: HttpRequest, rubric: Rubric, typist: Typist) -> Node | None:
    # With no typist given, even this person's own text is kept if the old one replaces it.
    with editing(rubric, request.user) as draft:
        wanted = request.POST.get("lost")
        lost = next((each for each in draft.lost_texts if each.id == wanted), None)
        if lost and request.POST["action"] == "bring-back":
            return bring_back(draft.tree, lost)
        if lost:
            draft.dismiss(lost, typist)
    return None


def _metric_to_show(tree: Node, wanted: list[str]) -> Node | None:
    """The first that holds something wanted: a node's id, a rule's anchor, or a metric's key."""
    holders: dict[str, Node] = {}
    for metric in tree.kept:
        anchors = [f"rule-{metric.key}-{rule.key}" for rule in metric.kept]
        ids = [path[-1].id for path in metric.paths()]
        holders |= dict.fromkeys([metric.key, *anchors, *ids], metric)
    found = (holders[name] for name in wanted if name in holders)
    return next(found, next(iter(tree.kept), None))


def _focus_after(action: str, node: Node) -> str:
    if action in ("up", "down"):
        return control_id(node, action)
    if action == "set-gate":
        return "gate-fold"
    if action == "remove":
        return control_id(node, "undo")
    return control_id(node, _FIRST_FIELD.get(node.kind, CASE_FIELD_PREFIX + "output"))
