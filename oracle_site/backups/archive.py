"""A backup is a zip file: a manifest, and a JSON Lines file for each table.

It is read and written a batch at a time, and means the same on SQLite and PostgreSQL.
"""

from django.apps.registry import Apps
from django.db.models import Field, Model
from pydantic import BaseModel

MANIFEST = "manifest.json"
BATCH = 500
# Logins and failed logins are not worth keeping, and a session's key is a credential.
LEFT_OUT = {"sessions", "axes"}


class Manifest(BaseModel):
    migrations: set[tuple[str, str]]
    secret: str | None
    secret_digest: str


def tables(apps: Apps) -> list[type[Model]]:
    return [
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.app_label not in LEFT_OUT
    ]


def stored_fields(model: type[Model]) -> dict[str, Field]:
    return {field.attname: field for field in model._meta.concrete_fields if not field.generated}


def member_name(model: type[Model]) -> str:
    return f"{model._meta.db_table}.jsonl"
