"""The HTTP client under the SDK: aiohttp, with no redirects, cookies or ambient credentials."""

from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from yarl import URL

from .endpoint import Endpoint

CONNECT_SECONDS = 10
LARGEST_BODY = 8 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_READ_HEADERS = (b"location", b"retry-after", b"retry-after-ms")


class _ReadResponse(httpx2.Response):
    """A response that aiohttp has already read and decoded."""

    def __init__(
        self, status: int, headers: list[tuple[bytes, bytes]], body: bytes, request: httpx2.Request
    ) -> None:
        super().__init__(status, headers=headers, stream=httpx2.ByteStream(body), request=request)
        self._content = body
        self.is_closed = self.is_stream_consumed = True


class Transport(httpx2.AsyncClient):
    """It replaces `send`, whose general machinery costs more than the exchange itself."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        origin = URL(endpoint.base_url)
        tls = httpx2.create_ssl_context() if origin.scheme == "https" else True
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=_proxy_for(origin),
            # `total` is wall-clock time, which a dripping reply cannot outlast.
            timeout=aiohttp.ClientTimeout(total=endpoint.timeout, sock_connect=CONNECT_SECONDS),
        )

    async def send(self, request: httpx2.Request, **_options: Any) -> httpx2.Response:
        async with self._session.request(
            request.method,
            str(request.url),
            headers=request.headers.multi_items(),
            data=request.read() or None,
            allow_redirects=False,
        ) as response:
            body = b""
            while not response.content.at_eof():
                body += await response.content.readany()
                if len(body) > LARGEST_BODY:
                    raise aiohttp.ClientPayloadError(f"over {LARGEST_BODY} bytes")
        hints = [
            (name, value) for name, value in response.raw_headers if name.lower() in _READ_HEADERS
        ]
        return _ReadResponse(response.status, hints, body, request)

    async def aclose(self) -> None:
        await self._session.close()


def _proxy_for(origin: URL) -> str | None:
    if origin.host in _LOOPBACK or proxy_bypass(origin.host or ""):
        return None
    proxy = getproxies().get(origin.scheme)
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"
