"""Keys at rest, under a key derived from the site's secret, which is not in the database."""

from base64 import urlsafe_b64encode
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def encrypt(key: str) -> str:
    return _cipher().encrypt(key.encode()).decode()


def decrypt(token: str) -> str | None:
    """None if the token was made under another secret."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher().decrypt(token).decode()
    except InvalidToken:
        return None


def _cipher() -> "Fernet":
    from cryptography.fernet import Fernet

    derived = salted_hmac("rubric-oracle.judge-keys", "v1", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(derived))
