from typing import Literal

from ..case import Case
from ..stored_messages import stored_message
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import BaseCheck, Found


class Python(BaseCheck):
    """True when the output's Python compiles and has no undefined name. It is never executed."""

    label = gettext_noop("the output is Python that compiles")
    in_words = (
        r"\b(?:is(?: not)? (?:syntactically )?(?:in)?valid python(?: code)?"
        r"|python(?: code)? (?:compiles|does not compile|has a syntax error))$"
        r"|(?:파이썬|python).{0,20}(?:문법 오류|구문 오류|컴파일)[\w ]{0,10}$"
    )
    reads = "each_reply"

    check: Literal["python"]

    def find(self, case: Case, sees: list[str]) -> Found:
        from .python_faults import inspect_code

        return inspect_code(case.output)

    def is_about(self, reply: str, found: Found) -> bool:
        from .python_faults import has_code

        return has_code(reply) and found.note != stored_message("no_python")

    def sentence(self) -> str:
        return _("The output is Python that compiles, with no undefined name.")
