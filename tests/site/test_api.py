from io import StringIO

import pytest
from django.core.management import call_command
from rest_framework.response import Response
from rest_framework.test import APIRequestFactory, force_authenticate
from rest_framework.views import APIView

from oracle_site.accounts.models import Token
from oracle_site.accounts.roles import administrators
from rubrics_app.engine.errors import InputError

from .shown import shown_secret

SCHEMA = "/api/v1/schema/"


def status_with(client, authorization):
    """The schema takes no POST, so 405 means that the caller was let in."""
    return client.post(SCHEMA, headers={"Authorization": authorization}).status_code


def test_a_token_is_shown_once_stored_hashed_and_revocable(client, client_as):
    owner = client_as("viewer")
    secret = shown_secret(owner.post("/accounts/tokens/", {"name": "CI"}))
    assert secret not in owner.get("/accounts/tokens/").text + str(list(Token.objects.values()))
    assert status_with(client, f"Bearer {secret}") == status_with(client, f"Token {secret}") == 405
    token = Token.objects.get()
    assert token.last_used_on
    revoke = f"/accounts/tokens/{token.pk}/revoke/"
    assert client_as("editor").post(revoke).status_code == 404
    owner.post(revoke)
    assert status_with(client, f"Bearer {secret}") == 401


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer ro_wrong", "Bearer é", "Basic YTpi"])
def test_the_api_refuses_strangers(client, db, header):
    assert status_with(client, header) == 401


def test_a_token_from_the_command_line(client, user_as):
    printed = StringIO()
    call_command("create_token", user_as("viewer").username, stdout=printed)
    assert status_with(client, f"Bearer {printed.getvalue().strip()}") == 405
    with pytest.raises(InputError, match="no active user named 'nobody'"):
        call_command("create_token", "nobody")


def test_a_script_creates_an_administrator_without_an_email(db, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "a long test passphrase")
    call_command("createsuperuser", "--noinput", "--username", "ada", verbosity=0)
    assert administrators().get().check_password("a long test passphrase")


def test_the_index_says_whose_token_it_is_and_its_links_work(api_as):
    api = api_as("reviewer", "mina")
    index = api.get("/api/v1/").json()
    about = index.pop("user"), index.pop("role"), index.pop("project")
    assert about == ("mina", "reviewer", "default")
    assert "/api/v1/runs/" in api.get(index["schema"]).json()["paths"]
    assert api.get(index["runs"]).json()["results"] == []


def test_a_post_without_its_slash_stays_a_post(api_as):
    answer = api_as("editor").post("/api/v1/runs")
    assert (answer.status_code, answer["Location"]) == (308, "/api/v1/runs/")


@pytest.mark.parametrize("query", ["cursor=x", "cursor=cD14", "page_size=0", "page_size=1001"])
def test_a_bad_cursor_or_page_size_is_named(api_as, query):
    answer = api_as("viewer").get(f"/api/v1/runs/?{query}")
    assert (answer.status_code, list(answer.json())) == (400, [query.partition("=")[0]])


def test_the_schema_builds_without_a_warning():
    printed = StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=printed)
    assert "scheme: bearer" in printed.getvalue()


def test_the_reference_says_what_each_call_does(api_as):
    paths = api_as("viewer").get("/api/v1/schema/").json()["paths"]
    calls = [(path, call) for path, methods in paths.items() for call in methods.values()]
    assert [path for path, call in calls if not call.get("description")] == []


def test_the_reference_needs_a_login(client):
    assert client.get("/api/v1/docs/").status_code == 302


class Writable(APIView):
    write_permission = None

    def post(self, request):
        raise InputError("line 3: no output")

    def delete(self, request):
        return Response(status=204)


@pytest.mark.parametrize(
    ("needed", "role", "method", "status"),
    [
        (None, "administrator", "delete", 403),
        ("auth.change_user", "editor", "delete", 403),
        ("auth.change_user", "administrator", "delete", 204),
        ({"DELETE": "auth.change_user"}, "administrator", "delete", 204),
        ({"POST": "auth.change_user"}, "administrator", "delete", 403),
        ("auth.change_user", "administrator", "post", 400),
    ],
)
def test_a_write_needs_the_permission_that_its_view_names(user_as, needed, role, method, status):
    request = getattr(APIRequestFactory(), method)("/")
    force_authenticate(request, user_as(role))
    assert Writable.as_view(write_permission=needed)(request).status_code == status
