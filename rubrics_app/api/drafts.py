from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ..api_input import validated
from ..drafts import publishing
from ..drafts.storage import open_draft
from . import serializers as shapes
from .base import EditorsWrite


class DraftActions(EditorsWrite):
    """A call that would replace work which the caller has not seen answers 409."""

    @extend_schema(responses=shapes.DraftSerializer)
    @action(detail=True)
    def draft(self, request: Request, pk: str) -> Response:
        """The rubric's shared draft, with whatever keeps it from being published."""
        return Response(shapes.DraftSerializer(open_draft(self.get_object())).data)

    @extend_schema(request=shapes.NewDraftSerializer, responses=shapes.DraftSerializer)
    @draft.mapping.put
    def replace_draft(self, request: Request, pk: str) -> Response:
        """Replace the draft. If it has unpublished changes, `revision` is needed."""
        rubric, given = self.get_object(), validated(shapes.NewDraftSerializer, request.data)
        draft = publishing.replace_draft(
            rubric, given["definition"].as_data(), request.user, revision=given["revision"]
        )
        return Response(shapes.DraftSerializer(draft).data)

    @extend_schema(request=None, responses=shapes.DraftSerializer)
    @action(detail=True, methods=["post"], url_path="draft/merge")
    def merge(self, request: Request, pk: str) -> Response:
        """Bring in what was published under the draft."""
        draft = publishing.merge_latest(self.get_object(), request.user)
        return Response(shapes.DraftSerializer(draft).data)

    @extend_schema(request=shapes.PublishDraftSerializer, responses=shapes.FullVersionSerializer)
    @action(detail=True, methods=["post"])
    def publish(self, request: Request, pk: str) -> Response:
        """Publish the draft. One that equals the latest version makes no new one."""
        given = validated(shapes.PublishDraftSerializer, request.data)
        version = publishing.publish(self.get_object(), request.user, **given)
        return Response(shapes.FullVersionSerializer(version).data)

    @extend_schema(request=shapes.RestoreSerializer, responses=shapes.DraftSerializer)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Make a version the draft. If that has unpublished changes, `revision` is needed."""
        given = validated(shapes.RestoreSerializer, request.data)
        version = get_object_or_404(self.get_object().versions, number=given["version"])
        draft = publishing.restore(version.snapshot, request.user, revision=given["revision"])
        return Response(shapes.DraftSerializer(draft).data)
