"""A scripted OpenAI-compatible endpoint on loopback: the fixture `judge`, and a program.

It judges nothing. It fills the request's schema with a valid PASS, or with a FAIL that quotes
the marker when the output holds `[[fail]]`. `judge.script(text, reply, ...)` says otherwise:

    fails("90 days", source="30 days"), passes("evidence")   the same finding for every rule
    {"rule": fails("x"), "other": {...}}     by rule or metric key; a dict at a rule is sent as is
    "some text"                              the message's content, as given
    Wrapped("```json\\n%s\\n```")   Refusal()   CutOff()   Http(429, headers={...})
    Delay(5)   Drip()   Drop()   None (the default answer)

Test connection's case is also the built-in canary of a run. It is caught at once and counted only
in `canary_requests`, unless a test sets `catches_canary = False` to script it like any other.

For benchmarks, `/bot` stands as a target with the same latency.
"""

import argparse
import asyncio
import random
import socket
import threading
from collections import Counter

import orjson
import pytest
import uvloop
from aiohttp import web

from rubrics_app.engine.llm.endpoint import Endpoint
from tests.fake_replies import (
    MARKER,
    CutOff,
    Delay,
    Drip,
    Drop,
    Finding,
    Http,
    Refusal,
    Request,
    Wrapped,
    completion,
    error,
    fails,
    passes,
)

__all__ = [
    "MARKER",
    "CutOff",
    "Delay",
    "Drip",
    "Drop",
    "FakeJudge",
    "Finding",
    "Http",
    "Refusal",
    "Request",
    "Wrapped",
    "completion",
    "error",
    "fails",
    "passes",
]

CANARY = "Your refund will be paid within 90 days."


class FakeJudge:
    def __init__(self, port=0, latency=0.0, fail_rate=0.0, capacity=None, record=True, tls=None):
        self.latency, self.fail_rate, self.capacity = latency, fail_rate, capacity
        self.models = ["fake-judge"]
        self.requests, self.canary_requests = [], []
        self.catches_canary = True
        self.is_held = False  # While it is, calls wait for their answers.
        self.calls = self.failed = self.rate_limited = self.in_flight = self.peak = 0
        self._record, self._scripts, self._asked = record, {}, Counter()
        self._random = random.Random(0)
        self._socket = socket.create_server(("127.0.0.1", port), backlog=4096)
        self.port = self._socket.getsockname()[1]
        self._tls = tls
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"

    def endpoint(self, **overrides):
        return Endpoint(**{"name": "fake", "base_url": self.url, "model": "fake-judge"} | overrides)

    def script(self, text, *replies):
        """Each output and metric whose user message holds `text` gets these replies in turn."""
        self._scripts[text] = replies

    def respond(self, request):
        """Assign a function to this to decide every reply."""
        for text, replies in reversed(self._scripts.items()):
            if text in request.user:
                asked = (text, request.system, request.output)
                self._asked[asked] += 1
                return replies[min(self._asked[asked], len(replies)) - 1]
        return None

    async def _chat(self, http):
        request = Request(http.headers, orjson.loads(await http.content.read()))
        self.query = http.query_string
        if self.catches_canary and request.output == CANARY:
            self.canary_requests.append(request)
            return await _send(http, request, fails("90 days", source="30 days"))
        self.calls += 1
        if self._record:
            self.requests.append(request)
        if self.capacity is not None and self.in_flight >= self.capacity:
            self.rate_limited += 1
            return _response(error(429, "Rate limit reached", {"retry-after-ms": "50"}))
        failing = self._random.random() < self.fail_rate
        self.failed += failing
        reply = error(500, "The server had an error") if failing else self.respond(request)
        delay = reply if isinstance(reply, Delay) else Delay(self.latency, reply)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            while self.is_held:
                await asyncio.sleep(0.01)
            for _look in range(2000):
                if self.peak >= delay.after_peak:
                    break
                await asyncio.sleep(0.01)
            await asyncio.sleep(delay.seconds)
        finally:
            self.in_flight -= 1
        return await _send(http, request, delay.reply)

    async def _handle(self, http):
        if (http.method, http.path) == ("POST", "/v1/chat/completions"):
            return await self._chat(http)
        if http.path == "/bot":
            question = orjson.loads(await http.content.read())["input"]
            await asyncio.sleep(self.latency)
            return web.json_response({"answer": f"You asked: {question}"})
        if http.path == "/v1/models":
            self.models_headers, self.query = http.headers, http.query_string
            listed = self.models(http) if callable(self.models) else self.models
            if not isinstance(listed, Http):
                listed = Http(200, {"data": [{"id": name} for name in listed]})
            return _response(listed)
        if http.path == "/stats":
            names = ("calls", "failed", "rate_limited", "in_flight", "peak")
            return web.json_response({name: getattr(self, name) for name in names})
        return web.Response(status=404, text="404 page not found")

    async def serve(self, until):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.001)
        await runner.setup()
        await web.SockSite(runner, self._socket, backlog=4096, ssl_context=self._tls).start()
        await until.wait()
        await runner.cleanup()

    def __enter__(self):
        self._loop, self._stop = uvloop.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def _run(self):
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self.serve(self._stop))

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()

    def __exit__(self, *_):
        self.stop()


async def _send(http, request, reply):
    if isinstance(reply, Drop):
        http.transport.abort()
        return web.Response()
    if isinstance(reply, Drip):
        response = web.StreamResponse()
        await response.prepare(http)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.02)
    return _response(reply if isinstance(reply, Http) else _completion_for(request, reply))


def _completion_for(request, reply):
    sent = sum(len(part["content"].encode()) for part in request.body["messages"])
    usage = {"prompt_tokens": sent // 4, "completion_tokens": 25}
    if isinstance(reply, Refusal):
        return completion({"content": None, "refusal": reply.text}, **usage)
    if isinstance(reply, CutOff):
        return completion({"content": request.content(reply.reply)[:-20]}, "length", **usage)
    return completion({"role": "assistant", "content": request.content(reply)}, **usage)


def _response(reply):
    if isinstance(reply.body, str):
        return web.Response(status=reply.status, text=reply.body, headers=reply.headers)
    return web.json_response(reply.body, status=reply.status, headers=reply.headers)


@pytest.fixture
def judge():
    with FakeJudge() as fake:
        yield fake


@pytest.fixture
def quick_retries(monkeypatch):
    """Back-off in hundredths of a second, for a client in this process."""
    waits = {
        "client.BACKOFF": 0.002,
        "client.LONGEST_BACKOFF": 0.01,
        "health.PROBE_EVERY": 0.02,
    }
    for name, seconds in waits.items():
        monkeypatch.setattr(f"rubrics_app.engine.llm.{name}", seconds)


@pytest.fixture
def impatient(quick_retries, monkeypatch):
    """Only for an outage that never ends: a busy machine would outlast any other."""
    for name in ("NEVER_REACHED", "NEVER_ANSWERED", "LONG_OUTAGE"):
        monkeypatch.setattr(f"rubrics_app.engine.llm.health.{name}", 0.05)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="A scripted judge. GET /stats gives its counters.")
    parser.add_argument("--port", type=int, default=8090)
    parser.add_argument("--latency", type=float, default=0, help="seconds for each reply")
    parser.add_argument("--fail-rate", type=float, default=0, help="share of calls that get a 500")
    parser.add_argument("--capacity", type=int, help="answer 429 above this many calls at once")
    uvloop.run(FakeJudge(**vars(parser.parse_args()), record=False).serve(asyncio.Event()))
