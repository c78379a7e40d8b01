import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jsonschema_rs
import orjson

from ..case import Span
from ..wording import gettext as _
from .base import Found

MAX_SCHEMA_LENGTH = 100_000
MAX_DEPTH = 100
# The verdict is quick, but its explanation visits every branch of `anyOf` at every level.
_MOST_WORK_TO_EXPLAIN = 5_000_000

_PLACEHOLDER = "the value"
_SEPARATORS = re.compile(r"[\s,:]*")
_value_at = json.JSONDecoder(parse_int=str).raw_decode


class Schema:
    def __init__(self, schema: dict[str, Any], source: str) -> None:
        # Offline, so no `$ref` is fetched. RegexOptions picks the linear-time engine.
        self._validator = jsonschema_rs.validator_for(
            schema,
            offline=True,
            pattern_options=jsonschema_rs.RegexOptions(),
            validate_formats=True,
            mask=_PLACEHOLDER,
        )
        self._has_branches = '"anyOf"' in source or '"oneOf"' in source
        self._references = source.count('"$ref"') + source.count('Ref"')

    def check(self, value: Any, text: str) -> Found:
        if text.count("[") + text.count("{") > MAX_DEPTH and _depth(value) > MAX_DEPTH:
            note = _("The JSON is nested more than %(limit)s levels deep.") % {"limit": MAX_DEPTH}
            return Found(False, [_locate(text, [])], note)
        if self._validator.is_valid(value):
            return Found(True, [])
        path, note = self._explain(value, len(text))
        return Found(False, [_locate(text, path)], note)

    def _explain(self, value: Any, length: int) -> tuple[Sequence[str | int], str]:
        work = 50 * length + length * self._references ** _depth(value) if self._has_branches else 0
        try:
            if work <= _MOST_WORK_TO_EXPLAIN:
                self._validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            return error.instance_path, _reason(error)
        return [], _("The JSON is not valid under the schema.")


@lru_cache(maxsize=256)
def compile_schema(source: str) -> Schema:
    """Raises ValueError for a schema that cannot be used."""
    if len(source) > MAX_SCHEMA_LENGTH:
        raise ValueError(
            _("A schema may have at most %(limit)s characters.")
            % {"limit": f"{MAX_SCHEMA_LENGTH:,}"}
        )
    try:
        schema = orjson.loads(source)
    except orjson.JSONDecodeError as error:
        raise ValueError(_("This is not a JSON Schema: %(reason)s") % {"reason": error}) from error
    if not isinstance(schema, dict) or _depth(schema) > MAX_DEPTH:
        raise ValueError(
            _("A schema is a JSON object, at most %(limit)s levels deep.") % {"limit": MAX_DEPTH}
        )
    try:
        return Schema(schema, source)
    except jsonschema_rs.ValidationError as error:
        raise ValueError(_refusal(error)) from error


def _refusal(error: jsonschema_rs.ValidationError) -> str:
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
        message = _("A reference must point inside the schema; nothing is fetched. %(reason)s")
    elif error.message.endswith('"regex"'):
        message = _("A pattern must be sound, with no lookaround or back-references: %(reason)s")
    else:
        message = _("This is not a JSON Schema: %(reason)s")
    return message % {"reason": _reason(error)}


def _reason(error: jsonschema_rs.ValidationError) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
    place = "$" + "".join(steps)[:100]
    message = error.message[:200]
    if message.startswith(_PLACEHOLDER):
        return place + message.removeprefix(_PLACEHOLDER)
    return f"{place}: {message}" if error.instance_path else message


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
    return depth


def _locate(text: str, path: Sequence[str | int]) -> Span:
    """Where the value at this path stands in a text that is known to be JSON."""
    span = Span(len(text) - len(text.lstrip()), len(text.rstrip()))
    for step in path:
        members = _members(text, span)
        if text[span.start] == "[":
            span = members[int(step)]
        else:
            keys = (orjson.loads(text[start:end]) for start, end in members[::2])
            span = dict(zip(keys, members[1::2], strict=True)).get(str(step), span)
    return span


def _members(text: str, container: Span) -> list[Span]:
    """The items of an array, or the keys and values of an object in turn."""
    members, end = [], container.start + 1
    while (gap := _SEPARATORS.match(text, end)) and gap.end() < container.end - 1:
        end = _value_at(text, gap.end())[1]
        members.append(Span(gap.end(), end))
    return members
