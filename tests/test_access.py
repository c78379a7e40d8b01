"""Every URL, with each of its methods, as each role and as a stranger."""

import pytest
from django.test import Client

from tests.access_table import ANYONE, LEAST_ROLES, ROLES
from tests.support.routes import attempt, methods_of, routes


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
