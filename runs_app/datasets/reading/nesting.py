"""Flattens what evaluation tools save, so that each field is one column."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from rubrics_app.engine.case import squash
from rubrics_app.engine.digests import digest
from rubrics_app.engine.turns import is_chat, read_turns
from rubrics_app.engine.values import JSON, as_text, structure

from .chat import as_reply, system_message
from .columns import CHOSEN_ONLY, ENVELOPES, claimed_field, claimed_fields

Values = dict[str, Any]
Choices = tuple[tuple[str, str], ...]
Step = Callable[[Values], Values]

_OFFERED_DEPTH = 5
_OFFERED_ITEMS = 3
ABSENT = object()
# Where a span has each field, under the names of OpenTelemetry and of OpenInference (Phoenix).
_SPAN_ATTRIBUTES = {
    "input": ("gen_ai.input.messages", "llm.input_messages", "input.value"),
    "output": ("gen_ai.output.messages", "llm.output_messages", "output.value"),
    "system": ("gen_ai.system_instructions",),
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
}


class SharedId(str):
    """An id that several cases may have. Its repeats are numbered."""


def flattened(values: Values, choices: Choices) -> Values:
    if len(values) < 5 and isinstance(trace := values.get("trace"), dict) and "output" in trace:
        # Langfuse saves a trace beside its observations.
        values = values if "output" in claimed_fields(values) else trace
    for step in _steps(tuple(values), choices):
        values = step(values)
    return values


def nested_paths(values: Values, above: str = "", depth: int = 0) -> Iterator[str]:
    """Paths that `_follow` can take, through only the first items of each list."""
    for key, value in values.items():
        if above:
            yield f"{above}{key}"
        inner = structure(value) if depth < _OFFERED_DEPTH else None
        if isinstance(inner, list):
            inner = _by_index(inner[:_OFFERED_ITEMS])
        if isinstance(inner, dict):
            yield from nested_paths(inner, f"{above}{key}.", depth + 1)


@lru_cache(maxsize=256)
def _steps(names: tuple[str, ...], choices: Choices) -> list[Step]:
    chosen = dict(choices)
    squashed = {squash(name): name for name in names}
    steps: list[Step] = [
        partial(_unwrap, name)
        for key, name in squashed.items()
        if key in ENVELOPES and name not in chosen.values()
    ]
    steps += [
        partial(_follow, path) for path in chosen.values() if "." in path and path not in names
    ]
    if "inputs.conversation" in names and "inputs.conversation" not in chosen.values():
        steps.append(_azure_conversation)
    if "turns" in names and "turns" not in chosen.values():
        steps.append(_deepeval_turns)
    if {"actualoutput", "context", "retrievalcontext"} <= squashed.keys():
        if "context" not in chosen:
            steps.append(partial(_deepeval, squashed["context"], squashed["retrievalcontext"]))
    elif {"record_id", "record_json", "input", "output"} <= set(names):
        steps.append(_trulens)
    elif {"id", "example_id", "execution_time"} <= set(names) and "id" not in chosen:
        steps.append(_langsmith)
    if "toolscalled" in squashed and "toolcalls" not in squashed and "tool_calls" not in chosen:
        steps.append(partial(_deepeval_calls, squashed["toolscalled"]))
    claimed = claimed_fields(names)
    if "vars" in names and "prompt" in names and not {"response", "testCase"}.isdisjoint(names):
        steps += [partial(_promptfoo, chosen), _answered_chat]
    elif {"input", "output", "projectid"} <= squashed.keys():  # Langfuse
        steps.append(_answered_chat)
    elif not (claimed | chosen.keys()) & {"output", "messages"}:
        if any(name.startswith(("attributes", "gen_ai.", "output.value")) for name in names):
            steps += [partial(_span, claimed | chosen.keys()), _answered_chat]
        if not chosen.keys() & CHOSEN_ONLY:
            steps.append(_only_chat)
    elif {"request", "response"} <= set(names) and "input" not in claimed | chosen.keys():
        steps.append(lambda values: values | {"input": values["request"]})
    return steps


def _unwrap(name: str, values: Values) -> Values:
    """`inputs: {question: …}` becomes `inputs.question`."""
    inner = structure(values[name])
    if not isinstance(inner, dict):
        return values
    if not inner:
        return {**values, name: None}
    outer = {key: value for key, value in values.items() if key != name}
    return outer | {f"{name}.{key}": value for key, value in inner.items()}


def _follow(path: str, values: Values) -> Values:
    """Add the value at a chosen path, such as `result.choices.0.text`, as a column."""
    value = value_at(values, path)
    return values if value is ABSENT else {**values, path: value}


def value_at(value: Any, path: str) -> Any:
    """A key may hold dots itself, so each key that the path starts with is tried, longest first."""
    value = structure(value)
    if isinstance(value, list):
        value = _by_index(value)
    if not isinstance(value, dict):
        return ABSENT
    if path in value:
        return value[path]
    key = path
    while key := key.rpartition(".")[0]:
        if key in value and (found := value_at(value[key], path[len(key) + 1 :])) is not ABSENT:
            return found
    return ABSENT


def _by_index(items: list[Any]) -> Values:
    return {str(index): item for index, item in enumerate(items)}


def _azure_conversation(values: Values) -> Values:
    """A result's row repeats the file that was evaluated, with `inputs.` before each name."""
    return _unwrap("conversation", _renamed(values, {"inputs.conversation": "conversation"}))


