"""Remove a project's old runs, and the dataset versions and verdicts that only they used."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.db.models.fields.json import KT
from django.utils import timezone

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.scoring.ladder import Ladder
from rubrics_app.models import Snapshot

from ..datasets.case_labels import CaseLabel, Correction
from ..datasets.cases import STEP, load_cases
from ..datasets.importing import create_dataset
from ..datasets.limits import MAX_NAME_LENGTH
from ..datasets.models import Dataset, StoredCase
from ..datasets.storing import HOLD
from ..models import Chunk, Decision, Delivery, Run, RunLabel, State
from ..results.baselines import find_baseline, possible_baselines
from ..results.decisions import case_digest
from ..results.ledger import lock_ledgers
from .delete import purge_dataset, purge_run

REVIEWED_SUFFIX = " (reviewed answers)"


@dataclass
class Pruned:
    runs: list[int] = field(default_factory=list)
    datasets: list[str] = field(default_factory=list)
    kept: dict[int, str] = field(default_factory=dict)
    """Why each old run that stays does so."""
    kept_by_key: Counter[str] = field(default_factory=Counter)
    """How many of those stay only for a label with this key."""


def prune(before: datetime, ignored_keys: Collection[str] = (), dry_run: bool = False) -> Pruned:
    """Labels with one of the `ignored_keys` keep no run."""
    return _Pruning(before, dry_run).prune(ignored_keys)


class _Pruning:
    def __init__(self, before: datetime, dry_run: bool) -> None:
        self._before, self._dry_run = before, dry_run
        self._old = Run.objects.filter(Q(ended=None) | Q(ended__lt=before), created__lt=before)
        self._pruned = Pruned()

    def prune(self, ignored_keys: Collection[str]) -> Pruned:
        if not self._dry_run:
            for run in Run.with_hidden.filter(state=State.DELETING):
                purge_run(run, keep_verdicts=False)
        kept = self._pruned.kept = self._needed()
        old = list(self._old.order_by("pk").values_list("pk", "dataset", "dataset__questions"))
        labels = _labels_that_find(ignored_keys)
        by_version = defaultdict(list)
        for number, dataset_id, questions_id in old:
            if number not in kept and (found_by := labels.get(number)):
                kept[number] = "found by " + ", ".join(map("=".join, found_by.items()))
                self._pruned.kept_by_key.update(list(found_by) if len(found_by) == 1 else [])
            if number not in kept:
                by_version[questions_id or dataset_id].append(number)
        for dataset_id, numbers in by_version.items():
            self._remove(dataset_id, numbers)
        return self._pruned

    def _needed(self, among: Collection[int] | None = None) -> dict[int, str]:
        """The old runs that stay whatever their labels."""
        is_at_work = Q(state=State.RUNNING) | Exists(
            Chunk.objects.filter(run=OuterRef("pk"), metric__isnull=False)
        )
        in_use = Run.objects.filter(
            Q(created__gte=self._before) | Q(ended__gte=self._before) | Q(state=State.RUNNING)
        )
        reasons = {
            "the baseline of a newer run": Q(pk__in=in_use.values("baseline")),
            "not finished": is_at_work,
            "a webhook has yet to hear of it": Q(
                pk__in=Delivery.objects.exclude(due=None).values("run")
            ),
            "accepted as a baseline": Q(accepted__isnull=False),
            "the pinned baseline": Q(pin__isnull=False),
        }
        runs = self._old if among is None else self._old.filter(pk__in=among)
        return {
            number: reason
            for reason, condition in reasons.items()
            for number in runs.filter(condition).values_list("pk", flat=True)
        }

    def _remove(self, dataset_id: int, numbers: list[int]) -> None:
        """A version is hidden together with its last runs, so a killed prune leaves none behind."""
        for start in range(0, len(numbers), STEP):
            batch, so_far = numbers[start : start + STEP], set(numbers[: start + STEP])
            last_decision = Decision.objects.aggregate(last=Max("pk", default=0))["last"]
            dataset = Dataset.objects.filter(pk=dataset_id).first()
            if dataset is None:  # Someone is deleting it, with its runs.
                return
            is_spare = self._is_spare(dataset, so_far)
            if not self._dry_run:
                for run in self._old.filter(pk__in=batch, dataset__questions=dataset):
                    self._save_reviewed_answers(run)
                batch, is_spare = self._hide(dataset, batch, is_spare, last_decision)
                _purge(batch, dataset if is_spare else None)
            self._pruned.runs += batch
            self._pruned.datasets += [str(dataset)] if is_spare else []

    @transaction.atomic
    def _hide(
        self, dataset: Dataset, numbers: list[int], is_spare: bool, last_decision: int
    ) -> tuple[list[int], bool]:
        """But for those that someone has pinned, resumed, reviewed or labelled in the meantime."""
        lock_ledgers(alone=True)
        runs = self._old.filter(pk__in=numbers).exclude(decisions__pk__gt=last_decision)
        hidden = sorted(set(runs.values_list("pk", flat=True)) - self._needed(numbers).keys())
        until = timezone.now() + HOLD  # Workers leave them to this command for so long.
        Run.objects.filter(pk__in=hidden).update(state=State.DELETING, updated=until)
        Run.objects.filter(baseline__in=hidden).update(baseline=None)
        Decision.objects.filter(run__in=hidden).update(run=None)
        Chunk.objects.filter(run__in=hidden).delete()
        is_spare = is_spare and not dataset.all_runs.exists() and not _labelled(dataset).exists()
        if is_spare:
            Dataset.objects.filter(pk=dataset.pk).update(version=None, held_until=until)
        return hidden, is_spare

    def _is_spare(self, dataset: Dataset, going: set[int]) -> bool:
        """Whether it is an earlier version that nothing needs once these runs are gone."""
        return (
            dataset.created < self._before
            and not dataset.labelled
            and _later_versions(dataset).exists()
            and going.issuperset(dataset.all_runs.values_list("pk", flat=True))
            and not _labelled(dataset).exists()
            and not any(True for _position in self._reviewed(dataset))
        )

    def _reviewed(self, dataset: Dataset) -> Iterator[int]:
        """The positions that have a decision, from whichever run, and no later version has."""
        decisions = Decision.objects.settling()
        same = StoredCase.objects.filter(
            dataset__in=_later_versions(dataset),
            key=OuterRef("key"),
            text=OuterRef("text"),
            tags=OuterRef("tags"),
        )
        named = dataset.cases.filter(~Exists(same), key__in=decisions.values("case_key"))
        positions = list(named.values_list("position", flat=True))
        for start in range(0, len(positions), STEP):
            cases = load_cases(dataset.pk, positions[start : start + STEP])
            subjects: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
            on_these = decisions.filter(case_key__in=[case.id for case in cases.values()])
            for key, metric, digest in on_these.values_list(
                "case_key", "metric_digest", "case_digest"
            ):
                subjects[key][metric].add(digest)
            for position, case in cases.items():
                if any(
                    case_digest(case, self._ladders[metric].plan(case)) in digests
                    for metric, digests in subjects[case.id].items()
                    if metric in self._ladders
                ):
                    yield position

    @cached_property
    def _ladders(self) -> dict[str, Ladder]:
        """Every wording that a metric has had, by digest."""
        metrics = (metric for each in Snapshot.objects.all() for metric in each.definition.metrics)
        return {metric.digest: Ladder(metric) for metric in metrics}

    def _save_reviewed_answers(self, run: Run) -> None:
        """A target's answers go with their run, so those that people spoke of become a dataset."""
        reviewed = run.decisions.settling().values_list("position", flat=True)
        positions = sorted({*reviewed, *_labelled(run.dataset).values_list("position", flat=True)})
        if positions:
            cases = (
                case
                for start in range(0, len(positions), STEP)
                for case in load_cases(run.dataset_id, positions[start : start + STEP]).values()
            )
            name = run.dataset.name[: MAX_NAME_LENGTH - len(REVIEWED_SUFFIX)] + REVIEWED_SUFFIX
            create_dataset(cases, name=name)


