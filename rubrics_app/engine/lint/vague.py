import re
from collections.abc import Iterator

from ..checks.base import listed
from ..rubric import Rule
from ..wording import gettext as _
from .advice import Finding
from .sentence import either, read

_ENGLISH = either(
    """good(?!_(?:morning|evening|afternoon|faith)) bad(?!_request) badly great nice nicely
    messy poor poorly excellent terrible awful sloppy decent elegant ugly weird awkward boring
    interesting engaging (?:in)?appropriate(?:ly)? (?:in)?adequate(?:ly)? (?:un)?reasonabl[ey]
    (?:un)?acceptable (?:un)?satisfactory (?:in)?sufficient(?:ly)?
    (?:im)?proper(?:ly)?(?!_noun|_name) (?:un)?helpful useful useless unclear confusing concise
    vague ambiguous verbose wordy (?:un)?readable unnatural unprofessional (?:un)?friendly thorough
    comprehensive (?:high|low)[-_]quality well[-_](?:written|structured|organi[sz]ed) overly
    excessive(?:ly)?
    too_(?:long|short|many|much|few|little|formal|casual|complex|technical|detailed)
    easy_to_(?:read|follow|understand) hard_to_(?:read|follow|understand)
    (?:(?<=is_)|(?<=are_)|(?<=not_)|(?<=sounds_))(?:clear|clean|natural|professional|fine)"""
)
_KOREAN = either(
    """훌륭[한하해] 조잡[한하해] 좋[은다게고지] 나쁜 나쁘[다게고지] 괜찮[은다] 멋[진지] 엉망
    형편없 부?적절[한하해히] 적당[한하히] 불?충분[한하히] 깔끔[한하] 지저분[한하]
    부?자연스[러럽] 어색[한하] 유용[한하] 불?친절[한하히] 간결[한하] 장황[한하] 불?명확[한하]
    우수[한하] 뛰어[난나] 허술[한하] 부실[한하] 지나치게 과도[한하] 너무(?=_) 제대로 고품질
    저품질 애매[한하] 모호[한하] 도움이_(?:안_)?[되된됨] 이상한
    만족스[러럽] 읽기_(?:쉬|쉽|어려|어렵)"""
)
_VAGUE = re.compile(rf"(?<!\w)(?:{_ENGLISH}\b|{_KOREAN}[가-힣]*)")


def vague_words(rule: Rule) -> Iterator[Finding]:
    words = [
        word for text in (rule.when or "", rule.text) for word in _VAGUE.findall(read(text).whole)
    ]
    if words:
        yield Finding(
            "vague",
            _("Two judges could disagree about %(words)s.")
            % {"words": listed(list(dict.fromkeys(words)))},
            _("Name what can be seen in the text, such as “repeats a sentence”."),
        )
