"""People with each role, for tests that run Django in this process."""

import pytest

PASSWORD = "a long test passphrase"


@pytest.fixture
def user_as(db):
    """`user_as("editor")` is the user of that name and role; pass `name` for a second one."""
    from django.contrib.auth.models import User

    from oracle_site.accounts.roles import grant_role

    def user(role, name=None):
        if existing := User.objects.filter(username=name or role).first():
            return existing
        created = User.objects.create_user(name or role, password=PASSWORD)
        grant_role(created, role)
        return created

    return user


@pytest.fixture
def client_as(user_as):
    from django.test import Client

    def logged_in(role, name=None):
        client = Client()
        client.user = user_as(role, name)
        client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
        return client

    return logged_in


@pytest.fixture
def editor(client_as):
    return client_as("editor")


@pytest.fixture
def api_as(user_as):
    from rest_framework.test import APIClient

    from oracle_site.accounts.credentials import create_token

    def with_token(role, name=None):
        client = APIClient()
        client.user = user_as(role, name)
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {create_token(client.user, 'tests')}")
        return client

    return with_token
