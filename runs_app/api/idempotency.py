"""A request that is sent again under its Idempotency-Key gets the run that it started before."""

import hashlib
import json
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from django.utils.translation import gettext as _
from drf_spectacular.utils import OpenApiParameter
from rest_framework.exceptions import APIException
from rest_framework.request import Request

from rubrics_app.engine.digests import digest

from ..models import Run

HEADER = "Idempotency-Key"
PARAMETER = OpenApiParameter(
    HEADER,
    location=OpenApiParameter.HEADER,
    description="Any text, new for each run that you mean to start.",
)


class KeyReused(APIException):
    status_code = 409


def earlier_run(request: Request) -> tuple[Run | None, str | None]:
    """The run that this request has started already, if any, and the key to start it under."""
    if not (given := request.headers.get(HEADER)):
        return None, None
    own = digest(request.user.pk, given)
    key = f"{own}:{_fingerprint(request)}"
    known = Run.objects.filter(request_key__startswith=own).first()
    # Answering with that run could pass off an old gate as this request's.
    if known and known.request_key != key:
        raise KeyReused(_("This Idempotency-Key has been used for a different request."))
    return known, key


def _fingerprint(request: Request) -> str:
    data = dict(request.data.lists()) if isinstance(request.data, QueryDict) else request.data
    return digest(request.path, json.dumps(data, sort_keys=True, default=_file_digest))


def _file_digest(file: UploadedFile) -> Any:
    content = hashlib.sha256()
    for chunk in file.chunks():
        content.update(chunk)
    file.seek(0)
    return file.name, content.hexdigest()
