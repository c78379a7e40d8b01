"""A proxy on loopback, before a real server, that fails as a test tells it to."""

from contextlib import contextmanager

import httpx2

from tests.support.programs import LoopbackServer, QuietHandler

LOST, CUT = "the answer is lost", "the answer is cut short"
PASSED_ON = ("Authorization", "Content-Type", "Idempotency-Key")


@contextmanager
def proxy_to(url, fault):
    """`fault(method, path)` gives None, LOST, CUT, or a status. A 3xx leads to the server."""

    class Handler(QuietHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            chosen = fault(self.command, self.path)
            if isinstance(chosen, int):
                return self.answer(chosen, b"<html>Not the server</html>")
            headers = {name: self.headers[name] for name in PASSED_ON if name in self.headers}
            real = client.request(self.command, self.path, content=body, headers=headers)
            if chosen != LOST:
                self.answer(real.status_code, real.content, missing=10 if chosen == CUT else 0)
            return None

        do_POST = do_GET

        def answer(self, status, body, missing=0):
            self.send_response(status)
            self.send_header("Location", url + self.path)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) - missing])

    with httpx2.Client(base_url=url) as client, LoopbackServer(Handler).serving() as proxy:
        yield proxy.url
