from typing import cast

from django.contrib.auth.models import User
from django.http import HttpRequest


def logged_in(request: HttpRequest) -> User:
    """The middleware has turned strangers away."""
    return cast(User, request.user)
