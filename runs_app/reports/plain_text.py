"""Users' text as part of one line, unable to steer whatever shows it."""

import re

from rubrics_app.engine.case import Span

CONTEXT = 40
LONGEST = 240

# A terminal obeys control characters, and a CI log obeys these two kinds of command.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_LOG_COMMAND = re.compile(r"(?<=##)(?=\w*\[)|(?<=:)(?=:[A-Za-z])")


def inert(text: str) -> str:
    return _LOG_COMMAND.sub(" ", _ACTIVE.sub(" ", text))


def shortened(text: str, longest: int = LONGEST) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def in_context(text: str, span: Span) -> tuple[str, str, str]:
    """The words before a quote, the quote, and the words after it."""
    start, end = max(0, span.start - CONTEXT), span.end + CONTEXT
    before = ("…" if start else "") + text[start : span.start]
    after = text[span.end : end] + ("…" if end < len(text) else "")
    return before, f"«{shortened(text[span.start : span.end])}»", after
