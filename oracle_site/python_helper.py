"""The process behind `import rubric_oracle`: it answers each line of JSON that it is sent."""

import gc
import json
import os
import queue
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress
from functools import cache
from itertools import count
from typing import Any

from rubrics_app.engine.errors import InputError

from .cli import explain
from .cli.startup import open_database


class CallingProcess:
    """The process that imported `rubric_oracle`, which runs the user's functions for us."""

    def __init__(self) -> None:
        # Only we speak on the pipes: whatever else is printed goes to standard error.
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.has_left = threading.Event()
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._calls: dict[int, Future[Any]] = {}
        self._numbers, self._sending = count(), threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def requests(self) -> Iterator[dict[str, Any]]:
        return iter(self._requests.get, None)

    def send(self, message: Mapping[str, Any]) -> None:
        with self._sending, suppress(OSError):
            self._out.write(json.dumps(message).encode() + b"\n")
            self._out.flush()

    def call(
        self, reference: str, folder: str, case: Any = None, seconds: float = 0, alone: bool = True
    ) -> Future[Any]:
        """With no case, the function is only looked for."""
        future = self._calls[number := next(self._numbers)] = Future()
        about = {"reference": reference, "folder": folder, "seconds": seconds, "alone": alone}
        self.send({"call": number, "case": case, **about})
        return future

    def _listen(self) -> None:
        with suppress(ValueError):  # A caller that is killed may leave half a line.
            for line in self._in:
                if "call" in (message := json.loads(line)):
                    self._settle(self._calls.pop(message["call"]), message)
                else:
                    self._requests.put(message)
        self.has_left.set()
        self._requests.put(None)
        # A function that was being waited for will never answer. What was stored is safe.
        threading.Timer(3, os._exit, [3]).start()

    def _settle(self, future: Future[Any], message: Mapping[str, Any]) -> None:
        with suppress(InvalidStateError):  # It came too late.
            if "raised" in message:
                kind, text = message["raised"]
                future.set_exception(type(kind, (Exception,), {})(text))
            else:
                future.set_result(message["value"])


def main() -> None:
    caller = CallingProcess()
    for request in caller.requests():
        try:
            os.chdir(request["folder"])
            _adopt(request["environment"])
            _start()
            from .python_requests import result_of

            with ExitStack() as tidying:  # The caller need not wait for this.
                caller.send({"result": result_of(request, caller, tidying)})
        except InputError as error:
            caller.send({"refusal": str(error), "ends": not _start.cache_info().currsize})
        except Exception as error:
            caller.send({"fault": explain(error), "ends": True})
    if _start.cache_info().currsize:
        from runs_app.webhooks.sending import wait_for_deliveries

        wait_for_deliveries()
    os._exit(0)


def _adopt(environment: dict[str, str]) -> None:
    """A test may have set a key or an address since the last request."""
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update({k: v for k, v in environment.items() if k and os.environ.get(k) != v})


@cache
def _start() -> None:
    open_database()
    gc.freeze()
    gc.set_threshold(20_000)
