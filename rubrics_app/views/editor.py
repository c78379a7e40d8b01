from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from pydantic import BaseModel, ValidationError

from ..drafts.arranging import add_metrics, arrange
from ..drafts.edits import Edit, apply_edit
from ..drafts.forms import CASE_FIELD_PREFIX
from ..drafts.loading import rubric_node
from ..drafts.publishing import merge_latest
from ..drafts.storage import editing, open_draft
from ..drafts.tree import Node
from ..engine.errors import InputError
from ..models import Rubric
from .access import editors_only
from .controls import control, control_id
from .creating import starter_or_404
from .feedback import Feedback
from .workbench import workbench_context

_FIRST_FIELD = {"metric": "key", "rule": "text"}


class Batch(BaseModel):
    metric: str
    revision: str
    edits: list[Edit]


@editors_only
@never_cache
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    """The page and, for htmx, its workbench after one action."""
    rubric = get_object_or_404(Rubric, pk=pk)
    asked = request.POST if request.method == "POST" else request.GET
    unfolded = set(asked.get("unfolded", "").split())
    context: dict[str, Any] = {}
    subject = None
    try:
        subject = _act(request, rubric)
    except InputError as error:
        context["refusal"] = str(error)
    draft = open_draft(rubric)
    wanted = [subject.id if subject else "", asked.get("at", ""), asked.get("metric", "")]
    metric = _metric_to_show(draft.tree, wanted)
    context |= workbench_context(draft, metric, unfolded)
    if subject:
        context["focus"] = _focus_after(request.POST["action"], subject)
    if request.method == "POST":
        return render(request, "rubrics/_workbench.html", context)
    return render(request, "rubrics/editor.html", context | {"name": control(draft.tree, "name")})


@editors_only
@require_POST
def save(request: HttpRequest, pk: int) -> JsonResponse:
    rubric = get_object_or_404(Rubric, pk=pk)
    try:
        batch = Batch.model_validate_json(request.body)
        with editing(rubric, request.user) as draft:
            others_edited = draft.revision != batch.revision
            results = [apply_edit(draft.tree, edit)._asdict() for edit in batch.edits]
    except ValidationError:
        return JsonResponse({"refusal": _("That cannot be saved. Reload the page.")}, status=400)
    except InputError as error:
        return JsonResponse({"refusal": str(error)}, status=400)
    metric = next((each for each in draft.tree.children if each.id == batch.metric), None)
    answer = {"results": results, "revision": draft.revision, "others_edited": others_edited}
    return JsonResponse(answer | Feedback(draft, metric).for_script())


def _act(request: HttpRequest, rubric: Rubric) -> Node | None:
    action = request.POST.get("action")
    if action == "merge":
        merge_latest(rubric, request.user)
    elif action == "add-starter":
        starter = starter_or_404(request.POST.get("language", ""), request.POST.get("slug", ""))
        with editing(rubric, request.user) as draft:
            return add_metrics(draft.tree, rubric_node(starter.rubric.as_data()).children)
    elif action:
        with editing(rubric, request.user) as draft:
            return arrange(draft.tree, action, request.POST.get("node", ""))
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
    if action == "remove":
        return control_id(node, "undo")
    return control_id(node, _FIRST_FIELD.get(node.kind, CASE_FIELD_PREFIX + "output"))
