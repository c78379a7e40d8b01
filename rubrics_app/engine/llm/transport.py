"""The HTTP client under the SDK: aiohttp, with proxies, and no redirects or ambient credentials."""

import os
import re
import ssl
import time
from base64 import b64encode
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Any, NamedTuple
from urllib.parse import unquote, unquote_to_bytes

# The plain forms also ask macOS, which can crash a forked process.
from urllib.request import (  # type: ignore[attr-defined]
    getproxies_environment,
    proxy_bypass_environment,
)

import aiohttp
import httpx2
from yarl import URL

from ..errors import InputError
from ..stored_messages import stored_message
from .endpoint import Endpoint

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PARTS = re.compile(r"(?:(?P<scheme>\w+)://)?(?:(?P<login>.*)@)?(?P<address>.*)", re.DOTALL)

CONNECT_SECONDS = 10
CERTIFICATES_KEPT_SECONDS = 60
LARGEST_BODY = 8 << 20
_OWN_HEADERS = {"content-type": "application/json", "user-agent": "rubric-oracle"}
_READ_HEADERS = (b"location", b"retry-after", b"retry-after-ms")


class Proxy(NamedTuple):
    url: str
    headers: dict[str, str]
    secrets: list[str]


def proxy_for(base_url: str) -> Proxy | None:
    url, settings = URL(base_url), getproxies_environment()
    setting = settings.get(url.scheme, "").strip()
    if not setting or url.host in _LOOPBACK or _is_exempt(url, settings.get("no", "")):
        return None
    try:
        return _read(setting)
    except ValueError:
        raise InputError(
            stored_message("bad_proxy", variable=f"{url.scheme.upper()}_PROXY")
        ) from None


def _read(setting: str) -> Proxy:
    """The login ends at the last @, so a password may hold any character, escaped or not."""
    parts = _PARTS.match(setting)
    assert parts
    url = URL(f"{parts['scheme'] or 'http'}://{parts['address']}").origin()
    if url.scheme not in ("http", "https") or not url.port:
        raise ValueError
    if not parts["login"]:
        return Proxy(str(url), {}, [])
    user, _colon, password = parts["login"].partition(":")
    token = b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    secret = password or user
    headers = {"proxy-authorization": f"Basic {token}"}
    return Proxy(str(url), headers, [token, secret, unquote(secret)])


def _is_exempt(url: URL, no_proxy: str) -> bool:
    entries = [entry.removeprefix("*.") for entry in re.split(r"[,\s]+", no_proxy)]
    if "*" in entries or any(_is_in_range(url.host or "", entry) for entry in entries):
        return True
    address = f"{url.host_subcomponent}:{url.port}"
    return bool(proxy_bypass_environment(address, {"no": ",".join(entries)}))


def _is_in_range(host: str, entry: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return False


class ReplyTooLarge(Exception):
    """Its argument is the limit, in bytes."""


class _ReadResponse(httpx2.Response):
    """A response that aiohttp has already read and decoded."""

    def __init__(
        self, status: int, headers: list[tuple[bytes, bytes]], body: bytes, request: httpx2.Request
    ) -> None:
        super().__init__(status, headers=headers, stream=httpx2.ByteStream(body), request=request)
        self._body = body
        self.is_closed = self.is_stream_consumed = True

    @property
    def content(self) -> bytes:
        return self._body


class Transport(httpx2.AsyncClient):
    """It replaces `build_request` and `send`, whose general machinery costs more than the call."""

    def __init__(self, endpoint: Endpoint, proxy: Proxy | None) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self.judge_headers: dict[str, str] = {}
        base_url = URL(endpoint.base_url)
        self._query = base_url.raw_query_string
        self._urls: dict[str, tuple[httpx2.URL, URL]] = {}
        is_secure = base_url.scheme == "https"
        # Inside a tunnel, the proxy's password would reach the endpoint.
        for_proxy = proxy.headers if proxy else {}
        self._tunnel_headers = for_proxy if is_secure else None
        self._own_headers = _OWN_HEADERS if is_secure else _OWN_HEADERS | for_proxy
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=ssl_context() if is_secure else True),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy.url if proxy else None,
            # `total` is wall-clock time, which a dripping reply cannot outlast.
            timeout=aiohttp.ClientTimeout(total=endpoint.timeout, sock_connect=CONNECT_SECONDS),
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        """The SDK's headers are left out, since it fills them from the OPENAI_ variables."""
        url = str(url)
        if url not in self._urls:
            whole = URL(url).extend_query(self._query)
            self._urls[url] = httpx2.URL(url), whole
        body = httpx2.ByteStream(parts.get("content") or b"")
        parsed, whole = self._urls[url]
        return httpx2.Request(method, parsed, stream=body, extensions={"url": whole})

    async def send(self, request: httpx2.Request, **_options: Any) -> httpx2.Response:
        try:
            return await self._send(request)
        except aiohttp.ClientHttpProxyError as error:
            error.message = ""  # It may repeat the login, and some SDK releases log the error.
            raise

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        async with self._session.request(
            request.method,
            request.extensions["url"],
            headers=self._own_headers | self.judge_headers,
            proxy_headers=self._tunnel_headers,
            data=request.read() or None,
            allow_redirects=False,
        ) as response:
            body = bytearray()
            while not response.content.at_eof():
                body += await response.content.readany()
                if len(body) > LARGEST_BODY:
                    raise ReplyTooLarge(LARGEST_BODY)
        hints = [
            (name, value) for name, value in response.raw_headers if name.lower() in _READ_HEADERS
        ]
        return _ReadResponse(response.status, hints, bytes(body), request)

    async def aclose(self) -> None:
        await self._session.close()


def ssl_context() -> ssl.SSLContext:
    """Loading the certificates takes as long as all the rest of a small run, so they are kept."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    return _ssl_context((file, folder, time.monotonic() // CERTIFICATES_KEPT_SECONDS))


@lru_cache(maxsize=1)
def _ssl_context(_source: object) -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError:
        if not (path := os.environ.get("SSL_CERT_FILE")):
            raise
        raise InputError(stored_message("unreadable_certificates", path=path)) from None
