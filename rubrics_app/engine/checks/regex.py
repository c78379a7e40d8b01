import re
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import StringConstraints, field_validator

from ..case import Case, well_formed
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import HOLDS, HOLDS_IN_KOREAN, MAX_SPANS, QUOTED, BaseCheck, Control, Found
from .composed import Range, compose, search

_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})|\\.", re.DOTALL)

_BACKSPACE = re.compile(r"(\\.|\[(?:\\.|[^\]\\])*\])|\x08", re.DOTALL)


class Regex(BaseCheck):
    """True when the pattern (RE2 syntax) matches anywhere in the output."""

    label = gettext_noop("the output matches a pattern")
    in_words = (
        rf"\b(?:starts|begins|ends) with {QUOTED}$|{HOLDS} (?:an? |any )?(?:urls?|emojis?)$"
        rf"|{QUOTED}으?로 (?:시작|끝)\w*$|(?:url|이모지){HOLDS_IN_KOREAN}"
    )
    reads = "any_turn"

    check: Literal["regex"]
    pattern: Annotated[
        str,
        StringConstraints(min_length=1, max_length=2_000),
        Control(
            "pattern", gettext_noop("Pattern"), gettext_noop("A regular expression in RE2 syntax.")
        ),
    ]

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        _compile(pattern)
        return pattern

    def find(self, case: Case, sees: list[str]) -> Found:
        spans = search(case.output, self._ranges)
        return Found(spans is not None, spans or [])

    def sentence(self) -> str:
        return _("The output matches the pattern `%(pattern)s`.") % {
            "pattern": _as_meant(self.pattern)
        }

    def _ranges(self, text: str) -> list[Range]:
        try:
            ranges = [match.span() for match in islice(self._compiled.finditer(text), MAX_SPANS)]
        except UnicodeEncodeError:
            return self._ranges(well_formed(text))
        # RE2's `$` does not match before a last line break, as Python's and grep's do.
        if not ranges and text.endswith("\n") and "$" in self.pattern:
            return self._ranges(text.rstrip("\r\n"))
        return ranges

    @cached_property
    def _compiled(self) -> Any:
        return _compile(_as_meant(self.pattern))


def _as_meant(pattern: str) -> str:
    # In YAML's or Python's double quotes, a word boundary turns into a backspace.
    pattern = _BACKSPACE.sub(lambda found: found[1] or r"\b", pattern)
    # A last line break comes from pasting, or from YAML's `|`, unless the pattern needs it.
    rest = pattern.rstrip("\r\n")
    is_incomplete = not rest.strip() or _ESCAPE.sub("x", rest).endswith(("|", "\\"))
    return pattern if is_incomplete else rest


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
