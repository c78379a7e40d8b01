"""Gives every case an id that no other in its dataset has, and pairs two datasets by their ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count, repeat
from operator import attrgetter
from typing import NamedTuple

from django.db.models.functions import Substr
from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case, well_formed
from rubrics_app.engine.digests import digest

from .cases import STEP, load_cases
from .models import Dataset
from .reading.records import Place

DERIVED_LENGTH = 12

_DERIVED = f"c[0-9a-f]{{{DERIVED_LENGTH}}}"
_OF_A_REPEATED_INPUT = re.compile(rf"({_DERIVED})(?:-{_DERIVED}|-\d+){{1,2}}")


class Ids:
    """A missing id comes from the input, so that a reordered file gives each case the same one.

    Repeats of a case are numbered from 2. Where one input has several contexts, each id names
    its context too, since the order of such cases says nothing.
    """

    def __init__(self) -> None:
        self.in_order: list[str] = []
        self.renamed: list[tuple[str, int]] = []
        """The final id and position of each case whose input turned out to have other contexts."""
        self._given: dict[str, Place] = {}
        self._first: dict[str, tuple[int, str] | None] = {}
        self._occurrences: Counter[str] = Counter()

    def add(self, case: Case, place: Place) -> str:
        key = self._claim(case.id or self._derive(case), place)
        self.in_order.append(key)
        return key

    def _claim(self, key: str, place: Place) -> str:
        if key in self._given:
            message = _("The id “%(id)s” is given twice. %(place)s has it too.")
            raise place.error(message % {"id": key, "place": self._given[key]})
        self._given[key] = place
        return key

    def _derive(self, case: Case) -> str:
        asked = case.text("input")
        if "output" not in case.fields:
            asked += case.text("user_turns")
        by_input, by_context = _short(asked), _short(case.text("context"))
        if by_input not in self._first:
            self._first[by_input] = len(self.in_order), by_context
            return by_input
        if first := self._first[by_input]:
            position, context = first
            self._occurrences.setdefault(_with_context(by_input, context), 1)
            if context != by_context:
                self._first[by_input] = None
                key = self._claim(_with_context(by_input, context), self._given[by_input])
                self.in_order[position] = key
                self.renamed.append((key, position))
        key = _with_context(by_input, by_context)
        self._occurrences[key] += 1
        if (number := self._occurrences[key]) == 1:
            return key
        return f"{by_input if by_context == _NO_CONTEXT else key}-{number}"


class Pairs(NamedTuple):
    earlier: list[int]
    """For each case of the later dataset, its position in the earlier one, or -1."""
    unclear: list[tuple[list[int], list[int]]]
    """Later cases, with the earlier ones of which each could be any."""


class _Repeat(NamedTuple):
    """A case that shares its input with another. Its texts are digests."""

    position: int
    id: str
    input: str
    context: str
    question: str
    """All that it holds but the output."""
    output: str


def may_repeat_an_input(dataset: Dataset) -> bool:
    cases = dataset.cases.alias(after_stem=Substr("key", DERIVED_LENGTH + 2, 1))
    return cases.filter(after_stem="-", key__startswith="c").exists()


def pair_ids(before: Dataset, earlier_ids: list[str], now: Dataset, ids: list[str]) -> Pairs:
    """By id or, where an input repeats and so its ids tell only an order, by what cases hold."""
    positions = dict(zip(earlier_ids, count()))
    pairs = Pairs(list(map(positions.get, ids, repeat(-1))), [])
    repeats = filter(None, map(_OF_A_REPEATED_INPUT.fullmatch, earlier_ids + ids))
    if not (inputs := {found[1] for found in repeats}):
        return pairs
    # What a target adds to a case is not in the questions that are about to be asked.
    columns = sorted(set(now.columns) - {"output"})
    old = list(_repeats(before, earlier_ids, inputs, columns))
    new = list(_repeats(now, ids, inputs, columns))
    for case in new:
        pairs.earlier[case.position] = -1
    for trait in (attrgetter("input", "question"), attrgetter("input", "context")):
        old, new = _pair_alike(old, new, trait, pairs)
    # A case keeps its place under a new context only if its input has no other on one side.
    alone = inputs & {*earlier_ids, *ids}
    _pair_alike(old, new, lambda case: case.input if case.input in alone else case.id, pairs)
    return pairs


def _repeats(
    dataset: Dataset, ids: list[str], inputs: set[str], columns: list[str]
) -> Iterator[_Repeat]:
    stem = slice(DERIVED_LENGTH + 1)
    positions = [
        at
        for at, key in enumerate(ids)
        if key[stem] in inputs and (key in inputs or _OF_A_REPEATED_INPUT.fullmatch(key))
    ]
    for start in range(0, len(positions), STEP):
        for at, case in load_cases(dataset.pk, positions[start : start + STEP]).items():
            held = list(map(case.text, columns))
            question = digest(held, sorted(case.tags), case.model)
            yield _Repeat(
                at,
                case.id,
                case.id[stem],
                _short(case.text("context")),
                question,
                _short(case.output),
            )


def _pair_alike(
    old: list[_Repeat], new: list[_Repeat], trait: Callable[[_Repeat], object], pairs: Pairs
) -> tuple[list[_Repeat], list[_Repeat]]:
    """Pairs the cases that have the same trait, and gives back those that are left."""
    groups: dict[object, tuple[list[_Repeat], list[_Repeat]]] = defaultdict(lambda: ([], []))
    for side, cases in enumerate((old, new)):
        for case in cases:
            groups[trait(case)][side].append(case)
    for earlier, later in groups.values():
        if earlier and later:
            _pair_group(earlier, later, pairs)
    taken = {pairs.earlier[case.position] for case in new}
    left = [case for case in new if pairs.earlier[case.position] < 0]
    return [case for case in old if case.position not in taken], left


def _pair_group(old: list[_Repeat], new: list[_Repeat], pairs: Pairs) -> None:
    """By their outputs and then in order. None counts as added, which could hide a regression."""
    free: dict[str, list[int]] = defaultdict(list)
    for case in reversed(old):
        free[case.output].append(case.position)
    first = {output: positions[-1] for output, positions in free.items()}
    changed = []
    for case in new:
        if case.output not in first:
            changed.append(case.position)
        else:
            same = free[case.output]
            pairs.earlier[case.position] = same.pop() if same else first[case.output]
    left = sorted(position for positions in free.values() for position in positions)
    candidates = left or [case.position for case in old]
    for index, position in enumerate(changed):
        pairs.earlier[position] = candidates[min(index, len(candidates) - 1)]
    if changed and len(changed) != len(left):
        pairs.unclear.append((changed, candidates))


def _with_context(by_input: str, by_context: str) -> str:
    return f"{by_input}-{1 if by_context == _NO_CONTEXT else by_context}"


def _short(text: str) -> str:
    # Saving a file on Windows may change its line ends, and should not change its ids.
    text = text.replace("\r\n", "\n").strip()
    # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
    return "c" + digest(text if text.isascii() else well_formed(text))[:DERIVED_LENGTH]


_NO_CONTEXT = _short("")
