"""Test a draft against labels: two runs, and which labelled cases the draft fixes or breaks."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from rubrics_app.drafts.publishing import draft_definition, draft_snapshot
from rubrics_app.engine.agreement import EXAMPLE
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.judging.verdict import UNDECIDED, Status
from rubrics_app.engine.llm.endpoint import Endpoint
from rubrics_app.engine.rubric import model as engine
from rubrics_app.engine.scoring.canaries import CanaryState
from rubrics_app.engine.stats import SIGNIFICANCE, mcnemar_p_value
from rubrics_app.judges.models import Judge
from rubrics_app.models import Rubric, Snapshot
from rubrics_app.versions import Author, snapshot_of

from ..datasets.case_labels import Correction, labels_in
from ..datasets.models import Dataset
from ..lifecycle.delete import delete_dataset, delete_run
from ..lifecycle.launch import Settings, launch
from ..lifecycle.resume import cancel
from ..lifecycle.validation import check_cases, check_settings
from ..models import Decision, Run, State
from .cards import plain
from .draft_labels import LABEL_PREFIX, labelled_cases, store_test_cases, themed_datasets

ROLE, DRAFT, PUBLISHED = "draft-test", "draft", "published"
# This label marks the runs that score a judge's proposals, which a test of the draft leaves alone.
PROPOSAL = "proposal-for"


def draft_test_runs(rubric: Rubric) -> QuerySet[Run]:
    return Run.objects.filter(snapshot__rubric=rubric, is_draft_test=True)


def start_test(
    rubric: Rubric, dataset: Dataset | None, endpoint: Endpoint | None, author: Author
) -> None:
    """It takes the place of the rubric's last test."""
    draft = draft_snapshot(rubric)
    cases = labelled_cases(rubric, draft.definition.by_key, dataset)
    if not cases:
        message = _(
            "No case has a label for these metrics yet. Review some results, import labels, or "
            "label a dataset's cases and give each theme a rule."
        )
        raise InputError(message)
    keys = {key for case in cases for key in case.labels}
    latest = rubric.latest_version()
    published = _narrowed(latest.snapshot, keys) if latest else None
    sides = {PUBLISHED: published, DRAFT: _narrowed(draft, keys)}
    snapshots = {role: snapshot for role, snapshot in sides.items() if snapshot}
    endpoints = [endpoint] if endpoint else []
    for snapshot in snapshots.values():
        check_settings(snapshot.definition, Settings(endpoints))

    def check(stored: Dataset) -> None:
        for snapshot in snapshots.values():
            check_cases(snapshot.definition, stored)

    stored = store_test_cases(rubric, cases, dataset.columns if dataset else (), author, check)
    earlier = list(draft_test_runs(rubric).exclude(labels__key=PROPOSAL))
    with transaction.atomic():
        for role, snapshot in snapshots.items():
            settings = Settings(endpoints, labels={ROLE: role}, is_draft_test=True)
            launch(snapshot, stored, settings, author=author, is_checked=True)
    for run in earlier:
        retire(run)


def _labelled_part(definition: engine.Rubric, keys: Collection[str]) -> list[engine.Metric]:
    return [metric for metric in definition.metrics if metric.key in keys]


def _narrowed(snapshot: Snapshot, keys: Collection[str]) -> Snapshot | None:
    """A metric without labels would cost calls and show nothing."""
    if not (metrics := _labelled_part(snapshot.definition, keys)):
        return None
    definition = engine.Rubric(name=snapshot.definition.name, metrics=metrics)
    return snapshot_of(snapshot.rubric, definition)


def retire(run: Run) -> None:
    """A run in which someone reviewed a case is kept, since the next test reads that label."""
    if run.decisions.exists():
        cancel(run).labels.all().delete()
    elif run.dataset.runs.count() == 1:
        delete_dataset(run.dataset, by_worker=True)
    else:
        delete_run(run, by_worker=True)


class LabelledCase(NamedTuple):
    position: int
    case: str
    label: str
    published: str
    draft: str


