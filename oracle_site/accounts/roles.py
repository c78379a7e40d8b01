"""Each role may do all that the roles before it may.

An administrator is one for the whole site, as a member of a group. Other roles hold in a project.
"""

from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.models import Group, Permission, User
from django.db import models, transaction

from rubrics_app.projects import Project, chosen_project, current_project

from .models import Role as Role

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


def permissions_of(role: Role) -> set[str]:
    included = list(Role)[: list(Role).index(role) + 1]
    return {name for each in included for name in ADDED_PERMISSIONS[each]}


class ProjectRoles(BaseBackend):
    """Gives a person the permissions of their role in the current project."""

    def get_group_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        if not user_obj.is_active or obj is not None:
            return set()
        if not hasattr(user_obj, "project_roles"):  # A page asks many times.
            user_obj.project_roles = dict(user_obj.memberships.values_list("project", "role"))
        role = user_obj.project_roles.get(chosen_project())
        return permissions_of(Role(role)) if role else set()


def sync_roles() -> None:
    """Makes the administrators' group match the table above."""
    stored = Permission.objects.values_list("pk", "content_type__app_label", "codename")
    names = permissions_of(Role.ADMINISTRATOR)
    granted = [pk for pk, app, codename in stored if f"{app}.{codename}" in names]
    Group.objects.get_or_create(name=Role.ADMINISTRATOR.value)[0].permissions.set(granted)


@transaction.atomic
def grant_role(user: User, role: str, project: str | None = None) -> None:
    """In the current project, unless one is named. The role "" takes access to it away.

    Any other role than administrator ends a person's being one.
    """
    if role == Role.ADMINISTRATOR:
        if not Group.objects.filter(name=role).exists():
            sync_roles()
        user.groups.set([Group.objects.get(name=role)])
        return
    user.groups.clear()
    set_membership(user, project or current_project(), role)


def set_membership(user: User, project: str, role: str) -> None:
    if role:
        user.memberships.update_or_create(project_id=project, defaults={"role": role})
    else:
        user.memberships.filter(project=project).delete()


def is_administrator(user: User) -> bool:
    return user.is_superuser or any(group.name == Role.ADMINISTRATOR for group in user.groups.all())


def role_of(user: User, project: str | None = None) -> Role | None:
    """In the current project, unless one is named. Lists can prefetch groups and memberships."""
    if is_administrator(user):
        return Role.ADMINISTRATOR
    project = project or chosen_project()
    return next((Role(m.role) for m in user.memberships.all() if m.project_id == project), None)


def projects_of(user: User) -> list[str]:
    """The names of those that the person may see."""
    projects = Project.objects.all()
    if not user.is_superuser:
        is_member = models.Exists(user.memberships.filter(project=models.OuterRef("pk")))
        sees_all = models.Exists(user.groups.filter(name=Role.ADMINISTRATOR))
        projects = projects.filter(is_member | sees_all)
    return list(projects.values_list("name", flat=True))


def administrators() -> models.QuerySet[User]:
    in_role = models.Q(is_superuser=True) | models.Q(groups__name=Role.ADMINISTRATOR)
    return User.objects.filter(in_role, is_active=True)
