"""What happens to every request before its view: proxies, redirects, login and size limits."""

import logging
import re
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django.shortcuts import redirect
from django.template.defaultfilters import filesizeformat
from django.urls import is_valid_path
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from .problems import bad_request, problem

# Strangers can post to the login, invitation and language forms, which are all small.
OPEN_PATHS = ("/accounts/", "/language/", "/health/")
OPEN_FORM_BYTES = 64 * 1024
TOO_LARGE_AN_ID = re.compile("/[0-9]{19,}/")
FORWARDED = {"HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_PROTO"}

logger = logging.getLogger(__name__)


class _SameRequestRedirect(HttpResponsePermanentRedirect):
    status_code = 308


class ForwardedHeaders(MiddlewareMixin):
    """Anyone can send these, so they count only from a proxy in RUBRIC_ORACLE_PROXIES."""

    has_warned = False

    def process_request(self, request: HttpRequest) -> None:
        sent = FORWARDED & request.META.keys()
        if not sent or is_proxy(peer := request.META.get("REMOTE_ADDR", "")):
            return
        for name in sent:
            del request.META[name]
        if settings.BEHIND_PROXY and not self.has_warned:
            self.has_warned = True
            advice = "If that is your proxy, name it in RUBRIC_ORACLE_PROXIES."
            logger.warning("Forwarded headers from %s are ignored. %s", peer, advice)


def is_proxy(peer: str) -> bool:
    try:
        address = ip_address(peer)
    except ValueError:
        return False
    return any(address in network for network in settings.PROXIES)


class AppendSlash(CommonMiddleware):
    """After Django's 301, a client would turn `POST /runs` into a `GET /runs/` that succeeds."""

    response_redirect_class = _SameRequestRedirect

    def process_request(self, request: HttpRequest) -> Any:
        """This checks the Host, but a load balancer's probe names a container by its address."""
        return None if request.path == "/health/" else super().process_request(request)


class LoginRequired(LoginRequiredMiddleware):
    """A login leads back to the person's page, not to a fragment's or a button's address."""

    def handle_no_permission(self, request: Any, view_func: Callable[..., Any]) -> Any:
        if not request.htmx and request.method in ("GET", "HEAD"):
            return super().handle_no_permission(request, view_func)
        try:
            page = urlsplit(request.htmx.current_url or request.headers.get("Referer", ""))
        except ValueError:
            raise BadRequest("The page's address is malformed") from None
        path = page._replace(scheme="", netloc="", fragment="").geturl()
        to_login = redirect_to_login(path if page.netloc == request.get_host() else "/")
        return HttpResponseClientRedirect(to_login.url) if request.htmx else to_login


class LeaveActionAddress(MiddlewareMixin):
    """A browser that opens a button's address, as a reload can, gets the page above it."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code != 405 or request.method != "GET":
            return response
        if request.path.startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
            return response
        above = (f"{parent}/" for parent in PurePosixPath(request.path).parents[:-1])
        return redirect(next(filter(is_valid_path, above), "/"))


class RequestLimits(MiddlewareMixin):
    """Refuses a request that is too large before its body is read, and one no database can take."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            raise BadRequest("NUL in the address")  # PostgreSQL cannot even search for one.
        if TOO_LARGE_AN_ID.search(request.path):
            raise Http404
        length = request.headers.get("Content-Length", "")
        if not length and "Transfer-Encoding" in request.headers:  # Django would read no body.
            return problem(request, 411, _("Bad request"), _("Send a Content-Length header."))
        limit = size_limit(request)
        if length.isdecimal() and int(length) > limit:
            advice = _("This server accepts at most %(size)s here.")
            return problem(request, 413, _("Too large"), advice % {"size": filesizeformat(limit)})
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Django checks a number's range in most lookups, but not for `in` or a foreign key."""
        if isinstance(error, OverflowError) and "SQLite INTEGER" in str(error):
            return bad_request(request, error)
        return None


def size_limit(request: HttpRequest) -> int:
    if request.path.startswith(OPEN_PATHS):
        return OPEN_FORM_BYTES
    if request.content_type == "multipart/form-data":  # Files go to disk; the rest is in memory.
        return settings.MAX_UPLOAD_BYTES
    return settings.DATA_UPLOAD_MAX_MEMORY_SIZE
