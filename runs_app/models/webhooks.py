"""Addresses that are told about runs, and each message to one of them."""

import uuid
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rubrics_app.change_history import SettingsChange, WithHistory
from rubrics_app.projects import Project

from .runs import Run

TEST_EVENT = "webhook.test"


class Event(models.TextChoices):
    ENDED = "run.ended", _("A run ends")
    PAUSED = "run.paused", _("A run pauses")
    GATE_CHANGED = "run.gate_changed", _("A review changes a gate")


class Webhook(WithHistory):
    NAME_IN_CHANGE = "webhook_name"
    NAME_IS_TAKEN = _("Another webhook has this name.")
    IS_GONE = _("This webhook has just been deleted.")

    class Format(models.TextChoices):
        JSON = "json", "JSON"
        SLACK = "slack", _("A Slack message")

    name = models.CharField(max_length=100, unique=True)
    # Whoever knows a chat channel's URL can post to it, so that is a secret too.
    encrypted_url = models.TextField()
    origin = models.TextField(help_text="The URL without its path and query.")
    encrypted_secret = models.TextField()
    format = models.CharField(max_length=5, choices=Format, default=Format.JSON)
    events = models.JSONField(default=list)
    gates = models.JSONField(default=list, help_text="Empty for any gate.")
    labels = models.JSONField(default=dict, help_text="A run must have all of them.")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    is_active = models.BooleanField(default=True)
    site_url = models.TextField(help_text="For links, where RUBRIC_ORACLE_URL is not set.")
    created = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.pk])

    def recorded_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in WebhookChange.LABELS}

    def give_up_waiting(self, *only: models.Q) -> None:
        """Lest an old BLOCK start a rollback once it is on again, or in another project."""
        waiting = self.deliveries.filter(*only).exclude(due=None)
        waiting.update(state=Delivery.State.FAILED, due=None)

    @property
    def event_labels(self) -> list[str]:
        return [str(event.label) for event in Event if event in self.events]

    @property
    def label_pairs(self) -> list[tuple[str, str]]:
        return sorted(self.labels.items())


class WebhookChange(SettingsChange):
    LABELS = {
        "name": _("Name"),
        "encrypted_url": _("URL"),
        "encrypted_secret": _("Signing secret"),
        "format": _("What to send"),
        "events": _("When to send"),
        "gates": _("Gates"),
        "labels": _("Labels"),
        "project_id": _("Project"),
        "is_active": _("On or off"),
    }

    webhook = models.ForeignKey(Webhook, models.SET_NULL, null=True, related_name="changes")
    webhook_name = models.CharField(max_length=100)

    @property
    def changed_labels(self) -> list[str]:
        return [str(self.LABELS[name]) for name in self.changed_fields]


class Delivery(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Waiting")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Not delivered")

    class Problem(models.TextChoices):
        REFUSED = "refused", _("The receiver did not accept it.")
        REDIRECTED = "redirected", _("Redirects are not followed. Give the final URL.")
        GONE = "gone", _("The receiver is gone for good, so the webhook was switched off.")
        TIMED_OUT = "timed_out", _("The receiver did not answer in time.")
        UNREACHABLE = "unreachable", _("The receiver could not be reached.")
        CERTIFICATE = "certificate", _("The receiver's certificate could not be verified.")
        SETTINGS = "settings", _("The sender's proxy or certificate settings cannot be used.")
        UNREADABLE = "unreadable", _("The URL was stored under another secret key. Enter it again.")

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    message_id = models.UUIDField(default=uuid.uuid4)
    event = models.CharField(max_length=20)
    facts = models.JSONField(default=dict, help_text="The run as it was, before masking.")
    created = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=9, choices=State, default=State.PENDING)
    due = models.DateTimeField(
        null=True, default=timezone.now, db_index=True, help_text="Null once it is settled."
    )
    attempts = models.PositiveIntegerField(default=0)
    attempted = models.DateTimeField(null=True)
    status = models.PositiveSmallIntegerField(null=True, help_text="Of the last HTTP reply.")
    problem = models.CharField(max_length=11, choices=Problem, blank=True)

    @property
    def event_label(self) -> str:
        return gettext("Test") if self.event == TEST_EVENT else str(Event(self.event).label)
