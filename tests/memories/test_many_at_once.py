"""What holds a workspace's lock takes the same number of queries for many rows as for few."""

import re
from collections import Counter

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from accounts.access import scope_of
from accounts.models import Workspace
from chat.models import Status, Turn
from curation import moves, retention, review
from kos.wiki.models import Link, Page, Revision
from memories.changes import links
from memories.indexing import backlog
from memories.models import Conversation, Memory, Pair, Passage
from tests.curation.curating import chat_of
from tests.kos.wiki.editing import at, edit, history, pages, share, write
from tests.transfer.importing import chat, exported, imported, zipped

FEW, MANY = 11, 15  # up to ten pages are queued for their vectors one by one


@pytest.fixture
def same_queries(api_for):
    """`prepare(api, size)` fills a new user's store, and returns the action whose queries are counted."""

    def check(prepare):
        def count(size):
            action = prepare(api_for("ann"), size)
            with CaptureQueriesContext(connection) as queries:
                action()
            return Counter(re.sub(r"\d+|'[^']*'", "", query["sql"] or "")[:70] for query in queries)

        with transaction.atomic():
            for_few = count(FEW)
            transaction.set_rollback(True)
        with transaction.atomic():
            for_many = count(MANY)
        assert for_many.total() <= for_few.total(), for_many - for_few

    return check


def vault(size, word="first"):
    files = {f"Page {n}.md": f"The {word}{n}x thing.\n\nSee [[Hub]] and [[Page {n + 1}]].\n" for n in range(size)}
    return zipped(files | {"Hub.md": "All link here."})


def edited_pages(api, size, extra=""):
    """Each has words that only its history holds, and a reply that had it in view. Returns the hub."""
    imported(api, vault(size), "vault.zip", workspace="vault")
    imported(api, vault(size, f"{extra} second"), "vault.zip", workspace="vault")
    own = Page.objects.filter(workspace__owner=api.user)
    assert Revision.objects.filter(page__in=own).count() == size
    imported(api, [chat("a", *(text for n in range(size) for text in ("And?", f"It was first{n}x.")))])
    replies = api.user.memories.filter(role="assistant").order_by("position")
    place = {"user": api.user, "status": Status.DONE, "route": "direct"}
    Turn.objects.bulk_create(
        Turn(**place, conversation=reply.conversation, position=reply.position - 1, reply=reply, given=[page.pk])
        for reply, page in zip(replies, (own.get(title=f"Page {n}") for n in range(size)), strict=True)
    )
    return pages(api, title="Hub")[0]


def test_renaming_a_page_that_many_link_to(same_queries):
    def prepare(api, size):
        hub = edited_pages(api, size)
        return lambda: edit(api, hub, title="Centre")

    same_queries(prepare)
    assert Memory.objects.filter(content__contains="[[Centre]]").count() == MANY
    assert Link.objects.filter(target__title="Centre", is_held=False).count() == MANY
    assert Revision.objects.filter(version=2, content__contains="[[Hub]]").count() == MANY


def test_a_rename_keeps_the_vectors_of_passages_that_it_does_not_change(ada):
    hub = write(ada, "Hub")
    write(ada, "Long", "See [[Hub]].\n\n" + "\n\n".join(f"Part {n} is about gardens. " * 30 for n in range(3)))
    backlog.catch_up()
    passages = Passage.objects.filter(memory__page__title="Long").order_by("ordinal").values_list("vector", flat=True)
    before = list(map(str, passages.all()))
    with transaction.atomic():  # so that no read embeds it meanwhile
        edit(ada, hub, title="Centre")
    assert passages.first() is None and str(passages.last()) == before[-1]
    backlog.catch_up()
    assert None not in passages.all()


def test_importing_a_vault_whose_files_have_all_changed(same_queries):
    def prepare(api, size):
        imported(api, vault(size), "vault.zip")
        return lambda: imported(api, vault(size, "second"), "vault.zip")

    same_queries(prepare)
    assert Memory.objects.filter(content__contains="second").count() == MANY


