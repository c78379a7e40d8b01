import re
from collections.abc import Iterator

from ..rubric import Rule
from ..wording import gettext as _
from .advice import Finding
from .sentence import SUBJECT, either, read

# What does not match or obey is still in the output, and can be quoted.
_CONFORM = either(
    """match agree align fit follow obey comply conform adhere respect meet satisfy equal correspond
    stay stick keep belong relate exist appear apply work compile parse sound seem make_sense"""
)
_ABSENT = re.compile(
    rf"(?:^|\b(?:{SUBJECT}|code|text|summary|sentence|line|function) )"
    r"(?:(?:does|do|did)(?: not|n't)|never|(?:fails?|forgets?|neglects?) to) "
    rf"(?!(?:\w+ly )?{_CONFORM}s?\b)\w+"
    r"|\b(?:omits?|lacks?|leaves? out|skips|is missing|are missing"
    r"|(?:has|gives|contains|includes) no)\b"
    r"|^there (?:is|are) no\b|^(?:no|missing) \w"
    r"|\b(?:starts|begins|opens|ends|closes) without\b"
    r"|\b(?:is|are) (?:absent|omitted|left out|not (?:mentioned|included|given|provided|present))\b"
)
_SUBJECT_THEN_SPEECH = re.compile(r"\b(?:says|claims|states|tells|asserts|admits)\b")
_ABSENT_IN_KOREAN = re.compile(
    r"(?:(?:언급|포함|안내|제공|설명|명시|제시|답|답변|권|권유|인용|사과|표시|말|사용|처리|검사|노출"
    r"|인사|확인|요청|연결|추천|제안|공감|기재|표기|첨부|고지|경고)"
    r"(?:을 |를 )?[하되]|밝히|알리|알려 ?주|다루|담|들어 있|되어 있|하고 있)지 (?:않|못)\w*$"
    r"|(?:누락|생략|빠뜨|빠트|빠져|빠졌|빠진|빼먹)\w*(?: 있\w*)?$"
    r"|(?<!관련)(?<!상관)(?<!관계)(?<!관련이)(?<!상관이)(?<!관계가) 없\w*$"
    r"| 미(?:표기|기재|포함|안내|언급|제공|제시)\w*$| 안 (?:밝|알려|알린|한다$|함$)\w*$"
)
# What a source lacks is in the output, and can be quoted.
_OF_A_SOURCE = re.compile(
    r"\b(?:from|in|by) the (?:\w+ )?(?:context|reference|input|source|documents?)\b"
    r"|\bthe (?:context|reference|input|source) (?:does|has|lacks|omits|never|gives)"
    r"|(?:컨텍스트|문맥|문서|입력|정답|context\)?)에는? (?:\w+ )?(?:없|\w+지 않)\w*$"
)


def omission(rule: Rule) -> Iterator[Finding]:
    if not _describes_absence(rule.text):
        return
    if rule.is_unless:
        yield Finding(
            "negative-unless",
            _("To pass this rule the judge must quote an absence, which it cannot do."),
            _("Use `if`, and describe what must not be there."),
        )
    else:
        yield Finding(
            "omission",
            _("This describes an omission, which the judge cannot quote."),
            _("Use `unless`, and describe what must be there."),
        )


def _describes_absence(text: str) -> bool:
    wording = read(text)
    clause = wording.main_clause
    if found := _ABSENT.search(clause):
        if _SUBJECT_THEN_SPEECH.search(clause, 0, found.start()):
            return False
        return not _OF_A_SOURCE.search(clause, 0, found.end() + len(" from the given reference"))
    ending = wording.sentences[0][-60:]
    return bool(_ABSENT_IN_KOREAN.search(ending)) and not _OF_A_SOURCE.search(ending)
