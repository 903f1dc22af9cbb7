"""Every page and route gives the same number of memories."""

import re

from django.test import Client

from curation.account_deletion import inventory
from tests.chat.talking import commits, say, talk


@commits
def test_pages_summaries_and_transcript_only_messages_are_counted_nowhere(api_for):
    ada, browser = api_for("ada", is_staff=True, is_superuser=True), Client()
    browser.force_login(ada.user)
    ada.save_all(["The fence is cedar.", "The gate is oak."])
    ada.ok("/v1/pages", {"title": "Tea", "content": "Green."})
    talk(ada, "I went running today.", "Thanks!", "What is the fence made of?")

    assert ada.get("/v1/memories").json()["count"] == ada.run("count")["count"] == 3
    assert say(ada, "How many memories do I have?")["response"] == "You have 3 memories."
    assert ada.get("/v1/workspaces/default").json()["contents"]["memories"] == 3
    assert "3 memories" in browser.get("/workspaces").text
    assert [count for title, _, count in browser.get("/admin/").context["tiles"] if title == "Memories"] == ["3"]
    assert browser.get("/admin/memories/memory/").context["cl"].result_count == 3
    assert browser.get("/memory").context["page"].paginator.count == 3
    assert re.search(r"\b3 memories", ada.send("DELETE", "/v1/workspaces/default").json()["error"]["message"])
    assert inventory(ada.user).memories == 3
