"""The API's calls that follow and cancel a judge's work on a suggestion."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ..execution.suggestions import cancel
from ..models import Suggestion


class PriceSerializer(serializers.Serializer[Any]):
    calls = serializers.IntegerField(help_text="Without retries.")
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="Null if the judge has no prices.")


class SuggestionSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    state = serializers.CharField(help_text="waiting, running, done, failed or cancelled.")
    progress = serializers.CharField(help_text="What it is doing, in words.")
    error = serializers.CharField()
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    result = serializers.JSONField(allow_null=True, help_text="Null until it is done.")


class SuggestionView(APIView):
    @extend_schema(responses=SuggestionSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Ask again until `state` is neither waiting nor running."""
        return Response(SuggestionSerializer(get_object_or_404(Suggestion, pk=pk)).data)


class Cancel(APIView):
    write_permission = "runs_app.add_run"

    @extend_schema(request=None, responses=SuggestionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Stop the judge's calls. A suggestion that has ended stays as it is."""
        suggestion = get_object_or_404(Suggestion, pk=pk)
        cancel(suggestion)
        return Response(SuggestionSerializer(suggestion).data)
