from typing import Any

from django.http import Http404
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from oracle_site.problems import NOTHING_HERE
from rubrics_app.engine.errors import InputError


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, InputError):
        error = ParseError(str(error), code="invalid")
    elif isinstance(error, Http404):  # Django's own words name a model and a query.
        error = NotFound(NOTHING_HERE)
    return exception_handler(error, context)
