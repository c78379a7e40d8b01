"""Projects, and the one place where a query is limited to one.

A model that inherits `InProject` shows only the rows of the current project, and puts new rows
there. Where no project has been chosen, it refuses every query.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from django.core.exceptions import FullResultSet
from django.db import models
from django.utils.translation import gettext as _

from .engine.errors import InputError

DEFAULT = "default"
MAX_NAME = 50
# No project can have either of these names.
NO_PROJECT, _EVERY_PROJECT = "", "*"

_current: ContextVar[str] = ContextVar("project")
_of_process = NO_PROJECT

Row = TypeVar("Row", bound=models.Model)


class NoProject(RuntimeError):
    """A fault in the code: it has not said which project it works in."""


class Project(models.Model):
    """Pipelines name it, so it is never renamed."""

    name = models.CharField(max_length=MAX_NAME, primary_key=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


def normal_name(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().lower())


def clean_name(given: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name := normal_name(given)) or len(name) > MAX_NAME:
        raise InputError(
            _(
                "A project's name has up to 50 letters, digits, dots, hyphens and underscores, "
                "as in support-bot."
            )
        )
    return name


def chosen_project() -> str:
    """It may be none, or all of them."""
    return _current.get(_of_process)


def current_project() -> str:
    if (name := chosen_project()) in (NO_PROJECT, _EVERY_PROJECT):
        raise NoProject("Use in_project() here.")
    return name


def set_process_project(name: str) -> None:
    """For all threads of a command. A server has none, and chooses for each request or job."""
    global _of_process
    _of_process = name


def switch_project(name: str) -> None:
    """For the rest of the enclosing `in_project`."""
    _current.set(name)


@contextmanager
def in_project(name: str) -> Iterator[None]:
    before = _current.set(name)
    try:
        yield
    finally:
        _current.reset(before)


def every_project() -> AbstractContextManager[None]:
    """For finding and tidying work. Nothing can be created here."""
    return in_project(_EVERY_PROJECT)


class _IsCurrent(models.Lookup):
    """It asks for the project when the query runs, so a queryset may be built at import."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        if chosen_project() == _EVERY_PROJECT:
            raise FullResultSet
        column, parameters = compiler.compile(self.lhs)
        return f"{column} = %s", [*parameters, current_project()]

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        """SQLite would take a project for a few rows, and prefer its index to better ones."""
        condition, parameters = self.as_sql(compiler, connection)
        return f"likelihood({condition}, 0.1)", parameters


class ProjectManager(models.Manager[Row]):
    shown = models.Q()
    """Which of the project's rows it gives."""

    def get_queryset(self) -> models.QuerySet[Row]:
        return self._rows.all()

    @cached_property
    def _rows(self) -> models.QuerySet[Row]:
        """Copying a queryset is several times quicker than building it."""
        return super().get_queryset().filter(_IsCurrent(models.F("project"), None), self.shown)


class InProject(models.Model):
    # It narrows a search too little for an index, and so it comes last in unique constraints.
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", db_index=False, editable=False
    )

    objects: ClassVar[ProjectManager[Self]] = ProjectManager()

    class Meta:
        abstract = True

    def __init__(self, *columns: Any, **fields: Any) -> None:
        if not columns and not fields.keys() & {"project", "project_id"}:
            fields["project_id"] = current_project()
        super().__init__(*columns, **fields)
