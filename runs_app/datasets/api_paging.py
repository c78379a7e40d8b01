"""API lists of cases, whose cursor is a case's position."""

from collections.abc import Sequence

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from rubrics_app.api_input import PageSizeSerializer

from .cases import Page


class CasePageQuerySerializer(PageSizeSerializer):
    cursor = serializers.IntegerField(default=-1, min_value=-1, max_value=10**9)


def page_response(request: Request, page: Page, results: Sequence[object]) -> Response:
    following = None
    if page.after is not None:
        following = replace_query_param(request.build_absolute_uri(), "cursor", page.after)
    return Response({"next": following, "results": results})
