"""The one place that decides what a failed call means, and says so in plain words."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any

import aiohttp

from ..stored_messages import StoredMessage, joined, stored_message
from .endpoint import Endpoint
from .requests import UNNAMED_PARAMETER
from .responses import Scrubber, parse
from .transport import ReplyTooLarge

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}

LONGEST_WAIT = 300


def retry_after(headers: Mapping[str, str], message: str) -> float:
    """The seconds that the endpoint asks us to wait, or 0 if it does not say."""
    if re.fullmatch(_NUMBER, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(_NUMBER, stated := headers.get("retry-after", "")):
        return float(stated)
    if (date := parsedate_tz(stated)) and 0 < date[0] <= 9999:
        return max(0, mktime_tz(date) - time.time())
    phrase = re.search(r"(?:again|retry) (?:in|after) (.{1,30})", message)
    amounts = re.findall(rf"({_NUMBER}) ?(ms|[smh])", phrase[1]) if phrase else []
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in amounts)


class FailureKind(Enum):
    UNUSABLE = auto()
    CASE = auto()  # This case can never be answered.
    REJECTED = auto()  # The case or the settings: another request will tell which.
    RATE_LIMITED = auto()
    UNREACHABLE = auto()
    TIMED_OUT = auto()
    PASSING = auto()


@dataclass(frozen=True, slots=True)
class Failure:
    kind: FailureKind
    cause: str
    wait: float = 0
    complaint: str = ""
    """The endpoint's own words, if a changed request might satisfy it."""
    status: int = 0


_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credit)|credit.balance|usage_limit_exceeded|spend_limit_exceeded"
)
_CREDIT_IN_FLIGHT = re.compile(r"in.flight (requests|budget)")
_BAD_KEY = re.compile(
    r"(invalid|incorrect).api.key|api.key.(not.valid|invalid|expired)|valid api key"
)
_BAD_MODEL = re.compile(
    r"model.?not.?found|deploymentnotfound|(unknown|invalid|no such).model|not a valid model"
    r"|model\b.{0,200}(not.exist|not found|decommissioned)"
)
_THIS_CASE = re.compile(
    r"context.(length|size|window)|too (long|large)|too many tokens|maximum number of tokens"
    r"|content.?(filter|policy|management)|moderation|flagged|invalid_prompt"
)
_BAD_GENERATION = re.compile(r"json_validate_failed|failed_generation")


