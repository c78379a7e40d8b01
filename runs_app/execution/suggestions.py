"""Have a worker ask a judge for a suggestion, so that the work outlives the page that began it."""

import json
import logging
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case
from rubrics_app.engine.digests import digest
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.suggesting import Request, Shape, Value
from rubrics_app.engine.judging.verdict import Attempt
from rubrics_app.engine.llm.endpoint import Endpoint, Reply
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.engine.stored_messages import message_of, stored_message, translated
from rubrics_app.judges.models import Judge
from rubrics_app.projects import in_project
from rubrics_app.versions import Author

from ..models import Suggestion
from .calls import JudgeCaller
from .jobs import Call
from .trials import Trial, make_calls, try_cases

if TYPE_CHECKING:
    from rubrics_app.engine.llm.client import Client

logger = logging.getLogger(__name__)

LEASE_SECONDS = 60
LOOK_SECONDS = 0.5

State = Suggestion.State


class _Asker(JudgeCaller[Request[Any, Any]]):
    async def _ask(self, client: "Client", call: Request[Any, Any]) -> None:
        await call.ask(client)


class Adviser:
    """A judge at work on one suggestion, within its limits. It counts what is spent."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.progress = ""
        self._prompt_tokens = self._completion_tokens = 0

    @property
    def tokens(self) -> int:
        return self._prompt_tokens + self._completion_tokens

    @property
    def cost(self) -> float | None:
        cost = self.endpoint.cost(self._prompt_tokens, self._completion_tokens)
        return cost if self.endpoint.is_priced else None

    def is_cancelled(self) -> bool:
        return False

    def report(self, progress: str) -> None:
        self.progress = progress

    def ask(self, request: Request[Shape, Value]) -> Value:
        """Raises InputError if no attempt gave anything that can be used."""
        try:
            make_calls(_Asker(self.endpoint, uuid.uuid4().hex), [request], self.is_cancelled)
        finally:
            self._charge(request.replies)
        if request.value is None:
            raise InputError(request.failure or _("The judge had nothing to suggest."))
        return request.value

    def try_cases(
        self, trials: Sequence[tuple[Metric, Case]], always_ask: bool = False
    ) -> list[Trial]:
        return try_cases(self.endpoint, trials, always_ask, self.is_cancelled, self._charge_call)

    def _charge_call(self, call: Call) -> None:
        self._charge(each for verdict in call.verdicts.values() for each in verdict.attempts)

    def _charge(self, replies: Iterable[Reply | Attempt]) -> None:
        for reply in replies:
            self._prompt_tokens += reply.prompt_tokens
            self._completion_tokens += reply.completion_tokens


class _StoredAdviser(Adviser):
    def __init__(self, endpoint: Endpoint, running: QuerySet[Suggestion]) -> None:
        super().__init__(endpoint)
        self._running = running
        self._has_ended = False
        self._looked_at = 0.0

    def is_cancelled(self) -> bool:
        """Looking also renews the lease, and shows how far the work has come."""
        if time.monotonic() > self._looked_at + LOOK_SECONDS:
            self._looked_at = time.monotonic()
            expires = time.time() + LEASE_SECONDS
            self._has_ended = not self._running.update(
                expires=expires, progress=self.progress, tokens=self.tokens, cost=self.cost
            )
        return self._has_ended

    def report(self, progress: str) -> None:
        super().report(progress)
        self._looked_at = 0.0


Work = Callable[[Adviser, Any], Any]
"""A function from what was given to the result. Both are JSON values."""


def start(subject: str, given: Any, judge: Judge, author: Author) -> Suggestion:
    """The same request, while it is still open, gives the same suggestion."""
    given_json = json.dumps(given)
    fields = {"subject": subject, "given_json": given_json, "judge": judge}
    fields |= {"author": author, "language": translation.get_language()}
    key = digest(subject, given_json, judge.pk)
    return Suggestion.objects.get_or_create(request_key=key, defaults=fields)[0]


def cancel(suggestion: Suggestion) -> None:
    _end(Suggestion.objects.filter(pk=suggestion.pk, state__in=Suggestion.OPEN), State.CANCELLED)
    suggestion.refresh_from_db()


def claim_waiting() -> Iterator[Suggestion]:
    """One whose worker died is not begun again, since nobody agreed to pay for it twice."""
    for suggestion in list(
        Suggestion.objects.filter(state__in=Suggestion.OPEN).defer("given_json")
    ):
        same = Suggestion.objects.filter(pk=suggestion.pk, state=suggestion.state)
        if suggestion.state == State.WAITING:
            if same.update(state=State.RUNNING, expires=time.time() + LEASE_SECONDS):
                yield suggestion
        elif suggestion.expires < time.time():
            with translation.override(suggestion.language):
                error = _("The worker stopped before the judge had finished. Ask again.")
            _end(same.filter(expires=suggestion.expires), State.FAILED, error=error)


def make(suggestion: Suggestion, work: Work) -> None:
    with in_project(suggestion.project_id):
        _make(suggestion, work)


def _make(suggestion: Suggestion, work: Work) -> None:
    own = Suggestion.objects.filter(pk=suggestion.pk)
    running = own.filter(state=State.RUNNING)
    with translation.override(suggestion.language):
        if suggestion.judge is None:
            _end(running, State.FAILED, error=_("That judge no longer exists. Reload the page."))
            return
        adviser = _StoredAdviser(suggestion.judge.endpoint, running)
        result, error = None, ""
        try:
            result = work(adviser, suggestion.given)
        except InputError as refusal:
            error = translated(message_of(refusal))
        except (OperationalError, InterfaceError):
            raise
        except Exception as fault:
            logger.exception("Suggestion %s met an unexpected error", suggestion.pk)
            error = translated(stored_message("internal_error", kind=type(fault).__name__))
    own.update(tokens=adviser.tokens, cost=adviser.cost)  # A cancelled one was paid for too.
    state = State.FAILED if error else State.DONE
    _end(running, state, result_json=json.dumps(result), error=error.replace("\0", ""))


def _end(suggestions: QuerySet[Suggestion], state: str, **fields: str) -> None:
    suggestions.update(state=state, request_key=None, progress="", **fields)
