import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import orjson

from .turns import Chat, Turn, reasoning_end
from .values import is_json

Fields = dict[str, str | list[str]]
Scope = Literal["output", "replies", "tool_calls", "conversation"]

TEXT_FIELDS = ("system", "input", "context", "reference", "output")
# These describe a case. They are never shown to a judge.
HIDDEN_FIELDS = ("id", "tags", "labels", "spans", "model")
# Where a target failed, this column has the cause, and the output is blank.
TARGET_ERROR = "target_error"
# What an output in plain text opened with. It is tested only by a rule that names this column.
HIDDEN_REASONING = "hidden_reasoning"

# The most highlights that one check gives.
MAX_SPANS = 100

_VISIBLE = re.compile(r"[^\s\u200b-\u200d\u2060\ufeff]")
_OPENS_JSON = re.compile(r"\s*[\[{]")
_EMPTY_LITERAL = re.compile(r"""(?:[\s\[\]{},"']|None)*+""")
_PASSAGE_KEYS = {"page_content", "pageContent", "content", "text", "documents", "passages"}
_ABOUT_A_PASSAGE = {"id", "type", "metadata", "score", "source", "url", "title"}
_BETWEEN_TAGS = re.compile(r"[;|\r\n\uff0c\uff1b\u3001]")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Span(NamedTuple):
    """Code-point offsets into a stored text."""

    start: int
    end: int


class Segment(NamedTuple):
    """Where one part of a turn stands in a scope's text."""

    turn: int
    """The turn's index in the chat."""
    part: int
    """The part's index in the turn."""
    role: str
    kind: Literal["text", "call", "result"]
    start: int
    end: int


@dataclass(slots=True)
class Case:
    id: str
    fields: Fields
    """The output and every other column, as given. Only `context` may be a list."""
    tags: tuple[str, ...] = ()
    labels: dict[str, str] = field(default_factory=dict)
    spans: list[tuple[str, int, int]] = field(default_factory=list)
    """Labelled violations, as metric key, start and end."""
    model: str = ""
    messages: Sequence[Turn] = ()
    """The whole chat, with the reply that is the output. Empty for a case that is not a chat."""
    scope: Scope = "output"
    segments: dict[str, list[Segment]] | None = None
    """By field, in a case that `scopes.scoped` gave."""
    views: "dict[Scope, Case] | None" = field(default=None, init=False, compare=False, repr=False)
    """What `scopes.scoped` has given for this case, which its metrics share."""

    @property
    def output(self) -> str:
        return self.text("output")

    @property
    def target_error(self) -> str:
        cause = self.fields.get(TARGET_ERROR)
        return cause if isinstance(cause, str) and self.is_blank("output") else ""

    def text(self, name: str) -> str:
        """The one text that prompts show, and that offsets count into."""
        value = self.fields.get(name)
        if value is None:
            value = "" if name in TEXT_FIELDS else self._spelt_otherwise(name)
        return value if isinstance(value, str) else "\n\n".join(value)

    def is_blank(self, name: str) -> bool:
        if name == "context":
            with suppress(RecursionError):
                return _says_nothing(self.fields.get(name))
        return not _VISIBLE.search(self.text(name))

    def set_reasoning_aside(self) -> bool:
        """Move it from a new case's output to its own column. False if there is none."""
        output = self.output
        if not (end := reasoning_end(output)) or is_json(output):
            return False
        self.fields |= {"output": output[end:], HIDDEN_REASONING: output[:end]}
        self.spans = [(key, max(a - end, 0), b - end) for key, a, b in self.spans if b > end]
        if isinstance(self.messages, Chat) and self.messages.reply is not None:
            self.messages = replace(self.messages, reply=well_formed(self.output))
        return True

    def _spelt_otherwise(self, name: str) -> str | list[str]:
        """A rubric's `max_words` finds a file's `Max Words`."""
        wanted = squash(name)
        found = next((value for key, value in self.fields.items() if squash(key) == wanted), "")
        if not found and wanted == "messages" and isinstance(self.messages, Chat):
            return self.messages.saved
        return found


def _says_nothing(context: Any) -> bool:
    """A retriever that found nothing may still give `[]`, or passages with no text."""
    if isinstance(context, str):
        if not _OPENS_JSON.match(context):
            return not _VISIBLE.search(context)
        try:
            context = orjson.loads(context)
        except orjson.JSONDecodeError:
            return bool(_EMPTY_LITERAL.fullmatch(context))
    if isinstance(context, dict):
        texts = [text for key, text in context.items() if key in _PASSAGE_KEYS]
        is_passage = texts and context.keys() - _PASSAGE_KEYS <= _ABOUT_A_PASSAGE
        context = texts if is_passage else list(context.values())
    return all(map(_says_nothing, context)) if isinstance(context, list) else context is None


@lru_cache(maxsize=1024)
def squash(name: str) -> str:
    """A column's name without its letter case and spacing."""
    return re.sub(r"[\s_.:*\u200b\ufeff-]", "", unicodedata.normalize("NFKC", name).casefold())


def well_formed(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold. Offsets stay as they were."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def storable(text: str) -> str:
    """Also without NUL, which PostgreSQL's text cannot hold."""
    return well_formed(text).replace("\0", "\ufffd")


def tags_in(cell: str) -> tuple[str, ...]:
    """However people part them. Two that were read as one would escape their rules and gates."""
    is_wrapped = cell.startswith(("[", "{")) and cell.endswith(("]", "}"))
    return clean_tags(_BETWEEN_TAGS.split(cell[1:-1] if is_wrapped else cell))


def clean_tags(tags: list[str]) -> tuple[str, ...]:
    visible = (tag.replace("\u200b", "").replace("\ufeff", "") for tag in tags)
    pieces = (piece.strip().casefold() for tag in visible for piece in tag.split(","))
    return tuple(dict.fromkeys(filter(None, pieces)))
