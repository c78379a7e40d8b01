import inspect
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints

from ..case import MAX_SPANS, Case, Span
from ..functions import FunctionFailed, call_function
from ..scopes import calls_in, chat_of, plain_messages
from ..stored_messages import message_of
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import BaseCheck, Control, Found


def _names_a_function(reference: str) -> str:
    file, _colon, name = reference.rpartition(":")
    if not file or not all(map(str.isidentifier, name.split("."))):
        raise ValueError(_("Name a file and a function in it, such as `checks.py:is_polite`."))
    return reference


class Function(BaseCheck):
    """True when your own Python function of the case returns true, or spans of the output."""

    label = gettext_noop("a function of yours finds something")

    check: Literal["function"]
    ref: Annotated[
        str,
        StringConstraints(strip_whitespace=True, max_length=1_000),
        AfterValidator(_names_a_function),
        Control("line", gettext_noop("File and function")),
    ]
    timeout: Annotated[
        float, Field(gt=0, le=3600), Control("number", gettext_noop("Seconds for one case"))
    ] = 30

    def evaluate(self, case: Case, sees: list[str], unless: bool) -> Found | None:
        try:
            return super().evaluate(case, sees, unless)
        except FunctionFailed as failure:
            return Found(None, [], message_of(failure))

    def find(self, case: Case, sees: list[str]) -> Found:
        given = self.also_reads(case) | {"id": case.id, "tags": list(case.tags)}
        answer = call_function(self.ref, given, self.timeout)
        try:
            return _as_found(answer, case.output)
        except Exception as error:
            raise FunctionFailed.of(self.ref, error) from error

    def also_reads(self, case: Case) -> dict[str, Any]:
        """A copy, so that what the function changes reaches no other rule."""
        fields = {name: value[:] for name, value in case.fields.items()}
        turns = chat_of(case)
        return fields | {"messages": plain_messages(turns), "tool_calls": calls_in(turns)}

    def sentence(self) -> str:
        return _("The function `%(ref)s` holds for the case.") % {"ref": self.ref}


def _as_found(answer: Any, output: str) -> Found:
    """None is refused too, since a forgotten `return` must not pass every case."""
    answer = answer.tolist() if hasattr(answer, "tolist") else answer  # NumPy's values.
    if isinstance(answer, bool):
        return Found(answer, [])
    if inspect.iscoroutine(answer):
        answer.close()
    if not isinstance(answer, list | tuple):
        kind = type(answer).__name__
        raise TypeError(f"return True, False or a list of (start, end), not {kind}")
    is_one_span = len(answer) == 2 and all(type(each) is int for each in answer)
    spans = [Span(*pair) for pair in ([answer] if is_one_span else answer)]
    for start, end in spans:
        if not (type(start) is type(end) is int and 0 <= start < end <= len(output)):
            raise ValueError(f"({start!r}, {end!r}) is not a span of the output")
    return Found(bool(spans), spans[:MAX_SPANS])
