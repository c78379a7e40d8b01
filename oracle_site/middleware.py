import re
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware
from django.template.defaultfilters import filesizeformat
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from .problems import bad_request, problem

# Strangers can post to the login, invitation and language forms, which are all small.
OPEN_PATHS = ("/accounts/", "/language/", "/health/")
OPEN_FORM_BYTES = 64 * 1024
TOO_LARGE_AN_ID = re.compile("/[0-9]{19,}/")


class _SameRequestRedirect(HttpResponsePermanentRedirect):
    status_code = 308


class AppendSlash(CommonMiddleware):
    """After Django's 301, a client would turn `POST /runs` into a `GET /runs/` that succeeds."""

    response_redirect_class = _SameRequestRedirect


class LoginRequired(LoginRequiredMiddleware):
    """Sends the whole page to the login form, which htmx would otherwise swap into a fragment."""

    def handle_no_permission(self, request: Any, view_func: Callable[..., Any]) -> Any:
        if not request.htmx:
            return super().handle_no_permission(request, view_func)
        try:
            page = request.htmx.current_url_abs_path or "/"
        except ValueError:
            raise BadRequest("HX-Current-URL is no address") from None
        return HttpResponseClientRedirect(redirect_to_login(page).url)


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
