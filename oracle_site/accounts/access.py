"""Changes to what a person may do. None of them can leave the site without an administrator."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from .models import Link
from .roles import Role, administrators, grant_role


def change_role(user: User, role: str) -> None:
    with keeping_an_administrator():
        User.objects.filter(pk=user.pk).update(is_superuser=False)  # It would outrank the role.
        grant_role(user, role)


def set_active(user: User, active: bool) -> None:
    with keeping_an_administrator():
        User.objects.filter(pk=user.pk).update(is_active=active)
        Link.objects.filter(user=user).delete()


@contextmanager
def keeping_an_administrator() -> Iterator[None]:
    with transaction.atomic():
        # Two administrators who demote each other at the same moment take turns here.
        Group.objects.select_for_update().filter(name=Role.ADMINISTRATOR).first()
        yield
        if not administrators().exists():
            raise InputError(_("This is the last administrator. Appoint another one first."))
        # A former administrator could come back in through a link of their own.
        Link.objects.filter(issued_by__isnull=False).exclude(
            issued_by__in=administrators()
        ).delete()
