"""What code can decide with no judge. A check is a subclass of BaseCheck in any module here."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated, Union, get_args

from pydantic import Field

from .base import BaseCheck, Column, Found

__all__ = ["CHECKS", "Check", "Column", "Found"]

# These hold no check and are slow to import, so they wait until a check uses them.
_LOADED_ON_USE = {
    *("json_path", "json_schema", "language_detection", "number_roles", "number_words", "numbers"),
    *("pii_numbers", "pii_scan", "python_faults", "sentences"),
}

for _module in iter_modules(__path__):
    if _module.name not in _LOADED_ON_USE:
        import_module(f"{__name__}.{_module.name}")

_by_name = {
    get_args(model.model_fields["check"].annotation)[0]: model
    for model in BaseCheck.__subclasses__()
}
CHECKS: dict[str, type[BaseCheck]] = dict(sorted(_by_name.items()))

if TYPE_CHECKING:
    Check = BaseCheck
else:
    Check = Annotated[Union[*CHECKS.values()], Field(discriminator="check")]
