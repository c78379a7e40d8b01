"""What code can decide with no judge. Each check imports its libraries only once it is used."""

from typing import Annotated

from pydantic import Field

from .base import Column, Found
from .contains import Contains
from .equals_reference import EqualsReference
from .json_value import Json
from .longer_than import LongerThan
from .pii import Pii
from .python_code import Python
from .regex import Regex
from .ungrounded_number import UngroundedNumber

__all__ = ["Check", "Column", "Found"]

Check = Annotated[
    Contains | Regex | Json | Python | LongerThan | Pii | UngroundedNumber | EqualsReference,
    Field(discriminator="check"),
]
