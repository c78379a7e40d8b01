"""What API calls read from a request. The paginator imports this, so it imports no view."""

from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from .engine.errors import InputError


class PageSizeSerializer(serializers.Serializer[Any]):
    page_size = serializers.IntegerField(default=50, min_value=1, max_value=1000)


def validated(serializer: type[serializers.Serializer[Any]], data: object) -> dict[str, Any]:
    given = serializer(data=data)
    given.is_valid(raise_exception=True)
    return given.validated_data


def refuse_unknown_fields(
    given: object, names: Collection[str], also_known: Collection[str] = ()
) -> None:
    """A misspelt setting would otherwise be dropped without a word."""
    if isinstance(given, Mapping) and (unknown := given.keys() - {*names, *also_known}):
        message = _("There is no field “%(name)s”. Use one of: %(names)s.")
        raise InputError(message % {"name": min(unknown), "names": ", ".join(names)})


# The base of every request's body, and of each object in one. It has no docstring, since the
# API's reference would show that for them all.
class BodySerializer(serializers.Serializer[Any]):
    also_known: Collection[str] = ()

    def to_internal_value(self, data: Any) -> Any:
        """Read-only fields pass, so that a client can send back what it has read."""
        writable = [name for name, field in self.fields.items() if not field.read_only]
        refuse_unknown_fields(data, writable, [*self.fields, *self.also_known])
        return super().to_internal_value(data)
