from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from rubrics_app.api_input import BodySerializer, validated
from rubrics_app.drafts.publishing import draft_definition
from rubrics_app.engine.agreement import LABELS, VERDICTS
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric

from ..comparison.gate_advice import advise
from ..datasets.cases import ids_at
from ..pages.lookup import load_run
from ..pages.trust import open_cell
from ..trust.agreement import LabelSource
from ..trust.cards import CardChoice, card_data, judged_metrics
from ..trust.draft_labels import themed_datasets
from ..trust.draft_tests import DraftTest, start_test
from ..trust.judge_report import judge_report
from ..trust.savings import tokens_saved
from ..trust.self_preference import self_preference_warnings
from .serializers.launch import DatasetField, JudgeField

OBJECT = OpenApiTypes.OBJECT


class CardQuery(serializers.Serializer[Any]):
    metric = serializers.CharField(required=False)
    judge = serializers.IntegerField(required=False, help_text="Its place in the run, from 0.")
    source = serializers.ChoiceField(
        [each.value for each in LabelSource],
        required=False,
        help_text="Imported labels alone, or those from review too. By default, the imported "
        "ones if there are enough.",
    )  # type: ignore[assignment]


class CellQuery(CardQuery):
    label = serializers.ChoiceField(LABELS, help_text="What people said.")  # type: ignore[assignment]
    verdict = serializers.ChoiceField(VERDICTS, help_text="What the judge said.")
    after = serializers.IntegerField(
        default=-1, min_value=-1, max_value=2**31 - 1, help_text="A position, from `next`."
    )


class DraftTestRequest(BodySerializer):
    judge = JudgeField(
        default=None, digits_are_an_id=True, help_text="A stored judge's id or name."
    )
    dataset = DatasetField(
        default=None,
        digits_are_an_id=True,
        help_text="The id or name of one with labels. By default, the one whose theme last became "
        "a rule.",
    )


class GateAdviceQuery(serializers.Serializer[Any]):
    metric = serializers.CharField(help_text="The key of one of the draft's metrics.")
    runs = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**31 - 1),
        help_text="Two or more runs of an unchanged bot: `runs=1&runs=2`.",
    )


class RunTrust(APIView):
    @extend_schema(parameters=[CardQuery], responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """A report card for each judged metric. Without `judge`, a panel is taken together.

        A card's `agreement` is as in the JSON report, with its `confusion` table by label and then
        verdict. `spans` is the overlap of quotes with marked characters, `false_passes` compares
        the judge's own family of models with others, and `pairs` is the agreement within a panel.
        """
        run, asked = load_run(pk), request.query_params.dict()
        keys = [asked["metric"]] if asked.get("metric") else judged_metrics(run)
        subjects = [CardChoice.parse(run, asked | {"metric": key}) for key in keys]
        return Response(
            {
                "judges": [judge["name"] for judge in run.judges],
                "self_preference": self_preference_warnings(run.dataset, run.endpoints),
                "estimated_tokens_saved": tokens_saved(run),
                "cards": [card_data(run, subject) for subject in subjects],
            }
        )


class TrustCases(APIView):
    @extend_schema(parameters=[CellQuery], responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The cases in one cell of a card's confusion table."""
        run, query = load_run(pk), validated(CellQuery, request.query_params)
        cell = open_cell(run, request.query_params, query["after"])
        ids, url = ids_at(run.dataset_id, cell.positions), request.build_absolute_uri()
        following = None if cell.after is None else replace_query_param(url, "after", cell.after)
        results = [{"position": position, "id": key} for position, key in ids.items()]
        return Response({"count": cell.total, "next": following, "results": results})


class JudgeReport(APIView):
    @extend_schema(responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """A stored judge's cards, one for each rubric, metric and dataset of its latest runs."""
        return Response(judge_report(get_object_or_404(Judge, pk=pk)))


class DraftTests(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The latest test of the draft against labels. `metrics` is empty until it has finished."""
        if not (test := DraftTest.latest(get_object_or_404(Rubric, pk=pk))):
            raise Http404
        return Response(_test_data(test))

    @extend_schema(request=DraftTestRequest, responses={202: OBJECT})
    def post(self, request: Request, pk: int) -> Response:
        """Run the draft and the published version on the reviewed cases and a dataset's labels."""
        rubric, asked = get_object_or_404(Rubric, pk=pk), validated(DraftTestRequest, request.data)
        judge = asked["judge"]
        dataset = asked["dataset"]
        if "dataset" not in request.data:
            dataset = next(iter(themed_datasets(rubric, draft_definition(rubric).by_key)), None)
        start_test(rubric, dataset, judge and judge.endpoint, request.user)
        return Response(self.get(request, pk).data, status.HTTP_202_ACCEPTED)


class GateAdviceView(APIView):
    @extend_schema(parameters=[GateAdviceQuery], responses=OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """How often each condition would have blocked these runs, and a gate that suits them.

        Each of `conditions` `held` in that many of the times that it was `tried`. This noise should
        trip the `offer` at most one time in twenty. `smallest_drop` is the fewest new failures that
        it blocks 19 times in 20, and `smallest_significant_drop` the same for `significant_drop:
        0.05`.
        """
        rubric = get_object_or_404(Rubric, pk=pk)
        query = validated(GateAdviceQuery, request.query_params)
        return Response(advise(rubric, query["metric"], query["runs"]).as_data())


def _test_data(test: DraftTest) -> dict[str, Any]:
    return {
        "draft_run": test.draft.pk,
        "published_run": test.published and test.published.pk,
        "state": (test.unfinished or test.runs)[0].state,
        "done": test.done,
        "total": test.total,
        "missed_canaries": test.missed_canaries,
        "is_stale": test.is_stale(),
        "metrics": [outcome.as_data() for outcome in test.outcomes()],
    }
