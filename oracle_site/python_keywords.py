"""Python's keywords as the command's options, and the command's messages in Python's words."""

import json
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from rubrics_app.engine.case import TARGET_ERROR, squash
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.rubric import model as engine
from rubrics_app.engine.targets.answers import FIGURES
from runs_app.datasets.reading.columns import CHOSEN_ONLY, FIELDS, claim, parse_choices

from .cli.options import check_paths
from .cli.run import command
from .cli.run_request import RunRequest

if TYPE_CHECKING:
    from rubrics_app.engine.targets.model import Target

# Each spelling of a keyword: the command's flag, as in `judge`, and its name, as in `judges`.
KEYWORDS = {
    spelling: option
    for option in command.params
    if isinstance(option, click.Option) and option.name not in ("server", "targets")
    for spelling in (option.opts[0].lstrip("-").replace("-", "_"), option.name)
    if spelling
}
KEYWORDS["columns"] = KEYWORDS["column"]
CASES_FILE = "python.jsonl"
USUAL_COLUMNS = (*FIELDS, *CHOSEN_ONLY, *FIGURES, TARGET_ERROR)


def request_from(options: Mapping[str, Any]) -> tuple[RunRequest, dict[str, str]]:
    """The keywords are spelt out as the command's options, which then checks them."""
    words = [word for keyword, value in options.items() for word in _words(keyword, value)]
    given = dict(_parsed(tuple(words)))
    reports = given.pop("reports")
    if "-" in reports.values():
        raise InputError("Give a report a file's name, or use the Report that comes back.")
    check_paths(reports)
    return RunRequest.of(**given), reports


@cache
def _parsed(words: tuple[str, ...]) -> dict[str, Any]:
    try:
        return command.make_context("run", ["RUBRIC", "CASES", *words]).params
    except click.ClickException as error:
        raise InputError(error.format_message()) from None


def _words(keyword: str, value: Any) -> list[str]:
    if not (option := KEYWORDS.get(keyword)):
        advice = _suggestion(keyword, list(KEYWORDS)) or "They are those of `rubric-oracle run`."
        raise InputError(f"There is no option “{keyword}”. {advice}")
    flag = option.opts[0]
    if value is None:
        return []
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"`{keyword}` is True or False.")
        return [flag] if value == (option.flag_value if keyword == option.name else True) else []
    if isinstance(value, dict):
        spell: Callable[[Any], str] = json.dumps if option.name == "parameters" else str
        value = [f"{key}={spell(each)}" for key, each in value.items()]
    if not isinstance(value, list):
        return [f"{flag}={value}"]
    return [f"{flag}={each}" for each in value] if option.multiple else [flag, *map(str, value)]


def _suggestion(keyword: str, names: list[str]) -> str:
    close = get_close_matches(keyword, names, n=1, cutoff=0.8)
    return f"Did you mean “{close[0]}”?" if close else ""


def check_keywords(
    columns: Mapping[str, Any], rubric: engine.Rubric, target: "Target | None", request: RunRequest
) -> None:
    """A column that nothing reads is a slip, and the rule that lacks it may then pass."""
    chosen = parse_choices(request.options["column"]).values()
    read = [*USUAL_COLUMNS, *(path.partition(".")[0] for path in chosen)]
    read += [name for metric in rubric.metrics for name in metric.columns_read]
    read += target.columns_needed if target else []
    checks = (rule.check for metric in rubric.metrics for rule in metric.rules if rule.check)
    may_read_any = (target and target.is_local) or any(c.check == "function" for c in checks)
    for keyword in columns:
        if claim(keyword) or squash(keyword) in map(squash, read):
            continue
        if (advice := _suggestion(keyword, [*read, *KEYWORDS])) or not may_read_any:
            raise InputError(
                f"“{keyword}” is neither an option nor a column that the rubric reads. "
                + (advice and f"{advice} ")
                + f'To keep it, give it in the case: assert_passes(rubric, {{"{keyword}": ...}}).'
            )


def in_python_words(message: str) -> str:
    """The command's messages name its options, and the file that the cases were written to."""

    def keyword(found: re.Match[str]) -> str:
        name = found[1].replace("-", "_")
        if name not in (*KEYWORDS, "target"):
            return found[0]
        return f"{name}={found[2]}" if found[2] else f"`{name}`"

    message = re.sub(
        rf"^{re.escape(CASES_FILE)}: (Line (?=\d))?", lambda f: "Case " if f[1] else "", message
    )
    message = re.sub(r"--column (\w+)=([A-Z.]*[A-Z])?", r'columns={"\1": "\2"}', message)
    message = re.sub(r"(?<![\w-])--([a-z][a-z-]+)(?: ([A-Z]+)\b)?", keyword, message)
    return message.replace(" on the command line", "")
