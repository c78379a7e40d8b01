"""Edits of a dataset's cases, its next version, differences between versions, Add to dataset."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from rubrics_app.api_input import BodySerializer, validated
from rubrics_app.engine.errors import InputError

from ..datasets.cases import latest_version
from ..datasets.differences import CHANGES, CaseChange, difference, previous_version
from ..datasets.editing import editing, edits_of, pending
from ..datasets.limits import MAX_NAME_LENGTH
from ..datasets.models import Dataset
from ..datasets.reading.records import Place
from ..datasets.saving import save_version
from ..models import Run
from ..results.filters import ResultFilter
from ..results.regression_cases import add_to_dataset
from .datasets import ExactJSONParser
from .results import FILTER_PARAMETERS
from .serializers.datasets import (
    CasePageQuerySerializer,
    DatasetDetailSerializer,
    DatasetSerializer,
    messages_data,
    page_response,
    version_response,
)

MOST_AT_ONCE = 5_000
CONFLICT = OpenApiResponse(description="Someone else changed the same thing. Nothing was stored.")


def _list_of(child: Any, **options: Any) -> serializers.ListField:
    return serializers.ListField(child=child, max_length=MOST_AT_ONCE, **options)


class ChangeSerializer(BodySerializer):
    id = serializers.CharField()
    set = serializers.DictField(default=dict, help_text="New values. A null clears a field.")
    was = serializers.DictField(
        default=dict, help_text="The values that you saw. If one has changed, the answer is 409."
    )
    add_tags = _list_of(serializers.CharField(), default=list)
    remove_tags = _list_of(serializers.CharField(), default=list)


class EditsSerializer(BodySerializer):
    add = _list_of(serializers.DictField(), default=list, help_text="Cases, as in a file.")
    change = _list_of(ChangeSerializer(), default=list)
    remove = _list_of(serializers.CharField(), default=list, help_text="Case ids.")
    undo = _list_of(
        serializers.CharField(),
        default=list,
        help_text="The ids of cases whose waiting edits are taken back.",
    )


class EditsMadeSerializer(serializers.Serializer[Any]):
    added = serializers.ListField(child=serializers.CharField(), help_text="The ids, in order.")
    edits = serializers.IntegerField(help_text="How many cases wait for the next version.")


class CaseChangeSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    change = serializers.ChoiceField(CHANGES)
    before = serializers.DictField(help_text="The values that differ.")
    after = serializers.DictField()


class CaseChangePageSerializer(serializers.Serializer[Any]):
    next = serializers.URLField(allow_null=True)
    results = CaseChangeSerializer(many=True)


class DatasetDiffSerializer(CaseChangePageSerializer):
    against = serializers.IntegerField()
    counts = serializers.DictField(child=serializers.IntegerField())


class DatasetDiffQuerySerializer(CasePageQuerySerializer):
    against = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=10**18,
        help_text="A dataset's id. By default, the version before.",
    )
    change = serializers.ChoiceField(CHANGES, default="", allow_blank=True)


class AddToDatasetSerializer(BodySerializer):
    dataset = serializers.CharField(
        max_length=MAX_NAME_LENGTH, help_text="A name, which may be new."
    )
    cases = _list_of(serializers.CharField(), default=None, help_text="Ids. By default, all.")
    tags = _list_of(serializers.CharField(), default=list, help_text="Added to each case.")
    as_questions = serializers.BooleanField(
        default=None,
        allow_null=True,
        help_text="Leave the answers out of a new dataset. By default, if a target ran.",
    )
    save = serializers.BooleanField(  # type: ignore[assignment]
        default=False, help_text="Save the next version at once."
    )


class AddedSerializer(serializers.Serializer[Any]):
    dataset = DatasetSerializer()
    added = serializers.IntegerField()
    known = serializers.IntegerField(help_text="Cases that the dataset had already.")
    unanswered = serializers.IntegerField(help_text="Cases left out for having no output.")


class EditingView(APIView):
    parser_classes = [ExactJSONParser]
    write_permission = "runs_app.add_dataset"


def _dataset_name(pk: int) -> str:
    return get_object_or_404(Dataset.objects.only("name"), pk=pk).name


class Edits(EditingView):
    @extend_schema(parameters=[CasePageQuerySerializer], responses=CaseChangePageSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """What the next version will change in the latest, whichever version is named."""
        name, query = _dataset_name(pk), validated(CasePageQuerySerializer, request.query_params)
        size = query["page_size"]
        later = edits_of(name).select_related("author").filter(pk__gt=query["cursor"])
        edits = list(later[: size + 1])
        results = [
            _change_data(CaseChange(each.edit.key, each.before, each.after))
            for each in pending(latest_version(name), edits[:size])
        ]
        following = edits[size - 1].pk if edits[size:] else None
        return page_response(request, results, following)

    @extend_schema(request=EditsSerializer, responses={200: EditsMadeSerializer, 409: CONFLICT})
    def post(self, request: Request, pk: int) -> Response:
        """Undo, remove, add and change cases, in that order and all or nothing."""
        name, given = _dataset_name(pk), validated(EditsSerializer, request.data)
        with editing(name, request.user) as version:
            version.load([*given["undo"], *given["remove"], *(c["id"] for c in given["change"])])
            for case_id in given["undo"]:
                version.undo(case_id)
            for case_id in given["remove"]:
                version.remove(case_id)
            added = [
                version.add_values(values, Place("case", number))
                for number, values in enumerate(given["add"], 1)
            ]
            for change in given["change"]:
                if change["set"]:
                    version.change(change["id"], change["set"], change["was"])
                version.tag(change["id"], change["add_tags"], change["remove_tags"])
        return Response({"added": added, "edits": edits_of(name).count()})


class Save(EditingView):
    @extend_schema(
        request=None,
        responses={201: DatasetDetailSerializer, 200: DatasetDetailSerializer, 409: CONFLICT},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Make the next version from the latest and all edits. It is 200 if none is needed."""
        started = timezone.now()
        return version_response(save_version(_dataset_name(pk), request.user), started)


