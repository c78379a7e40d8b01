"""Read a promptfoo config's tests and prompts."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

from .source import (
    DATA_FILES,
    FILE,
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

MOST_COMBINATIONS = 100_000

_TEST_KEYS = ("description", "vars", "assert", "options", "metadata")
_OPTIONS = ("prefix", "suffix", "provider", "disableVarExpansion", "disableDefaultAsserts")
_TRANSFORMS = ("transform", "postprocess")
_PROMPT_FILE = re.compile(r"[^\s{]+\.(txt|md|j2|json|jsonl|csv|ya?ml|py|[cm]?[jt]s|sh)(:\w+)?")
# In a CSV cell, anything that starts with none of these is the text that the output must equal.
_EXPECTED = re.compile(
    r"""(?P<type>(?:not-)?(?:
        i?contains(?:-(?:all|any|json|html|sql|xml))?|equals|regex|starts-with|word-count
        |is-(?:json|html|sql|xml|refusal|valid-[a-z-]+)|(?:llm|agent|search)-rubric|grade|g-eval
        |javascript|fn|eval|python|ruby|webhook|similar(?::(?:cosine|dot|euclidean))?|factuality
        |model-graded-[a-z]+|answer-relevance|conversation-relevance|classifier|moderation
        |context-(?:faithfulness|recall|relevance)|guardrails|cost|latency|levenshtein|pi
        |perplexity(?:-score)?|rouge-[nls]|[bg]leu|meteor|finish-reason|tool-call-f1|skill-used
        |select-best|max-score|trace-[a-z-]+|trajectory:[a-z-]+
    ))(?:\((?P<threshold>[0-9]+(?:\.[0-9]+)?)\))?(?::(?P<value>.*))?""",
    re.VERBOSE | re.DOTALL,
)


@dataclass
class Test:
    place: str
    description: str
    variables: dict[str, Any]
    assertions: list[tuple[str, Any]]
    """Each with its place."""
    options: dict[str, Any]
    metadata: dict[str, Any]


class PromptTemplate(NamedTuple):
    place: str
    label: str
    template: str


def read_tests(source: ConfigFile) -> Iterator[Test]:
    """One for each combination of a test's variables, with what `defaultTest` adds."""
    default = Test("", "", {}, [], {}, {})
    with source.converting("defaultTest"):
        default = _test(source, "defaultTest", source.config.get("defaultTest"))
    for place, given in _entries(source, "tests", source.config.get("tests") or {}):
        with source.converting(place):
            own = _test(source, place, given)
            options, metadata = default.options | own.options, default.metadata | own.metadata
            shared = [] if options.get("disableDefaultAsserts") else default.assertions
            assertions = [*shared, *own.assertions]
            if any(map(options.get, _TRANSFORMS)):
                reason = "A `transform` changes the output first, so the assertions are left out."
                source.problem(place, reason)
                assertions = []
            expand = not options.get("disableVarExpansion")
            for variables in _combinations(source, default.variables | own.variables, expand):
                yield Test(place, own.description, variables, assertions, options, metadata)


def _test(source: ConfigFile, place: str, given: Any) -> Test:
    given = as_mapping(source.loaded(given), "A test")
    options = as_mapping(given.get("options"), "`options`")
    source.list_unknown(place, given, (*_TEST_KEYS, "threshold"))
    source.list_unknown(f"{place}.options", options, (*_OPTIONS, *_TRANSFORMS))
    if given.get("threshold") is not None:
        source.problem(f"{place}.threshold", "Scores are not added up: every assertion must pass.")
    variables: dict[str, Any] = {}
    for each in as_list(given.get("vars")):
        variables |= as_mapping(source.data(each) if isinstance(each, str) else each, "`vars`")
    listed = enumerate(as_list(source.loaded(given.get("assert"))))
    assertions = [(f"{place}.assert[{index}]", each) for index, each in listed]
    metadata = as_mapping(given.get("metadata"), "`metadata`")
    return Test(place, as_text(given.get("description")), variables, assertions, options, metadata)


def _entries(
    source: ConfigFile, place: str, given: Any, depth: int = 0
) -> Iterator[tuple[str, Any]]:
    with source.converting(place):
        if isinstance(given, list):
            for index, each in enumerate(given):
                yield from _entries(source, f"{place}[{index}]", each, depth)
        elif isinstance(given, dict) and "path" in given:
            raise Unconvertible("Tests that code generates are not converted.")
        elif not isinstance(given, str):
            yield place, given
        elif depth > 10:
            raise Unconvertible("These files name each other in a circle.")
        else:
            for name in source.files(given):
                with source.converting(name):
                    yield from _entries_in_file(source, name, depth + 1)


