"""Django must see the scratch settings before any test module imports a model."""

import gc
import os
import tempfile
from contextlib import ExitStack

import pytest

pytest_plugins = [
    "tests.support.servers",
    "tests.support.accounts",
    "tests.support.bot",
    "tests.support.commands",
    "tests.support.sites",
    "tests.support.browser",
    "tests.fake_judge",
    "tests.support.routes",
]


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    from tests.support import servers

    gc.set_threshold(50_000)  # As the command does. At the default, collecting takes a seventh.
    config.addinivalue_line("markers", "live: calls the judge that the environment names")
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    for name in list(os.environ):  # The developer's own data and server stay out of reach.
        if name.startswith("RUBRIC_ORACLE_") and not name.startswith("RUBRIC_ORACLE_TEST_"):
            del os.environ[name]
    # Hundreds of commands are started, and each would compile the whole product again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if servers.WANTED and not hasattr(config, "workerinput"):  # xdist's workers inherit these.
        os.environ[servers.POSTGRES] = cleanup.enter_context(servers.Postgres()).url
        os.environ[servers.REDIS] = cleanup.enter_context(servers.Redis()).url
    os.environ.update(servers.storage())
    os.environ["RUBRIC_ORACLE_HOME"] = cleanup.enter_context(tempfile.TemporaryDirectory())
    os.environ["DJANGO_SETTINGS_MODULE"] = "oracle_site.settings"
    set_up_django()
    # With it, pytest-django would load the settings in a worker before this hook has run there.
    del os.environ["DJANGO_SETTINGS_MODULE"]


def set_up_django():
    import django
    from django.conf import settings
    from django.core.signals import request_finished
    from django.utils import translation

    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.WHITENOISE_AUTOREFRESH = True  # Otherwise each client lists every static file.
    database = settings.DATABASES["default"]
    if database["ENGINE"].endswith("sqlite3"):  # On a file, threads lock as they do for real.
        database["TEST"] = {"NAME": str(settings.HOME / "test.sqlite3")}
        database["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
    database["CONN_MAX_AGE"] = 0
    django.setup()
    work_in_the_default_project()
    # Django leaves a request's language on its thread, where a test goes on to play the worker.
    request_finished.connect(lambda **_: translation.deactivate(), weak=False)


def work_in_the_default_project():
    """As a command does. A request still has no project until it is given one."""
    from django.apps import apps
    from django.db.models.signals import post_migrate

    from rubrics_app.projects import DEFAULT, Project, set_process_project

    def put_back(plan=None, **_):
        if plan is None:  # A test with real transactions has ended by emptying every table.
            Project.objects.get_or_create(name=DEFAULT)

    set_process_project(DEFAULT)
    post_migrate.connect(put_back, apps.get_app_config("rubrics_app"), weak=False)


def pytest_collection_modifyitems(config, items):
    """Tests of a real judge run only when asked for with `-m live`."""
    if "live" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("live")])
        items[:] = [item for item in items if not item.get_closest_marker("live")]


def pytest_collection_finish():
    """A full collection over everything imported would stall the tests that watch a timeout."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skip_in_ci((yield))


def refuse_skip_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skip. {report.longrepr[2]}"
    return report
