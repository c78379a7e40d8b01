"""Datasets and their cases in the API. A list of cases is paged by position."""

import io
import json
from collections.abc import Sequence
from datetime import datetime
from typing import IO, Any

from django.utils.translation import gettext_lazy as _
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from rubrics_app.api_input import BodySerializer, PageSizeSerializer
from rubrics_app.engine.case import Case, well_formed
from rubrics_app.engine.turns import Chat
from rubrics_app.engine.values import json_text
from runs_app.datasets.limits import MAX_CASES, MAX_NAME_LENGTH, MAX_SEED
from runs_app.datasets.models import Dataset
from runs_app.datasets.naming import name_from_file
from runs_app.datasets.reading.columns import parse_choices
from runs_app.datasets.spreadsheets import span_objects


class CasePageQuerySerializer(PageSizeSerializer):
    cursor = serializers.IntegerField(default=-1, min_value=-1, max_value=10**9)


def page_response(request: Request, results: Sequence[object], after: int | None) -> Response:
    """`after` is where the next page starts, or None at the end."""
    url = request.build_absolute_uri()
    following = None if after is None else replace_query_param(url, "cursor", after)
    return Response({"next": following, "results": results})


class DatasetSerializer(serializers.ModelSerializer[Dataset]):
    version = serializers.IntegerField()
    author = serializers.StringRelatedField[Any](allow_null=True)
    columns = serializers.ListField(child=serializers.CharField())
    models = serializers.ListField(
        child=serializers.CharField(), help_text="Those that wrote its outputs."
    )
    labelled = serializers.DictField(
        child=serializers.IntegerField(), help_text="By metric, how many cases the file labels."
    )
    has_outputs = serializers.BooleanField(help_text="False for a question set.")

    class Meta:
        model = Dataset
        fields = ["id", "name", "version", "size", "columns", "models", "labelled"]
        fields += ["has_outputs", "chats", "digest", "author", "created"]
        extra_kwargs = {
            "size": {"help_text": "The number of cases."},
        }


class DatasetDetailSerializer(DatasetSerializer):
    tags = serializers.DictField(
        child=serializers.IntegerField(), help_text="By tag, how many cases have it."
    )
    run_count = serializers.IntegerField(source="runs.count")
    notes = serializers.ListField(
        child=serializers.CharField(), help_text="Rows left out, and choices remembered."
    )
    notes_for_a_run = serializers.ListField(
        child=serializers.CharField(), help_text="Those that a run's report does not tell."
    )

    class Meta(DatasetSerializer.Meta):
        fields = [*DatasetSerializer.Meta.fields, "tags", "run_count", "notes", "notes_for_a_run"]


class ReadingSerializer(BodySerializer):
    """How to read a file of cases. What is left out is as in the dataset's last version."""

    encoding = serializers.CharField(default="", allow_blank=True, help_text="Such as cp949.")
    column = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="FIELD=NAME, for each correction."
    )
    sheet = serializers.CharField(
        default="", allow_blank=True, trim_whitespace=False, help_text="Of an xlsx file."
    )
    header_row = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=MAX_CASES,
        help_text="The row that names the columns.",
    )
    rows = serializers.CharField(
        default="", allow_blank=True, help_text="The path to the list of cases in a JSON file."
    )
    where = serializers.ListField(
        child=serializers.CharField(), default=list, help_text="COLUMN=VALUE. Keeps only such rows."
    )
    sample = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=MAX_CASES,
        help_text="Keeps this many rows, drawn at random.",
    )
    seed = serializers.IntegerField(
        default=0, min_value=0, max_value=MAX_SEED, help_text="The same seed draws the same sample."
    )


