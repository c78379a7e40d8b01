"""What a command does before its work: guard its streams, load Django, open the database."""

import atexit
import errno
import gc
import io
import os
import re
import sys
from typing import Any, TextIO

from rubrics_app.engine.errors import InputError

READER_LEFT = errno.EINVAL if sys.platform == "win32" else errno.EPIPE
# New objects between collections. At Python's 700, collecting takes a tenth of the time.
GC_THRESHOLD = 50_000
# A judged run's imports make about this many, and hardly any garbage.
STARTUP_OBJECTS = 300_000


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno != READER_LEFT and not isinstance(error, BrokenPipeError):
                raise
            return len(data)  # The reader, such as `head`, has all that it wants.


def protect_streams() -> None:
    """A stream that a calling program has replaced is left to it."""
    if sys.stdout is sys.__stdout__:
        sys.stdout = _protected(sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _protected(sys.stderr)


def _protected(stream: TextIO | None) -> TextIO:
    if stream is None:  # It was closed before the command started.
        return open(os.devnull, "w", errors="ignore")  # noqa: PTH123
    if sys.platform == "win32" and stream.isatty():  # Only Python's own stream shows it Unicode.
        return stream
    buffer = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)


def refuse_windows(command: str) -> None:
    """Gunicorn and Celery do not support it."""
    if sys.platform == "win32":
        raise InputError(f"`{command}` needs Linux or macOS. On Windows, start it under WSL.")


def load_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "oracle_site.settings"
    django.setup()


def open_database() -> None:
    """Sets Django up, and creates or upgrades the database if it needs that."""
    load_django()
    from oracle_site.schema import bring_up_to_date, opening
    from rubrics_app.projects import DEFAULT, set_process_project

    with opening():
        bring_up_to_date()
    set_process_project(DEFAULT)


def _spare_collections() -> None:
    """For a command that ends. Those during its imports and at its exit would take 0.2 s."""
    gc.set_threshold(STARTUP_OBJECTS)
    gc.callbacks.append(lambda *_details: gc.set_threshold(GC_THRESHOLD))
    atexit.register(gc.freeze)


def open_project(name: str | None, *, create: bool = False, run: str = "") -> None:
    """Without a name, that of the run with this number, or else the default one."""
    _spare_collections()
    open_database()
    from oracle_site.accounts.access import create_project
    from rubrics_app.projects import Project, clean_name, every_project, set_process_project
    from runs_app.models import Run

    if name is None:
        if re.fullmatch("[0-9]{1,18}", run):
            with every_project():
                for found in Run.objects.filter(pk=run).values_list("project", flat=True):
                    set_process_project(found)
        return
    name = clean_name(name)
    if not Project.objects.filter(name=name).exists():
        if not create:
            names = ", ".join(Project.objects.values_list("name", flat=True))
            raise InputError(f"There is no project named “{name}”. The projects are: {names}.")
        create_project(name, None)
    set_process_project(name)
