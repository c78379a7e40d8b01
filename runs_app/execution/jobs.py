"""What is in hand while a chunk is worked on: jobs, their ballots, and votes not yet written."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from rubrics_app.engine.case import Case
from rubrics_app.engine.judging.prompt import Prompt
from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.scoring.ladder import Plan
from rubrics_app.engine.scoring.votes import CastVotes

from ..models import Action, Complaint, Decision
from ..results.storage import Place


@dataclass(slots=True, eq=False)
class Job:
    """One result to reach: a case, or a canary, under one metric."""

    position: int
    metric: int
    case: Case
    plan: Plan
    decision: Decision | None = None
    case_digest: str = ""
    reopened: bool = False
    baseline: str = ""
    unfired: int = 0
    chunk_id: int = 0
    votes: CastVotes = field(default_factory=CastVotes)
    ballots: list["Ballot"] = field(default_factory=list)
    """The votes that were still to be had when it was loaded."""
    awaited: int = 0
    earlier: list[Verdict | None] = field(default_factory=list)
    """The votes as they were stored, undecided ones included."""

    @property
    def place(self) -> Place:
        return self.position, self.metric

    @property
    def is_canary(self) -> bool:
        return self.position < 0

    @property
    def open_plan(self) -> Plan:
        """Without any check that a reviewer overturned."""
        return self.decision.review.applied_to(self.plan) if self.decision else self.plan

    @property
    def note(self) -> str:
        """What the judge is told, where a reviewer invalidated its last verdict."""
        decision = self.decision
        if decision is None or decision.action != Action.INVALIDATE:
            return ""
        reason = "rejected" if decision.reason == Complaint.OTHER else decision.reason
        return f"({reason.replace('_', ' ')}) {decision.note}".strip()

    def take_stored(self, votes: CastVotes | None) -> None:
        if votes:
            self.earlier = votes
            self.votes = CastVotes(vote if vote and vote.is_valid else None for vote in votes)
            self.votes.second = votes.second if votes.second and votes.second.is_valid else None


@dataclass(slots=True, eq=False)
class Ballot:
    """One judge's vote on a job, in one repeat."""

    job: Job
    judge: int
    repeat: int
    cache_key: str
    verdict: Verdict | None = None
    cached_id: int | None = None
    replaces: Verdict | None = None
    """An undecided verdict from before the run was resumed."""
    copies: list["Ballot"] = field(default_factory=list)
    """Ballots of identical cases, which wait for this one's verdict."""


@dataclass(slots=True, eq=False)
class Call:
    """One question to one judge, with its retries. It fills a verdict for each metric."""

    prompt: Prompt
    case: Case
    note: str = ""
    ballots: list[Ballot] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    is_complete: bool = False

    def begin(self) -> None:
        self.verdicts = {
            questionnaire.metric.key: Verdict(note=self.note)
            for questionnaire in self.prompt.questionnaires
        }
        for ballot in self.ballots:
            if ballot.replaces:
                self.verdict_for(ballot).earlier_claims = ballot.replaces.claims

    def verdict_for(self, ballot: Ballot) -> Verdict:
        return self.verdicts[ballot.job.plan.ladder.metric.key]

    def serves(self, chunk_ids: Container[int]) -> bool:
        ballots = (each for ballot in self.ballots for each in (ballot, *ballot.copies))
        return any(ballot.job.chunk_id in chunk_ids for ballot in ballots)


Cast = tuple[Ballot, Verdict]


class BallotBox:
    def __init__(self, repeats: int) -> None:
        self.cast: list[Cast] = []
        self.finished: list[Job] = []
        self.copies_waiting = 0
        self._repeats = repeats
        # By cache key, the one ballot that is put to the judge. Once stored, the cache takes over.
        self._asked: dict[str, Ballot] = {}

    @property
    def has_news(self) -> bool:
        return bool(self.cast or self.finished)

    def admit(self, job: Job) -> None:
        """Count what the cache gave, and leave in `job.ballots` only those that need a call."""
        ballots, job.ballots = job.ballots, []
        if not ballots:
            self.finished.append(job)
        for ballot in ballots:
            if ballot.verdict:
                self.count(ballot, ballot.verdict)
            elif not self._joins_a_copy(ballot):
                job.ballots.append(ballot)

    def _joins_a_copy(self, ballot: Ballot) -> bool:
        """Even with the cache off. Copies that two workers hold at once each make their call."""
        if ballot.job.is_canary or ballot.job.note:
            return False
        first = self._asked.setdefault(ballot.cache_key, ballot)
        if first is not ballot:
            first.copies.append(ballot)
            self.copies_waiting += 1
        return first is not ballot

    def count(self, ballot: Ballot, verdict: Verdict) -> None:
        job = ballot.job
        self.cast.append((ballot, verdict))
        ballot.verdict = verdict
        job.votes.put(ballot.judge * self._repeats + ballot.repeat, verdict)
        job.awaited -= 1
        if not job.awaited:
            self.finished.append(job)
            job.ballots = []  # A cycle would outlive the batch.

    def keep(self, ballot: Ballot, verdict: Verdict) -> None:
        """The attempts of an interrupted call are stored, though they decide nothing."""
        self.cast.append((ballot, verdict))

    def empty(self, verdict_ids: Sequence[int]) -> None:
        """After a write, which gave each cast verdict its id. Copies now have theirs too."""
        written, self.cast, self.finished = self.cast, [], []
        for (ballot, _verdict), verdict_id in zip(written, verdict_ids, strict=True):
            self._forget(ballot)
            if ballot.verdict:
                for copy in ballot.copies:
                    copy.cached_id = verdict_id
                    self.count(copy, ballot.verdict)

    def abandon(self, call: Call) -> None:
        for ballot in call.ballots:
            self._forget(ballot)

    def _forget(self, ballot: Ballot) -> None:
        if self._asked.get(ballot.cache_key) is ballot:
            del self._asked[ballot.cache_key]
            self.copies_waiting -= len(ballot.copies)
