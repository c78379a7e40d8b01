"""A receiver on loopback, which checks each message with the `standardwebhooks` package."""

import threading
from base64 import b64encode

import pytest
from standardwebhooks import Webhook

from tests.support.programs import LoopbackServer, QuietHandler

SECRET = "whsec_" + b64encode(b"a test secret of thirty-two bytes").decode()
HANG = "hang"


class Handler(QuietHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        reply = receiver.replies.pop(0) if receiver.replies else 204
        receiver.requests.append((self.path, dict(self.headers), body))
        if reply == HANG:
            receiver.released.wait()
            return
        self.send_response(reply)
        for name, value in receiver.headers.items():
            self.send_header(name, value)
        self.end_headers()


class Receiver(LoopbackServer):
    def __init__(self):
        super().__init__(Handler)
        self.url += "/hooks/private-path"
        self.requests, self.replies, self.headers = [], [], {}
        self.released = threading.Event()

    def messages(self, secret=SECRET):
        return [Webhook(secret).verify(body, headers) for _path, headers, body in self.requests]

    @property
    def ids(self):
        return [headers["webhook-id"] for _path, headers, _body in self.requests]


@pytest.fixture
def receiver():
    with Receiver().serving() as server:
        yield server
        server.released.set()
