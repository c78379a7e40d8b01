import re
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import StringConstraints, field_validator

from ..case import Case, well_formed
from ..wording import gettext as _
from .base import MAX_SPANS, BaseCheck, Found
from .composed import Composed, compose

_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\.", re.DOTALL)


class Regex(BaseCheck):
    """True when the pattern (RE2 syntax) matches anywhere in the output."""

    check: Literal["regex"]
    pattern: Annotated[str, StringConstraints(min_length=1, max_length=2_000)]

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        _compile(pattern)
        return pattern

    def find(self, case: Case, sees: list[str]) -> Found:
        output = Composed(case.output)
        try:
            ranges = self._ranges(output.text)
        except UnicodeEncodeError:
            ranges = self._ranges(well_formed(output.text))
        return Found(bool(ranges), output.spans(ranges))

    def describe(self) -> str:
        return _("The output matches the pattern `%(pattern)s`.") % {"pattern": self.pattern}

    def _ranges(self, text: str) -> list[tuple[int, int]]:
        ranges = [match.span() for match in islice(self._compiled.finditer(text), MAX_SPANS)]
        # RE2's `$` does not match before a last line break, as Python's and grep's do.
        if not ranges and text.endswith("\n") and "$" in self.pattern:
            return self._ranges(text.rstrip("\r\n"))
        return ranges

    @cached_property
    def _compiled(self) -> Any:
        return _compile(self.pattern)


def _compile(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    # RE2 spells \uAC00 as \x{AC00}.
    spelled = _ESCAPE.sub(lambda found: rf"\x{{{found[1]}}}" if found[1] else found[0], pattern)
    try:
        return re2.compile(compose(spelled), options)
    except re2.error as error:
        raise ValueError(
            _(
                "This pattern cannot be used (%(reason)s). Patterns follow RE2, "
                "which has no lookaround and no back-references."
            )
            % {"reason": error.args[0].decode(errors="replace")}
        ) from error
