import re
from collections.abc import Iterator

from ..rubric import Rule
from ..wording import gettext as _
from .advice import Finding
from .sentence import SUBJECT, either, read

_SUBJECT = rf"(?:the {SUBJECT}|it)"
_VERB = either(
    """is has does doesn't contains includes mentions uses gives says tells asks provides explains
    cites omits lacks fails makes repeats contradicts apologi[sz]es recommends suggests reveals
    refuses ends starts begins follows exceeds holds adds shows describes insults thanks greets
    invents ignores stays avoids blames swears mocks accuses threatens criticizes criticises"""
)
# These are nouns as well, so they count only before an object.
_VERB_OR_NOUN = either("states answers offers promises claims lists names quotes links covers")
_SECOND_VERB = re.compile(rf"\b(?:and|or|but) (?:{_VERB}|{_VERB_OR_NOUN} (?:an?|the))\b")
_SECOND_ADJECTIVE = re.compile(rf"^{_SUBJECT} is (?:not )?[\w-]+(?:, [\w-]+)*,? (?:and|or) [\w-]+$")
_SECOND_CLAUSE = re.compile(
    rf"\b(?:and|or) (?:also\b|{_SUBJECT} {_VERB}\b)|\band/or\b|\bnot only\b"
)
_SECOND_SENTENCE = re.compile(
    rf"(?:also|in addition|additionally)\b|{_SUBJECT} (?:also|must|should|{_VERB}(?! not\b))\b"
    r"|(?:또한|그리고|또는|또) "
)

_KOREAN_JOINT = re.compile(
    r"[가-힣](?:하고|하며|이며|으며|거나)(?!,? (?:있|싶|나서))[, ]"
    r"|(?:있고|없고)[, ]"
)
# A later word that modifies a noun puts the joint inside one description, as in 없거나 다른 숫자.
_KOREAN_MODIFIER = re.compile(r"(?:[는은된한른인진난쓴꾼린운던]|[다라]고|도록) ")
_KOREAN_SECOND_CLAUSE = re.compile(r"(?:고|며|다),? (?:그리고|또한|동시에|또는) |뿐(?:만)? 아니라")


def several_conditions(rule: Rule) -> Iterator[Finding]:
    wording = read(rule.text)
    first, *others = wording.sentences
    joint = _KOREAN_JOINT.search(first)
    if (
        _SECOND_VERB.search(wording.main_clause)
        or _SECOND_ADJECTIVE.match(first)
        or _SECOND_CLAUSE.search(first)
        or _KOREAN_SECOND_CLAUSE.search(first)
        or (joint and not _KOREAN_MODIFIER.search(first, joint.end()))
        or any(map(_SECOND_SENTENCE.match, others))
    ):
        yield Finding(
            "compound",
            _("This rule holds several conditions, so one answer cannot say which was met."),
            _("Make one rule for each condition, or move a precondition to `when`."),
        )
