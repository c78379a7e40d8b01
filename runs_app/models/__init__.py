"""The tables of runs. Those of datasets are in `datasets.models`."""

from ..datasets.case_labels import CaseLabel, Correction, Theme, ThemeRule
from .decisions import SETTLING, Action, Complaint, Decision, DecisionQuerySet
from .deletions import Deletion, LeftoverVerdict
from .runs import (
    AbsentCases,
    PinnedBaseline,
    Result,
    Run,
    RunLabel,
    State,
    StoredAnswer,
    StoredVerdict,
    Vote,
)
from .webhooks import TEST_EVENT, Delivery, Event, Webhook, WebhookChange
from .work import ArrivedAnswer, Chunk, RateLimit, Seat, Suggestion

__all__ = [
    "SETTLING",
    "TEST_EVENT",
    "AbsentCases",
    "Action",
    "ArrivedAnswer",
    "CaseLabel",
    "Chunk",
    "Complaint",
    "Correction",
    "Decision",
    "DecisionQuerySet",
    "Deletion",
    "Delivery",
    "Event",
    "LeftoverVerdict",
    "PinnedBaseline",
    "RateLimit",
    "Result",
    "Run",
    "RunLabel",
    "Seat",
    "State",
    "StoredAnswer",
    "StoredVerdict",
    "Suggestion",
    "Theme",
    "ThemeRule",
    "Vote",
    "Webhook",
    "WebhookChange",
]
