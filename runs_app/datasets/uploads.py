"""An uploaded file, kept in the database until a worker has imported it."""

import hashlib
import io
from datetime import timedelta
from functools import lru_cache
from typing import IO, TYPE_CHECKING, Any

from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from rubrics_app.engine.case import storable
from rubrics_app.engine.errors import InputError
from rubrics_app.projects import in_project

from .importing import import_cases
from .limits import MEGABYTE
from .models import Stage, Upload, UploadPart

if TYPE_CHECKING:
    from django.contrib.auth.models import User

PART_BYTES = 4 * MEGABYTE
# A file up to this size is imported within the request.
QUICK_BYTES = 4 * MEGABYTE
STALLED_AFTER = timedelta(minutes=2)
KEPT_FOR = timedelta(days=1)


def store_upload(file: UploadedFile, author: "User", name: str) -> Upload:
    """A file that is sent again before its import, as by a double click, gives the same upload."""
    upload = Upload.objects.create(
        author=author, filename=file.name or "", size=file.size or 0, options={"name": name}
    )
    content = hashlib.sha256(ascii([upload.filename, name]).encode())
    for number, part in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
        upload.parts.create(number=number, content=part)
        content.update(part)
    upload.digest = content.hexdigest()[:32]
    try:
        with transaction.atomic():
            upload.save(update_fields=["digest"])
    except IntegrityError:
        same = Upload.objects.filter(author=author, digest=upload.digest)
        if first := same.filter(dataset=None).first():
            discard(upload.pk)
            return first
    return upload


def discard(upload_id: int) -> None:
    drop_file(upload_id)
    Upload.objects.filter(pk=upload_id).delete()


def open_upload(upload: Upload) -> IO[bytes]:
    return io.BufferedReader(_Parts(upload))


def drop_file(upload_id: int) -> None:
    """One part at a time, so that no transaction is long."""
    for part_id in list(UploadPart.objects.filter(upload=upload_id).values_list("pk", flat=True)):
        UploadPart.objects.filter(pk=part_id).delete()


class _Parts(io.RawIOBase):
    def __init__(self, upload: Upload) -> None:
        self.size, self.position = upload.size, 0
        self.part = lru_cache(maxsize=3)(lambda number: _content(upload.pk, number))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        number, start = divmod(self.position, PART_BYTES)
        data = self.part(number)[start : start + len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)


def _content(upload_id: int, number: int) -> memoryview:
    part = UploadPart.objects.filter(upload=upload_id, number=number).first()
    if part is None:
        raise InputError(_("The uploaded file is no longer there. Upload it again."))
    return memoryview(part.content)


def start_import(upload: Upload, options: dict[str, Any]) -> None:
    """`options` are those of `import_cases`."""
    order = options | {"language": translation.get_language()}
    in_preview = Upload.objects.filter(pk=upload.pk, stage=Stage.PREVIEW)
    if not in_preview.update(stage=Stage.WAITING, options=order, error="", touched=timezone.now()):
        return
    if upload.size <= QUICK_BYTES:
        import_upload(upload.pk)


def import_waiting_uploads() -> None:
    for upload_id, project in list(waiting_uploads().order_by("pk").values_list("pk", "project")):
        with in_project(project):
            import_upload(upload_id)


def waiting_uploads() -> QuerySet[Upload]:
    stalled = Q(stage=Stage.IMPORTING, touched__lt=timezone.now() - STALLED_AFTER)
    return Upload.objects.filter(Q(stage=Stage.WAITING) | stalled, dataset=None)


def import_upload(upload_id: int) -> None:
    row = Upload.objects.filter(pk=upload_id)
    unclaimed = waiting_uploads().filter(pk=upload_id)
    claimed = unclaimed.update(stage=Stage.IMPORTING, touched=timezone.now())
    if not claimed or not (upload := row.first()):
        return

    def progress(cases: int, share: float) -> None:
        if not row.update(cases_read=cases, share_read=share, touched=timezone.now()):
            raise InputError(_("The import was cancelled."))

    options = dict(upload.options)
    with translation.override(options.pop("language")), open_upload(upload) as file:
        try:
            dataset = import_cases(
                file, filename=upload.filename, author=upload.author, progress=progress, **options
            )
        except Exception as error:
            unforeseen = _("The import failed. The server's log says why.")
            message = str(error) if isinstance(error, InputError) else unforeseen
            unfinished = row.filter(dataset=None)
            unfinished.update(
                stage=Stage.PREVIEW, cases_read=0, share_read=0, error=storable(message)
            )
            if not isinstance(error, InputError):
                raise
        else:
            row.update(dataset=dataset)
            drop_file(upload_id)


def old_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(touched__lt=timezone.now() - KEPT_FOR)


def sweep_uploads() -> None:
    for upload_id in list(old_uploads().values_list("pk", flat=True)):
        discard(upload_id)
