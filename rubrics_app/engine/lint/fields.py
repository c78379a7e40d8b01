import re
from collections.abc import Iterator

from ..case import TEXT_FIELDS
from ..rubric import Metric, Rule
from ..wording import gettext as _
from .advice import Finding
from .sentence import read

_GIVEN = r"\b(?:the|its) (?:given |provided |retrieved |supplied |user's |original )?"
_BY_NAME = {
    "system": r"\bsystem (?:prompt|message|instruction)|시스템 ?(?:프롬프트|메시지|지시)",
    "input": rf"{_GIVEN}input\b(?! (?:validation|field|box))"
    r"|(?<!null )(?<!none )(?<!\w)입력[이에과의을은]",
    "context": rf"{_GIVEN}contexts?\b(?! of\b| window)|컨텍스트|콘텍스트|\bcontext[가-힣]",
    "reference": rf"{_GIVEN}reference\b(?! (?:number|code|to|list))|\breference[가-힣]|레퍼런스",
}
_BY_SYNONYM = {
    "input": rf"{_GIVEN}(?:question|query|request)\b(?! mark)|\buser ask"
    r"|(?<!\w)질문(?:에|과|의|이 )",
    "context": rf"{_GIVEN}(?:source (?:text|document)|passage)|\b(?:retrieved|provided) document"
    r"|문맥|(?:검색된|제공된|주어진|참고|근거) ?(?:문서|자료)",
    "reference": r"\bground truth|\b(?:expected|gold) (?:answer|output)|정답[과에의을이]"
    r"|(?:모범|기준|참조) ?답[안변]",
}
_NAMES = {field: re.compile(pattern) for field, pattern in _BY_NAME.items()}
_SYNONYMS = {field: re.compile(pattern) for field, pattern in _BY_SYNONYM.items()}
_PLACEHOLDER = re.compile(r"\{\{ *[\w.]{1,64} *\}\}|\{(?:" + "|".join(TEXT_FIELDS) + r")\}")


def unseen_fields(rule: Rule, metric: Metric) -> Iterator[Finding]:
    written = f"{rule.when or ''} {rule.text}"
    text = f"{read(rule.when or '').whole} {read(rule.text).whole}"
    # "The passage" may well mean one of the metric's own columns.
    synonyms = _SYNONYMS if set(metric.sees) <= set(TEXT_FIELDS) else {}
    for field, name in _NAMES.items():
        if field in metric.sees:
            continue
        synonym = synonyms.get(field)
        if f"`{field}`" in written or name.search(text) or (synonym and synonym.search(text)):
            yield Finding(
                "unseen-field",
                _("This rule mentions `%(field)s`, which the judge is not shown.")
                % {"field": field},
                _("Add `%(field)s` to what the metric sees.") % {"field": field},
            )


def placeholder(rule: Rule) -> Iterator[Finding]:
    for text in (rule.when or "", rule.text):
        if found := _PLACEHOLDER.search(read(text).whole):
            yield Finding(
                "placeholder",
                _("Rules are not templates, so the judge reads %(text)s as it is.")
                % {"text": found[0]},
                _("Name the field in words, and add it to what the metric sees."),
            )