def _purge(numbers: list[int], dataset: Dataset | None) -> None:
    runs = Run.with_hidden.filter(pk__in=numbers)
    version = Dataset.with_hidden.filter(pk__in=[dataset.pk] if dataset else [])
    for run in runs.all():
        runs.update(updated=timezone.now() + HOLD)
        version.update(held_until=timezone.now() + HOLD)
        purge_run(run, keep_verdicts=False)
    if dataset:
        version.update(held_until=timezone.now())
        purge_dataset(dataset.pk)


def _later_versions(dataset: Dataset) -> QuerySet[Dataset]:
    later = Dataset.objects.filter(name=dataset.name, version__gt=dataset.version or 0)
    return later if dataset.version else later.none()


def _labelled(dataset: Dataset) -> QuerySet[StoredCase]:
    """Its cases that people have labelled, and that no later version has."""
    has_label = Q(text__in=CaseLabel.objects.values("text")) | Q(
        text__in=Correction.objects.values("text")
    )
    same = StoredCase.objects.filter(dataset__in=_later_versions(dataset), text=OuterRef("text"))
    return dataset.cases.filter(has_label, ~Exists(same))


def _labels_that_find(ignored_keys: Collection[str]) -> dict[int, dict[str, str]]:
    """By run. A rubric's label finds a baseline and, for `report`, each target's latest run.

    Were that latest run removed, a blocked build's label would report the earlier pass.
    """
    runs = Run.objects.filter(is_draft_test=False)
    rows = RunLabel.objects.filter(run__in=runs).exclude(key__in=ignored_keys).order_by("-run")
    numbers = defaultdict(list)
    for rubric, key, value, number in rows.values_list(
        "run__snapshot__rubric__name", "key", "value", "run"
    ):
        numbers[rubric, key, value].append(number)
    of_targets = runs.filter(target_settings__has_key="name")
    target_of = dict(of_targets.values_list("pk", KT("target_settings__name")))
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for (rubric, key, value), latest_first in numbers.items():
        latest_of = {target_of.get(number, ""): number for number in reversed(latest_first)}
        for number in latest_of.values():
            found[number][key] = value
        for target in {"", *latest_of} if len(latest_first) > 1 else ():
            try:
                found[find_baseline(f"{key}={value}", rubric, target).pk][key] = value
            except InputError:  # With no whole run left, the label would find a sample.
                if held_back := possible_baselines(f"{key}={value}", rubric).first():
                    found[held_back.pk][key] = value
    return found
