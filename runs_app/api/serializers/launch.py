"""What a client sends to start a run, or to have one estimated."""

import re
from functools import partial
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied

from rubrics_app.api_input import BodySerializer
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.rubric.files import MAX_FILE_BYTES, load_rubric, parse_rubric
from rubrics_app.engine.rubric.model import Rubric
from rubrics_app.engine.targets.files import load_target
from rubrics_app.engine.targets.model import Target, parse_target
from rubrics_app.judges.keys import find_judge, find_target, target_key
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric as StoredRubric
from rubrics_app.models import Snapshot
from rubrics_app.naming import is_one_line
from rubrics_app.targets.models import StoredTarget
from rubrics_app.versions import find_snapshot, latest_snapshot, unsaved_snapshot
from runs_app.datasets.cases import find_dataset
from runs_app.datasets.limits import MAX_NAME_LENGTH
from runs_app.datasets.models import Dataset
from runs_app.lifecycle.launch import (
    AnswersOf,
    CaseFile,
    check_not_sampled,
    find_cases,
    settings_from,
)
from runs_app.lifecycle.options import OPTIONS, Option, Settings
from runs_app.lifecycle.validation import MAX_JUDGES

from .datasets import ReadingSerializer

_NAME_OR_ID = [{"type": "string"}, {"type": "integer"}]


class Reference(serializers.Field[Any, Any, Any, Any]):
    """Text is a name, and a JSON number an id."""

    model: Any
    named: Any

    def __init__(self, *, digits_are_an_id: bool = False, **options: Any) -> None:
        """A query or a form has no numbers, so it can give an id only as digits."""
        super().__init__(**options)
        self.digits_are_an_id = digits_are_an_id

    def to_internal_value(self, data: Any) -> Any:
        if self.digits_are_an_id and isinstance(data, str) and re.fullmatch("[0-9]{1,18}", data):
            data = int(data)
        if type(data) is int:
            if found := self.model.objects.filter(pk=data).first():
                return found
            raise serializers.ValidationError(_("Nothing has the id %(id)s.") % {"id": data})
        if isinstance(data, str) and is_one_line(data):
            return self.named(data)
        raise serializers.ValidationError(_("Give a name or an id."))


@extend_schema_field({"oneOf": [*_NAME_OR_ID, {"type": "object"}]})
class RubricField(Reference):
    model = StoredRubric
    named = staticmethod(find_snapshot)

    def to_internal_value(self, data: Any) -> Rubric | Snapshot:
        if isinstance(data, UploadedFile):
            return load_rubric(data.read(MAX_FILE_BYTES + 1), data.name or "")
        if isinstance(data, dict):
            return parse_rubric(data)
        found = super().to_internal_value(data)
        return found if isinstance(found, Snapshot) else latest_snapshot(found)


@extend_schema_field({"oneOf": _NAME_OR_ID})
class DatasetField(Reference):
    model = Dataset
    named: Any = staticmethod(find_dataset)


class StoredCasesField(DatasetField):
    named = staticmethod(find_cases)


class CasesField(StoredCasesField):
    def to_internal_value(self, data: Any) -> Dataset | AnswersOf | UploadedFile:
        return data if isinstance(data, UploadedFile) else super().to_internal_value(data)


@extend_schema_field({"oneOf": _NAME_OR_ID})
class JudgeField(Reference):
    model = Judge
    named = staticmethod(find_judge)


@extend_schema_field({"oneOf": [*_NAME_OR_ID, {"type": "object"}]})
class TargetField(Reference):
    model = StoredTarget
    named = staticmethod(find_target)

    def to_internal_value(self, data: Any) -> Target:
        if isinstance(data, UploadedFile):
            return load_target(data.read(MAX_FILE_BYTES + 1), data.name or "")
        if isinstance(data, dict):
            return parse_target(data)
        return super().to_internal_value(data).target


class Flag(serializers.BooleanField):
    """Left out of a form, it takes its default, and is not read as a box left unticked."""

    default_empty_html = serializers.empty


@extend_schema_field({"type": "object", "additionalProperties": {"type": "string"}})
class LabelsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        labels = super().to_internal_value(data)
        if isinstance(labels, dict) and all(isinstance(each, str) for each in labels.values()):
            return labels
        raise serializers.ValidationError(_("Give an object whose values are text."))


