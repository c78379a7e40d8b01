from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from rubrics_app.judges.models import Judge

from ..gathering import judge_report


def report(request: HttpRequest, pk: int) -> HttpResponse:
    judge = get_object_or_404(Judge, pk=pk)
    return render(request, "trust/judge.html", {"judge": judge, "report": judge_report(judge)})