class Diff(EditingView):
    @extend_schema(parameters=[DatasetDiffQuerySerializer], responses=DatasetDiffSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The cases that this version added, changed and removed."""
        now = get_object_or_404(Dataset, pk=pk)
        query = validated(DatasetDiffQuerySerializer, request.query_params)
        against = query.get("against")
        before = get_object_or_404(Dataset, pk=against) if against else previous_version(now)
        if before is None:
            raise InputError(_("There is no earlier version to compare with."))
        change, after, limit = query["change"], query["cursor"], query["page_size"]
        found = difference(before, now, change=change, after=after, limit=limit)
        results = list(map(_change_data, found.cases))
        response = page_response(request, results, found.after)
        response.data |= {"against": before.pk, "counts": found.counts}
        return response


class AddToDataset(EditingView):
    @extend_schema(
        parameters=FILTER_PARAMETERS,
        request=AddToDatasetSerializer,
        responses={200: AddedSerializer, 409: CONFLICT},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Add the cases that the filter keeps to a dataset's next version."""
        run = get_object_or_404(Run, pk=pk)
        given = validated(AddToDatasetSerializer, request.data)
        wanted = ResultFilter.parse(run, request.query_params)
        name, ids = given.pop("dataset"), given.pop("cases")
        done = add_to_dataset(run, name, wanted, ids=ids, author=request.user, **given)
        return Response(AddedSerializer(done).data)


def _change_data(change: CaseChange) -> dict[str, Any]:
    data: dict[str, Any] = {"id": change.id, "change": change.change}
    values = change.values
    for index, (side, case) in enumerate([("before", change.before), ("after", change.after)]):
        data[side] = {name: pair[index] for name, pair in values.items() if pair[index] is not None}
        if case and case.messages and "messages" in values:
            data[side]["messages"] = messages_data(case)
    return data
