"""Read a page of failures at a glance, and confirm those that are right."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, ngettext
from django.views.decorators.http import require_http_methods

from rubrics_app.engine.scoring.explanation import Explanation, StepState

from ..datasets.cases import ids_at, load_cases
from ..models import Run
from ..results.excerpts import Excerpt, quoted, skim
from ..results.storage import load_rows
from ..reviews.deciding import MAX_NOTE, MOST_AT_ONCE, Pick, confirm_all, stamp
from ..reviews.decision_panel import decided_elsewhere
from ..reviews.queue import Item, Queue, Tier
from .evidence import ShownQuote, path_of
from .lookup import REVIEWER, item_or_404, queue_or_404
from .review import scope_of

SHOWN = 20
QUOTES_SHOWN = 3


@require_http_methods(["GET", "POST"])
@permission_required(REVIEWER, raise_exception=True)
def confirm_in_bulk(request: HttpRequest, pk: int) -> HttpResponse:
    queue = queue_or_404(pk, request.GET)
    if request.method == "POST":
        _confirm(request, queue.run)
        return redirect(request.get_full_path())
    after = item_or_404(request.GET.get("after", ""))
    items = queue.items(after, SHOWN + 1, (Tier.BLOCKING, Tier.FAILURE))
    context = {
        "run": queue.run,
        "scope": scope_of(queue),
        "rows": _rows(queue, items[:SHOWN]),
        "longest_note": MAX_NOTE,
        "next_url": items[SHOWN:] and f"?{scope_of(queue, after=items[SHOWN - 1].key)}",
    }
    return render(request, "reviews/bulk.html", context)


def _rows(queue: Queue, items: list[Item]) -> list[dict[str, Any]]:
    run, positions = queue.run, [item.position for item in items]
    stored = load_rows(run, positions)
    rows = [stored[item.position, item.metric] for item in items]
    results = list(skim(run, load_cases(run.dataset_id, positions), rows).values())
    return [
        {
            "result": result,
            "elsewhere": elsewhere,
            "pick": f"{result.row.position} {result.metric.key} {stamp(result.row)}",
            "step": next(iter(result.explanation.fired_steps), None),
            "quotes": _quotes(result.explanation),
        }
        for result, elsewhere in zip(results, decided_elsewhere(results), strict=True)
    ]


def _quotes(explanation: Explanation) -> list[tuple[ShownQuote, Excerpt]]:
    """Those of the first rule that fired, each with the words around it."""
    for step, shown in zip(explanation.steps, path_of(explanation).steps, strict=True):
        if step.state is StepState.FIRED:
            around = [quoted(explanation.case, each.span) for each in step.quotes[:QUOTES_SHOWN]]
            return list(zip(shown.quotes, around, strict=False))
    return []


def _confirm(request: HttpRequest, run: Run) -> None:
    try:
        parts = [value.split() for value in request.POST.getlist("pick")[:MOST_AT_ONCE]]
        picks = [Pick(int(position[:9]), metric, seen) for position, metric, seen in parts]
    except ValueError:
        raise BadRequest from None
    if not picks:
        messages.info(request, gettext("Tick the failures that are right, then confirm them."))
        return
    refused = confirm_all(run, picks, request.POST.get("note", ""), request.user)
    count = len(picks) - len(refused)
    text = ngettext("Confirmed %(count)s result.", "Confirmed %(count)s results.", count)
    if count:
        messages.success(request, text % {"count": count})
    if refused:
        text = ngettext(
            "%(count)s result was left as it is: %(why)s",
            "%(count)s results were left as they are: %(why)s",
            len(refused),
        )
        ids = ids_at(run.dataset_id, [pick.position for pick in refused])
        why = "".join(
            f"\n{ids.get(pick.position, pick.position)} · {pick.metric}: {reason}"
            for pick, reason in refused.items()
        )
        messages.warning(request, text % {"count": len(refused), "why": why})
