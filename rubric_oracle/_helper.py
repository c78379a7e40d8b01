"""The caller's side of the helper process, which keeps our Django and SDK out of the caller's.

The two exchange lines of JSON. The helper's side is `oracle_site/python_helper.py`.
"""

import asyncio
import atexit
import contextvars
import inspect
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.functions import Modules, awaited_answer, call_within, load_function

# Where a rubric or a target names a function, a callable may stand.
_NAME_A_FUNCTION = ("ref", "python")
_START = "import sys; sys.path[:] = sys.argv[1:]; import oracle_site.python_helper as h; h.main()"
SECONDS_TO_STOP = 5

_idle: list["Helper"] = []
_lock = threading.Lock()
_modules: Modules = {}


def as_json(value: Any) -> bytes:
    return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> Any:
    """For paths, dates, NumPy's values, and pydantic's models such as an SDK's messages."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if type(value).__module__ in ("decimal", "uuid"):
        return str(value)
    raise TypeError(f"A value of type {type(value).__name__} cannot be given as text or JSON.")


class Calls:
    """The caller's functions that one evaluation uses. They all run in the caller's process."""

    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}
        self._load = cache(lambda reference, folder: load_function(reference, folder, _modules))
        self._loading = threading.Lock()
        self._context = contextvars.copy_context()
        self.loop: asyncio.AbstractEventLoop | None = None
        """The caller's own, if it is free to run coroutines."""

    def with_references(self, data: Any, key: str = "") -> Any:
        if callable(data) and key in _NAME_A_FUNCTION:
            name = re.sub(r"\W", "", getattr(data, "__name__", type(data).__name__))
            while self._functions.setdefault(f"<python>:{name}", data) is not data:
                name += "_"
            return f"<python>:{name}"
        if isinstance(data, Mapping):
            return {name: self.with_references(each, name) for name, each in data.items()}
        if isinstance(data, list | tuple):
            return [self.with_references(each) for each in data]
        return data

    def find(self, reference: str, folder: str) -> Callable[..., Any]:
        if reference not in self._functions:
            with self._loading:
                return self._load(reference, Path(folder))
        return self._functions[reference]

    def start(self, call: dict[str, Any], send: Callable[[bytes], None]) -> None:
        """One at a time, a function stays on the caller's thread, with its test's transaction."""
        if call["alone"] and not _has_running_loop():
            self._answer(call, send)
        else:
            run = self._context.copy().run
            threading.Thread(target=run, args=(self._answer, call, send), daemon=True).start()

    def _answer(self, call: dict[str, Any], send: Callable[[bytes], None]) -> None:
        try:
            function = self.find(call["reference"], call["folder"])
            case, seconds = call["case"], call["seconds"]
            value = None if case is None else call_within(function, case, seconds)
            if inspect.isawaitable(value) or inspect.isasyncgen(value):
                loop = self.loop or _spare_loop()
                awaited = asyncio.run_coroutine_threadsafe(_awaited(value), loop)
                try:
                    value = awaited.result(seconds)
                finally:
                    awaited.cancel()
            reply = as_json({"call": call["call"], "value": value})
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Such as sys.exit() or pytest.fail().
            raised = [type(error).__name__, str(error)]
            if self.loop is None and re.search("different (event )?loop", raised[1]):
                raised[1] = "It needs your own event loop. Use `await evaluate_async(...)`."
            reply = as_json({"call": call["call"], "raised": raised})
        send(reply)


async def _awaited(value: Any) -> Any:
    try:
        return await awaited_answer(value)
    except SystemExit as error:  # It would stop the loop.
        raise RuntimeError(f"It called sys.exit({error.code!r}).") from None


def _has_running_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False


@cache
def _spare_loop() -> asyncio.AbstractEventLoop:
    """It lasts, so that a client which a target keeps between evaluations goes on working."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


class Helper:
    def __init__(self, settings: dict[str, str]) -> None:
        self.settings = settings
        self._sending = threading.Lock()
        # With -P, the caller's folder shadows no module. The helper finds ours as the caller did.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, *_own_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is the caller's to handle.
        )

    def send(self, message: bytes) -> None:
        """To a helper that has ended, it is lost. Reading from it tells that."""
        assert self.process.stdin
        with self._sending, suppress(OSError, ValueError):
            self.process.stdin.write(message + b"\n")
            self.process.stdin.flush()

    def exchange(self, request: bytes, calls: Calls) -> dict[str, Any]:
        assert self.process.stdout
        self.send(request)
        shown = ""
        for line in self.process.stdout:
            if "call" in (message := json.loads(line)):
                calls.start(message, self.send)
            elif "progress" in message:
                _show(shown := message["progress"])
            else:
                _show(" " * len(shown))
                return message
        raise RuntimeError(f"Rubric Oracle's helper process ended with code {self.process.wait()}.")

    def stop(self) -> None:
        """It pauses its run, and ends."""
        assert self.process.stdin
        with self._sending, suppress(OSError):
            self.process.stdin.close()

    def close(self) -> None:
        assert self.process.stdout
        self.stop()
        self.process.stdout.close()
        try:
            self.process.wait(SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def _show(progress: str) -> None:
    """On one line that is written over, and only where a person is watching."""
    if progress and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        print(f"\r{progress}", end="\r" if progress.isspace() else "", file=sys.stderr, flush=True)


def _own_path() -> list[str]:
    """The caller's project goes last, lest its `secrets.py` or `email/` stand in for Python's."""
    path = [str(Path(each).absolute()) for each in sys.path]
    installed = [each for each in path if each.startswith((sys.prefix, sys.base_prefix))]
    return list(dict.fromkeys([*installed, str(Path(__file__).parent.parent), *path]))


def _take_helper() -> Helper:
    """Each evaluation under way has its own. Django reads its settings only once."""
    settings = {name: v for name, v in os.environ.items() if name.startswith("RUBRIC_ORACLE_")}
    with _lock:
        while _idle:
            helper = _idle.pop()
            if helper.settings == settings and helper.process.poll() is None:
                return helper
            helper.close()
    return Helper(settings)


def ask(request: bytes, calls: Calls, helper: Helper | None = None) -> Any:
    __tracebackhide__ = True
    helper = helper or _take_helper()
    try:
        reply = helper.exchange(request, calls)
    except BaseException:
        helper.close()
        raise
    if reply.get("ends"):
        helper.close()
    else:
        _idle.append(helper)
    if "refusal" in reply:
        raise InputError(reply["refusal"])
    if "fault" in reply:
        raise RuntimeError(reply["fault"])
    return reply["result"]


async def ask_async(request: bytes, calls: Calls) -> Any:
    calls.loop, helper = asyncio.get_running_loop(), _take_helper()
    try:
        return await asyncio.to_thread(ask, request, calls, helper)
    except asyncio.CancelledError:
        helper.stop()
        raise


@atexit.register
def _close_helpers() -> None:
    while _idle:
        _idle.pop().close()


def _forget_helpers() -> None:
    """A forked child starts its own. Its parent's would otherwise wait for it to end."""
    global _lock
    _lock = threading.Lock()
    _spare_loop.cache_clear()
    while _idle:
        _idle.pop().stop()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_helpers)
