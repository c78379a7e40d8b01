"""Which cases hold a text, in any letter case, with Hangul and accents composed or not.

Each block of cases has its distinct words stored. They are a small part of its text, and a search
skips every block that lacks one of the words sought.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Any

import orjson
from django.db.models import Q

from rubrics_app.engine.case import Case
from rubrics_app.engine.scopes import text_of
from rubrics_app.engine.turns import Chat

from .models import BlockWords

BLOCK = 250
MOST_CLUES = 8

# Words are taken from JSON, which spells quotation marks and control characters otherwise.
_CLUE = re.compile(r'[^\x00-\x20"\\]{1,100}')
# Those at which `str.split` splits.
_SPACES = (
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"
)
# Between two turns in an input stand a speaker, and calls as they were written.
_LONGEST_GAP = 5_000
_BETWEEN_PASSAGES = '","'


def block_words(texts: Iterable[bytes], first: int) -> Iterator[tuple[int, str]]:
    """Each block's number and words, for the JSON of the cases from position `first` on."""
    for block, members in groupby(enumerate(texts, first), lambda pair: pair[0] // BLOCK):
        words: set[bytes] = set()
        for _position, text in members:
            words.update(text.split())
        yield block, b" ".join(words).decode().casefold()


def chat_texts(chat: Chat, case: Case | None = None) -> Iterator[str]:
    """What is said and called in every turn, less what the case's own fields are known to hold."""
    system, said = (case.text("system"), case.text("input")) if case else ("", "")
    reached = 0  # An input made from the chat has its turns in order.
    for text in (text_of(part) for turn in chat for part in turn.parts):
        if said and (start := said.find(text, reached, reached + len(text) + _LONGEST_GAP)) >= 0:
            reached = start + len(text)
        elif text != system:
            yield text


def not_ruled_out(dataset_id: int, positions: list[int], text: str) -> list[int]:
    # A range, because PostgreSQL would search the words of every block before it tried a list.
    span = min(positions) // BLOCK, max(positions) // BLOCK
    blocks = BlockWords.objects.filter(dataset_id=dataset_id, block__range=span)
    in_any_form = reduce(or_, (blocks.filter(_has_words(form)) for form in _forms(text)))
    likely = set(in_any_form.values_list("block", flat=True))
    return [position for position in positions if position // BLOCK in likely]


def holder(text: str) -> Callable[[str, str, str], bool]:
    """Tells whether a case's id, stored fields or messages hold the text, however they space it."""
    words = text.split()
    finds, json_may_hold = _finder(" ".join(words)), _finder(text, in_json=True)
    # A word is sought in the same way as the whole text, so that it rules out no match.
    alike = (word for word in words if word.isascii() == text.isascii())
    longest = sorted(alike, key=len, reverse=True)[:MOST_CLUES]
    plain_clues = [_finder(word) for word in longest if word.isalnum()]

    def holds(value: str) -> bool:
        return finds(" ".join(value.split()) if len(words) > 1 else value)

    def in_chat(messages: str) -> bool:
        # A call's arguments may be JSON within JSON, and escape any character.
        is_likely = "\\\\u" in messages or all(clue(messages) for clue in plain_clues)
        return is_likely and any(map(holds, chat_texts(Chat(messages))))

    # The JSON is quick to rule out, but it also holds the columns' names.
    return lambda key, fields, messages: (
        holds(key)
        or (json_may_hold(fields) and any(map(holds, _values(fields))))
        or (bool(messages) and in_chat(messages))
    )


def _has_words(form: str) -> Q:
    clues = sorted(_CLUE.findall(form.casefold()), key=len, reverse=True)
    return Q(*(("words__contains", clue) for clue in clues[:MOST_CLUES]))


def _forms(text: str) -> set[str]:
    return {unicodedata.normalize(form, text.casefold()) for form in ("NFC", "NFD")}


def _finder(wanted: str, *, in_json: bool = False) -> Callable[[str], bool]:
    """In JSON it seeks only the first words, as they are spelt there and however they are spaced.

    Folding the case of Unicode text is slow, so it is a last resort.
    """
    forms, gap = [form.split() for form in _forms(wanted)], " "
    if in_json:
        forms = [list(map(_in_json, words[:MOST_CLUES])) for words in forms]
        gaps = [*map(_in_json, _SPACES), _BETWEEN_PASSAGES]
        gap = f"(?:{'|'.join(map(re.escape, gaps))})++"
    sought: list[Any] = [(max(words, key=len), gap.join(map(re.escape, words))) for words in forms]
    fold: Callable[[str], Any] = str.casefold
    if wanted.lower() == wanted.upper():
        fold = str
    elif wanted.isascii():
        fold, sought = _ascii_lower, [(word.encode(), phrase.encode()) for word, phrase in sought]
    searches = [(word, re.compile(phrase).search) for word, phrase in sought]

    def finds(text: str) -> bool:
        folded = fold(text)
        for word, search in searches:  # noqa: SIM110  (`any` would cost more than the search)
            if word in folded and search(folded):
                return True
        return False

    return finds


def _ascii_lower(text: str) -> bytes:
    return text.encode().lower()


def _in_json(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]


def _values(fields: str) -> Iterator[str]:
    case = Case("", orjson.loads(fields))
    return map(case.text, case.fields)
