"""The API's calls that start, list, change and delete runs."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _
from drf_spectacular.utils import (
    OpenApiParameter,
    OpenApiResponse,
    extend_schema,
    extend_schema_view,
)
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from rubrics_app.api_input import validated
from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import Conflict

from ..lifecycle.delete import delete_run
from ..lifecycle.estimate import estimate
from ..lifecycle.launch import AnswersOf, start
from ..lifecycle.resume import cancel, resume, run_again, wait_for_answers
from ..models import Run
from ..pages.run_filter import RunFilter
from ..results import baselines
from .answers import AnsweringActions
from .results import OF_ONE_RUN, ReadingActions
from .serializers import runs as serializers
from .serializers.launch import BudgetSerializer, NewRunSerializer, RunPlanSerializer

KEY_HEADER = "Idempotency-Key"
KEY_PARAMETER = OpenApiParameter(
    KEY_HEADER,
    location=OpenApiParameter.HEADER,
    description="Any text, new for each run that you mean to start.",
)

ADD, CHANGE = "runs_app.add_run", "runs_app.change_run"
OF_NO_RUN: dict[str, Any] = {"detail": False, "filter_backends": [], "pagination_class": None}
STARTS_A_RUN: dict[str, Any] = {
    "parameters": [KEY_PARAMETER],
    "responses": {
        201: serializers.RunSerializer,
        200: OpenApiResponse(serializers.RunSerializer, "This request had started a run already."),
        409: OpenApiResponse(description="The key was used for a different request."),
    },
}


def earlier_run(request: Request) -> tuple[Run | None, str | None]:
    """The run that this request has started already, if any, and the key to start it under."""
    if not (given := request.headers.get(KEY_HEADER)):
        return None, None
    own = digest(request.user.pk, given)
    key = f"{own}:{_fingerprint(request)}"
    known = Run.objects.filter(request_key__startswith=own).first()
    # Answering with that run could pass off an old gate as this request's.
    if known and known.request_key != key:
        raise Conflict(_("This Idempotency-Key has been used for a different request."))
    return known, key


def _fingerprint(request: Request) -> str:
    data = dict(request.data.lists()) if isinstance(request.data, QueryDict) else request.data
    return digest(request.path, json.dumps(data, sort_keys=True, default=_file_digest))


def _file_digest(file: UploadedFile) -> Any:
    content = hashlib.sha256()
    for chunk in file.chunks():
        content.update(chunk)
    file.seek(0)
    return file.name, content.hexdigest()


@extend_schema_view(
    retrieve=extend_schema(description="Its state, gate, reasons, exit code and figures."),
    destroy=extend_schema(description="Delete it. Decisions and cached verdicts stay."),
)
class RunViewSet(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.DestroyModelMixin,
    ReadingActions,
    AnsweringActions,
):
    """Runs, the newest first."""

    queryset = (
        Run.objects.select_related("snapshot", "version", "dataset", "author", "pin")
        .prefetch_related("labels", "dataset__questions")
        .defer("tag_counts", "dataset__tags")
    )
    serializer_class = serializers.RunSerializer
    filterset_class = RunFilter
    lookup_value_converter = "int"
    write_permission: Any = {"POST": ADD, "DELETE": "runs_app.delete_run"}

    def get_queryset(self) -> QuerySet[Run]:
        runs = super().get_queryset()
        return runs.filter(is_draft_test=False) if self.action == "list" else runs

    @extend_schema(request=NewRunSerializer, **STARTS_A_RUN)
    def create(self, request: Request) -> Response:
        """Start a run. A request that is refused stores neither its rubric nor its cases.

        For a rubric, dataset, judge or target, a JSON number is an id and text is a name.
        `baseline` is a run's id or KEY=VALUE.
        """
        known, key = earlier_run(request)
        if known:
            return self._show(known)
        new_run = NewRunSerializer(data=request.data, context={"request": request})
        new_run.is_valid(raise_exception=True)
        rubric, publish = new_run.validated_data["rubric"], new_run.validated_data["publish"]
        run = start(
            rubric,
            new_run.cases,
            new_run.settings,
            publish=publish,
            author=request.user,
            in_command=new_run.validated_data["caller_answers"],
            request_key=key,
        )
        if run.in_command:
            wait_for_answers(run)
        return self._show(run, status=201)

    def perform_destroy(self, instance: Run) -> None:
        delete_run(instance, self.request.user)

    @extend_schema(request=RunPlanSerializer, responses=serializers.RunEstimateSerializer)
    @action(["POST"], **OF_NO_RUN)
    def estimate(self, request: Request) -> Response:
        """The calls, tokens and cost that a run would take. Nothing is stored or judged."""
        plan = RunPlanSerializer(data=request.data, context={"request": request})
        plan.is_valid(raise_exception=True)
        dataset = plan.validated_data["dataset"]
        dataset = dataset.run.dataset if isinstance(dataset, AnswersOf) else dataset
        return Response(asdict(estimate(plan.snapshot, dataset, plan.settings)))

    @extend_schema(
        parameters=[
            OpenApiParameter("run", required=True),
            OpenApiParameter("rubric", description="Its name, if several have the label."),
        ]
    )
    @action(**OF_NO_RUN)
    def find(self, request: Request) -> Response:
        """The run with this id or, for KEY=VALUE, the latest with that label in any state."""
        query = request.query_params
        return self._show(baselines.find_run(query.get("run", ""), query.get("rubric")))

    @extend_schema(request=None)
    @action(["POST"], **OF_ONE_RUN, write_permission=CHANGE)
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop judging. What is decided stays, and the run can be resumed."""
        return self._show(cancel(self.get_object()))

    @extend_schema(request=BudgetSerializer)
    @action(["POST"], **OF_ONE_RUN, write_permission=CHANGE)
    def resume(self, request: Request, pk: int) -> Response:
        """Finish what is pending or undecided."""
        budget = validated(BudgetSerializer, request.data)["max_cost"]
        return self._show(resume(self.get_object(), author=request.user, max_cost=budget))

    @extend_schema(request=None, **STARTS_A_RUN)
    @action(["POST"], **OF_ONE_RUN)
    def rerun(self, request: Request, pk: int) -> Response:
        """Start a run with the same rubric, cases and settings, and each judge as it is now.

        It keeps the baseline. A label is left off if a later run has it with other cases, so that
        old outputs never become a baseline.
        """
        known, key = earlier_run(request)
        if known:
            return self._show(known)
        return self._show(run_again(self.get_object(), request.user, key), status=201)

    @extend_schema(request=None)
    @action(["POST"], **OF_ONE_RUN, write_permission=CHANGE)
    def pin(self, request: Request, pk: int) -> Response:
        """Make this run its rubric's baseline."""
        baselines.pin(run := self.get_object())
        return self._show(run)

    @extend_schema(responses={204: None})
    @pin.mapping.delete
    def unpin(self, request: Request, pk: int) -> Response:
        """Leave its rubric with no pinned baseline."""
        baselines.unpin(self.get_object())
        return Response(status=204)

    @extend_schema(request=None)
    @action(["POST"], **OF_ONE_RUN, write_permission=CHANGE)
    def accept(self, request: Request, pk: int) -> Response:
        """Let its labels find this run as a baseline, though it fell short of its own."""
        baselines.accept(run := self.get_object(), request.user)
        return self._show(run)

    @extend_schema(responses={204: None})
    @accept.mapping.delete
    def withdraw_acceptance(self, request: Request, pk: int) -> Response:
        """Take that back. Runs that were launched against it keep their gates."""
        baselines.withdraw_acceptance(self.get_object())
        return Response(status=204)

    def _show(self, run: Run, status: int = 200) -> Response:
        return Response(self.get_serializer(self.get_queryset().get(pk=run.pk)).data, status)
