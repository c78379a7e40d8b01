"""The real command, in a subprocess, on a data folder of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from click.testing import CliRunner

from oracle_site.cli import main

from .programs import HUNG_SECONDS
from .servers import storage

# A developer's keys and a CI job's own labels must not leak into what is tested.
FOREIGN = ("OPENAI_", "GITHUB_", "JENKINS_", "GIT_", "DJANGO_", "RUBRIC_ORACLE_")


class Cli:
    def __init__(self, home, template=None):
        self.home = home
        self.program = [str(Path(sys.executable).with_name("rubric-oracle"))]
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN)}
        self.env |= {"RUBRIC_ORACLE_HOME": str(home), **storage(template and template.env)}
        self.started = []
        if template:
            shutil.copytree(template.home, home, ignore=shutil.ignore_patterns("secret.key"))

    def __call__(self, *arguments, env=None, **options):
        return self.run([*self.program, *map(str, arguments)], env, **options)

    def run(self, command, env=None, timeout=HUNG_SECONDS, **options):
        options = {"capture_output": True, "text": True, "cwd": self.home.parent} | options
        options["cwd"] = options["cwd"] or self.home.parent
        return subprocess.run(command, env=self.env | (env or {}), timeout=timeout, **options)

    def start(self, *arguments, env=None, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.home.parent}
        command = [*self.program, *map(str, arguments)]
        environment = self.env | (env or {})
        process = subprocess.Popen(command, env=environment, text=True, **defaults | options)
        self.started.append(process)
        return process

    def python(self, code, env=None):
        opening = "from oracle_site.cli.startup import open_database; open_database()\n"
        done = self.run([sys.executable, "-c", opening + dedent(code)], env)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def close(self):
        for process in self.started:
            with process:
                process.kill()


@pytest.fixture(scope="session")
def template_cli(tmp_path_factory):
    """Migrated once. Other homes start as copies of it."""
    template = Cli(tmp_path_factory.mktemp("template") / "home")
    template.python("from django.db import connection; connection.close()")
    return template


@pytest.fixture
def new_cli(request, tmp_path):
    made = []

    def new(migrated=True):
        template = request.getfixturevalue("template_cli") if migrated else None
        made.append(Cli(tmp_path / f"home{len(made)}", template))
        return made[-1]

    yield new
    for cli in made:
        cli.close()


@pytest.fixture
def cli(new_cli):
    return new_cli()


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The command in this process, in the test's folder. Ask for `db` too, unless --server."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(FOREIGN) and not name.startswith(("RUBRIC_ORACLE_", "DJANGO_")):
            monkeypatch.delenv(name)

    def invoke(*arguments, env=None):
        return CliRunner().invoke(main, [str(each) for each in arguments], env=env)

    return invoke


@pytest.fixture
def stored_judge(db, judge):
    from rubrics_app.judges.models import Judge

    return Judge.objects.create(name="team", base_url=judge.url, model="fake-judge")
