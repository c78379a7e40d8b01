from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ModelViewSet

from . import connection, serializers
from .changes import delete_judge
from .models import Judge
from .presets import PRESETS


class JudgeViewSet(ModelViewSet):
    """Endpoints that judge. Only administrators change them, and no one can read a key."""

    queryset = Judge.objects.all()
    serializer_class = serializers.JudgeSerializer
    filterset_fields = ["name", "model"]
    lookup_value_regex = "[0-9]+"
    write_permission = "rubrics_app.change_judge"

    def perform_destroy(self, instance: Judge) -> None:
        delete_judge(instance, self.request.user)

    @extend_schema(request=None, responses=serializers.ConnectionTestSerializer)
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Make a real judged call, and save the best output mode that works."""
        _judge, outcome = connection.test_and_save(self.get_object(), request.user)
        return Response(serializers.ConnectionTestSerializer(outcome).data)

    @extend_schema(request=None, responses=serializers.ModelListSerializer)
    @action(["POST"], detail=True)
    def models(self, request: Request, pk: str) -> Response:
        """Ask the endpoint for its models. This is a POST because it uses the key."""
        return Response({"models": connection.list_models(self.get_object())})

    @extend_schema(responses=serializers.JudgeChangeSerializer(many=True), filters=False)
    @action(["GET"], detail=True)
    def changes(self, request: Request, pk: str) -> Response:
        """Who changed which fields, newest first."""
        page = self.paginate_queryset(self.get_object().changes.select_related("author"))
        return self.get_paginated_response(serializers.JudgeChangeSerializer(page, many=True).data)

    @extend_schema(responses=serializers.PresetSerializer(many=True), filters=False)
    @action(["GET"], detail=False, pagination_class=None)
    def presets(self, request: Request) -> Response:
        """Starting settings for well-known endpoints."""
        return Response(serializers.PresetSerializer(PRESETS, many=True).data)


router = SimpleRouter()
router.register("judges", JudgeViewSet, basename="api-judge")
urlpatterns = router.urls
