from django.utils.translation import gettext as _
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.request import Request

from rubrics_app.api_input import PageSizeSerializer, validated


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