@pytest.mark.parametrize("way", ["workspace", "account", "retention"])
def test_deleting_linked_and_edited_pages(same_queries, dump, way):
    def prepare(api, size):
        edited_pages(api, size)
        if way == "workspace":
            return lambda: api.send("DELETE", "/v1/workspaces/vault?confirm=vault")
        if way == "account":
            token = api.send("DELETE", "/v1/account").json()["token"]
            return lambda: api.send("DELETE", "/v1/account", {"token": token})
        api.user.workspaces.filter(name="vault").update(retention_days=1)
        api.user.memories.update(timestamp="2020-01-01T00:00Z")
        return retention.enforce_retention

    same_queries(prepare)
    assert not Page.objects.exists()
    assert "first3x" not in dump()


def test_forgetting_a_line_of_many_pages(same_queries, dump):
    def prepare(api, size):
        edited_pages(api, size, extra="plumtree")
        api.user.memories.filter(role="assistant").update(content="They all say plumtree.")
        return lambda: api.ok("/v1/forget", {"token": api.ok("/v1/forget", {"query": "plumtree"})["token"]})

    same_queries(prepare)
    assert Memory.objects.filter(content__contains="See [[Hub]]").count() == MANY
    assert "plumtre" not in dump()


def test_moving_pages_to_where_others_read_them(same_queries, bob):
    def prepare(api, size):
        edited_pages(api, size)
        api.save("Hello.", workspace="team")
        share(api, "team", bob)
        scope, chosen = scope_of(api.user), api.user.memories.filter(type="page")
        planned = moves.plan_move(scope=scope, memories=chosen, destination=str(scope.find("team").workspace_id))
        return lambda: moves.move(scope=scope, memories=chosen, planned=planned)

    same_queries(prepare)
    page = pages(bob, title="Page 1")[0]
    assert len(history(bob, page)) == 1 and bob.get(at(page)).json()["backlinks"] == ["Page 0"]


def superseded_notes(api, size):
    imported(api, [{"content": f"Note {n}."} for n in range(2 * size)])
    ids = list(api.user.memories.order_by("pk").values_list("pk", flat=True))
    links.store(dict(zip(ids[:size], ids[size:], strict=True)))
    return api.user.memories.filter(pk__in=ids[:size])


def test_making_many_memories_current_again(same_queries):
    def prepare(api, size):
        older = superseded_notes(api, size)
        return lambda: review.restore(scope=scope_of(api.user), memories=older)

    same_queries(prepare)
    assert not Memory.objects.exclude(superseded_by=None).exists()
    assert Pair.objects.filter(state="dismissed", state_before="confirmed").count() == MANY


def test_moving_many_superseded_memories(same_queries):
    def prepare(api, size):
        older, other = superseded_notes(api, size), Workspace.objects.create(owner=api.user, name="other")
        planned = moves.plan_move(scope=scope_of(api.user), memories=older, destination=str(other.pk))
        return lambda: moves.move(scope=scope_of(api.user), memories=older, planned=planned)

    same_queries(prepare)
    assert Memory.objects.filter(workspace__name="other", superseded_by=None).count() == MANY


def test_restoring_an_export_of_edited_pages(same_queries, api_for):
    def prepare(api, size):
        edited_pages(source := api_for("source"), size)
        Conversation.objects.filter(owner=source.user).delete()
        archive = exported(source)
        return lambda: imported(api, archive, "export.zip")

    same_queries(prepare)
    assert Page.objects.filter(version=2).count() == 2 * MANY


def test_deleting_a_long_chat(same_queries):
    def prepare(api, size):
        made = chat_of(api, *(f"Message word{n}x." for n in range(size)), title="Words")
        return lambda: api.send("DELETE", f"/v1/conversations/{made['id']}")

    same_queries(prepare)
    assert not Memory.objects.exists()


def test_expiring_the_start_of_many_branched_chats(same_queries):
    def prepare(api, size):
        texts = ("My code is word{}x.", "Noted: word{}x.", "Thanks a lot.", "You are welcome.")
        imported(api, [chat(f"c{n}", *(each.format(n) for each in texts), title=f"On word{n}x") for n in range(size)])
        api.user.conversations.update(forks={"3": 1})
        api.user.memories.exclude(position=0).update(timestamp="2999-01-01T00:00Z")
        api.user.workspaces.update(retention_days=1)
        return retention.enforce_retention

    same_queries(prepare)
    assert sorted(set(Memory.objects.values_list("content", flat=True))) == ["Thanks a lot.", "You are welcome."]
    assert set(Conversation.objects.values_list("title", flat=True)) == {""}
