"""The calls that read a run: its progress, outcome, reports, results and cases."""

from dataclasses import fields
from typing import Any

from django.http import Http404, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from rubrics_app.api.rubrics import AnyAccept
from rubrics_app.api_input import validated

from ..datasets.cases import Page, find_page
from ..execution.chunks import has_live_worker
from ..models import Run, Vote
from ..pages.run_actions import report_response
from ..reports.formats import FORMATS, outcome_of
from ..reports.json_report import case_data
from ..results.explanation import ExplainedCase, explain_cases
from ..results.filters import ResultFilter
from .serializers import runs
from .serializers.datasets import CasePageQuerySerializer, messages_data, page_response

# The list's filters would otherwise narrow which run is found.
OF_ONE_RUN: dict[str, Any] = {"detail": True, "filter_backends": []}
FILTER_PARAMETERS = [
    OpenApiParameter(each.name, description=each.metadata["meaning"])
    for each in fields(ResultFilter)
]
PAGE_SIZE = 50
FINDINGS_IN_A_PAGE = 2_500


class ResultQuerySerializer(CasePageQuerySerializer):
    page_size = serializers.IntegerField(
        default=None, min_value=1, max_value=1000, help_text="50, or fewer for a large rubric."
    )
    case = serializers.CharField(default="", help_text="Only the case with this id.")


class OutcomeQuerySerializer(serializers.Serializer[Any]):
    annotations = serializers.BooleanField(
        default=False, help_text="Add the workflow commands for GitHub Actions."
    )


class ReadingActions(viewsets.GenericViewSet[Run]):
    content_negotiation_class = AnyAccept

    @extend_schema(responses=runs.RunProgressSerializer)
    @action(**OF_ONE_RUN)
    def progress(self, request: Request, pk: int) -> Response:
        """Cheap enough to ask every second."""
        run = self.get_object()
        data = {"state": run.state, "done": run.done, "total": run.total, "gate": run.gate}
        return Response(data | {"worker_live": has_live_worker(run)})

    @extend_schema(parameters=[OutcomeQuerySerializer], responses=runs.RunOutcomeSerializer)
    @action(**OF_ONE_RUN)
    def outcome(self, request: Request, pk: int) -> Response:
        """The summary and exit code that the command gives."""
        annotated = validated(OutcomeQuerySerializer, request.query_params)["annotations"]
        return Response(outcome_of(self.get_object(), annotated=annotated))

    @extend_schema(
        parameters=[OpenApiParameter("format", enum=list(FORMATS), default="json")],
        responses={(200, each.media_type): OpenApiTypes.BINARY for each in FORMATS.values()}
        | {(200, "application/json"): OpenApiTypes.OBJECT},
    )
    @action(**OF_ONE_RUN)
    def report(self, request: Request, pk: int) -> HttpResponseBase:
        """The file that the command's option of that name writes."""
        return report_response(self.get_object(), request.query_params.get("format", "json"))

    @extend_schema(
        parameters=[*FILTER_PARAMETERS, ResultQuerySerializer],
        responses=runs.CaseResultsPageSerializer,
    )
    @action(**OF_ONE_RUN)
    def results(self, request: Request, pk: int) -> Response:
        """In file order, the cases in which one result meets every condition."""
        run, asked = self.get_object(), validated(ResultQuerySerializer, request.query_params)
        wanted = ResultFilter.parse(run, request.query_params)
        if asked["case"]:
            page = _only(run, wanted, asked["case"])
        else:
            limit = asked["page_size"] or _default_page_size(run)
            page = wanted.page(run, after=asked["cursor"], limit=limit)
        found = [_results_data(run, each) for each in explain_cases(run, page.positions)]
        return page_response(request, found, page.after)

    @extend_schema(responses=runs.RunCaseSerializer)
    @action(**OF_ONE_RUN, url_path="cases/<int:position>")
    def case(self, request: Request, pk: int, position: int) -> Response:
        """A case's text and results, with every attempt that a judge made."""
        run = self.get_object()
        if position >= run.size:
            raise Http404
        [explained] = explain_cases(run, [position])
        case = explained.case
        votes = run.votes.filter(position=position).select_related("verdict").order_by("pk")
        return Response(
            _results_data(run, explained)
            | {"texts": case.fields, "tags": case.tags, "labels": case.labels}
            | {"messages": messages_data(case)}
            | {"votes": [_vote_data(run, vote) for vote in votes]}
        )


def _default_page_size(run: Run) -> int:
    """A case costs time for each rule and vote, so a page holds only so many of those."""
    findings = sum(len(metric.rules) for metric in run.rubric.metrics) * max(1, run.votes_asked)
    return max(1, min(PAGE_SIZE, FINDINGS_IN_A_PAGE // findings))


def _only(run: Run, wanted: ResultFilter, case_id: str) -> Page:
    positions = run.dataset.cases.filter(key=case_id).values("position")
    candidates = wanted.candidates(run).filter(position__in=positions)
    return find_page(run.dataset_id, candidates, text=wanted.q, limit=1)


def _results_data(run: Run, explained: ExplainedCase) -> dict[str, Any]:
    return {"position": explained.position, **case_data(run, explained)}


def _vote_data(run: Run, vote: Vote) -> dict[str, Any]:
    return {
        "metric": run.rubric.metrics[vote.metric].key,
        "judge": run.all_judges[vote.judge]["name"],
        "repeat": vote.repeat,
        "cached": vote.cached,
        "retired": vote.retired_by_id is not None,
        **vote.verdict.verdict.model_dump(mode="json"),
    }
