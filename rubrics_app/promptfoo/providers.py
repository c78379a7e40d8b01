"""Turn promptfoo's HTTP and OpenAI providers into targets."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from ..engine.targets.model import InvalidTarget, Target, parse_target
from .assertions import slug
from .cases import Test, json_in
from .source import (
    FILE,
    PLACEHOLDER,
    ConfigFile,
    Unconvertible,
    as_json,
    as_list,
    as_mapping,
    as_text,
    map_texts,
    render,
    without_logic,
)

# promptfoo's defaults.
CONCURRENCY = 4
TIMEOUT_MS = 300_000
_SAMPLING = {"temperature": 0, "max_tokens": 1024}

_OPENAI = re.compile(r"openai:(?:chat:)?(?P<model>.+)")
_OTHER_API = re.compile(
    r"(responses|completion|assistant|embeddings?|image|video|moderation|realtime|transcription"
    r"|agents|chatkit|codex(-[a-z-]+)?|tts|speech)(:|$)"
)
_REASONING_MODEL = re.compile(r"(^|/)(o[1-9]|gpt-[5-9])")
_PARAMETERS = (
    *("temperature", "max_tokens", "max_completion_tokens", "top_p", "seed", "stop"),
    *("presence_penalty", "frequency_penalty", "reasoning_effort", "response_format", "stream"),
)
_CONNECTION = ("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired")
_TRANSFORMS = ("transformResponse", "responseParser")
_HTTP_KEYS = ("url", "method", "headers", "body", "queryParams", "maxRetries", *_TRANSFORMS)
_SECRET = re.compile("key|token|secret|password|authorization|cookie", re.IGNORECASE)
_VARIABLE = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_STEP = r"""\??\.(?P<name>[A-Za-z_]\w*)|(?:\?\.)?(?P<index>\[(?:\d+|'[^'\\]*'|"[^"\\]*")\])"""


class Providers:
    def __init__(
        self, source: ConfigFile, columns: dict[str, str], cases: list[tuple[dict[str, Any], Test]]
    ) -> None:
        """`columns` has each variable's. A case gains a column for each expression with filters."""
        self._source, self._columns = source, dict(columns)
        self._cases = cases

    def targets(self) -> dict[str, Target]:
        """By a name that is fit for a file."""
        config, targets = self._source.config, dict[str, Target]()
        section = "targets" if "targets" in config else "providers"
        limits = self._limits()
        for place, given in self._entries(section, config.get(section)):
            with self._source.converting(place):
                name, data = self._target(place, given)
                taken = sum(re.fullmatch(rf"{name}(_\d+)?", each) is not None for each in targets)
                name += f"_{taken + 1}" if taken else ""
                try:
                    targets[name] = parse_target({"name": name, **data, **limits})
                except InvalidTarget as error:
                    raise Unconvertible(str(error)) from None
        return targets

    def _limits(self) -> dict[str, Any]:
        given: dict[str, Any] = {}
        with self._source.converting("evaluateOptions"):
            given = as_mapping(self._source.config.get("evaluateOptions"), "`evaluateOptions`")
        known = ("maxConcurrency", "timeoutMs", "cache", "showProgressBar")
        self._source.list_unknown("evaluateOptions", given, known)
        timeout = given.get("timeoutMs") or TIMEOUT_MS
        return {
            "concurrency": given.get("maxConcurrency") or CONCURRENCY,
            "timeout": timeout / 1000 if isinstance(timeout, int | float) else timeout,
        }

    def _entries(self, section: str, given: Any) -> Iterator[tuple[str, Any]]:
        for index, entry in enumerate(as_list(given)):
            with self._source.converting(place := f"{section}[{index}]"):
                is_file = isinstance(entry, str) and entry.startswith(FILE)
                for each in as_list(self._source.data(entry)) if is_file else [entry]:
                    yield place, each

    def _target(self, place: str, given: Any) -> tuple[str, dict[str, Any]]:
        given = {"id": given} if isinstance(given, str) else as_mapping(given, "A provider")
        if "id" not in given and len(given) == 1:
            ((key, options),) = given.items()
            options = as_mapping(options, "A provider")
            given = {"label": options.get("id"), **options, "id": key}
        kind, config = as_text(given.get("id")), as_mapping(given.get("config"), "`config`")
        if re.match("https?(://|$)", kind) or _VARIABLE.match(kind):
            url = self._address(as_text(config.get("url")) or kind)
            data = {"http": self._http(f"{place}.config", url, config)}
            name = urlsplit(re.sub(r"[\[\]]", "", url)).hostname or ""
        elif (openai := _OPENAI.fullmatch(kind)) and not _OTHER_API.match(openai["model"]):
            name = as_text(config.get("model")) if openai["model"] == "chat" else openai["model"]
            data = {"chat": self._chat(f"{place}.config", name, config)}
        else:
            shown = ":".join(kind.split(":")[: 1 + kind.startswith("openai:")])
            raise Unconvertible(
                f"Only HTTP and OpenAI chat providers are converted, not `{shown}`."
            )
        self._source.list_unknown(place, given, ("id", "label", "config"))
        return slug(as_text(given.get("label")) or name) or "target", data

    def _chat(self, place: str, model: str, config: dict[str, Any]) -> dict[str, Any]:
        self._source.list_unknown(
            place, config, ("model", "passthrough", *_CONNECTION, *_PARAMETERS)
        )
        parameters = {key: self._source.loaded(config[key]) for key in _PARAMETERS if key in config}
        if _REASONING_MODEL.search(model):  # promptfoo sends these models neither.
            parameters = {key: each for key, each in parameters.items() if key not in _SAMPLING}
        else:
            parameters = _SAMPLING | parameters
        parameters |= as_mapping(config.get("passthrough"), "`passthrough`")
        if re.search(r"\{\{|file://", as_json([model, parameters])):
            raise Unconvertible("A model or a parameter that holds a template is not converted.")
        urls = (
            config.get("apiHost") and f"https://{config['apiHost']}/v1",
            config.get("apiBaseUrl"),
            os.environ.get("OPENAI_API_HOST") and f"https://{os.environ['OPENAI_API_HOST']}/v1",
            os.environ.get("OPENAI_API_BASE_URL"),
            os.environ.get("OPENAI_BASE_URL"),
        )
        url = self._address(as_text(next(filter(None, urls), "https://api.openai.com/v1")))
        if "{{" in url:
            raise Unconvertible("A target's address is written out, and not read from a variable.")
        if config.get("apiKey"):
            variable = self._key_variable(f"{place}.apiKey", as_text(config["apiKey"]))
        else:
            default = "" if config.get("apiKeyRequired") is False else "OPENAI_API_KEY"
            variable = config.get("apiKeyEnvar") or default
        return {"base_url": url, "model": model, "api_key_env": variable, "parameters": parameters}

    def _address(self, url: str) -> str:
        """A variable at its start is read now. One further on may be a key, and is not."""
        opening = re.match(r"(https?://)?" + _VARIABLE.pattern, url)
        if not opening or _SECRET.search(name := opening[2]):
            return url
        if not (value := os.environ.get(name)):
            raise Unconvertible(f"Its address is in {name}. Set that variable, and convert again.")
        self._source.note(f"The address in {name} is now written out in its target's file.")
        return (opening[1] or "") + value + url[opening.end() :]

    def _key_variable(self, place: str, key: str) -> str:
        if named := _VARIABLE.fullmatch(key.strip()):
            return named[1]
        variable = f"BOT_TOKEN_{re.findall('[0-9]+', place)[0]}".removesuffix("_0")
        self._source.problem(place, f"A key is never copied. Put this one in {variable}.")
        return variable

    def _http(self, place: str, url: str, config: dict[str, Any]) -> dict[str, Any]:
        for key in config.keys() & {"request", "multipart", "transformRequest"}:
            raise Unconvertible(f"A provider with `{key}` is not converted.")
        self._source.list_unknown(place, config, _HTTP_KEYS)
        for name, value in as_mapping(config.get("queryParams"), "`queryParams`").items():
            pieces = PLACEHOLDER.split(as_text(value))
            pieces[::2] = (quote(piece, safe="") for piece in pieces[::2])
            pieces[1::2] = ("{{" + piece + "}}" for piece in pieces[1::2])
            url += f"{'&' if '?' in url else '?'}{quote(name, safe='')}={''.join(pieces)}"
        body = self._body(place, self._source.loaded(config.get("body")))
        method = as_text(config.get("method")).upper() or ("GET" if body is None else "POST")
        if method != "GET" and body is None:
            raise Unconvertible("A request with no `body` must be a GET.")
        http: dict[str, Any] = {"url": self._template(url), "method": method}
        http |= self._headers(f"{place}.headers", as_mapping(config.get("headers"), "`headers`"))
        http["body"] = None if method == "GET" else body
        for key in _TRANSFORMS:
            with self._source.converting(f"{place}.{key}"):
                http |= {"output": _json_path(as_text(config[key]))} if config.get(key) else {}
        return http

    def _headers(self, place: str, given: dict[str, Any]) -> dict[str, Any]:
        http: dict[str, Any] = {"headers": {}}
        for name, value in given.items():
            text = as_text(value)
            if name.lower() == "content-type":
                if "json" not in text:
                    raise Unconvertible("A target sends JSON, and no other `Content-Type`.")
            elif not _SECRET.search(name) and not _VARIABLE.search(text):
                http["headers"][name] = self._template(text)
            elif "api_key_env" in http:
                self._source.problem(f"{place}.{name}", "A target has only one secret header.")
            elif name.lower() == "authorization" and text.startswith("Bearer "):
                http["api_key_env"] = self._key_variable(f"{place}.{name}", text[len("Bearer ") :])
            else:
                http["api_key_env"] = self._key_variable(f"{place}.{name}", text)
                http["api_key_header"] = name
        return http

    def _body(self, place: str, body: Any) -> Any:
        if not isinstance(body, str) or isinstance(body := json_in(text := body), dict | list):
            return map_texts(body, lambda text: self._value(place, text))
        # As text, it is parsed only once it is filled. So only a bare placeholder gives a value.
        bare: dict[str, str] = {}

        def quoted(found: re.Match[str]) -> str:
            if found[0].startswith('"'):
                return found[0]
            bare[mark := f"\0{len(bare)}"] = found[0]
            return as_json(mark)

        body = json_in(re.sub(r'"(?:[^"\\]|\\.)*"|\{\{[^{}]*\}\}', quoted, text))
        if not isinstance(body, dict | list):
            raise Unconvertible("A target sends JSON, and this `body` is not JSON.")
        return map_texts(
            body,
            lambda text: self._value(place, bare[text]) if text in bare else self._template(text),
        )

    def _value(self, place: str, text: str) -> Any:
        """promptfoo parses each text of a body that is JSON once it is filled, such as a number."""
        template = self._template(re.sub(r"^(\{\{\s*\w+)\s*\|\s*dump\s*\}\}$", r"\1}}", text))
        if not (whole := PLACEHOLDER.fullmatch(template)) or "{{" in whole[1]:
            return _parsed(template)
        if whole[1] == "messages":
            return template
        values = [_parsed(_filled(text, case, test)) for case, test in self._cases]
        if all(isinstance(value, str) for value in values):
            return template
        if any(isinstance(value, str) and json_in(value) is not None for value in values):
            reason = 'Where one test has 7 and another has "7", both are now sent as text.'
            self._source.problem(f"{place}.body", reason)
        column = self._columns.setdefault(text, f"value_{len(self._columns)}")
        for (case, _test), value in zip(self._cases, values, strict=True):
            case[column] = value
        return "{{" + column + "}}"

    def _template(self, text: str) -> str:
        return PLACEHOLDER.sub(
            lambda found: "{{" + self._column(found[1]) + "}}", without_logic(text)
        )

    def _column(self, name: str) -> str:
        if name == "prompt":
            are_chats = {"messages" in case for case, _test in self._cases}
            if len(are_chats) > 1:
                raise Unconvertible("{{ prompt }} is a chat for some cases, and text for others.")
            return "messages" if True in are_chats else "input"
        if name in self._columns:
            return self._columns[name]
        variable = re.split(r"[\s.|]", name)[0]
        if variable != "prompt" and variable not in self._columns and "default" not in name:
            raise Unconvertible(f"{{{{ {name[:60]} }}}} is not one of the tests' variables.")
        column = f"filled_{len(self._columns)}"
        for case, test in self._cases:
            case[column] = _filled("{{" + name + "}}", case, test)
        self._columns[name] = column
        return column


def _filled(template: str, case: dict[str, Any], test: Test) -> str:
    """A list or an object that stands alone is written as its JSON."""
    whole = PLACEHOLDER.fullmatch(template)
    if whole and isinstance(value := test.variables.get(whole[1]), dict | list):
        return as_json(value)
    prompt = case["input"] if "input" in case else as_json(case["messages"])
    return render(template, test.variables | {"prompt": prompt})


def _parsed(text: str) -> Any:
    return text if (value := json_in(text)) is None else value


def _json_path(script: str) -> str | None:
    """None for the whole reply."""
    script = script.strip()
    if arrow := re.fullmatch(r"\(?\s*(\w+)[\w\s,]*\)?\s*=>\s*(.+)", script, re.DOTALL):
        script = re.sub(rf"(?<![\w.'\"]){arrow[1]}\b", "json", arrow[2])
    for wrapping in (
        r"\((.*)\)",
        r"\{\s*(return\b.*)\}",
        r"return\b(.*)",
        r"(.*);",
        r"\{\s*output:(.*)\}",
    ):
        if wrapped := re.fullmatch(wrapping, script, re.DOTALL):
            script = wrapped[1].strip()
    if script == "text":
        return None
    if not re.fullmatch(f"json(?:{_STEP})+", script) or script.endswith(".length"):
        reason = "Only a path such as json.answer is converted, so the output is the whole reply."
        raise Unconvertible(reason)
    steps = re.finditer(_STEP, script)
    return "$" + "".join(step["index"] or f".{step['name']}" for step in steps)
