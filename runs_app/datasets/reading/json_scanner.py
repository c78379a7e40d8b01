"""Takes JSON values one at a time from text that comes in chunks."""

import json
import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.values import JSON

from ..limits import MAX_RECORD_CHARACTERS
from .records import Place, too_large

# Joined files have a byte order mark where each began.
_SPACE = re.compile("[ \t\r\n\ufeff]+")


class BadJSON(InputError):
    """A value that is broken or too large, as opposed to a file that cannot be decoded."""


class Scanner:
    """A window on the text, which is refilled until the value at its start is whole."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self.chunks = chunks
        self.text = ""
        self.at = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.move(space.end())
            if self.at < len(self.text) or not self.refill():
                return self.text[self.at : self.at + 1]

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self.at += 1
        return found

    def expect(self, character: str) -> None:
        if not self.take(character):
            raise not_json(self.line, _("expected “%(character)s”") % {"character": character})

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = JSON.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                if not self.refill():
                    raise self._explained(error) from None
            except (InputError, ValueError, RecursionError) as error:
                raise not_json(self.line, str(error).rstrip(".")) from None
            else:
                # A number near the window's edge may go on beyond it.
                if isinstance(value, dict) or end + 2 < len(self.text) or not self.refill():
                    self.move(end)
                    return value

    def items(self) -> Iterator[None]:
        """Goes through a list, and stops before each item for the caller to take it."""
        self.expect("[")
        while not self.take("]"):
            yield
            if self.peek() != "]":
                self.expect(",")

    def move(self, end: int) -> None:
        self.line += self.text.count("\n", self.at, end)
        self.at = end

    def refill(self) -> bool:
        rest, more = self.text[self.at :], ""
        if len(rest) > MAX_RECORD_CHARACTERS:
            return False
        for chunk in self.chunks:
            more += chunk
            if len(more) > len(rest):
                break
        if more:
            self.text, self.at = rest + more, 0
        return bool(more)

    def _explained(self, error: json.JSONDecodeError) -> InputError:
        cut_off = error.msg.startswith("Unterminated") or error.pos > len(self.text) - 10
        if cut_off and len(self.text) - self.at > MAX_RECORD_CHARACTERS:
            return BadJSON(f"{Place('line', self.line)}: {too_large()}")
        detail = _("%(problem)s at line %(line)s") % {
            "problem": error.msg.removesuffix(" at"),
            "line": self.line + self.text.count("\n", self.at, error.pos),
        }
        return not_json(self.line, detail)


def not_json(line: int, detail: str) -> InputError:
    problem = _("This is not valid JSON (%(detail)s).") % {"detail": detail}
    return BadJSON(f"{Place('line', line)}: {problem}")
