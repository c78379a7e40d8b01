"""Streams OTLP JSON, and gives a record for each call to a model: GenAI or OpenInference spans."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from .chat import as_reply
from .columns import KEPT
from .json_scanner import Scanner
from .nesting import system_text
from .records import Layout, Options, Place, Record
from .sampling import conditions

Values = dict[str, Any]

# A collector's file may hold logs and metrics too, each export on its own line.
_OPENING = re.compile(r'[\s\ufeff\[]*\{\s*"resource_?(spans|logs|metrics)"', re.IGNORECASE)
# The attributes that tell a span's kind, with the values that mean a call to a model.
_KINDS = {
    "openinference.span.kind": ("LLM",),
    "gen_ai.operation.name": ("chat", "text_completion", "generate_content"),
    "llm.request.type": ("chat", "completion"),
}
_SOURCES = {
    "input": ("gen_ai.input.messages", "llm.input_messages", "gen_ai.prompt", "input.value"),
    "output": (
        "gen_ai.output.messages",
        "llm.output_messages",
        "gen_ai.completion",
        "output.value",
    ),
    "system": ("gen_ai.system_instructions",),
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "tags": ("tag.tags",),
}
_NO_COLUMNS = {*_SOURCES["input"], *_SOURCES["output"], *_SOURCES["system"]}
_IN_A_LIST = re.compile(r"(.+?)\.(\d+(?:\..+)?)")
_WRAPPERS = ("message", "message_content", "tool_call")
_HIDDEN = "__REDACTED__"
_CAPTURE_SETTINGS = (
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"
)


def is_otlp(start: str) -> bool:
    return bool(_OPENING.match(start))


def span_records(chunks: Iterator[str], options: Options, layout: Layout) -> Iterator[Record]:
    """A condition on a span's kind chooses among all spans, such as an agent's, in their place."""
    layout.is_of_traces = True
    by_kind = _KINDS.keys() & conditions(options.where).keys()
    counts, seen, has_messages = Counter[str](), set[tuple[str, int]](), False
    for place, span, resource in _spans(Scanner(chunks)):
        try:
            attributes = _attributes(resource) | _span_attributes(span)
            is_call = any(attributes.get(name) in kinds for name, kinds in _KINDS.items())
            has_no_kind = _KINDS.keys().isdisjoint(attributes)
            values = _row(span, attributes, is_call)
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
            raise place.error(_("A span is not in the form that OTLP JSON gives it.")) from None
        if not is_call and not ("output" in values and (by_kind or has_no_kind)):
            counts["other_spans"] += 1
        elif "output" not in values:
            counts["unrecorded"] += 1
        elif _is_new(values, seen):
            counts["kept"] += 1
            has_messages = has_messages or bool(values.get("input") or values["output"])
            yield Record(place, values)
    layout.sample |= counts
    if not has_messages:
        raise _nothing_to_judge(has_calls=counts["unrecorded"] + counts["kept"] > 0)


def _is_new(values: Values, seen: set[tuple[str, int]]) -> bool:
    """An exporter that retries may send a span twice."""
    content = values["id"], hash(repr([values.get(field) for field in _SOURCES]))
    is_new = not values["id"] or content not in seen
    seen.add(content)
    return is_new


def _nothing_to_judge(has_calls: bool) -> InputError:
    if not has_calls:
        return InputError(
            _(
                "None of the file's spans is a call to a model, under the conventions of "
                "OpenTelemetry GenAI or OpenInference."
            )
        )
    message = _(
        "The spans do not hold the messages. With OpenTelemetry's instrumentation, set "
        "%(settings)s. With OpenInference, do not hide inputs and outputs."
    )
    return InputError(message % {"settings": _CAPTURE_SETTINGS})


def _spans(scanner: Scanner) -> Iterator[tuple[Place, Any, Any]]:
    while start := scanner.peek():
        for _export in scanner.items() if start == "[" else [None]:
            for _group in _items_under(scanner, "resourcespans"):
                yield from _spans_of_a_resource(scanner)


def _spans_of_a_resource(scanner: Scanner) -> Iterator[tuple[Place, Any, Any]]:
    resource, waiting = None, []
    for key in _keys(scanner):
        if key == "resource":
            resource = scanner.value() or {}
        elif key == "scopespans" and scanner.peek() == "[":
            for _scope in scanner.items():
                for _span in _items_under(scanner, "spans"):
                    waiting.append((Place("line", scanner.line), scanner.value()))
                    if resource is not None:  # Otherwise it may still follow.
                        yield *waiting.pop(), resource
        else:
            scanner.value()
    yield from ((*each, resource or {}) for each in waiting)


def _keys(scanner: Scanner) -> Iterator[str]:
    """The caller takes each key's value. `scopeSpans` and `scope_spans` are alike."""
    scanner.expect("{")
    while not scanner.take("}"):
        key = str(scanner.value())
        scanner.expect(":")
        yield key.replace("_", "").lower()
        if scanner.peek() != "}":
            scanner.expect(",")


