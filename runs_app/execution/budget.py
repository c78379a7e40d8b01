"""Watch a run's cost between writes, so that no call starts once its budget is spent."""

from django.utils.translation import gettext as _

from rubrics_app.engine.endpoint import Endpoint
from rubrics_app.engine.verdict import Verdict


class Budget:
    def __init__(self, limit: float, spent: float) -> None:
        self.limit, self.spent = limit, spent
        self._is_blind = False

    def charge(self, endpoint: Endpoint, verdict: Verdict) -> None:
        for attempt in verdict.attempts:
            self.spent += endpoint.cost(attempt.prompt_tokens, attempt.completion_tokens)
            self._is_blind |= not attempt.prompt_tokens and not attempt.shared

    @property
    def cause_to_stop(self) -> str:
        if self._is_blind:
            return _("The endpoint reports no tokens, so no budget can be kept.")
        if self.spent >= self.limit:
            return _("The budget of %(amount)g is spent.") % {"amount": self.limit}
        return ""
