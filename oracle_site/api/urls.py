from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView

from .index import Index

urlpatterns = [
    path("", Index.as_view(), name="api-index"),
    path("", include("rubrics_app.api")),
    path("", include("rubrics_app.judges.api")),
    path("", include("runs_app.datasets.api")),
    path("", include("runs_app.api")),
    path("schema/", SpectacularJSONAPIView.as_view(), name="api-schema"),
    path("docs/", TemplateView.as_view(template_name="site/api_docs.html"), name="api-docs"),
]
