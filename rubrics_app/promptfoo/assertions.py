"""Turn promptfoo's assertions into the rules of one rubric."""

import csv
import re
from collections import Counter
from functools import lru_cache
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from anyascii import anyascii
from pydantic import ValidationError

from ..engine.checks.json_value import Json
from ..engine.rubric.model import MAX_METRICS, MAX_RULES, Rule
from .cases import Test, json_in
from .source import (
    ConfigFile,
    Unconvertible,
    as_json,
    as_list,
    as_mapping,
    as_text,
    map_texts,
    parse_data,
    render,
)

MOST_PHRASES_TOGETHER = 4
_KINDS = re.compile("i?contains(-any|-all)?|equals|regex|starts-with|is-json|llm-rubric|latency")
_KEYS = ("type", "value", "metric", "weight", "threshold", "provider", "description")
_OTHERWISE_IN_RE2 = re.compile(r"\\[ACEPQapz]|\\u[dD][89a-fA-F]|\[\^?\]|\[:")
_THINK_TAG = re.compile(r"<[\\/?]*think", re.IGNORECASE)
_REQUIREMENT = "The output meets this requirement: "
# The parameter of each check that a case can give in a column.
_PER_CASE = {"contains": "any_of", "json": "schema", "json_equals": "expected"}

_LOOSER_TEXT = (
    "Checks read text as a person would: they see through JSON escapes, a phrase is found despite "
    "other spacing, curly quotes or Markdown emphasis, and `equals` ignores the space at both "
    "ends. An empty output fails, a <think> block that opens one is not tested, and `\\s` in a "
    "pattern is only ASCII space."
)
_JUDGED = (
    "`llm-rubric` is now a rule for the judge that you name with --judge or --model. It must quote "
    "the output, so its verdicts can differ from those of promptfoo's grader."
)


class Assertion(NamedTuple):
    """One rule's worth, with its variables filled in."""

    metric: str
    name: str
    word: str
    """`if` or `unless`."""
    condition: str
    """As JSON: a check, or the requirement for the judge."""


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", anyascii(text).lower())[:50].strip("-")


def assertions_of(source: ConfigFile, test: Test) -> dict[Assertion, str]:
    """Each with its place."""
    found: dict[Assertion, str] = {}
    waiting = [(place, given, "") for place, given in test.assertions]
    for place, given, metric in waiting:
        with source.converting(place):
            given = source.loaded(given)
            if isinstance(given, list):
                given = {"type": "assert-set", "assert": given}
            given = as_mapping(given, "An assertion")
            metric = render(as_text(given.get("metric")), test.variables) or metric
            if given.get("weight") == 0:
                raise Unconvertible("With `weight: 0` it cannot fail a test, so it is left out.")
            if given.get("type") != "assert-set":
                found |= dict.fromkeys(_converted(source, place, given, test, metric), place)
            elif given.get("threshold") is not None:
                raise Unconvertible("An `assert-set` with a `threshold` is not converted.")
            elif place.count(".assert[") > 10:
                raise Unconvertible("These assertions are nested too deeply.")
            else:
                members = enumerate(as_list(given.get("assert")))
                waiting += [(f"{place}.assert[{n}]", each, metric) for n, each in members]
    return found


def _converted(
    source: ConfigFile, place: str, given: dict[str, Any], test: Test, metric: str
) -> list[Assertion]:
    if not isinstance(name := given.get("type"), str):
        raise Unconvertible("The assertion has no `type`.")
    kind, is_negated = name.removeprefix("not-"), name.startswith("not-")
    if not _KINDS.fullmatch(kind):
        raise Unconvertible(f"`{name}` has no counterpart here.")
    if given.get("transform"):
        raise Unconvertible("A `transform` changes the output first, so the assertion is left out.")
    value = source.loaded(given.get("value"))
    if isinstance(value, list) and kind.endswith(("-any", "-all")):
        value = [phrase for each in value for phrase in as_list(source.loaded(each))]
    if _THINK_TAG.search(as_json(value)):
        raise Unconvertible("A <think> block is set aside, so no check would see it.")
    if not isinstance(value, dict):
        value = map_texts(value, lambda text: render(text, test.variables))
    threshold = given.get("threshold")
    if kind == "latency":
        if not isinstance(threshold, int | float):
            raise Unconvertible("`latency` needs a `threshold`.")
        conditions: list[Any] = [{"check": "number", "column": "latency_ms", "over": threshold}]
        is_negated = not is_negated
    else:
        conditions = _conditions(kind, value, is_negated)
        source.note(_JUDGED if kind == "llm-rubric" else _LOOSER_TEXT)
    source.list_unknown(place, given, _KEYS)
    if kind == "llm-rubric" and threshold is not None:
        source.problem(f"{place}.threshold", "The judge answers yes or no, and gives no score.")
    word = "if" if is_negated else "unless"
    texts = [_checked(as_json(each)) for each in conditions]
    return [Assertion(slug(metric) or name, name, word, text) for text in texts]


