"""A target, the application under test: its keys, and what each may hold."""

import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from ..checks.base import Strict
from ..checks.json_path import compile_path
from ..errors import FieldError, InputError, InvalidRubric, RubricProblem
from ..llm.endpoint import Endpoint, clean_base_url, is_well_formed_url
from ..rubric.errors import Models, problems_in
from ..rubric.limits import check_size
from ..translation import gettext as _
from .answers import FIGURES
from .questions import ALWAYS_FILLED, PLACEHOLDER

Kind = Literal["http", "chat", "command", "python"]
KINDS: tuple[Kind, ...] = ("http", "chat", "command", "python")

_SECRET = re.compile(
    r"(api|access|subscription|functions).?key|^key$|token$|secret|password|authorization|cookie",
    re.IGNORECASE,
)
_OWN_HEADERS = re.compile(
    r"host|connection|upgrade|content-(length|encoding)|(transfer|proxy)-.*", re.IGNORECASE
)
_callables: dict[str, Callable[..., Any]] = {}


class InvalidTarget(InvalidRubric):
    """`problems` has each fault, with its path and, for a file, its line."""


def _json_path(path: str) -> str:
    compile_path(path)
    return path


def _variable(name: str) -> str:
    looks_like_key = len(name) > 24 and re.search("[a-z]", name) and re.search("[0-9]", name)
    if name and (looks_like_key or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)):
        raise ValueError(_("Give the name of the key's variable, such as BOT_TOKEN, not the key."))
    if name.upper().startswith("RUBRIC_ORACLE_"):
        raise ValueError(_("RUBRIC_ORACLE_ variables are settings, and are never sent as a key."))
    return name


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,100}", name):
        raise ValueError(_("A header's name holds only letters, digits, dots, - and _."))
    if _OWN_HEADERS.fullmatch(name):
        raise ValueError(_("Each call sets the header %(name)s itself.") % {"name": name})
    return name


Line = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$"
    ),
]
JsonPath = Annotated[str, AfterValidator(_json_path)]
Variable = Annotated[str, AfterValidator(_variable)]
HeaderName = Annotated[str, AfterValidator(_header_name)]
Price = Annotated[float, Field(ge=0)]


class Http(Strict):
    url: str
    method: Literal["POST", "GET", "PUT"] = "POST"
    api_key_env: Variable = ""
    api_key_header: HeaderName | None = None
    """Without it, the key is sent as a Bearer token."""
    headers: dict[HeaderName, str] = {}
    body: JsonValue = None
    """Without it, a POST or PUT sends `{"input": ...}`."""
    stream: bool = False
    output: JsonPath | None = None
    """Without it, the output is the last of `messages`, or else the whole reply."""
    context: JsonPath | None = None
    tool_calls: JsonPath | None = None
    messages: JsonPath | None = None
    """The turns that led to the output, with their tool calls and results."""
    prompt_tokens: JsonPath | None = None
    completion_tokens: JsonPath | None = None
    cost: JsonPath | None = None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        """The messages never repeat the URL, which may hold a key."""
        url = url.strip()
        if re.match(r"([^/?#]*//)?[^/?#]*\{\{", url):
            raise ValueError(_("A URL's host is never filled from a case."))
        if not is_well_formed_url(plain := PLACEHOLDER.sub("x", url)):
            raise ValueError(_("The URL must look like https://bot.example.com/chat."))
        parts = urlsplit(plain)
        if "@" in parts.netloc or any(_SECRET.search(key) for key, _v in parse_qsl(parts.query)):
            raise ValueError(_("Everyone can read the URL. Give a secret as the target's key."))
        return url

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in headers.items():
            if _SECRET.search(name):
                message = _(
                    "Everyone can read these headers. Give a secret as the target's key, and "
                    "name its header in `api_key_header`."
                )
                raise FieldError(message, name)
            if not value.isprintable():
                raise FieldError(_("Write this on one line, with no control characters."), name)
        return headers

    @model_validator(mode="after")
    def _check_body(self) -> Self:
        if self.method == "GET" and self.body is not None:
            raise FieldError(_("A GET has no body. Put {{input}} in the URL."), "body")
        return self


