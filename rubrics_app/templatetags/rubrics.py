import re

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from ..engine.stored_messages import translated

register = template.Library()
register.filter(translated)

_FLAG_HINT = re.compile(r" ?\([^()]*--(column|encoding|no-cache|rows|sheet|target)\b[^()]*\)")


@register.filter
def without_flags(message: object) -> str:
    """A message names the command's option in brackets. A page has a field for it."""
    return _FLAG_HINT.sub("", str(message))


@register.filter
def with_code(message: str) -> SafeString:
    """The engine's messages put names between backticks."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(message)))
