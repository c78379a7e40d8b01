"""What API calls read from a request. The paginator imports this, so it imports no view."""

from typing import Any

from rest_framework import serializers


class PageSizeSerializer(serializers.Serializer[Any]):
    page_size = serializers.IntegerField(default=50, min_value=1, max_value=1000)


def validated(serializer: type[serializers.Serializer[Any]], data: object) -> dict[str, Any]:
    given = serializer(data=data)
    given.is_valid(raise_exception=True)
    return given.validated_data
