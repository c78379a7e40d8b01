import secrets

from django.contrib.auth.models import User
from django.utils import timezone

from .models import Token, digest_of


def create_token(user: User, name: str) -> str:
    """Returns the secret, which is not stored and so cannot be shown again."""
    secret = f"ro_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=digest_of(secret), ending=secret[-4:])
    return secret


def use_token(secret: str) -> Token | None:
    usable = Token.objects.filter(digest=digest_of(secret), user__is_active=True)
    token = usable.select_related("user").first()
    today = timezone.localdate()
    # Only the day is kept, so that reading through the API does not queue behind writers.
    if token and token.last_used_on != today:
        Token.objects.filter(pk=token.pk).update(last_used_on=today)
    return token
