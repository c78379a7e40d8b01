from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from oracle_site.accounts.roles import role_of

LINKS = {
    "rubrics": "api-rubric-list",
    "datasets": "api-dataset-list",
    "judges": "api-judge-list",
    "runs": "api-run-list",
    "docs": "api-docs",
    "schema": "api-schema",
}


class Index(APIView):
    @extend_schema(operation_id="index", tags=["index"], responses=dict[str, str])
    def get(self, request: Request) -> Response:
        """Whom the token or session acts as, their role, and where each list is."""
        user: Any = request.user
        links = {key: request.build_absolute_uri(reverse(name)) for key, name in LINKS.items()}
        return Response({"user": user.username, "role": role_of(user), **links})
