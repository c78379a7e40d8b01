"""Calling a judge from behind a proxy."""

import logging
from base64 import b64encode

import pytest

from rubrics_app.engine.llm.endpoint import EndpointUnusable
from rubrics_app.engine.llm.transport import proxy_for
from tests.fake_judge import FakeJudge
from tests.support.programs import LoopbackServer, QuietHandler

from .calls import judge_all, judge_one, many

pytestmark = pytest.mark.usefixtures("quick_retries")
PASSWORD = "hunter2/#p@ss"
TOKEN = b64encode(f"mina:{PASSWORD}".encode()).decode()


@pytest.fixture(autouse=True)
def no_exceptions(monkeypatch):
    monkeypatch.setenv("no_proxy", "")


@pytest.fixture
def refusing():
    """A proxy that refuses with `status`, and repeats the login that it was given."""

    class Handler(QuietHandler):
        def do_CONNECT(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.logins.append(login := self.headers["Proxy-Authorization"])
            self.send_response(server.status, f"Not for {login}")
            self.end_headers()
            self.wfile.write(f"Not for {login} or {PASSWORD}".encode())

        do_POST = do_CONNECT

    with LoopbackServer(Handler).serving() as server:
        server.logins, server.address = [], f"127.0.0.1:{server.server_port}"
        yield server


@pytest.mark.parametrize("scheme", ["https", "http"])
@pytest.mark.parametrize("status", [407, 403, 502])
@pytest.mark.parametrize("written", [PASSWORD, "hunter2%2F%23p%40ss"])
def test_a_refusing_proxy_is_named_without_its_login(
    judge, refusing, monkeypatch, caplog, scheme, status, written, impatient
):
    refusing.status = status
    monkeypatch.setenv(f"{scheme}_proxy", f"http://mina:{written}@{refusing.address}")
    with caplog.at_level(logging.DEBUG):
        _, results = judge_all(judge.endpoint(base_url=f"{scheme}://judge.invalid/v1"), many(20))
    assert all(isinstance(result, EndpointUnusable) for result in results)
    assert set(refusing.logins) == {f"Basic {TOKEN}"}
    for secret in ("hunter2", "mina", TOKEN):
        assert secret not in f"{results} {caplog.text}"
    if status == 407:
        assert f"The proxy http://{refusing.address} needs a valid" in str(results[0])
        assert len(refusing.logins) <= 4


def test_a_proxy_that_is_down_is_named(judge, monkeypatch, impatient):
    judge.stop()
    monkeypatch.setenv("https_proxy", f"mina:hunter2@127.0.0.1:{judge.port}")
    cause = str(judge_one(judge.endpoint(base_url="https://judge.invalid/v1")))
    assert f"Could not connect to the proxy http://127.0.0.1:{judge.port}." in cause
    assert "hunter2" not in cause


@pytest.mark.parametrize("proxy", ["socks5://me:hunter2@127.0.0.1:1", "me:hunter2", "me:hunter2@"])
def test_a_setting_that_is_no_proxy_is_named_but_not_shown(judge, monkeypatch, proxy):
    monkeypatch.setenv("https_proxy", proxy)
    cause = str(judge_one(judge.endpoint(base_url="https://judge.invalid/v1")))
    assert cause == "HTTPS_PROXY must look like http://proxy.example.com:3128."


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("llm.corp.invalid:8000", "http://llm.corp.invalid:8000/v1", True),
        ("llm.corp.invalid:8000", "http://llm.corp.invalid:9000/v1", False),
        ("llm.corp.invalid:80", "http://llm.corp.invalid/v1", True),
        ("a, .corp.invalid", "http://LLM.corp.invalid:8000/v1", True),
        ("*.corp.invalid", "http://llm.corp.invalid/v1", True),
        ("corp.invalid", "http://notcorp.invalid/v1", False),
        ("a,192.0.2.0/25", "http://192.0.2.7:8000/v1", True),
        ("192.0.2.0/25", "http://192.0.2.200/v1", False),
        ("2001:db8::/32", "http://[2001:db8::1]:8000/v1", True),
        ("[2001:db8::1]:8000", "http://[2001:db8::1]:8000/v1", True),
        ("a,*", "http://llm.invalid/v1", True),
    ],
)
def test_no_proxy_takes_names_ports_and_ranges(monkeypatch, no_proxy, url, is_direct):
    monkeypatch.setenv("http_proxy", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert (proxy_for(url) is None) is is_direct


@pytest.mark.parametrize("entry", ["127.0.0.0/8", "127.0.0.1:{port}"])
def test_a_call_to_an_exempt_address_goes_straight_there(judge, monkeypatch, entry):
    monkeypatch.setattr("rubrics_app.engine.llm.transport._LOOPBACK", ())
    with FakeJudge() as proxy:
        monkeypatch.setenv("http_proxy", f"mina:hunter2@127.0.0.1:{proxy.port}")
        assert judge_one(judge.endpoint()).is_valid
        monkeypatch.setenv("no_proxy", entry.format(port=judge.port))
        assert judge_one(judge.endpoint()).is_valid
    assert (proxy.calls, judge.calls) == (1, 1)
    assert "Proxy-Authorization" not in judge.requests[0].headers
