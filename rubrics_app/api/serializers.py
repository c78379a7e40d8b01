from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from ..api_input import BodySerializer
from ..drafts.reading import name_place, read_draft
from ..drafts.storage import OpenDraft
from ..engine.rubric import model as engine
from ..engine.rubric.files import MAX_FILE_BYTES, load_rubric, parse_rubric
from ..models import Rubric, Snapshot, Version
from ..versions import LONGEST_NOTE


class DefinitionField(serializers.DictField):
    """A rubric as its file would state it."""

    def to_internal_value(self, data: Any) -> Any:
        return parse_rubric(data)


class NoteField(serializers.CharField):
    def __init__(self) -> None:
        super().__init__(max_length=LONGEST_NOTE, allow_blank=True, default="")


class RubricSerializer(BodySerializer, serializers.ModelSerializer[Rubric]):
    latest_version = serializers.IntegerField(
        source="number", read_only=True, allow_null=True, help_text="Null until it is published."
    )
    has_draft = serializers.BooleanField(
        read_only=True, help_text="Its draft has unpublished changes."
    )

    class Meta:
        model = Rubric
        fields = ["id", "name", "archived", "latest_version", "has_draft", "created"]
        read_only_fields = ["name"]


class VersionSerializer(serializers.ModelSerializer[Version]):
    author = serializers.StringRelatedField[Any](allow_null=True)

    class Meta:
        model = Version
        fields = ["rubric", "number", "snapshot", "author", "note", "created"]


class FullVersionSerializer(VersionSerializer):
    definition = serializers.DictField(source="snapshot.data")

    class Meta(VersionSerializer.Meta):
        fields = [*VersionSerializer.Meta.fields, "definition"]


class SnapshotSerializer(serializers.ModelSerializer[Snapshot]):
    version = serializers.IntegerField(
        source="version.number", allow_null=True, help_text="Null if it is unpublished."
    )
    definition = serializers.DictField(source="data")

    class Meta:
        model = Snapshot
        fields = ["id", "rubric", "version", "digest", "created", "definition"]


class DraftProblemSerializer(serializers.Serializer[Any]):
    place = serializers.CharField()
    message = serializers.CharField()


class DraftSerializer(serializers.Serializer[Any]):
    revision = serializers.CharField(
        help_text="Send it back with a change, so that no one's work is lost."
    )
    base_version = serializers.IntegerField(
        allow_null=True, help_text="The version that it started from."
    )
    behind = serializers.BooleanField(help_text="A version was published under this draft.")
    edited = serializers.BooleanField(help_text="It has unpublished changes.")
    definition = serializers.DictField(help_text="A rubric file's content, as JSON.")
    problems = DraftProblemSerializer(many=True, help_text="What keeps it from being published.")

    def to_representation(self, draft: OpenDraft) -> dict[str, Any]:
        data, reader = read_draft(draft.tree)
        return {
            "revision": draft.revision,
            "base_version": draft.row.base and draft.row.base.number,
            "behind": draft.is_behind,
            "edited": draft.row.edited,
            "definition": data,
            "problems": [
                {"place": name_place(draft.tree, each.node, each.field), "message": each.message}
                for each in reader.problems
            ],
        }


class RevisionSerializer(BodySerializer):
    revision = serializers.CharField(default=None, help_text="Of the draft, as you last read it.")


class NewDraftSerializer(RevisionSerializer):
    definition = DefinitionField(help_text="A rubric file's content, as JSON.")

    also_known = tuple(DraftSerializer().fields)  # A draft can be sent back as it was read.


class PublishDraftSerializer(RevisionSerializer):
    note = NoteField()
    overwrite = serializers.BooleanField(
        default=False, help_text="Replace a version that was published under the draft."
    )


class RestoreSerializer(RevisionSerializer):
    version = serializers.IntegerField(help_text="Its number.")


class RubricNameSerializer(BodySerializer):
    name = serializers.CharField(max_length=200)


class NewRubricSerializer(BodySerializer):
    name = serializers.CharField(
        max_length=200, required=False, help_text="By default, the definition's."
    )
    definition = DefinitionField(required=False, help_text="A rubric file's content, as JSON.")
    note = NoteField()

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if "name" in data:
            return data
        if "definition" not in data:
            raise serializers.ValidationError(_("Give a name, a definition, or both."))
        return data | {"name": data["definition"].name}


class RubricSourceSerializer(BodySerializer):
    """One of the three."""

    file = serializers.FileField(
        required=False, help_text="A rubric file. Give one of these three."
    )
    yaml = serializers.CharField(required=False, trim_whitespace=False, help_text="Its text.")
    definition = DefinitionField(required=False, help_text="Its content, as JSON.")

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        sources = [data.pop(name) for name in ("file", "yaml", "definition") if name in data]
        match sources:
            case [engine.Rubric() as definition]:
                return data | {"definition": definition}
            case [str(text)]:
                return data | {"definition": load_rubric(text)}
            case [file]:
                return data | {"definition": load_rubric(file.read(MAX_FILE_BYTES + 1), file.name)}
        raise serializers.ValidationError(_("Give one of file, yaml and definition."))


class RubricImportSerializer(RubricSourceSerializer):
    name = serializers.CharField(
        max_length=200, default=None, help_text="Makes a new rubric, whatever name the file has."
    )
    publish = serializers.BooleanField(default=False, help_text="Make it the next version.")
    note = NoteField()


class AdviceSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    rule = serializers.CharField()
    code = serializers.CharField(help_text="The kind of finding, such as `vague`.")
    message = serializers.CharField()
    fix = serializers.CharField()


class StarterSerializer(serializers.Serializer[Any]):
    slug = serializers.CharField()
    language = serializers.CharField()
    description = serializers.CharField()
    definition = serializers.DictField(source="rubric.as_data")


class SidesSerializer(serializers.Serializer[Any]):
    a = serializers.IntegerField(help_text="The earlier one.")
    b = serializers.IntegerField(help_text="The later one.")


class RubricChangeSerializer(serializers.Serializer[Any]):
    metric = serializers.CharField()
    rule = serializers.CharField(allow_null=True, help_text="Null for the metric's own settings.")
    change = serializers.CharField(help_text="added, removed, changed or moved")
    moved = serializers.BooleanField(help_text="Its place changed, whatever else did.")
    before = serializers.DictField(allow_null=True)
    after = serializers.DictField(allow_null=True)
