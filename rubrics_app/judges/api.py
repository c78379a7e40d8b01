"""The API's calls on judges."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ModelViewSet

from ..api_input import BodySerializer
from . import connection
from .changes import SETTINGS, clean_settings, save_judge
from .models import Judge, JudgeChange, KeyHolder
from .presets import PRESETS


class JudgeSerializer(BodySerializer, serializers.ModelSerializer):
    api_key = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        help_text="Never returned. Blank removes it, and so does a new `base_url` without it.",
    )
    has_key = serializers.BooleanField(read_only=True, help_text="A key is stored.")
    headers = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        write_only=True,
        required=False,
        help_text="Never returned. It replaces them all. A new `base_url` removes the old ones.",
    )
    header_names = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = Judge
        fields = ["id", *SETTINGS, "has_key", "header_names", "created"]
        extra_kwargs = {
            "base_url": {"help_text": "Of an OpenAI-compatible API. It usually ends in /v1."},
            "api_key_env": {
                "help_text": "In place of `api_key`, a variable on the server and every worker."
            },
            "parameters": {
                "help_text": "JSON added to each request. `temperature` is 0 unless set, and a "
                "null leaves a parameter out."
            },
            "concurrency": {"help_text": "Calls at once, over all workers."},
            "requests_per_minute": {"help_text": "Over all workers. Null for no limit."},
            "timeout": {"help_text": "Seconds for one call."},
            "largest_prompt": {"help_text": "In tokens. A longer case is an ERROR, never cut."},
            "input_price": {"help_text": "For a million tokens."},
            "output_price": {"help_text": "For a million tokens, thinking included."},
        }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return clean_settings(attrs)

    def create(self, validated_data: dict[str, Any]) -> Judge:
        return save_judge(None, validated_data, self.context["request"].user)

    def update(self, instance: Judge, validated_data: dict[str, Any]) -> Judge:
        return save_judge(instance.pk, validated_data, self.context["request"].user)


class JudgeChangeSerializer(serializers.ModelSerializer):
    author = serializers.CharField(source="author.username", allow_null=True)
    changed_fields = serializers.ListField(child=serializers.CharField())
    action = serializers.CharField(help_text="`added`, `changed` or `deleted`.")

    class Meta:
        model = JudgeChange
        fields = ["id", "judge_name", "author", "created", "action", "changed_fields"]


class ConnectionTestSerializer(serializers.Serializer):
    connected = serializers.BooleanField()
    output_mode = serializers.ChoiceField(
        Judge.Mode.choices, allow_null=True, help_text="The best one that worked."
    )
    caught = serializers.BooleanField(help_text="The judge found and quoted the planted error.")
    problem = serializers.CharField(help_text="What went wrong, or blank.")
    quotes = serializers.ListField(child=serializers.CharField())
    justification = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    seconds = serializers.FloatField()
    tokens = serializers.IntegerField()


class ModelListSerializer(serializers.Serializer):
    models = serializers.ListField(child=serializers.CharField())


class PresetSerializer(serializers.Serializer):
    key = serializers.CharField()
    name = serializers.CharField()
    note = serializers.CharField()
    settings = serializers.DictField()


class KeyHolderViewSet(ModelViewSet):
    change_serializer: type[JudgeChangeSerializer]
    lookup_value_regex = "[0-9]+"
    write_permission = "rubrics_app.change_judge"

    def perform_destroy(self, instance: KeyHolder) -> None:
        instance.delete_as(self.request.user)

    @action(["GET"], detail=True)
    def changes(self, request: Request, pk: str) -> Response:
        """Who changed which fields, newest first."""
        page = self.paginate_queryset(self.get_object().changes.select_related("author"))
        return self.get_paginated_response(self.change_serializer(page, many=True).data)


@extend_schema_view(
    create=extend_schema(
        description="Store a judge. It needs an administrator, like every change here."
    ),
    update=extend_schema(description="Replace its settings. A run keeps those that it began with."),
    partial_update=extend_schema(description="Change the settings that are given."),
    destroy=extend_schema(description="Delete it, with its key. Its runs stay."),
    changes=extend_schema(responses=JudgeChangeSerializer(many=True), filters=False),
)
class JudgeViewSet(KeyHolderViewSet):
    """Endpoints that judge. Only administrators change them, and no one can read a key."""

    queryset = Judge.objects.all()
    serializer_class = JudgeSerializer
    filterset_fields = ["name", "model"]
    change_serializer = JudgeChangeSerializer

    @extend_schema(request=None, responses=ConnectionTestSerializer)
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Make a real judged call, and save the best output mode that works."""
        _judge, outcome = connection.test_and_save(self.get_object(), request.user)
        return Response(ConnectionTestSerializer(outcome).data)

    @extend_schema(request=None, responses=ModelListSerializer)
    @action(["POST"], detail=True)
    def models(self, request: Request, pk: str) -> Response:
        """Ask the endpoint for its models. This is a POST because it uses the key."""
        return Response({"models": connection.list_models(self.get_object())})

    @extend_schema(responses=PresetSerializer(many=True), filters=False)
    @action(["GET"], detail=False, pagination_class=None)
    def presets(self, request: Request) -> Response:
        """Starting settings for well-known endpoints."""
        return Response(PresetSerializer(PRESETS, many=True).data)


router = SimpleRouter()
router.register("judges", JudgeViewSet, basename="api-judge")
urlpatterns = router.urls
