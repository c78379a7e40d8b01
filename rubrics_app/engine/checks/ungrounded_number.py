from typing import Literal

from ..case import MAX_SPANS, Case, Span
from ..scopes import heard_before, segments_of
from ..translation import gettext as _
from ..translation import gettext_noop
from .base import BaseCheck, Found
from .call_list import without_call_ids
from .composed import read


class UngroundedNumber(BaseCheck):
    """True when the output holds a number that is in none of the fields the metric sees."""

    label = gettext_noop("the output holds a number that is in no field")

    check: Literal["ungrounded_number"]

    def columns(self, sees: list[str]) -> list[str]:
        return sees

    def find(self, case: Case, sees: list[str]) -> Found | None:
        from .numbers import ungrounded

        if any(map(case.is_blank, sees)):
            return None
        if case.scope == "output":
            sources = "\n".join(read(without_call_ids(case, name).text).text for name in sees)
            spans = ungrounded(read(case.output), sources)
            return Found(bool(spans), spans)
        # A tool's result often repeats the call, so only what came before a turn grounds it.
        given = [read(case.text(name)).text for name in sees if name != "input"]
        shown = "input" in sees or case.scope == "conversation"
        said = case.text("conversation")
        heard = [read(said[s.start : s.end]).text for s in segments_of(case, "conversation")]
        spans = []
        for turn, _part, _role, _kind, start, end in segments_of(case):
            sources = "\n".join(given + heard[: len(heard_before(case, turn)) if shown else 0])
            found = ungrounded(read(case.output[start:end]), sources)
            spans += [Span(span.start + start, span.end + start) for span in found]
        return Found(bool(spans), spans[:MAX_SPANS])

    def sentence(self) -> str:
        return _("The output holds a number that is in none of the fields the metric sees.")
