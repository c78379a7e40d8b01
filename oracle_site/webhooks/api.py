"""The API's calls on webhooks and their deliveries."""

from typing import Any

import orjson
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ModelViewSet, ReadOnlyModelViewSet

from oracle_site.project_choice import enter_for_api
from rubrics_app.api_input import BodySerializer
from rubrics_app.projects import Project
from runs_app.models import Delivery, Event, Webhook
from runs_app.webhooks.bodies import body_of

from . import changes


class ProjectField(serializers.SlugRelatedField):
    def to_internal_value(self, data: Any) -> Project:
        """Checked as text first, since PostgreSQL cannot be asked about a NUL."""
        return super().to_internal_value(serializers.CharField().run_validation(data))


class AdministratorsOnly(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        if not request.user.has_perm("rubrics_app.change_judge"):
            return False
        enter_for_api(request)
        return True


class WebhookSerializer(BodySerializer):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=100)
    url = serializers.CharField(write_only=True, help_text="Never returned.")
    origin = serializers.CharField(read_only=True, help_text="The URL without its path.")
    secret = serializers.CharField(
        required=False,
        help_text="Without one, a new URL gets a new secret, which only that reply holds.",
    )
    format = serializers.ChoiceField(
        Webhook.Format.values,
        default=Webhook.Format.JSON.value,
        help_text="`slack` sends one `text`, for a channel's incoming webhook.",
    )
    events = serializers.ListField(
        child=serializers.ChoiceField(Event.values),
        allow_empty=False,
        default=Event.values,
        help_text="By default, all.",
    )
    gates = serializers.ListField(
        child=serializers.ChoiceField(changes.GATES),
        default=list,
        help_text="Empty for any. After a review, the new gate counts.",
    )
    labels = serializers.DictField(
        child=serializers.CharField(allow_blank=True), default=dict, help_text="A run needs all."
    )
    only_project = ProjectField(
        "name",
        source="project",
        queryset=Project.objects.all(),
        allow_null=True,
        required=False,
        help_text="Null for every project. A new one takes that of the call.",
    )
    is_active = serializers.BooleanField(
        default=True, help_text="Switching it off gives up the deliveries that wait."
    )
    created = serializers.DateTimeField(read_only=True)

    made_secret: str | None = None

    def save(self, **kwargs: Any) -> Webhook:
        pk, request = self.instance.pk if self.instance else None, self.context["request"]
        self.instance, self.made_secret = changes.save_webhook(pk, self.validated_data, request)
        return self.instance

    def to_representation(self, instance: Webhook) -> dict[str, Any]:
        shown = super().to_representation(instance)
        return shown | {"secret": self.made_secret} if self.made_secret else shown


class SecretSerializer(serializers.Serializer[Any]):
    secret = serializers.CharField()


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    state = serializers.CharField(help_text="pending, delivered or failed.")
    problem = serializers.CharField(source="get_problem_display")
    body = serializers.SerializerMethodField()

    class Meta:
        model = Delivery
        fields = [
            *("id", "webhook", "run", "event", "created", "state"),
            *("attempts", "attempted", "due", "status", "problem", "body"),
        ]

    def get_body(self, delivery: Delivery) -> dict[str, Any]:
        return orjson.loads(body_of(delivery))


@extend_schema_view(
    create=extend_schema(
        description="Add one. A secret that is made for it is in this reply alone."
    ),
    update=extend_schema(description="Replace its settings."),
    partial_update=extend_schema(description="Change the settings that are given."),
    destroy=extend_schema(description="Delete it."),
)
class WebhookViewSet(ModelViewSet):
    """Addresses that are told about runs. Only administrators see or change them."""

    queryset = Webhook.objects.select_related("project")
    serializer_class = WebhookSerializer
    permission_classes = [AdministratorsOnly]
    filterset_fields = ["name"]
    lookup_value_regex = "[0-9]+"

    def perform_destroy(self, instance: Webhook) -> None:
        instance.delete_as(self.request.user)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Queue a test delivery, of the type `webhook.test`."""
        return Response(DeliverySerializer(changes.send_test(self.get_object())).data, 202)

    @extend_schema(request=None, responses=SecretSerializer)
    @action(["POST"], detail=True)
    def secret(self, request: Request, pk: str) -> Response:
        """Replace the signing secret. Only this reply holds the new one."""
        return Response({"secret": changes.replace_secret(self.get_object(), request.user)})


class DeliveryViewSet(ReadOnlyModelViewSet):
    """What was sent to the webhooks, or is waiting. Only administrators see it."""

    queryset = Delivery.objects.select_related("webhook", "run__snapshot").defer("run__tag_counts")
    serializer_class = DeliverySerializer
    permission_classes = [AdministratorsOnly]
    filterset_fields = ["webhook", "state"]
    lookup_value_regex = "[0-9]+"

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(["POST"], detail=True)
    def again(self, request: Request, pk: str) -> Response:
        """Send it again, under the same webhook-id."""
        return Response(DeliverySerializer(changes.send_again(self.get_object())).data, 202)


router = SimpleRouter()
router.register("webhooks", WebhookViewSet, basename="api-webhook")
router.register("deliveries", DeliveryViewSet, basename="api-delivery")
urlpatterns = router.urls
