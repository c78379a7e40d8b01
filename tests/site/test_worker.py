import sqlite3
from contextlib import closing

from tests.support.programs import HUNG_SECONDS, wait_for
from tests.support.servers import Redis

from .samples import launch_release

GATE_WHEN_FINISHED = """
    from runs_app.models import Run
    from tests.support.programs import wait_for
    print(wait_for(Run.objects.filter(state="finished").first).gate)
"""


def finish_with_a_worker(cli):
    worker = cli.start("worker")
    launch_release(cli)
    assert cli.python(GATE_WHEN_FINISHED) == "BLOCK"
    return worker


def test_a_worker_takes_its_message_and_leaves_the_broker_empty(cli):
    cli.env.pop("RUBRIC_ORACLE_BROKER_URL", None)
    worker = finish_with_a_worker(cli)
    with closing(sqlite3.connect(cli.home / "broker.sqlite3")) as broker:
        wait_for(lambda: not broker.execute("SELECT id FROM kombu_message").fetchall())
        assert ("kombu_message", 1) in broker.execute("SELECT * FROM sqlite_sequence").fetchall()
    worker.terminate()
    assert (worker.communicate(timeout=HUNG_SECONDS)[1], worker.returncode) == ("", 0)


def test_a_run_is_launched_and_finished_while_the_broker_is_down(cli):
    with Redis() as redis:
        cli.env["RUBRIC_ORACLE_BROKER_URL"] = redis.url
        redis.stop()
        worker = finish_with_a_worker(cli)
        worker.terminate()
        assert "Cannot connect" in worker.communicate(timeout=HUNG_SECONDS)[1]
        assert worker.returncode == 0
