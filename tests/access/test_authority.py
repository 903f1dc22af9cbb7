"""Invitations, password links, and the bounds of staff's powers over accounts."""

import re

import pytest
from django.contrib.auth.models import Group, Permission
from django.test import Client
from django.utils import timezone

from accounts.models import Invitation, User

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse battery"
INVITE = "/admin/accounts/invitation/add/"


def staff(*codenames):
    user = User.objects.create_user(f"staff{User.objects.count()}", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    client = Client()
    client.force_login(user)
    return user, client


def link_in(response):
    return re.search(r'id="link"[^>]*>http://testserver([^<]+)<', response.text)[1]


def join(link, name, **more):
    client = Client()
    form = {"username": name, "password1": PASSWORD, "password2": PASSWORD, "timezone": "Europe/Berlin"}
    return client, client.post(link, form | more)


def test_an_invitation_makes_one_ordinary_account(dump):
    assert staff()[1].post(INVITE).status_code == 403
    inviter, admin = staff("add_user")
    link = link_in(admin.post(INVITE, {"note": "For Cleo"}))
    assert link.rpartition("/")[2].lower() not in dump()
    assert "already exists" in join(link, inviter.username)[1].text
    cleo, _ = join(link, "cleo", is_staff="on", is_superuser="on")
    me = cleo.get("/api/v1/auth/me").json()
    assert (me["username"], me["timezone"], me["is_staff"]) == ("cleo", "Europe/Berlin", False)
    assert not User.objects.filter(is_superuser=True).exists()
    assert join(link, "dan")[1].status_code == join("/join/a%00", "dan")[1].status_code == 404


@pytest.mark.parametrize("end", ["expires", "is withdrawn", "loses its maker"])
def test_an_invitation_stops_working_when_it(end):
    inviter, admin = staff("add_user")
    link = link_in(admin.post(INVITE))
    assert Client().get(link).status_code == 200
    if end == "expires":
        Invitation.objects.update(expires_at=timezone.now())
    elif end == "is withdrawn":
        admin.post(f"/admin/accounts/invitation/{Invitation.objects.get().pk}/delete/", {"post": "yes"})
    else:
        inviter.user_permissions.clear()
    assert join(link, "cleo")[1].status_code == 404


def test_a_password_link_works_once_and_ends_earlier_logins(ada, client):
    client.force_login(ada.user)
    _, admin = staff("change_user", "read_others")
    address = f"/admin/accounts/user/{ada.user.pk}/password-link/"
    assert address in admin.get(f"/admin/accounts/user/{ada.user.pk}/change/").text
    assert 'id="link"' not in admin.get(address).text
    link, browser = link_in(admin.post(address)), Client()
    browser.post(browser.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get(username="ada").check_password(PASSWORD)
    assert [each.get("/api/v1/auth/me").status_code for each in (browser, client, ada.client)] == [200, 401, 200]
    assert "has been used" in Client().get(link).text


def test_no_permission_leads_to_a_greater_one(ada):
    operator, group = User.objects.create_superuser("operator"), Group.objects.create(name="Helpdesk")
    managing = ("add_user", "change_user", "add_group", "change_group")
    (clerk, without), (_, reader) = staff(*managing), staff(*managing, "read_others")
    reading = Permission.objects.get(codename="read_others").pk
    powers = {"is_staff": "on", "is_superuser": "on", "groups": group.pk, "user_permissions": reading}

    def change(client, user):
        form = {"username": user.username, "timezone": "Asia/Tokyo", "is_active": "on"}
        return client.post(f"/admin/accounts/user/{user.pk}/change/", form | powers).status_code

    assert [change(without, user) for user in (clerk, operator, ada.user)] == [403, 403, 302]
    changed = User.objects.get(username="ada")
    assert (changed.timezone, changed.is_staff, changed.is_superuser) == ("Asia/Tokyo", False, False)
    assert not changed.get_all_permissions() and not changed.groups.exists()
    for address in ("add/", f"{group.pk}/change/"):
        assert without.post(f"/admin/auth/group/{address}", {"name": "All", "permissions": reading}).status_code == 403
    for client, user in ((without, ada.user), (reader, operator), (reader, clerk)):
        for page in ("password", "password-link"):
            assert client.post(f"/admin/accounts/user/{user.pk}/{page}/").status_code == 403

    without.force_login(operator)
    assert change(without, ada.user) == 302
    assert User.objects.get(username="ada").is_superuser
