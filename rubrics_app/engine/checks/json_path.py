"""JSONPath, as in RFC 9535."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import re2
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathQuery
from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction

from ..case import squash, well_formed
from ..translation import gettext as _
from .json_text import Location

_WORD = re.compile(r"[\w .-]{1,80}")
_NAME = re.compile(rf"'({_WORD.pattern})'")
_SHORTEST_SLIP = 6


class _Matches(FilterFunction):
    """`match()` or `search()` on RE2, since the library's own can backtrack for hours."""

    arg_types = [ExpressionType.VALUE, ExpressionType.VALUE]
    return_type = ExpressionType.LOGICAL

    def __init__(self, whole: bool) -> None:
        self._matcher = re2.fullmatch if whole else re2.search
        self._options = re2.Options()
        self._options.log_errors = False

    def __call__(self, text: object, pattern: object) -> bool:
        if not (isinstance(text, str) and isinstance(pattern, str)):
            return False
        try:
            return bool(self._matcher(well_formed(pattern), well_formed(text), self._options))
        except re2.error:
            return False


_ENVIRONMENT = JSONPathEnvironment()
_ENVIRONMENT.function_extensions |= {"match": _Matches(whole=True), "search": _Matches(whole=False)}


@lru_cache(maxsize=1024)
def compile_path(path: str) -> JSONPathQuery:
    try:
        return _ENVIRONMENT.compile(path)
    except (JSONPathError, ValueError, OverflowError, RecursionError) as error:
        message = _("This is not a JSONPath such as `$.items[*].name`: %(reason)s")
        raise ValueError(message % {"reason": str(error)[:200]}) from error


def select(path: str, document: Any) -> list[tuple[Location, Any]] | None:
    """Each value with its location. None if the document is nested too deeply to search."""
    try:
        return [(node.location, node.value) for node in compile_path(path).finditer(document)]
    except (JSONPathError, RecursionError):
        return None


def misspelling(path: str, document: Any) -> tuple[str, str] | None:
    """For a path that selects nothing: a name in it, and the spelling with which it would."""
    normal = str(compile_path(path))
    names, words = _NAME.findall(normal), dict.fromkeys(_words_in(document))
    for name in (name for name in names if name not in words):
        for word in (word for word in words if _is_slip(name, word) and word not in names):
            # `get_order` and `get_orders` may be two tools.
            if f"['{name}']" not in normal and name.rstrip("s") == word.rstrip("s"):
                continue
            if select(normal.replace(f"'{name}'", f"'{word}'"), document):
                return name, word
    return None


def _words_in(document: Any) -> Iterator[str]:
    level = [document]
    while level:
        yield from (each for each in level if isinstance(each, str) and _WORD.fullmatch(each))
        members = ([*each, *each.values()] if isinstance(each, dict) else each for each in level)
        level = [member for each in members if isinstance(each, list) for member in each]


def _is_slip(name: str, word: str) -> bool:
    """By case or separators, one letter more, or two swapped. `plan_a` is no slip for `plan_b`."""
    short, long = sorted((squash(name), squash(word)), key=len)
    if short == long or len(long) < _SHORTEST_SLIP or not long.isascii():
        return short == long
    return any(
        short in (long[:i] + long[i + 1 :], long[: i - 1] + long[i] + long[i - 1] + long[i + 1 :])
        for i in range(1, len(long))
        if long[i].isalpha()
    )


def looks_inside(path: str, document: Any, location: Location) -> bool:
    """Whether the path would go into the value there, had it been an object."""
    query, wanted = compile_path(path), tuple(location)
    for count, segment in enumerate(query.segments):
        steps = "$" + "".join(map(str, query.segments[:count]))
        reached = {tuple(at) for at, _value in select(steps, document) or []}
        is_above = any(at == wanted[: len(at)] for at in reached)
        # A descent goes anywhere below, and a filter may name the value or anything in it.
        goes_deep = str(segment).startswith("..") or _filters_on(str(segment), str(wanted[-1]))
        if wanted in reached or (is_above and goes_deep):
            return True
    return False


def _filters_on(segment: str, key: str) -> bool:
    return "?" in segment and (f"['{key}']" in segment or "@.." in segment)


def selects_by_key(path: str) -> bool:
    """Whether it starts with a key, and so finds nothing in a list."""
    return str(compile_path(path)).startswith("$['")
