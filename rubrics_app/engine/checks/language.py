import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from ..case import Case, Span
from ..errors import FieldError
from ..scopes import OTHERS_FIELDS, heard_before, turn_at
from ..stored_messages import stored_message
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import BaseCheck, ColumnName, Control, Found, Tip

CODES = (
    "af am ar az be bg bn ca cs cy da de el en eo es et eu fa fi fr ga gl gu he hi hr hu hy id is "
    "it ja ka kk km kn ko lo lt lv mk ml mn mr ms my ne nl no pa pl pt ro ru si sk sl sq sr sv sw "
    "ta te th tl tr uk ur uz vi zh"
)
# Codes of countries that are often given for their languages.
_MEANT = {"kr": "ko", "jp": "ja", "cn": "zh", "us": "en", "korean": "ko", "english": "en"}


def _known(code: str) -> str:
    if code not in CODES.split():
        meant = _MEANT.get(code.lower()) or re.split("[-_]", code.lower())[0]
        if meant in CODES.split():
            raise ValueError(_("Did you mean `%(word)s`?") % {"word": meant})
        raise ValueError(_("Use one of: %(words)s.") % {"words": CODES.replace(" ", ", ")})
    return code


Code = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_known)]


class Language(BaseCheck):
    """True when the output is mainly written in a language, or in that of another field."""

    label = gettext_noop("the output is written in a language")
    in_words = (
        r"\b(?:is|be|answers|replies)(?: not)?(?: written)? in (?:english|korean|japanese|chinese"
        r"|spanish|french|german|the same language as the (?:input|question))$"
        r"|(?:한국어|영어|일본어|중국어|같은 언어)로 (?:되어 있|쓰[여였]|작성|답)[\w ]{0,8}$"
    )
    reads = "each_reply"

    check: Literal["language"]
    is_: Annotated[
        Code | None,
        Control(
            "line",
            gettext_noop("Language code"),
            gettext_noop("Two letters, such as en for English or ko for Korean."),
        ),
    ] = Field(None, alias="is")
    same_as: Annotated[
        ColumnName | None,
        Control(
            "column", gettext_noop("Or the language of the field"), gettext_noop("Such as input.")
        ),
    ] = None

    @model_validator(mode="after")
    def _names_one_language(self) -> Self:
        if (self.is_ is None) == (self.same_as is None):
            raise FieldError(_("Give either a language code or a field, and not both."), "is")
        return self

    def columns(self, sees: list[str]) -> list[str]:
        return [self.same_as] if self.same_as else []

    def find(self, case: Case, sees: list[str]) -> Found | None:
        from .language_detection import language_of

        wanted = self.is_ or self._language_asked_in(case)
        if not wanted:
            return None
        output = case.output
        whole = [Span(len(output) - len(output.lstrip()), len(output.rstrip()))]
        if not (written := language_of(output)):
            return Found(False, [], stored_message("no_words"))
        if written == wanted:
            return Found(True, whole)
        return Found(False, whole, stored_message("other_language", written=written, wanted=wanted))

    def is_about(self, reply: str, found: Found) -> bool:
        return found.note != stored_message("no_words")

    def _language_asked_in(self, case: Case) -> str:
        """In a chat, that of the user's last words before the reply. “OK” alone tells nothing."""
        from .language_detection import is_telling, language_of

        text = case.text(self.same_as or "")
        if case.scope == "output" or self.same_as not in OTHERS_FIELDS:
            return language_of(text)
        said = heard_before(case, turn_at(case, 0) or 0)
        said = [each for each in said if each.role == "user"][::-1]
        latest = ""
        for each in said or [s for s in heard_before(case, len(case.messages)) if s.role == "user"]:
            latest = f"{text[each.start : each.end]}\n{latest}"
            if is_telling(latest):
                break
        return language_of(latest)

    def sentence(self) -> str:
        if self.same_as:
            return _("The output is in the language of `%(field)s`.") % {"field": self.same_as}
        return _("The output is in the language `%(code)s`.") % {"code": self.is_}

    def lint(self) -> Iterator[Tip]:
        if self.same_as == "output":
            yield (
                "same-field",
                _("The output is always in its own language."),
                _("Name another field, such as `input`."),
            )
