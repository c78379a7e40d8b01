from typing import Any

from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request


class WritePermission(BasePermission):
    """Anyone logged in may read. A write needs the permission in the view's `write_permission`.

    That is a name, or a dict of names by HTTP method. A write that names none is refused.
    """

    def has_permission(self, request: Request, view: Any) -> bool:
        method = request.method or ""
        if not request.user.is_authenticated:
            return False
        if method in SAFE_METHODS or method not in view.allowed_methods:  # The latter gets a 405.
            return True
        needed = getattr(view, "write_permission", None)
        if isinstance(needed, dict):
            needed = needed.get(method)
        return needed is not None and request.user.has_perm(needed)
