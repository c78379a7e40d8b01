import gc
import os

import pytest
from click.testing import CliRunner

from oracle_site.cli import main
from tests.support.commands import FOREIGN


@pytest.fixture
def command(tmp_path, monkeypatch):
    """The command in this process, in the test's folder. Ask for `db` too, unless --server."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(FOREIGN) and not name.startswith(("RUBRIC_ORACLE_", "DJANGO_")):
            monkeypatch.delenv(name)

    def invoke(*arguments, env=None):
        return CliRunner().invoke(main, [str(each) for each in arguments], env=env)

    yield invoke
    gc.unfreeze()


@pytest.fixture
def stored_judge(db, judge):
    from rubrics_app.judges.models import Judge

    return Judge.objects.create(name="team", base_url=judge.url, model="fake-judge")
