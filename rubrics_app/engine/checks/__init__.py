"""What code can decide with no judge. Each check imports its libraries only once it is used."""

from typing import Annotated, get_args

from pydantic import BaseModel, Field

from .base import Column, Found
from .contains import Contains
from .equals_reference import EqualsReference
from .json_value import Json
from .longer_than import LongerThan
from .pii import Pii
from .python_code import Python
from .regex import Regex
from .ungrounded_number import UngroundedNumber

__all__ = ["CHECKS", "Check", "Column", "Found"]

Check = Annotated[
    Contains | Regex | Json | Python | LongerThan | Pii | UngroundedNumber | EqualsReference,
    Field(discriminator="check"),
]
CHECKS: dict[str, type[BaseModel]] = {
    get_args(model.model_fields["check"].annotation)[0]: model
    for model in get_args(get_args(Check)[0])
}
