from rest_framework.pagination import CursorPagination


class NewestFirst(CursorPagination):
    """A view that wants another order names it in `ordering`."""

    ordering = "-id"
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def get_ordering(self, request: object, queryset: object, view: object) -> tuple[str, ...]:
        ordering = getattr(view, "ordering", self.ordering)
        return (ordering,) if isinstance(ordering, str) else tuple(ordering)
