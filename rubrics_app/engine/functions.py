"""The user's own Python functions. Only code that was started from their machine may load one."""

import atexit
import gc
import inspect
import os
import re
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache, reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from .digests import digest
from .errors import InputError
from .stored_messages import MessageError, message_of, stored_message

Function = Callable[..., Any]
Modules = dict[tuple[Path, bytes], ModuleType]
"""By file and content, so that a notebook runs a file as it was last saved."""

_HOLDS_A_KEY = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
_SHORTEST_KEY = 8
TIMEOUTS_TO_GIVE_UP = 3


class FunctionFailed(MessageError):
    @classmethod
    def of(cls, reference: str, error: BaseException) -> "FunctionFailed":
        reason = described(error).encode(errors="replace").decode()
        return cls(stored_message("function_failed", ref=reference, reason=reason))


def load_function(reference: str, folder: Path, modules: Modules | None = None) -> Function:
    """`FILE:NAME`. It runs the file, whose neighbours can be imported as if it were a script."""
    file, _colon, name = reference.rpartition(":")
    path, modules = (folder / file).resolve(), {} if modules is None else modules
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    saved = path, path.read_bytes()
    if saved not in modules:
        modules[saved] = _import(*saved)
    found: Any = reduce(getattr, name.split("."), modules[saved])
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    return found


def _import(path: Path, source: bytes) -> ModuleType:
    # The command skips Python's last collection, which is what closes the files left open here.
    atexit.unregister(gc.freeze)
    name = f"rubric_oracle_user_{digest(str(path))}"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    # Cached bytecode would miss an edit within the same second.
    exec(loader.source_to_code(source, str(path)), module.__dict__)
    return module


class _Interrupted(BaseException):
    """No Exception, or a function that retries on any would swallow it."""


def whole_answer(given: Any) -> Any:
    """A generator streams the pieces of a text, or gives spans."""
    if not inspect.isgenerator(given):
        return given
    pieces: list[Any] = list(given)
    return "".join(pieces) if pieces and all(isinstance(each, str) for each in pieces) else pieces


async def awaited_answer(given: Any) -> Any:
    if inspect.isasyncgen(given):
        pieces = [piece async for piece in given]
        return whole_answer(piece for piece in pieces)
    return await given if inspect.isawaitable(given) else given


def call_within(function: Function, case: Any, seconds: float) -> Any:
    """Raises TimeoutError if the function takes longer.

    Only a signal can interrupt it, and only on the main thread. Elsewhere it gets a thread of its
    own, which is left behind.
    """

    def call() -> Any:
        return whole_answer(function(case))

    if sys.platform != "win32" and threading.current_thread() is threading.main_thread():
        with suppress(_Interrupted), _alarm(seconds):
            return call()
    elif wait([future := in_thread(call)], seconds).done:
        return future.result()
    raise TimeoutError(stored_message("timed_out", seconds=seconds))


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """It rings each second from then on. One that was set before, as by pytest, is set again."""

    def interrupt(_number: int, _frame: object) -> None:
        raise _Interrupted

    handler, began = signal.signal(signal.SIGALRM, interrupt), time.monotonic()
    earlier, interval = signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        if earlier:
            left = max(0.001, began + earlier - time.monotonic())
            signal.setitimer(signal.ITIMER_REAL, left, interval)


def in_thread(call: Callable[[], Any]) -> Future[Any]:
    """Nothing can end a thread, and an executor's hung one would keep the process from exiting."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=[settle], daemon=True).start()
    return future


@dataclass
class _Functions:
    find: Callable[[str], Function]
    call: Callable[[Function, Any, float], Any]
    timeouts_in_a_row: Counter[str] = field(default_factory=Counter)


_allowed: ContextVar[_Functions | None] = ContextVar("functions", default=None)


@contextmanager
def functions_from(
    source: Path | Callable[[str], Function],
    call: Callable[[Function, Any, float], Any] = call_within,
) -> Iterator[None]:
    """Inside this, a rubric may have `function` checks. No server ever enters it.

    `source` is the rubric's folder, or whatever else finds a function by its reference.
    """
    modules: Modules = {}

    def find(reference: str) -> Function:
        return source(reference) if callable(source) else load_function(reference, source, modules)

    token = _allowed.set(_Functions(cache(find), call))
    try:
        yield
    finally:
        _allowed.reset(token)


def functions_are_allowed() -> bool:
    return _allowed.get() is not None


def find_function(reference: str) -> Function:
    if (allowed := _allowed.get()) is None:
        raise InputError(stored_message("function_not_local"))
    try:
        return allowed.find(reference)
    except (Exception, SystemExit) as error:
        message = stored_message("function_not_loaded", ref=reference, reason=described(error))
        raise InputError(message) from error


def call_function(reference: str, case: dict[str, Any], seconds: float) -> Any:
    """Raises FunctionFailed. One that keeps timing out is given up, or a run would never end."""
    try:
        function = find_function(reference)
    except InputError as error:
        raise FunctionFailed(message_of(error)) from error
    allowed, began = _allowed.get(), time.monotonic()
    assert allowed
    if (timeouts := allowed.timeouts_in_a_row[reference]) >= TIMEOUTS_TO_GIVE_UP:
        raise FunctionFailed(stored_message("function_given_up", ref=reference, count=timeouts))
    allowed.timeouts_in_a_row[reference] = 0
    try:
        return allowed.call(function, case, seconds)
    except (Exception, SystemExit) as error:
        if time.monotonic() < began + seconds:
            raise FunctionFailed.of(reference, error) from error
        allowed.timeouts_in_a_row[reference] = timeouts + 1
        cause = stored_message("function_timed_out", ref=reference, seconds=seconds)
        raise FunctionFailed(cause) from error


def described(error: BaseException) -> str:
    text = without_keys(f"{type(error).__name__}: {error}")
    return " ".join(text.removesuffix(": ").split())[:300]


def without_keys(text: str) -> str:
    """The user's code can read every variable, and what it says on failing goes into reports."""
    keys = (value.strip() for name, value in os.environ.items() if _HOLDS_A_KEY.search(name))
    for key in sorted(keys, key=len, reverse=True):
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return text
