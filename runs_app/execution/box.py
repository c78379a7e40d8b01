"""Collect a lane's votes until they are written, and let identical questions share one call."""

from collections.abc import Sequence

from rubrics_app.engine.verdict import Verdict

from .jobs import Ballot, Call, Job

Cast = tuple[Ballot, Verdict]


class BallotBox:
    def __init__(self, repeats: int) -> None:
        self.cast: list[Cast] = []
        self.finished: list[Job] = []
        self.twins_waiting = 0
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
            elif not self._joins_a_twin(ballot):
                job.ballots.append(ballot)

    def _joins_a_twin(self, ballot: Ballot) -> bool:
        if ballot.job.is_canary or ballot.job.note:
            return False
        first = self._asked.setdefault(ballot.cache_key, ballot)
        if first is not ballot:
            first.twins.append(ballot)
            self.twins_waiting += 1
        return first is not ballot

    def count(self, ballot: Ballot, verdict: Verdict) -> None:
        job = ballot.job
        self.cast.append((ballot, verdict))
        ballot.verdict = job.votes[ballot.judge * self._repeats + ballot.repeat] = verdict
        job.awaited -= 1
        if not job.awaited:
            self.finished.append(job)
            job.ballots = []  # A cycle would outlive the batch.

    def keep(self, ballot: Ballot, verdict: Verdict) -> None:
        """The attempts of an interrupted call are stored, though they decide nothing."""
        self.cast.append((ballot, verdict))

    def empty(self, verdict_ids: Sequence[int]) -> None:
        """After a write, which gave each cast verdict its id. Twins now have theirs too."""
        written, self.cast, self.finished = self.cast, [], []
        for (ballot, _verdict), verdict_id in zip(written, verdict_ids, strict=True):
            self._forget(ballot)
            if ballot.verdict:
                for twin in ballot.twins:
                    twin.cached_id = verdict_id
                    self.count(twin, ballot.verdict)

    def abandon(self, call: Call) -> None:
        for ballot in call.ballots:
            self._forget(ballot)

    def _forget(self, ballot: Ballot) -> None:
        if self._asked.get(ballot.cache_key) is ballot:
            del self._asked[ballot.cache_key]
            self.twins_waiting -= len(ballot.twins)
