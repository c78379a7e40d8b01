"""Reads and writes a target's file."""

from pathlib import Path as FilePath
from typing import Any

from ..errors import InvalidRubric, Path
from ..rubric.files import read_document
from ..rubric.yaml_documents import Document, as_json_spells, write_yaml
from ..translation import gettext as _
from .model import InvalidTarget, Target, parse_target


class _TargetDocument(Document):
    def if_empty(self) -> str:
        return _("The file is empty. A target has a `name`, and `http` or another kind.")

    def if_several(self) -> str:
        return _("A file holds one target, but `---` starts a second.")

    def plain(self, word: str, path: Path) -> Any:
        """What is sent as it stands has no model to give it a type, so JSON's spellings count."""
        is_sent = path[:2] in (("http", "body"), ("chat", "parameters"))
        return as_json_spells(word, path) if is_sent else word


def load_target(source: bytes | str, name: str = "", folder: FilePath | None = None) -> Target:
    """Read YAML or JSON. `name` is the file's, for messages.

    Give `folder` only for a file on the caller's own machine: its variable may then be read.
    """
    try:
        data, document = read_document(source, name, _TargetDocument)
    except InvalidRubric as error:
        raise InvalidTarget(error.problems, name) from None
    try:
        target = parse_target(data)
    except InvalidTarget as error:
        placed = [each._replace(line=document.line_of(each.path)) for each in error.problems]
        raise InvalidTarget(sorted(placed, key=lambda each: each.line or 0), name) from None
    if folder is None:
        return target
    return target.model_copy(update={"folder": str(folder.resolve()), "may_read_variables": True})


def dump_target(target: Target) -> str:
    return write_yaml(target.as_data())
