"""The API's addresses, and its index."""

from typing import Any

from django.urls import include, path, reverse
from django.views.generic import TemplateView
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.views import APIView

from oracle_site.accounts.projects import ProjectViewSet
from oracle_site.accounts.roles import role_of
from rubrics_app.projects import DEFAULT, current_project

LINKS = {
    "rubrics": "api-rubric-list",
    "datasets": "api-dataset-list",
    "judges": "api-judge-list",
    "targets": "api-target-list",
    "runs": "api-run-list",
    "projects": "api-project-list",
    "docs": "api-docs",
    "schema": "api-schema",
}


class Index(APIView):
    @extend_schema(operation_id="index", tags=["index"], responses=dict[str, str])
    def get(self, request: Request) -> Response:
        """Whom the token or session acts as, their role in the project, and where each list is."""
        user: Any = request.user
        project = current_project()
        query = None if project == DEFAULT else {"project": project}
        links = {
            key: request.build_absolute_uri(reverse(name, query=query))
            for key, name in LINKS.items()
        }
        return Response({"user": user.username, "project": project, "role": role_of(user)} | links)


router = SimpleRouter()
router.register("projects", ProjectViewSet, "api-project")

urlpatterns = [
    path("", Index.as_view(), name="api-index"),
    *router.urls,
    path("", include("rubrics_app.api.urls")),
    path("", include("rubrics_app.judges.api")),
    path("", include("rubrics_app.targets.api")),
    path("", include("runs_app.api.urls")),
    path("", include("oracle_site.webhooks.api")),
    path("schema/", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path("docs/", TemplateView.as_view(template_name="site/api_docs.html"), name="api-docs"),
]
