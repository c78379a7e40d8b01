"""Flattens what evaluation tools save, so that each field is one column."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from .chat import is_chat
from .columns import ENVELOPES, squash
from .values import JSON, as_text, structure

Values = dict[str, Any]
Step = Callable[[Values], Values]

_OFFERED_DEPTH = 5
_OFFERED_ITEMS = 3


def flattened(values: Values, choices: tuple[tuple[str, str], ...]) -> Values:
    for step in _steps(tuple(values), choices):
        values = step(values)
    return values


def nested_paths(values: Values, above: str = "", depth: int = 0) -> Iterator[str]:
    """Paths that `_follow` can take, through only the first items of each list."""
    for key, value in values.items():
        if above and "." in str(key):
            continue
        if above:
            yield f"{above}{key}"
        inner = structure(value) if depth < _OFFERED_DEPTH else None
        if isinstance(inner, list):
            inner = _by_index(inner[:_OFFERED_ITEMS])
        if isinstance(inner, dict):
            yield from nested_paths(inner, f"{above}{key}.", depth + 1)


@lru_cache(maxsize=256)
def _steps(names: tuple[str, ...], choices: tuple[tuple[str, str], ...]) -> list[Step]:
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
    name = max((name for name in values if path.startswith(f"{name}.")), key=len, default=None)
    if name is None or path in values:
        return values
    value = values[name]
    for key in path[len(name) + 1 :].split("."):
        value = structure(value)
        if isinstance(value, list):
            value = _by_index(value)
        if not isinstance(value, dict) or key not in value:
            return values
        value = value[key]
    return {**values, path: value}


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


def _renamed(values: Values, names: dict[str, str]) -> Values:
    return {names.get(name, name): value for name, value in values.items()}
