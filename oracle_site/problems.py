"""What a request gets when it cannot be served: a page, or JSON under /api/."""

import sys

from django.core.exceptions import DisallowedHost, RequestDataTooBig, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from .logs import explain_outage

NOTHING_HERE = gettext_lazy("There is nothing at this address. It may have been deleted.")


def problem(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": advice}, status=status)
    # The menus need the database, which may be what has failed.
    with_menus = request if status < 500 and hasattr(request, "user") else None
    page = render_to_string("site/problem.html", {"title": title, "advice": advice}, with_menus)
    return HttpResponse(page, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = _("This server does not answer to that name. Set RUBRIC_ORACLE_URL to use it.")
    elif isinstance(exception, RequestDataTooBig | TooManyFieldsSent):
        advice = _("The form is too large. Send less at a time.")
    else:
        advice = _("The address or the form is malformed. Go back and try again.")
    return problem(request, 400, _("Bad request"), advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = _("Your role does not allow this. An administrator can change your role.")
    return problem(request, 403, _("Not allowed"), advice)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = _(
        "Nothing was changed. Reload the page and try again. If this keeps happening, "
        "check that cookies are on and that RUBRIC_ORACLE_URL is the address in your browser."
    )
    return problem(request, 403, _("The form has expired"), advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, _("Not found"), str(NOTHING_HERE))


def server_error(request: HttpRequest) -> HttpResponse:
    if outage := explain_outage(sys.exception()):
        return problem(request, 503, _("Temporarily unavailable"), outage)
    advice = _(
        "The request failed because of a fault in Rubric Oracle. "
        "Tell whoever looks after this server: its log says where."
    )
    return problem(request, 500, _("Something went wrong"), advice)
