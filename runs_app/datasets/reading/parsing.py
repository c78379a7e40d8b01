"""From a file's records to cases."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from rubrics_app.engine.case import (
    HIDDEN_REASONING,
    TEXT_FIELDS,
    Case,
    Fields,
    clean_tags,
    squash,
    tags_in,
)
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.targets.answers import FIGURES, decimal_marks
from rubrics_app.engine.targets.questions import user_turns
from rubrics_app.engine.turns import Chat, is_chat
from rubrics_app.engine.values import as_text, is_json, is_text, structure

from ..limits import MAX_COLUMNS
from .chat import Conversation, chat_fields, conversation, exchange
from .columns import (
    CHOSEN_ONLY,
    LABEL,
    Mapping,
    checked_choices,
    listed,
    map_columns,
    too_many_columns,
)
from .labels import checked_labels, read_labels, read_spans
from .nesting import SharedId, flattened
from .records import Layout, NoValue, Options, Place, Record, as_name, as_passages, no_value_error

_FIGURE_NAMES = set(map(squash, FIGURES))


class NoOutput(InputError):
    """The upload page asks for the column instead of showing this."""


class _FigureColumn:
    """A column such as `latency_ms`, with the first cells that the user should hear about."""

    def __init__(self) -> None:
        self.marks: set[str] = set()
        self.two_ways = ""
        self.unread = ""

    def see(self, value: Any) -> None:
        text = as_text(value)
        marks = decimal_marks(text) if is_text(value) or value is None else "."
        self.marks.add(marks)
        if not marks and any(map(str.isdigit, text)):
            self.unread = self.unread or text[:40]
        elif len(marks) > 1 and "." in text:
            self.two_ways = self.two_ways or text[:40]

    @property
    def unclear(self) -> str:
        """A cell such as 12.000, unless the others agree on the decimal mark."""
        return self.two_ways if len(self.marks & {".", ","}) != 1 else ""


class CaseParser:
    def __init__(self, options: Options) -> None:
        self.choices = tuple(checked_choices(options.columns).items())
        self.model = as_name(options.model)
        self.sources: dict[str, str] = {}
        """The column that each field has been read from."""
        self.file_columns: dict[str, None] = {}
        self.structured_outputs = 0
        self.has_outputs = False
        """Whether a case so far has had one, even a blank one."""
        self._no_values: dict[str, tuple[str, str]] = {}
        self._json_columns: dict[str, bool] = {}
        self._figures: dict[str, _FigureColumn] = {}
        self._had_reasoning = False
        self._unanswered: InputError | None = None
        self._shared_ids: Counter[str] = Counter()
        self._columns: dict[str, Any] = {}
        self._latest: tuple[tuple[str, ...], Mapping] = (), Mapping({}, {})

    def cases(self, records: Iterable[Record]) -> Iterator[tuple[Place, Case]]:
        """A case without an id is given a blank one."""
        for record in records:
            yield record.place, self.case(record)
        for field, column in self.choices:
            if column and field not in self.sources:
                message = _("The file has no column “%(column)s” to read the %(field)s from.")
                raise InputError(message % {"column": column, "field": field})

    def ordered_columns(self) -> list[str]:
        """The fields met so far, even those that were always blank."""
        return list(
            dict.fromkeys([*filter(self._columns.__contains__, TEXT_FIELDS), *self._columns])
        )

    def describe(self, layout: Layout) -> None:
        layout.structured_outputs = self.structured_outputs
        layout.is_question_set = bool(self._columns) and not self.has_outputs
        layout.no_values, layout.had_reasoning = self._no_values, self._had_reasoning
        layout.json_columns = [name for name, holds in self._json_columns.items() if holds]
        figures = self._figures.items()
        layout.unclear_figures = {name: each.unclear for name, each in figures if each.unclear}
        layout.unread_figures = {name: each.unread for name, each in figures if each.unread}

    def all_blank(self) -> InputError:
        message = _(
            "Every output in “%(column)s” is blank, so there is nothing to judge. Fill them in, "
            "choose another column (--column output=NAME on the command line), or choose none "
            "(--column output=) to keep the cases as questions for a target."
        )
        sources = (self.sources.get(field) for field in ("output", "messages", "input"))
        return InputError(message % {"column": next(filter(None, sources), "output")})

    def case(self, record: Record) -> Case:
        try:
            values = flattened(record.values, self.choices)
            case = self._case(values, record.place.unit == "row")
        except InputError as error:
            raise type(error)(f"{record.place}: {error}") from None
        except RecursionError:
            raise record.place.error(_("A value is nested too deeply.")) from None
        # Among outputs, a case with no such column is a slip, and no question.
        is_chat_row = case.messages or "messages" in self.sources or case.text("user_turns")
        if "output" not in case.fields and not is_chat_row and not self._unanswered:
            self._unanswered = NoOutput(f"{record.place}: {self._no_output(list(values))}")
        if self._unanswered and self.has_outputs:
            raise self._unanswered
        return case

    def answered_case(self, record: Record) -> Case:
        """For where there is no target to answer a question."""
        case = self.case(record)
        if self._unanswered:
            raise self._unanswered
        return case

    def _case(self, values: dict[str, Any], from_cells: bool) -> Case:
        mapping = self._mapping(tuple(values))
        given = {field: values[column] for field, column in mapping.fields.items()}
        if from_cells:
            _check_computed(given)
            for name, column in mapping.kept.items():
                if isinstance(cell := values[column], NoValue):
                    self._no_values.setdefault(name, (cell.cell, cell[:60]))
            if "context" in given:
                given["context"] = as_passages(given["context"])
        elif _is_replies(given.get("output")) and squash(mapping.fields["output"]) == "response":
            given["output"] = "\n\n".join(given["output"])
        if not from_cells:
            self._note_types(values, mapping)
        for name, figures in self._figures.items():
            if name in mapping.kept:
                figures.see(values[mapping.kept[name]])
        texts, chat = _with_chat(given)
        texts |= {name: given[name] for name in CHOSEN_ONLY if name in given}
        fields = self._fields(texts, values, mapping)
        case = Case(
            id=self._id(given.get("id")),
            fields=fields,
            tags=_tags(given["tags"]) if "tags" in given else (),
            labels=_labels(given),
            model=as_name(given.get("model")) or self.model,
            messages=chat or (),
        )
        if "output" in texts:
            self.has_outputs = True
            self.structured_outputs += isinstance(texts["output"], dict | list)
            if chat and not case.output and not any(turn.role == "assistant" for turn in chat):
                del fields["output"]  # A table cannot tell a blank reply from none.
        else:
            self._without_output(case, texts, list(values))
        if "spans" in given:
            case.spans = read_spans(given["spans"], case.output)
        if case.set_reasoning_aside():
            self._columns[HIDDEN_REASONING], self._had_reasoning = "", True
        return case

    def _note_types(self, values: dict[str, Any], mapping: Mapping) -> None:
        """A column that has both 42 and "42" stays text, since they are stored alike."""
        for name, column in mapping.kept.items():
            if self._json_columns.get(name, True) and (value := values[column]) is not None:
                if not is_text(value):
                    self._json_columns[name] = True
                elif is_json(value):
                    self._json_columns[name] = False

    def _without_output(self, case: Case, texts: dict[str, Any], names: list[str]) -> None:
        """Either its calls are all that the assistant gave, or it is a question."""
        if dict(self.choices).get("output"):
            raise self._no_output(names)
        columns = set(map(squash, [*texts, *names]))
        if "toolcalls" in columns and "output" not in dict(self.choices):
            case.fields["output"] = self._columns["output"] = ""
            self.has_outputs = True
        elif columns & {"userturns", "messages"} or "input" in texts:
            user_turns(case)
        else:
            raise self._no_output(names)

    def _id(self, given: Any) -> str:
        if not isinstance(given, SharedId):
            return as_name(given)
        self._shared_ids[given] += 1
        count = self._shared_ids[given]
        return as_name(given if count == 1 else f"{given}-{count}")

    def _mapping(self, names: tuple[str, ...]) -> Mapping:
        if names != self._latest[0]:
            self.file_columns |= dict.fromkeys(names)
            if len(self.file_columns) > MAX_COLUMNS:
                raise too_many_columns()
            self._latest = names, map_columns(names, self.choices)
            self.sources |= self._latest[1].fields
            for name in self._latest[1].kept:
                if squash(name) in _FIGURE_NAMES:
                    self._figures.setdefault(name, _FigureColumn())
        return self._latest[1]

    def _fields(self, texts: dict[str, Any], values: dict[str, Any], mapping: Mapping) -> Fields:
        fields: Fields = {name: as_text(values[column]) for name, column in mapping.kept.items()}
        for name, value in texts.items():
            is_list = name == "context" and isinstance(value, list)
            fields[name] = list(map(as_text, value)) if is_list else as_text(value)
        self._columns |= fields
        # A table cannot tell an absent field from an empty one, so no format does.
        return {name: value for name, value in fields.items() if value or name == "output"}

    def _no_output(self, names: list[str]) -> InputError:
        if wanted := dict(self.choices).get("output"):
            message = _("There is no output column “%(wanted)s”. The columns are %(columns)s.")
        else:
            message = _(
                "There is no output column, so there is nothing to judge. The columns are "
                "%(columns)s. Name one of them “output”, or choose it "
                "(--column output=NAME on the command line). Questions for a target need an "
                "“input” instead, and no output in any case."
            )
        return NoOutput(message % {"wanted": wanted, "columns": listed(names)})


def _check_computed(given: dict[str, Any]) -> None:
    for field, value in given.items():
        if isinstance(value, NoValue):
            raise no_value_error(field, value.cell, value)


def _is_replies(value: Any) -> bool:
    """Some bots send one response as several messages."""
    return isinstance(value, list) and bool(value) and all(type(each) is str for each in value)


def _with_chat(given: dict[str, Any]) -> tuple[dict[str, Any], Chat | None]:
    """The judged fields, and the chat. Columns come first, and messages fill in the rest."""
    texts = {name: given[name] for name in TEXT_FIELDS if name in given}
    messages, question = given.get("messages"), as_text(texts.get("input"))
    if "output" not in texts and not messages:
        # Ragas keeps a whole conversation in its input column.
        if is_chat(texts.get("input")):
            found = conversation(texts["input"])
            return texts | chat_fields(found.turns, None), found.chat()
        is_lost = "messages" in given and not question
        return ({"output": None} if is_lost else {}) | texts, None
    if not messages and "messages" in given:
        return texts, None
    if made := exchange(texts["input"] if question else messages, texts.get("output")):
        others = {name: text for name, text in texts.items() if name not in ("input", "output")}
        spoken = chat_fields(made.turns, None)
        texts = spoken | {name: text for name, text in others.items() if text or name not in spoken}
        return _beside(texts, messages) if messages and question else (texts, made.chat())
    if not messages:
        return texts, None
    if question and "output" in texts:
        return _beside(texts, messages)
    found = conversation(messages)
    output = as_text(texts["output"]) if "output" in texts else None
    spoken = chat_fields(found.turns, output)
    filled = {name: value for name, value in texts.items() if as_text(value) and name != "output"}
    texts = texts | spoken | filled
    return texts, found.chat(as_text(texts["input"]), None if "output" in spoken else output)


def _beside(texts: dict[str, Any], messages: Any) -> tuple[dict[str, Any], Chat | None]:
    """The input and output need nothing from the messages, which may be any other column."""
    if not is_chat(messages):
        return texts | {"messages": messages}, None
    found = Conversation.read(structure(messages))
    return texts, found.chat(as_text(texts["input"]), as_text(texts.get("output")))


def is_answered(case: Case) -> bool:
    return not (case.is_blank("output") and case.text("tool_calls").strip() in ("", "[]"))


def _tags(value: Any) -> tuple[str, ...]:
    value = structure(value)
    if isinstance(value, dict):
        value = [f"{key}:{as_text(item)}" for key, item in value.items()]
    return _named_tags(tuple(map(as_text, value)) if isinstance(value, list) else as_text(value))


@lru_cache(maxsize=256)  # Many cases have the same ones.
def _named_tags(given: tuple[str, ...] | str) -> tuple[str, ...]:
    tags = tags_in(given) if isinstance(given, str) else clean_tags(list(given))
    # A Mac may save Hangul and accents decomposed, and a rule's tag would then not be this one.
    return tuple(dict.fromkeys(unicodedata.normalize("NFC", as_name(tag)) for tag in tags))


def _labels(given: dict[str, Any]) -> dict[str, str]:
    pairs = read_labels(given["labels"]) if "labels" in given else []
    pairs += [(name[len(LABEL) :], value) for name, value in given.items() if LABEL in name]
    return checked_labels(pairs) if pairs else {}
