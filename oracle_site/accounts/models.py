"""Tokens and links are random and long, so a plain digest stores them safely."""

import hashlib
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rubrics_app.projects import DEFAULT, MAX_NAME, Project


class Role(models.TextChoices):
    VIEWER = "viewer", _("Viewer")
    REVIEWER = "reviewer", _("Reviewer")
    EDITOR = "editor", _("Editor")
    ADMINISTRATOR = "administrator", _("Administrator")


class Membership(models.Model):
    """A person's role in one project. An administrator needs none."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    project = models.ForeignKey(Project, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_role")]


class Identity(models.Model):
    """Who a person is to the provider of single sign-on."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()
    address = models.TextField(blank=True, help_text="Only one that the provider has verified.")
    is_connected = models.BooleanField(default=True, help_text="A password's reset ends it.")
    mapped = models.JSONField(default=dict, help_text="By project, the role that groups give.")
    raised = models.JSONField(default=dict, help_text="By project, a role that groups raised.")
    lapses = models.DateTimeField(null=True, db_index=True, help_text="When those roles end.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_identity")]


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Token(models.Model):
    """A person's key to the API."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_on = models.DateField(null=True)


class Link(models.Model):
    """A link that works once: it creates an account with `role`, or sets `user`'s password."""

    class Kind(models.TextChoices):
        SETUP = "setup"
        INVITATION = "invitation"
        RESET = "reset"

    kind = models.CharField(max_length=10, choices=Kind)
    digest = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=20, blank=True)
    project = models.CharField(max_length=MAX_NAME, default=DEFAULT, help_text="Of the role.")
    note = models.CharField(max_length=100, blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    issued_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+"
    )
    expires_at = models.DateTimeField()


class AccountChange(models.Model):
    """Who changed whose access. The activity page reads it."""

    class Action(models.TextChoices):
        INVITED = "invited", _("Made an invitation")
        WITHDREW = "withdrew", _("Withdrew an invitation")
        JOINED = "joined", _("Created an account")
        CHANGED_ROLE = "changed_role", _("Changed a role")
        MAPPED_ROLE = "mapped_role", _("Role changed by groups")
        CONNECTED = "connected", _("Connected single sign-on")
        DEACTIVATED = "deactivated", _("Deactivated an account")
        REACTIVATED = "reactivated", _("Reactivated an account")
        ISSUED_RESET = "issued_reset", _("Made a link to reset a password")
        RESET = "reset", _("Reset a password")
        CREATED_PROJECT = "created_project", _("Created a project")
        DELETED_PROJECT = "deleted_project", _("Deleted a project")

    action = models.CharField(max_length=20, choices=Action)
    person = models.CharField(
        max_length=150, help_text="A username, an invitation's note or a project."
    )
    role_before = models.CharField(max_length=20, choices=Role, blank=True)
    role = models.CharField(max_length=20, choices=Role, blank=True)
    project = models.CharField(max_length=MAX_NAME, blank=True, help_text="Of the role.")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(default=timezone.now, db_index=True)


def record_change(action: AccountChange.Action, person: str, author: Any, **roles: str) -> None:
    AccountChange.objects.create(action=action, person=person, author=author, **roles)
