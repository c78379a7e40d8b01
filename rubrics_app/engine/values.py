"""A case's values as text, and the lists and objects that text spells."""

import ast
import json
import re
from json.encoder import encode_basestring
from typing import Any

import orjson

from .errors import InputError
from .stored_messages import stored_message

_STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_STRINGS = re.compile(_STRING, re.DOTALL)
# NumPy leaves out the commas, and Python would then join the items into one.
_STRING_LIST = re.compile(rf"\[\s*+(?:(?:{_STRING})\s*+,?\s*+)++\]", re.DOTALL)


class Number(str):
    """A JSON number as it was written, so that 1.10 does not become 1.1."""


def unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen: set[str] = set()
        for key, _value in pairs:
            if key in seen:
                raise InputError(stored_message("json_repeats_key", key=key[:100]))
            seen.add(key)
    return found


JSON = json.JSONDecoder(parse_float=Number, parse_constant=Number, object_pairs_hook=unique_members)
_PLAIN = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)


def as_text(value: Any) -> str:
    if type(value) is str:
        return value
    # NaN is how Python's data frames write a missing value.
    if value is None or (isinstance(value, Number) and value == "NaN"):
        return ""
    return str(value) if isinstance(value, str) else json_text(value)


def json_text(value: Any) -> str:
    """With each Number as it was written, which the much faster `_PLAIN` would put in quotes."""
    try:
        orjson.dumps(value, option=orjson.OPT_PASSTHROUGH_SUBCLASS)
    except orjson.JSONEncodeError:
        return _with_numbers(value)
    return _PLAIN.encode(value)


def _with_numbers(value: Any) -> str:
    if isinstance(value, str):
        return str(value) if isinstance(value, Number) else encode_basestring(value)
    if isinstance(value, dict):
        pairs = [f"{encode_basestring(str(key))}: {_with_numbers(v)}" for key, v in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_with_numbers, value)) + "]"
    return str(value) if type(value) is int else _PLAIN.encode(value)


def is_text(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Number)


def is_json(text: str) -> bool:
    try:
        orjson.loads(str(text))
    except orjson.JSONDecodeError:
        return False
    return True


def structure(value: Any) -> Any:
    """The list or object that a cell spells in JSON or Python. Anything else is given back."""
    if type(value) is not str or not value.lstrip().startswith(("[", "{")):
        return value
    text = value.strip()
    try:
        return JSON.decode(text)
    except (ValueError, RecursionError):
        pass
    try:
        if _STRING_LIST.fullmatch(text):
            return [_python_string(item) for item in _STRINGS.findall(text)]
        found = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return value
    return found if isinstance(found, list | dict) else value


def _python_string(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    return ast.literal_eval(literal.replace("\r", "\\r").replace("\n", "\\n"))
