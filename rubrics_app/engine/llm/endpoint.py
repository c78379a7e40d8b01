"""A judge's endpoint, what a call to it gives, and what may stand as its base URL and key."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit, urlunsplit

from pydantic import BaseModel, ConfigDict

from ..errors import InputError
from ..stored_messages import MessageError, stored_message
from ..translation import gettext as _

OutputMode = Literal["json_schema", "json_object", "prompt"]
Message = dict[str, str]

LONGEST_KEY = 8000
_CREDENTIAL = re.compile(r"key|token|secret|pass|pwd|auth|credential|sig|code|jwt", re.IGNORECASE)


class Endpoint(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    base_url: str
    model: str
    judge_id: int | None = None
    """The stored judge that holds the key, if there is one."""
    api_key_env: str = ""
    key_is_paired: bool = False
    """The variable is OPENAI_API_KEY, and goes only to the OPENAI_BASE_URL that is set with it."""
    may_read_variables: bool = False
    """Without a stored judge: the variables are the command's own, or an administrator asked."""
    headers: dict[str, str] = {}
    """Without a stored judge: each value is encrypted, or names a variable."""
    parameters: dict[str, Any] = {}
    output_mode: OutputMode = "json_schema"
    concurrency: int = 8
    requests_per_minute: int | None = None
    timeout: float = 300
    largest_prompt: int | None = None
    """In tokens."""
    input_price: float | None = None
    """For a million tokens, like `output_price`."""
    output_price: float | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """All that can shape a verdict, for the cache key."""
        return (self.base_url, self.model, self.parameters, self.output_mode)

    @property
    def is_priced(self) -> bool:
        return self.input_price is not None or self.output_price is not None

    def cost(self, prompt_tokens: float, completion_tokens: float) -> float:
        prompt_cost = prompt_tokens * (self.input_price or 0)
        return (prompt_cost + completion_tokens * (self.output_price or 0)) / 1e6


@dataclass(frozen=True, slots=True)
class ReplySchema:
    name: str
    json: bytes
    """Serialised once, because key order matters and every call sends it."""


@dataclass(slots=True)
class Reply:
    content: str
    refusal: str = ""
    cut_off: bool = False
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0
    tokens_read: int = 0
    """The prompt's tokens, with the cached ones that some servers count apart."""


class CallFailed(MessageError):
    """The endpoint gave no answer for this case. Other cases may still get one."""

    def __init__(self, cause: str, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass


class EndpointUnusable(MessageError):
    """No call can succeed for now: a refused key, an unknown model, no credit, a long outage."""


def describe_adjustment(code: str) -> str:
    """A sentence for one of `Client.adjustments`."""
    return {
        "temperature": _("The endpoint refused a temperature, so the model's own was used."),
        "max_tokens": _("The endpoint refused max_tokens, so max_completion_tokens was sent."),
        "json_object": _("The endpoint refused the reply's schema, so it was asked for any JSON."),
        "prompt": _("The endpoint refused JSON output modes, so only the prompt asked for JSON."),
    }[code]


def clean_base_url(text: str) -> str:
    """One spelling for each address, since keys and cached verdicts are tied to it.

    The messages never repeat the text, which may hold a key.
    """
    text = text.strip()
    if not is_well_formed_url(text):
        raise InputError(_("The base URL must look like https://api.example.com/v1."))
    parts = urlsplit(text)
    if "@" in parts.netloc:
        raise InputError(_("The base URL must not hold a user name or password."))
    if parts.fragment:
        raise InputError(_("The base URL must not hold a fragment (#)."))
    query = parse_qsl(parts.query, keep_blank_values=True)
    if any(_CREDENTIAL.search(name) or not value for name, value in query):
        raise InputError(
            _(
                "Everyone can read the base URL, so its query may hold only settings, such as "
                "api-version=2024-10-21. Put a secret in the key or a header."
            )
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return urlunsplit((parts.scheme, parts.netloc.lower(), path, parts.query, ""))


def clean_key(text: str) -> str:
    key = text.strip()
    if len(key) > LONGEST_KEY or not re.fullmatch("[!-~]*", key):
        raise InputError(stored_message("key_not_ascii"))
    return key


def is_well_formed_url(text: str) -> bool:
    """Both libraries that carry a call must accept the URL, and each refuses some others."""
    import httpx2
    import yarl

    if not text.isprintable() or re.search(r"[\s<>\\]", text):
        return False
    try:
        parts = urlsplit(text)
        host = yarl.URL(text).host and httpx2.URL(text).raw_host.decode().encode("idna")
        return parts.scheme in ("http", "https") and bool(host) and parts.port != 0
    except (ValueError, IndexError, httpx2.InvalidURL):
        return False


@dataclass
class ConnectionTest:
    """What a test of an endpoint found."""

    connected: bool = False
    output_mode: OutputMode | None = None
    """The best mode, if the endpoint gave a reply of the right shape in any."""
    caught: bool = False
    """The judge found the planted error, and its quotes were verified."""
    problem: str = ""
    quotes: list[str] = field(default_factory=list)
    justification: str = ""
    notes: list[str] = field(default_factory=list)
    seconds: float = 0
    tokens: int = 0
