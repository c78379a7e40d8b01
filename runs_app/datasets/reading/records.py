"""A file's records, the options they were read with, and the values that they hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import squash, well_formed
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.values import as_text, structure

from ..limits import MAX_CASE_BYTES, MAX_NAME_LENGTH, MEGABYTE

REMEMBERED = ("encoding", "sheet", "header_row", "rows", "columns")
_SAMPLE_COUNTS = ("kept", "unmatched", "undrawn", "unrecorded", "other_spans")


class Verbatim(str):
    """A cell that our own export marked as plain text, whatever it looks like."""


class NoValue(str):
    """A sheet's cell that shows an error, or holds a formula that was never computed."""

    cell = ""


def no_value_error(column: str, cell: str, text: str) -> InputError:
    if text.startswith("="):
        message = _(
            "Cell %(cell)s, the %(field)s, is the formula “%(text)s” with no stored value. "
            "Open the workbook in a spreadsheet program and save it, or make the cell text."
        )
    else:
        message = _("Cell %(cell)s, the %(field)s, is the error %(text)s. Correct or clear it.")
    return InputError(message % {"cell": cell, "field": column, "text": text[:60]})


def check_computed(reading: dict[str, Any], columns: Iterable[str]) -> None:
    """Such a cell does no harm in a column of the user's own, until a rule reads that column."""
    wanted = set(map(squash, columns))
    for column, (cell, text) in reading.get("no_values", {}).items():
        if squash(column) in wanted:
            raise no_value_error(column, cell, text)


def as_name(value: Any) -> str:
    """Short text that is stored outside JSON: an id, a tag, a column's or a model's name."""
    name = as_text(value).strip()
    if len(name) > MAX_NAME_LENGTH:
        message = _("“%(start)s…” is longer than the %(limit)s characters that a name may have.")
        raise InputError(message % {"start": name[:40], "limit": MAX_NAME_LENGTH})
    if "\0" in name:
        message = _("The name “%(name)s” holds a NUL character.")
        raise InputError(message % {"name": name.replace("\0", "\\0")})
    return name if name.isascii() else well_formed(name)


def as_passages(cell: Any) -> Any:
    """A context cell's list of passages. Text such as “[1]” stays text."""
    found = structure(cell)
    is_list = isinstance(found, list) and all(type(item) in (str, dict) for item in found)
    return found if is_list else cell


@dataclass(frozen=True)
class Options:
    """How to read a file."""

    filename: str
    encoding: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """The column that the user chose for a field. A blank one leaves the field without."""
    model: str = ""
    sheet: str = ""
    header_row: int | None = None
    rows: str = ""
    """The path to the list of cases in a JSON file."""
    allows_blank: bool = False
    """Whether every output may be blank, which in a user's file means a wrong column."""
    where: Sequence[str] = ()
    """COLUMN=VALUE. Like `sample`, it is never remembered for the next version."""
    sample: int | None = None
    seed: int = 0

    @property
    def is_cut_down(self) -> bool:
        return bool(self.where or self.sample)

    def chosen(self) -> dict[str, Any]:
        """The choices that the dataset's next version starts from."""
        return {name: value for name in REMEMBERED if (value := getattr(self, name))}


