"""Keeps child processes running until told to stop, and takes them along when it dies."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import click

STOP_SECONDS = 10
SECONDS_BETWEEN_STARTS = 3


class Child:
    def __init__(self, name: str, arguments: list[str], pass_fds: tuple[int, ...] = ()) -> None:
        self.name, self.arguments, self.pass_fds = name, arguments, pass_fds
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", *self.arguments],
            stdin=subprocess.PIPE,  # For stop_with_supervisor.
            pass_fds=self.pass_fds,
            start_new_session=True,  # Ctrl-C reaches the supervisor alone.
        )

    def restart_if_dead(self) -> None:
        code = self.process.poll()
        if code is not None and time.monotonic() > self.started + SECONDS_BETWEEN_STARTS:
            click.echo(f"The {self.name} stopped with status {code}. Starting it again.", err=True)
            self.start()

    def finish(self, deadline: float) -> None:
        try:
            self.process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def supervise(children: list[Child]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.2)
            for child in children:
                child.restart_if_dead()
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        child.process.terminate()
    for child in children:
        child.finish(deadline)


def stop_with_supervisor() -> None:
    """Called in a child. Its standard input closes when the supervisor dies, even by SIGKILL."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
