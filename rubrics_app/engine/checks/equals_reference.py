from typing import Literal

from ..case import Case, Span
from ..wording import gettext as _
from .base import BaseCheck, Found
from .composed import compose


class EqualsReference(BaseCheck):
    """True when the output equals the reference, apart from outer whitespace."""

    check: Literal["equals_reference"]
    ignore_case: bool = False

    def columns(self, sees: list[str]) -> list[str]:
        return ["reference"]

    def find(self, case: Case, sees: list[str]) -> Found | None:
        if case.is_blank("reference"):
            return None
        output = case.output
        if self._comparable(output) != self._comparable(case.text("reference")):
            return Found(False, [])
        return Found(True, [Span(len(output) - len(output.lstrip()), len(output.rstrip()))])

    def describe(self) -> str:
        sentence = _("The output equals the reference.")
        return sentence + " " + _("Case is ignored.") if self.ignore_case else sentence

    def _comparable(self, text: str) -> str:
        text = compose(text.strip()).replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text
