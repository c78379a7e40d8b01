"""A real `rubric-oracle serve`, with its worker."""

import re
import subprocess
import uuid
from functools import cache

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from .accounts import PASSWORD
from .commands import Cli
from .programs import HUNG_SECONDS, wait_for

ADD_USER = """
from django.contrib.auth.models import User
from oracle_site.accounts.roles import grant_role
from oracle_site.accounts.credentials import create_token
user = User.objects.create(username={name!r}, password={password!r})
grant_role(user, {role!r})
print(create_token(user, "tests"))
"""


@cache
def hashed_password():
    """As a real site stores it, which takes a while."""
    hasher = PBKDF2PasswordHasher()
    return hasher.encode(PASSWORD, hasher.salt())


class Site:
    username = "admin"
    password = PASSWORD

    def __init__(self, cli, arguments=(), env=None, administrator=True):
        import httpx2

        self.cli, self.home = cli, cli.home
        self.tokens, self.cookies = {}, {}
        self.token = self.tokens[self.add_user("administrator", "admin")] if administrator else ""
        self.log_path = cli.home.with_name(f"serve-{uuid.uuid4().hex[:8]}.log")
        with self.log_path.open("w") as log:
            command = ["serve", "--port", "0", "--processes", "1", *arguments]
            self.process = cli.start(*command, env=env, stdout=log, stderr=subprocess.STDOUT)
        self.url = wait_for(self.announced_url)
        link = re.search(r"http\S+/accounts/setup/\S+", self.log)
        self.setup_link = link and link[0]
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.api = httpx2.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)
        assert self.api.get(f"{self.url}/health/").status_code == 200, self.log

    def announced_url(self):
        assert self.process.poll() is None, self.log
        match = re.search(r"is at (http\S+)/ ", self.log)
        return match and match[1]

    @property
    def log(self):
        return self.log_path.read_text()

    def add_user(self, role, name=None):
        """Returns the username. The password is `self.password`, the token in `self.tokens`."""
        name = name or f"{role}-{uuid.uuid4().hex[:6]}"
        self.tokens[name] = self.cli.python(
            ADD_USER.format(name=name, role=role, password=hashed_password())
        )
        return name

    def run(self, rubric, cases, judges=(), wait=True, **settings):
        """Launches through the API. The dataset and the fake judges are named after the rubric."""

        def post(path, **fields):
            response = self.api.post(path, json=fields)
            assert response.is_success, response.text
            return response.json()

        name = rubric["name"]
        names = [f"{'AB'[n]} {name}" for n in range(len(judges))]
        for stored, judge in zip(names, judges, strict=True):
            post("judges/", name=stored, base_url=judge.url, model="fake-judge", concurrency=1)
        post("datasets/", name=name, cases=cases)
        run = post("runs/", rubric=rubric, dataset=name, judges=names, **settings)
        if wait:
            wait_for(lambda: self.api.get(f"runs/{run['id']}/").json()["state"] == "finished")
        return run

    def stop(self):
        self.api.close()
        self.process.terminate()
        return self.process.wait(HUNG_SECONDS)


@pytest.fixture
def start_site(new_cli):
    sites = []

    def start(*arguments, cli=None, env=None, administrator=True):
        sites.append(Site(cli or new_cli(), arguments, env, administrator))
        return sites[-1]

    yield start
    for site in sites:
        site.stop()
        print(site.log)  # Pytest shows it beside a failure.


@pytest.fixture(scope="session")
def site(tmp_path_factory, template_cli):
    shared = Site(Cli(tmp_path_factory.mktemp("site") / "home", template_cli))
    yield shared
    shared.stop()
    shared.cli.close()
