import re
from collections.abc import Iterator

from ..checks.base import listed
from ..checks.contains import Contains
from ..rubric import Rule
from ..wording import gettext as _
from .advice import Finding

_QUOTED = re.compile(r"""["“'‘].+["”'’]""")
# Lower case only, since “Sure, here” is the start of a sentence.
_LIST = re.compile(r"[a-z가-힣]+(?:, ?[a-z가-힣]+)+,?")


def punctuated_phrases(rule: Rule) -> Iterator[Finding]:
    if not (isinstance(rule.check, Contains) and isinstance(rule.check.any_of, list)):
        return
    odd = [each for each in rule.check.any_of if _QUOTED.fullmatch(each) or _LIST.fullmatch(each)]
    if odd:
        yield Finding(
            "punctuated-phrase",
            _("Commas and quotation marks are sought as part of the phrase in %(phrases)s.")
            % {"phrases": listed(odd, most=3)},
            _("Give each phrase by itself, without them."),
        )
