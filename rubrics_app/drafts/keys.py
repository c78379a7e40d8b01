"""Keys for those who would rather not make them up."""

import re
from collections.abc import Collection
from itertools import count

from .forms import JUDGE, shown
from .tree import Node

_WORDS_IN_KEY = 3
_LONGEST_STEM = 56
_FILLER = re.compile(
    r"^(the )?(answer|response|reply|(chat)?bot|assistant)\b"
    r"|\b(a|an|and|any|are|as|at|by|for|from|has|in|is|it|its|of|on|or|output|that|the|to"
    r"|was|which|with|(출력|답변|응답)\w*)\b"
)


def suggest_key(rule: Node, metric: Node, *, settled: bool) -> None:
    """The suggestion follows the first wording. Once that is settled, rewording leaves it alone."""
    if rule.values.get("key_settled") or (rule.values.get("key") and not settled):
        return
    kind = shown(rule, "kind")
    stem = _stem(shown(rule, "text")) if kind == JUDGE else kind.replace("_", "-")
    taken = {other.key for other in metric.children if other is not rule}
    rule.values |= {
        "suggested_key": unused_key(stem or "rule", taken),
        "key_settled": settled and bool(stem),
    }


def unused_key(stem: str, taken: Collection[str]) -> str:
    numbered = (f"{stem[:_LONGEST_STEM]}-{number}" for number in count(2))
    return next(key for key in numbered if key not in taken) if stem in taken else stem


def _stem(text: str) -> str:
    from anyascii import anyascii

    text = re.sub("['’]", "", text[:300].lower())
    words = re.findall(r"[a-z0-9]+", anyascii(_FILLER.sub("", text)).lower())
    return "-".join(words[:_WORDS_IN_KEY])[:_LONGEST_STEM]
