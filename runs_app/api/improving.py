"""The API's calls for improving a metric from its disagreements with labels."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from rubrics_app.api_input import validated

from ..datasets.cases import ids_at, position_of
from ..labelling import improving
from ..labelling.disagreements import disagreements, side_with_judge
from ..labelling.improving import Improvement
from ..models import Run
from ..pages.improving import judged_run
from ..pages.lookup import REVIEWER
from ..results.storage import at
from ..trust.cards import plain
from .labelling import (
    OBJECT,
    AcceptRequest,
    CaseChoice,
    JudgeRequest,
    PriceQuery,
)
from .serializers.datasets import CasePageQuerySerializer, page_response
from .suggestions import SuggestionSerializer


class Disagreements(APIView):
    write_permission = REVIEWER

    @extend_schema(parameters=[CasePageQuerySerializer], responses=OBJECT)
    def get(self, request: Request, pk: int, metric: str) -> Response:
        """The cases whose label is the opposite of the judge's verdict."""
        run = judged_run(pk, metric)
        query = validated(CasePageQuerySerializer, request.query_params)
        later = [each for each in disagreements(run, metric) if each > query["cursor"]]
        shown = later[: query["page_size"]]
        listed = at(run.results.all(), shown, run.rubric.index_of(metric))
        verdicts = dict(listed.values_list("position", "judged_status"))
        results = [
            {"case": key, "position": position, "verdict": verdicts[position]}
            for position, key in ids_at(run.dataset_id, shown).items()
        ]
        return page_response(request, results, shown[-1] if len(later) > len(shown) else None)

    @extend_schema(request=CaseChoice, responses={204: None})
    def post(self, request: Request, pk: int, metric: str) -> Response:
        """The judge is right: make its verdict the case's label."""
        run = judged_run(pk, metric)
        position = position_of(run.dataset, validated(CaseChoice, request.data)["case"])
        side_with_judge(run, position, metric, request.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


class Improve(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(parameters=[PriceQuery], responses=OBJECT)
    def get(self, request: Request, pk: int, metric: str) -> Response:
        """The latest proposals with their scores and, with `judge`, the price of more.

        Read it again until `latest.is_running` is false. The scoring is the runs in the
        suggestion's `result.runs`, which are cancelled like any other.
        """
        run, judge = judged_run(pk, metric), validated(PriceQuery, request.query_params)["judge"]
        latest = Improvement.latest(run, metric)
        price = judge and plain(improving.price_of_proposals(run, metric, judge))
        return Response({"price": price, "latest": latest and _improvement_data(run, latest)})

    @extend_schema(request=JudgeRequest, responses={202: SuggestionSerializer})
    def post(self, request: Request, pk: int, metric: str) -> Response:
        """Have a judge propose changes from half of the labels, and score them on the rest."""
        run, judge = judged_run(pk, metric), validated(JudgeRequest, request.data)["judge"]
        suggestion = improving.propose(run, metric, judge, request.user)
        return Response(SuggestionSerializer(suggestion).data, status.HTTP_202_ACCEPTED)


class AcceptProposal(APIView):
    write_permission = "rubrics_app.change_rubric"

    @extend_schema(request=AcceptRequest, responses={204: None})
    def post(self, request: Request, pk: int, metric: str) -> Response:
        """Put a proposal into the rubric's draft."""
        run, asked = judged_run(pk, metric), validated(AcceptRequest, request.data)
        if not (improvement := Improvement.latest(run, metric, asked["suggestion"])):
            raise Http404
        improvement.accept(run, asked["index"], request.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


def _improvement_data(run: Run, improvement: Improvement) -> dict[str, Any]:
    proposals = [
        scored.change
        | scored.outcome.as_data()
        | {"missed_canaries": scored.test.missed_canaries, "is_better": scored.is_better}
        for scored in improvement.scored()
    ]
    return {
        "suggestion": SuggestionSerializer(improvement.suggestion).data,
        "is_running": improvement.suggestion.is_open or improvement.is_running,
        "is_stale": bool(proposals) and improvement.is_stale(run),
        "proposals": proposals,
    }
