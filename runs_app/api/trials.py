"""The API's calls that try a draft on a case, or on its own examples and canaries."""

from typing import Any

import orjson
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from rubrics_app.api_input import BodySerializer, validated
from rubrics_app.drafts.storage import open_draft
from rubrics_app.engine.case import Case
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.models import Rubric

from ..datasets.reading.parsing import CaseParser
from ..datasets.reading.records import Options, Place, Record
from ..execution.trials import ShownTrial, draft_metrics, try_metrics, try_samples
from ..pages.trials import checked_size
from .serializers.launch import JudgeField


class CaseField(serializers.DictField):
    def to_internal_value(self, data: Any) -> Any:
        record = Record(Place("case", 1), super().to_internal_value(data))
        case: Case = CaseParser(Options("case.json")).answered_case(record)
        return checked_size(case)


class TrialSerializer(BodySerializer):
    judge = JudgeField(default=None, help_text="A stored judge's id or name, for rules in words.")
    metric = serializers.CharField(
        default=None, help_text="One metric's key. The others may then be unfinished."
    )


class CaseTrialSerializer(TrialSerializer):
    case = CaseField(help_text="As a line of a JSON Lines file would give it.")


class TrialQuoteSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    kind = serializers.CharField(help_text="violation, proof or source.")
    field = serializers.CharField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()
    text = serializers.CharField()


class TrialResultSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    final_status = serializers.CharField()
    score = serializers.IntegerField(allow_null=True)
    judge_rationale = serializers.CharField()
    fired = serializers.ListField(
        child=serializers.CharField(), help_text="The keys of the rules that fired."
    )
    quotes = TrialQuoteSerializer(many=True)
    attempts = serializers.ListField(child=serializers.DictField())
    messages = serializers.ListField(child=serializers.DictField(), help_text="The prompt sent.")
    schema = serializers.DictField(allow_null=True, help_text="The JSON schema sent with it.")


class SampleResultSerializer(TrialResultSerializer):
    kind = serializers.CharField(help_text="example or canary.")
    rule = serializers.CharField()
    case = serializers.DictField()
    should_fire = serializers.BooleanField()
    as_stated = serializers.BooleanField(
        allow_null=True, help_text="Its rule did as it states. Null if it is undecided."
    )


class CaseTrial(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(request=CaseTrialSerializer, responses=TrialResultSerializer(many=True))
    def post(self, request: Request, pk: int) -> Response:
        """Run the draft on one case, as a run would. Nothing is stored."""
        given = validated(CaseTrialSerializer, request.data)
        results = try_metrics(request, *_judge_and_metrics(pk, given), given["case"])
        return Response(list(map(_result_data, results)))


class SampleTrial(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(request=TrialSerializer, responses=SampleResultSerializer(many=True))
    def post(self, request: Request, pk: int) -> Response:
        """Run the draft's examples and canaries. An example is left out of its own prompt."""
        endpoint, metrics = _judge_and_metrics(pk, validated(TrialSerializer, request.data))
        results = (
            result for metric in metrics for result in try_samples(request, endpoint, metric)
        )
        return Response(list(map(_result_data, results)))


def _judge_and_metrics(pk: int, given: dict[str, Any]) -> tuple[Endpoint | None, list[Metric]]:
    tree = open_draft(get_object_or_404(Rubric, pk=pk)).tree
    return given["judge"] and given["judge"].endpoint, draft_metrics(tree, given["metric"])


def _result_data(result: ShownTrial) -> dict[str, Any]:
    trial, explanation = result.trial, result.trial.explanation
    data = {
        "metric": result.metric.key,
        "final_status": trial.outcome.status,
        "score": trial.outcome.score,
        "judge_rationale": explanation.rationale,
        "fired": [step.rule.key for step in explanation.steps if step.state == "fired"],
        "quotes": [
            {"rule": rule, "kind": kind, "field": field, "start": start, "end": end}
            | {"text": explanation.case.text(field)[start:end]}
            for field, (start, end), kind, _metric, rule in explanation.marks()
        ],
        "attempts": trial.verdict.model_dump(mode="json")["attempts"] if trial.verdict else [],
        "messages": trial.messages,
        "schema": orjson.loads(trial.schema) if trial.schema else None,
    }
    if sample := result.sample:
        data |= {"kind": sample.kind, "rule": sample.rule, "case": sample.case.fields}
        data |= {"should_fire": sample.should_fire, "as_stated": result.as_stated}
    return data
