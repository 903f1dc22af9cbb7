"""Labelling and an experiment, in a real browser and with the real worker."""

import json

import pytest
from playwright.sync_api import expect

pytest_plugins = ["tests.pages"]

_ADD_CURATOR = """
import json, uuid
from django.test import Client
from accounts.keys import create_key
from accounts.models import User
user, client = User.objects.create_superuser(uuid.uuid4().hex[:12]), Client()
client.force_login(user)
print(json.dumps([client.session.session_key, create_key(user=user, name="tests")[1]]))
"""


@pytest.mark.slow
def test_a_curator_labels_a_question_replays_a_policy_and_tries_it_as_a_flag(chat):
    added = chat.site.manage("shell", "-c", _ADD_CURATOR)
    assert added.returncode == 0, added.stderr
    session, chat.key = json.loads(added.stdout.splitlines()[-1])
    page = chat.page
    page.context.add_cookies([{"name": "recollect_session", "value": session, "url": chat.site.url}])
    chat.save("My greyhound is called Biscuit.")

    def search():
        return chat.call("/v1/memory/protocol/search", {"query": "racing dog"})["sources"]

    assert search()
    page.goto("/admin/")
    page.get_by_role("link", name="Labelling").click()
    page.get_by_role("link", name="racing dog").click()
    page.get_by_role("group", name="Biscuit").get_by_label("Relevant", exact=True).check()
    chat.button("Save").click()
    page.get_by_role("link", name="Replays and refits").click()
    page.get_by_label("Strategy").select_option(label="keyword search")
    chat.button("Replay").click()
    expect(page.get_by_role("row", name="NDCG@10")).to_be_visible(timeout=90_000)

    page.get_by_role("link", name="Experiments").click()
    page.get_by_role("link", name="New experiment").click()
    page.get_by_label("Name").fill("Keywords alone")
    page.get_by_role("region", name="Treatment").get_by_label("Strategy").select_option(label="keyword search")
    chat.button("Save as a draft").click()
    try:
        chat.button("Go to 50%").click()
        expect(page.get_by_text("the test needs 30 in each")).to_be_visible()
        chat.button("Go to 100%").click()
        expect(page.get_by_text("Everyone gets the treatment.")).to_be_visible()
        assert not search()
    finally:  # the instance is shared
        chat.button("Roll back").click()
        expect(page.get_by_text("Nobody gets the treatment any more.")).to_be_visible()
    assert search()
