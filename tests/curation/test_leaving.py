"""Forgetting a whole account."""

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from accounts import gateway
from accounts.models import Share, User
from memories.models import Memory
from memories.services import Draft, add_memories
from tests.chat.talking import commits, listed, say
from tests.curation.curating import address, allow, row


def leave(api):
    return api.send("DELETE", "/v1/account", {"token": api.send("DELETE", "/v1/account").json()["token"]})


def test_the_first_request_only_shows_what_would_go(ada):
    ada.save_all(["Tea.", "Coffee."])
    shown = ada.send("DELETE", "/v1/account").json()
    assert (shown["memories"], shown["workspaces"], len(listed(ada))) == (2, 1, 2)
    assert "Backups" in shown["notice"]
    assert ada.send("DELETE", f"/v1/account?token={shown['token']}").json()["deleted"] == 2
    assert ada.get("/v1/memories").status_code == 401


def test_a_token_is_good_only_for_whom_it_was_made(ada, bob):
    for token in (bob.send("DELETE", "/v1/account").json()["token"], "nonsense"):
        assert ada.send("DELETE", "/v1/account", {"token": token}).status_code == 404
    assert User.objects.count() == 2


@commits
def test_nothing_of_an_account_is_left_in_any_table(api_for, bob, model, dump, admin_client):
    leaver = api_for("plumtree", is_staff=True)
    Client().force_login(leaver.user)
    hers = row(leaver.save("The locker word is plumtree.", workspace="plumtree-things"))
    his = row(bob.save("Green tea.", workspace="team"))
    Share.objects.create(workspace=hers.workspace, user=bob.user)
    Share.objects.create(workspace=his.workspace, user=leaver.user, can_write=True)
    model.says("So it is plumtree.")
    assert "plumtree" in say(bob, "What is the locker word?")["response"]
    say(leaver, "My cat is called Plumtree.", workspace="bob/team")
    leaver.save("Team lunch is on Friday.", workspace="bob/team")
    leaver.search("plumtree")
    add_memories(user=gateway.member(leaver.user, "guest"), drafts=[Draft("Plumtree, through the gateway.")])
    shares = {"shares-TOTAL_FORMS": 0, "shares-INITIAL_FORMS": 0}
    assert admin_client.post(address(hers.workspace, "change"), {"retention_days": 9, **shares}).status_code == 302
    Share.objects.filter(user=leaver.user).delete()

    assert leave(leaver).status_code == 200
    assert "plumtre" not in dump()
    assert sorted(listed(bob)) == ["Green tea.", "Team lunch is on Friday."]
    assert Session.objects.count() == 1  # the admin's


def test_a_gateway_member_who_can_log_in_keeps_their_account(api_for):
    ada = api_for("ada", is_staff=True)
    member = gateway.member(ada.user, "guest")
    member.set_password("their own")
    member.save()
    leave(ada)
    assert list(User.objects.all()) == [member]


def test_the_last_superuser_stays(api_for):
    first, second = api_for("ada", is_superuser=True), api_for("bob", is_superuser=True)
    api_for("retired", is_superuser=True, is_active=False)
    token = second.send("DELETE", "/v1/account").json()["token"]
    assert leave(first).status_code == 200
    for body in (None, {"token": token}):
        assert second.send("DELETE", "/v1/account", body).json()["error"]["code"] == "last_superuser"


def test_the_admin_deletes_an_account_once_its_name_is_typed(ada, admin_client, admin_user):
    ada.save("Tea.")
    page = address(ada.user, "delete")
    assert "1 memory" in admin_client.get(page).text
    assert "Nothing was deleted" in admin_client.post(page, {"post": "yes", "name": "bob"}).text
    assert "Backups" in admin_client.post(page, {"name": "ada"}, follow=True).text
    assert "last superuser" in admin_client.post(address(admin_user, "delete"), {"name": "admin"}).text
    assert (list(User.objects.all()), Memory.objects.count()) == ([admin_user], 0)


def test_staff_need_the_permission_and_even_then_cannot_delete_a_superuser(ada, staff, client, admin_user):
    assert client.post(address(ada.user, "delete"), {"name": "ada"}).status_code == 403
    allow(staff, "delete_user")
    assert client.post(address(admin_user, "delete"), {"name": "admin"}).status_code == 403
    assert client.post(address(ada.user, "delete"), {"name": "ada"}).status_code == 302


@pytest.mark.parametrize(("password", "wrong", "right"), [("pear-71", "ada", "pear-71"), (None, "", "ada")])
def test_users_delete_their_own_by_password_or_else_by_name(api_for, client, password, wrong, right):
    client.force_login(api_for("ada", password=password).user)
    assert client.post("/memory/account", {"confirmation": wrong}).status_code == 400
    assert User.objects.exists()
    assert "Backups" in client.post("/memory/account", {"confirmation": right}, follow=True).text
    assert not User.objects.exists()
