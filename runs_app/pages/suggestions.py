"""What a suggestion will cost and how far it has come, on whichever page asks for it."""

from collections.abc import Callable

from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.suggesting import Price
from rubrics_app.judges.models import Judge

from ..execution import suggestions
from ..models import Suggestion
from .trials import JudgeChoice, may_run

may_propose = permission_required(
    ["rubrics_app.change_rubric", "runs_app.add_run"], raise_exception=True
)


def price(request: HttpRequest, price_with: Callable[[Judge], Price]) -> HttpResponse:
    """For the judge chosen in `_ask.html`: the price and the button, or why it cannot be asked."""
    try:
        found = price_with(JudgeChoice(request.GET).chosen())
    except InputError as error:
        return render(request, "suggestions/_ask.html#price", {"refusal": error})
    return render(request, "suggestions/_ask.html#price", {"price": found})


def state(request: HttpRequest, pk: int) -> HttpResponse:
    suggestion = get_object_or_404(Suggestion.objects.defer("given_json", "result_json"), pk=pk)
    if not suggestion.is_open:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "suggestions/_state.html#progress", {"suggestion": suggestion})


@may_run
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    suggestions.cancel(get_object_or_404(Suggestion, pk=pk))
    return HttpResponse(headers={"HX-Refresh": "true"})