def _conditions(kind: str, value: Any, is_negated: bool) -> list[Any]:
    """All of them hold where the assertion, without its `not-`, passes."""
    if kind == "is-json":
        schema = parse_data(value) if isinstance(value, str) else value
        if schema and is_negated:
            raise Unconvertible("`not-is-json` with a schema is not converted.")
        return [{"check": "json"} | ({"schema": schema} if schema else {})]
    if kind == "equals" and isinstance(value, dict | list):
        return [{"check": "json_equals", "expected": value}]
    if value is None or (value in ("", []) and kind != "equals"):
        raise Unconvertible("The assertion has no `value`.")
    if kind.endswith(("-any", "-all")):
        return _several_phrases(kind, value, is_negated)
    if isinstance(value, dict | list) and kind != "llm-rubric":
        raise Unconvertible(f"`{kind}` takes one text as its `value`.")
    text = as_text(value)
    if kind == "llm-rubric":
        return [text.strip()]
    if kind == "equals":
        return [{"check": "equals", "text": text}]
    if kind == "starts-with":
        return [_regex("^" + _escaped(text))]
    if kind == "regex":
        if _OTHERWISE_IN_RE2.search(re.sub(r"\\[^A-Za-z]", "x", text)):
            raise Unconvertible("This pattern means something else in RE2 than in JavaScript.")
        return [_regex(text)]
    return [_contains([text], kind)]


def _several_phrases(kind: str, value: Any, is_negated: bool) -> list[Any]:
    if isinstance(value, str):
        cells = next(csv.reader([value.replace("\n", " ")], skipinitialspace=True))
        value = [cell.strip() for cell in cells]
    phrases = list(dict.fromkeys(map(as_text, as_list(value))))
    if not all(phrases):
        raise Unconvertible("One of the phrases is empty.")
    if kind.endswith("-any"):
        return [_contains(phrases, kind)]
    if not is_negated or len(phrases) == 1:
        return [_contains([phrase], kind) for phrase in phrases]
    if kind.startswith("i"):
        return [_regex("(?is)" + _all_of({phrase.lower() for phrase in phrases}))]
    return [_regex("(?s)" + _all_of(set(phrases)))]


def _all_of(phrases: set[str]) -> str:
    """RE2 has no lookahead, so this spells out each order. Neighbours may overlap."""
    longest = sorted(one for one in phrases if sum(one in other for other in phrases) == 1)
    if len(longest) > MOST_PHRASES_TOGETHER:
        raise Unconvertible(f"`not-contains-all` takes at most {MOST_PHRASES_TOGETHER} phrases.")

    def following(before: str, phrase: str) -> str:
        rests = [phrase[n:] for n in range(1, len(phrase)) if before.endswith(phrase[:n])]
        ways = [".*" + _escaped(phrase), *map(_escaped, rests)]
        return f"(?:{'|'.join(ways)})" if rests else ways[0]

    return "|".join(
        _escaped(order[0]) + "".join(following(*pair) for pair in pairwise(order))
        for order in permutations(longest)
    )


def _contains(phrases: list[str], kind: str) -> dict[str, Any]:
    ignore_case = kind.startswith("i")
    if any(not phrase.strip() or phrase.endswith(("\n", "\r")) for phrase in phrases):
        # `contains` would drop these line breaks and spaces.
        return _regex(("(?i)" if ignore_case else "") + "|".join(map(_escaped, phrases)))
    return {"check": "contains", "any_of": phrases} | ({"ignore_case": True} if ignore_case else {})


def _regex(pattern: str) -> dict[str, Any]:
    return {"check": "regex", "pattern": pattern}


def _escaped(text: str) -> str:
    return (
        re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text).replace("\n", r"\n").replace("\r", r"\r")
    )


def _stated(condition: Any) -> Any:
    """As a rule states it, with its value in place."""
    if isinstance(condition, str):
        return _REQUIREMENT + condition
    if condition["check"] == "equals":
        return _regex(f"^{_escaped(condition['text'])}$")
    return condition


