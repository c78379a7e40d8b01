"""The strict JSON schema of a reply. Key order is the order in which the judge must think."""

from typing import Any

from .ladder import Brief
from .rubric import Rule

Schema = dict[str, Any]
_TEXT = {"type": "string"}


def closed_object(properties: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def brief_schema(brief: Brief) -> Schema:
    return closed_object({question.key: _answer(question.rule) for question in brief.questions})


def _answer(rule: Rule) -> Schema:
    if rule.is_unless:
        name, quote = "evidence", {"evidence_quote": _TEXT}
    else:
        source = {"source_quote": _TEXT} if rule.against else {}
        name, quote = "violations", {"violation_quote": _TEXT, **source}
    return closed_object(
        {
            **({"applies": {"type": "boolean"}} if rule.when else {}),
            "justification": _TEXT,
            name: {"type": "array", "items": closed_object(quote)},
            "final_status": {"type": "string", "enum": ["PASS", "FAIL"]},
        }
    )
