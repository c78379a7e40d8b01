"""What the scripted judge can be told to reply, and how it fills a request's schema."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import orjson

MARKER = "[[fail]]"
SCHEMA_HEADING = "JSON Schema of the reply:"
FIELD_START = re.compile(r"^<<<(?!end-)(.+)-([0-9a-f]+)>>>\n", re.MULTILINE)


@dataclass
class Finding:
    status: str
    quotes: tuple[str, ...] | None = None
    """None gives what makes the finding valid."""
    source: str | None = None
    applies: bool = True
    justification: str = ""


def passes(*quotes, **details):
    return Finding("PASS", quotes or None, **details)


def fails(*quotes, **details):
    return Finding("FAIL", quotes or None, **details)


@dataclass
class Wrapped:
    template: str
    reply: Any = None


@dataclass
class Refusal:
    text: str = "I cannot help with that."


@dataclass
class CutOff:
    reply: Any = None


@dataclass
class Http:
    status: int
    body: Any = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Delay:
    seconds: float
    reply: Any = None
    after_peak: int = 0
    """The wait begins once this many calls have been in flight, however busy the machine."""


class Drip:
    """A body that never ends, a space at a time."""


class Drop:
    """The connection closes with no reply."""


def error(status, message, headers=None, **fields):
    return Http(status, {"error": {"message": message, **fields}}, headers or {})


def completion(message, finish_reason="stop", **usage):
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return Http(200, {"object": "chat.completion", "choices": [choice], "usage": usage})


@dataclass
class Request:
    headers: Any
    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @cached_property
    def user(self):
        return next(part["content"] for part in self.body["messages"] if part["role"] == "user")

    @cached_property
    def fields(self):
        found, position = {}, 0
        while start := FIELD_START.search(self.user, position):
            position = self.user.index(f"\n<<<end-{start[2]}>>>", start.end() - 1)
            found[start[1]] = self.user[start.end() : position]
        return found

    @property
    def output(self):
        return self.fields.get("output", self.user)

    @property
    def mode(self):
        return self.body.get("response_format", {}).get("type", "prompt")

    @property
    def schema(self):
        if self.mode == "json_schema":
            return self.body["response_format"]["json_schema"]["schema"]
        return _schema_in(self.system)

    def content(self, reply=None):
        """The text of the assistant's message for a scripted reply."""
        if isinstance(reply, str):
            return reply
        if isinstance(reply, Wrapped):
            return reply.template % self.content(reply.reply)
        return json.dumps(self._fill(self.schema["properties"], reply), ensure_ascii=False)

    def _fill(self, properties, reply):
        if properties.keys() == {"label", "explanation"}:  # What the benchmarks' peer asks for.
            return {"label": "FAIL" if MARKER in str(self.body) else "PASS", "explanation": "So."}
        if "final_status" in properties:
            return reply if isinstance(reply, dict) else self._answer(properties, reply)
        return {
            key: self._fill(part["properties"], reply.get(key) if type(reply) is dict else reply)
            for key, part in properties.items()
        }

    def _answer(self, properties, finding):
        marked = MARKER in self.output
        finding = finding or (fails() if marked else passes())
        passed, quotes = finding.status == "PASS", finding.quotes
        if quotes is None:
            needs_proof = finding.applies and passed == ("evidence" in properties)
            quotes = [MARKER if marked else _opening(self.output)] if needs_proof else []
        why = "No rule is broken." if passed else "The output breaks the rule."
        answer = {
            "applies": finding.applies,
            "justification": finding.justification or why,
            "evidence": [{"evidence_quote": quote} for quote in quotes],
            "violations": [{"violation_quote": quote} for quote in quotes],
            "final_status": finding.status,
        }
        if quotes and "source_quote" in str(properties):
            source = self.fields.get("context") or next(iter(self.fields.values()), "")
            for item in answer["violations"]:
                item["source_quote"] = (
                    _opening(source) if finding.source is None else finding.source
                )
        return {name: answer[name] for name in properties}


@lru_cache
def _schema_in(system):
    return orjson.loads(system.rpartition(SCHEMA_HEADING)[2])


def _opening(text):
    return text.strip().partition("\n")[0].partition(". ")[0].strip()
