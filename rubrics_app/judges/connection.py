"""Calls made while someone sets a judge up. The SDK is imported only when one is made."""

import asyncio
from typing import Any

from django.utils.translation import gettext as _

from ..change_history import ChangedMeanwhile
from ..engine.errors import InputError
from ..engine.llm.endpoint import ConnectionTest, EndpointUnusable
from .changes import save_judge
from .keys import headers_of, key_of
from .models import Judge

_LISTING_SECONDS = 20


def test(judge: Judge) -> ConnectionTest:
    from ..engine.connection import try_endpoint

    try:
        return asyncio.run(try_endpoint(judge.endpoint, key_of(judge), headers_of(judge)))
    except InputError as error:
        return ConnectionTest(problem=str(error))


def test_and_save(judge: Judge, author: Any) -> tuple[Judge, ConnectionTest]:
    """Test a stored judge, and keep the best output mode."""
    revision, outcome = judge.revision, test(judge)
    changes = {"output_mode": outcome.output_mode} if outcome.output_mode else {}
    try:
        return save_judge(judge.pk, changes, author, revision), outcome
    except ChangedMeanwhile as changed:
        problem = _("The judge was changed during the test. Test it again.")
        return changed.stored, ConnectionTest(problem=problem)
    except InputError as error:
        return judge, ConnectionTest(problem=str(error))


def list_models(judge: Judge) -> list[str]:
    from ..engine.llm.client import Client

    endpoint, key = judge.endpoint.model_copy(update={"timeout": _LISTING_SECONDS}), key_of(judge)
    headers = headers_of(judge)

    async def listing() -> list[str]:
        async with Client(endpoint, key, headers) as client:
            return await client.models()

    try:
        return asyncio.run(listing())
    except EndpointUnusable as error:
        raise InputError(str(error)) from None
