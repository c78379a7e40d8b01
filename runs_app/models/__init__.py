"""The tables of runs. Those of datasets are in `datasets.models`."""

from ..datasets.case_labels import CaseLabel, Correction, Theme, ThemeRule
from .decisions import Action, Complaint, Decision
from .deletions import Deletion, LeftoverVerdict
from .results import AbsentCases, Result, StoredAnswer, StoredVerdict, Vote
from .runs import PinnedBaseline, Run, RunLabel, State
from .webhooks import TEST_EVENT, Delivery, Event, Webhook, WebhookChange
from .work import ArrivedAnswer, Chunk, RateLimit, Seat, Suggestion

__all__ = [
    "TEST_EVENT",
    "AbsentCases",
    "Action",
    "ArrivedAnswer",
    "CaseLabel",
    "Chunk",
    "Complaint",
    "Correction",
    "Decision",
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
