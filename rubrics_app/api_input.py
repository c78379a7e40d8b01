"""What API calls read from a request. The paginator imports this, so it imports no view."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers


class PageSizeSerializer(serializers.Serializer[Any]):
    page_size = serializers.IntegerField(default=50, min_value=1, max_value=1000)


def validated(serializer: type[serializers.Serializer[Any]], data: object) -> dict[str, Any]:
    given = serializer(data=data)
    given.is_valid(raise_exception=True)
    return given.validated_data


def refuse_unknown_fields(serializer: serializers.Serializer[Any], *also_known: str) -> None:
    """A misspelt setting would otherwise be dropped without a word."""
    if unknown := sorted(serializer.initial_data.keys() - {*serializer.fields, *also_known}):
        raise serializers.ValidationError(dict.fromkeys(unknown, _("There is no such field.")))
