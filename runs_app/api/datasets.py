from typing import Any

from django.http import HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import (
    OpenApiParameter,
    OpenApiResponse,
    extend_schema,
    extend_schema_view,
)
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from rubrics_app.api_input import validated
from rubrics_app.engine.errors import Conflict
from rubrics_app.engine.values import JSON

from ..datasets import export
from ..datasets.cases import cases_with, find_page, load_cases
from ..datasets.importing import import_cases
from ..datasets.models import Dataset
from ..datasets.preview import preview_cases
from ..datasets.reading.records import Options
from ..lifecycle.delete import delete_dataset
from .serializers.datasets import (
    CaseFileSerializer,
    CasePreviewSerializer,
    CaseQuerySerializer,
    DatasetCasePageSerializer,
    DatasetDetailSerializer,
    DatasetSerializer,
    ImportSerializer,
    case_data,
    file_and_options,
    page_response,
    version_response,
)


class ExactJSONParser(JSONParser):
    """Reads JSON as a file's is read, so that a number is stored as it was written."""

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            return JSON.decode(stream.read().decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            message = _("This is not valid JSON (%(detail)s).")
            raise ParseError(message % {"detail": error}) from None


@extend_schema_view(
    retrieve=extend_schema(description="One version, with its tags and its number of runs."),
)
class DatasetViewSet(viewsets.ReadOnlyModelViewSet[Dataset]):
    """Each version of a dataset is one entry, and never changes."""

    queryset = Dataset.objects.select_related("author")
    parser_classes = [MultiPartParser, ExactJSONParser]
    filterset_fields = ["name", "version"]
    write_permission = {"POST": "runs_app.add_dataset", "DELETE": "runs_app.delete_dataset"}

    def get_queryset(self) -> Any:
        datasets = super().get_queryset()
        return datasets.defer("tags") if self.action == "list" else datasets

    def get_serializer_class(self) -> type[DatasetSerializer]:
        return DatasetSerializer if self.action == "list" else DatasetDetailSerializer

    @extend_schema(
        request=ImportSerializer,
        responses={201: DatasetDetailSerializer, 200: DatasetDetailSerializer},
    )
    def create(self, request: Any) -> Response:
        """Import cases. The answer is 200 if the latest version of that name has exactly these."""
        file, options = file_and_options(validated(ImportSerializer, request.data))
        started = timezone.now()
        return version_response(import_cases(file, author=request.user, **options), started)

    @extend_schema(request=CaseFileSerializer, responses=CasePreviewSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """How the first cases would be read. Nothing is stored."""
        file, options = file_and_options(validated(CaseFileSerializer, request.data))
        name = options.pop("name", "")
        found = preview_cases(file, Options(**options), name)
        return Response(
            {
                "file_columns": found.file_columns,
                "mapping": found.sources,
                "sheets": found.layout.sheets,
                "header_row": found.layout.header_row,
                "lists": found.layout.lists,
                "notes": found.notes,
                "cases": [case_data(*numbered) for numbered in enumerate(found.cases)],
                "error": found.error,
            }
        )

    @extend_schema(
        parameters=[OpenApiParameter("with_runs", bool, description="Delete its runs too.")],
        responses={204: None, 409: OpenApiResponse(description="Runs have used the dataset.")},
    )
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete this version. People's decisions stay."""
        dataset = self.get_object()
        runs = dataset.all_runs.count()
        if runs and request.query_params.get("with_runs", "").lower() not in ("true", "1"):
            message = _("Its runs (%(count)s) would go with it. Add ?with_runs=true to confirm.")
            raise Conflict(message % {"count": runs})
        delete_dataset(dataset, request.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(parameters=[CaseQuerySerializer], responses=DatasetCasePageSerializer)
    @action(detail=True, filterset_fields=[])
    def cases(self, request: Request, pk: str) -> Response:
        """The cases, in file order."""
        dataset = self.get_object()
        query = validated(CaseQuerySerializer, request.query_params)
        candidates = cases_with(dataset, tag=query["tag"], label=query["label"])
        if "id" in query:
            candidates = candidates.filter(key=query["id"])
        text, after, limit = query["search"], query["cursor"], query["page_size"]
        page = find_page(dataset.pk, candidates, text=text, after=after, limit=limit)
        results = [case_data(*found) for found in load_cases(dataset.pk, page.positions).items()]
        return page_response(request, results, page.after)

    @extend_schema(
        parameters=[OpenApiParameter("format", enum=list(export.CONTENT_TYPES), default="jsonl")],
        responses={(200, "application/jsonl"): OpenApiTypes.BINARY, (200, "text/csv"): str},
    )
    @action(detail=True, filterset_fields=[])
    def download(self, request: Request, pk: str) -> HttpResponseBase:
        """A file that imports again to the same cases."""
        return export.download(self.get_object(), request.query_params.get("format", "jsonl"))
