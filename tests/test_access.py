"""Every URL, with each of its methods, as each role and as a stranger."""

import copy
import re

import pytest
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from rubrics_app.judges.changes import save_judge
from tests.access_table import ANYONE, LEAST_ROLES, ROLES
from tests.fake_judge import MARKER
from tests.support.runs import make_run

RULE = {"key": "wrong", "if": "The output states a wrong fact.", "canaries": [{"output": MARKER}]}
WRITE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) "(\w+)"')
# Reading may note when a token was used, or open the draft that follows the latest version.
WRITTEN_BY_READS = {"accounts_token", "django_session", "rubrics_app_draft"}


def routes(resolver=None, parameters=()):
    """Each URL pattern, with the names of its parameters."""
    for entry in (resolver or get_resolver()).url_patterns:
        names = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from routes(entry, names)
        else:
            yield entry, names


def methods_of(route):
    """An API view lists its methods. A page is tried with the two that browsers send."""
    view = route.callback
    listed = view.cls().allowed_methods if hasattr(view, "cls") else ["GET", "POST"]
    methods = [method.upper() for method in getattr(view, "actions", listed)]
    return [method for method in methods if method not in ("HEAD", "OPTIONS")]


@pytest.fixture
def address(judge, user_as):
    """The URL of a route, with objects that exist."""
    stored = save_judge(None, {"name": "fake", "base_url": judge.url, "model": "fake-judge"}, None)
    rubric = {"name": "Support", "metrics": [{"key": "accuracy", "rules": [RULE]}]}
    cases = [{"id": "a", "input": "Hello", "output": MARKER}]
    run = make_run(rubric, cases, endpoints=[stored.endpoint])
    rubric_id = run.snapshot.rubric_id
    keys = {
        "snapshot|rubric-(export|restore)": run.snapshot_id,
        "rubric|trial|draft": rubric_id,
        "judge": stored.pk,
        "dataset": run.dataset_id,
        "person": user_as("viewer", "somebody").pk,
        "": run.pk,
    }
    values = {"position": 0, "number": 1, "metric": "accuracy", "secret": "unknown", "id": run.pk}
    values |= {"rubric_id": rubric_id, "dataset": run.dataset_id, "format": "json"}
    values |= {"language": "en", "slug": "safety", "file_format": "csv"}

    def of(route, parameters):
        pk = next(pk for pattern, pk in keys.items() if re.search(pattern, route.name))
        return reverse(route.name, kwargs={name: values.get(name, pk) for name in parameters})

    return of


def attempt(client, method, url):
    """The response and the tables that were written to. Nothing lasts."""
    written, cookies = set(), copy.deepcopy(client.cookies)

    def watch(execute, sql, *more):
        written.update(WRITE.findall(sql))
        return execute(sql, *more)

    with transaction.atomic(), connection.execute_wrapper(watch):
        response = client.generic(method, url)
        transaction.set_rollback(True)
    client.cookies = cookies
    return response, written - WRITTEN_BY_READS


def is_turned_away(response):
    to_login = response.headers.get("Location", "").startswith("/accounts/login/?next=")
    return to_login or response.status_code in (401, 403)


def fault(role, least, method, response, written):
    """`least` is None where the URL does nothing with this method."""
    is_allowed = least is not None and ROLES.index(role) >= ROLES.index(least)
    if response.status_code >= 500:
        return "fails"
    if written and (method == "GET" or not is_allowed):
        return f"writes to {sorted(written)}"
    if is_allowed and (is_turned_away(response) or response.status_code == 405):
        return "is refused"
    if not is_allowed and not is_turned_away(response) and response.status_code != 405:
        return "is let in"
    return None


def test_the_table_has_every_url_and_no_other():
    names = {route.name for route, _parameters in routes()}
    assert names == set(LEAST_ROLES), "Give each new URL a line in tests/access_table.py."


@pytest.mark.parametrize("role", ROLES)
def test_each_url_needs_exactly_its_least_role(role, address, client_as, api_as):
    browser = Client() if role == ANYONE else client_as(role)
    with_token = browser if role == ANYONE else api_as(role)
    browser.raise_request_exception = with_token.raise_request_exception = False
    faults = []
    for route, parameters in routes():
        url, (to_read, to_write) = address(route, parameters), LEAST_ROLES[route.name]
        client = with_token if hasattr(route.callback, "cls") else browser
        for method in methods_of(route):
            least = to_read if method == "GET" else to_write
            response, written = attempt(client, method, url)
            if least is None and response.status_code != 405:
                # A view that ignores the method answers as it does to its other one.
                least, method = to_read or to_write, "GET"
            if found := fault(role, least, method, response, written):
                faults.append(f"{method} {url} ({route.name}) {found}: {response.status_code}")
    assert not faults, "\n".join(faults)
