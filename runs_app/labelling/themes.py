"""A dataset's themes: naming, counting and merging them, and a judge's suggestions of more."""

import unicodedata
from collections.abc import Collection
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from rubrics_app.engine.checks.base import Strict
from rubrics_app.engine.errors import Conflict, InputError
from rubrics_app.engine.judging.suggesting import Price, Request, price
from rubrics_app.judges.models import Judge
from rubrics_app.naming import is_one_line
from rubrics_app.versions import Author

from ..datasets.case_labels import MAX_THEME, CaseLabel, Theme, ThemeRule, labels_in
from ..datasets.models import Dataset, DatasetName
from ..execution.suggestions import Adviser, start
from ..models import Suggestion

NOTES_SENT = 200
LONGEST_NOTE_SENT = 500
MOST_SUGGESTED = 12

_TASK = f"""\
People marked some of an assistant's answers as bad, and wrote a note on each. Sort the notes into \
at most {MOST_SUGGESTED} themes. A theme is one specific fault that a yes-or-no rule could catch, \
such as "Promises a refund date", and not a broad quality such as "Accuracy". Name it in a few \
words, in the language of the notes. Use one of the existing themes where it fits. List each \
theme's notes by number. A note belongs to one theme at most: leave out any that fits none."""


def lock_labels(dataset: Dataset) -> None:
    """Until the commit, nobody else changes this dataset's labels or adds a version of it."""
    DatasetName.objects.select_for_update().filter(name=dataset.name).first()


def themes_in(dataset: Dataset) -> QuerySet[Theme]:
    """Its own, and those that its cases were given in another dataset."""
    used = labels_in(dataset.pk).filter(theme__isnull=False).values("theme")
    return Theme.objects.filter(Q(dataset_name=dataset.name) | Q(pk__in=used)).order_by("pk")


def counted_themes(dataset: Dataset) -> list[tuple[Theme, int]]:
    """Those that have cases in this version, the oldest first."""
    themed = labels_in(dataset.pk).filter(theme__isnull=False)
    counts = dict(themed.values_list("theme").annotate(Count("text", distinct=True)))
    return [(each, counts[each.pk]) for each in Theme.objects.filter(pk__in=counts).order_by("pk")]


def rules_made(dataset: Dataset) -> QuerySet[ThemeRule]:
    return ThemeRule.objects.filter(theme__dataset_name=dataset.name).order_by("pk")


def checked_theme_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_THEME or not is_one_line(name):
        message = _("A theme's name is one line of 1 to %(most)s characters.")
        raise InputError(message % {"most": MAX_THEME})
    return name


def theme_named(dataset: Dataset, name: str) -> Theme:
    """Whatever its letter case. It is made if need be, so call this under `lock_labels`."""
    name = checked_theme_name(name)
    for themes in (Theme.objects.filter(dataset_name=dataset.name), themes_in(dataset)):
        for theme in themes:
            if theme.name.casefold() == name.casefold():
                return theme
    return Theme.objects.create(dataset_name=dataset.name, name=name)


@transaction.atomic
def merge_themes(dataset: Dataset, theme_ids: Collection[int], name: str = "") -> Theme:
    """Their cases and rules go to the theme of this name, or else to the oldest of them."""
    lock_labels(dataset)
    themes = [theme for theme in themes_in(dataset) if theme.pk in theme_ids]
    if len(themes) < len(set(theme_ids)):
        raise Conflict(_("One of those themes has been merged already. Look at them again."))
    if len(themes) < (1 if name.strip() else 2):
        raise InputError(_("Tick two themes to merge them, or tick one and give it a new name."))
    kept = theme_named(dataset, name) if name.strip() else themes[0]
    if kept in themes and name.strip():
        kept.name = checked_theme_name(name)
        kept.save()
    merged = [theme.pk for theme in themes if theme != kept]
    CaseLabel.with_replaced.filter(theme__in=merged).update(theme=kept)
    ThemeRule.objects.filter(theme__in=merged).update(theme=kept)
    Theme.objects.filter(pk__in=merged).delete()
    return kept


class _SuggestedTheme(Strict):
    name: str
    notes: list[int]


class _SuggestedThemes(Strict):
    themes: list[_SuggestedTheme]


def _notes_to_sort(dataset: Dataset) -> dict[str, Any]:
    unsorted = labels_in(dataset.pk).filter(is_good=False, theme=None)
    labels = unsorted.exclude(note="").order_by("pk")[:NOTES_SENT]
    notes = [(label.pk, " ".join(label.note[:LONGEST_NOTE_SENT].split())) for label in labels]
    if not notes:
        raise InputError(_("No bad case has a note and lacks a theme, so there is none to sort."))
    return {"notes": notes, "themes": [theme.name for theme, _count in counted_themes(dataset)]}


def _request(given: dict[str, Any]) -> Request[_SuggestedThemes, list[dict[str, Any]]]:
    notes = "\n".join(f"{number}. {note}" for number, (_pk, note) in enumerate(given["notes"], 1))
    material = {"existing_themes": "\n".join(given["themes"]), "notes": notes}
    return Request(_TASK, material, _SuggestedThemes, partial(_verify, given["notes"]))


def _verify(
    notes: list[tuple[int, str]], reply: _SuggestedThemes
) -> tuple[list[dict[str, Any]] | None, list[str]]:
    unsorted = {number: pk for number, (pk, _note) in enumerate(notes, 1)}
    themes, reasons = [], []
    for index, theme in enumerate(reply.themes[:MOST_SUGGESTED]):
        try:
            name = checked_theme_name(theme.name)
        except InputError:
            reasons.append(f"themes.{index}: a name has 1 to {MAX_THEME} characters.")
            continue
        numbers = sorted(set(theme.notes))
        if not numbers or set(numbers) - unsorted.keys():
            reasons.append(f"themes.{index}: list notes that exist and are in no other theme.")
        else:
            themes.append({"name": name, "labels": [unsorted.pop(number) for number in numbers]})
    return themes or None, reasons if reply.themes else ["Give at least one theme."]


def price_of_themes(dataset: Dataset, judge: Judge) -> Price:
    given = _notes_to_sort(dataset)
    return price(judge.endpoint, _request(given), 100 + 8 * len(given["notes"]))


def sort_notes(adviser: Adviser, given: dict[str, Any]) -> dict[str, Any]:
    return {"themes": adviser.ask(_request(given))}


def _subject(dataset: Dataset) -> str:
    return f"themes:{dataset.pk}"


def suggest_themes(dataset: Dataset, judge: Judge, author: Author) -> Suggestion:
    return start(_subject(dataset), _notes_to_sort(dataset), judge, author)


def theme_suggestions(dataset: Dataset) -> QuerySet[Suggestion]:
    return Suggestion.objects.filter(subject=_subject(dataset))


def suggested_themes(suggestion: Suggestion | None) -> list[dict[str, Any]]:
    return suggestion.result["themes"] if suggestion and suggestion.result else []


def still_unsorted(label_ids: list[int]) -> QuerySet[CaseLabel]:
    """A label that somebody has changed or sorted since is theirs."""
    return CaseLabel.objects.filter(pk__in=label_ids, theme=None)


@transaction.atomic
def accept_theme(dataset: Dataset, suggestion: Suggestion, index: int, name: str = "") -> int:
    """Gives the number of labels that took the theme."""
    themes = suggested_themes(suggestion)
    if not 0 <= index < len(themes):
        raise InputError(_("There is no such suggestion."))
    lock_labels(dataset)
    theme = theme_named(dataset, name.strip() or themes[index]["name"])
    return still_unsorted(themes[index]["labels"]).update(theme=theme)