class ChatModel(Strict):
    base_url: str
    model: Line
    system: str = ""
    api_key_env: Variable = ""
    parameters: dict[str, JsonValue] = {}
    prices: Annotated[list[Price], Field(min_length=2, max_length=2)] | None = None
    """For a million tokens in, and a million out."""

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if PLACEHOLDER.search(url):
            raise ValueError(_("A URL's host is never filled from a case."))
        try:
            return clean_base_url(url)
        except InputError as error:
            raise ValueError(str(error)) from None

    @field_validator("parameters")
    @classmethod
    def _check_parameters(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in parameters.keys() & {"model", "messages"}:
            raise FieldError(_("Each call sets this itself."), name)
        return parameters


class TargetFile(Strict):
    name: Line
    http: Http | None = None
    chat: ChatModel | None = None
    command: Annotated[list[str], Field(min_length=1)] | None = None
    python: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 8
    timeout: Annotated[float, Field(gt=0, le=3600)] = 60

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise FieldError(_("Give exactly one of `http`, `chat`, `command` and `python`."))
        if self.python is not None and not re.fullmatch(r".+:[\w.<>]+", self.python):
            raise FieldError(_("Name a file and its function, such as bot.py:answer."), "python")
        if any(map(PLACEHOLDER.search, self.command or ())):
            message = _("A command is never filled from a case: it reads it on standard input.")
            raise FieldError(message, "command")
        return self


class Target(TargetFile):
    """With where it came from, which no file or request can set."""

    target_id: int | None = None
    """The stored target that holds the key, if there is one."""
    may_read_variables: bool = False
    """Without a stored target: the variable is the command's own, or an administrator asked."""
    folder: str = ""
    """Of its file. A command starts there, and a Python file is looked for there."""
    callable_id: str = ""

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def is_local(self) -> bool:
        """It runs code, so only on the machine of whoever gave it."""
        return self.kind in ("command", "python")

    @property
    def is_answered_by_caller(self) -> bool:
        """A client of the API described it and sends its answers. Nothing here may call it."""
        return not (self.target_id or self.may_read_variables or self.folder or self.callable_id)

    @property
    def url(self) -> str:
        return self.http.url if self.http else self.chat.base_url if self.chat else ""

    @property
    def api_key_env(self) -> str:
        return remote.api_key_env if (remote := self.http or self.chat) else ""

    @property
    def endpoint(self) -> Endpoint:
        """As the limits that all workers share know it, and as messages name it."""
        parts = urlsplit(self.url)
        return Endpoint(
            name=self.name,
            base_url=f"{parts.scheme}://{parts.netloc}",
            model=f"target {self.target_id or self.name}",
            concurrency=self.concurrency,
            timeout=self.timeout,
        )

    @property
    def function(self) -> Callable[..., Any] | None:
        return _callables.get(self.callable_id)

    @property
    def columns_needed(self) -> list[str]:
        """Those that its placeholders name, beyond what every case can fill."""
        return [name for name in self._placeholders if name not in ALWAYS_FILLED]

    @property
    def sends_the_case(self) -> bool:
        has_own_request = self.http and (self.http.body is not None or self.http.method == "GET")
        return not has_own_request or any(name != "session" for name in self._placeholders)

    @property
    def names_in_single_braces(self) -> list[str]:
        """As in `{input}` or `${input}`, which are other tools' placeholders."""
        rests = (PLACEHOLDER.sub("", text) for text in self._templates)
        return [name for rest in rests for name in re.findall(r"\{(\w+)\}", rest)]

    @property
    def _placeholders(self) -> list[str]:
        names = (name for text in self._templates for name in PLACEHOLDER.findall(text))
        return list(dict.fromkeys(names))

    @property
    def _templates(self) -> Iterator[str]:
        templates = [self.http.url, self.http.headers, self.http.body] if self.http else []
        return _texts_in([*templates, self.chat.system if self.chat else ""])

    @property
    def columns_given(self) -> list[str]:
        """Those that its answers may add to a case."""
        optional = ["context", "tool_calls", *FIGURES[1:]]
        if self.http:
            optional = [name for name in optional if getattr(self.http, name)]
            optional += ["tool_calls"] if self.http.messages else []
        elif self.chat:
            optional.remove("context")
        return ["output", "latency_ms", *optional, *(["system"] if self.chat else [])]

    def as_data(self) -> dict[str, Any]:
        """What its file says."""
        return self.model_dump(include=set(TargetFile.model_fields), exclude_defaults=True)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(member)


def parse_target(data: object) -> Target:
    """From the plain data of a file, a form or an API call."""
    try:
        check_size(data)
        return Target(**dict(TargetFile.model_validate(data)))
    except FieldError as error:
        raise InvalidTarget([RubricProblem(error.path, str(error))]) from None
    except ValidationError as error:
        models: Models = {"": TargetFile, "http": Http, "chat": ChatModel}
        raise InvalidTarget(problems_in(error, models)) from None


@contextmanager
def callable_target(function: Callable[..., Any], **settings: Any) -> Iterator[Target]:
    """A `python` target that this process can run inside the block, with a file's other keys."""
    name = re.sub(r"[^\w.<>]", "_", getattr(function, "__name__", type(function).__name__))
    target = parse_target({"name": name, "python": f"<python>:{name}", **settings})
    _callables[key := uuid.uuid4().hex] = function
    try:
        yield target.model_copy(update={"callable_id": key})
    finally:
        del _callables[key]
