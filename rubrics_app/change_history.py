"""Changing a judge, target or webhook, with a record of who changed which of its fields."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError, models, transaction
from django.utils.translation import gettext_lazy as _

from .engine.errors import InputError


class SettingsChange(models.Model):
    """Append-only. It names the fields that changed and never holds their values."""

    class Action(models.TextChoices):
        ADDED = "added", _("added")
        CHANGED = "changed", _("changed")
        DELETED = "deleted", _("deleted")

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(auto_now_add=True, db_index=True)
    action = models.CharField(max_length=10, choices=Action)
    changed_fields = models.JSONField(default=list)

    class Meta:
        abstract = True


class WithHistory(models.Model):
    """It has a unique `name`, and a subclass of Change refers to it as `changes`."""

    NAME_IN_CHANGE: ClassVar[str]
    """The field of its changes that keeps the name once it is deleted."""
    NAME_IS_TAKEN: ClassVar[Any]
    IS_GONE: ClassVar[Any]

    name: Any
    changes: Any

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def revision(self) -> int:
        """It rises with every change."""
        return self.changes.aggregate(last=models.Max("pk"))["last"] or 0

    @property
    def latest_changes(self) -> Iterable[SettingsChange]:
        return self.changes.select_related("author").order_by("-id")[:20]

    def recorded_values(self) -> dict[str, Any]:
        """By the names under which a change to them is recorded."""
        raise NotImplementedError

    def record(
        self, action: SettingsChange.Action, author: Any, changed: Iterable[str] = ()
    ) -> None:
        name = {self.NAME_IN_CHANGE: self.name}
        self.changes.create(author=author, action=action, changed_fields=list(changed), **name)

    @transaction.atomic
    def delete_as(self, author: Any) -> None:
        """Of two who delete it at once, only the first is recorded."""
        if type(self)._default_manager.select_for_update().filter(pk=self.pk).first():
            self.record(SettingsChange.Action.DELETED, author)
            self.delete()


Stored = TypeVar("Stored", bound=WithHistory)


class ChangedMeanwhile(Exception):
    """Someone else has changed it, so nothing was saved."""

    def __init__(self, stored: Any) -> None:
        self.stored = stored


@contextmanager
def changing(
    model: type[Stored], pk: int | None, author: Any, revision: int | None = None
) -> Iterator[Stored]:
    """Gives the locked row, or a new one, and then saves it and records what changed.

    With a `revision`, it raises ChangedMeanwhile unless the row is still at that one.
    """
    try:
        with transaction.atomic():
            stored = model._default_manager.select_for_update().get(pk=pk) if pk else model()
            if pk and revision is not None and revision != stored.revision:
                raise ChangedMeanwhile(stored)
            before = stored.recorded_values()
            yield stored
            stored.save()
            now = stored.recorded_values()
            if not pk:
                stored.record(SettingsChange.Action.ADDED, author)
            elif changed := [name for name in now | before if now.get(name) != before.get(name)]:
                stored.record(SettingsChange.Action.CHANGED, author, changed)
    except IntegrityError:
        raise InputError(str(model.NAME_IS_TAKEN)) from None
    except ObjectDoesNotExist:
        raise InputError(str(model.IS_GONE)) from None
