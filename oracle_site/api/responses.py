"""What every API call shares: JSON in and out, paging and errors."""

from typing import Any

from django.http import Http404
from django.utils.translation import gettext as _
from rest_framework import parsers, renderers
from rest_framework.exceptions import NotFound, ParseError, ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from oracle_site.problems import NOTHING_HERE
from rubrics_app.api_input import PageSizeSerializer, validated
from rubrics_app.engine.errors import Conflict, InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Conflict):
        return Response({"detail": str(error)}, status=409)
    if isinstance(error, InputError):
        error = ParseError(str(error), code="invalid")
    elif isinstance(error, Http404):  # Django's own words name a model and a query.
        error = NotFound(NOTHING_HERE)
    return exception_handler(error, context)


class JSONParser(parsers.JSONParser):
    def parse(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().parse(*arguments, **options)
        except RecursionError:
            raise ParseError(_("The JSON is nested too deeply.")) from None


class _AsciiRenderer(renderers.JSONRenderer):
    ensure_ascii = True


class JSONRenderer(renderers.JSONRenderer):
    def render(self, *arguments: Any, **options: Any) -> bytes:
        try:
            return super().render(*arguments, **options)
        except UnicodeEncodeError:  # A refusal quotes half of a surrogate pair.
            return _AsciiRenderer().render(*arguments, **options)


class NewestFirst(CursorPagination):
    """A view that wants another order names a column of whole numbers in `ordering`.

    A bad size or cursor is a 400, as it is in the lists that page by a case's position.
    """

    ordering = "-id"
    page_size_query_param = "page_size"

    def get_ordering(self, request: object, queryset: object, view: object) -> tuple[str, ...]:
        return (getattr(view, "ordering", self.ordering),)

    def get_page_size(self, request: Request) -> int:
        return validated(PageSizeSerializer, request.query_params)["page_size"]

    def decode_cursor(self, request: Request) -> Cursor | None:
        try:
            if cursor := super().decode_cursor(request):
                int(cursor.position or 0)
        except (NotFound, ValueError):
            raise ValidationError({"cursor": [_("Take it from a page’s next link.")]}) from None
        return cursor
