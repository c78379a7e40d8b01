"""Django must see the scratch settings before any test module imports a model."""

import os
import shutil
import tempfile
from importlib.util import find_spec

import pytest

pytest_plugins = ["tests.support.accounts"] + (
    ["tests.fake_judge"] if find_spec("tests.fake_judge") else []
)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    import django
    from django.conf import settings

    home = tempfile.mkdtemp(prefix="rubric-oracle-tests-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ["RUBRIC_ORACLE_HOME"] = home
    os.environ["DJANGO_SETTINGS_MODULE"] = "oracle_site.settings"
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    django.setup()
