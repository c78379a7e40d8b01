"""Send deliveries, signed to the Standard Webhooks specification, and retry from the database."""

import asyncio
import hmac
import logging
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from importlib import import_module
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from rubrics_app.engine.errors import InputError
from rubrics_app.judges.secrets import decrypt
from rubrics_app.projects import every_project

from ..models import Delivery, Run, Webhook, WebhookChange
from .bodies import body_of

logger = logging.getLogger(__name__)

SECRET_PREFIX = "whsec_"
TIMEOUT_SECONDS = 15
# If its sender is killed, a delivery is due again after this.
LEASE = timedelta(seconds=2 * TIMEOUT_SECONDS)
RETRY_SECONDS = (5, 60, 5 * 60, 30 * 60, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600)
# A command that has done its work stays until a receiver has had this long.
EXIT_SECONDS = 3

Problem = Delivery.Problem


class SendingOutcome(NamedTuple):
    problem: str
    status: int | None = None
    retry_after: int = 0


class Sender(threading.Thread):
    """One webhook's, so that a receiver which hangs holds up no other."""

    def __init__(self, webhook_id: int) -> None:
        super().__init__(daemon=True)
        self.webhook_id = webhook_id
        self._began, self._has_begun = 0.0, threading.Event()

    def run(self) -> None:
        try:
            with every_project():
                while delivery := _claim(self.webhook_id):
                    with suppress(Run.DoesNotExist):  # The delivery was deleted with it.
                        _record(delivery, _attempt(delivery, self._start_the_clock))
        except Exception:
            logger.exception(
                "A delivery to webhook %s was broken off, and will be retried", self.webhook_id
            )
        finally:
            self._start_the_clock()
            connection.close()

    def _start_the_clock(self) -> None:
        self._began = self._began or time.monotonic()
        self._has_begun.set()

    def wait(self, seconds: float | None) -> None:
        """Making the first message ready is slow, and is no part of the receiver's time."""
        self._has_begun.wait()
        self.join(None if seconds is None else self._began + seconds - time.monotonic())


_senders: dict[int, Sender] = {}


def begin_deliveries() -> None:
    if not Delivery.objects.filter(due__isnull=False).exists():  # Far quicker to ask than `_due`.
        return
    for webhook_id in set(_due().values_list("webhook", flat=True)):
        if webhook_id not in _senders or not _senders[webhook_id].is_alive():
            _senders[webhook_id] = Sender(webhook_id)
            _senders[webhook_id].start()


def wait_for_deliveries(seconds: float | None = EXIT_SECONDS) -> None:
    """What is still unanswered then stays in the database, for a worker or the next command."""
    for sender in _senders.values():
        sender.wait(seconds)


def _due() -> QuerySet[Delivery]:
    """A run's events go in order, so that a retried BLOCK never follows the PASS that lifted it."""
    earlier = Delivery.objects.filter(
        webhook=OuterRef("webhook"), run=OuterRef("run"), pk__lt=OuterRef("pk"), due__isnull=False
    )
    return Delivery.objects.filter(
        ~Exists(earlier), due__lte=timezone.now(), webhook__is_active=True
    )


def _claim(webhook_id: int) -> Delivery | None:
    while delivery := _due().filter(webhook=webhook_id).select_related("webhook").first():
        unclaimed = Delivery.objects.filter(pk=delivery.pk, due=delivery.due)
        now = timezone.now()
        delivery.due, delivery.attempts = now + LEASE, delivery.attempts + 1
        if unclaimed.update(due=delivery.due, attempts=delivery.attempts, attempted=now):
            return delivery
    return None


def _attempt(delivery: Delivery, on_ready: Callable[[], None]) -> SendingOutcome:
    webhook = delivery.webhook
    url, secret = decrypt(webhook.encrypted_url), decrypt(webhook.encrypted_secret)
    if not url or not secret:
        return SendingOutcome(Problem.UNREADABLE)
    body = body_of(delivery)
    import_module("rubrics_app.engine.llm.transport")
    on_ready()
    return asyncio.run(_post(url, _signed(f"msg_{delivery.message_id.hex}", body, secret), body))


def _signed(message_id: str, body: bytes, secret: str) -> dict[str, str]:
    timestamp = str(int(time.time()))
    key = b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": "rubric-oracle",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }


async def _post(url: str, headers: dict[str, str], body: bytes) -> SendingOutcome:
    """Nothing that the receiver says is read or kept, but for its status."""
    import aiohttp

    from rubrics_app.engine.llm.transport import proxy_for, ssl_context

    try:
        proxy, is_secure = proxy_for(url), url.startswith("https:")
        for_proxy = proxy.headers if proxy else {}
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)) as session,
            session.post(
                url,
                data=body,
                # Inside a tunnel, the proxy's password would reach the receiver.
                headers=headers if is_secure else headers | for_proxy,
                proxy=proxy.url if proxy else None,
                proxy_headers=for_proxy if is_secure else None,
                ssl=ssl_context() if is_secure else True,
                allow_redirects=False,
            ) as response,
        ):
            wait = response.headers.get("Retry-After", "")
            seconds = int(wait[:9]) if wait.isdecimal() else 0
            return SendingOutcome(_problem_with(response.status), response.status, seconds)
    except InputError:
        return SendingOutcome(Problem.SETTINGS)
    except TimeoutError:
        return SendingOutcome(Problem.TIMED_OUT)
    except aiohttp.ClientConnectorCertificateError:
        return SendingOutcome(Problem.CERTIFICATE)
    except (aiohttp.ClientError, OSError):
        return SendingOutcome(Problem.UNREACHABLE)


def _problem_with(status: int) -> str:
    if 200 <= status < 300:
        return ""
    if 300 <= status < 400:
        return Problem.REDIRECTED
    return Problem.GONE if status == 410 else Problem.REFUSED


@transaction.atomic
def _record(delivery: Delivery, reply: SendingOutcome) -> None:
    state, due = Delivery.State.FAILED if reply.problem else Delivery.State.DELIVERED, None
    if reply.problem and delivery.attempts <= len(RETRY_SECONDS):
        wait = max(RETRY_SECONDS[delivery.attempts - 1], min(reply.retry_after, RETRY_SECONDS[-1]))
        state, due = Delivery.State.PENDING, timezone.now() + timedelta(seconds=wait)
    still_held = Delivery.objects.filter(pk=delivery.pk, due=delivery.due)
    still_held.update(state=state, due=due, status=reply.status, problem=reply.problem)
    at_same_url = Webhook.objects.filter(
        encrypted_url=delivery.webhook.encrypted_url, is_active=True
    )
    if reply.problem == Problem.GONE and at_same_url.update(is_active=False):
        delivery.webhook.give_up_waiting()
        delivery.webhook.record(WebhookChange.Action.CHANGED, None, ["is_active"])
