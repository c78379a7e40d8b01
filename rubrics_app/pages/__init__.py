"""The pages of rubrics, and the two replies that every form sent by htmx needs."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect


def go_to(request: HttpRequest, url: str) -> HttpResponse:
    """A redirect that htmx follows with the whole page."""
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)


def page_or_part(request: HttpRequest, part: str, context: dict[str, Any]) -> HttpResponse:
    """Given `page.html#part`, htmx gets that part and a browser the whole page."""
    return render(request, part if "HX-Request" in request.headers else part.split("#")[0], context)
