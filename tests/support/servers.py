"""Real PostgreSQL and Redis on loopback. RUBRIC_ORACLE_TEST_SERVERS=1 puts every test on them."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid

import pytest

from .programs import find_program, free_port, wait_for

WANTED = os.environ.get("RUBRIC_ORACLE_TEST_SERVERS") == "1"
POSTGRES = "RUBRIC_ORACLE_TEST_POSTGRES"
REDIS = "RUBRIC_ORACLE_TEST_REDIS"


class Server:
    """A context manager. Inside it, `stop` and `start` make an outage."""

    user = None
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.folder = tempfile.mkdtemp()
        self.port = free_port()
        self.prepare()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, cwd=self.folder, user=self.user, **quiet)
        wait_for(lambda: subprocess.run(self.probe, **quiet).returncode == 0)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    user = "nobody" if os.geteuid() == 0 else None  # It will not run as root.
    stop_signal = signal.SIGINT  # SIGTERM would wait for every client.

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        options = "-D data -U oracle -A trust -E UTF8 --no-locale --no-sync"
        initdb = [find_program("initdb"), *options.split()]
        subprocess.run(initdb, cwd=self.folder, user=self.user, check=True, capture_output=True)
        options = f"-D data -h 127.0.0.1 -p {self.port} -F -N 300 --unix_socket_directories="
        self.command = [find_program("postgres"), *options.split()]
        self.url = f"postgresql://oracle@127.0.0.1:{self.port}"
        self.probe = [find_program("pg_isready"), "-d", f"{self.url}/postgres"]


class Redis(Server):
    def prepare(self):
        options = f"--bind 127.0.0.1 --port {self.port} --databases 2000"
        self.command = [find_program("redis-server"), *options.split(), "--save", ""]
        self.url = f"redis://127.0.0.1:{self.port}"
        self.probe = [find_program("redis-cli"), "-p", str(self.port), "ping"]


def new_database(server_url, copy_of="template1"):
    import psycopg

    name = f"home_{uuid.uuid4().hex[:12]}"
    with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {copy_of.rpartition('/')[2]}")
    return f"{server_url}/{name}"


def storage(copy_of=None):
    """Variables that give one home a database and a broker of its own. SQLite needs none."""
    if not WANTED:
        return {}
    from redis import Redis as Client

    template = (copy_of or {}).get("RUBRIC_ORACLE_DATABASE_URL", "template1")
    with Client.from_url(os.environ[REDIS]) as counter:
        return {
            "RUBRIC_ORACLE_DATABASE_URL": new_database(os.environ[POSTGRES], template),
            "RUBRIC_ORACLE_BROKER_URL": f"{os.environ[REDIS]}/{counter.incr('homes')}",
        }


@pytest.fixture(scope="session")
def postgres():
    """A server for one process's tests, which they may stop if they start it again."""
    with Postgres() as server:
        yield server
