"""The OpenID Connect provider, as the RUBRIC_ORACLE_OIDC_* variables describe it."""

import json
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from rubrics_app.engine.errors import InputError
from rubrics_app.engine.llm.endpoint import is_well_formed_url
from rubrics_app.projects import DEFAULT, clean_name

from .roles import Role

# In place of a project's name, for the administrator's role.
WHOLE_SITE = ""
TIMEOUT_SECONDS = 10


class Provider(NamedTuple):
    issuer: str
    client_id: str
    client_secret: str
    scopes: str
    groups_claim: str
    groups: dict[str, list[tuple[str, Role]]]
    """For each group, its projects with the role in each."""

    @property
    def client(self) -> Any:
        return _client(self.issuer, self.client_id, self.client_secret, self.scopes)

    def groups_in(self, claims: dict[str, Any]) -> list[str] | None:
        """None if the claim is absent. Its name may be a URL, or a path such as `realm.roles`."""
        found: Any = claims
        path = [self.groups_claim] if self.groups_claim in claims else self.groups_claim.split(".")
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        if isinstance(found, list | dict):
            return [str(group) for group in found]
        return None if found is None else [str(found)]

    def roles_for(self, groups: list[str]) -> dict[str, str]:
        """The highest in each project."""
        given = [each for group in groups for each in self.groups.get(group, [])]
        return dict(sorted(given, key=lambda each: rank(each[1])))


def rank(role: str) -> int:
    return ["", *Role.values].index(role)


def configured_provider() -> Provider:
    """`serve` calls it at the start, so that a mistake shows before anyone tries to log in."""
    given = dict(settings.OIDC)
    issuer, client_id = given.pop("ISSUER", ""), given.pop("CLIENT_ID", "")
    if not is_well_formed_url(issuer) or "/.well-known/" in issuer or not _is_secure(issuer):
        raise InputError(
            "RUBRIC_ORACLE_OIDC_ISSUER must be the provider's https address, such as "
            "https://login.example.com/realms/staff, without /.well-known/."
        )
    if not client_id:
        raise InputError("Single sign-on also needs RUBRIC_ORACLE_OIDC_CLIENT_ID.")
    scopes = ["openid", *given.pop("SCOPES", "profile email").replace(",", " ").split()]
    provider = Provider(
        issuer,
        client_id,
        given.pop("CLIENT_SECRET", ""),
        " ".join(dict.fromkeys(scopes)),
        given.pop("GROUPS_CLAIM", "groups"),
        _mapped_groups(given.pop("GROUPS", "{}")),
    )
    if given:
        raise InputError(f"There is no setting RUBRIC_ORACLE_OIDC_{min(given)}.")
    return provider


def _is_secure(url: str) -> bool:
    """Plain http will do only where it never leaves this machine."""
    parts = urlsplit(url)
    return parts.scheme == "https" or parts.hostname in ("localhost", "127.0.0.1", "::1")


def _mapped_groups(text: str) -> dict[str, list[tuple[str, Role]]]:
    try:
        groups = json.loads(text)
    except ValueError:
        groups = None
    if not isinstance(groups, dict):
        raise InputError('RUBRIC_ORACLE_OIDC_GROUPS must be JSON such as {"qa": "editor@support"}.')
    return {
        group: [_role(group, each) for each in (roles if isinstance(roles, list) else [roles])]
        for group, roles in groups.items()
    }


def _role(group: str, text: Any) -> tuple[str, Role]:
    place = f"RUBRIC_ORACLE_OIDC_GROUPS, group “{group}”"
    if text == Role.ADMINISTRATOR:
        return WHOLE_SITE, Role.ADMINISTRATOR
    role, at, project = str(text).partition("@")
    if role not in Role.values or role == Role.ADMINISTRATOR:
        raise InputError(
            f"{place}: give administrator, or else viewer, reviewer or editor with any @PROJECT."
        )
    try:
        return clean_name(project) if at else DEFAULT, Role(role)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@cache
def _client(issuer: str, client_id: str, client_secret: str, scopes: str) -> Any:
    """It keeps the provider's metadata and keys."""
    from authlib.integrations.django_client import OAuth

    return OAuth().register(
        "provider",
        client_id=client_id,
        client_secret=client_secret or None,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": scopes,
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )
