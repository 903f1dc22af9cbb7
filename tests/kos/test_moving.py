"""Moving a page or a thread, or sharing its workspace, tells new readers nothing that the user did not choose."""

import io
import zipfile
from importlib import import_module

import pytest
from django.apps import apps

from accounts.models import Workspace
from kos.tools.types import Change
from kos.wiki import privacy
from kos.wiki.models import Revision
from kos.work import threads
from kos.work.models import Note, Thread
from tests.chat.talking import commits, say
from tests.kos.tools.calling import caller_for
from tests.kos.wiki.editing import at, edit, history, read, write
from tests.kos.work.working import context, share, start
from tests.transfer.importing import exported

DELETED = "The quillon offer is 40."


@pytest.fixture
def team(ada, bob):
    ada.ok("/v1/workspaces", {"name": "team"})
    share(ada, "team", bob, "write")


@pytest.fixture
def offer(ada):
    return edit(ada, write(ada, "Quillon offer", DELETED), title="Offer", content="Ask Ada.")


def everything_exported(api):
    with zipfile.ZipFile(io.BytesIO(exported(api))) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


def seen_of(page, api, client):
    client.force_login(api.user)
    stale = {"title": "Offer", "content": "Mine.", "version": 1}
    responses = [
        *(api.get(at(page, *end)) for end in ([], ["history"], ["history", 1], ["history", 2])),
        *(client.get(f"{page['url']}/history{query}") for query in ("", "?version=1", "?version=2")),
        api.get(f"/v1/memories/{page['memory']}/history"),
        client.post(f"{page['url']}/edit", stale),
    ]
    return ("".join(each.text for each in responses) + str(api.search("quillon")) + everything_exported(api)).lower()


@pytest.mark.parametrize("way", ["move", "memory", "share", "gift"])
def test_a_deleted_sentence_stays_private_when_a_page_gains_readers(ada, bob, offer, team, client, way):
    if way == "move":
        edit(ada, offer, workspace="team")
    elif way == "memory":
        moved = ada.send("PATCH", f"/v1/memories/{offer['memory']}", {"workspace": "team"})
        assert moved.status_code == 200
    elif way == "share":
        share(ada, "default", bob, "write")
    else:
        bob.ok("/v1/workspaces", {"name": "deals"})
        share(bob, "deals", ada, "write")
        edit(ada, offer, workspace="bob/deals")
    assert "quillon" not in seen_of(offer, bob, client)
    assert bob.post(at(offer, "history", 1, "restore")).status_code == 404
    assert bob.send("DELETE", at(offer, "history", 1)).status_code == 404
    edit(bob, offer, content="Ask Bob.", share_history=True)
    assert history(bob, offer) == ["Ask Bob.", "Ask Ada."]
    assert history(ada, offer) == ["Ask Bob.", "Ask Ada.", DELETED]
    edit(ada, offer, share_history=True)
    assert history(bob, offer)[-1] == DELETED


def test_a_guests_forgetting_does_not_find_private_versions(ada, bob, offer, team):
    edit(ada, offer, workspace="team")
    preview = bob.post("/v1/forget", {"q": "quillon", "workspace": "ada/team"}).json()
    assert "offer is 40" not in str(preview)
    if preview.get("token"):
        bob.post("/v1/forget", {"token": preview["token"]})
    assert history(ada, offer)[-1] == DELETED


def test_history_can_be_opened_to_one_member_and_goes_with_its_only_reader(ada, bob, api_for, offer):
    cy = api_for("cy")
    for guest in (bob, cy):
        share(ada, "default", guest)
    privacy.share_history_with(workspace_id=Workspace.objects.get().pk, user_id=cy.user.pk)
    assert [len(history(guest, offer)) for guest in (bob, cy)] == [1, 2]

    given = edit(cy, write(cy, "Gift", "Old."), content="New.")
    share(ada, "default", cy, "write")
    edit(cy, given, workspace="ada/default")
    cy.user.delete()
    assert [each.content for each in Revision.objects.all()] == [DELETED]


@pytest.mark.parametrize("kind", ["pages", "threads"])
def test_a_move_over_rest_is_the_owners_alone(ada, bob, team, kind):
    def move(api, thing, workspace):
        response = api.send("PATCH", f"/v1/{kind}/{thing['id']}", {"workspace": workspace})
        return response.status_code, response.json().get("workspace") or response.json()["error"]["message"]

    hers, his = (api.ok(f"/v1/{kind}", {"title": "Beta"}) for api in (ada, bob))
    assert move(ada, hers, "drafts") == (200, "drafts")
    assert move(ada, hers, "team") == (200, "team")
    assert [move(bob, hers, name)[0] for name in ("default", "team", "ada/team")] == [403, 403, 200]
    assert "Did you mean “ada/team”?" in move(bob, his, "team")[1]
    assert sorted(Workspace.objects.values_list("name", flat=True)) == ["default", "default", "drafts", "team"]


