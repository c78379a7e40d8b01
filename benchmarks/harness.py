"""Real processes for benchmarks: the command, the server, and a scripted judge on loopback."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [str(Path(sys.executable).with_name("rubric-oracle"))]


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} s CPU, {self.megabytes:.0f} MB"


def median_of(measurements: list[Measured]) -> Measured:
    return sorted(measurements, key=lambda each: each.seconds)[len(measurements) // 2]


def environment(home: Path) -> dict[str, str]:
    return os.environ | {"RUBRIC_ORACLE_HOME": str(home)}


def oracle(home: Path, *arguments: object, exits: tuple[int, ...] = (0, 1)) -> Measured:
    return measure(home, [*COMMAND, *map(str, arguments)], exits)


def new_home(folder: Path) -> Path:
    home = folder / f"home-{time.monotonic_ns()}"
    oracle(home, "manage", "migrate")
    return home


def measure(home: Path, command: list[str], exits: tuple[int, ...] = (0,)) -> Measured:
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, env=environment(home), stdout=log, stderr=log)
        _pid, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if (code := os.waitstatus_to_exitcode(status)) not in exits:
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} exited {code}:\n{log.read()[-2000:]}")
    return Measured(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for_port(port: int) -> None:
    for _try in range(600):
        try:
            return socket.create_connection(("127.0.0.1", port)).close()
        except OSError:
            time.sleep(0.1)
    raise SystemExit(f"Nothing listens on port {port}.")


@contextmanager
def running(command: list[str], port: int, env: dict[str, str] | None = None) -> Iterator[None]:
    process = subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.DEVNULL)
    try:
        wait_for_port(port)
        yield
    finally:
        process.terminate()
        process.wait()


@dataclass(frozen=True)
class ScriptedJudge:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def options(self) -> list[str]:
        return ["--model", "scripted", "--base-url", self.url, "--concurrency", "256"]

    def stats(self) -> dict[str, int]:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/stats") as response:
            return json.load(response)

    def answered(self) -> int:
        """Calls that a hosted judge would have charged for."""
        stats = self.stats()
        return stats["calls"] - stats["failed"]


@contextmanager
def scripted_judge(latency: float = 0, fail_rate: float = 0) -> Iterator[ScriptedJudge]:
    port = free_port()
    options = ["--port", port, "--latency", latency, "--fail-rate", fail_rate]
    with running([sys.executable, "-m", "tests.fake_judge", *map(str, options)], port):
        yield ScriptedJudge(port)
