"""Gets a target's answer to a case, one turn after another under one session."""

import uuid
from collections.abc import Collection
from typing import Self

from ..case import Case
from ..errors import InputError
from ..llm.responses import Scrubber
from ..llm.throttle import Throttle
from ..stored_messages import joined, message_of, stored_message
from ..turns import read_turns
from .answers import FIGURES, Answer, Exchange, TargetFailed, messages_of
from .http import HttpTarget, NotDelivered
from .model import Target
from .programs import CommandTarget, PythonTarget
from .questions import TargetQuestion, opening_messages, question_of, user_turns


class TargetClient:
    def __init__(
        self,
        target: Target,
        key: str = "",
        json_columns: Collection[str] = (),
        columns: Collection[str] = (),
        must_read_calls: bool = False,
    ) -> None:
        self.target = target
        self.json_columns, self.columns = json_columns, columns
        self.must_read_calls = must_read_calls
        self.throttle = Throttle(target.concurrency, None)
        """For whoever asks many cases: each holds one slot."""
        self.undelivered = 0
        """How many cases in a row have not reached the target."""
        self._key, self._scrubber = key, Scrubber([key])
        self._connection: HttpTarget | CommandTarget | PythonTarget | None = None
        self._failure_to_open = ""

    async def __aenter__(self) -> Self:
        try:
            if self.target.command:
                self._connection = CommandTarget(self.target)
            elif self.target.python:
                self._connection = PythonTarget(self.target)
            else:
                self._connection = HttpTarget(self.target, self._key, self._scrubber, self.throttle)
        except TargetFailed as error:
            self._failure_to_open = message_of(error)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        if isinstance(self._connection, HttpTarget | PythonTarget):
            await self._connection.close()

    async def answer(self, case: Case, keeps_exchanges: bool = False) -> Answer:
        """A failure comes back as the answer's `error`."""
        log: list[Exchange] | None = [] if keeps_exchanges else None
        try:
            answer = await self._converse(question_of(case), log)
            self.undelivered = 0
        except (TargetFailed, InputError) as error:
            self.undelivered = self.undelivered + 1 if isinstance(error, NotDelivered) else 0
            answer = Answer.failed(message_of(error))
        answer.exchanges = log or []
        return answer

    async def _converse(self, case: Case, log: list[Exchange] | None) -> Answer:
        opening = opening_messages(self.target, case)
        question = TargetQuestion(case, opening, uuid.uuid4().hex, self.json_columns, self.columns)
        if not (script := user_turns(case)):
            return await self._call(question, log)
        whole = Answer()
        for number, text in enumerate(script, 1):
            asked = {"role": "user", "content": text}
            question.messages = [*question.messages, asked]
            try:
                reply = await self._call(question, log)
                # Only a last reply is scored as blank. An earlier one would leave no trace.
                if number < len(script) and reply.is_blank:
                    raise TargetFailed(stored_message("target_said_nothing"))
            except TargetFailed as error:
                turn = stored_message("target_turn", number=number)
                raise type(error)(joined(turn, message_of(error))) from None
            said = [each for turn in read_turns(reply.as_messages()) for each in messages_of(turn)]
            question.messages = [*question.messages, *said]
            whole.messages += [asked, *said]
            whole.output = reply.output
            if reply.context is not None:  # Each reply is held to the case's one context.
                whole.context = list(dict.fromkeys([*(whole.context or ()), *reply.context]))
            if reply.tool_calls is not None:
                whole.tool_calls = (whole.tool_calls or []) + reply.tool_calls
            for name in FIGURES:
                if (amount := getattr(reply, name)) is not None:
                    setattr(whole, name, (getattr(whole, name) or 0) + amount)
        return whole

    async def _call(self, question: TargetQuestion, log: list[Exchange] | None) -> Answer:
        if self._connection is None:
            raise NotDelivered(self._failure_to_open)
        try:
            answer = await self._connection.call(question, log)
        except RecursionError:
            raise TargetFailed(stored_message("target_too_deep")) from None
        if self.must_read_calls and answer.unread_call:
            raise TargetFailed(stored_message("target_unread_call", place=answer.unread_call))
        # A stream may have split the key between its events.
        answer.output = self._scrubber.reply(answer.output, question.messages)
        return answer


async def try_target(target: Target, key: str, case: Case) -> Answer:
    """One answer, with its requests and replies."""
    async with TargetClient(target, key) as client:
        return await client.answer(case, keeps_exchanges=True)
