"""Convert a promptfoo config into the files of a rubric, its cases and its targets."""

import json
import textwrap
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..engine.case import squash, well_formed
from ..engine.errors import InputError
from ..engine.rubric.files import dump_rubric, parse_rubric
from ..engine.targets.files import dump_target
from .assertions import Rules, assertions_of, slug
from .cases import Test, question, read_prompts, read_tests
from .providers import Providers
from .source import ConfigFile, as_text

RUBRIC_FILE = "rubric.yaml"
_CONVERTED = ("description", "prompts", "providers", "targets", "tests", "defaultTest")
_OF_NO_EFFECT = (
    *("$schema", "version", "outputPath", "sharing", "writeLatestResults", "tags", "metadata"),
    *("assertionTemplates", "definitions"),
)


class Conversion(NamedTuple):
    rubric: dict[str, str]
    """The text of each file by its name, like `cases` and `targets`. Any may be empty."""
    cases: dict[str, str]
    targets: dict[str, str]
    is_judged: bool
    problems: list[str]
    """Lines that say what is left out or changed, and where."""
    notes: list[str]


def convert(path: Path) -> Conversion:
    source = ConfigFile(path)
    source.list_unknown("", source.config, (*_CONVERTED, "evaluateOptions", *_OF_NO_EFFECT))
    tests, prompts = list(read_tests(source)), read_prompts(source)
    ids = _distinct((_id_of(test) for test in tests), str)
    variables = list(dict.fromkeys(name for test in tests for name in test.variables))
    columns = dict(zip(variables, _distinct((f"var_{v}" for v in variables), squash), strict=True))

    questions: list[dict[int, dict[str, Any]]] = [{} for _prompt in prompts]
    for prompt, asked in zip(prompts, questions, strict=True):
        for index, test in enumerate(tests):
            with source.converting(f"{prompt.place} on {test.place}"):
                asked[index] = question(prompt, test)
    # A test that no prompt could be filled for has no case, and so gets no rule.
    asserted = {index: assertions_of(source, test) for index, test in enumerate(tests)}
    asserted = {i: found for i, found in asserted.items() if any(i in asked for asked in questions)}
    rules = Rules(source, list(asserted.values()))
    rest = {
        index: {
            column: as_text(tests[index].variables.get(name)) for name, column in columns.items()
        }
        | {f"metadata_{key}": as_text(value) for key, value in tests[index].metadata.items()}
        | rules.columns_for(found)
        for index, found in asserted.items()
    }

    names = ["cases"]
    if len(prompts) != 1:
        labels = (slug(prompt.label) or str(number) for number, prompt in enumerate(prompts, 1))
        names = _distinct((f"cases-{label}" for label in labels), str)
    cases = {
        f"{name}.jsonl": [({"id": ids[i]} | each | rest[i], tests[i]) for i, each in asked.items()]
        for name, asked in zip(names, questions, strict=True)
        if asked
    }
    targets = Providers(source, columns, [c for each in cases.values() for c in each]).targets()
    if not targets:
        source.problem("providers", "There is no target to ask. Write one.")
    rubric, is_judged = _rubric(source, path, rules)
    problems = list(_problem_lines(source))
    heading = "".join(f"# {line}\n" for line in ["Not converted:", *problems]) if problems else ""
    return Conversion(
        rubric={RUBRIC_FILE: heading + rubric} if rubric else {},
        cases={name: "".join(_line(case) for case, _test in each) for name, each in cases.items()},
        targets={f"target-{name}.yaml": dump_target(each) for name, each in targets.items()},
        is_judged=is_judged,
        problems=problems,
        notes=list(source.notes),
    )


def _id_of(test: Test) -> str:
    return _one_line(test.description)[:100].strip() or slug(test.place)


def _distinct(names: Iterable[str], compared: Callable[[str], str]) -> list[str]:
    """A name that is taken gets a number."""
    distinct, last_number = [], dict[str, int]()
    for wanted in names:
        name = wanted
        while compared(name) in last_number:
            last_number[compared(wanted)] += 1
            name = f"{wanted}-{last_number[compared(wanted)]}"
        last_number[compared(name)] = 1
        distinct.append(name)
    return distinct


def _rubric(source: ConfigFile, path: Path, rules: Rules) -> tuple[str, bool]:
    """Its file, and whether it needs a judge."""
    if not rules.metrics:
        source.problem("tests", "There is no assertion to make a rule from, so there is no rubric.")
        return "", False
    name = _one_line(as_text(source.config.get("description")))[:200].strip()
    try:
        name = name or path.resolve().parent.name or path.stem
        rubric = parse_rubric({"name": name, "metrics": rules.metrics})
    except InputError as error:
        source.problem("tests", f"No rubric can hold these assertions. {error}")
        return "", False
    return dump_rubric(rubric), rubric.is_judged


def _problem_lines(source: ConfigFile) -> Iterator[str]:
    for reason, places in source.problems.items():
        yield f"- {_one_line(reason)}"
        listed = _one_line(", ".join(places))
        yield from textwrap.wrap(listed, 96, initial_indent="    ", subsequent_indent="    ")


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _line(case: dict[str, Any]) -> str:
    return well_formed(json.dumps(case, ensure_ascii=False)) + "\n"