def test_the_forms_only_choose_among_workspaces(ada, bob, team, client):
    page, thread = write(ada, "Beta", workspace="team"), start(ada, "Beta", workspace="team")
    typed = {"title": "Launch", "content": "Typed words.", "version": 1, "do": "edit"}
    for api, address, workspace in [
        (ada, "/wiki/new", "taem"),
        (ada, f"{page['url']}/edit", "taem"),
        (ada, "/threads", "taem"),
        (ada, thread["url"], "taem"),
        (bob, "/wiki/new", "team"),
        (bob, f"{page['url']}/edit", "default"),
        (bob, thread["url"], "default"),
    ]:
        client.force_login(api.user)
        response = client.post(address, typed | {"workspace": workspace, "move_to": workspace})
        assert response.status_code in (400, 403), address
        assert "wiki" not in address or "Typed words." in response.text
    assert (Workspace.objects.count(), read(ada, page)) == (1, page)
    assert client.get(f"{page['url']}/edit").text.count("<option") == 1


def test_a_yes_holds_only_for_the_move_that_was_asked_about(ada, api_for, offer, team, client):
    ada.ok("/v1/workspaces", {"name": "club"})
    share(ada, "club", api_for("cy"))
    client.force_login(ada.user)
    typed = {"title": "Offer", "content": "Ask Ada.", "home": "default"}
    assert client.post(f"{offer['url']}/edit", typed | {"workspace": "club", "move_to": "team"}).status_code == 409
    edit(ada, offer, workspace="team")
    assert client.post(f"{offer['url']}/edit", typed | {"workspace": "default"}).status_code == 302
    assert read(ada, offer)["workspace"] == "team"


def test_text_typed_before_a_share_was_revoked_can_be_saved_as_a_new_page(ada, bob, team, client):
    page = write(ada, "Beta", workspace="team")
    ada.send("DELETE", "/v1/workspaces/team/shares/bob")
    client.force_login(bob.user)
    response = client.post(f"{page['url']}/edit", {"title": "Beta", "content": "Typed words.", "workspace": "ada/team"})
    assert response.status_code == 404
    assert "Typed words.</textarea>" in response.text
    assert 'action="/wiki/new"' in response.text


@commits
@pytest.mark.parametrize("way", ["move", "share", "already shared"])
def test_what_was_logged_from_a_private_chat_never_reaches_a_threads_other_readers(ada, bob, team, client, way):
    thread = start(ada, "Beta", workspace="team" if way == "already shared" else "work", note="By hand")
    page = write(ada, "Quillon lawsuit")
    changes = [
        Change("plan", "added", "Quillon scan", url="/today"),
        Change("page", "created", page["title"], url=page["url"]),
    ]
    threads.log_progress(caller=caller_for(ada), message="Plan the Beta", changes=changes)
    address, shared = f"/v1/threads/{thread['id']}", "work" if way == "share" else "team"
    if way == "move":
        assert ada.send("PATCH", address, {"workspace": "team"}).status_code == 200
    elif way == "share":
        share(ada, "work", bob)
    client.force_login(bob.user)
    seen = [
        *(bob.get(path).text for path in (address, f"{address}/notes", "/v1/threads")),
        *(client.get(path).text for path in (thread["url"], "/threads", "/today")),
        str(context(bob)),
        *(say(ada, words, workspace=shared)["response"] for words in ("Show the Beta thread", "List my threads")),
    ]
    assert [text for text in seen if "Quillon" in text or "By hand" not in text] == []
    if way != "already shared":
        assert "Quillon" in ada.get(address).text
        ada.send("PATCH", address, {"share_history": True})
        assert "Quillon" in bob.get(address).text


def test_the_upgrade_hides_logged_notes_that_name_private_things(ada, bob, team):
    thread, ours, own = start(ada, "Beta", workspace="team"), write(ada, "Ours", workspace="team"), write(ada, "Own")
    for text, url in [("Ours", ours["url"]), ("Own", own["url"]), ("Gym", "/today/2026-03-04")]:
        Note.objects.create(
            thread=Thread.objects.get(), author=ada.user, text=text, automatic=True, links=[{"title": text, "url": url}]
        )
    import_module("kos.work.migrations.0002_private_notes").hide_personal_notes(apps, None)
    seen = [[note["text"] for note in api.get(f"/v1/threads/{thread['id']}").json()["notes"]] for api in (ada, bob)]
    assert seen == [["Gym", "Own", "Ours"], ["Ours"]]
