"""Whether two names are likely meant for one tool."""

import re

from ..case import squash

LONG_NAME = 9


def is_slip(name: str, other: str) -> bool:
    """Whether they differ by a namespace, the order of their words, or a letter or two.

    The first letter and digits are left alone: `get_v1`, `set_v1` and `get_v2` are three tools.
    """
    own, others = (re.split(r"\.|/|:|__", each)[-1] for each in (name, other))
    if own == other or name == others or sorted(_words(name)) == sorted(_words(other)):
        return True
    spellings = [{squash(name[:80])}, {squash(other[:80])}]
    for _slip in range(2 if min(len(name), len(other)) >= LONG_NAME else 1):
        for each in spellings:
            each |= {s[:i] + s[i + 1 :] for s in each for i in range(1, len(s)) if s[i].isalpha()}
    return bool(spellings[0] & spellings[1])


def is_part_of_either(name: str, other: str) -> bool:
    """Such as `cancel` and `cancel_order`."""
    words, others = set(_words(name)), set(_words(other))
    return words <= others or others <= words


def _words(name: str) -> list[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold()) or [name]
