"""A text search may have far to go, so it goes on over several short requests."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ..models import Run


def still_searching(request: HttpRequest, run: Run, at: int, **resume: int) -> HttpResponse:
    """A page that asks for its own address again, with the parameters of `resume`."""
    query = request.GET.copy()
    for name, value in resume.items():
        query[name] = str(value)
    address = f"{request.path}?{query.urlencode()}"
    response = render(request, "runs/searching.html", {"run": run, "reached": at})
    response["Refresh"] = f"0; url={address}"
    return response
