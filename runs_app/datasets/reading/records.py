from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.errors import InputError

from ..limits import MAX_CASE_BYTES, MEGABYTE


@dataclass(frozen=True)
class Options:
    """How to read a file."""

    filename: str
    encoding: str = "utf-8"
    columns: dict[str, str] = field(default_factory=dict)
    """The column that the user chose for a field. A blank one leaves the field without."""
    model: str = ""
    sheet: str = ""


class Place(NamedTuple):
    unit: Literal["line", "row", "case"]
    number: int

    def __str__(self) -> str:
        words = {
            "line": _("Line %(number)s"),
            "row": _("Row %(number)s"),
            "case": _("Case %(number)s"),
        }
        return words[self.unit] % {"number": self.number}

    def error(self, problem: object) -> InputError:
        return InputError(f"{self}: {problem}")


class Record(NamedTuple):
    """A row or JSON object, under the file's own column names."""

    place: Place
    values: dict[str, Any]


def too_large() -> str:
    return _("A case may be at most %(limit)s MB.") % {"limit": MAX_CASE_BYTES // MEGABYTE}
