"""The runs that have something to review."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ...models import Run
from ..queue import Queue, Tier
from ..sampling import sampled_counts

SHOWN = 25
LOOKED_AT = 100


def runs_with_work(request: HttpRequest) -> HttpResponse:
    """Work is read from each run's tallies, so one page looks through a bounded number of runs."""
    runs = Run.objects.filter(is_trial=False).order_by("-pk")
    runs = runs.select_related("snapshot", "dataset").defer("tag_counts")
    if (before := request.GET.get("before", "")[:18]).isdecimal():
        runs = runs.filter(pk__lt=int(before))
    candidates = list(runs[: LOOKED_AT + 1])
    sampled = sampled_counts(candidates)
    queues: list[Queue] = []
    next_url = ""
    for count, run in enumerate(candidates):
        if len(queues) == SHOWN or count == LOOKED_AT:
            next_url = f"?before={run.pk + 1}"
            break
        if (queue := Queue(run, sampled=sampled)).left:
            queues.append(queue)
    context = {"queues": queues, "tiers": Tier.labels, "next_url": next_url}
    return render(request, "reviews/runs.html", context)