@dataclass
class MetricOutcome:
    """Only a status equal to the label is right, so an undecided one never is."""

    metric: str
    is_new: bool
    labelled: int = 0
    left_out: int = 0
    published_right: int = 0
    draft_right: int = 0
    draft_undecided: int = 0
    fixed: list[LabelledCase] = field(default_factory=list)
    broken: list[LabelledCase] = field(default_factory=list)
    still_wrong: list[LabelledCase] = field(default_factory=list)

    def add(self, change: LabelledCase) -> None:
        was_right, is_right = change.published == change.label, change.draft == change.label
        self.labelled += 1
        self.published_right += was_right
        self.draft_right += is_right
        self.draft_undecided += change.draft in UNDECIDED
        if not is_right:
            (self.broken if was_right else self.still_wrong).append(change)
        elif not was_right and not self.is_new:
            self.fixed.append(change)

    @property
    def p_value(self) -> float:
        return mcnemar_p_value(len(self.broken), len(self.fixed))

    @property
    def is_clear(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def as_data(self) -> dict[str, Any]:
        return {name: plain(part) for name, part in vars(self).items()} | {"p_value": self.p_value}


class RunGroup(ABC):
    """Runs whose progress is shown as one."""

    @property
    @abstractmethod
    def runs(self) -> list[Run]: ...

    @property
    def is_running(self) -> bool:
        return any(run.state == State.RUNNING for run in self.runs)

    @property
    def unfinished(self) -> list[Run]:
        return [run for run in self.runs if not run.is_complete]

    @property
    def done(self) -> int:
        return sum(run.done for run in self.runs)

    @property
    def total(self) -> int:
        return sum(run.total for run in self.runs)


@dataclass(frozen=True)
class DraftTest(RunGroup):
    draft: Run
    published: Run | None

    @classmethod
    def latest(cls, rubric: Rubric) -> "DraftTest | None":
        runs = draft_test_runs(rubric).filter(labels__key=ROLE)
        newest = runs.select_related("snapshot", "dataset").order_by("-pk")
        if not (draft := newest.filter(labels__value=DRAFT).first()):
            return None
        return cls(draft, newest.filter(labels__value=PUBLISHED, dataset=draft.dataset).first())

    @property
    def runs(self) -> list[Run]:
        return [run for run in (self.published, self.draft) if run]

    @property
    def missed_canaries(self) -> list[str]:
        """The draft's rules that would make a real run inconclusive."""
        uncaught = (c for c in self.draft.canaries if c.state is not CanaryState.CAUGHT)
        return [] if self.unfinished else sorted({f"{c.metric}/{c.rule}" for c in uncaught})

    def is_stale(self) -> bool:
        return bool(self.changes_since())

    def changes_since(self) -> list[str]:
        """Why the same test might now give another result."""
        rubric = self.draft.snapshot.rubric
        reviews = Decision.objects.filter(
            run__snapshot__rubric=rubric,
            metric__in=self.draft.rubric.by_key,
            created__gt=self.draft.created,
        )
        changes = {
            _("The draft has changed since this test."): self._has_draft_changed(),
            _("A version was published since this test."): rubric.versions.filter(
                created__gt=self.draft.created
            ).exists(),
            _("The judge has changed since this test."): self._has_judge_changed(),
            _("Results were reviewed since this test."): reviews.exists(),
            _("Cases were labelled since this test."): self._has_new_labels(),
        }
        return [words for words, has_happened in changes.items() if has_happened]

    def _has_new_labels(self) -> bool:
        metrics, since = self.draft.rubric.by_key, Q(created__gt=self.draft.created)
        if Correction.objects.filter(since, metric__in=metrics).exists():
            return True
        datasets = themed_datasets(self.draft.snapshot.rubric, metrics)
        return any(labels_in(dataset.pk).filter(since).exists() for dataset in datasets)

    def _has_draft_changed(self) -> bool:
        try:
            now = draft_definition(self.draft.snapshot.rubric)
        except InputError:
            return True
        tested = self.draft.rubric
        metrics_now = [metric.model_dump() for metric in _labelled_part(now, tested.by_key)]
        return metrics_now != [metric.model_dump() for metric in tested.metrics]

    def _has_judge_changed(self) -> bool:
        used = {each.judge_id: each for each in self.draft.endpoints if each.judge_id}
        judges = Judge.objects.filter(pk__in=used)
        return any(judge.endpoint.identity != used[judge.pk].identity for judge in judges)

    def outcomes(self) -> list[MetricOutcome]:
        """Of the verdicts before review, or a decision would hide the error that it corrected."""
        if self.unfinished:
            return []
        stored = self.draft.dataset.cases.order_by("position").values_list("key", "labels")
        cases = [(key, orjson.loads(labels)) for key, labels in stored]
        return [self._outcome(key, cases) for key in self.draft.rubric.by_key]

    def _outcome(self, key: str, cases: list[tuple[str, dict[str, str]]]) -> MetricOutcome:
        before, after = _statuses(self.published, key), _statuses(self.draft, key)
        outcome = MetricOutcome(key, is_new=not before)
        for position, (case_id, labels) in enumerate(cases):
            if label := labels.get(LABEL_PREFIX + key):
                change = LabelledCase(
                    position, case_id, label, before.get(position, ""), after[position]
                )
                if EXAMPLE in (change.published, change.draft):
                    outcome.left_out += 1
                elif {change.published, change.draft} - {"", Status.SKIPPED}:
                    outcome.add(change)
        return outcome


def _statuses(run: Run | None, metric_key: str) -> dict[int, str]:
    if run is None or metric_key not in run.rubric.by_key:
        return {}
    results = run.results.filter(metric=run.rubric.index_of(metric_key))
    rows = results.values_list("position", "judged_status", "label")
    return {position: label if label == EXAMPLE else status for position, status, label in rows}
