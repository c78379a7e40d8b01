from typing import Any

from django.utils.translation import gettext as _
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from rubrics_app.api_input import validated
from rubrics_app.engine.case import Span
from rubrics_app.engine.errors import Conflict, InputError

from ..datasets.cases import position_of
from ..models import Action, Decision, Run
from ..pages.lookup import REVIEWER, result_or_404, run_or_404
from ..reports.json_report import result_data
from ..results.explanation import ExplainedResult
from ..reviews.deciding import Choice, Pick, confirm_all, decide, stamp
from ..reviews.decision_panel import decided_elsewhere
from ..reviews.locked_result import metric_index
from ..reviews.queue import START, Item, Queue
from ..reviews.sampling import LARGEST_SAMPLE
from .serializers import reviews

Data = dict[str, Any]


class DecisionFilter(filters.FilterSet):
    case = filters.CharFilter("case_key")

    class Meta:
        model = Decision
        fields = ["metric", "action", "sampled"]


class ReviewViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Decision]):
    """The decisions that were made in a run, the newest first. They are only ever added."""

    queryset = Decision.objects.none()
    serializer_class = reviews.DecisionSerializer
    filterset_class = DecisionFilter
    write_permission = REVIEWER

    def get_queryset(self) -> Any:
        return run_or_404(self.kwargs["id"]).decisions.select_related("author")

    @extend_schema(
        request=reviews.ReviewSerializer,
        responses={
            201: reviews.ReviewAnswerSerializer,
            409: OpenApiResponse(
                description="The result has changed since `seen`, or was `decided_elsewhere`."
            ),
        },
    )
    def create(self, request: Request, id: int) -> Response:
        """Confirm, overturn or invalidate a result, or undo the decision on it."""
        run, given = run_or_404(id), validated(reviews.ReviewSerializer, request.data)
        position, metric = position_of(run.dataset, given["case"]), given["metric"]
        answer: Data
        try:
            decision = decide(run, position, metric, _choice(run, position, given), request.user)
            status = 201
            answer = {"decision": _decision_data(decision)}
            answer["replaced"] = _decision_data(decision.replaced)
        except Conflict as conflict:
            status, answer = 409, {"detail": str(conflict)}
        run = run_or_404(id)
        result = result_or_404(run, position, metric)
        now = _result_data(result, *decided_elsewhere([result]))
        return Response({**answer, **now, **_gate_data(run)}, status)

    @extend_schema(request=reviews.BulkConfirmSerializer, responses=reviews.BulkAnswerSerializer)
    @action(["POST"], detail=False)
    def confirm(self, request: Request, id: int) -> Response:
        """Confirm many results. Those that have changed or are undecided are listed as refused."""
        run, given = run_or_404(id), validated(reviews.BulkConfirmSerializer, request.data)
        cases = {
            Pick(position_of(run.dataset, each["case"]), each["metric"], each["seen"]): each["case"]
            for each in given["results"]
        }
        refused = [
            {"case": cases[pick], "metric": pick.metric, "detail": why}
            for pick, why in confirm_all(run, list(cases), given["note"], request.user).items()
        ]
        answer = {"confirmed": len(cases) - len(refused), "refused": refused}
        return Response({**answer, **_gate_data(run_or_404(id))})

    @extend_schema(parameters=[reviews.QueueQuerySerializer], responses=reviews.QueuePageSerializer)
    @action(["GET"], detail=False)
    def queue(self, request: Request, id: int) -> Response:
        """What is left to review: blocking failures, doubts, other failures, sampled passes."""
        run = run_or_404(id)
        asked = validated(reviews.QueueQuerySerializer, request.query_params)
        queue, size = Queue(run, asked["metric"], asked["sample"]), asked["page_size"]
        items = queue.items(Item.parse(asked["after"]) if asked["after"] else START, size + 1)
        url = request.build_absolute_uri()
        more = replace_query_param(url, "after", items[size - 1].key) if items[size:] else None
        left = {tier.name.lower(): count for tier, count in queue.left_by_tier.items()}
        explained = queue.explained(items[:size])
        elsewhere = decided_elsewhere([result for _item, result in explained])
        results = [
            _item_data(*pair, other) for pair, other in zip(explained, elsewhere, strict=True)
        ]
        return Response({"left": left, "next": more, "results": results})


def _choice(run: Run, position: int, given: Data) -> Choice:
    sampled = False
    if given["item"]:
        item = Item.parse(given["item"])
        if (item.position, item.metric) != (position, metric_index(run, given["metric"])):
            raise InputError(_("That item of the queue is another result."))
        sampled = Queue(run, sample_size=LARGEST_SAMPLE).is_sampled(item)
    return Choice(
        Action(given["action"]),
        given["note"],
        given["status"].upper(),
        given["rule"],
        given["reason"],
        Span(**given["evidence"]) if given.get("evidence") else None,
        sampled,
        given["seen"],
    )


def _decision_data(decision: Decision | None) -> Data | None:
    return reviews.DecisionSerializer(decision).data if decision else None


def _result_data(result: ExplainedResult, elsewhere: Decision | None) -> Data:
    return {
        "result": result_data(result),
        "decided_elsewhere": _decision_data(elsewhere),
        "seen": stamp(result.row, elsewhere),
    }


def _item_data(item: Item, result: ExplainedResult, elsewhere: Decision | None) -> Data:
    case, metric = result.explanation.case, result.metric
    turns = ["conversation"] if metric.shows_turns else []
    return {
        "item": item.key,
        "tier": item.tier.name.lower(),
        "case": case.id,
        "metric": metric.key,
        "texts": {name: case.text(name) for name in (*metric.columns_read, *turns, "output")},
        **_result_data(result, elsewhere),
    }


def _gate_data(run: Run) -> Data:
    gate_result, before = run.gate_result(), run.gate_result(before_review=True)
    return {
        "gate": gate_result.level,
        "reasons": gate_result.sentences,
        "gate_before_review": before.level,
    }