def _items_under(scanner: Scanner, wanted: str) -> Iterator[None]:
    for key in _keys(scanner):
        if key == wanted and scanner.peek() == "[":
            yield from scanner.items()
        else:
            scanner.value()


def _attributes(owner: Values, key: str = "attributes") -> Values:
    return {each["key"]: _value(each.get("value")) for each in owner.get(key) or []}


def _value(typed: Values | None) -> Any:
    for kind, value in (typed or {}).items():
        if kind.startswith("array"):
            return [_value(item) for item in value.get("values") or []]
        if kind.startswith("kvlist"):
            return _attributes(value, "values")
        return None if value == _HIDDEN else value
    return None


def _span_attributes(span: Values) -> Values:
    """With the messages that an event holds, and with `name.0.key` gathered into a list."""
    flat: Values = {}
    for event in span.get("events") or []:
        flat |= {name: each for name, each in _attributes(event).items() if name in _NO_COLUMNS}
    plain, lists = Values(), Values()
    for name, value in (flat | _attributes(span)).items():
        if found := _IN_A_LIST.fullmatch(name):
            *steps, last = str(found[2]).split(".")
            node = lists.setdefault(found[1], {})
            for step in steps:
                node = node.setdefault(step, {})
            node[last] = value
        else:
            plain[name] = value
    return plain | {name: _as_sent(node) for name, node in lists.items() if name in _NO_COLUMNS}


def _as_sent(node: Any) -> Any:
    """Numbered keys as a list, and messages without OpenInference's wrappers."""
    if not isinstance(node, dict):
        return node
    if all(map(str.isdecimal, node)):
        return [_as_sent(node[key]) for key in sorted(node, key=int)]
    if len(node) == 1 and (only := next(iter(node))) in _WRAPPERS:
        return _as_sent(node[only])
    return {"content" if key == "contents" else key: _as_sent(each) for key, each in node.items()}


def _row(span: Values, attributes: Values, is_call: bool) -> Values:
    """It has no output where none was recorded, and a blank one where the call failed."""
    span = {key.replace("_", "").lower(): value for key, value in span.items()}
    row = {"id": "-".join(filter(None, [span.get("traceid"), span.get("spanid")]))}
    for field, names in _SOURCES.items():
        if found := next(filter(None, map(attributes.get, names)), None):
            row[field] = system_text(found) if field == "system" else found
    has_failed = (span.get("status") or {}).get("code") in (2, "STATUS_CODE_ERROR")
    if _said_nothing(attributes) or (has_failed and (is_call or row.keys() & {"input", "output"})):
        row["output"] = ""
    if "output" in row:
        row["output"] = as_reply(row.get("input"), row["output"])
    columns = {name: value for name, value in attributes.items() if name not in _NO_COLUMNS}
    columns |= {"span_name": span.get("name"), "span_status": "error" if has_failed else "ok"}
    if (start := span.get("starttimeunixnano")) and (end := span.get("endtimeunixnano")):
        columns["latency_ms"] = (int(end) - int(start)) // 10**6
    return row | {KEPT + name: value for name, value in columns.items()}


def _said_nothing(attributes: Values) -> bool:
    """Whether an output is recorded, and is empty. As a plain value, `[]` may be an answer."""
    *lists, value = map(attributes.get, _SOURCES["output"])
    recorded = [each for each in (*lists, value) if each is not None]
    return bool(recorded) and not value and all(each in ("", "[]", []) for each in recorded)
