"""Which of a file's columns holds which field of a case."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from rubrics_app.engine.case import HIDDEN_FIELDS, TEXT_FIELDS, squash
from rubrics_app.engine.errors import InputError

from ..limits import MAX_COLUMNS
from .records import as_name

FIELDS = (*TEXT_FIELDS, "messages", *HIDDEN_FIELDS)
# A column of either name is kept like any other. One of another name can be chosen for it.
CHOSEN_ONLY = ("tool_calls", "user_turns")
LABEL = "labels."
# `column.answer` is kept as the column `answer`, and is never taken for a field.
KEPT = "column."

_ALSO_READ_FROM = {
    "id": "test_trace_id case_id 아이디",
    "system": "system_prompt 시스템_프롬프트",
    "input": "question query prompt user_input 질문 입력",
    "output": "answer response actual_output 답변 응답 출력",
    "context": "contexts retrieved_contexts retrieval_context 문맥 컨텍스트",
    "reference": "expected_output ground_truth truth ground_truths expected_response 정답",
    "messages": "conversation",
    "tags": "tag 태그",
    "model": "모델",
}
# The objects that evaluation tools wrap a case's columns in, with the field that each stands for.
ENVELOPES = {
    "inputs": "input",
    "outputs": "output",
    "referenceoutputs": "reference",
    "conversation": "messages",
}
_SIDES = {**ENVELOPES, "input": "input", "output": "output", "reference": "reference"}
_LABEL_COLUMN = re.compile(r"(labels?\s*[.:/]|labels[ _])\s*(.+)", re.IGNORECASE)
# A column is taken for the first field that fits it, so “Expected answer” is no output.
_NAME_FITS = {
    "reference": r"^(expected|correct|ideal|gold|reference)(answer|output|response|reply)"
    r"|정답|(모범|기대|예상|기준)(답|응답|결과)",
    "context": r"(context|source|doc|document|passage|article)s?$"
    r"|(문맥|컨텍스트|문서|자료|근거)(내용)?$",
    "output": r"(answer|response|reply|output|completion)(text)?$|^(bot|chatbot|assistant)$"
    r"|(답변|응답|대답|출력)(내용)?$",
    "input": r"(question|query|inquiry|input|utterance|(user|customer)(message|prompt))(text)?$"
    r"|^(user|customer)$|(질문|질의|문의|물음|발화|입력)(내용)?$",
}
_REMARK = re.compile(r"\(.*\)|\[.*\]|\?")

# A column's claim to a field gives way to a lower rank.
NAMED, WRAPPED, PREFIXED, ALONE = range(4)


class Mapping(NamedTuple):
    fields: dict[str, str]
    """The column of each field, `labels.METRIC` included."""
    kept: dict[str, str]
    """Every other column, by the name that it is stored under."""


ALIASES = {
    squash(name): field
    for field in FIELDS
    for name in (field, *_ALSO_READ_FROM.get(field, "").split())
}


def claim(column: str) -> tuple[int, str] | None:
    """The field that a column's name suggests, and the rank of that claim."""
    column = column.strip()
    if label := _LABEL_COLUMN.fullmatch(column):
        # A header in capitals or title case does not mean that the metric's key is.
        return NAMED, LABEL + (label[2] if label[1].islower() else label[2].lower())
    if field := ALIASES.get(squash(column)):
        return NAMED, field
    if field := ENVELOPES.get(squash(column)):
        return PREFIXED, field
    outer, _dot, inner = column.partition(".")
    if side := _SIDES.get(squash(outer)):
        return _wrapped_claim(side, inner)
    outer, _line, inner = column.replace(" ", "_").partition("_")
    side, field = outer.casefold(), ALIASES.get(squash(inner))
    if side in ("input", "output") and (field == side or squash(inner) == "text"):
        return PREFIXED, side
    return (PREFIXED, field) if side == "input" and field in ("context", "messages") else None


def claimed_field(column: str) -> str:
    """Blank for a column of the user's own."""
    found = claim(column)
    return found[1] if found else ""