def _deepeval_turns(values: Values) -> Values:
    is_conversation = "messages" not in values and is_chat(values["turns"])
    return _renamed(values, {"turns": "messages"}) if is_conversation else values


def _deepeval(ideal: str, retrieved: str, values: Values) -> Values:
    """DeepEval saves both the ideal context and the one retrieved, which the output rests on."""
    values = dict(values)
    if as_text(values[retrieved]) in ("", "[]"):
        del values[retrieved]
    elif expected := as_text(values.pop(ideal)):
        values["expected_context"] = expected
    return values


def _deepeval_calls(name: str, values: Values) -> Values:
    return values | {"tool_calls": values[name]} if name in values else values


def _trulens(values: Values) -> Values:
    """TruLens saves the input and output as JSON strings, and “-” for no tags."""
    values = {name: value for name, value in values.items() if (name, value) != ("tags", "-")}
    for name in ("input", "output"):
        try:
            text = JSON.decode(as_text(values[name]))
        except ValueError:
            continue
        if isinstance(text, str):
            values[name] = text
    return values


def _langsmith(values: Values) -> Values:
    """LangSmith's `id` is new in each experiment. The example's is the one that pairs cases."""
    return _renamed(values, {"id": "run_id", "example_id": "id"})


def _promptfoo(chosen: dict[str, str], values: Values) -> Values:
    """A result's `id` is new in each run. A test's variables pair it, even with a new prompt."""
    variables, prompt = values["vars"], value_at(values, "prompt.raw")
    if not isinstance(variables, dict) or prompt is ABSENT:
        return values
    output, provider = value_at(values, "response.output"), values.get("provider")
    test = digest(sorted((name, as_text(value)) for name, value in variables.items()))
    found = {"input": prompt, "output": None if output is ABSENT else output}
    found["id"] = SharedId(f"t{test[:12]}-{as_text(values.get('promptIdx', 0))}")
    if isinstance(provider, dict):
        found["model"] = provider.get("label") or provider.get("id")
    row = {field: value for field, value in found.items() if field not in chosen}
    for name, value in variables.items():
        is_free = claimed_field(name) in ("", "context", "reference", "system", "tags")
        row[name if is_free else f"vars.{name}"] = value
    wanted = {"error", "latencyMs", "cost", *chosen.values()}
    return {name: value for name, value in values.items() if name in wanted} | row


def _span(taken: set[str], values: Values) -> Values:
    row = dict(values)
    for field, names in _SPAN_ATTRIBUTES.items():
        paths = (f"{above}{name}" for name in names for above in ("attributes.", ""))
        found = [value for path in paths if (value := value_at(values, path)) is not ABSENT]
        if found and field not in taken:
            row[field] = next(filter(as_text, found), None)
    if "system" not in taken and row.get("system"):
        row["system"] = system_text(row["system"])
    if "input" in row:
        row.setdefault("output", None)  # The call failed.
    return row if "output" in row else values


def _answered_chat(values: Values) -> Values:
    """Tracing tools save the messages that were sent, but may save the reply as plain text."""
    if "output" not in values:
        return values
    return values | {"output": as_reply(values.get("input"), values["output"])}


def _only_chat(values: Values) -> Values:
    """Under any name, such as ShareGPT's `conversations` or Gemini's `contents`."""
    if "output" in values or "messages" in values:
        return values
    chats = [name for name in values if name == "conversations" or _is_spoken(values[name])]
    chats = [name for name in chats if squash(name) not in map(squash, CHOSEN_ONLY)]
    if len(chats) != 1 or claimed_field(chats[0]):
        return values
    row = _renamed(values, {chats[0]: "messages"})
    for name in ("systemInstruction", "system_instruction"):
        if row.get(name) and "system" not in claimed_fields(row):
            row["system"] = system_text(row.pop(name))
    return row


def _is_spoken(value: Any) -> bool:
    turns = read_turns(structure(value)) if is_chat(value) else []
    return any(turn.role in ("user", "assistant") and turn.written for turn in turns)


def system_text(given: Any) -> str:
    return read_turns([system_message(structure(given))])[0].written


def _renamed(values: Values, names: dict[str, str]) -> Values:
    return {names.get(name, name): value for name, value in values.items()}
