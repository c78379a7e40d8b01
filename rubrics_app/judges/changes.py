"""Adding and changing a judge, for the pages and the API alike."""

import math
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from ..change_history import changing
from ..engine.errors import InputError
from ..engine.llm.endpoint import clean_base_url, clean_key
from ..engine.llm.requests import clean_parameters
from .keys import clean_variable_name
from .models import Judge
from .secrets import clean_headers, encrypt_headers, variables_in

SETTINGS = [
    "name",
    "base_url",
    "model",
    "api_key",
    "api_key_env",
    "headers",
    "parameters",
    "output_mode",
    "concurrency",
    "requests_per_minute",
    "timeout",
    "largest_prompt",
    "input_price",
    "output_price",
]


def clean_settings(values: dict[str, Any]) -> dict[str, Any]:
    """The checks that the model's fields do not make. Raises ValidationError by field."""
    cleaned, errors = dict(values), {}
    for name in values.keys() & _CLEANERS.keys():
        try:
            cleaned[name] = _CLEANERS[name](values[name])
        except InputError as error:
            errors[name] = str(error)
    if values.get("api_key") and values.get("api_key_env"):
        errors["api_key_env"] = _("Give a key or the name of a variable, not both.")
    if errors:
        raise ValidationError(errors)
    return cleaned


def with_changes(judge: Judge, changes: dict[str, Any]) -> Judge:
    """Apply without saving. No secret outlives its URL."""
    moved = changes.get("base_url", judge.base_url) != judge.base_url
    if moved:
        judge.headers = {}
    judge.change_key(changes, moved)
    for name, value in changes.items():
        if name == "headers":
            judge.headers = encrypt_headers(value)
        elif name != "api_key":
            setattr(judge, name, value)
    return judge


def save_judge(
    judge_id: int | None, changes: dict[str, Any], author: Any, revision: int | None = None
) -> Judge:
    with changing(Judge, judge_id, author, revision) as judge:
        return with_changes(judge, changes)


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise InputError(_("This must be one line of printable text."))
    return text


def _headers(given: Any) -> dict[str, str]:
    headers = clean_headers(given)
    for name in variables_in(headers):
        clean_variable_name(name)
    return headers


def _price(amount: float | None) -> float | None:
    if amount is not None and not math.isfinite(amount):
        raise InputError(_("A price must be a number."))
    return amount


_CLEANERS: dict[str, Callable[[Any], Any]] = {
    "name": _one_line,
    "model": _one_line,
    "base_url": clean_base_url,
    "api_key": clean_key,
    "api_key_env": lambda name: name and clean_variable_name(name),
    "headers": _headers,
    "parameters": lambda parameters: {} if parameters is None else clean_parameters(parameters),
    "input_price": _price,
    "output_price": _price,
}
