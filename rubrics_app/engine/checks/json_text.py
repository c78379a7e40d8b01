"""JSON values, and where they stand in the text that they were read from."""

import ast
import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import orjson

from ..case import Span
from ..errors import InputError
from ..stored_messages import message_of
from ..translation import gettext as _
from ..values import unique_members
from .composed import Reading, compose, read_literal

Location = Sequence[str | int]

NOT_JSON: Any = object()

_SEPARATORS = re.compile(r"[\s,:]*")
_value_at = json.JSONDecoder(parse_int=str).raw_decode
_EXACT = json.JSONDecoder(object_pairs_hook=unique_members)
_CUT_VALUE = re.compile(r"[0-9][0-9 ().-]*\Z|[A-Za-z0-9@._+/-]+\Z")
_LONG_NUMBER = re.compile(r"\d{19}")


def parse(text: str) -> Any:
    """NOT_JSON also where a key is given twice, since programs differ on which value counts."""
    try:
        value = orjson.loads(text)
        # orjson keeps only the last of a key's values, and rounds a whole number past 64 bits.
        return _EXACT.decode(text) if text.count(":") > 1 or _LONG_NUMBER.search(text) else value
    except (ValueError, RecursionError, InputError):
        return NOT_JSON


def repeated_key(text: str) -> str:
    """A note that names the key which JSON gives twice, or ""."""
    try:
        _EXACT.decode(text)
    except InputError as error:
        return message_of(error)
    except (ValueError, RecursionError):
        pass
    return ""


def parse_cell(cell: str) -> Any:
    """JSON, or a dict or list as pandas writes it into a CSV file. Raises ValueError."""
    if (value := parse(cell)) is not NOT_JSON:
        return value
    try:
        if cell.startswith(("[", "{")):
            return json.loads(json.dumps(ast.literal_eval(cell), allow_nan=False))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        pass
    raise ValueError(_("The expected value must be JSON, not “%(text)s”.") % {"text": cell[:40]})


def difference(given: Any, expected: Any) -> tuple[Location, Any, Any] | None:
    """The first place where two values differ, and each one's value there, or NOT_JSON if none."""
    pending: list[tuple[Location, Any, Any]] = [((), given, expected)]
    while pending:
        location, one, other = pending.pop()
        if isinstance(one, dict | list) and type(one) is type(other):
            ours, theirs = _by_step(one), _by_step(other)
            pending += [
                ((*location, step), ours.get(step, NOT_JSON), theirs.get(step, NOT_JSON))
                for step in reversed(ours | theirs)
            ]
        elif _comparable(one) != _comparable(other):
            return location, one, other
    return None


def _by_step(container: dict[str, Any] | list[Any]) -> dict[Any, Any]:
    return container if isinstance(container, dict) else dict(enumerate(container))


def _comparable(value: Any) -> tuple[bool, Any]:
    """To Python, though not to JSON, true equals 1."""
    return isinstance(value, bool), compose(value) if isinstance(value, str) else value


def spelled(location: Location) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "$" + "".join(steps)[:100]


class Places:
    """Finds values in a text that is known to be JSON."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._whole = Span(len(text) - len(text.lstrip()), len(text.rstrip()))
        self._children: dict[Span, dict[str | int, Span]] = {}

    def of(self, location: Location) -> Span:
        """The place of the value or, if it is absent, of the nearest one around it."""
        span = self._whole
        for step in location:
            try:
                if span not in self._children:
                    self._children[span] = self._read(span)
                children = self._children[span]
                span = children.get(step) or children[str(step)]
            except (KeyError, RecursionError):
                break
        return span

    def _read(self, container: Span) -> dict[str | int, Span]:
        text, members, end = self.text, [], container.start + 1
        if text[container.start] not in "[{":
            return {}
        while (gap := _SEPARATORS.match(text, end)) and gap.end() < container.end - 1:
            end = _value_at(text, gap.end())[1]
            members.append(Span(gap.end(), end))
        if text[container.start] == "[":
            return dict(enumerate(members))
        keys = (orjson.loads(text[start:end]) for start, end in members[::2])
        return dict(zip(keys, members[1::2], strict=True))


class Selected:
    """A value that a path selected from the output."""

    def __init__(self, value: Any, location: Location, places: Places) -> None:
        self.value, self.location, self.places = value, location, places

    @cached_property
    def span(self) -> Span:
        return self.places.of(self.location)

    @property
    def text(self) -> str:
        """A string decoded, or any other value as the output has it."""
        return self.value if isinstance(self.value, str) else self._stored

    def in_output(self, spans: list[Span]) -> list[Span]:
        """Where these parts of `text` stand in the output."""
        reading = read_literal if isinstance(self.value, str) else Reading
        shift, stored = self.span.start, reading(self._stored).spans(spans)
        return [Span(start + shift, end + shift) for start, end in stored]

    @property
    def _stored(self) -> str:
        return self.places.text[slice(*self.span)]


def shown(value: Any) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return "…"
    # The half of a key or a number would no longer be recognised, and so not be masked.
    return text if len(text) <= 100 else _CUT_VALUE.sub("", text[:100]) + "…"
