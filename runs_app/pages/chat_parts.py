"""One part of a turn as HTML: text, a tool's result, or a call as its name and arguments.

Offsets count into a text that spells a call as JSON, often JSON within JSON. The page shows the
decoded words, so each shown character is traced to its place in that text.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.utils.safestring import SafeString, mark_safe

from rubrics_app.engine.case import Span, well_formed
from rubrics_app.engine.scopes import text_of
from rubrics_app.engine.scoring.explanation import Mark
from rubrics_app.engine.turns import Part, ToolCall
from rubrics_app.engine.values import json_text

from .highlighting import CHANGED, highlighted

DEEPEST_ARGUMENT = 6

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s"{}\[\],:]++', re.DOTALL)
_CHARACTER = re.compile(r"(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w|\\u\w{4}|\\.|.", re.DOTALL)


class Spelling(NamedTuple):
    """A part as one field spells it, with that field's marks on it."""

    text: str
    start: int
    marks: list[Mark]
    is_selectable: bool = False


class JsonToken(NamedTuple):
    text: str
    offsets: Sequence[int]
    """Of each character, and of the end."""


def part_html(part: Part, spellings: list[Spelling], focus: str) -> SafeString:
    is_call = isinstance(part, ToolCall)
    words = [text_of(part)]
    if isinstance(part, ToolCall):
        words = list(map(well_formed, [part.name, *_words(part.arguments)]))
    marks: list[list[Mark]] = [[] for _word in words]
    attributes = [""] * len(words)
    for spelling in spellings:
        tokens = _trace_call(words, spelling) if is_call else _trace_text(words[0], spelling)
        for mark in spelling.marks:
            found = [(index, _within(token, mark)) for index, token in enumerate(tokens)]
            pieces = [(index, span) for index, span in found if span.start < span.end]
            # What is not shown, such as a call's id, is marked on its name.
            if not pieces and mark.rule != CHANGED:
                pieces = [(0, Span(0, len(words[0])))]
            for index, span in pieces:
                marks[index].append(mark._replace(span=span))
        if spelling.is_selectable:
            whole = f' data-at="{spelling.start}" data-end="{spelling.start + len(spelling.text)}"'
            attributes = [_place(token) for token in tokens] or [whole] * len(words)
    cells = (
        f"<span{attribute}>{highlighted(word, own, focus)}</span>"
        for word, own, attribute in zip(words, marks, attributes, strict=True)
    )
    if isinstance(part, ToolCall):
        name = f'<b class="call-name">{next(cells)}</b>'
        return mark_safe(name + (_nested(part.arguments, cells) if part.arguments != {} else ""))
    return mark_safe(next(cells))


def _words(value: Any, depth: int = 0) -> Iterator[str]:
    """The keys and plain values, in the order in which JSON has them."""
    if depth == DEEPEST_ARGUMENT or not isinstance(value, dict | list):
        yield value if isinstance(value, str) else json_text(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield str(key)
            yield from _words(item, depth + 1)
    else:
        for item in value:
            yield from _words(item, depth + 1)


def _nested(value: Any, cells: Iterator[str], depth: int = 0) -> str:
    """`cells` are the HTML of its `_words`."""
    if depth == DEEPEST_ARGUMENT or not isinstance(value, dict | list):
        # Quotation marks tell "40" from 40.
        return f"<q>{next(cells)}</q>" if type(value) is str and depth else next(cells)
    if not value:
        return f'<span class="muted">{json_text(value)}</span>'
    if isinstance(value, list):
        items = [f"<li>{_nested(item, cells, depth + 1)}</li>" for item in value]
        return f"<ul>{''.join(items)}</ul>"
    rows = [
        f"<dt>{next(cells)}</dt><dd>{_nested(v, cells, depth + 1)}</dd>" for v in value.values()
    ]
    return f"<dl>{''.join(rows)}</dl>"


def _whole(spelling: Spelling) -> JsonToken:
    return JsonToken(spelling.text, range(spelling.start, spelling.start + len(spelling.text) + 1))


def _trace_text(text: str, spelling: Spelling) -> list[JsonToken]:
    return [_whole(spelling)] if text == spelling.text else []


def _trace_call(words: list[str], spelling: Spelling) -> list[JsonToken]:
    """A token for each word, or none where the text spells the call in another way."""
    tokens = list(_tokens(_whole(spelling)))
    name, *arguments = words
    named = [token for token in tokens if token.text == name]
    inner = (list(_tokens(each)) for each in tokens if each.text.lstrip().startswith(("{", "[")))
    for candidates in (tokens, *inner) if named else ():
        texts = [token.text for token in candidates]
        # From the end, since the arguments usually follow the id and the name.
        for start in reversed(range(len(texts) - len(arguments) + 1)):
            if not arguments or (
                texts[start] == arguments[0] and texts[start : start + len(arguments)] == arguments
            ):
                return [named[0], *candidates[start : start + len(arguments)]]
    return []


def _tokens(outer: JsonToken) -> Iterator[JsonToken]:
    """The strings, decoded, and the other plain values of some JSON."""
    for found in _TOKEN.finditer(outer.text):
        text, (start, end) = found[0], found.span()
        if not text.startswith('"'):
            yield JsonToken(text, outer.offsets[start : end + 1])
        elif "\\" not in text:
            yield JsonToken(text[1:-1], outer.offsets[start + 1 : end])
        else:
            try:
                decoded = well_formed(json.loads(text, strict=False))
            except ValueError:
                continue
            starts = [each.start() for each in _CHARACTER.finditer(outer.text, start + 1, end - 1)]
            yield JsonToken(decoded, [outer.offsets[at] for at in (*starts, end - 1)])


def _within(token: JsonToken, mark: Mark) -> Span:
    start = max(0, bisect_right(token.offsets, mark.span.start) - 1)
    return Span(start, min(len(token.text), bisect_left(token.offsets, mark.span.end)))


def _place(token: JsonToken) -> str:
    """For review.js, which turns a selection into offsets."""
    first, last = token.offsets[0], token.offsets[-1]
    if last - first == len(token.text):
        return f' data-at="{first}"'
    return f' data-at="{first}" data-offsets="{",".join(map(str, token.offsets))}"'
