from typing import Literal

from ..case import Case
from ..wording import gettext as _
from .base import BaseCheck, Found


class Python(BaseCheck):
    """True when the output's Python compiles and has no undefined name. It is never executed."""

    check: Literal["python"]

    def find(self, case: Case, sees: list[str]) -> Found:
        from .python_faults import inspect_code

        return inspect_code(case.output)

    def describe(self) -> str:
        return _("The output is Python that compiles, with no undefined name.")