class CaseFileSerializer(ReadingSerializer):
    file = serializers.FileField(required=False, help_text="CSV, TSV, JSON, JSON Lines or xlsx.")
    cases = serializers.JSONField(required=False, help_text="A list of cases, in place of a file.")
    name = serializers.CharField(
        required=False, max_length=MAX_NAME_LENGTH, help_text="By default, the file's."
    )
    model = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=MAX_NAME_LENGTH,
        help_text="The model that wrote the outputs, for cases that name none.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("file" in attrs) == ("cases" in attrs):
            raise serializers.ValidationError(_("Give either a file or cases."))
        if "file" in attrs:
            attrs.setdefault("name", name_from_file(attrs["file"].name))
        return attrs


class ImportSerializer(CaseFileSerializer):
    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs = super().validate(attrs)
        if "name" not in attrs:
            raise serializers.ValidationError({"name": self.error_messages["required"]})
        return attrs


class LabelledSpanSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    start = serializers.IntegerField()
    end = serializers.IntegerField()


class DatasetCaseSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(help_text="Its place in the file, from 0.")
    id = serializers.CharField()
    texts = serializers.DictField(
        help_text="The output and every other field. Blanks are left out."
    )
    messages = serializers.ListField(
        child=serializers.DictField(),
        help_text="The chat as it was saved, with the output. A violation's `turn` counts in it.",
    )
    tags = serializers.ListField(child=serializers.CharField())
    labels = serializers.DictField(
        child=serializers.CharField(), help_text="By metric, PASS or FAIL."
    )
    spans = LabelledSpanSerializer(
        many=True, help_text="The violations that people marked, in code points of the output."
    )
    model = serializers.CharField()


class DatasetCasePageSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(
        allow_null=True, help_text="Follow it until it is null: a search may leave a page empty."
    )
    results = DatasetCaseSerializer(many=True)


class CaseQuerySerializer(CasePageQuerySerializer):
    search = serializers.CharField(
        default="", allow_blank=True, help_text="Text in a case, in any letter case."
    )
    tag = serializers.CharField(default="", allow_blank=True)
    label = serializers.CharField(  # type: ignore[assignment]
        default="", allow_blank=True, help_text="METRIC, METRIC:PASS or METRIC:FAIL."
    )
    id = serializers.CharField(required=False, help_text="Only the case with this id.")


class CasePreviewSerializer(serializers.Serializer[Any]):
    file_columns = serializers.ListField(child=serializers.CharField())
    mapping = serializers.DictField(
        child=serializers.CharField(), help_text="By field, the column that it is read from."
    )
    sheets = serializers.ListField(child=serializers.CharField())
    header_row = serializers.IntegerField(allow_null=True)
    lists = serializers.ListField(child=serializers.CharField(), help_text="Paths for `rows`.")
    notes = serializers.ListField(child=serializers.CharField())
    cases = DatasetCaseSerializer(many=True)
    error = serializers.CharField(help_text="Why an import would be refused, or blank.")


def version_response(dataset: Dataset, asked_at: datetime) -> Response:
    """201 for a version that the request made, and 200 for one that was there already."""
    code = status.HTTP_201_CREATED if dataset.created >= asked_at else status.HTTP_200_OK
    return Response(DatasetDetailSerializer(dataset).data, code)


def file_and_options(given: dict[str, Any]) -> tuple[IO[bytes], dict[str, Any]]:
    options = dict(given)
    options["columns"] = parse_choices(options.pop("column"))
    if "file" in options:
        file = options.pop("file")
        return file, options | {"filename": file.name}
    try:
        text = well_formed(json_text(options.pop("cases")))
    except RecursionError:
        raise serializers.ValidationError({"cases": [_("A value is nested too deeply.")]}) from None
    return io.BytesIO(text.encode()), options | {"filename": "cases.json", "encoding": "utf-8"}


def messages_data(case: Case) -> list[object]:
    messages = Chat.of(case.messages).messages if case.messages else []
    return list(json.loads(json_text(messages), parse_constant=lambda _name: None))


def case_data(position: int, case: Case) -> dict[str, object]:
    return {
        "position": position,
        "id": case.id,
        "texts": case.fields,
        "messages": messages_data(case),
        "tags": case.tags,
        "labels": case.labels,
        "spans": span_objects(case),
        "model": case.model,
    }
