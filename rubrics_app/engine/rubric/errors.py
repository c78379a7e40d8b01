"""Pydantic's errors, in plain words and at the paths that a rubric's file has."""

from difflib import get_close_matches

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..checks import CHECKS, Column
from ..errors import Path, RubricProblem
from ..translation import gettext as _
from .conditions import Conditions, Gate, Levels
from .model import Metric, Rubric, Rule

_UNION_TAGS = {"<text>", "<objects>", "<code>", "<given>", "<column>", "str", "list[str]", "[key]"}
Models = dict[str, type[BaseModel]]
"""The model under each key, and under "" that of the whole file."""
_MODEL_UNDER: Models = {
    "": Rubric,
    "metrics": Metric,
    "rules": Rule,
    "gate": Gate,
    "block": Conditions,
    "warn": Conditions,
    "<column>": Column,
    **CHECKS,
}


def problems_in(error: ValidationError, models: Models = _MODEL_UNDER) -> list[RubricProblem]:
    errors = error.errors(include_url=False)
    unknown = (each["loc"] for each in errors if each["type"] == "extra_forbidden")
    meant = {(*loc[:-1], _closest(loc[-1], _known_keys(loc, models))) for loc in unknown}
    problems: dict[Path, RubricProblem] = {}
    for details in errors:
        # A misspelt key is one problem, not an unknown key and a missing one.
        if details["type"] != "missing" or details["loc"] not in meant:
            path = _path(details)
            problems.setdefault(path, RubricProblem(path, _message(details, models)))
    return list(problems.values())


def _path(error: ErrorDetails) -> Path:
    loc = error["loc"]
    after_code = {index + 1 for index, step in enumerate(loc) if step == "<code>"}
    path = tuple(s for i, s in enumerate(loc) if s not in _UNION_TAGS and i not in after_code)
    if error["type"] == "extra_forbidden" and loc[-1] in _UNION_TAGS:
        return (*path, loc[-1])
    if error["type"].startswith("union_tag"):
        return (*path, "check")
    return (*path, *getattr(error.get("ctx", {}).get("error"), "path", ()))


def _known_keys(loc: Path, models: Models) -> list[str]:
    if loc[-3:-2] == ("by_tag",):  # The step between is a tag, which may be any word.
        return list(Levels.model_fields)
    model = next(models[step] for step in map(str, (*loc[-2::-1], "")) if step in models)
    return [field.alias or name for name, field in model.model_fields.items()]


def _closest(word: object, known: list[str]) -> str | None:
    return next(iter(get_close_matches(str(word)[:64].lower(), known, n=1, cutoff=0.65)), None)


def _suggest(word: object, known: list[str]) -> str:
    if meant := _closest(word, known):
        return _("Did you mean `%(word)s`?") % {"word": meant}
    return _("Use one of: %(words)s.") % {"words": ", ".join(known)}


def _message(error: ErrorDetails, models: Models) -> str:
    context, loc = error.get("ctx", {}), error["loc"]
    match error["type"]:
        case "value_error":
            return str(context["error"])
        case "extra_forbidden":
            return _("This key is unknown.") + " " + _suggest(loc[-1], _known_keys(loc, models))
        case "union_tag_invalid":
            return _("There is no such check.") + " " + _suggest(context["tag"], list(CHECKS))
        case "literal_error":
            return _("Use one of: %(words)s.") % {"words": context["expected"].replace("'", "")}
        case "string_pattern_mismatch" if loc[-1] == "key":
            return _("A key has only the letters A to Z, digits, - and _, such as altered-fact.")
        case "model_attributes_type" | "union_tag_not_found":
            return _("Write a sentence for the judge, or a code check such as {check: json}.")
        case "less_than_equal" if context["le"] == 1:
            return _("Give a share from 0 to 1, such as 0.95 for 95 percent.")
    limits = {key: f"{value:,.0f}" for key, value in context.items() if type(value) in (int, float)}
    plain = _plain_messages().get(error["type"])
    return plain % limits if plain else error["msg"]


def _plain_messages() -> dict[str, str]:
    kinds = {
        "missing string_too_short": _("This is required."),
        "string_type": _("Give text here. In a file, put it in quotation marks."),
        "string_too_long": _("This is longer than the limit of %(max_length)s characters."),
        "string_pattern_mismatch": _("Write this on one line, with no control characters."),
        "too_short": _("Give at least one."),
        "too_long": _("This has more than the limit of %(max_length)s items."),
        "list_type": _("Give a list here, such as [one, two]."),
        "dict_type model_type": _("Give keys with values here, each as `key: value`."),
        "int_type int_parsing int_parsing_size int_from_float": _("Give a whole number."),
        "float_type float_parsing finite_number": _("Give a number, such as 0.95."),
        "bool_type bool_parsing": _("Give true or false."),
        "greater_than_equal": _("Give %(ge)s or more."),
        "less_than_equal": _("Give %(le)s or less."),
    }
    return {kind: message for names, message in kinds.items() for kind in names.split()}
