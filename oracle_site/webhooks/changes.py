"""Saving, testing and resending, for the pages and the API alike."""

import re
import secrets
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from rubrics_app.change_history import changing
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import is_well_formed_url
from rubrics_app.engine.scoring.gate import Level
from rubrics_app.judges.secrets import decrypt, encrypt
from rubrics_app.naming import is_one_line
from rubrics_app.projects import current_project
from runs_app.lifecycle.options import MAX_TEXT
from runs_app.lifecycle.validation import MAX_LABELS
from runs_app.models import TEST_EVENT, Delivery, Webhook, WebhookChange
from runs_app.webhooks.sending import SECRET_PREFIX

GATES = [(level.value, level.value) for level in Level]
LONGEST_URL = 2000


def save_webhook(
    pk: int | None, changes: Mapping[str, Any], request: HttpRequest, revision: int | None = None
) -> tuple[Webhook, str | None]:
    """Also gives the secret if one was made, since no secret outlives its URL."""
    changes, made = dict(changes), None
    url, secret = changes.pop("url", ""), changes.pop("secret", "")
    if not pk and "project" not in changes:  # Another team's BLOCK must not start this rollback.
        changes["project_id"] = current_project()
    with changing(Webhook, pk, request.user, revision) as webhook:
        for name, value in changes.items():
            setattr(webhook, name, value)
        _check_texts(webhook)
        if (url or not pk) and (url := _clean_url(url)) != decrypt(webhook.encrypted_url):
            parts = urlsplit(url)
            webhook.encrypted_url = encrypt(url)
            webhook.origin = f"{parts.scheme}://{parts.netloc}"
            if not secret:
                secret = made = _new_secret()
        if secret and secret != decrypt(webhook.encrypted_secret):
            webhook.encrypted_secret = encrypt(_clean_secret(secret))
        webhook.site_url = request.build_absolute_uri("/").rstrip("/")
        if pk and not webhook.is_active:
            webhook.give_up_waiting()
        elif pk and webhook.project_id:
            webhook.give_up_waiting(Q(run__isnull=False) & ~Q(run__project=webhook.project_id))
    return webhook, made


def _check_texts(webhook: Webhook) -> None:
    labels = webhook.labels
    if len(labels) > MAX_LABELS:
        raise InputError(_("A run may have at most %(most)s labels.") % {"most": MAX_LABELS})
    if any(not key or "=" in key for key in labels):
        raise InputError(_("Write a label as KEY=VALUE."))
    for text in (webhook.name, *labels, *labels.values()):
        if len(text) > MAX_TEXT or not is_one_line(text):
            message = _("A name or label must be one line of at most %(most)s characters.")
            raise InputError(message % {"most": MAX_TEXT})


def _clean_url(url: str) -> str:
    """The messages never repeat it."""
    if len(url) > LONGEST_URL or not is_well_formed_url(url):
        raise InputError(_("The URL must look like https://hooks.example.com/path."))
    if "@" in (parts := urlsplit(url)).netloc:
        raise InputError(_("The URL must not hold a user name or password."))
    return parts.geturl()


def _new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def _clean_secret(secret: str) -> str:
    if parts := re.fullmatch(f"{SECRET_PREFIX}(.+)", secret):
        with suppress(ValueError):
            if 24 <= len(b64decode(parts[1], validate=True)) <= 64:
                return secret
    raise InputError(_("A signing secret is whsec_ and then 24 to 64 bytes in base64."))


@transaction.atomic
def replace_secret(webhook: Webhook, author: Any) -> str:
    secret = _new_secret()
    if Webhook.objects.filter(pk=webhook.pk).update(encrypted_secret=encrypt(secret)):
        webhook.record(WebhookChange.Action.CHANGED, author, ["encrypted_secret"])
    return secret


def send_test(webhook: Webhook) -> Delivery:
    """A second click, while the first test has not been tried, adds none."""
    _check_active(webhook)
    untried = webhook.deliveries.filter(event=TEST_EVENT, attempts=0).first()
    return untried or webhook.deliveries.create(event=TEST_EVENT)


def send_again(delivery: Delivery) -> Delivery:
    """Under the same id, and with every retry ahead of it."""
    _check_active(delivery.webhook)
    again = Delivery.objects.filter(pk=delivery.pk)
    again.update(
        state=Delivery.State.PENDING, due=timezone.now(), attempts=0, status=None, problem=""
    )
    return again.first() or delivery


def _check_active(webhook: Webhook) -> None:
    if not webhook.is_active:
        raise InputError(_("This webhook is switched off. Switch it on first."))
