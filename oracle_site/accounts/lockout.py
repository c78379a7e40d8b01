"""What django-axes asks of the site to throttle logins."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from oracle_site.problems import problem


def client_address(request: HttpRequest) -> str | None:
    if settings.BEHIND_PROXY:
        # The proxy adds the last address. The client could have written any before it.
        forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2]
        with suppress(ValueError):
            return str(ip_address(forwarded.strip()))
    return request.META.get("REMOTE_ADDR")


def locked_out(request: HttpRequest, *details: Any) -> HttpResponse:
    advice = _("Try again in 15 minutes, or ask an administrator for a link to reset the password.")
    return problem(request, 429, _("Too many failed logins"), advice)
