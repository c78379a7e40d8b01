"""Which endpoint a name stands for, and which key may go to it."""

import os
import re

from django.utils.translation import gettext as _

from ..engine.address import clean_base_url, clean_key
from ..engine.endpoint import Endpoint, EndpointUnusable
from ..engine.errors import InputError
from .encryption import decrypt
from .models import Judge

OPENAI_URL = "https://api.openai.com/v1"


def find_judge(name: str) -> Judge:
    judges = {judge.name: judge for judge in Judge.objects.all()}
    if name in judges:
        return judges[name]
    if not judges:
        message = _("There is no judge named “%(name)s”. No judge has been added yet.")
    else:
        message = _("There is no judge named “%(name)s”. The judges are: %(names)s.")
    raise InputError(message % {"name": name, "names": ", ".join(judges)})


def ad_hoc_endpoint(model: str, base_url: str | None, api_key_env: str | None) -> Endpoint:
    """The endpoint of `--model`. OPENAI_API_KEY goes only with the URL it was set for."""
    if not model.strip() or not model.isprintable():
        raise InputError(_("The model's name must be printable text, and not blank."))
    paired = False
    if base_url is None:
        base_url = _ambient_url()
        key_is_set = os.environ.get("OPENAI_API_KEY", "").strip()
        if not api_key_env and (key_is_set or base_url == OPENAI_URL):
            api_key_env, paired = "OPENAI_API_KEY", True
    base_url = clean_base_url(base_url)
    if api_key_env:
        _read_variable(api_key_env)
    return Endpoint(
        name=model,
        base_url=base_url,
        model=model,
        api_key_env=api_key_env or "",
        key_is_paired=paired,
    )


def _ambient_url() -> str:
    return clean_base_url(os.environ.get("OPENAI_BASE_URL") or OPENAI_URL)


def key_for(endpoint: Endpoint) -> str:
    """The key to send, or "" for none. A run's endpoint may be older than its judge."""
    try:
        if endpoint.judge_id is not None:
            same_address = Judge.objects.filter(pk=endpoint.judge_id, base_url=endpoint.base_url)
            if judge := same_address.first():
                return key_of(judge)
            if not endpoint.api_key_env:
                message = _(
                    "The judge “%(name)s” has been deleted or moved to another URL, so it has "
                    "no key for this one. Launch a new run."
                )
                raise InputError(message % {"name": endpoint.name})
        if endpoint.key_is_paired and endpoint.base_url != _ambient_url():
            message = _("OPENAI_API_KEY is for another URL here. Set OPENAI_BASE_URL to %(url)s.")
            raise InputError(message % {"url": endpoint.base_url})
        return _read_variable(endpoint.api_key_env) if endpoint.api_key_env else ""
    except InputError as error:
        raise EndpointUnusable(str(error)) from None


def key_of(judge: Judge) -> str:
    if not judge.encrypted_key:
        return _read_variable(judge.api_key_env) if judge.api_key_env else ""
    if key := decrypt(judge.encrypted_key):
        return key
    message = _(
        "The key of the judge “%(name)s” was stored under another secret key and cannot be "
        "read. Enter it again."
    )
    raise InputError(message % {"name": judge.name})


def clean_variable_name(name: str) -> str:
    looks_like_key = len(name) > 24 and re.search("[a-z]", name) and re.search("[0-9]", name)
    if looks_like_key or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(_("Give the name of the key's variable, such as JUDGE_KEY, not the key."))
    if name.upper().startswith("RUBRIC_ORACLE_"):
        raise InputError(_("RUBRIC_ORACLE_ variables are settings, and are never sent as a key."))
    return name


def _read_variable(name: str) -> str:
    if key := clean_key(os.environ.get(clean_variable_name(name), "")):
        return key
    message = _("The variable %(name)s, which should hold the judge's key, is not set.")
    raise InputError(message % {"name": name})
