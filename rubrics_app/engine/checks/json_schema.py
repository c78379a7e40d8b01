from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import jsonschema_rs
import orjson

from ..stored_messages import MessageError, stored_message
from ..translation import gettext as _
from .base import Found
from .json_text import Places, spelled

MAX_SCHEMA_LENGTH = 100_000
MAX_DEPTH = 100
# The verdict is quick, but its explanation visits every branch of `anyOf` at every level.
_MOST_WORK_TO_EXPLAIN = 5_000_000

_PLACEHOLDER = "the value"
# A schema that has none of these accepts any JSON.
_KEYWORDS = frozenset(
    """$ref $dynamicRef $recursiveRef type enum const allOf anyOf oneOf not if format pattern
    properties patternProperties additionalProperties unevaluatedProperties propertyNames required
    dependencies dependentRequired dependentSchemas minProperties maxProperties items prefixItems
    unevaluatedItems contains minItems maxItems uniqueItems minLength maxLength minimum maximum
    exclusiveMinimum exclusiveMaximum multipleOf""".split()  # noqa: SIM905
)
_NEAR_KEYWORDS = ("minContains", "maxContains", "additionalItems")
_HOLD_SCHEMAS = frozenset(
    """allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems
    contains additionalProperties unevaluatedProperties propertyNames""".split()  # noqa: SIM905
)
_NAME_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_REMARKS = frozenset(["$schema", "$id", "$comment", "title", "description"])
# The keys under which providers' requests hold a schema, for a reply or for a tool.
_WRAPPERS = (
    *("schema", "json_schema", "response_format", "format", "text", "function", "parameters"),
    *("input_schema", "inputSchema", "output_schema", "response_schema", "responseSchema"),
)


class UnusableSchema(MessageError, ValueError):
    pass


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
            note = stored_message("json_too_deep", limit=MAX_DEPTH)
            return Found(False, [Places(text).of([])], note)
        if self._validator.is_valid(value):
            return Found(True, [])
        path, note = self._explain(value, len(text))
        return Found(False, [Places(text).of(path)], note)

    def _explain(self, value: Any, length: int) -> tuple[Sequence[str | int], str]:
        work = 50 * length + length * self._references ** _depth(value) if self._has_branches else 0
        try:
            if work <= _MOST_WORK_TO_EXPLAIN:
                self._validator.validate(value)
        except jsonschema_rs.ValidationError as error:
            return error.instance_path, _reason(error)
        return [], stored_message("json_invalid")


def compile_schema(source: str) -> Schema:
    """Raises ValueError for a schema that cannot be used."""
    schema = _unwrapped(_load(source))
    if schema.keys() - _REMARKS and _KEYWORDS.isdisjoint(schema):
        raise UnusableSchema(stored_message("schema_accepts_all"))
    compiled = _compile(schema, source)
    for key in dict.fromkeys(_keys_in(schema)):
        is_known = key in _KEYWORDS or key in _NEAR_KEYWORDS or key.startswith(("x-", "$"))
        if not is_known and (meant := get_close_matches(key, _KEYWORDS, n=1, cutoff=0.8)):
            raise UnusableSchema(stored_message("schema_misspelt", key=key, meant=meant[0]))
    return compiled


def _keys_in(schema: Any) -> Iterator[str]:
    """Those where a keyword belongs. A validator ignores one that it does not know."""
    if isinstance(schema, list):
        for each in schema:
            yield from _keys_in(each)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            yield key
            if key in _HOLD_SCHEMAS:
                yield from _keys_in(value)
            elif key in _NAME_SCHEMAS and isinstance(value, dict):
                yield from _keys_in(list(value.values()))


@lru_cache(maxsize=256)
def check_syntax(source: str) -> None:
    """Raises ValueError unless this is a schema, even a useless one, or a wrapper around one."""
    try:
        compile_schema(source)
    except ValueError as error:
        try:
            _compile(_load(source), source)
        except ValueError:
            raise error from None


def _unwrapped(schema: dict[str, Any]) -> dict[str, Any]:
    inner = next((key for key in _WRAPPERS if isinstance(schema.get(key), dict)), None)
    others = schema.keys() - {inner}
    # Some APIs write the type beside the schema: {"type": "object", "schema": {…}}.
    kinds = ["json_schema", "json_object", "function"]
    if inner:
        kinds.append("object" if inner == "schema" else schema[inner].get("type"))
    if schema.get("type") in kinds:
        others.discard("type")
    return _unwrapped(schema[inner]) if inner and _KEYWORDS.isdisjoint(others) else schema


def _load(source: str) -> dict[str, Any]:
    if len(source) > MAX_SCHEMA_LENGTH:
        raise ValueError(
            _("A schema may have at most %(limit)s characters.")
            % {"limit": f"{MAX_SCHEMA_LENGTH:,}"}
        )
    try:
        schema = orjson.loads(source)
    except orjson.JSONDecodeError as error:
        raise UnusableSchema(stored_message("not_a_schema", reason=str(error))) from error
    if not isinstance(schema, dict) or _depth(schema) > MAX_DEPTH:
        raise ValueError(
            _("A schema is a JSON object, at most %(limit)s levels deep.") % {"limit": MAX_DEPTH}
        )
    return schema


def _compile(schema: dict[str, Any], source: str) -> Schema:
    try:
        return Schema(schema, source)
    except jsonschema_rs.ValidationError as error:
        raise UnusableSchema(_refusal(error)) from error


def _refusal(error: jsonschema_rs.ValidationError) -> str:
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
        code = "schema_reference"
    elif error.message.endswith('"regex"'):
        code = "schema_pattern"
    else:
        code = "not_a_schema"
    return stored_message(code, reason=_reason(error))


def _reason(error: jsonschema_rs.ValidationError) -> str:
    place = spelled(error.instance_path)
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
