"""Confirm many results in one transaction. One that cannot be confirmed holds up no other."""

from collections.abc import Sequence
from typing import NamedTuple

from rubrics_app.engine.errors import InputError
from rubrics_app.versions import Author

from ..ledger import Ledger, ledger_of
from ..models import Run
from .deciding import Choice, decide_in
from .models import Action
from .subject import metric_index

MOST_AT_ONCE = 100


class Pick(NamedTuple):
    position: int
    metric: str
    seen: str = ""


def confirm_all(run: Run, picks: Sequence[Pick], note: str, author: Author) -> dict[Pick, str]:
    """Gives those that were left as they are, each with the reason."""
    refused = {}
    with ledger_of(run.pk) as ledger:
        for pick in picks:
            choice = Choice(Action.CONFIRM, note, seen=pick.seen)
            try:
                if not _is_done(ledger, pick):
                    decide_in(ledger, pick.position, pick.metric, choice, author)
            except InputError as error:
                refused[pick] = str(error)
    return refused


def _is_done(ledger: Ledger, pick: Pick) -> bool:
    """As a copy of a case that was confirmed a moment ago, in this same transaction."""
    return ledger.pending_row(pick.position, metric_index(ledger.run, pick.metric)) is not None
