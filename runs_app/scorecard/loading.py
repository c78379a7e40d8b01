"""What every page of a run reads from its address."""

from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from ..models import Run


def load_run(pk: int) -> Run:
    """With all that `runs/base.html` shows."""
    related = Run.objects.select_related("snapshot", "dataset", "version", "author", "pin")
    return get_object_or_404(related, pk=pk)


def number_in(request: HttpRequest, name: str, default: int) -> int:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else default
