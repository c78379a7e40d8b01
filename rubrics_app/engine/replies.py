"""Read a reply's text as JSON, and learn what a reply that is not usable was claiming."""

import json
import re
from typing import Any

from pydantic_core import from_json

_FENCE = re.compile(r"```[\w-]*(.*?)(?:```)?", re.DOTALL)


class Members(dict[str, Any]):
    """A JSON object that remembers the members which a repeated key would hide."""

    hidden: tuple[tuple[str, Any], ...] = ()


def _members(pairs: list[tuple[str, Any]]) -> Members:
    members = Members(pairs)
    if len(members) < len(pairs):
        last = {key: index for index, (key, _value) in enumerate(pairs)}
        members.hidden = tuple(pair for index, pair in enumerate(pairs) if index < last[pair[0]])
    return members


_decoder = json.JSONDecoder(object_pairs_hook=_members)


def without_thinking(content: str) -> str:
    text = content.strip()
    return text.partition("</think>")[2].strip() if text.startswith("<think>") else text


def read_object(content: str) -> Members | None:
    """One leading think block and one outer code fence may surround the object; nothing else."""
    text = without_thinking(content)
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1]
    try:
        value = _decoder.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, Members) else None


def salvage_object(content: str) -> dict[str, Any]:
    """As much of the object as can be read. It shows flips, and never decides a result."""
    text = without_thinking(content)
    try:
        return from_json("{" + text.partition("{")[2], allow_partial=True)
    except ValueError:
        return {}


def claims_in(answers: Any) -> dict[str, int]:
    """The questions answered FAIL, each with the length of its supposed quotes."""
    if not isinstance(answers, dict):
        return {}
    return {
        key: _quoted_length(answer.get("violations"))
        for key, answer in (*answers.items(), *getattr(answers, "hidden", ()))
        if isinstance(answer, dict) and str(answer.get("final_status")).upper() == "FAIL"
    }


def _quoted_length(violations: Any) -> int:
    listed = violations if isinstance(violations, list) else []
    return sum(len(str(v.get("violation_quote", "") if isinstance(v, dict) else v)) for v in listed)
