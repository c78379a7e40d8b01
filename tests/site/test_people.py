import re

import pytest
from django.contrib.auth.models import User

from oracle_site.accounts.roles import ADDED_PERMISSIONS, administrators, role_of
from tests.support.accounts import PASSWORD

from .shown import passwords


def test_each_role_adds_to_the_one_before(user_as):
    expected = set()
    for role, added in ADDED_PERMISSIONS.items():
        expected |= set(added)
        assert user_as(role.value).get_all_permissions() == expected


@pytest.mark.parametrize("role", ["viewer", "reviewer", "editor"])
def test_only_administrators_manage_people(client_as, role):
    client = client_as(role)
    actions = [f"{client.user.pk}/{name}/" for name in ("role", "reset", "activate", "deactivate")]
    for path in ["", *actions]:
        response = client.post(f"/accounts/people/{path}", {"role": "administrator"})
        assert response.status_code == 403
    assert "Your role does not allow this" in client.get("/accounts/people/").text


def test_a_new_role_counts_at_once(client_as):
    administrator, viewer = client_as("administrator"), client_as("viewer")
    path = f"/accounts/people/{viewer.user.pk}/role/"
    assert administrator.post(path, {"role": "owner"}).status_code == 400
    administrator.post(path, {"role": "administrator"})
    assert viewer.get("/accounts/people/").status_code == 200


def test_many_people_are_paged_and_searched_and_a_change_keeps_the_place(client_as):
    administrator = client_as("administrator")
    User.objects.bulk_create(User(username=f"staff-{number:03}") for number in range(120))
    first = administrator.get("/accounts/people/").text
    assert ("staff-048" in first, "staff-049" in first, "?page=2" in first) == (True, False, True)

    found = administrator.get("/accounts/people/?q=STAFF-0&page=2").text
    assert ("staff-099" in found, "staff-049" in found, "staff-100" in found) == (
        True,
        False,
        False,
    )
    place = dict(re.findall(r'type="hidden" name="(q|page)" value="(.*?)"', found))
    person = User.objects.get(username="staff-099")
    done = administrator.post(f"/accounts/people/{person.pk}/role/", {"role": "editor"} | place)
    assert done.url == "/accounts/people/?q=STAFF-0&page=2"
    assert "Nobody has such a name" in administrator.get("/accounts/people/?q=none").text


def test_a_demoted_superuser_loses_their_powers(client_as):
    root = User.objects.create_superuser("root")
    client_as("administrator").post(f"/accounts/people/{root.pk}/role/", {"role": "viewer"})
    assert User.objects.get(pk=root.pk).get_all_permissions() == set()


@pytest.mark.parametrize("action", ["role", "deactivate"])
def test_the_last_administrator_cannot_be_lost(client_as, user_as, action):
    last = client_as("administrator")
    last.post(f"/accounts/people/{user_as('administrator', 'gone').pk}/deactivate/")
    response = last.post(
        f"/accounts/people/{last.user.pk}/{action}/", {"role": "editor"}, follow=True
    )
    assert "last administrator" in response.text
    assert list(administrators()) == [last.user]
    assert role_of(last.user) == "administrator"


def test_deactivation_stops_sessions_and_tokens_until_it_is_undone(client_as, api_as):
    administrator, editor, api = client_as("administrator"), client_as("editor"), api_as("editor")
    administrator.post(f"/accounts/people/{editor.user.pk}/deactivate/")
    assert editor.get("/accounts/tokens/").status_code == 302
    assert api.get("/api/v1/schema/").status_code == 401
    administrator.post(f"/accounts/people/{editor.user.pk}/activate/")
    assert api.get("/api/v1/schema/").status_code == 200


def test_changing_ones_password_needs_the_old_one_and_ends_other_sessions(client_as):
    here, elsewhere = client_as("viewer"), client_as("viewer")
    new = passwords(prefix="new_")
    assert "errorlist" in here.post("/accounts/password/", {"old_password": "no", **new}).text
    assert here.post("/accounts/password/", {"old_password": PASSWORD, **new}).status_code == 302
    assert here.get("/accounts/tokens/").status_code == 200
    assert elsewhere.get("/accounts/tokens/").status_code == 302


def test_the_list_takes_the_same_queries_for_any_team(
    client_as, user_as, django_assert_max_num_queries
):
    administrator = client_as("administrator")
    for number in range(20):
        user_as("reviewer", f"reviewer{number}")
    with django_assert_max_num_queries(10):
        assert "reviewer19" in administrator.get("/accounts/people/").text
