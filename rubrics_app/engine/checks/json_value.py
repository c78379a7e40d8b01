from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, Field, JsonValue, Tag

from ..case import Case, Span, well_formed
from ..stored_messages import message_of, stored_message, translated
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import GIVEN_OR_COLUMN, BaseCheck, Column, Control, Found, Tip
from .call_list import CallList
from .json_text import Selected, parse, repeated_key

if TYPE_CHECKING:
    from .json_schema import Schema


@lru_cache(maxsize=1024)
def _compile(source: str) -> "Schema":
    from .json_schema import compile_schema

    return compile_schema(source)


def _as_text(schema: dict[str, Any]) -> str:
    try:
        return orjson.dumps(schema).decode()
    except orjson.JSONEncodeError as error:
        raise ValueError(_("This is not a JSON Schema: %(reason)s") % {"reason": error}) from error


def _well_formed(schema: dict[str, Any]) -> dict[str, Any]:
    from .json_schema import check_syntax

    check_syntax(_as_text(schema))
    return schema


SchemaOrColumn = Annotated[
    Annotated[dict[str, JsonValue], AfterValidator(_well_formed), Tag("<given>")]
    | Annotated[Column, Tag("<column>")],
    GIVEN_OR_COLUMN,
]


class Json(BaseCheck):
    """True when the output is one JSON value and nothing else, valid under the schema if given."""

    label = gettext_noop("the output is JSON, valid under a schema if given")
    in_words = (
        r"\b(?:is|be|as|in)(?: not)?(?: an?| one)? "
        r"(?:(?:in)?valid |pure |well-formed |malformed )?"
        r"json(?: object| array| value| format)?(?: only| and nothing else)?$"
        r"|json ?(?:형식|객체)?(?:이다|이 아니다|입니다|이 아닙니다|으로 되어 있다)$"
    )
    reads_form = True
    reads = "each_reply"

    check: Literal["json"]
    schema_: Annotated[
        SchemaOrColumn | None,
        Control("json", gettext_noop("JSON Schema"), gettext_noop("Optional."), per_case=True),
    ] = Field(None, alias="schema")

    def parameter(self, case: Case) -> "Schema | None":
        if isinstance(self.schema_, Column):
            return self.schema_.read(case, _compile)
        return _compile(self._source) if self._source else None

    def find(self, case: Case, sees: list[str]) -> Found | None:
        if fault := self.fault():
            return Found(False, [], fault)
        schema = self.parameter(case)
        if schema is None and self.schema_ is not None:
            return None
        text = case.output
        try:
            value = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            return _syntax_fault(well_formed(text), error)
        if schema is None:
            return Found(True, [])
        if note := repeated_key(text):
            return Found(False, [], note)
        return schema.check(value, text)

    def find_in_value(self, selected: Selected, case: Case, sees: list[str]) -> Found | None:
        """A string stands for the object or list in it. Any other is itself the value."""
        value = selected.value
        if self.schema_ is None or not isinstance(value, str):
            return super().find_in_value(selected, case, sees)
        literal = replace(case, fields=case.fields | {"output": _quoted(value)})
        found = self.find(literal, sees)
        if found and not found.holds and isinstance(parse(value), dict | list):
            return super().find_in_value(selected, case, sees)
        return found and found._replace(spans=[])

    def arguments_needed(self, calls: CallList) -> list[int]:
        """The list of calls is always JSON, so what is asked is whether their arguments are."""
        return super().arguments_needed(calls) if self.path else calls.unreadable

    def sentence(self) -> str:
        if isinstance(self.schema_, Column):
            return _(
                "The output is one JSON value, valid under the schema in the column `%(column)s`."
            ) % {"column": self.schema_.column}
        if self.schema_ is None:
            return _("The output is one JSON value.")
        return _("The output is one JSON value, valid under the schema.")

    def lint(self) -> Iterator[Tip]:
        if fault := self.fault():
            yield (
                "unusable-schema",
                translated(fault),
                _("Give a JSON Schema, such as {type: object}."),
            )

    def fault(self) -> str:
        """Why the given schema is of no use. Stored rubrics hold such schemas, and must open."""
        try:
            if self._source:
                _compile(self._source)
        except ValueError as error:
            return message_of(error)
        return ""

    @cached_property
    def _source(self) -> str:
        return _as_text(self.schema_) if isinstance(self.schema_, dict) else ""


def _quoted(text: str) -> str:
    return orjson.dumps(well_formed(text)).decode()


def _syntax_fault(text: str, error: orjson.JSONDecodeError) -> Found:
    """Point from the fault to the end of its line, or at the last character of a cut-off value."""
    start = max(0, min(error.pos, len(text.rstrip()) - 1))
    line = text[start : start + 80].partition("\n")[0].rstrip()
    if text.lstrip().startswith("```"):
        note = stored_message("json_in_fence")
    else:
        note = stored_message(
            "not_json_at", line=error.lineno, column=error.colno, reason=error.msg
        )
    return Found(False, [Span(start, start + max(1, len(line)))] if text else [], note)
