"""A promptfoo config's files and templates, and the list of what could not be converted."""

import glob
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ..engine.errors import FieldError, InputError
from ..engine.rubric.limits import check_size

FILE = "file://"
DATA_FILES = (".yaml", ".yml", ".json")
PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_CODE_FILE = re.compile(r"\.(py|[cm]?[jt]s|rb|go|sh)(:[\w.]+)?$")
_MEDIA_FILE = re.compile(r"\.(pdf|xlsx?|png|jpe?g|gif|webp|svg|bmp|mp[34]|wav|webm)(#.*)?$", re.I)
_DEFAULT = re.compile(r"""default\(\s*(?:"([^"\\]*)"|'([^'\\]*)')\s*\)""")
_FILTERS: dict[str, Callable[[str], str]] = {
    "trim": str.strip,
    "upper": str.upper,
    "lower": str.lower,
    "safe": str,
}


class Unconvertible(Exception):
    """The message says why, and never repeats a value that may be a secret."""


class _Yaml12(yaml.composer.Composer, yaml.CSafeLoader):
    """As promptfoo reads YAML: `no`, `12:30` and `2025-01-31` are text.

    Only the C parser reads `{question: Why?}`, and only Python's composer survives deep nesting.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+",
    "float": r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?",
    "merge": "<<",
}.items():
    _Yaml12.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)
_Yaml12.add_constructor("tag:yaml.org,2002:int", lambda _loader, node: int(node.value))


def parse_data(text: str) -> Any:
    """JSON or YAML."""
    try:
        return json.loads(text)
    except ValueError:
        pass
    try:
        return yaml.load(text, _Yaml12)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise Unconvertible(f"This is not valid YAML or JSON{where}.") from None


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.folder = path.parent
        self.problems: dict[str, dict[str, None]] = {}
        """For each reason, the places that it kept from being converted as they are."""
        self.notes: dict[str, None] = {}
        try:
            self.config = self.data(path.name)
        except Unconvertible as error:
            raise InputError(f"{path}: {error}") from None
        known = ("prompts", "providers", "targets", "tests")
        if not isinstance(self.config, dict) or self.config.keys().isdisjoint(known):
            raise InputError(f"{path} is not a promptfoo config: it has no providers or tests.")

    def problem(self, place: str, reason: str) -> None:
        self.problems.setdefault(reason, {})[place] = None

    def note(self, text: str) -> None:
        self.notes[text] = None

    @contextmanager
    def converting(self, place: str) -> Iterator[None]:
        """What cannot be converted inside is listed and left out, and the rest goes on."""
        try:
            yield
        except Unconvertible as error:
            self.problem(place, str(error))

    def list_unknown(self, place: str, given: Mapping[str, Any], known: Collection[str]) -> None:
        for key, value in given.items():
            if key not in known and value not in (None, [], {}):
                self.problem(f"{place}.{key}".lstrip("."), f"`{key}` has no counterpart here.")

    def files(self, reference: str) -> list[str]:
        """The names that a reference stands for, which may have wildcards."""
        name = reference.removeprefix(FILE)
        if "://" in name:
            raise Unconvertible("Only local files are read.")
        if not re.search(r"[*?\[]", name):
            return [name]
        if found := sorted(glob.glob(name, root_dir=self.folder, recursive=True)):  # noqa: PTH207
            return found
        raise Unconvertible(f"No file matches {name}.")

    def text(self, reference: str) -> str:
        name = reference.removeprefix(FILE)
        if _CODE_FILE.search(name):
            raise Unconvertible(f"{name} is code, which is not run.")
        if _MEDIA_FILE.search(name):
            raise Unconvertible(f"{name} is not a text file.")
        try:
            with (self.folder / name).open(encoding="utf-8-sig", newline="") as file:
                return file.read()
        except OSError as error:
            raise Unconvertible(f"Cannot read {name}: {error.strerror}.") from None
        except ValueError:
            raise Unconvertible(f"{name} is not UTF-8 text.") from None

    def data(self, reference: str) -> Any:
        try:
            document = parse_data(self.text(reference))
            for part in _parts(document):
                check_size(part)
            return _without_references(document, document)
        except (FieldError, RecursionError):
            raise Unconvertible("A part of this file is too large, or contains itself.") from None

    def loaded(self, value: Any) -> Any:
        """What a `file://` reference holds, as data or as text. Any other value is itself."""
        if not isinstance(value, str) or not value.startswith(FILE):
            return value
        return self.data(value) if value.endswith(DATA_FILES) else self.text(value).strip()


def _parts(document: Any) -> list[Any]:
    """Each test is held to the size limit by itself, so that there may be many."""
    sections = document.values() if isinstance(document, dict) else [document]
    return [part for section in sections for part in as_list(section)]


def _without_references(value: Any, document: Any) -> Any:
    if isinstance(value, list):
        return [_without_references(each, document) for each in value]
    if not isinstance(value, dict):
        return value
    own = {str(key): _without_references(each, document) for key, each in value.items()}
    if not str(own.get("$ref")).startswith("#/"):
        return own
    found = document
    for step in own["$ref"].split("/")[1:]:
        if not isinstance(found, dict) or step not in found:
            return own  # A JSON Schema's own reference.
        found = found[step]
    del own["$ref"]
    found = _without_references(found, document)
    return found | own if isinstance(found, dict) else found


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_mapping(value: Any, name: str) -> dict[str, Any]:
    if value is None or isinstance(value, dict):
        return value or {}
    raise Unconvertible(f"{name} must have keys and values.")


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def as_text(value: Any) -> str:
    """As JavaScript prints a plain value. A list or an object is its JSON."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else value if isinstance(value, str) else as_json(value)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def without_logic(template: str) -> str:
    if "{%" in template:
        raise Unconvertible("Of Nunjucks, only {{ variables }} are converted, and no {% tags %}.")
    return re.sub(r"\{#.*?#\}", "", template, flags=re.DOTALL)


def render(template: str, variables: Mapping[str, Any]) -> str:
    """The part of Nunjucks that can be had exactly: variables, and a few filters."""
    return PLACEHOLDER.sub(lambda found: _filled(found[1], variables), without_logic(template))


def _filled(expression: str, variables: Mapping[str, Any]) -> str:
    name, *filters = (part.strip() for part in expression.split("|"))
    steps = name.split(".")
    if filters and (default := _DEFAULT.fullmatch(filters[0])) and len(steps) == 1:
        variables, filters = {name: default[1] or default[2], **variables}, filters[1:]
    if steps[0] in ("env", "_conversation") and steps[0] not in variables:
        raise Unconvertible(f"{{{{ {name} }}}} is known only when promptfoo runs.")
    if not all(map(str.isidentifier, steps)) or set(filters) - {"dump", *_FILTERS}:
        raise Unconvertible(f"The expression {{{{ {expression[:60]} }}}} is not converted.")
    value: Any = variables
    for step in steps:
        if value is not None and not isinstance(value, Mapping):
            raise Unconvertible(f"The expression {{{{ {expression[:60]} }}}} is not converted.")
        value = (value or {}).get(step)
    if isinstance(value, dict | list) and filters[:1] != ["dump"]:
        raise Unconvertible(f"{{{{ {name} }}}} is a list or an object. Write `{name} | dump`.")
    for each in filters:
        value = as_json(value) if each == "dump" else _FILTERS[each](as_text(value))
    return as_text(value)