def _fits_reference(condition: Any) -> bool:
    """A reference that is a list is a choice of answers, and one that is JSON is read as JSON."""
    is_equals = isinstance(condition, dict) and condition["check"] == "equals"
    return is_equals and condition["text"].strip()[:1] not in ("", "[", "{")


@lru_cache(maxsize=1024)
def _checked(condition: str) -> str:
    if _fits_reference(data := json_in(condition)):
        return condition
    try:
        check = Rule.model_validate({"key": "rule", "if": _stated(data)}).check
    except ValidationError as error:
        raise Unconvertible(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    if isinstance(check, Json) and (fault := check.fault()):
        raise Unconvertible(fault)
    return condition


class Rules:
    """What every test asserts is a plain rule. The rest reads a column, or goes by a tag."""

    def __init__(self, source: ConfigFile, asserted: list[dict[Assertion, str]]) -> None:
        self._source = source
        counts = Counter(each for test in asserted for each in test)
        self._shared = {each for each, count in counts.items() if count == len(asserted)}
        self._rules: dict[object, dict[str, Any]] = {}
        self._metrics: dict[str, list[dict[str, Any]]] = {}
        self._numbers: Counter[str] = Counter()

    @property
    def metrics(self) -> list[dict[str, Any]]:
        return [metric for parts in self._metrics.values() for metric in parts]

    def columns_for(self, assertions: dict[Assertion, str]) -> dict[str, Any]:
        """Adds the rules that one test needs, and gives what its case must hold for them."""
        columns: dict[str, Any] = {"tags": []}
        slots: Counter[object] = Counter()
        for assertion, place in assertions.items():
            with self._source.converting(place):
                self._add(assertion, columns, slots)
        return {name: value for name, value in columns.items() if value}

    def _add(self, assertion: Assertion, columns: dict[str, Any], slots: Counter[object]) -> None:
        condition, is_shared = json_in(assertion.condition), assertion in self._shared
        parameter = "" if isinstance(condition, str) else _PER_CASE.get(condition["check"], "")
        is_per_case = not is_shared and (isinstance(condition, str) or parameter in condition)
        if _fits_reference(condition) and "reference" not in columns:
            rule = self._rule((*assertion[:3], "reference"), assertion)
            rule |= {assertion.word: {"check": "equals_reference"}, "tags": [rule["key"]]}
            columns["reference"] = condition["text"]
        elif is_per_case:
            slots[kind := (*assertion[:3], parameter)] += 1
            rule = self._rule((kind, slots[kind]), assertion)
            column = rule["key"].replace("-", "_")
            if parameter:
                rule[assertion.word] = condition | {parameter: {"column": column}}
                columns[column] = as_json(condition[parameter])
            else:
                stated = f"The output meets the requirement in the field `{column}`."
                rule |= {assertion.word: stated, "tags": [rule["key"]]}
                self._show_judge(rule, column)
                columns[column] = condition
        else:
            if _fits_reference(condition):  # The reference is taken, so it becomes a pattern.
                _checked(as_json(_stated(condition)))
            rule = self._rule(assertion, assertion)
            rule[assertion.word] = _stated(condition)
            rule |= {} if is_shared else {"tags": [rule["key"]]}
        columns["tags"] += rule.get("tags", [])

    def _rule(self, identity: object, assertion: Assertion) -> dict[str, Any]:
        if identity not in self._rules:
            rules = self._metric_with_room(assertion.metric)["rules"]
            self._numbers[assertion.name] += 1
            rules.append({"key": f"{assertion.name}-{self._numbers[assertion.name]}"})
            self._rules[identity] = rules[-1]
        return self._rules[identity]

    def _metric_with_room(self, name: str) -> dict[str, Any]:
        parts = self._metrics.setdefault(name, [])
        if not parts or len(parts[-1]["rules"]) == MAX_RULES:
            if len(self.metrics) == MAX_METRICS:
                raise Unconvertible(f"The rubric is full, with {MAX_METRICS} metrics.")
            key = f"{name}_{len(parts) + 1}" if parts else name
            parts.append({"key": key, "sees": [], "rules": []})
        return parts[-1]

    def _show_judge(self, rule: dict[str, Any], column: str) -> None:
        for metric in self.metrics:
            if column not in metric["sees"] and rule in metric["rules"]:
                metric["sees"].append(column)
