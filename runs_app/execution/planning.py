"""Turn a chunk into jobs, and work out which of their votes are stored, cached or to be asked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, product
from typing import Any

from rubrics_app.engine.case import TARGET_ERROR
from rubrics_app.engine.digests import digest
from rubrics_app.engine.judging.prompt import Prompt, cache_key
from rubrics_app.engine.judging.questions import Questionnaire
from rubrics_app.engine.judging.verdict import Verdict
from rubrics_app.engine.scoring.canaries import Canary, built_in_plan
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.engine.scoring.votes import CastVotes
from rubrics_app.projects import DEFAULT

from ..database import execute
from ..datasets.cases import load_cases
from ..models import Chunk, Decision, Run, StoredVerdict, Vote
from ..results.baseline_records import STATUS_OF_LETTER
from ..results.decisions import case_digest, decisions_in_force, has_decisions
from ..results.storage import Place, Positions, Row, load_rows, load_votes, no_votes
from .jobs import Ballot, Call, Job

_KEYS_IN_A_QUERY = 900


class Planner:
    """It reads only the run's settings, so an unsaved run can be estimated with it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.ladders = [Ladder(metric) for metric in run.rubric.metrics]
        self._endpoints = run.all_endpoints
        self._prompts: dict[tuple[Questionnaire, ...], tuple[Prompt, list[str]]] = {}

    def canary_jobs(
        self, canary: Canary, position: int, stored: Mapping[Place, CastVotes]
    ) -> list[Job]:
        """With their ballots. The cache is not asked about a canary that must be asked anew."""
        jobs = self._asked_with(canary, position)
        for job in jobs:
            job.take_stored(stored.get(job.place))
        self.add_ballots(jobs, canary.judge or 0)
        if not canary.fresh:
            self.fill_from_cache(jobs)
        return jobs

    def _asked_with(self, canary: Canary, position: int) -> list[Job]:
        """A rule's own is asked like a case: in a combined run, along with the other metrics."""
        metric = self.run.rubric.by_key[canary.metric]
        case, jobs = canary.case(metric), []
        for index, ladder in enumerate(self.ladders):
            if ladder.metric.key == canary.metric:
                plan = built_in_plan() if canary.is_built_in else ladder.plan(case)
                jobs.append(Job(position, index, case, plan))
            elif (
                self.run.combined and not canary.is_built_in and ladder.metric.scope == metric.scope
            ):
                plan = ladder.plan(case)
                if plan.needs_judge:
                    jobs.append(Job(position, index, case, plan))
        return jobs

    def add_ballots(self, jobs: Sequence[Job], only: int | None = None) -> None:
        """Give the jobs of one case a ballot for each vote that they lack, or for one judge's."""
        if not jobs:
            return
        run = self.run
        is_second = run.is_second(only)
        asked = range(len(run.judges)) if only is None else [only]
        repeats = 1 if is_second or _is_built_in(jobs[0]) else run.repeats
        slots = list(product(asked, range(repeats)))
        for together in _by_scope(jobs) if run.combined else [[job] for job in jobs]:
            prompt, fingerprints = self._prompt(together)
            text = prompt.case_text(together[0].case)
            for job in together:
                job.votes = job.votes or no_votes(run)
                key = job.plan.ladder.metric.key
                job.ballots = [
                    Ballot(
                        job,
                        judge,
                        repeat,
                        cache_key(fingerprints[judge], text, key, repeat),
                        replaces=job.earlier[slot] if job.earlier and not is_second else None,
                    )
                    for judge, repeat in slots
                    if is_second or not job.votes[slot := judge * run.repeats + repeat]
                ]
                job.awaited = len(job.ballots)

    def fill_from_cache(self, jobs: Iterable[Job]) -> None:
        ballots = [ballot for job in jobs if not job.note for ballot in job.ballots]
        for start in range(0, len(ballots), _KEYS_IN_A_QUERY):
            batch = ballots[start : start + _KEYS_IN_A_QUERY]
            rows = self._reusable([ballot.cache_key for ballot in batch])
            hits = {key: (pk, Verdict.model_validate_json(content)) for pk, key, content in rows}
            for ballot in batch:
                if hit := hits.get(ballot.cache_key):
                    ballot.cached_id, ballot.verdict = hit

    def _reusable(self, keys: list[str]) -> Iterable[tuple[int, str, str]]:
        """The latest for each key. Without the cache, only what this run made for a copy."""
        table, marks = StoredVerdict._meta.db_table, ", ".join(["%s"] * len(keys))
        wanted = (
            f"SELECT max(id) AS id FROM {table} "
            f"WHERE cache_key IN ({marks}) AND reusable GROUP BY cache_key"
        )
        values: list[Any] = list(keys)
        if not self.run.use_cache:
            # Without the `+ 0`, PostgreSQL seeks each maximum by walking the index of all votes.
            wanted = (
                f"SELECT id FROM ({wanted}) latest WHERE %s = (SELECT max(run_id + 0) "
                f"FROM {Vote._meta.db_table} WHERE verdict_id = latest.id AND NOT cached)"
            )
            values.append(self.run.pk)
        return execute(
            f"SELECT id, cache_key, content FROM {table} WHERE id IN ({wanted})", *values
        )

    def calls(self, jobs: Iterable[Job]) -> list[Call]:
        """For the ballots that have no verdict. The jobs of a case must come together."""
        calls = []
        for _position, of_case in groupby(jobs, key=lambda job: job.position):
            alike: dict[object, list[Ballot]] = {}
            for job in of_case:
                for ballot in job.ballots:
                    if ballot.verdict is None:
                        apart = job.metric if not self.run.combined or job.note else _scope(job)
                        alike.setdefault((ballot.judge, ballot.repeat, apart), []).append(ballot)
            for ballots in alike.values():
                prompt, _fingerprints = self._prompt([ballot.job for ballot in ballots])
                first = ballots[0].job
                calls.append(Call(prompt, first.case, first.note, ballots))
        return calls

    def _prompt(self, jobs: Sequence[Job]) -> tuple[Prompt, list[str]]:
        questionnaires = tuple(job.plan.questionnaire for job in jobs)
        if questionnaires not in self._prompts:
            prompt = Prompt(questionnaires, self.run.combined and not _is_built_in(jobs[0]))
            self._prompts[questionnaires] = prompt, self._fingerprints(prompt)
        return self._prompts[questionnaires]

    def _fingerprints(self, prompt: Prompt) -> list[str]:
        """Each project has its own cache keys. The default one keeps those of earlier releases."""
        plain, project = [prompt.fingerprint(e) for e in self._endpoints], self.run.project_id
        return plain if project == DEFAULT else [digest(each, project) for each in plain]


