"""API tokens, and the one-time links that stand in for email to make an account or reset it."""

import secrets
from datetime import timedelta

from axes.utils import reset as lift_lockout
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from rubrics_app.projects import current_project

from .identities import disconnect
from .models import AccountChange, Link, Token, digest_of, record_change
from .roles import Role, administrators

LIFETIMES = {
    Link.Kind.SETUP: timedelta(days=7),
    Link.Kind.INVITATION: timedelta(days=7),
    Link.Kind.RESET: timedelta(days=1),
}


def issue_link(kind: Link.Kind, **fields: object) -> str:
    """Returns the link's path, which is not stored and so cannot be shown again."""
    secret = secrets.token_urlsafe(24)
    expires_at = timezone.now() + LIFETIMES[kind]
    Link.objects.create(kind=kind, digest=digest_of(secret), expires_at=expires_at, **fields)
    return reverse(kind.value, args=[secret])


def issue_setup_link() -> str | None:
    if administrators().exists():
        return None
    return issue_link(Link.Kind.SETUP, role=Role.ADMINISTRATOR)


@transaction.atomic
def issue_invitation(issued_by: User, role: str, note: str) -> str:
    project = current_project()
    record_change(AccountChange.Action.INVITED, note, issued_by, role=role, project=project)
    return issue_link(
        Link.Kind.INVITATION, issued_by=issued_by, role=role, project=project, note=note
    )


@transaction.atomic
def withdraw(invitation: Link, author: User) -> None:
    if use_up(invitation):
        record_change(
            AccountChange.Action.WITHDREW,
            invitation.note,
            author,
            role=invitation.role,
            project=invitation.project,
        )


@transaction.atomic
def issue_reset_link(user: User, issued_by: User) -> str:
    record_change(AccountChange.Action.ISSUED_RESET, user.username, issued_by)
    Link.objects.filter(user=user).delete()
    return issue_link(Link.Kind.RESET, user=user, issued_by=issued_by)


def open_links(kind: str) -> QuerySet[Link]:
    if kind == Link.Kind.SETUP and administrators().exists():
        return Link.objects.none()
    return Link.objects.filter(kind=kind, expires_at__gt=timezone.now())


def find_link(kind: str, secret: str) -> Link | None:
    return open_links(kind).filter(digest=digest_of(secret)).first()


def use_up(link: Link) -> bool:
    """Of two requests that race with one link, only one gets True."""
    deleted, _by_model = Link.objects.filter(pk=link.pk).delete()
    return deleted > 0


@transaction.atomic
def finish_reset(before: User, author: User | None) -> None:
    """End each way in that whoever knew the old password may have made, and any lockout.

    `before` is the account as it was read while it had its old password.
    """
    if before.has_usable_password():
        disconnect(before)
    before.tokens.all().delete()
    Link.objects.filter(user=before).delete()
    lift_lockout(username=before.username)
    record_change(AccountChange.Action.RESET, before.username, author)


def create_token(user: User, name: str) -> str:
    """Returns the secret, which is not stored and so cannot be shown again."""
    secret = f"ro_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=digest_of(secret), ending=secret[-4:])
    return secret


def use_token(secret: str) -> Token | None:
    usable = Token.objects.filter(digest=digest_of(secret), user__is_active=True)
    token = usable.select_related("user").first()
    today = timezone.localdate()
    # Only the day is kept, so that reading through the API does not queue behind writers.
    if token and token.last_used_on != today:
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    return token
