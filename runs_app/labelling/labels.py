"""Label a dataset's cases as good or bad, find the next one, and compare two people's labels."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from rubrics_app.engine.agreement import FAIL, PASS, STATISTICS
from rubrics_app.engine.case import Case, Span
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.engine.judging.quotes import Folded
from rubrics_app.engine.scopes import segments_of

from ..datasets.case_labels import CaseLabel, labelled_with, labels_in
from ..datasets.cases import load_cases
from ..datasets.models import Dataset, StoredCase
from ..reviews.deciding import checked_evidence, checked_note
from ..trust.spans import as_labelled
from .themes import lock_labels, theme_named

NEW, SECOND, DISPUTED, MINE = QUEUES = ("new", "second", "disputed", "mine")


@dataclass(frozen=True)
class LabelChoice:
    is_good: bool
    theme: str = ""
    note: str = ""
    quote: str = ""
    span: Span | None = None
    """Where the quote stands. Without it, the quote is looked for."""
    seen: int | None = None
    """The id of the person's label that they were shown, or 0 for none."""


def text_at(dataset: Dataset, position: int) -> str:
    return dataset.cases.values_list("text", flat=True).get(position=position)


def case_at(dataset: Dataset, position: int) -> Case:
    return as_labelled(load_cases(dataset.pk, [position])[position])


def check_labellable(dataset: Dataset) -> None:
    if not dataset.has_outputs:
        raise InputError(_("These cases are questions, with no output to label."))


def give_label(dataset: Dataset, position: int, choice: LabelChoice, author: Any) -> CaseLabel:
    """It takes the place of this person's own label, and of nobody else's."""
    check_labellable(dataset)
    label = CaseLabel(
        text=text_at(dataset, position),
        is_good=choice.is_good,
        note=checked_note(choice.note),
        author=author,
    )
    if not choice.is_good and (choice.span or choice.quote.strip()):
        label.start, label.end = _offending_words(case_at(dataset, position), choice)
    with transaction.atomic():
        lock_labels(dataset)
        if not choice.is_good and choice.theme.strip():
            label.theme = theme_named(dataset, choice.theme)
        own = CaseLabel.objects.filter(text=label.text, author=author)
        label.previous = own.first()
        if label.previous and _content(label.previous) == _content(label):
            return label.previous
        if choice.seen not in (None, label.previous.pk if label.previous else 0):
            raise Conflict(_("Your label on this case changed in another tab. Look at it again."))
        own.update(is_current=False)
        label.save()
    return label


def _content(label: CaseLabel) -> tuple[object, ...]:
    return label.is_good, label.theme_id, label.note, label.start, label.end


def _offending_words(case: Case, choice: LabelChoice) -> Span:
    if choice.span:
        return checked_evidence(choice.span, case)
    parts = [Span(each.start, each.end) for each in segments_of(case)]
    if not (span := Folded(case.output, parts or None).find(choice.quote)):
        raise InputError(_("These words are not in the output."))
    return span


@transaction.atomic
def undo_label(dataset: Dataset, position: int, author: Any, seen: int | None = None) -> None:
    """The label that it replaced comes back."""
    lock_labels(dataset)
    label = CaseLabel.objects.filter(text=text_at(dataset, position), author=author).first()
    if label is None:
        raise Conflict(_("You have no label on this case."))
    if seen not in (None, label.pk):
        raise Conflict(_("Your label on this case changed in another tab. Look at it again."))
    label.delete()
    if label.previous_id:
        CaseLabel.with_replaced.filter(pk=label.previous_id).update(is_current=True)


def disputed_labels() -> QuerySet[CaseLabel]:
    """The bad labels of cases that somebody else calls good."""
    good = CaseLabel.objects.filter(is_good=True, text=OuterRef("text"))
    return CaseLabel.objects.filter(Exists(good), is_good=False)


def queue_of(dataset: Dataset, name: str, person: Any) -> QuerySet[StoredCase]:
    labels = CaseLabel.objects.all()
    if name == NEW:
        return dataset.cases.filter(~Exists(labels.filter(text=OuterRef("text"))))
    own = labels.filter(author=person)
    others = labels.filter(~Exists(own.filter(text=OuterRef("text"))))
    return labelled_with(dataset.pk, {SECOND: others, DISPUTED: disputed_labels(), MINE: own}[name])


def queue_sizes(dataset: Dataset, person: Any) -> dict[str, int]:
    sizes = {name: queue_of(dataset, name, person).count() for name in (SECOND, DISPUTED, MINE)}
    return {NEW: dataset.size - sizes[SECOND] - sizes[MINE], **sizes}


def totals(dataset: Dataset) -> dict[str, int]:
    """In cases. A disputed one is neither good nor bad."""
    good, bad = CaseLabel.objects.filter(is_good=True), CaseLabel.objects.filter(is_good=False)
    disputed = labelled_with(dataset.pk, disputed_labels()).count()
    return {
        "good": labelled_with(dataset.pk, good).count() - disputed,
        "bad": labelled_with(dataset.pk, bad).count() - disputed,
        "disputed": disputed,
        "without_theme": labelled_with(dataset.pk, bad.filter(theme=None)).count(),
    }


def first_after(rows: QuerySet[Any], position: int) -> int | None:
    later = rows.filter(position__gt=position).order_by("position")
    return later.values_list("position", flat=True).first()


class PeoplePair(NamedTuple):
    people: tuple[str, str]
    cases: int
    agreed: int
    share: float
    kappa: float | None


def agreement_between_people(dataset: Dataset) -> list[PeoplePair]:
    """On good or bad, for each two people who labelled the same cases."""
    others = CaseLabel.objects.filter(text=OuterRef("text")).exclude(pk=OuterRef("pk"))
    shared = labels_in(dataset.pk).filter(Exists(others), author__isnull=False)
    by_case = defaultdict(list)
    for text, person, is_good in shared.values_list("text", "author__username", "is_good"):
        by_case[text].append((person, PASS if is_good else FAIL))
    tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for labels in by_case.values():
        for (one, first), (other, second) in combinations(sorted(labels), 2):
            tables[one, other][first, second] += 1
    pairs = []
    for people, table in sorted(tables.items()):
        agreed = table[PASS, PASS] + table[FAIL, FAIL]
        kappa = STATISTICS["kappa"](table)
        pairs.append(PeoplePair(people, table.total(), agreed, agreed / table.total(), kappa))
    return pairs
