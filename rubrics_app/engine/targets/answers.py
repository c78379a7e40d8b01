"""What comes back from a target."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ..case import HIDDEN_REASONING, TARGET_ERROR, squash
from ..checks.json_text import Location, spelled
from ..functions import without_keys
from ..judging.verdict import StorableMessage
from ..stored_messages import MessageError, stored_message
from ..turns import Message, Turn, is_chat, read_call, read_turns, unknown_last_roles
from ..values import as_text, structure
from .faults import is_cut_short, is_error

FIGURES = ("latency_ms", "prompt_tokens", "completion_tokens", "cost")
ANSWER_COLUMNS = ("output", "tool_calls", TARGET_ERROR, HIDDEN_REASONING, *FIGURES)
FAILURES_TO_STOP = 5
"""In a row, of a target that has never answered or can no longer be reached."""
_LARGEST_FIGURE = 1e9
_LONGEST_REASON = 300
_UNIT = re.compile(r"^[$€£¥₩]|(ms|[$€£¥₩원])$|\s")
_WRITTEN_WITH = {
    ".": re.compile(r"\+?([1-9]\d{0,2}(,\d{3})+|\d+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"\+?([1-9]\d{0,2}(\.\d{3})+|\d+|(?=,\d))(,\d*)?([eE][-+]?\d+)?"),
}


class TargetFailed(MessageError):
    """This case gets no answer. The message is the cause."""


class Exchange(BaseModel):
    """One call, as text for a person to read, with the key hidden."""

    model_config = ConfigDict(defer_build=True)

    request: str
    reply: str = ""


class Answer(BaseModel):
    """The reply to one call or, from `TargetClient.answer`, to all of a case's turns."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    error: StorableMessage = ""
    """Why there is no answer. Nothing else counts then."""
    output: str = ""
    context: list[str] | None = None
    """None where the target does not report it, like `tool_calls`."""
    tool_calls: list[dict[str, Any]] | None = None
    messages: list[Message] = []
    """All that was said after the case's own messages, where that is more than the output."""
    latency_ms: float | None = Field(None, ge=0, le=_LARGEST_FIGURE)
    prompt_tokens: int | None = Field(None, ge=0, le=_LARGEST_FIGURE)
    completion_tokens: int | None = Field(None, ge=0, le=_LARGEST_FIGURE)
    cost: float | None = Field(None, ge=0, le=_LARGEST_FIGURE)
    exchanges: list[Exchange] = []
    unread_call: str = Field("", exclude=True)
    """The place of a tool call in the reply, where no path or key says that calls are."""

    @classmethod
    def failed(cls, cause: str) -> "Answer":
        return cls.model_construct(error=cause)

    @property
    def is_blank(self) -> bool:
        turns = (turn for turn in read_turns(self.as_messages()) if turn.role == "assistant")
        return not any(turn.text.strip() or turn.tool_calls for turn in turns)

    def as_messages(self) -> list[Message]:
        calls = {"tool_calls": self.tool_calls} if self.tool_calls else {}
        return self.messages or [{"role": "assistant", "content": self.output, **calls}]


@dataclass
class TargetHealth:
    """What a run has seen of its target, and whether to give it up."""

    has_answered: bool = False
    failures: int = 0
    last_error: str = ""

    def note(self, answer: Answer, is_retry: bool = False) -> None:
        if answer.error:
            # A case that failed before may be at fault itself, and must not stop every resume.
            self.failures += not is_retry
            self.last_error = answer.error
        else:
            self.has_answered = True

    def failures_in_a_row(self, undelivered: int) -> int:
        """Once it has answered, only a target that cannot be reached is given up."""
        return undelivered if self.has_answered else self.failures


def reply_text(content: bytearray, encoding: str, is_answer: bool) -> str:
    """An answer is read strictly, since no check would find a word in garbled text."""
    try:
        return content.decode(encoding, "strict" if is_answer else "replace").lstrip("\ufeff")
    except (UnicodeError, LookupError):
        raise TargetFailed(stored_message("target_not_text", encoding=encoding[:40])) from None


def is_name_for_calls(name: str) -> bool:
    """Such as `toolCalls` or `function_call`. Calls that go unread would pass for none."""
    return bool(re.fullmatch("(tool|function)s?call(s|ed)?", squash(name)))


def is_empty_json(reply: str) -> bool:
    """What a server, or `jq`, gives when it has no answer. As text, it would break no rule."""
    return reply.strip() in ("null", '""', "{}", "[]")


def answer_from(given: Any, sent: Sequence[Message] = ()) -> Answer:
    """From text, or from an object with `output` or `messages`. `sent` is the chat it answers."""
    if isinstance(given, str):
        return Answer(output=given)
    if not isinstance(given, dict):
        raise TargetFailed(stored_message("target_no_output"))
    if is_error(given):
        reason = without_keys(as_text(given.get("error") or given.get("output")))[:_LONGEST_REASON]
        raise TargetFailed(stored_message("target_reported", reason=reason))
    if is_cut_short(given):
        raise TargetFailed(stored_message("target_cut_short"))
    named = (
        given[key] for key in ("tool_calls", *filter(is_name_for_calls, given)) if key in given
    )
    calls = next((_calls(each) for each in named if each is not None), None)
    answer = Answer(output=as_text(given.get("output")), tool_calls=calls)
    if given.get("messages"):
        _take_messages(answer, given["messages"], sent)
    elif given.get("output") is None and not calls:
        raise TargetFailed(stored_message("target_no_output"))
    elif not calls:
        others = {key: given[key] for key in given if key not in ("output", "context")}
        answer.unread_call = next(map(spelled, places_of_calls(others)), "")
    if given.get("context") is not None:
        answer.context = [as_text(each) for each in _listed(given["context"]) if each is not None]
    for name in FIGURES[1:]:
        if (amount := amount_in(given.get(name))) is not None:
            setattr(answer, name, amount if name == "cost" else round(amount))
    return answer


