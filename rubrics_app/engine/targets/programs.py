"""Calls a `command` or `python` target, on this machine."""

import asyncio
import copy
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from ..functions import (
    awaited_answer,
    described,
    in_thread,
    load_function,
    whole_answer,
    without_keys,
)
from ..llm.responses import Scrubber, parse
from ..llm.transport import LARGEST_BODY
from ..stored_messages import joined, stored_message
from ..values import json_text
from .answers import Answer, Exchange, TargetFailed, answer_from, is_empty_json, reply_text
from .model import Target
from .questions import TargetQuestion

_ANSWER_KEYS = {"output", "messages", "tool_calls"}
_OPENS_AN_ANSWER = re.compile(rf"""\s*\{{\s*["']({"|".join(_ANSWER_KEYS)})["']\s*:""")
_SAID_ON_FAILING = 350
_SECONDS_FOR_THE_CAUSE = 5
_ERRORS_KEPT = 16_000  # More than is shown, so that the cut does not halve a key.


def _one_line(text: str) -> str:
    return Scrubber(()).error(without_keys(text)[-_SAID_ON_FAILING:])


class _Output(asyncio.SubprocessProtocol):
    """Collects what a command prints. A stream's reader would wait for its children too."""

    def __init__(self) -> None:
        self.printed, self.errors = bytearray(), b""
        self.exited = asyncio.Event()
        self.printed_all, self.said_all_errors = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.errors = (self.errors + data)[-_ERRORS_KEPT:]
        elif len(self.printed) <= LARGEST_BODY:
            self.printed += data
        else:
            self.exited.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.printed_all.set()
        elif fd == 2:
            self.said_all_errors.set()

    def process_exited(self) -> None:
        self.exited.set()


class CommandTarget:
    def __init__(self, target: Target) -> None:
        self._command, self._timeout = target.command or [], target.timeout
        self._folder = target.folder or None

    async def call(self, question: TargetQuestion, log: list[Exchange] | None) -> Answer:
        sent, began = json_text(question.as_data()) + "\n", monotonic()
        if log is not None:
            log.append(Exchange(request=f"{shlex.join(self._command)}\n\n{sent}"))
        code, output = await self._run(sent.encode())
        if len(output.printed) > LARGEST_BODY:
            raise TargetFailed(stored_message("reply_too_large", limit=LARGEST_BODY))
        text = reply_text(output.printed, "utf-8", is_answer=not code).rstrip("\r\n")
        if log is not None:
            log[-1].reply = text
        if code or not text.strip() or is_empty_json(text):
            cause = stored_message("target_exited" if code else "target_said_nothing", status=code)
            raise TargetFailed(joined(cause, _one_line(output.errors.decode(errors="replace"))))
        given = parse(text.encode())
        if given is None and _has_an_answer_among_logs(text):
            raise TargetFailed(stored_message("target_printed_more"))
        if given is None and _OPENS_AN_ANSWER.match(text):
            raise TargetFailed(joined(stored_message("target_not_json"), _one_line(text)))
        answer = answer_from(given if isinstance(given, dict) else text, question.messages)
        answer.latency_ms = (monotonic() - began) * 1000
        return answer

    async def _run(self, sent: bytes) -> tuple[int, _Output]:
        try:
            process, output = await asyncio.get_running_loop().subprocess_exec(
                _Output, *self._command, cwd=self._folder, start_new_session=True
            )
        except OSError as error:
            reason = f"{self._command[0]}: {error.strerror}"
            raise TargetFailed(stored_message("target_not_started", reason=reason)) from None
        try:
            async with asyncio.timeout(self._timeout):
                standard_input: Any = process.get_pipe_transport(0)
                with suppress(OSError, RuntimeError):  # It may have ended without reading.
                    standard_input.write(sent)
                    standard_input.close()
                await output.exited.wait()
                _end_with_children(process.get_pid())
                await output.printed_all.wait()
            if process.get_returncode() or not output.printed.strip():
                with suppress(TimeoutError):  # A daemon that it started may keep the pipe open.
                    await asyncio.wait_for(output.said_all_errors.wait(), _SECONDS_FOR_THE_CAUSE)
        except TimeoutError:
            raise TargetFailed(stored_message("timed_out", seconds=self._timeout)) from None
        finally:
            if not output.exited.is_set():
                _end_with_children(process.get_pid())
            code = process.get_returncode()
            process.close()
        return code or 0, output


def _has_an_answer_among_logs(text: str) -> bool:
    """Read as text, its calls would pass for none. An example in a code fence is at neither end."""
    ends = (text.partition("\n")[0], text[text.rfind("\n{") + 1 :])
    objects = (parse(each.encode()) for each in ends)
    return any(isinstance(each, dict) and each.keys() & _ANSWER_KEYS for each in objects)


def _end_with_children(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _function_of(target: Target) -> Callable[..., Any]:
    if function := target.function:
        return function
    if target.callable_id:
        raise TargetFailed(stored_message("target_function_gone"))
    try:
        return load_function(target.python or "", Path(target.folder))
    except (Exception, SystemExit) as error:
        reason = f"{target.python}: {described(error)}"
        raise TargetFailed(stored_message("target_not_started", reason=reason)) from None


def _raised(error: BaseException, case: dict[str, Any]) -> TargetFailed:
    """A first function often takes the case for its text, or a column for its name in the file."""
    cause = stored_message("target_raised", reason=(reason := described(error)))
    if reason.startswith("KeyError") or re.match(r"(Attribute|Type)Error.*\bdict\b", reason):
        cause = joined(cause, stored_message("target_is_given", names=", ".join(case)[:300]))
    return TargetFailed(cause)


class PythonTarget:
    def __init__(self, target: Target) -> None:
        self._function, self._timeout = _function_of(target), target.timeout
        self._name = target.python
        # Its own loop, so that a coroutine that blocks holds up neither leases nor judges.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    async def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def call(self, question: TargetQuestion, log: list[Exchange] | None) -> Answer:
        case = copy.deepcopy(question.as_data())
        if log is not None:
            log.append(Exchange(request=f"{self._name}\n\n{json_text(case)}"))
        called = asyncio.run_coroutine_threadsafe(self._timed(case), self._loop)
        try:
            given, milliseconds = await asyncio.wait_for(asyncio.wrap_future(called), self._timeout)
        except TimeoutError:
            raise TargetFailed(stored_message("timed_out", seconds=self._timeout)) from None
        text = json_text(given)
        if log is not None:
            log[-1].reply = text
        read = parse(text.encode(errors="replace")) if isinstance(given, dict) else given
        answer = answer_from(read, question.messages)
        answer.latency_ms = milliseconds
        return answer

    def _called(self, case: dict[str, Any]) -> Any:
        try:
            return whole_answer(self._function(case))
        except (Exception, SystemExit) as error:
            raise _raised(error, case) from None

    async def _timed(self, case: dict[str, Any]) -> tuple[Any, float]:
        began = monotonic()
        given = await asyncio.wrap_future(in_thread(partial(self._called, case)))
        try:
            given = await awaited_answer(given)
        except (Exception, SystemExit) as error:
            raise _raised(error, case) from None
        return given, (monotonic() - began) * 1000
