"""Which account a provider's person has, and the roles that their groups give it.

An account is found by issuer and subject alone. No name or address ever joins two of them.
"""

import re
from datetime import timedelta
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from .access import create_project, lock_roles, set_active
from .models import AccountChange, Identity, Link, record_change
from .provider import WHOLE_SITE, rank
from .roles import Role, grant_role, is_administrator, set_membership

# The provider is heard only at a sign-on, and a token or a password needs none.
ROLES_LAST = timedelta(days=7)


@transaction.atomic
def account_for(claims: dict[str, Any], roles: dict[str, str], connecting: User | None) -> User:
    """`connecting` has proved its password, and takes the identity as its own."""
    lock_roles()
    key = {"issuer": claims["iss"], "subject": claims["sub"]}
    identity = Identity.objects.filter(**key).first()
    if identity and not identity.user.is_active:
        raise InputError(_("Your account is deactivated. Ask an administrator."))
    if identity and not identity.is_connected:
        identity.delete()
        identity = None
    if identity is None:
        identity = Identity(user=connecting or _new_account(claims), **key)
    former = identity.user
    if connecting:
        _connect(identity, connecting)
    identity.address = _verified_address(claims)
    _apply(identity, roles)
    if former != identity.user:
        set_active(former, False, identity.user)
    return identity.user


def _connect(identity: Identity, user: User) -> None:
    """An account that a first sign-on made gives way. One with a password of its own does not."""
    if identity.user != user:
        if identity.user.has_usable_password():
            raise InputError(_("That sign-on already belongs to another account here."))
        _apply(identity, {})
        identity.user = user
    if not Identity.objects.filter(pk=identity.pk, user=user).exists():
        disconnect(user)
        Identity.objects.filter(user=user).delete()
    record_change(AccountChange.Action.CONNECTED, user.username, user)


@transaction.atomic
def disconnect(user: User) -> None:
    """With the roles that groups gave. The row stays, or a deactivated person would seem new."""
    if identity := Identity.objects.filter(user=user).first():
        identity.is_connected = False
        _apply(identity, {})


def _verified_address(claims: dict[str, Any]) -> str:
    address = str(claims.get("email") or "")
    is_verified = claims.get("email_verified") in (True, "true")
    return address if is_verified and address.isprintable() else ""


def _new_account(claims: dict[str, Any]) -> User:
    wanted = _verified_address(claims) or claims.get("preferred_username") or claims.get("name")
    stem = re.sub(r"[^\w.@+-]+", "-", User.normalize_username(str(wanted or claims["sub"])))[:140]
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    user = User.objects.create_user(
        next(name for name in names if not User.objects.filter(username__iexact=name).exists())
    )
    record_change(AccountChange.Action.JOINED, user.username, user)
    return user


def _apply(identity: Identity, roles: dict[str, str]) -> None:
    """A group raises a role. Without the group, it falls back to what an administrator gave."""
    user, raised = identity.user, {}
    held = dict(user.memberships.values_list("project", "role"))
    held[WHOLE_SITE] = Role.ADMINISTRATOR if is_administrator(user) else ""
    for project in sorted(roles.keys() | identity.raised.keys()):
        now = own = held.get(project, "")
        if (earlier := identity.raised.get(project)) and earlier["to"] == now:
            own = earlier["from"]
        role = max(own, roles.get(project, ""), key=rank)
        if role != own:
            raised[project] = {"from": own, "to": role}
        if role != now:
            _set_role(user, project, role)
            changed = {"role_before": now, "role": role, "project": project}
            record_change(AccountChange.Action.MAPPED_ROLE, user.username, user, **changed)
    identity.raised, identity.lapses = raised, timezone.now() + ROLES_LAST if raised else None
    identity.mapped = roles
    identity.save()


def role_from_groups(user: User, project: str) -> str:
    """What groups gave at the last sign-on, and so will at the next."""
    mapped = Identity.objects.filter(user=user).values_list("mapped", flat=True).first() or {}
    return mapped.get(WHOLE_SITE) or mapped.get(project, "")


def _set_role(user: User, project: str, role: str) -> None:
    """Unlike `grant_role`, a role in a project leaves an administrator one."""
    if project == WHOLE_SITE and role:
        grant_role(user, role)
    elif project == WHOLE_SITE:
        user.groups.clear()
        Link.objects.filter(issued_by=user).delete()
    else:
        if role:
            create_project(project, user)
        set_membership(user, project, role)


@transaction.atomic
def end_roles_from_groups(identities: QuerySet[Identity]) -> None:
    lock_roles()
    for identity in identities.exclude(lapses=None):
        _apply(identity, {})


class LapseRoles(MiddlewareMixin):
    """Someone who has left never signs on again, so their groups' roles end by themselves."""

    def process_request(self, request: HttpRequest) -> None:
        lapsed = Identity.objects.filter(lapses__lt=timezone.now())
        if request.path != "/health/" and lapsed.exists():
            end_roles_from_groups(lapsed)
