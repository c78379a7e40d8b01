"""The API's calls by which a judge drafts rules from a policy, or mends one."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from rubrics_app.api_input import BodySerializer, validated
from rubrics_app.drafts.storage import open_draft, stored_revision
from rubrics_app.engine.proposals.policy import clean_policy
from rubrics_app.models import Rubric

from ..execution import proposals
from ..models import Suggestion
from .serializers.launch import JudgeField
from .suggestions import PriceSerializer, SuggestionSerializer

_ANSWERS = {200: PriceSerializer, 202: SuggestionSerializer}


class AskingSerializer(BodySerializer):
    judge = JudgeField(help_text="A stored judge's id or name.")
    estimate = serializers.BooleanField(default=False, help_text="Only give the price.")


class PolicySerializer(AskingSerializer):
    policy = serializers.CharField(trim_whitespace=False)


class FixSerializer(AskingSerializer):
    metric = serializers.CharField()
    rule = serializers.CharField()


class AcceptanceSerializer(BodySerializer):
    suggestion = serializers.IntegerField(min_value=1, max_value=2**62)
    numbers = serializers.ListField(
        child=serializers.IntegerField(),
        default=None,
        help_text="Of a policy's proposals. All of them by default.",
    )


class AcceptedSerializer(serializers.Serializer[Any]):
    revision = serializers.CharField(help_text="The draft's.")


class FromPolicy(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(request=PolicySerializer, responses=_ANSWERS)
    def post(self, request: Request) -> Response:
        """Have a judge propose rules. The result has `proposals`, `left_out` and `gaps`."""
        given = validated(PolicySerializer, request.data)
        policy, judge = clean_policy(given["policy"]), given["judge"]
        if given["estimate"]:
            return Response(proposals.price_of_drafting(judge.endpoint, policy)._asdict())
        started = proposals.start_drafting(None, policy, judge, request.user)
        return Response(SuggestionSerializer(started).data, status=202)


class FixRule(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(request=FixSerializer, responses=_ANSWERS)
    def post(self, request: Request, pk: int) -> Response:
        """Have a judge mend a rule that draws lint. The result has `rules` and `dropped`."""
        rubric, given = get_object_or_404(Rubric, pk=pk), validated(FixSerializer, request.data)
        fix = proposals.fix_of(open_draft(rubric).tree.child(given["metric"]), given["rule"])
        if given["estimate"]:
            return Response(proposals.price_of_fix(given["judge"].endpoint, fix)._asdict())
        started = proposals.start_fix(rubric, fix, given["judge"], request.user)
        return Response(SuggestionSerializer(started).data, status=202)


class Accept(APIView):
    write_permission = "rubrics_app.change_rubric"

    @extend_schema(request=AcceptanceSerializer, responses=AcceptedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Put a suggestion's rules into the draft. Repeating the call changes nothing."""
        rubric = get_object_or_404(Rubric, pk=pk)
        given = validated(AcceptanceSerializer, request.data)
        suggestion = get_object_or_404(Suggestion, pk=given["suggestion"])
        proposals.accept(rubric, suggestion, given["numbers"], request.user)
        return Response({"revision": stored_revision(rubric)})
