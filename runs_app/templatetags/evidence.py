from django import template
from django.utils.safestring import SafeString

from rubrics_app.engine.case import Span
from rubrics_app.engine.explanation import Explanation

from ..highlighting import highlighted

register = template.Library()


@register.filter
def marked(explanation: Explanation, field: str) -> SafeString:
    marks = [mark for mark in explanation.marks() if mark.field == field]
    return highlighted(explanation.case.text(field), marks)


@register.filter
def sliced(text: str, span: Span) -> str:
    return text[span.start : span.end]
