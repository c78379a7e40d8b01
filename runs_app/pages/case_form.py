"""The form that adds or edits one case: a box for each field, passage and turn."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from rubrics_app.engine.case import TEXT_FIELDS, Case, well_formed
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.turns import speaker_of
from rubrics_app.engine.values import JSON, as_text, json_text, structure

from ..datasets.case_values import Values, values_of
from ..datasets.export import given_by_messages
from ..datasets.models import Dataset
from ..datasets.spreadsheets import column_title
from .uploads import FIELD_TITLES

_ONE_LINE = ("id", "tags", "labels", "model")
_FOLDED_WHILE_BLANK = ("id", "system", "context", "reference", "messages", "labels", "model")


def form_values(dataset: Dataset, case: Case | None) -> Values:
    """A value, if only a blank one, for all that the case could hold."""
    names = [name for name in TEXT_FIELDS if name != "output" or dataset.has_outputs]
    names += map(column_title, dataset.columns)
    if not dataset.has_outputs and not dataset.has_column("user_turns"):
        names.append("user_turns")
    if case is None:
        return dict.fromkeys(["id", *names, "messages", "tags", "labels", "model"], "")
    spoken = given_by_messages(case)
    blank = dict.fromkeys([name for name in names if name not in spoken], "")
    values = values_of(case)
    values.pop("spans", None)
    chat = {"messages": ""} if case.messages else {}
    notes = {name: values.pop(name, "") for name in ("tags", "labels", "model")}
    return chat | blank | values | notes


def values_seen(data: Mapping[str, str]) -> Values | None:
    """Those that a posted form was made from."""
    try:
        was = JSON.decode(data.get("was", ""))
    except (ValueError, RecursionError, InputError):
        return None
    return was if isinstance(was, dict) else None


class CaseForm(forms.Form):
    def __init__(self, dataset: Dataset, was: Values, data: Any = None) -> None:
        super().__init__(data)
        self.dataset, self.was = dataset, was
        self.fields["was"] = forms.CharField(widget=forms.HiddenInput, initial=json_text(was))
        self._boxes: dict[str, list[str]] = {}
        self._turns: dict[str, int] = {}
        for name, value in was.items():
            if name == "messages":
                self._add_turns(value if isinstance(value, list) else [])
            if (items := _items(name, value)) is not None:
                labels = (f"{title_of(name)} {number}" for number in range(1, len(items) + 2))
                self._boxes[name] = list(map(self._add, labels, [*items, ""]))
            else:
                self._boxes[name] = [self._add(name, _text(name, value), _help(name))]

    def _add_turns(self, messages: list[Any]) -> None:
        for index, message in enumerate(messages):
            if isinstance(message, dict) and isinstance(message.get("content"), str):
                label = _("Turn %(number)s") % {"number": index} + f": {speaker_of(message)}"
                self._turns[self._add(label, message["content"])] = index

    def _add(self, label: str, text: str, help_text: str = "") -> str:
        key = f"box{len(self.fields)}"
        rows = min(12, max(2, sum(1 + len(line) // 100 for line in text.split("\n"))))
        is_line = label in _ONE_LINE and "\n" not in text
        self.fields[key] = forms.Field(
            label=title_of(label),
            initial=text,
            required=False,
            help_text=help_text,
            widget=forms.TextInput if is_line else forms.Textarea({"rows": rows}),
        )
        return key

    def folded_boxes(self) -> list[forms.BoundField]:
        """Those of the fields that neither the dataset nor this case uses."""
        used = [*self.dataset.columns, *(["messages"] if self.dataset.chats else [])]
        unused = (name for name in _FOLDED_WHILE_BLANK if name not in used)
        groups = ([self[key] for key in self._boxes.get(name, [])] for name in unused)
        return [box for group in groups if not any(each.value() for each in group) for box in group]

    def shown_boxes(self) -> list[forms.BoundField]:
        folded = self.folded_boxes()
        return [box for box in self.visible_fields() if box not in folded]

    def _is_edited(self, key: str) -> bool:
        return key in self.data and _typed(self.data[key]) != _typed(self.fields[key].initial)

    def _text(self, key: str) -> str:
        """A browser changes line ends, so a box that was left alone gives what it was given."""
        return _typed(self.data[key]) if self._is_edited(key) else str(self.fields[key].initial)

    def changes(self) -> Values:
        changes: Values = {}
        for name, keys in self._boxes.items():
            if any(map(self._is_edited, keys)):
                texts = list(map(self._text, keys))
                is_list = _items(name, self.was[name]) is not None
                changes[name] = [text for text in texts if text.strip()] if is_list else texts[0]
        if turns := {
            at: self._text(key) for key, at in self._turns.items() if self._is_edited(key)
        }:
            if "messages" in changes:
                raise InputError(_("Change either the turns or the messages' JSON, not both."))
            changes["messages"] = [
                message | {"content": turns[at]} if at in turns else message
                for at, message in enumerate(self.was["messages"])
            ]
        return changes

    def remade(self, now: Values) -> "CaseForm":
        """What was typed, on top of the case as it is now."""
        changes = self.changes()
        form = CaseForm(self.dataset, now)
        for name, value in changes.items():
            if name not in form._boxes:
                form.was[name] = ""
                form._boxes[name] = [form._add(name, "")]
            keys = form._boxes[name]
            if len(keys) > 1 and isinstance(value, list):
                # The boxes are made again from `was`, which has room for one more item.
                value = [*value[: len(keys) - 1], "\n\n".join(value[len(keys) - 1 :])]
                form.initial.update(zip_longest(keys, value, fillvalue=""))
            else:
                form.initial[keys[0]] = _text(name, value)
        form.initial["was"] = json_text(form.was)
        return form


def _items(name: str, value: Any) -> list[str] | None:
    """The passages or scripted turns that each get a box."""
    if name == "user_turns":
        value = structure(value) if value else []
    is_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return value if is_texts and name in ("context", "user_turns") else None


def _text(name: str, value: Any) -> str:
    if name == "messages" and isinstance(value, list):
        return "[\n" + ",\n".join(map(json_text, value)) + "\n]"
    if name == "tags" and isinstance(value, list):
        return ", ".join(map(as_text, value))
    if name == "labels" and isinstance(value, dict):
        return ", ".join(f"{metric}={label}" for metric, label in value.items())
    return as_text(value)


def shown_value(name: str, value: Any) -> str:
    is_passages = name == "context" and isinstance(value, list)
    return "\n\n".join(value) if is_passages else _text(name, value)


def _typed(text: str) -> str:
    return well_formed(text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def title_of(name: str) -> str:
    return str(FIELD_TITLES.get(name, name))


def _help(name: str) -> str:
    return {
        "id": _("Leave it blank to derive one from the input."),
        "messages": _("The whole chat as a JSON list, with its tool calls."),
        "tags": _("Separated by commas."),
        "labels": _("Such as accuracy=FAIL, tone=PASS."),
    }.get(name, "")
