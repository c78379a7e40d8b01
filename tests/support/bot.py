"""A bot on loopback to stand as a target: the fixture `bot`."""

import json
from typing import NamedTuple

import pytest

from rubrics_app.engine.targets.model import parse_target

from .programs import LoopbackServer, QuietHandler


class Heard(NamedTuple):
    path: str
    headers: dict
    body: object


class Bot(LoopbackServer):
    """Assign to `respond`. It gives data, text, `(status, text, headers)`, or None to hang up."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(_Handler)
        self.heard = []

    def respond(self, heard):
        return {"answer": f"About {heard.body['question']}"}

    def definition(self, concurrency=8, timeout=60, **http):
        http = {"url": self.url, "body": {"question": "{{input}}"}, "output": "$.answer"} | http
        return {"name": "bot", "http": http, "concurrency": concurrency, "timeout": timeout}

    def target(self, **settings):
        target = parse_target(self.definition(**settings))
        return target.model_copy(update={"may_read_variables": True})

    def handle_error(self, request, client_address):
        """A client that timed out has gone."""


class _Handler(QuietHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        heard = Heard(self.path, self.headers, json.loads(sent) if sent else None)
        self.server.heard.append(heard)
        if (reply := self.server.respond(heard)) is None:
            return
        status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        text = body if isinstance(body, str | bytes) else json.dumps(body)
        content = text if isinstance(text, bytes) else text.encode()
        self.send_response(status)
        for name, value in (headers | {"content-length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def bot():
    with Bot().serving() as server:
        yield server
