"""What people say of a case. It is kept by the case's text, so no dataset or run owns it."""

from collections.abc import Collection
from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import models
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from rubrics_app.engine.agreement import FAIL, PASS
from rubrics_app.engine.case import Case
from rubrics_app.engine.rubric.model import Metric
from rubrics_app.models import Rubric
from rubrics_app.projects import InProject, ProjectManager

from ..database import InFew, filter_unindexed, positions_in
from .cases import STEP, load_cases
from .limits import MAX_NAME_LENGTH
from .models import Dataset, StoredCase

MAX_THEME = 80
# A label is about these. A corrected reference, or a new column, leaves it true.
_EXCHANGE = ("system", "input", "context", "output", "messages", "tool_calls")


class Theme(InProject):
    """A kind of fault. All versions of a dataset share their themes."""

    dataset_name = models.CharField(max_length=MAX_NAME_LENGTH, db_index=True)
    name = models.CharField(max_length=MAX_THEME)

    def __str__(self) -> str:
        return self.name


class ThemeRule(InProject):
    """The rule that a theme became. Like an imported label, it names its metric by key."""

    theme = models.ForeignKey(Theme, models.CASCADE, related_name="rules")
    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="+")
    metric = models.CharField(max_length=64)
    rule = models.CharField(max_length=64)
    created = models.DateTimeField(default=timezone.now)


class CurrentLabels(ProjectManager["CaseLabel"]):
    shown = Q(is_current=True)


class CaseLabel(InProject):
    """One person's word on a case. The one that it replaced is kept, for Undo."""

    text = models.CharField(max_length=32, help_text="The digest of a `CaseText`.")
    is_good = models.BooleanField()
    theme = models.ForeignKey(Theme, models.PROTECT, null=True, related_name="+")
    note = models.TextField(blank=True)
    # The offending words, in a chat's `conversation` scope or else in the output.
    start = models.PositiveIntegerField(null=True)
    end = models.PositiveIntegerField(null=True)
    is_current = models.BooleanField(default=True)
    previous = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(default=timezone.now)

    objects: ClassVar[CurrentLabels] = CurrentLabels()
    with_replaced: ClassVar[ProjectManager[Self]] = ProjectManager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["text", "author", "project"],
                condition=Q(is_current=True),
                name="one_case_label",
            )
        ]


class Correction(InProject):
    """A case's label for one metric. It outranks what a theme or an import says."""

    text = models.CharField(max_length=32)
    metric = models.CharField(max_length=64)
    status = models.CharField(max_length=4)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["metric", "text", "project"], name="one_correction")
        ]


def cases_in(dataset_id: int) -> QuerySet[StoredCase]:
    """To be found by text, and not by walking the whole dataset."""
    return filter_unindexed(StoredCase.objects.all(), "dataset", [dataset_id])


def labels_in(dataset_id: int) -> QuerySet[CaseLabel]:
    # With `Exists`, PostgreSQL would read the cases of every dataset.
    case = cases_in(dataset_id).filter(text=OuterRef("text")).values("position")[:1]
    return CaseLabel.objects.alias(case=Subquery(case)).filter(case__gte=0)


def labelled_with(dataset_id: int, labels: QuerySet[Any]) -> QuerySet[StoredCase]:
    return cases_in(dataset_id).filter(InFew(F("text"), labels.values("text")))


def theme_rules(rubric_id: int, metrics: Collection[Metric]) -> QuerySet[ThemeRule]:
    """Within its own rubric the rule's key will do, so that the metric can be renamed."""
    rules = [rule.key for metric in metrics for rule in metric.rules]
    keys = [metric.key for metric in metrics]
    return ThemeRule.objects.filter(Q(metric__in=keys) | Q(rubric=rubric_id, rule__in=rules))


def themes_of(rubric_id: int, metric: Metric, other_keys: Collection[str]) -> list[int]:
    """`other_keys` are the rubric's metrics, which keep the themes that name them."""
    elsewhere = set(other_keys) - {metric.key}
    found = theme_rules(rubric_id, [metric]).exclude(metric__in=elsewhere)
    return list(found.values_list("theme", flat=True))


def metric_labels(dataset_id: int, key: str, themes: list[int]) -> dict[str, list[int]]:
    """The positions that people fail and pass on a metric. Empty if it has no such labels.

    A case that one person calls good and another bad is in neither.
    """
    corrections = Correction.objects.filter(metric=key)
    if not themes and not corrections.exists():
        return {}
    good, bad = CaseLabel.objects.filter(is_good=True), CaseLabel.objects.filter(is_good=False)
    sides = {FAIL: (bad.filter(theme__in=themes), good), PASS: (good, bad)}
    found = {}
    for status, (agreeing, opposed) in sides.items():
        texts = corrections.filter(status=status).values("text")
        if themes:
            undisputed = agreeing.filter(~Exists(opposed.filter(text=OuterRef("text"))))
            standing = undisputed.filter(~Exists(corrections.filter(text=OuterRef("text"))))
            texts = texts.union(standing.values("text"))
        found[status] = positions_in(cases_in(dataset_id).filter(InFew(F("text"), texts)))
    return found


def carry_labels(earlier: Dataset, dataset: Dataset) -> None:
    """To a new version's cases that kept their id and their exchange, and changed otherwise."""
    before = {
        key: (text, position)
        for said in (CaseLabel.objects.all(), Correction.objects.all())
        if said.exists()
        for key, text, position in labelled_with(earlier.pk, said).values_list(
            "key", "text", "position"
        )
    }
    keys = list(before)
    for start in range(0, len(keys), STEP):
        namesakes = dataset.cases.filter(key__in=keys[start : start + STEP])
        rows = namesakes.values_list("key", "text", "position")
        changed = [(*before[key], text, at) for key, text, at in rows if text != before[key][0]]
        old = load_cases(earlier.pk, [row[1] for row in changed])
        new = load_cases(dataset.pk, [row[3] for row in changed])
        for old_text, old_at, new_text, new_at in changed:
            if _exchange(old[old_at]) == _exchange(new[new_at]):
                _copy(CaseLabel.objects.all(), "author", old_text, new_text)
                _copy(Correction.objects.all(), "metric", old_text, new_text)


def _exchange(case: Case) -> list[str]:
    return [case.text(name) for name in _EXCHANGE]


def _copy(rows: QuerySet[Any], unique: str, old_text: str, new_text: str) -> None:
    """Where the new text has a label of its own, the later one holds."""
    for row in rows.filter(text=old_text):
        rivals = rows.filter(text=new_text, **{unique: getattr(row, unique)})
        if not rivals.filter(created__gte=row.created).exists():
            rivals.delete()
            row.pk, row.text, row.previous = None, new_text, None
            row.save(force_insert=True)
