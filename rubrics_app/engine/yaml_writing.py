"""YAML as a person would write it: indented lists, short things on one line, Korean as it is."""

import re
from typing import Any

import yaml

from .yaml_reading import CURLY_QUOTED, JSON_LITERAL

_ONE_LINE = 70
_ODD_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def text(self, text: str) -> yaml.Node:
        needs_quotes = JSON_LITERAL.match(text) or CURLY_QUOTED.match(text)
        style = "|" if "\n" in text else "'" if needs_quotes else None
        style = '"' if _ODD_LINE_BREAK.search(text) else style
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def items(self, items: list[Any]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, _is_short(items))

    def mapping(self, mapping: dict[str, Any]) -> yaml.Node:
        inline = "key" not in mapping and _is_short([*mapping, *mapping.values()])
        return self.represent_mapping("tag:yaml.org,2002:map", mapping, inline)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(list, _Dumper.items)
_Dumper.add_representer(dict, _Dumper.mapping)


def write_yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1_000_000)


def _is_short(values: list[Any]) -> bool:
    if any(isinstance(value, dict | list) for value in values):
        return False
    line = ", ".join(map(str, values))
    return len(line) <= _ONE_LINE and "\n" not in line
