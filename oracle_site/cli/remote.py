"""A client for a server's API. It needs neither Django nor a database."""

import os
import re
import tempfile
import time
from collections.abc import Callable
from typing import IO, Any, TypeVar

import click
import httpx2

from rubrics_app.engine.errors import InputError

from . import Unfinished
from .options import named_project, write_report

TOKEN_VARIABLE = "RUBRIC_ORACLE_TOKEN"
# An address that has never answered is more likely wrong than restarting.
NEVER_REACHED_SECONDS = 20.0
OUTAGE_SECONDS = 120.0
RETRY_SECONDS = 1.0
PASSING_STATUSES = (408, 429, 502, 503, 504)

Returned = TypeVar("Returned")


class _Unavailable(Exception):
    """A proxy, or the server itself, says to come back later."""


class Server:
    """Every request is repeated through an outage, so each must be safe to repeat.

    A refusal raises InputError (exit 2), and a server that stays away Unfinished (exit 3).
    """

    def __init__(self, url: str) -> None:
        self.url = _clean_url(url)
        self._patience = NEVER_REACHED_SECONDS
        try:
            self._client = httpx2.Client(
                base_url=f"{self.url}/api/v1/",
                headers={"Authorization": f"Bearer {_token()}"},
                params={"project": project} if (project := named_project()) else None,
                follow_redirects=False,  # The token and the cases go to this address alone.
                timeout=httpx2.Timeout(60, connect=10),
                mounts=dict.fromkeys(["all://localhost", "all://127.0.0.1"]),  # Never by a proxy.
            )
        except OSError as error:
            raise InputError(f"SSL_CERT_FILE cannot be used: {error.strerror}.") from error
        click.get_current_context().call_on_close(self._client.close)

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, self._data, params=query)

    def read(self, path: str, **query: Any) -> bytes:
        return self._call("GET", path, httpx2.Response.read, params=query)

    def post(self, path: str, **options: Any) -> Any:
        return self._call("POST", path, self._data, **options)

    def delete(self, path: str) -> None:
        self._call("DELETE", path, httpx2.Response.read)

    def find_run(self, reference: str, rubric: str | None = None) -> dict[str, Any]:
        """By its number, or by KEY=VALUE."""
        return self.get("runs/find/", run=reference, rubric=rubric or "")

    def download(self, path: str, destination: str, **query: Any) -> None:
        """To a file, or to standard output for `-`. Only a whole download is written."""
        with self._call("GET", path, _spooled, params=query) as copy:
            write_report(destination, iter(lambda: copy.read(2**20), b""))

    def _call(
        self, method: str, path: str, read: Callable[[httpx2.Response], Returned], **options: Any
    ) -> Returned:
        failing_since = None
        while True:
            try:
                with self._client.stream(method, path, **options) as response:
                    self._check(response)
                    answer = read(response)
                    self._patience = OUTAGE_SECONDS
                    return answer
            except (httpx2.TransportError, _Unavailable) as error:
                failing_since = self._wait_after(error, failing_since)
            except UnicodeEncodeError as error:
                raise InputError(f"{error.object!a} is not valid UTF-8.") from None

    def _wait_after(self, error: Exception, failing_since: float | None) -> float:
        cause = str(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            advice = "Name its authority's file in SSL_CERT_FILE."
            raise InputError(f"The certificate of {self.url} is not trusted. {advice}")
        if failing_since is None:
            failing_since = time.monotonic()
            notice = f"No answer from {self.url} ({cause}). Trying for {self._patience:g} seconds."
            click.echo(notice, err=True)
        elif time.monotonic() > failing_since + self._patience:
            raise Unfinished(f"The server {self.url} cannot be reached ({cause}).")
        time.sleep(RETRY_SECONDS)
        return failing_since

    def _check(self, response: httpx2.Response) -> None:
        status = response.status_code
        if response.is_success:
            return
        if response.is_redirect:
            target = response.headers.get("Location", "another address")
            raise InputError(
                f"{self.url} redirects to {target!r}, and the token is not sent on. "
                "Give --server the server's own address."
            )
        detail = _detail(response)
        if status in PASSING_STATUSES:
            raise _Unavailable(f"HTTP {status} {detail}".strip())
        if status >= 500:
            raise Unfinished(f"The server {self.url} failed with HTTP {status}. {detail}".strip())
        if status == 401:
            raise InputError(f"{self.url} refused the token in {TOKEN_VARIABLE}. {detail}".strip())
        raise InputError(detail or f"{self.url} answered HTTP {status}. Check --server.")

    def _data(self, response: httpx2.Response) -> Any:
        response.read()
        try:
            return response.json()
        except ValueError:
            raise InputError(f"{self.url} does not answer like Rubric Oracle.") from None


def _clean_url(text: str) -> str:
    """The message never repeats the text, which may hold a password."""
    try:
        url = httpx2.URL(text.strip())
        has_extras = url.userinfo or url.query or url.fragment or (url.port or 0) > 65535
        if url.scheme in ("http", "https") and url.host and not has_extras:
            return str(url).rstrip("/").removesuffix("/api/v1")
    except (httpx2.InvalidURL, ValueError):
        pass
    raise InputError("--server must look like https://oracle.example.com.")


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]+", token):
        raise InputError(f"--server needs a personal token in {TOKEN_VARIABLE}.")
    return token


def _spooled(response: httpx2.Response) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        copy.writelines(response.iter_bytes())
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def _detail(response: httpx2.Response) -> str:
    """The API's words: one `detail`, or a list of messages for each field."""
    response.read()
    try:
        body = response.json()
    except ValueError:
        return ""
    if not isinstance(body, dict):
        return ""
    if "detail" in body:
        return str(body["detail"])
    return " ".join(
        f"{field}: {' '.join(map(str, found)) if isinstance(found, list) else found}"
        for field, found in body.items()
    )
