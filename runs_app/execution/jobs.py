"""What is in hand while a chunk is worked on."""

from dataclasses import dataclass, field

from rubrics_app.engine.case import Case
from rubrics_app.engine.ladder import Plan
from rubrics_app.engine.prompt import Prompt
from rubrics_app.engine.verdict import Verdict

from ..reviews.models import Decision


@dataclass(slots=True, eq=False)
class Job:
    """One result to reach: a case, or a canary, under one metric."""

    position: int
    metric: int
    case: Case
    plan: Plan
    decision: Decision | None = None
    reopened: bool = False
    baseline: str = ""
    chunk_id: int = 0
    votes: list[Verdict | None] = field(default_factory=list)
    ballots: list["Ballot"] = field(default_factory=list)
    """The votes that were still to be had when it was loaded."""
    awaited: int = 0

    @property
    def is_canary(self) -> bool:
        return self.position < 0


@dataclass(slots=True, eq=False)
class Ballot:
    """One judge's vote on a job, in one repeat."""

    job: Job
    judge: int
    repeat: int
    cache_key: str
    verdict: Verdict | None = None
    cached_id: int | None = None


@dataclass(slots=True, eq=False)
class Call:
    """One question to one judge, with its retries. It fills a verdict for each metric."""

    prompt: Prompt
    case: Case
    note: str = ""
    ballots: list[Ballot] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    is_complete: bool = False
