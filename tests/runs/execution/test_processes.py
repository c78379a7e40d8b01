"""Faults that only real processes can have."""

import json
import resource
import signal

import pytest

from benchmarks.faults import fault_run
from tests.support import servers
from tests.support.programs import HUNG_SECONDS, wait_for
from tests.support.runs import jsonl

from .test_recovery import RUBRIC, cases

COUNT = 600


@pytest.fixture
def run_arguments(tmp_path, judge):
    judge.latency = 0.02
    (tmp_path / "rubric.yaml").write_text(RUBRIC)
    (tmp_path / "cases.jsonl").write_text(jsonl(cases(COUNT)))
    return ["run", "rubric.yaml", "cases.jsonl", "--model", "m", "--base-url", judge.url]


def assert_resumes_whole(cli, judge, most_repeated):
    judge.latency = 0
    resumed = cli("resume", 1, "--json", "-")
    assert resumed.returncode == 0, resumed.stderr
    assert json.loads(resumed.stdout)["metrics"]["m"]["pass"] == COUNT
    assert judge.calls <= COUNT + most_repeated


def test_ctrl_c_stores_what_arrived_and_prints_the_resume_command(cli, judge, run_arguments):
    process = cli.start(*run_arguments)
    wait_for(lambda: judge.calls > 100)
    process.send_signal(signal.SIGINT)
    assert "rubric-oracle resume 1" in process.communicate()[1]
    assert process.returncode == 3
    assert_resumes_whole(cli, judge, most_repeated=8)


def test_a_killed_command_is_resumed(cli, judge, run_arguments):
    process = cli.start(*run_arguments)
    wait_for(lambda: judge.calls > 300)
    process.kill()
    process.wait()
    assert_resumes_whole(cli, judge, most_repeated=150)


def test_a_disk_that_fills_gives_a_clear_error_and_the_run_resumes(new_cli, judge, run_arguments):
    cli = new_cli(migrated=False)
    cli.env |= {"RUBRIC_ORACLE_DATABASE_URL": ""}
    process = cli.start(*run_arguments)
    wait_for(lambda: judge.calls > 100)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
    errors = process.communicate()[1]
    assert (process.returncode, "disk" in errors, "Traceback" in errors) == (3, True, False)
    assert "rubric-oracle resume 1" in errors
    assert_resumes_whole(cli, judge, most_repeated=150)


def test_a_lost_database_gives_a_clear_error_and_the_run_resumes(
    new_cli, postgres, judge, run_arguments
):
    cli = new_cli(migrated=False)
    cli.env["RUBRIC_ORACLE_DATABASE_URL"] = servers.new_database(postgres.url)
    process = cli.start(*run_arguments)
    wait_for(lambda: judge.calls > 100)
    postgres.stop()
    try:
        errors = process.communicate()[1]
    finally:
        postgres.start()
    assert (process.returncode, "cannot be reached" in errors) == (3, True)
    assert_resumes_whole(cli, judge, most_repeated=150)


def test_a_run_survives_killed_workers_a_broker_restart_and_failing_calls():
    outcome = fault_run("postgresql" if servers.WANTED else "sqlite", results=3000, kills=2)
    assert outcome["failed"] == []
    assert outcome["repeated"] < 0.2


def test_a_killed_run_asks_its_target_again_only_what_was_in_flight(cli, judge, bot, tmp_path):
    (tmp_path / "rubric.yaml").write_text(RUBRIC)
    (tmp_path / "questions.jsonl").write_text(jsonl({"input": f"Q{n}"} for n in range(120)))
    (tmp_path / "bot.json").write_text(json.dumps(bot.definition(concurrency=4)))
    model = ["--model", "m", "--base-url", judge.url]
    process = cli.start("run", "rubric.yaml", "questions.jsonl", "--target", "bot.json", *model)
    answer = bot.respond

    def respond(heard):
        if len(bot.heard) >= 50:
            process.kill()
        return answer(heard)

    bot.respond = respond
    assert process.wait(HUNG_SECONDS) == -signal.SIGKILL
    resumed = cli("resume", 1, "--json", "-")
    assert resumed.returncode == 0, resumed.stderr
    report = json.loads(resumed.stdout)
    assert (report["metrics"]["m"]["pass"], report["target"]["answers"]) == (120, 120)
    assert 120 < len(bot.heard) <= 124