def _field(option: Option) -> Any:
    kinds: dict[type, Any] = {
        str: partial(serializers.CharField, allow_blank=option.default == ""),
        int: serializers.IntegerField,
        float: serializers.FloatField,
        bool: Flag,
    }
    said = option.hint if option.default is True else option.help  # The flag says the opposite.
    return kinds[option.kind](
        default=option.default, allow_null=option.default is None, help_text=said
    )


class RunPlanSerializer(BodySerializer):
    rubric = RubricField(help_text="NAME, NAME@3, an id, a definition or, in a form, a file.")
    dataset = StoredCasesField(
        help_text="NAME, NAME@2, an id, or run:12 for the answers of that run."
    )
    target = TargetField(
        default=None,
        allow_null=True,
        help_text="A stored target. From an administrator, also a definition or a file.",
    )
    caller_answers = Flag(
        default=False,
        help_text="The server never calls the `target` that you define. The run waits while you "
        "fetch `questions/`, send `answers/` and then `resume/`.",
    )
    baseline_before = serializers.IntegerField(
        default=None,
        allow_null=True,
        min_value=1,
        max_value=2**63 - 1,
        help_text="A `baseline` given as a label is sought among the runs before this one, so "
        "that runs started together are not held to each other.",
    )
    judges = serializers.ListField(
        child=JudgeField(),
        default=list,
        max_length=MAX_JUDGES,
        help_text="Stored judges, by name or id. Several are a panel. Code checks need none.",
    )
    concurrency = serializers.IntegerField(
        default=None, allow_null=True, min_value=1, help_text="At most each judge's own."
    )
    labels = LabelsField(
        default=dict, help_text="To find the run by, as KEY=VALUE. In a form, send them as JSON."
    )

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | {name: _field(each) for name, each in OPTIONS.items()}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        target = attrs["target"]
        is_defined_here = target is not None and target.target_id is None
        if attrs["caller_answers"] and not is_defined_here:
            raise InputError(_("With `caller_answers`, give the definition of your `target`."))
        if is_defined_here and not attrs["caller_answers"]:
            attrs["target"] = self._for_the_server(target)
        return attrs

    def _for_the_server(self, target: Target) -> Target:
        if target.is_local:
            raise InputError(_("A command or python target runs only on your own machine."))
        if not self.context["request"].user.has_perm("rubrics_app.change_judge"):
            raise PermissionDenied(
                _("Only an administrator may give the server an address to call.")
            )
        target = target.model_copy(update={"may_read_variables": True})
        target_key(target)
        return target

    @property
    def snapshot(self) -> Snapshot:
        """For a definition, one that is not stored."""
        if isinstance(rubric := self.validated_data["rubric"], Snapshot):
            return rubric
        return unsaved_snapshot(rubric)

    @property
    def settings(self) -> Settings:
        given = self.validated_data
        endpoints = [_slowed(judge.endpoint, given["concurrency"]) for judge in given["judges"]]
        return settings_from(given, given["rubric"], endpoints=endpoints, target=given["target"])


class NewRunSerializer(ReadingSerializer, RunPlanSerializer):
    dataset = CasesField(help_text="NAME, NAME@2, an id, run:12 or, in a form, a file of cases.")
    publish = Flag(
        default=False,
        help_text="Make a rubric that is sent here its next version. A new name is always "
        "published.",
    )
    dataset_name = serializers.CharField(default="", help_text="For a file. Else the file's own.")
    written_by = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=MAX_NAME_LENGTH,
        help_text="For a file, the model that wrote its outputs.",
    )

    @property
    def cases(self) -> Dataset | CaseFile | AnswersOf:
        given = self.validated_data
        if isinstance(file := given["dataset"], Dataset | AnswersOf):
            check_not_sampled(given)
            return file
        return CaseFile.read_as(file, file.name, given)


class BudgetSerializer(BodySerializer):
    max_cost = serializers.FloatField(default=None, allow_null=True, help_text="A new budget.")


def _slowed(endpoint: Endpoint, concurrency: int | None) -> Endpoint:
    """The judge's own limit is its administrator's to raise."""
    most = min(endpoint.concurrency, concurrency or endpoint.concurrency)
    return endpoint.model_copy(update={"concurrency": most})
