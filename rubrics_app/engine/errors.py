"""Bad input, and what is wrong with a rubric and where."""

from typing import NamedTuple

from .stored_messages import MessageError
from .translation import gettext as _

MAX_PROBLEMS_SHOWN = 20

Path = tuple[str | int, ...]
"""Keys and positions as a rubric's file has them, such as ("metrics", 0, "rules", 1, "if")."""


class InputError(MessageError):
    """The user can fix this. The message names the cause and the place, and is shown as it is."""


class Conflict(InputError):
    """What is stored is not as the user last saw it, or stands in the way. Nothing was changed."""


class RubricProblem(NamedTuple):
    path: Path
    message: str
    line: int | None = None

    def describe(self, file: str = "") -> str:
        if self.line and file:
            place = f"{file}, " + _("line %(line)s") % {"line": self.line}
        else:
            place = _("line %(line)s") % {"line": self.line} if self.line else file
        steps = (f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in self.path)
        return ": ".join(filter(None, [place, "".join(steps).removeprefix("."), self.message]))


class InvalidRubric(InputError):
    def __init__(self, problems: list[RubricProblem], file: str = "") -> None:
        self.problems = problems
        lines = [problem.describe(file) for problem in problems[:MAX_PROBLEMS_SHOWN]]
        if len(problems) > len(lines):
            lines.append(_("More problems: %(count)s.") % {"count": len(problems) - len(lines)})
        super().__init__("\n".join(lines))


class FieldError(ValueError):
    """Lets a validator that reads several fields name the one to change."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path
