"""JSON in and out, where DRF's own classes would answer a strange request with a 500."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework import parsers, renderers
from rest_framework.exceptions import ParseError


class JSONParser(parsers.JSONParser):
    def parse(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().parse(*arguments, **options)
        except RecursionError:
            raise ParseError(_("The JSON is nested too deeply.")) from None


class _AsciiRenderer(renderers.JSONRenderer):
    ensure_ascii = True


class JSONRenderer(renderers.JSONRenderer):
    def render(self, *arguments: Any, **options: Any) -> bytes:
        try:
            return super().render(*arguments, **options)
        except UnicodeEncodeError:  # A refusal quotes half of a surrogate pair.
            return _AsciiRenderer().render(*arguments, **options)
