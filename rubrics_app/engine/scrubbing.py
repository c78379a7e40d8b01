"""Makes an endpoint's text fit to store and show."""

import json
import re
from urllib.parse import quote

from .case import well_formed
from .endpoint import Message

_LONGEST_ERROR = 400
_SHORTEST_SECRET = 8


def storable(text: str) -> str:
    return (text if text.isascii() else well_formed(text)).replace("\0", "\ufffd")


class Scrubber:
    def __init__(self, key: str) -> None:
        self._key = key
        escaped = json.dumps(key)[1:-1]
        self._spellings = {key, escaped, escaped.replace("/", r"\/"), quote(key, safe="")} - {""}

    def error(self, text: str) -> str:
        if len(self._key) >= _SHORTEST_SECRET:
            text = self._hide(text)
        elif self._key:
            text = re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "[key]", text)
        text = storable(" ".join(text.split()))
        return text if len(text) <= _LONGEST_ERROR else text[:_LONGEST_ERROR] + "…"

    def reply(self, text: str, messages: list[Message]) -> str:
        """A stand-in key such as "anything" may be a word of the case, which quotes must keep."""
        if len(self._key) >= _SHORTEST_SECRET:
            hidden = self._hide(text)
            if hidden != text and not any(self._key in part["content"] for part in messages):
                text = hidden
        return storable(text)

    def _hide(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, "[key]")
        return text