class Diagnosis:
    def __init__(self, endpoint: Endpoint, scrubber: Scrubber, has_key: bool) -> None:
        self._endpoint, self._scrubber, self._has_key = endpoint, scrubber, has_key
        self.proxy = ""

    def response(
        self, status: int, headers: Mapping[str, str], body: bytes, answered_before: bool
    ) -> Failure:
        if status == 407:
            return self._proxy_refused(status)
        error = _with_providers_error(_error_in(parse(body)))
        said = _message(error, body)
        signs = " ".join([said[:2000], *(str(error.get(k)) for k in ("code", "type", "param"))])
        if status < 300 and type(error.get("code")) is int and 400 <= error["code"] < 600:
            status = error["code"]
        wait = retry_after(headers, said)
        if status == 429 and b"PerDay" in body:
            wait = max(wait, 3600)
        if 300 <= status < 400:
            said = headers.get("location", "")
        kind, cause = self._classify(status, signs.lower(), wait)
        if status < 300 and not error and not answered_before:
            kind = FailureKind.REJECTED
            cause = self._about_url("not_a_completion")
        about_request = "model" not in signs or UNNAMED_PARAMETER in signs
        negotiable = kind is FailureKind.REJECTED or (status in (404, 500, 501) and about_request)
        words = said if isinstance(said, StoredMessage) else self._scrubber.error(said)
        detail = joined(f"HTTP {status}", words, separator=": ")
        return Failure(kind, _with_detail(cause, detail), wait, signs if negotiable else "", status)

    def exception(self, error: BaseException) -> Failure:
        if isinstance(error, ReplyTooLarge):
            return Failure(FailureKind.CASE, stored_message("reply_too_large", limit=error.args[0]))
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return self._proxy_refused(error.status)
        kind, url = FailureKind.UNREACHABLE, self._endpoint.base_url
        if isinstance(error, aiohttp.ClientProxyConnectionError):
            code, url = "no_proxy_connection", self.proxy
        elif isinstance(error, aiohttp.ClientConnectorCertificateError):
            code = "untrusted_certificate"
        elif isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            code = "no_connection"
        elif isinstance(error, TimeoutError):
            return Failure(
                FailureKind.TIMED_OUT, stored_message("timed_out", seconds=self._endpoint.timeout)
            )
        else:
            kind, code = FailureKind.PASSING, "connection_lost"
        detail = self._scrubber.error(str(error) or type(error).__name__)
        return Failure(kind, _with_detail(stored_message(code, url=url), detail))

    def _proxy_refused(self, status: int) -> Failure:
        """The proxy's own words are left out, since they may repeat the login."""
        code = "proxy_needs_login" if status == 407 else "proxy_refused"
        kind = (
            FailureKind.UNUSABLE
            if status < 500 and status not in (408, 429)
            else FailureKind.UNREACHABLE
        )
        url = self.proxy or self._endpoint.base_url
        return Failure(kind, _with_detail(stored_message(code, url=url), f"HTTP {status}"))

    def _classify(self, status: int, signs: str, wait: float) -> tuple[FailureKind, str]:
        # OpenRouter sets credit aside for calls in flight, and frees it as they end.
        if status == 402 and (0 < wait <= LONGEST_WAIT or _CREDIT_IN_FLIGHT.search(signs)):
            return FailureKind.RATE_LIMITED, stored_message("credit_held")
        if status == 402 or _NO_CREDIT.search(signs):
            return FailureKind.UNUSABLE, stored_message("no_credit")
        if status == 401 or (status < 500 and _BAD_KEY.search(signs)):
            return FailureKind.UNUSABLE, self._key_refused()
        if status == 429 and "request too large" not in signs:
            if wait > LONGEST_WAIT:
                return FailureKind.UNUSABLE, stored_message("no_quota")
            return FailureKind.RATE_LIMITED, stored_message("rate_limited")
        if status < 500 and _BAD_MODEL.search(signs):
            return FailureKind.UNUSABLE, stored_message("unknown_model", model=self._endpoint.model)
        if 300 <= status < 400:
            return FailureKind.UNUSABLE, self._about_url("redirected")
        if status in (404, 405, 410):
            return FailureKind.UNUSABLE, self._about_url("no_such_api")
        if status == 413 or (status < 500 and _THIS_CASE.search(signs)):
            return FailureKind.CASE, stored_message("case_refused")
        if status == 403:
            return FailureKind.REJECTED, stored_message("access_denied")
        if 400 <= status < 500 and status not in (408, 409) and not _BAD_GENERATION.search(signs):
            return FailureKind.REJECTED, stored_message("request_refused")
        return FailureKind.PASSING, stored_message("endpoint_failed")

    def _key_refused(self) -> str:
        if self._has_key:
            return stored_message("key_refused")
        return stored_message("key_needed")

    def _about_url(self, code: str) -> str:
        url = self._endpoint.base_url
        if re.search(r"[^/]/v\d|\?", url):
            return stored_message(code, url=url)
        return joined(stored_message(code, url=url), stored_message("try_v1", url=url))


def _with_detail(cause: str, detail: str) -> str:
    return joined(cause, " (", detail, ")", separator="")


def _error_in(envelope: Any) -> dict[str, Any]:
    """Servers put the error at the top, in an array, in the first choice, or under `detail`."""
    match envelope:
        case [{"error": dict(error)}, *_] | {"error": dict(error)}:
            return error
        case {"choices": [{"error": dict(error)}, *_]}:
            return error
        case {"error": str(message)} | {"detail": str(message)}:
            return {"message": message}
        case {"detail": [{"msg": message, "loc": place}, *_]}:
            return {"message": f"{place}: {message}"}
        case {"message": str()}:
            return envelope
    return {}


def _with_providers_error(error: dict[str, Any]) -> dict[str, Any]:
    """OpenRouter says only "Provider returned error", and keeps the cause in `metadata.raw`."""
    metadata = error.get("metadata")
    if not isinstance(metadata, dict) or not (raw := metadata.get("raw")):
        return error
    inner = _error_in(parse(raw.encode(errors="replace")) if isinstance(raw, str) else raw)
    signs = {"type": f"{inner.get('type')} {inner.get('code')}", "param": inner.get("param")}
    return error | signs | {"message": f"{error.get('message')}: {inner.get('message') or raw}"}


def _message(error: dict[str, Any], body: bytes) -> str:
    if message := error.get("message"):
        return str(message)
    text = body.decode(errors="replace")
    return stored_message("web_page") if text.lstrip().startswith("<") else text
