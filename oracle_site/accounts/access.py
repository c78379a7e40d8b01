"""Changes to what a person may do. None of them can leave the site without an administrator."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.projects import Project, clean_name, current_project

from .models import AccountChange, Link, record_change
from .roles import Role, administrators, grant_role, role_of

Action = AccountChange.Action


def change_role(user: User, role: str, author: User | None, project: str | None = None) -> None:
    """As `grant_role`, with a record of the change."""
    project = project or current_project()
    with keeping_an_administrator():
        if (before := role_of(user, project) or "") != role:
            record_change(
                Action.CHANGED_ROLE,
                user.username,
                author,
                role_before=before,
                role=role,
                project=project,
            )
        User.objects.filter(pk=user.pk).update(is_superuser=False)  # It would outrank the role.
        grant_role(user, role, project)


@transaction.atomic
def create_project(name: str, author: User | None) -> tuple[Project, bool]:
    """The project, and whether it is new."""
    project, is_new = Project.objects.get_or_create(name=clean_name(name))
    if is_new:
        record_change(Action.CREATED_PROJECT, project.name, author)
    return project, is_new


def set_active(user: User, active: bool, author: User) -> None:
    with keeping_an_administrator():
        if User.objects.filter(pk=user.pk, is_active=not active).update(is_active=active):
            action = Action.REACTIVATED if active else Action.DEACTIVATED
            record_change(action, user.username, author)
        Link.objects.filter(user=user).delete()


def lock_roles() -> None:
    """Changes take turns, as when two administrators demote each other at the same moment."""
    Group.objects.select_for_update().filter(name=Role.ADMINISTRATOR).first()


@contextmanager
def keeping_an_administrator() -> Iterator[None]:
    with transaction.atomic():
        lock_roles()
        yield
        if not administrators().exists():
            raise InputError(_("This is the last administrator. Appoint another one first."))
        # A former administrator could come back in through a link of their own.
        Link.objects.filter(issued_by__isnull=False).exclude(
            issued_by__in=administrators()
        ).delete()
