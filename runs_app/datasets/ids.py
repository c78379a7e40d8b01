"""Gives every case an id that no other case in its dataset has."""

from collections import Counter

from django.utils.translation import gettext as _

from rubrics_app.engine.case import Case, well_formed
from rubrics_app.engine.digests import digest

from .reading.records import Place

DERIVED_LENGTH = 12


class Ids:
    """A missing id comes from the input, so that a reordered file gives each case the same one."""

    def __init__(self) -> None:
        self.in_order: list[str] = []
        self.renamed: list[tuple[str, int]] = []
        """The final id and position of each case whose input turned out to repeat."""
        self._given: dict[str, Place] = {}
        self._alone: dict[str, tuple[int, str] | None] = {}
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
        by_input, by_context = _short(case.text("input")), _short(case.text("context"))
        if by_input not in self._alone:
            self._alone[by_input] = len(self.in_order), by_context
            return by_input
        if first := self._alone[by_input]:
            self._alone[by_input] = None
            position, context = first
            key = self._claim(self._numbered(by_input, context), self._given[by_input])
            self.in_order[position] = key
            self.renamed.append((key, position))
        return self._numbered(by_input, by_context)

    def _numbered(self, by_input: str, by_context: str) -> str:
        key = f"{by_input}-{by_context}" if by_context != _NO_CONTEXT else by_input
        self._occurrences[key] += 1
        count = self._occurrences[key]
        return key if count == 1 and key != by_input else f"{key}-{count}"


def _short(text: str) -> str:
    # Saving a file on Windows may change its line ends, and should not change its ids.
    text = text.replace("\r\n", "\n").strip()
    # The letter keeps a spreadsheet from reading an id such as 12e345 as a number.
    return "c" + digest(text if text.isascii() else well_formed(text))[:DERIVED_LENGTH]


_NO_CONTEXT = _short("")
