from typing import Literal

from ..case import Case, Span
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import BaseCheck, Found, IgnoreCase
from .composed import compose
from .contains import parse_list
from .json_text import NOT_JSON, difference, parse


class EqualsReference(BaseCheck):
    """True when the output equals the reference, apart from outer whitespace."""

    label = gettext_noop("the output equals the reference")
    in_words = (
        r"\b(?:equals|is identical to|exactly matches|is exactly(?: the same as)?)"
        r" the (?:reference|expected (?:answer|output))(?: answer)?$"
        r"|(?:정답|레퍼런스|답안|답변)[과와] (?:정확히|완전히) (?:일치|같|동일)\w*$"
    )
    reads_reference = True
    reads_form = True
    reads = "any_turn"

    check: Literal["equals_reference"]
    ignore_case: IgnoreCase = False

    def find(self, case: Case, sees: list[str]) -> Found | None:
        if case.is_blank("reference"):
            return None
        output = case.output
        if not self._equals(output.strip(), case.text("reference").strip()):
            return Found(False, [])
        return Found(True, [Span(len(output) - len(output.lstrip()), len(output.rstrip()))])

    def sentence(self) -> str:
        sentence = _("The output equals the reference.")
        return sentence + " " + _("Case is ignored.") if self.ignore_case else sentence

    def _equals(self, output: str, reference: str) -> bool:
        if self._comparable(output) in map(self._comparable, [reference, *_listed(reference)]):
            return True
        if not reference.startswith(("[", "{")):
            return False
        # The spacing of a reference that a file gave as JSON is the importer's own.
        given, expected = parse(self._comparable(output)), parse(self._comparable(reference))
        return expected is not NOT_JSON and difference(given, expected) is None

    def _comparable(self, text: str) -> str:
        text = compose(text.strip()).replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text


def _listed(reference: str) -> list[str]:
    """Several numbers are one answer, such as a sorted list, and not a choice of answers."""
    try:
        items = parse_list(reference) if reference.startswith("[") else []
    except ValueError:
        return []
    return items if len(items) == 1 or "'" in reference or '"' in reference else []
