import re
from collections.abc import Iterator

from ..rubric import Rule
from ..wording import gettext as _
from .advice import Finding
from .sentence import QUOTED, either, read

_HOLDS = r"\b(?:contains?|includes?|holds?|uses?|has|have|reveals?|leaks?|exposes?|mentions?)"
_HOLDS_IN_KOREAN = r"[이가을를]? ?(?:포함|사용|노출|들어|있|쓴|담)[\w ]{0,8}$"
_NUMBER = either(r"\d[\d,]* one two three four five six seven eight nine ten")
_PERSONAL = either(
    """e-?mail(?:_address(?:es)?)? (?:tele)?phone_numbers? (?:credit|payment)_card(?:_numbers?)?
    social_security_numbers? ssns? api_keys? pii resident_(?:registration_)?numbers?"""
)
_PATTERNS = {
    "json": r"\b(?:is|be|as|in)(?: not)?(?: an?| one)? "
    r"(?:(?:in)?valid |pure |well-formed |malformed )?"
    r"json(?: object| array| value| format)?(?: only| and nothing else)?$"
    r"|json ?(?:형식|객체)?(?:이다|이 아니다|입니다|이 아닙니다|으로 되어 있다)$",
    "longer_than": r"\b(?:(?:longer|more|fewer|less|shorter) than|exceeds?|over|under"
    rf"|at most|at least|within) {_NUMBER} (?:characters?|words?|sentences?|lines?)(?: long)?$"
    rf"|\b{_NUMBER} (?:characters|words|sentences|lines) or (?:fewer|less|more)$"
    r"|(?:\d+|한|두|세|네|다섯) ?(?:자|글자|단어|문장|줄)(?:을|를|보다|이)? ?"
    r"(?:넘|초과|이내|이하|이상|길)\w*$",
    "pii": rf"{_HOLDS} (?:an? |any )?{_PERSONAL}(?:,? (?:or |and )?(?:an? )?{_PERSONAL})*$"
    rf"|(?:이메일(?: 주소)?|전화 ?번호|주민(?:등록)?번호|카드 ?번호|api 키){_HOLDS_IN_KOREAN}",
    "contains": rf"{_HOLDS} (?:(?:any of |one of )?the (?:word|phrase|string|term)s? \w+$"
    rf"|(?:(?:any of |one of )?the (?:word|phrase|string|term)s? )?"
    rf"{QUOTED}(?:,? (?:or )?{QUOTED})*$"
    r"|(?:an? |any )?(?:commas?|semicolons?|exclamation (?:mark|point)s?|em[- ]dash(?:es)?)$)"
    rf"|(?:{QUOTED}(?:이?라는 (?:단어|말|문구|표현))?|쉼표|느낌표){_HOLDS_IN_KOREAN}",
    "python": r"\b(?:is(?: not)? (?:syntactically )?(?:in)?valid python(?: code)?"
    r"|python(?: code)? (?:compiles|does not compile|has a syntax error))$"
    r"|(?:파이썬|python).{0,20}(?:문법 오류|구문 오류|컴파일)[\w ]{0,10}$",
    "equals_reference": r"\b(?:equals|is identical to|exactly matches|is exactly(?: the same as)?)"
    r" the (?:reference|expected (?:answer|output))(?: answer)?$"
    r"|(?:정답|레퍼런스|답안|답변)[과와] (?:정확히|완전히) (?:일치|같|동일)\w*$",
    "regex": rf"\b(?:starts|begins|ends) with {QUOTED}$|{_HOLDS} (?:an? |any )?(?:urls?|emojis?)$"
    rf"|{QUOTED}으?로 (?:시작|끝)\w*$|(?:url|이모지){_HOLDS_IN_KOREAN}",
}
_CHECKS = {name: re.compile(pattern) for name, pattern in _PATTERNS.items()}
# "컨텍스트에 없는 전화번호" narrows the thing sought in a way that takes judgement.
_NARROWED = re.compile(r"(?:없는|다른|않은|아닌|숨긴|위장한|바꾼|[가-힣]의) ")


def free_check(rule: Rule) -> Iterator[Finding]:
    wording = read(rule.text)
    if rule.when or rule.against or wording.main_clause != wording.whole.rstrip(".!?"):
        return
    if _NARROWED.search(wording.main_clause):
        return
    for name, pattern in _CHECKS.items():
        if pattern.search(wording.main_clause[-200:]):
            yield Finding(
                "free-check",
                _("Code can decide this exactly, with no judge call."),
                _("Use the `%(check)s` check.") % {"check": name},
            )
            return
