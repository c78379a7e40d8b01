"""With --server, a target's file is asked from this machine, and its answers are sent on."""

import asyncio
import json
import os
from collections.abc import Iterator
from typing import Any

import click

from rubrics_app.engine.case import Case
from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import clean_key
from rubrics_app.engine.targets.answers import FAILURES_TO_STOP, Answer, TargetHealth
from rubrics_app.engine.targets.client import TargetClient
from rubrics_app.engine.targets.model import Target
from rubrics_app.engine.turns import Chat
from runs_app.reports.plain_text import inert

from .output import Show, progress
from .remote import Server


def own_key(target: Target) -> str:
    key = clean_key(os.environ.get(target.api_key_env, "")) if target.api_key_env else ""
    if target.api_key_env and not key:
        name = target.api_key_env
        raise InputError(f"The variable {name}, which should hold the target's key, is not set.")
    return key


def send_answers(server: Server, run: dict[str, Any], target: Target) -> bool:
    """To all that the run lacks. False if the target was given up."""
    with progress("Asking the target") as show:
        return asyncio.run(_Answering(server, run, target, show).ask_all())


class _Answering:
    def __init__(self, server: Server, run: dict[str, Any], target: Target, show: Show) -> None:
        self._server, self._path, self._show = server, f"runs/{run['id']}/", show
        self._client = TargetClient(target, own_key(target))
        self._size, self._done = run["dataset"]["cases"], 0
        self._asking: dict[asyncio.Task[Answer], int] = {}
        self._health = TargetHealth()

    async def ask_all(self) -> bool:
        questions = self._questions()
        async with self._client as client:
            while question := await asyncio.to_thread(next, questions, None):
                # Failures come back sooner than answers, so the calls in flight have the last word.
                while self._asking and (self._is_down or self._is_full):
                    await self._send_some()
                if self._is_down:
                    cause = inert(self._health.last_error)
                    click.echo(f"The target fails every call. {cause}", err=True)
                    return False
                position, case = question
                self._asking[asyncio.create_task(client.answer(case))] = position
            while self._asking:
                await self._send_some()
        return True

    @property
    def _is_full(self) -> bool:
        """A call keeps its place until its answer is stored, so a crash repeats no others."""
        return len(self._asking) >= self._client.target.concurrency

    @property
    def _is_down(self) -> bool:
        return self._health.failures_in_a_row(self._client.undelivered) >= FAILURES_TO_STOP

    def _questions(self) -> Iterator[tuple[int, Case]]:
        cursor = 0
        while cursor is not None:
            page = self._server.post(
                self._path + "questions/",
                json={"cursor": cursor, "target": self._client.target.name},
            )
            self._client.json_columns = page["json_columns"]
            self._client.columns = page["columns"]
            self._client.must_read_calls = page["must_read_calls"]
            for each in page["results"]:
                turns = Chat(json.dumps(each["messages"])) if each["messages"] else ()
                case = Case(each["id"], each["fields"], tuple(each["tags"]), messages=turns)
                yield each["position"], case
            cursor = page["cursor"]

    async def _send_some(self) -> None:
        ended, _rest = await asyncio.wait(self._asking, return_when=asyncio.FIRST_COMPLETED)
        answers = {self._asking.pop(task): task.result() for task in ended}
        for answer in answers.values():
            self._health.note(answer)
        data = {at: answer.model_dump() for at, answer in answers.items()}
        body = json.dumps({"answers": data})
        headers = {"Content-Type": "application/json"}
        await asyncio.to_thread(
            self._server.post, self._path + "answers/", content=body, headers=headers
        )
        self._done += len(answers)
        self._show(self._done, self._size)
