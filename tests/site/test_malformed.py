"""Every URL, with what no client should send. None of it may be the server's fault."""

import json
import re
from base64 import b64encode
from urllib.parse import urlencode

import pytest
from drf_spectacular.generators import SchemaGenerator

from tests.support.routes import attempt, methods_of, routes

JSON = "application/json"
HUGE = "9" * 30
TEXTS = ["-1", HUGE, "²", b64encode(f"p={HUGE}".encode()), b64encode(b"p=x")]
VALUES = [None, [{}], 10**30, "\0", "\ud800"]


@pytest.fixture
def faults(client_as, api_as):
    """Takes requests as (method, URL, body, type), and gives those that were answered with 5xx."""
    browser, with_token = client_as("administrator"), api_as("administrator")
    browser.raise_request_exception = with_token.raise_request_exception = False

    def send(method, url, *body):
        client = with_token if url.startswith("/api/") else browser
        return attempt(client, method, url, *body)[0].status_code

    def of(requests):
        answers = [(send(*request), ascii(request)[:200]) for request in requests]
        assert len(answers) > 100
        return [answer for answer in answers if answer[0] >= 500]

    return of


@pytest.fixture
def calls(address):
    """The API's calls as (method, URL, query parameters, body fields), from its own schema."""
    schema = SchemaGenerator().get_schema(public=True)
    urls = [address(*route) for route in routes()]

    def pattern(path):
        return re.sub(r"{\w+}", "[0-9]+", re.sub("{name}|{metric}", "[a-z]+", path))

    def fields(operation):
        body = operation.get("requestBody", {}).get("content", {}).get(JSON, {})
        name = body.get("schema", {}).get("$ref", "").rpartition("/")[2]
        return list(schema["components"]["schemas"].get(name, {}).get("properties", []))

    return [
        (
            method.upper(),
            next(url for url in urls if re.fullmatch(pattern(path), url)),
            [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"],
            fields(operation),
        )
        for path, operations in schema["paths"].items()
        for method, operation in operations.items()
    ]


def test_an_id_that_is_too_large(address, faults):
    assert not faults(
        (method, url[: found.start()] + digits + url[found.end() :])
        for route, parameters in routes()
        for url in [address(route, parameters)]
        for found in re.finditer("(?<=/)[0-9]+(?=/)", url)
        for method in methods_of(route)
        for digits in (HUGE, "9" * 5000)
    )


def test_a_malformed_query(calls, faults):
    assert not faults(
        (method, f"{url}?{urlencode({name: text})}")
        for method, url, parameters, _fields in calls
        for name in parameters
        for text in TEXTS
    )


def test_json_of_the_wrong_shape(calls, faults):
    def bodies(fields):
        yield from ("[" * 100_000, "[]", "null", b"\xff", r'{"\ud800": 1}')
        yield from (json.dumps({name: value}) for name in fields for value in VALUES)

    assert not faults(
        (method, url, body, JSON)
        for method, url, _parameters, fields in calls
        if method not in ("GET", "DELETE") and not re.search("judges/[0-9]+/.", url)
        for body in bodies(fields)
    )


def test_every_body_refuses_an_unknown_field_in_the_same_words(calls, api_as):
    api, answers = api_as("administrator"), {}
    for method, url, _parameters, fields in calls:
        if fields:
            answer = attempt(api, method, url, '{"misspelt": 1}', JSON)[0]
            answers[method, url] = answer.status_code, answer.text.partition(" Use one of")[0]
    refusal = (400, '{"detail":"There is no field “misspelt”.')
    assert len(answers) > 35
    assert {call: answer for call, answer in answers.items() if answer != refusal} == {}


@pytest.mark.parametrize(
    ("call", "body"),
    [
        ("reviews/", {"evidence": {"misspelt": 1}}),
        ("reviews/confirm/", {"results": [{"misspelt": 1}]}),
        ("edits/", {"change": [{"misspelt": 1}]}),
    ],
)
def test_so_does_an_object_inside_a_body(calls, api_as, call, body):
    url = next(url for _method, url, *_more in calls if url.endswith(call))
    assert "There is no field “misspelt”." in api_as("editor").post(url, body).text


def test_a_choice_that_is_too_large(address, client_as):
    assert client_as("editor").post("/runs/new/", {"judges": HUGE}).status_code in (200, 400)


@pytest.mark.parametrize("header", ["HX-Current-URL", "Referer", "Origin", "X-Forwarded-For"])
def test_a_header_that_is_no_address(client, db, header):
    headers = {"HX-Request": "true", header: "http://["}
    for path in ("/runs/", "/language/", "/accounts/login/"):
        assert client.post(path, {"username": "a"}, headers=headers).status_code < 500