def _scope(job: Job) -> str:
    return job.plan.ladder.metric.scope


def _by_scope(jobs: Sequence[Job]) -> list[list[Job]]:
    """A request has one output, so only metrics that test the same text can share it."""
    scopes = dict.fromkeys(map(_scope, jobs))
    return [[job for job in jobs if _scope(job) == scope] for scope in scopes]


def _is_built_in(job: Job) -> bool:
    """That canary is asked once and alone, word for word as Test connection asks it."""
    return job.is_canary and job.plan is built_in_plan()


def load_jobs(
    planner: Planner, chunk: Chunk, positions: Positions, keep_alive: Callable[[], None]
) -> list[Job]:
    """Those that are left at these of the chunk's positions, with cached votes filled in."""
    run = planner.run
    if chunk.start >= 0:
        return _case_jobs(planner, chunk, positions, keep_alive)
    canary = Run.objects.only("canary_states").get(pk=run.pk).canaries[-1 - chunk.start]
    stored = {} if canary.fresh else load_votes(run, positions)
    return planner.canary_jobs(canary, chunk.start, stored)


def _case_jobs(
    planner: Planner, chunk: Chunk, positions: Positions, keep_alive: Callable[[], None]
) -> list[Job]:
    run = planner.run
    stored, rows = load_votes(run, positions), load_rows(run, positions)
    decisions = Decision.objects.in_bulk({row.decision_id for row in rows.values()} - {None})
    jobs = []
    for position, case in load_cases(run.dataset_id, positions).items():
        keep_alive()
        if case.target_error and run.target_settings:  # The case has the cause only in English.
            case.fields[TARGET_ERROR] = run.answers.get(position=position).error
        for index, ladder in enumerate(planner.ladders):
            if row := rows.get((position, index)):
                job = Job(position, index, case, row.plan(ladder), reopened=row.reopened)
                job.decision = decisions.get(row.decision_id)
            else:
                job = Job(position, index, case, ladder.plan(case))
                if letters := chunk.baseline.get(ladder.metric.key):
                    job.baseline = STATUS_OF_LETTER[letters[position - chunk.start]]
                if unfired := chunk.unfired.get(ladder.metric.key):
                    job.unfired = unfired[position - chunk.start]
            job.take_stored(stored.get((position, index)))
            jobs.append(job)
    carry_decisions([job for job in jobs if job.place not in rows])

    # A combined prompt, and so its cache key, holds all of a case's metrics, done or not.
    judged = (job for job in jobs if job.open_plan.needs_judge)
    for _position, of_case in groupby(judged, key=lambda job: job.position):
        planner.add_ballots(list(of_case))
    elsewhere = _left_to_reviewers_chunks(chunk, rows)
    done = {place for place, row in rows.items() if not row.reopened} | elsewhere
    jobs = [job for job in jobs if chunk.metric in (None, job.metric) and job.place not in done]
    planner.fill_from_cache(jobs)
    return jobs


def _left_to_reviewers_chunks(chunk: Chunk, rows: dict[Place, Row]) -> set[Place]:
    if chunk.metric is not None or not any(row.reopened for row in rows.values()):
        return set()
    within = Chunk.objects.filter(run=chunk.run_id, start__range=(chunk.start, chunk.stop - 1))
    return {(each.start, each.metric) for each in within if each.metric is not None}


def carry_decisions(jobs: Iterable[Job]) -> None:
    """Give jobs that have no stored result the decisions that are in force now."""
    by_metric: dict[int, list[Job]] = {}
    for job in jobs:
        by_metric.setdefault(job.metric, []).append(job)
    metrics = [alike[0].plan.ladder.metric for alike in by_metric.values()]
    if len(metrics) > 1 and not has_decisions(metrics):  # Most runs, for one query.
        return
    for metric, alike in zip(metrics, by_metric.values(), strict=True):
        if has_decisions([metric]):
            for job in alike:
                job.case_digest = job.case_digest or case_digest(job.case, job.plan)
            in_force = decisions_in_force([(metric.digest, job.case_digest) for job in alike])
            for job, decision in zip(alike, in_force, strict=True):
                job.decision = decision
