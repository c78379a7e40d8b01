"""A program that was written for an earlier release keeps working."""

import gzip
import json

import httpx2
import pytest
from django.core.wsgi import get_wsgi_application

from oracle_site.accounts.credentials import create_token
from oracle_site.cli import main
from runs_app.execution.worker import drain

from .test_stored_data import FORMATS
from .tour import Tour, interface, outlines


@pytest.mark.django_db(transaction=True)
def test_every_command_and_call_still_gives_what_it_gave(command, user_as, judge):
    token = create_token(user_as("administrator"), "tour")
    api = httpx2.Client(
        transport=httpx2.WSGITransport(get_wsgi_application()),
        base_url="http://testserver/api/v1/",
        headers={"Authorization": f"Bearer {token}"},
    )

    def run(*words):
        done = command(*words)
        return done.exit_code, done.stdout

    offered = set(interface(main, api.get("schema/").json()))
    answers = outlines(Tour(api, run, drain, judge).take())
    for folder in FORMATS:
        then = json.loads(gzip.decompress((folder / "interface.json.gz").read_bytes()))
        missing = sorted(set(then["interface"]) - offered)
        for step, outline in then["tour"].items():
            missing += [f"{step} → {line}" for line in outline if line not in answers[step]]
        assert not missing, "\n".join([f"Since {folder.name}, these are gone:", *missing])
