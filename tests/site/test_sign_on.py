"""Single sign-on against a real provider on loopback: in Chromium, and with Django's client."""

import json
import re
import time
from datetime import timedelta
from operator import attrgetter

import httpx2
import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone
from playwright.sync_api import expect

from oracle_site.accounts.access import change_role, set_active
from oracle_site.accounts.credentials import create_token, issue_reset_link
from oracle_site.accounts.models import AccountChange, Identity
from oracle_site.accounts.people import NO_ACCESS
from oracle_site.accounts.provider import configured_provider
from oracle_site.accounts.roles import projects_of, role_of
from rubrics_app.engine.errors import InputError
from tests.support.accounts import PASSWORD

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

GROUPS = {"qa": ["editor@support", "viewer"], "staff": "viewer@support", "ops": "administrator"}


class Provider:
    def __init__(self, server):
        self.url = f"http://localhost:{server.server_port}"
        self.settings = {"ISSUER": self.url, "CLIENT_ID": "oracle", "CLIENT_SECRET": "$ecret"}
        self.settings["GROUPS"] = json.dumps(GROUPS)
        self.in_tokens = {}

    def says(self, subject, **claims):
        httpx2.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def answer(self, url, subject):
        """Where it sends the browser once that person has logged in there."""
        return httpx2.post(url, data={"sub": subject}).headers["Location"]

    def sign_on(self, subject, onward="/", **claims):
        self.says(subject, **claims)
        client = Client(SERVER_NAME="localhost")
        asked = client.get("/accounts/sign-on/", {"next": onward})
        client.page = client.get(self.answer(asked.url, subject), follow=True)
        return client


@pytest.fixture
def provider(monkeypatch):
    """oidc-provider-mock 0.3 was written for an older Authlib, whose hooks had other names."""
    from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
    from joserfc.jwk import RSAKey
    from oidc_provider_mock import _app, run_server_in_thread

    class OpenIDCode(_app.OpenIDCode):
        def resolve_client_private_key(self, client):
            return RSAKey.import_key(self.get_jwt_config(None)["key"])

        def get_client_claims(self, client):
            return {"iss": self.get_jwt_config(None)["iss"]} | provider.in_tokens

    monkeypatch.setattr(_app, "OpenIDCode", OpenIDCode)
    for name in ("redirect_uri", "data"):
        moved = property(attrgetter(f"payload.{name}"))
        monkeypatch.setattr(FlaskOAuth2Request, name, moved, raising=False)
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # For the provider alone.
    with run_server_in_thread(require_nonce=True) as server:
        yield (provider := Provider(server))


@pytest.fixture
def oidc(provider, settings, user_as):
    settings.OIDC = provider.settings
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "oracle_site.accounts.identities.LapseRoles"]
    user_as("administrator")
    return provider


def user_of(client):
    return User.objects.filter(pk=client.session.get("_auth_user_id")).first()


def test_in_a_browser(provider, new_cli, start_site, open_page, assert_accessible):
    cli = new_cli()
    cli.env.pop("AUTHLIB_INSECURE_TRANSPORT", None)
    env = {f"RUBRIC_ORACLE_OIDC_{name}": value for name, value in provider.settings.items()}
    site = start_site("--no-worker", cli=cli, env=env)
    page = open_page(site, username=None)
    # The provider's page asks other hosts for its styles.
    page.route(
        lambda url: not url.startswith((site.url, provider.url)), lambda r: r.fulfill(body="")
    )

    def authorize(subject):
        page.get_by_placeholder("sub").fill(subject)
        page.get_by_role("button", name="Authorize").click()

    def sign_on(subject="u1"):
        page.context.clear_cookies()
        page.goto("/datasets/")
        page.get_by_role("link", name="Log in with single sign-on").click()
        authorize(subject)

    page.goto("/")
    assert_accessible(page)
    provider.says("u1", preferred_username="mina", groups=["qa"])
    sign_on()
    expect(page.get_by_role("heading", name="Datasets", exact=True)).to_be_visible()
    expect(page.locator(".topbar")).to_contain_text("mina")

    provider.says("u1", preferred_username="mina", groups=["elsewhere"])
    sign_on()
    expect(page.get_by_text("You have no role yet")).to_be_visible()

    provider.says("u1", groups=["qa"])
    provider.in_tokens = {"iat": int(time.time()) - 900, "exp": int(time.time()) - 600}
    sign_on()
    expect(page.get_by_text("token has expired")).to_be_visible()

    provider.in_tokens = {}
    page.get_by_role("link", name="Log in with single sign-on").click()
    page.goto(page.url.replace("state=", "state=wrong"))
    authorize("u1")
    expect(page.get_by_text("was not begun in this browser")).to_be_visible()
    assert page.request.get("/api/v1/").status == 401

    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(site.password)
    page.get_by_role("button", name="Log in", exact=True).click()
    page.goto("/accounts/people/")
    expect(page.get_by_role("row", name="mina")).to_contain_text("Single sign-on")
    page.goto("/accounts/password/")
    assert_accessible(page)
    page.get_by_label("Your password here").fill(site.password)
    page.get_by_role("button", name="Connect").click()
    authorize("u2")
    expect(page.get_by_text("You can now log in with single sign-on")).to_be_visible()
    sign_on("u2")
    expect(page.locator(".topbar")).to_contain_text("admin")


