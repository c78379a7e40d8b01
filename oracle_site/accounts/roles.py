"""A role is a group. Each role may do all that the roles before it may."""

from django.contrib.auth.models import Group, Permission, User
from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    VIEWER = "viewer", _("Viewer")
    REVIEWER = "reviewer", _("Reviewer")
    EDITOR = "editor", _("Editor")
    ADMINISTRATOR = "administrator", _("Administrator")


ADDED_PERMISSIONS = {
    Role.VIEWER: [],
    Role.REVIEWER: ["runs_app.add_decision"],
    Role.EDITOR: [
        "rubrics_app.change_rubric",
        "runs_app.add_dataset",
        "runs_app.delete_dataset",
        "runs_app.add_run",
        "runs_app.change_run",
        "runs_app.delete_run",
    ],
    Role.ADMINISTRATOR: ["rubrics_app.change_judge", "auth.change_user"],
}


def sync_roles() -> None:
    """Makes the groups match the table above."""
    stored = Permission.objects.values_list("pk", "content_type__app_label", "codename")
    granted: list[int] = []
    for role, names in ADDED_PERMISSIONS.items():
        granted += [pk for pk, app, codename in stored if f"{app}.{codename}" in names]
        Group.objects.get_or_create(name=role.value)[0].permissions.set(granted)


def grant_role(user: User, role: str) -> None:
    if not Group.objects.filter(name=role).exists():
        sync_roles()
    user.groups.set([Group.objects.get(name=role)])


def role_of(user: User) -> Role:
    if user.is_superuser:
        return Role.ADMINISTRATOR
    names = {group.name for group in user.groups.all()}
    return next((role for role in reversed(Role) if role in names), Role.VIEWER)


def administrators() -> models.QuerySet[User]:
    in_role = models.Q(is_superuser=True) | models.Q(groups__name=Role.ADMINISTRATOR)
    return User.objects.filter(in_role, is_active=True)
