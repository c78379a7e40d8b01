"""What a target is sent for a case."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..case import Case, squash
from ..errors import InputError
from ..translation import gettext as _
from ..turns import Message, Turn, is_chat, read_turns
from ..values import JSON, as_text, is_json, json_text, structure
from .answers import (
    ANSWER_COLUMNS,
    messages_of,
)

if TYPE_CHECKING:
    from .model import Target


PLACEHOLDER = re.compile(r"\{\{\s*([^{}\s][^{}]*?)\s*\}\}")
ALWAYS_FILLED = ("id", "input", "messages", "session", "tags")
_OF_AN_ANSWER = {squash(name) for name in ANSWER_COLUMNS}


def user_turns(case: Case) -> list[str]:
    """The messages that a target is sent one after another. Plain text is one message."""
    if case.is_blank("user_turns"):
        return []
    given = structure(case.text("user_turns"))
    turns = [_user_turn(each) for each in (given if isinstance(given, list) else [given])]
    is_broken = isinstance(given, str) and given.lstrip().startswith(('["', "['", "[{", "[“"))
    if is_broken or not all(map(str.strip, turns)):
        message = _(
            "“user_turns” must be a list of the user's messages, none of them blank, "
            'such as ["Hi", "Where is my order?"].'
        )
        raise InputError(message)
    return turns


def _user_turn(given: Any) -> str:
    if is_chat([given]):
        [turn] = read_turns([given])
        return turn.text if turn.role == "user" else ""
    return "" if isinstance(given, list | dict) else as_text(given)


def question_of(case: Case) -> Case:
    """The case without an earlier answer, and without all that describes that answer."""
    fields = {name: text for name, text in case.fields.items() if squash(name) not in _OF_AN_ANSWER}
    turns = [turn for turn in case.messages if turn.role]
    asked = [index for index, turn in enumerate(turns) if turn.role == "user"]
    said, text = [turns[index].text for index in asked], case.text("input")
    if script := user_turns(case):
        if "output" in case.fields and said[-len(script) :] == script:
            turns = turns[: asked[-len(script)]]
    elif turns and text and not any(_is_in(text, turns[index]) for index in asked[-1:]):
        if turns[-1].role != "user" and not text.startswith(f"{turns[0].speaker}: "):
            turns += read_turns([{"role": "user", "content": text}])  # The rest is its history.
    elif asked and turns[-1].role == "assistant":
        turns = turns[: asked[-1] + 1]
    return Case(case.id, fields, case.tags, model=case.model, messages=turns)


def _is_in(text: str, turn: Turn) -> bool:
    """Whether an input is this turn, or a transcript that holds it."""
    return text in (turn.text, turn.written) or f"{turn.speaker}: {turn.written}" in text


def opening_messages(target: "Target", case: Case) -> list[Message]:
    """The chat before any scripted turn. A `chat` target's system prompt replaces the case's."""
    messages = [message for turn in case.messages for message in messages_of(turn)]
    own = [message for message in messages if message["role"] == "system"]
    if not messages and not user_turns(case):
        messages = [{"role": "user", "content": case.text("input")}]
    system = "" if own else case.text("system")
    if target.chat and target.chat.system:
        system = TargetQuestion(case, messages, "").fill_text(target.chat.system)
        messages = [message for message in messages if message not in own]
    return [{"role": "system", "content": system}, *messages] if system else messages


@dataclass
class TargetQuestion:
    """One call's worth of a case: the chat so far, which ends in what is to be answered."""

    case: Case
    messages: list[Message]
    session: str
    json_columns: Collection[str] = ()
    """Those whose stored text spells what the file had as a number, boolean, list or object."""
    columns: Collection[str] = ()
    """Of all the cases. A case holds only those that it fills."""

    def value(self, name: str) -> Any:
        match name:
            case "input":
                asked = (each["content"] for each in self.messages[::-1] if each["role"] == "user")
                return next(asked, "")
            case "messages":
                return self.messages
            case "session":
                return self.session
            case "id":
                return self.case.id
            case "tags":
                return list(self.case.tags)
        return self.case.fields.get(name) or self.case.text(name)

    def as_data(self) -> dict[str, Any]:
        """What a command or a function is given."""
        blank = {name: "" for name in self.columns if squash(name) not in _OF_AN_ANSWER}
        fields = blank | self.case.fields
        typed = (name for name in self.json_columns if squash(name) not in _OF_AN_ANSWER)
        return fields | {name: self._typed(name, json.loads) for name in (*typed, *ALWAYS_FILLED)}

    def fill(self, template: Any) -> Any:
        """In one pass over JSON values, so that nothing in a case is read as a placeholder."""
        if isinstance(template, dict):
            return {key: self.fill(each) for key, each in template.items()}
        if isinstance(template, list):
            return list(map(self.fill, template))
        if not isinstance(template, str):
            return template
        whole = PLACEHOLDER.fullmatch(template)
        return self._typed(whole[1]) if whole else self.fill_text(template)

    def _typed(self, name: str, decode: Callable[[str], Any] = JSON.decode) -> Any:
        value = self.value(name)
        if name in ALWAYS_FILLED or squash(name) not in map(squash, self.json_columns):
            return value
        return decode(value) if is_json(value) else value or None

    def fill_text(self, template: str, escape: Callable[[str], str] = str) -> str:
        return PLACEHOLDER.sub(lambda found: escape(self._text(found[1])), template)

    def _text(self, name: str) -> str:
        value = self.value(name)
        if isinstance(value, str):
            return value
        return self.case.text(name) if name == "context" else json_text(value)