def test_a_new_person_has_no_access_until_an_administrator_gives_it(oidc, user_as):
    client = oidc.sign_on("u1", email="mina@example.com", email_verified=True, groups=["other"])
    assert client.page.status_code == client.get("/api/v1/runs/").status_code == 403
    assert 'href="/rubrics/"' not in client.page.text
    assert user_of(client).username == "mina@example.com"
    assert client.session.get_expiry_age() <= 12 * 3600
    change_role(user_of(client), "reviewer", user_as("administrator"))
    assert oidc.sign_on("u1", email="new@example.com").page.status_code == 200
    assert role_of(user_of(client)) == "reviewer"


def test_a_removed_group_takes_back_only_what_it_gave(oidc, user_as):
    def roles(*groups):
        user = user_of(oidc.sign_on("u1", groups=list(groups)))
        return role_of(user, "default"), role_of(user, "support")

    assert roles("staff") == (None, "viewer")
    change_role(Identity.objects.get().user, "reviewer", user_as("administrator"), "support")
    assert roles("staff") == (None, "reviewer")
    assert roles("qa", "staff") == roles("staff", "qa") == ("viewer", "editor")
    assert roles("qa", "ops") == ("administrator", "administrator")
    assert roles("qa") == ("viewer", "editor")
    assert roles() == (None, "reviewer")
    assert AccountChange.objects.filter(action="mapped_role", role_before="administrator").exists()


@pytest.mark.parametrize(
    ("group", "role", "returns"),
    [("qa", "none", "editor"), ("ops", "editor", "administrator"), ("staff", "editor", None)],
)
def test_an_administrator_is_told_that_a_group_will_undo_a_change(
    oidc, client_as, group, role, returns
):
    user = user_of(oidc.sign_on("u1", groups=[group, "staff"]))
    url = f"/accounts/people/{user.pk}/role/?project=support"
    page = client_as("administrator").post(url, {"role": role}, follow=True).text
    assert re.findall(r"the role (\w+) again", page.lower()) == ([returns] if returns else [])
    assert role_of(user_of(oidc.sign_on("u1", groups=[group])), "support") == (returns or role)


def test_the_warning_holds_for_a_group_that_raised_nothing(oidc, client_as):
    user = user_of(oidc.sign_on("u1", groups=["staff"]))
    change_role(user, "editor", None, "support")
    oidc.sign_on("u1", groups=["staff"])
    url = f"/accounts/people/{user.pk}/role/?project=support"
    page = client_as("administrator").post(url, {"role": NO_ACCESS}, follow=True).text
    assert "the role viewer again" in page.lower()


def test_roles_from_groups_end_when_sign_on_is_switched_off(cli, start_site):
    token = cli.python("""
        from oracle_site.accounts.credentials import create_token
        from oracle_site.accounts.identities import account_for
        user = account_for({"iss": "i", "sub": "u1"}, {"default": "editor"}, None)
        print(create_token(user, "mine"))
    """)
    site = start_site("--no-worker", cli=cli)
    assert site.api.get("runs/", headers={"Authorization": f"Bearer {token}"}).status_code == 403


def test_a_token_does_not_keep_the_roles_of_someone_who_never_returns(oidc):
    user = user_of(oidc.sign_on("u1", groups=["qa", "ops"]))
    api = Client(headers={"Authorization": f"Bearer {create_token(user, 'mine')}"})
    assert api.get("/api/v1/runs/").status_code == 200
    assert Identity.objects.get().lapses < timezone.now() + timedelta(days=7)
    Identity.objects.update(lapses=timezone.now())
    assert api.get("/api/v1/runs/").status_code == 403
    oidc.sign_on("u1", groups=["qa"])
    assert api.get("/api/v1/runs/").status_code == 200


@pytest.mark.parametrize("verified", [False, True])
def test_no_name_or_address_joins_two_accounts(oidc, user_as, verified):
    local = user_as("administrator", "ada@example.com")
    User.objects.filter(pk=local.pk).update(email=local.username)
    same = {"email": local.username, "preferred_username": "ADA@example.com"}
    first = user_of(oidc.sign_on("u1", email_verified=verified, **same))
    second = user_of(oidc.sign_on("u2", email_verified=verified, **same))
    assert len({local, first, second}) == 3
    assert projects_of(first) == projects_of(second) == []
    assert first.identity.address == (local.username if verified else "")


