from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..api_input import validated
from ..models import Rubric, Snapshot, Version
from ..pages.rubrics import yaml_download
from . import serializers
from .rubrics import YAML_FILE, EditorsWrite, diff_response


@extend_schema_view(
    retrieve=extend_schema(description="One version, with its definition."),
)
class VersionViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, EditorsWrite):
    """A rubric's published versions, newest first."""

    queryset = Version.objects.select_related("author")
    lookup_field = "number"

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(rubric=get_object_or_404(Rubric, pk=self.kwargs["rubric_id"]))

    def get_serializer_class(self) -> type[serializers.VersionSerializer]:
        return (
            serializers.VersionSerializer
            if self.action == "list"
            else serializers.FullVersionSerializer
        )

    @extend_schema(responses=YAML_FILE)
    @action(detail=True)
    def export(self, request: Request, rubric_id: str, number: str) -> HttpResponse:
        """The version as YAML."""
        return yaml_download(self.get_object().snapshot.data)


class SnapshotViewSet(mixins.RetrieveModelMixin, EditorsWrite):
    """The exact rubric that a run used, published or not."""

    queryset = Snapshot.objects.all()
    serializer_class = serializers.SnapshotSerializer
    pagination_class = None

    @extend_schema(responses=YAML_FILE)
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponse:
        """The snapshot as YAML."""
        return yaml_download(self.get_object().data)

    @extend_schema(
        parameters=[serializers.SidesSerializer],
        responses=serializers.RubricChangeSerializer(many=True),
    )
    @action(detail=False)
    def diff(self, request: Request) -> Response:
        """What changed from snapshot `a` to snapshot `b`."""
        ids = validated(serializers.SidesSerializer, request.query_params).values()
        return diff_response(*(get_object_or_404(Snapshot, pk=pk) for pk in ids))