@dataclass
class Layout:
    """Where a reader found the cases, filled in as it reads."""

    sheets: list[str] = field(default_factory=list)
    first_rows: dict[int, str] = field(default_factory=dict)
    """The start of a table's first filled rows, by number."""
    header_row: int | None = None
    lists: list[str] = field(default_factory=list)
    """The paths to a JSON file's lists of cases."""
    structured_outputs: int = 0
    """How many outputs were an object or a list, and so are judged as JSON."""
    is_question_set: bool = False
    no_values: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By column, the name and text of its first cell that is a `NoValue`."""
    json_columns: list[str] = field(default_factory=list)
    """Those in which a JSON file had numbers, booleans, lists or objects."""
    units_row: int | None = None
    """The row under the header that gave the columns' units, and is no case."""
    unclear_figures: dict[str, str] = field(default_factory=dict)
    """By column of latency, tokens or cost, its first cell whose point might group thousands."""
    unread_figures: dict[str, str] = field(default_factory=dict)
    """By such a column, its first cell that has digits but is no figure."""
    had_reasoning: bool = False
    """Whether an output in plain text opened with reasoning, which was set aside."""
    remembered: dict[str, Any] = field(default_factory=dict)
    """The choices that were taken from the last version."""
    sample: dict[str, Any] = field(default_factory=dict)
    """Of an export that was cut down, or of spans: how many were kept, and left out for what."""
    is_of_traces: bool = False
    """Outputs that are all blank are then an outage, and no wrongly chosen column."""

    @property
    def header(self) -> str:
        return self.first_rows.get(self.header_row or 0, "")

    @property
    def left_out(self) -> list[str]:
        return [text for row, text in self.first_rows.items() if row < (self.header_row or 0)]

    def as_data(self, options: Options) -> dict[str, Any]:
        return {
            "chosen": options.chosen(),
            "remembered": self.remembered,
            "header_row": self.header_row,
            "header": self.header,
            "left_out": self.left_out,
            "units_row": self.units_row,
            "unclear_figures": self.unclear_figures,
            "unread_figures": self.unread_figures,
            "structured_outputs": self.structured_outputs,
            "is_question_set": self.is_question_set,
            "no_values": self.no_values,
            "had_reasoning": self.had_reasoning,
            "json_columns": self.json_columns,
        } | ({"sample": self._sample_data()} if "kept" in self.sample else {})

    def _sample_data(self) -> dict[str, Any]:
        sample = {"where": [], "seed": 0} | dict.fromkeys(_SAMPLE_COUNTS, 0) | self.sample
        rows = sum(self.sample.get(name, 0) for name in _SAMPLE_COUNTS if name != "other_spans")
        return sample | {"rows": rows, "left_out": rows - self.sample["kept"]}


def sample_note(sample: dict[str, Any]) -> str:
    counts = {name: f"{sample[name]:,}" for name in ("rows", *_SAMPLE_COUNTS)}
    given = {"where": ", ".join(sample["where"]), "seed": sample["seed"]}
    parts = [_("This is a sample: %(kept)s of the file's %(rows)s rows.") % counts]
    for name, message in (
        ("unmatched", _("Left out by %(where)s: %(count)s.")),
        ("undrawn", _("Left out at random, with the seed %(seed)s: %(count)s.")),
        ("unrecorded", _("Calls left out because their messages were not recorded: %(count)s.")),
        ("other_spans", _("Other spans, which are no rows: %(count)s.")),
    ):
        if sample[name]:
            parts.append(message % (given | {"count": counts[name]}))
    return " ".join(parts)


def reading_notes(reading: dict[str, Any]) -> list[str]:
    """What a user who made no choice should know about how a file was read."""
    notes = [sample_note(reading["sample"])] if reading.get("sample") else []
    if left_out := reading.get("left_out"):
        message = _("Row %(number)s is the header. Left out above it: %(rows)s.")
        rows = ", ".join(f"“{text}”" for text in left_out[:10]) + ("…" if left_out[10:] else "")
        notes.append(message % {"number": reading["header_row"], "rows": rows})
    if row := reading.get("units_row"):
        notes.append(
            _("Row %(number)s gives the columns' units, so it is left out.") % {"number": row}
        )
    notes += _figure_notes(reading)
    if reading.get("structured_outputs"):
        notes.append(
            _(
                "Some outputs are objects or lists, and are judged as JSON. To judge a value "
                "inside, choose its path (--column output=NAME.KEY on the command line)."
            )
        )
    if reading.get("had_reasoning"):
        notes.append(
            _(
                "Some outputs opened with reasoning, such as a <think> block. It is kept in the "
                "column hidden_reasoning, and is not judged."
            )
        )
    if reading.get("is_question_set"):
        notes.append(
            _(
                "This is a question set: it has no outputs, so a run needs a target to answer it. "
                "If a column does hold them, choose it (--column output=NAME on the command line)."
            )
        )
    if remembered := dict(reading.get("remembered", {})):
        columns = remembered.pop("columns", {})
        choices = [f"{name}={value}" for name, value in (remembered | columns).items()]
        notes.append(_("Read as the last version was: %(how)s.") % {"how": ", ".join(choices)})
    return notes


def _figure_notes(reading: dict[str, Any]) -> list[str]:
    unclear = _(
        "In the column %(column)s, the point in “%(text)s” is read as a decimal point. "
        "If it groups thousands, save the column without it."
    )
    unread = _(
        "In the column %(column)s, “%(text)s” is not a plain number, so such cells are left out "
        "of the run's latency, tokens and cost."
    )
    return [
        message % {"column": column, "text": text}
        for message, key in ((unclear, "unclear_figures"), (unread, "unread_figures"))
        for column, text in reading.get(key, {}).items()
    ]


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