def _entries_in_file(source: ConfigFile, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    if name.endswith(".csv"):
        csv.field_size_limit(2**30)
        rows = csv.DictReader(io.StringIO(source.text(name), newline=""))
        for number, row in enumerate(rows, 2):
            with source.converting(place := f"{name} row {number}"):
                yield place, _test_in_row(row)
    elif name.endswith(".jsonl"):
        for number, line in enumerate(source.text(name).split("\n"), 1):
            with source.converting(place := f"{name} line {number}"):
                yield from [(place, parse_data(line))] if line.strip() else ()
    else:
        yield from _entries(source, name, source.data(name), depth)


def _test_in_row(row: dict[Any, Any]) -> dict[str, Any]:
    if None in row or None in row.values():
        raise Unconvertible("The row does not have as many cells as the header.")
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    cells = {column.strip(): cell for column, cell in row.items()}
    metric = cells.pop("__metric", "")
    for column, cell in cells.items():
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not cell.strip():
            continue
        elif column.startswith("__expected"):
            test["assert"].append(_assertion_in_cell(cell.strip()) | {"metric": metric})
        elif column.startswith("__metadata:"):
            test["metadata"][column.partition(":")[2].removesuffix("[]")] = cell
        else:
            (test["options"] if column in ("__prefix", "__suffix") else test)[column[2:]] = cell
    return test


def _assertion_in_cell(cell: str) -> dict[str, Any]:
    if not (found := _EXPECTED.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    return {
        "type": "llm-rubric" if found["type"] == "grade" else found["type"],
        "value": found["value"] and found["value"].strip(),
        "threshold": found["threshold"] and float(found["threshold"]),
    }


def _combinations(
    source: ConfigFile, given: dict[str, Any], expand: bool
) -> Iterator[dict[str, Any]]:
    choices = []
    for value in given.values():
        if expand and isinstance(value, str) and value.startswith(FILE):
            value = [FILE + name for name in source.files(value)]
        is_choice = expand and isinstance(value, list) and value and isinstance(value[0], str)
        choices.append([_variable(source, each) for each in (value if is_choice else [value])])
    if math.prod(map(len, choices)) > MOST_COMBINATIONS:
        raise Unconvertible(f"Its variables have over {MOST_COMBINATIONS:,} combinations.")
    for values in product(*choices):
        variables = dict(zip(given, values, strict=True))
        for name, value in variables.items():
            if isinstance(value, str):
                variables[name] = _with_other_variables(value, variables)
        yield variables


def _variable(source: ConfigFile, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.startswith(FILE) and value.endswith((".yaml", ".yml")):
        return as_json(source.data(value))
    return source.text(value).strip() if value.startswith(FILE) else value.removesuffix("\n")


def _with_other_variables(text: str, variables: dict[str, Any]) -> str:
    for _depth in range(5):
        text = render(text, variables)
    return text


def read_prompts(source: ConfigFile) -> list[PromptTemplate]:
    given = source.config.get("prompts") or "{{prompt}}"
    if isinstance(given, dict) and given.keys().isdisjoint(("id", "raw")):
        given = [{"id": name, "label": label} for name, label in given.items()]
    prompts: list[PromptTemplate] = []
    for index, entry in enumerate(as_list(given)):
        with source.converting(place := f"prompts[{index}]"):
            entry = {"id": entry} if isinstance(entry, str) else as_mapping(entry, "A prompt")
            source.list_unknown(place, entry, ("id", "raw", "label"))
            text, label = as_text(entry.get("raw") or entry.get("id")), as_text(entry.get("label"))
            prompts += [PromptTemplate(place, label, each) for each in _templates(source, text)]
    return prompts


def _templates(source: ConfigFile, text: str) -> Iterator[str]:
    if not re.match(r"(file|portkey|langfuse|helicone)://|exec:", text):
        if not _PROMPT_FILE.fullmatch(text):
            yield text
            return
    elif text.startswith("exec:"):
        raise Unconvertible("A prompt that a program writes is not converted.")
    for name in source.files(text):
        if name.endswith((".csv", ".jsonl")):
            raise Unconvertible("Prompts in CSV or JSON Lines are not converted.")
        if name.endswith(".txt"):
            parts = re.split(r"^---\r?$", source.text(name), flags=re.MULTILINE)
            yield from filter(None, map(str.strip, parts))
        elif name.endswith(DATA_FILES) and not name.endswith(".json"):
            yield as_json(source.data(name))
        else:
            yield source.text(name)


def question(prompt: PromptTemplate, test: Test) -> dict[str, Any]:
    """A case's `input` or, where the prompt is a chat, its `messages`."""
    prefix, suffix = (as_text(test.options.get(key)) for key in ("prefix", "suffix"))
    template = prefix + prompt.template + suffix
    if isinstance(data := json_in(template), dict | list):
        filled = map_texts(data, lambda text: render(text, test.variables))
        text = json.dumps(filled, ensure_ascii=False, indent=2)
    else:
        text = render(template, test.variables)
    chat = parse_data(text) if text.lstrip().startswith("- role:") else json_in(text)
    if not chat or not isinstance(chat, list):
        return {"input": text}
    if not all(isinstance(each, dict) and "role" in each for each in chat):
        return {"input": text}
    if chat[-1]["role"] != "user" or not all(isinstance(m.get("content"), str) for m in chat):
        raise Unconvertible("A chat must hold only text, and end with the user's turn.")
    return {"messages": chat}


def json_in(text: str) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(text, parse_constant=int)  # `int` refuses NaN, as JavaScript does.
    except (ValueError, RecursionError):
        return None
