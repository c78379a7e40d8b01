"""Adding, changing and testing a stored target, for the pages and the API alike."""

import asyncio
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from ..change_history import changing
from ..engine.case import Case
from ..engine.errors import InputError
from ..engine.llm.endpoint import clean_key
from ..engine.targets.model import parse_target
from ..judges.keys import key_of
from .models import StoredTarget

if TYPE_CHECKING:
    from ..engine.targets.answers import Answer


def with_changes(
    stored: StoredTarget, data: Mapping[str, Any], key: Mapping[str, str]
) -> StoredTarget:
    """Apply without saving. `data` is as in a file. `key` may set or clear the key."""
    target = parse_target(dict(data))
    if target.is_local:
        raise InputError(_("A command or python target runs only on your own machine."))
    key = dict(key) | ({"api_key_env": target.api_key_env} if target.api_key_env else {})
    if key.get("api_key"):
        key["api_key"] = clean_key(key["api_key"])
        if target.api_key_env:
            raise InputError(_("Give a key or the name of a variable, not both."))
    stored.change_key(key, moved=target.url != stored.base_url)
    content = target.as_data()
    content[target.kind].pop("api_key_env", None)
    stored.name, stored.base_url, stored.content = target.name, target.url, json.dumps(content)
    return stored


def save_target(
    target_id: int | None,
    data: Mapping[str, Any],
    key: Mapping[str, str],
    author: Any,
    revision: int | None = None,
) -> StoredTarget:
    with changing(StoredTarget, target_id, author, revision) as stored:
        return with_changes(stored, data, key)


def ask_once(stored: StoredTarget, question: str, columns: Mapping[str, str]) -> "Answer":
    from ..engine.targets.client import try_target

    target = stored.target
    if missing := [name for name in target.columns_needed if name not in columns]:
        message = _("The request has a place for “%(name)s”. Give it among the other columns.")
        raise InputError(message % {"name": missing[0]})
    case = Case("test", {**columns, "input": question})
    return asyncio.run(try_target(target, key_of(stored), case))
