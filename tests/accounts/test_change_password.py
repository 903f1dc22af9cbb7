from django.test import Client

OLD, NEW = "plum-orchard-71", "quince-meadow-38"


def test_a_user_changes_their_password_with_the_old_one_and_ends_their_other_logins(api_for):
    ada, here, elsewhere = api_for("ada", password=OLD), Client(), Client()
    for client in (here, elsewhere):
        client.force_login(ada.user)
    assert 'href="/settings/password"' in here.get("/settings").text
    new = {"new_password1": NEW, "new_password2": NEW}
    assert "incorrectly" in here.post("/settings/password", new | {"old_password": "a guess"}).text
    assert "is changed" in here.post("/settings/password", new | {"old_password": OLD}, follow=True).text
    assert [each.get("/settings").status_code for each in (here, elsewhere)] == [200, 302]
    assert Client().login(username="ada", password=NEW)
    assert ada.get("/v1/memories").status_code == 200
