"""The API's calls on stored targets."""

import json
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from ..api_input import BodySerializer, validated
from ..engine.targets.model import KINDS
from ..judges.api import JudgeChangeSerializer, KeyHolderViewSet
from .changes import ask_once, save_target
from .models import StoredTarget, TargetChange


class TargetSerializer(BodySerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField()
    http = serializers.DictField(required=False, help_text="As in a target's file. Or `chat`.")
    chat = serializers.DictField(required=False, help_text="As in a target's file.")
    concurrency = serializers.IntegerField(
        required=False, help_text="Cases in flight, over all workers."
    )
    timeout = serializers.FloatField(required=False, help_text="Seconds for one call.")
    api_key = serializers.CharField(
        write_only=True,
        required=False,
        allow_blank=True,
        help_text="Never returned. Blank removes it, and so does a new URL without it.",
    )
    has_key = serializers.BooleanField(read_only=True)
    created = serializers.DateTimeField(read_only=True)

    also_known = KINDS  # `command` and `python` go on, to be refused with the reason.

    def to_representation(self, instance: StoredTarget) -> dict[str, Any]:
        target = instance.target
        limits = {"concurrency": target.concurrency, "timeout": target.timeout}
        own = {"id": instance.pk, "has_key": instance.has_key, "created": instance.created}
        return super().to_representation(instance.data | limits | own)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return {
            kind: self.initial_data[kind] for kind in KINDS if kind in self.initial_data
        } | attrs

    def save(self, **kwargs: Any) -> StoredTarget:
        given, stored, key = dict(self.validated_data), self.instance, {}
        if "api_key" in given:
            key = {"api_key": given.pop("api_key"), "api_key_env": ""}
        if stored and self.partial:
            kept = json.loads(stored.content)
            if given.keys() & KINDS:
                del kept[stored.kind]
            given = kept | given
        author = self.context["request"].user
        self.instance = save_target(stored.pk if stored else None, given, key, author)
        return self.instance


class TargetChangeSerializer(JudgeChangeSerializer):
    class Meta:
        model = TargetChange
        fields = ["id", "target_name", "author", "created", "action", "changed_fields"]


class QuestionSerializer(BodySerializer):
    input = serializers.CharField(default="Hello!", trim_whitespace=False)
    columns = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        default=dict,
        help_text="For the request's other placeholders.",
    )


class ExchangeSerializer(serializers.Serializer[Any]):
    request = serializers.CharField(help_text="With the key hidden.")
    reply = serializers.CharField()


class TargetTestSerializer(serializers.Serializer[Any]):
    error = serializers.CharField(help_text="Blank if the target answered.")
    output = serializers.CharField()
    context: Any = serializers.ListField(child=serializers.CharField(), allow_null=True)
    tool_calls = serializers.JSONField(allow_null=True)
    latency_ms = serializers.FloatField(allow_null=True)
    prompt_tokens = serializers.IntegerField(allow_null=True)
    completion_tokens = serializers.IntegerField(allow_null=True)
    cost = serializers.FloatField(allow_null=True)
    exchanges = ExchangeSerializer(many=True)


@extend_schema_view(
    create=extend_schema(
        description="Store an `http` or `chat` target. It needs an administrator."
    ),
    update=extend_schema(description="Replace its settings. A run keeps those that it began with."),
    partial_update=extend_schema(
        description="Change what is given. `http` or `chat` is replaced as a whole."
    ),
    destroy=extend_schema(description="Delete it, with its key. Its runs stay."),
    changes=extend_schema(responses=TargetChangeSerializer(many=True), filters=False),
)
class TargetViewSet(KeyHolderViewSet):
    """Applications under test. Only administrators change them, and no one can read a key."""

    queryset = StoredTarget.objects.all()
    serializer_class = TargetSerializer
    filterset_fields = ["name"]
    change_serializer = TargetChangeSerializer

    @extend_schema(request=QuestionSerializer, responses=TargetTestSerializer)
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Ask one question, and show the request, the reply and what was read from it."""
        given = validated(QuestionSerializer, request.data)
        answer = ask_once(self.get_object(), given["input"], given["columns"])
        return Response(TargetTestSerializer(answer).data)


router = SimpleRouter()
router.register("targets", TargetViewSet, basename="api-target")
urlpatterns = router.urls
