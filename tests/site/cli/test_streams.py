"""Standard input and output, as shells and CI runners really connect them."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import HUNG_SECONDS

from .releases import GOOD, PROMISES, RASH, files, rubric


@pytest.fixture
def release(command):
    return files(GOOD, f"환불 {RASH}", definition=rubric(PROMISES))


def test_a_reader_that_has_left_does_not_change_the_exit_code(cli, release):
    reading, writing = os.pipe()
    os.close(reading)
    process = cli.start("run", *release, "--csv", "-", stdout=writing, stderr=writing)
    os.close(writing)
    assert process.wait(HUNG_SECONDS) == 0


def test_a_log_that_cannot_hold_korean_does_not_change_it_either(cli, release):
    done = cli("run", *release, env={"PYTHONIOENCODING": "latin-1"}, encoding="latin-1")
    assert (done.returncode, r"\ud658\ubd88" in done.stdout) == (0, True)


def test_cases_come_from_standard_input_even_if_it_is_a_socket(cli, release):
    """Node gives its children one, and it cannot be opened as /dev/stdin."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(Path(release[1]).read_bytes())
        ours.shutdown(socket.SHUT_WR)
        done = cli("run", release[0], "-", "--json", "/dev/stdout", stdin=theirs)
    assert json.loads(done.stdout)["dataset"] == {"name": "stdin", "version": 1, "cases": 2}


@pytest.mark.parametrize("piped", [0, 1], ids=["rubric", "cases"])
def test_standard_input_reaches_a_server(cli, site, release, piped):
    arguments = ["-" if number == piped else each for number, each in enumerate(release)]
    text = Path(release[piped]).read_text()
    env = {"RUBRIC_ORACLE_TOKEN": site.token}
    done = cli("run", *arguments, "--server", site.url, env=env, input=text)
    assert (done.returncode, done.stdout[:4]) == (0, "WARN"), done.stderr


def test_standard_input_holds_only_one_file(cli):
    done = cli("run", "-", "-", stdin=subprocess.DEVNULL)
    assert (done.returncode, "Only one of" in done.stderr) == (2, True)
