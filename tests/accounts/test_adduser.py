import re

import pytest
from django.core.exceptions import ValidationError
from django.core.management import call_command

from accounts.models import User

pytestmark = pytest.mark.django_db


def test_the_last_line_is_a_working_key(client, capsys):
    call_command("adduser", "cy", "--staff", "--timezone", "Pacific/Auckland")
    key = capsys.readouterr().out.splitlines()[-1]
    me = client.get("/api/v1/auth/me", headers={"Authorization": f"Bearer {key}"}).json()
    assert (me["username"], me["timezone"], me["is_staff"]) == ("cy", "Pacific/Auckland", True)
    client.force_login(User.objects.get())
    for page in ("evaluation/run/", "experiments/experiment/add/", "tools/tool/", "tools/domain/"):
        assert client.get(f"/admin/{page}").status_code == 200
    assert client.get("/admin/tools/mcpserver/add/").status_code == 403


def test_a_new_user_has_no_password_but_a_link_to_choose_one(client, capsys):
    call_command("adduser", "cy")
    user = User.objects.get()
    assert (user.has_usable_password(), user.is_staff, user.is_superuser) == (False, False, False)
    path = re.search(r"/password/\S+", capsys.readouterr().out)[0]
    assert client.get(path, follow=True).context["validlink"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["ada"], "already exists"), (["a/b"], "valid username"), (["cy", "--timezone", "Mars"], "not a time zone")],
)
def test_a_bad_name_or_zone_is_named_and_creates_nobody(ada, arguments, cause):
    with pytest.raises(ValidationError, match=cause):
        call_command("adduser", *arguments)
    assert User.objects.count() == 1
