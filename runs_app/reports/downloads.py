from collections.abc import Iterator

from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils import translation
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from rubrics_app.engine.errors import InputError

from ..models import Run
from .formats import FORMATS, Format


@require_safe
def download(request: HttpRequest, pk: int, format: str) -> StreamingHttpResponse:
    return report_response(get_object_or_404(Run, pk=pk), format)


def report_response(run: Run, name: str) -> StreamingHttpResponse:
    if not (chosen := FORMATS.get(name)):
        raise InputError(_("The format must be one of: %(names)s.") % {"names": ", ".join(FORMATS)})
    disposition = content_disposition_header(True, f"run-{run.pk}.{chosen.extension}")
    return StreamingHttpResponse(
        _in_english(chosen, run),
        content_type=f"{chosen.media_type}; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


def _in_english(chosen: Format, run: Run) -> Iterator[bytes]:
    """So that a download is the very file that the command writes."""
    with translation.override("en"):
        yield from chosen.write(run)
