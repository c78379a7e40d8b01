import pytest
from django.core.management import call_command

from tests.support.accounts import PASSWORD

from .shown import passwords, shown_secret


@pytest.fixture
def log_in(client, user_as):
    user_as("viewer")

    def attempt(password=PASSWORD, query="", name="viewer", **headers):
        form = {"username": name, "password": password}
        return client.post(f"/accounts/login/{query}", form, **headers)

    return attempt


def test_a_stranger_is_sent_to_log_in_and_back(client, log_in):
    assert client.get("/accounts/tokens/").url == "/accounts/login/?next=/accounts/tokens/"
    assert log_in(query="?next=/accounts/tokens/").url == "/accounts/tokens/"
    client.post("/accounts/logout/")
    assert client.get("/accounts/tokens/").status_code == 302


def test_login_never_leads_to_another_site(log_in):
    assert log_in(query="?next=https://example.com/").url == "/"


def test_an_expired_session_redirects_the_whole_page(client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/runs/7/?tag=a"}
    response = client.get("/accounts/tokens/", headers=headers)
    assert response["HX-Redirect"] == "/accounts/login/?next=/runs/7/%3Ftag%3Da"


def test_guessing_is_throttled_for_that_address_only(log_in):
    assert [log_in("wrong").status_code for _ in range(10)] == [200] * 9 + [429]
    assert "Try again in 15 minutes" in log_in().text
    assert log_in(REMOTE_ADDR="127.0.0.2").status_code == 302


def test_behind_a_proxy_only_its_own_word_names_the_client(log_in, settings):
    settings.BEHIND_PROXY = True
    for number in range(10):
        log_in("wrong", HTTP_X_FORWARDED_FOR=f"127.0.1.{number}, 127.0.0.2")
    assert log_in(HTTP_X_FORWARDED_FOR="127.0.0.2").status_code == 429
    assert log_in(HTTP_X_FORWARDED_FOR="127.0.0.3").status_code == 302


def test_a_reset_link_lifts_the_lockout(log_in, client, client_as, user_as):
    for _ in range(10):
        log_in("wrong")
    issued = client_as("administrator").post(f"/accounts/people/{user_as('viewer').pk}/reset/")
    client.post(shown_secret(issued), passwords("a new passphrase", "new_"))
    assert log_in("a new passphrase").status_code == 302


@pytest.mark.parametrize(
    ("name", "command"),
    [("viewer", "changepassword viewer"), ("ada", "createsuperuser --noinput --username ada")],
)
def test_a_password_set_on_the_server_lifts_that_lockout_alone(log_in, monkeypatch, name, command):
    for _ in range(10):
        log_in("wrong", name=name)
        log_in("wrong", name="another")
    monkeypatch.setattr("getpass.getpass", lambda prompt: "a new passphrase")
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "a new passphrase")
    call_command(*command.split())
    assert log_in(name="another").status_code == 429
    assert log_in("a new passphrase", name=name).status_code == 302


def test_a_stranger_can_choose_korean(client, db):
    client.post("/language/", {"language": "ko"})
    page = client.get("/accounts/login/").text
    assert '<html lang="ko">' in page
    assert "비밀번호" in page
