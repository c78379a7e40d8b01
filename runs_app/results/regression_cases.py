"""Add to dataset: a run's cases become edits of a dataset, so that a failure is tested again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case, clean_tags
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.targets.questions import question_of, user_turns
from rubrics_app.versions import Author

from ..datasets.cases import find_page, latest_version, load_cases
from ..datasets.editing import editing
from ..datasets.importing import checked_name
from ..datasets.models import Dataset
from ..datasets.reading.records import as_name
from ..datasets.saving import save_version
from ..models import Run
from .filters import ResultFilter

CASES_IN_A_STEP = 200


class Added(NamedTuple):
    dataset: Dataset
    """The latest version, which holds the cases only if it was saved."""
    added: int
    known: int
    """Those that the dataset had already."""
    unanswered: int
    """Those left out because the target has given no output, or there is no question to ask."""


def add_to_dataset(
    run: Run,
    name: str,
    wanted: ResultFilter,
    *,
    ids: Collection[str] | None = None,
    tags: Sequence[str] = (),
    as_questions: bool | None = None,
    save: bool = False,
    author: Author = None,
) -> Added:
    """A repeat adds nothing. A new name is saved at once, and holds questions if a target answered.

    `as_questions` overrides that. A dataset that exists gets the kind of case that it holds.
    """
    name, tags = checked_name(name), list(map(as_name, clean_tags(list(tags))))
    latest = latest_version(name)
    if latest:
        as_questions = not latest.has_outputs
    elif as_questions is None:
        as_questions = bool(run.target_settings)
    added = known = unanswered = 0
    for positions in _positions(run, wanted, ids):
        cases = _questions(run, positions) if as_questions else _answered(run, positions)
        unanswered += len(positions) - len(cases)
        with editing(name, author) as version:
            version.load(case.id for case in cases)
            for case in cases:
                _id, is_new = version.add(replace(case, tags=clean_tags([*case.tags, *tags])))
                added, known = added + is_new, known + (not is_new)
    if not latest and not added + known:
        raise InputError(_("There is no case to add, and a dataset needs at least one."))
    dataset = latest if latest and not save else save_version(name, author)
    return Added(dataset, added, known, unanswered)


def _positions(run: Run, wanted: ResultFilter, ids: Collection[str] | None) -> Iterator[list[int]]:
    candidates = wanted.candidates(run)
    if ids is not None:
        named = dict(run.dataset.cases.filter(key__in=ids).values_list("key", "position"))
        if missing := [each for each in ids if each not in named]:
            raise InputError(_("The run has no case “%(id)s”.") % {"id": missing[0]})
        candidates = candidates.filter(position__in=list(named.values()))
    after: int | None = -1
    while after is not None:
        positions, after = find_page(
            run.dataset_id, candidates, text=wanted.q, after=after, limit=CASES_IN_A_STEP
        )
        yield positions


def _answered(run: Run, positions: list[int]) -> list[Case]:
    cases = load_cases(run.dataset_id, positions).values()
    return [case for case in cases if "output" in case.fields and not case.target_error]


def _questions(run: Run, positions: list[int]) -> list[Case]:
    asked = run.dataset.listed
    cases = load_cases(asked.pk, positions).values()
    if not asked.has_outputs:
        return list(cases)
    questions = (replace(question_of(case), model="") for case in cases)
    # A failed call's trace may hold no message, and the target would be asked nothing.
    return [each for each in questions if each.messages or each.text("input") or user_turns(each)]
