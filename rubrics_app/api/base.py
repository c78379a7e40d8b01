from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from ..diffing import changes_between
from ..drafts.publishing import WouldOverwrite
from ..models import Snapshot
from ..views.access import EDIT_PERMISSION
from .serializers import RubricChangeSerializer

YAML_FILE = {(200, "application/yaml"): OpenApiTypes.OBJECT}


class AnyAccept(DefaultContentNegotiation):
    """An export is YAML whatever the client says it accepts."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class EditorsWrite(GenericViewSet[Any]):
    write_permission = EDIT_PERMISSION
    lookup_value_regex = "[0-9]+"
    content_negotiation_class = AnyAccept

    def handle_exception(self, error: Exception) -> Response:
        if isinstance(error, WouldOverwrite):
            return Response({"detail": str(error)}, status=409)
        return super().handle_exception(error)


def diff_response(before: Snapshot, after: Snapshot) -> Response:
    changes = changes_between(before.data, after.data)
    return Response(RubricChangeSerializer(changes, many=True).data)
