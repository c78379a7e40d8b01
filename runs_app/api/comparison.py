from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.decorators import method_decorator
from django.utils.translation import gettext as _
from django.views.decorators.gzip import gzip_page
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from rubrics_app.api_input import validated

from ..comparison import variant_reports
from ..comparison.pairs import compare
from ..comparison.reports import WRITERS
from ..comparison.variants import variants_named
from ..models import Run
from ..pages.comparison import comparison_response
from ..pages.variants import variants_response

MOST_LISTED = 1_000


def _names() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField())


def _ends(help_text: str) -> serializers.ListField:
    return serializers.ListField(
        child=serializers.FloatField(), allow_null=True, help_text=help_text
    )


class LimitSerializer(serializers.Serializer[None]):
    limit = serializers.IntegerField(
        required=False,
        min_value=0,
        max_value=MOST_LISTED,
        help_text="In JSON, the most case ids in each list. The counts stay whole.",
    )


def _options(given: dict[str, Any]) -> dict[str, int]:
    if "limit" not in given:
        return {}
    if given["format"] != "json":
        raise serializers.ValidationError({"limit": _("Only JSON takes a limit.")})
    return {"limit": given["limit"]}


class ComparisonQuerySerializer(LimitSerializer):
    baseline = serializers.CharField(
        default="",
        allow_blank=True,
        help_text="A run's number, or KEY=VALUE. By default the run's own baseline, the pinned "
        "run or the previous run, whichever there is.",
    )
    format = serializers.ChoiceField(list(WRITERS), default="json")


class ComparisonCaveatSerializer(serializers.Serializer[None]):
    code = serializers.CharField()
    text = serializers.CharField()
    url = serializers.URLField(allow_null=True, help_text="The diff of the two rubrics.")


class MetricChangeSerializer(serializers.Serializer[None]):
    baseline_pass_rate = serializers.FloatField(allow_null=True)
    pass_rate = serializers.FloatField(allow_null=True)
    delta = serializers.FloatField(allow_null=True, help_text="On cases that both runs decided.")
    interval = _ends("The 95% interval of the delta.")
    delta_range = _ends("The delta with undecided cases at their worst and at their best.")
    p_value = serializers.FloatField(allow_null=True, help_text="Exact two-sided McNemar test.")
    significant = serializers.BooleanField(help_text="The p value is below 0.05.")
    finding = serializers.CharField(help_text="The change, in words.")
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="The number of cases of each kind."
    )
    regressed = _names()
    fixed = _names()
    undecided = _names()
    skipped = _names()


class ComparisonSerializer(serializers.Serializer[None]):
    baseline = serializers.IntegerField()
    run = serializers.IntegerField()
    url = serializers.URLField()
    caveats = ComparisonCaveatSerializer(
        many=True, help_text="What else differs, such as the rubric or the judge."
    )
    added_metrics = _names()
    removed_metrics = _names()
    baseline_figures = serializers.DictField(allow_null=True)
    figures = serializers.DictField(allow_null=True, help_text="The target's latency and cost.")
    shared_cases = serializers.IntegerField()
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="added and removed.")
    added = _names()
    removed = _names()
    metrics = serializers.DictField(child=MetricChangeSerializer())


@method_decorator(gzip_page, name="dispatch")
class ComparisonView(APIView):
    @extend_schema(
        parameters=[ComparisonQuerySerializer],
        responses={
            (200, "application/json"): ComparisonSerializer,
            (200, "text/markdown", "text/plain", "application/xml", "text/csv"): str,
        },
    )
    def get(self, request: Request, pk: int) -> StreamingHttpResponse:
        """What regressed and what was fixed since a baseline, with cases paired by id."""
        given = validated(ComparisonQuerySerializer, request.query_params)
        comparison = compare(given["baseline"], get_object_or_404(Run, pk=pk))
        return comparison_response(request, comparison, given["format"], **_options(given))


class VariantsQuerySerializer(LimitSerializer):
    run = serializers.ListField(
        child=serializers.CharField(), help_text="A run's number, or KEY=VALUE. Give two to eight."
    )
    rubric = serializers.CharField(
        default="", allow_blank=True, help_text="Its name, if several rubrics have a label."
    )
    format = serializers.ChoiceField(list(variant_reports.WRITERS), default="json")


@method_decorator(gzip_page, name="dispatch")
class VariantsView(APIView):
    @extend_schema(
        operation_id="runs_side_by_side",
        parameters=[VariantsQuerySerializer],
        responses={
            (200, "application/json"): dict,
            (200, "text/markdown", "text/plain", "text/csv"): str,
        },
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """Runs side by side: their figures, which differences are beyond chance, and the cases.

        Under `metrics.KEY`, each of `pairs` has the run `ahead` and the one `behind`, the cases
        `won` and `lost`, `p_value`, Holm's `adjusted_p_value` and `significant`.
        """
        given = validated(VariantsQuerySerializer, request.query_params)
        variants = variants_named(given["run"], given["rubric"])
        return variants_response(request, variants, given["format"], **_options(given))