def claimed_fields(columns: Iterable[str]) -> set[str]:
    return set(map(claimed_field, columns)) - {""}


def resembled_field(column: str) -> str | None:
    """The field that a name such as “Bot answer” hints at, without claiming it."""
    name = squash(_REMARK.sub("", column[:200]))
    return next((field for field, fits in _NAME_FITS.items() if re.search(fits, name)), None)


def _wrapped_claim(side: str, inner: str) -> tuple[int, str] | None:
    field = ALIASES.get(squash(inner))
    if side == "reference" and field in ("output", "reference"):
        return WRAPPED, "reference"
    if side == "output" and field not in ("output", "context", "messages", "model", None):
        return None
    if field and side != "reference":
        return WRAPPED, field
    return None if "." in inner or side == "messages" else (ALONE, side)


def parse_choices(options: Iterable[str]) -> dict[str, str]:
    """From `FIELD=NAME`, as the command and the API take it."""
    chosen: dict[str, str] = {}
    for option in options:
        field, equals, column = option.partition("=")
        if not equals or field in chosen:
            message = _("“%(option)s” must be FIELD=NAME, with each field given once.")
            raise InputError(message % {"option": option})
        chosen[field] = column
    return chosen


def checked_choices(columns: dict[str, str]) -> dict[str, str]:
    chosen = {}
    for name, column in columns.items():
        found = (NAMED, name) if name in CHOSEN_ONLY else claim(name)
        if not found or found[0] != NAMED:
            message = _("“%(name)s” is not a field. The fields are %(fields)s and labels.METRIC.")
            raise InputError(message % {"name": name, "fields": ", ".join(FIELDS + CHOSEN_ONLY)})
        chosen[found[1]] = column
    return chosen


@lru_cache(maxsize=256)
def map_columns(names: tuple[str, ...], choices: tuple[tuple[str, str], ...]) -> Mapping:
    chosen = {field: _find(wanted, names) for field, wanted in choices}
    fields = {field: column for field, column in chosen.items() if column is not None}
    claims: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in names:
        if name not in fields.values() and (found := claim(name)) and found[1] not in chosen:
            claims[found[1]].append((found[0], name))
    for field, claimants in claims.items():
        best = min(claimants)[0]
        rivals = [name for rank, name in claimants if rank == best]
        if len(rivals) == 1:
            fields[field] = rivals[0]
        elif best != ALONE:
            raise rival_columns(field, rivals)
    return Mapping(fields, _kept([name for name in names if name not in fields.values()]))


def _find(wanted: str, names: tuple[str, ...]) -> str | None:
    if wanted and wanted in names:
        return wanted
    return next((name for name in names if wanted and squash(name) == squash(wanted)), None)


def _kept(columns: list[str]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for column in columns:
        name = kept_name(column)
        if name in kept:
            raise repeated_column(name)
        kept[name] = column
    return kept


def kept_name(column: str) -> str:
    """A column named `output` is kept as `original_output` where another is read as the output."""
    name = unicodedata.normalize("NFC", as_name(column.removeprefix(KEPT))) or "unnamed"
    return f"original_{name}" if name in TEXT_FIELDS or name in HIDDEN_FIELDS else name


def rival_columns(field: str, rivals: list[str]) -> InputError:
    message = _(
        "The columns %(columns)s could each be the %(field)s. "
        "Choose one (--column %(field)s=NAME on the command line)."
    )
    return InputError(message % {"columns": listed(rivals), "field": field})


def repeated_column(name: str) -> InputError:
    return InputError(_("Two columns are named “%(name)s”. Rename one.") % {"name": name})


def too_many_columns() -> InputError:
    return InputError(_("A dataset may have at most %(limit)s columns.") % {"limit": MAX_COLUMNS})


def listed(names: list[str]) -> str:
    return ", ".join(f"“{name[:60]}”" for name in names[:30]) + ("…" if names[30:] else "")