def test_deactivation_wins_over_any_group(oidc, user_as):
    before = oidc.sign_on("u1", groups=["ops"])
    set_active(user_of(before), False, user_as("administrator"))
    after = oidc.sign_on("u1", groups=["ops"])
    assert "deactivated" in after.page.text and user_of(after) is None
    assert before.get("/api/v1/runs/").status_code == 401


def test_connecting_needs_the_password_and_replaces_a_first_sign_ons_account(oidc, client_as):
    def connect(client, password=PASSWORD):
        sent = client.post("/accounts/sign-on/connect/", {"password": password})
        url = sent.headers["HX-Redirect"]
        return client.get(url if url[0] == "/" else oidc.answer(url, "u1"), follow=True).text

    made = user_of(oidc.sign_on("u1", groups=["staff"]))
    editor = client_as("editor")
    assert "password is wrong" in connect(editor, "guess")
    assert "can now log in" in connect(editor)
    assert "belongs to another account" in connect(client_as("viewer"))
    assert user_of(oidc.sign_on("u1", groups=["staff"])) == editor.user
    assert projects_of(editor.user) == ["default", "support"]
    assert not User.objects.get(pk=made.pk).is_active and projects_of(made) == []

    reset = issue_reset_link(editor.user, User.objects.get(username="administrator"))
    Client().post(reset, {"new_password1": PASSWORD * 2, "new_password2": PASSWORD * 2})
    assert not Identity.objects.get().is_connected and projects_of(editor.user) == ["default"]
    set_active(editor.user, False, User.objects.get(username="administrator"))
    assert "deactivated" in oidc.sign_on("u1", groups=["qa"]).page.text
    set_active(editor.user, True, User.objects.get(username="administrator"))
    assert user_of(oidc.sign_on("u1", groups=["qa"])) not in (None, editor.user)


@pytest.mark.parametrize("claim", ["aud", "iss"])
def test_a_token_that_was_meant_for_something_else_is_refused(oidc, claim):
    oidc.in_tokens = {claim: "https://other.example"}
    client = oidc.sign_on("u1", groups=["ops"])
    assert "could not be accepted" in client.page.text
    assert not Identity.objects.exists()


def test_an_answer_works_once_in_its_own_browser_and_leads_only_to_this_site(oidc):
    client, other = Client(), Client()
    asked = client.get("/accounts/sign-on/", {"next": "//elsewhere.example/"})
    answer = oidc.answer(asked.url, "u1")
    assert "code_challenge=" in asked.url
    assert "not begun" in other.get(answer, follow=True).text
    assert client.get(answer).url == "/"
    client.logout()
    assert "not begun" in client.get(answer, follow=True).text
    other_nonce = client.get("/accounts/sign-on/").url.replace("nonce=", "nonce=other")
    assert "could not be accepted" in client.get(oidc.answer(other_nonce, "u1"), follow=True).text


def test_groups_may_be_nested_or_a_single_name(oidc, settings):
    settings.OIDC = oidc.settings | {"GROUPS_CLAIM": "realm.roles"}
    assert projects_of(user_of(oidc.sign_on("u1", realm={"roles": "staff"}))) == ["support"]
    assert AccountChange.objects.get(action="created_project").person == "support"


def test_a_password_works_while_the_provider_is_down(oidc, settings, client):
    settings.OIDC = oidc.settings | {"ISSUER": f"{oidc.url}/gone"}
    assert "cannot be reached" in client.get("/accounts/sign-on/", follow=True).text
    client.post("/accounts/login/", {"username": "administrator", "password": PASSWORD})
    assert client.get("/accounts/people/").status_code == 200


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"ISSUER": "http://login.example.com"}, "https address"),
        ({"CLIENT_ID": ""}, "CLIENT_ID"),
        ({"GROUPS": "qa=editor"}, "must be JSON"),
        ({"GROUPS": '{"qa": "administrator@support"}'}, "group “qa”"),
        ({"GROUPS": '{"qa": "editor@"}'}, "project's name"),
        ({"GROUP": "{}"}, "no setting RUBRIC_ORACLE_OIDC_GROUP"),
    ],
)
def test_a_wrong_setting_is_named(settings, change, said):
    settings.OIDC = {"ISSUER": "https://login.example.com", "CLIENT_ID": "oracle"} | change
    with pytest.raises(InputError, match=said):
        configured_provider()


def test_without_the_settings_nothing_of_it_shows_or_is_loaded(cli):
    shown = cli.python("""
        import sys
        from django.test import Client
        client = Client(SERVER_NAME="localhost")
        print("sign-on" in client.get("/accounts/login/").text)
        print(client.get("/accounts/sign-on/").status_code, "authlib" in sys.modules)
    """)
    assert shown.split() == ["False", "404", "False"]
