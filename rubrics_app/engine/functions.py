"""The user's own Python functions. Only code that was started from their machine may load one."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from .digests import digest
from .errors import InputError
from .stored_messages import stored_message

Function = Callable[..., Any]

_HOLDS_A_KEY = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
_SHORTEST_KEY = 8

_find: ContextVar[Callable[[str], Function] | None] = ContextVar("find", default=None)


def load_function(
    reference: str, folder: Path, modules: dict[Path, ModuleType] | None = None
) -> Function:
    """`FILE:NAME`. It runs the file, whose neighbours can be imported as if it were a script."""
    file, _colon, name = reference.rpartition(":")
    path, modules = (folder / file).resolve(), {} if modules is None else modules
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    if path not in modules:
        modules[path] = _import(path)
    found: Any = reduce(getattr, name.split("."), modules[path])
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    return found


def _import(path: Path) -> ModuleType:
    # The command skips Python's last collection, which is what closes the files left open here.
    atexit.unregister(gc.freeze)
    name = f"rubric_oracle_user_{digest(str(path))}"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


@contextmanager
def functions_from(source: Path | Callable[[str], Function]) -> Iterator[None]:
    """Inside this, a rubric may have `function` checks. No server ever enters it.

    `source` is the rubric's folder, or whatever else finds a function by its reference.
    """
    modules: dict[Path, ModuleType] = {}

    def find(reference: str) -> Function:
        return source(reference) if callable(source) else load_function(reference, source, modules)

    token = _find.set(cache(find))
    try:
        yield
    finally:
        _find.reset(token)


def functions_are_allowed() -> bool:
    return _find.get() is not None


def find_function(reference: str) -> Function:
    if (find := _find.get()) is None:
        raise InputError(stored_message("function_not_local"))
    try:
        return find(reference)
    except (Exception, SystemExit) as error:
        message = stored_message("function_not_loaded", ref=reference, reason=described(error))
        raise InputError(message) from error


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