def places_of_calls(value: Any, place: Location = ()) -> Iterator[Location]:
    """Those in a list of messages are left out, since they may be of earlier turns."""
    if isinstance(value, dict):
        if "name" in value and value.keys() & {"arguments", "args", "params"}:
            yield place
        for key, member in value.items():
            yield from places_of_calls(member, (*place, key))
    elif isinstance(value, list) and not is_chat(value):
        for index, member in enumerate(value):
            yield from places_of_calls(member, (*place, index))


def _take_messages(answer: Answer, messages: Any, sent: Sequence[Message]) -> None:
    """A target may give the whole chat back. Only what follows the question is new."""
    if not isinstance(messages, list) or not is_chat(messages):
        raise TargetFailed(stored_message("target_bad_messages"))
    turns = read_turns(messages)
    new = [turn for turn in turns[_start_of_answer(turns, sent) :] if turn.role != "system"]
    replies = [turn for turn in new if turn.role == "assistant"]
    # Here, a user's turn is the agent's prompt to itself. Kept, it would pass for the question.
    answer.messages = [each for turn in new for each in messages_of(turn) if each["role"] != "user"]
    if answer.output and not (replies and replies[-1].text == answer.output):
        answer.messages.append({"role": "assistant", "content": answer.output})
    elif not replies:
        raise TargetFailed(stored_message("target_no_reply"))
    elif roles := unknown_last_roles(new):
        raise TargetFailed(stored_message("target_unknown_role", role=roles[0][:40]))
    else:
        answer.output = replies[-1].text
    # Later, these could not be told from the same calls in the chat's earlier turns.
    if answer.tool_calls and not any(turn.tool_calls for turn in new):
        last = next(each for each in answer.messages[::-1] if each["role"] == "assistant")
        last["tool_calls"] = answer.tool_calls


def _start_of_answer(turns: Sequence[Turn], sent: Sequence[Message]) -> int:
    """An agent may prompt itself in the user's role, so the last such turn need not be ours."""
    questions = [each["content"].strip() for each in sent if each["role"] == "user"]
    asked = [index for index, turn in enumerate(turns) if turn.role == "user"]
    if same := [index for index in asked if turns[index].text.strip() in questions[-1:]]:
        return same[-1] + 1
    if not asked or (turns[0].role == "assistant" and turns[-1].role != "user"):
        return 0  # It gave only its own turns.
    # It reworded the question, so only the count tells which turn that is.
    return asked[: len(questions) or None][-1] + 1


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _calls(given: Any) -> list[dict[str, Any]]:
    """Calls may come as the text of their JSON, which is no tool's name."""
    read = (call for each in _listed(given) for call in _listed(structure(each)))
    calls = [each if isinstance(each, dict) else {"name": each} for each in read]
    if not all(read_call(call).name for call in calls):
        raise TargetFailed(stored_message("target_bad_calls"))
    return calls


def amount_in(value: Any, mark: str = ".") -> float | None:
    """A figure as a program or a spreadsheet writes it, such as 0.002, $0.002 or 1.250,5 ms.

    `mark` is the decimal mark of one that can be read both ways, such as 12.000.
    """
    text = _without_unit(value)
    if not (marks := decimal_marks(text)):
        return None
    is_comma = mark == "," if len(marks) > 1 else marks == ","
    amount = float(text.replace(".", "").replace(",", ".") if is_comma else text.replace(",", ""))
    return amount if amount <= _LARGEST_FIGURE else None


def decimal_marks(value: Any) -> str:
    """Those with which it is a figure: both for 12.000, and a comma alone for 1.250,5."""
    text = _without_unit(value)
    return "".join(mark for mark, written in _WRITTEN_WITH.items() if written.fullmatch(text))


def amounts_in(column: Sequence[str]) -> list[float | None]:
    """The cells that can be read only one way show how to read the rest."""
    marks = set(map(decimal_marks, column))
    mark = "," if "," in marks and "." not in marks else "."
    return [amount_in(cell, mark) for cell in column]


def _without_unit(value: Any) -> str:
    return _UNIT.sub("", as_text(value).strip())


def messages_of(turn: Turn) -> list[Message]:
    """In the form of OpenAI's chat API, where each tool result is a message."""
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": as_text(call.arguments)},
        }
        for call in turn.tool_calls
    ]
    results = [
        {"role": "tool", "tool_call_id": each.call_id, "name": each.name, "content": each.content}
        for each in turn.tool_results
    ]
    said = {"role": turn.role, "content": turn.text} | ({"tool_calls": calls} if calls else {})
    return [said, *results] if calls or turn.text or not results else results
