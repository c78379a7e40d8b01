"""The API's calls on a rubric and its draft."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from .. import creating
from ..api_input import validated
from ..diffs import changes_between
from ..drafts import publishing
from ..drafts.storage import open_draft
from ..engine.lint import lint
from ..models import Rubric, Snapshot
from ..pages.rubrics import EDIT_PERMISSION, yaml_download
from ..starters import starters
from ..versions import latest_snapshot, store
from . import serializers
from .serializers import RubricChangeSerializer

YAML_FILE = {(200, "application/yaml"): OpenApiTypes.OBJECT}
UNPAGED: dict[str, Any] = {"pagination_class": None, "filter_backends": []}


class AnyAccept(DefaultContentNegotiation):
    """An export is YAML whatever the client says it accepts."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class EditorsWrite(GenericViewSet[Any]):
    write_permission = EDIT_PERMISSION
    lookup_value_regex = "[0-9]+"
    content_negotiation_class = AnyAccept


def diff_response(before: Snapshot, after: Snapshot) -> Response:
    changes = changes_between(before.data, after.data)
    return Response(RubricChangeSerializer(changes, many=True).data)


class DraftActions(EditorsWrite):
    """A call that would replace work which the caller has not seen answers 409."""

    @extend_schema(responses=serializers.DraftSerializer)
    @action(detail=True)
    def draft(self, request: Request, pk: str) -> Response:
        """The rubric's shared draft, with whatever keeps it from being published."""
        return Response(serializers.DraftSerializer(open_draft(self.get_object())).data)

    @extend_schema(request=serializers.NewDraftSerializer, responses=serializers.DraftSerializer)
    @draft.mapping.put
    def replace_draft(self, request: Request, pk: str) -> Response:
        """Replace the draft. If it has unpublished changes, `revision` is needed.

        The answer is 409 if it would replace work that you have not read.
        """
        rubric, given = self.get_object(), validated(serializers.NewDraftSerializer, request.data)
        draft = publishing.replace_draft(
            rubric, given["definition"].as_data(), request.user, revision=given["revision"]
        )
        return Response(serializers.DraftSerializer(draft).data)

    @extend_schema(request=None, responses=serializers.DraftSerializer)
    @action(detail=True, methods=["post"], url_path="draft/merge")
    def merge(self, request: Request, pk: str) -> Response:
        """Bring in what was published under the draft.

        Where both changed one field, the draft's value stays.
        """
        draft = publishing.merge_latest(self.get_object(), request.user)
        return Response(serializers.DraftSerializer(draft).data)

    @extend_schema(
        request=serializers.PublishDraftSerializer, responses=serializers.FullVersionSerializer
    )
    @action(detail=True, methods=["post"])
    def publish(self, request: Request, pk: str) -> Response:
        """Publish the draft. One that equals the latest version makes no new one.

        The answer is 409 if the draft has changed since `revision`, or if a version was published
        under it and `overwrite` is not set. The same `revision` again gives the same version.
        """
        given = validated(serializers.PublishDraftSerializer, request.data)
        version = publishing.publish(self.get_object(), request.user, **given)
        return Response(serializers.FullVersionSerializer(version).data)

    @extend_schema(request=serializers.RestoreSerializer, responses=serializers.DraftSerializer)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Make a version the draft. If that has unpublished changes, `revision` is needed."""
        given = validated(serializers.RestoreSerializer, request.data)
        version = get_object_or_404(self.get_object().versions, number=given["version"])
        draft = publishing.restore(version.snapshot, request.user, revision=given["revision"])
        return Response(serializers.DraftSerializer(draft).data)


@extend_schema_view(
    list=extend_schema(description="The project's rubrics."),
    retrieve=extend_schema(
        description="Its name and state. Its rules are in its versions and its draft."
    ),
)
class RubricViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, DraftActions):
    queryset = Rubric.objects.with_state()
    serializer_class = serializers.RubricSerializer
    filterset_fields = ["name", "archived"]

    @extend_schema(request=serializers.NewRubricSerializer)
    def create(self, request: Request) -> Response:
        """A definition becomes version 1. A name alone gives an empty draft."""
        given = validated(serializers.NewRubricSerializer, request.data)
        return self._show(creating.create_rubric(author=request.user, **given), status=201)

    def partial_update(self, request: Request, pk: str) -> Response:
        """Archive a rubric, or bring it back. To rename it, publish a draft with the new name."""
        rubric, given = self.get_object(), validated(serializers.RubricSerializer, request.data)
        creating.set_archived(rubric, given.get("archived", rubric.archived))
        return self._show(rubric)

    @extend_schema(
        request=serializers.RubricNameSerializer, responses={201: serializers.RubricSerializer}
    )
    @action(detail=True, methods=["post"])
    def duplicate(self, request: Request, pk: str) -> Response:
        """Start a new rubric from the latest version."""
        name = validated(serializers.RubricNameSerializer, request.data)["name"]
        return self._show(creating.duplicate(self.get_object(), name, request.user), status=201)

    @extend_schema(
        request=serializers.RubricImportSerializer, responses=serializers.SnapshotSerializer
    )
    @action(detail=False, methods=["post"], url_path="import", url_name="import")
    def import_file(self, request: Request) -> Response:
        """Store a snapshot under its name. It is published for a new name, or with `publish`."""
        given = validated(serializers.RubricImportSerializer, request.data)
        if name := given.pop("name"):
            rubric = creating.create_rubric(name, request.user, given["definition"], given["note"])
            snapshot = latest_snapshot(rubric)
        else:
            snapshot = store(author=request.user, **given)
        return Response(serializers.SnapshotSerializer(snapshot).data)

    @extend_schema(responses=YAML_FILE)
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponse:
        """The latest version as YAML."""
        return yaml_download(latest_snapshot(self.get_object()).data)

    @extend_schema(
        parameters=[serializers.SidesSerializer],
        responses=serializers.RubricChangeSerializer(many=True),
    )
    @action(detail=True, **UNPAGED)
    def diff(self, request: Request, pk: str) -> Response:
        """What changed from version number `a` to version number `b`."""
        versions = self.get_object().versions
        numbers = validated(serializers.SidesSerializer, request.query_params).values()
        return diff_response(*(get_object_or_404(versions, number=n).snapshot for n in numbers))

    @extend_schema(
        request=serializers.RubricSourceSerializer,
        responses=serializers.AdviceSerializer(many=True),
    )
    @action(detail=False, methods=["post"], permission_classes=[IsAuthenticated], **UNPAGED)
    def lint(self, request: Request) -> Response:
        """Advice on a rubric. Nothing is stored."""
        definition = validated(serializers.RubricSourceSerializer, request.data)["definition"]
        return Response(serializers.AdviceSerializer(lint(definition), many=True).data)

    @extend_schema(responses=serializers.StarterSerializer(many=True))
    @action(detail=False, **UNPAGED)
    def starters(self, request: Request) -> Response:
        """Ready rubrics, each in English and Korean."""
        return Response(serializers.StarterSerializer(starters(), many=True).data)

    def _show(self, rubric: Rubric, status: int = 200) -> Response:
        return Response(self.get_serializer(self.get_queryset().get(pk=rubric.pk)).data, status)
