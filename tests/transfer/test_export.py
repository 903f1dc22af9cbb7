import hashlib
import json
import re
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection

from accounts.models import Share, Workspace
from chat.models import Turn
from chat.summaries import summarize
from memories.ids import memory_pk
from memories.models import Conversation, Memory, Pair
from tests.memories.test_versions import current
from tests.transfer.importing import (
    added,
    chat,
    conversations,
    exported,
    forget,
    imported,
    memories,
    texts,
    unzipped,
    zipped,
)

VERSION_1 = Path(__file__).parent / "export-v1"
ID = re.compile(r"\b(?:mem|conv)_[0-9a-z]+")


@pytest.fixture
def life(transactional_db, ada):
    """Something of every kind that an export holds. A chat turn runs on threads, so this commits for real."""
    locker = ada.save("My locker word is plumtree.", metadata={"tags": ["gym"]}, external_id="n1")
    older = ada.save("I live in Northby.", timestamp="2023-01-01T00:00:00Z")
    newer = ada.save("I moved to Southby.")
    Memory.objects.filter(pk=memory_pk(older["id"])).update(superseded_by=memory_pk(newer["id"]))
    ada.save("Always answer briefly.\u2028 🍵", type="pattern", workspace="Work", anchor=True, speaker="Ada")
    Workspace.objects.filter(name="Work").update(retention_days=900)
    ends = {"older_id": memory_pk(older["id"]), "newer_id": memory_pk(locker["id"])}
    home = Workspace.objects.get(name="default")
    Pair.objects.create(workspace=home, kind="duplicate", state="dismissed", score=0.5, **ends)
    imported(ada, [chat("a", "Our gate code is quince.", "Noted.", "Thanks, that helps.", title="The gate")])
    assert summarize(ada.user.conversations.get())
    reply = ada.ok("/api/v1/chat", {"message": "What is my locker word?"})
    assert locker["id"] in reply["response"]
    ada.ok(
        "/v1/feedback", {"message_id": reply["message_id"], "helpful": True, "rating": 4, "relevant": [locker["id"]]}
    )
    yield exported(ada)
    with connection.cursor() as cursor:  # Django does not flush these
        cursor.execute("DELETE FROM procrastinate_jobs")


def without_ids(export):
    """Its data, with each id replaced by what it names, so that those of two accounts can be compared."""
    files = {name: text.decode() for name, text in unzipped(export).items() if name.endswith(".jsonl")}
    lines = [
        json.loads(line) for name in ("conversations", "memories") for line in files[f"{name}.jsonl"].split("\n")[:-1]
    ]
    named = {line["id"]: f"{line['id'][:3]}@{line['created_at']}" for line in lines}
    return {name: sorted(ID.sub(lambda id: named[id[0]], text).split("\n")) for name, text in files.items()}


def edited(export, name, old, new, *, with_checksum=False):
    files = unzipped(export)
    assert old in files[name]
    before, files[name] = files[name], files[name].replace(old, new, 1)
    if with_checksum:
        digests = (hashlib.sha256(content).hexdigest().encode() for content in (before, files[name]))
        files["recollect.json"] = files["recollect.json"].replace(*digests)
    return zipped(files)


def test_it_imports_back_whole_for_someone_else(life, ada, bob):
    job = imported(bob, life, embed=True)
    assert (job["status"], job["format"], added(job), job["skipped"]) == ("done", "recollect", [2, 5, 4], 0)
    lived = ("workspaces", "conversations", "memories", "pairs", "turns", "feedback", "ratings")
    assert all(len(without_ids(life)[f"{name}.jsonl"]) > 1 for name in lived)
    assert without_ids(life) == without_ids(exported(ada))
    for name, lines in without_ids(exported(bob)).items():
        assert lines == without_ids(life)[name]
    assert len(bob.search("home", strategy="semantic")) == len(texts(bob))
    (reply,) = (turn.reply for turn in Turn.objects.filter(user=bob.user))
    assert memories(bob, q="plumtree")[0]["id"] in reply.content


def test_importing_it_twice_or_where_it_came_from_adds_nothing(life, ada, bob):
    imported(bob, life)
    ada.send("PATCH", f"/v1/memories/{memories(ada, q='briefly')[0]['id']}", {"content": "Edited since."})
    for api in (ada, bob):
        before = without_ids(exported(api))
        assert added(imported(api, life)) == [0, 0, 0]
        assert without_ids(exported(api)) == before


def test_what_is_forgotten_after_an_import_takes_what_was_derived_and_stays_out(life, ada, bob):
    imported(bob, life)
    for api in (ada, bob):
        forget(api, "plumtree")
        forget(api, "quince")
        assert added(imported(api, life)) == [0, 0, 0]
        assert not re.search(b"plumtree|quince", b"".join(unzipped(exported(api)).values()))
    imported(bob, life, include_forgotten="true")
    assert texts(bob, q="plumtree") and texts(bob, type="summary")


def test_it_holds_only_the_users_own_and_no_secret(ada, bob):
    bob.save("Bob's own.", workspace="team")
    Share.objects.create(workspace=Workspace.objects.get(), user=ada.user, can_write=True)
    ada.user.set_password("a long password")
    ada.user.save()
    ada.save("Tea.")
    everything = b"".join(unzipped(exported(ada)).values()).decode()
    assert "Tea." in everything
    assert not any(secret in everything for secret in ("Bob", "team", ada.key[:12], ada.user.password))
    assert "your own" in imported(ada, exported(ada), workspace="bob/team")["error"]


def test_the_markdown_is_readable_and_its_names_are_safe(ada):
    for workspace in ("..", "CON", "a:b", "a?b"):
        imported(ada, [chat("a", "Tea?", "At four.", title="../..\\Thé: " + "長" * 300)], workspace=workspace)
    files = {name: text.decode() for name, text in unzipped(exported(ada)).items() if name.endswith(".md")}
    assert [name.split("/")[1] for name in files] == ["workspace", "con_", "ab", "ab_"]
    for name, text in files.items():
        assert re.fullmatch(r"markdown/\w+/conversations/2024-03-10-thé-長+-conv_\w+\.md", name) and len(name) < 100
        assert re.search(r"## User · 2024-03-10 10:00 · mem_\w+\n\nTea\?\n\n## Assistant", text)


def test_a_newer_damaged_or_edited_export_is_refused_whole(life, bob):
    files = unzipped(life)
    for content, cause in [
        (edited(life, "recollect.json", b'"version": 2', b'"version": 3'), "version 3"),
        (edited(life, "conversations.jsonl", b'"forks": {}', b'"forks": {"1": 1}', with_checksum=True), "forks"),
        (edited(life, "recollect.json", b'"files"', b"files"), "recollect.json cannot be read"),
        (edited(life, "memories.jsonl", b"Southby", b"Westby"), "memories.jsonl does not match its checksum"),
        (edited(life, "turns.jsonl", b'"position": 0', b'"position": -1', with_checksum=True), "line 1 of turns.jsonl"),
        (edited(life, "memories.jsonl", b'"Work"', b'"ada/Work"', with_checksum=True), "names a workspace"),
        (edited(life, "workspaces.jsonl", b'"Work"', b'"ada/Work"', with_checksum=True), "slash"),
        (zipped({name: files[name] for name in files if name != "ratings.jsonl"}), "ratings.jsonl is missing"),
        (zipped({name: files[name] for name in files if name != "recollect.json"}), "recollect.json is missing"),
        (life[:200] + bytes(20) + life[220:], "damaged"),
        (life[:-40], "zip"),
    ]:
        job = imported(bob, content, "recollect.zip")
        assert job["status"] == "failed" and cause in job["error"], job["error"]
    assert not bob.user.workspaces.exists()


def test_an_id_in_the_file_never_names_a_row_here(ada, bob):
    bob.save("Tea.")
    export, target = exported(bob), ada.save("Ada's own.")["id"]
    forged = edited(
        export, "memories.jsonl", b'"superseded_by": null', f'"superseded_by": "{target}"'.encode(), with_checksum=True
    )
    Memory.objects.filter(owner=bob.user).update(content="Soup.", created_at="2020-01-01T00:00Z")
    assert added(imported(bob, forged)) == [0, 0, 1]
    assert not Memory.objects.exclude(superseded_by=None).exists()


def test_a_conversation_that_went_on_in_both_places_keeps_both_endings(ada, bob):
    imported(ada, [chat("a", "Tea?", "Yes.")])
    imported(bob, exported(ada))
    for api, text in ((ada, "Green."), (bob, "Black.")):
        api.ok("/v1/conversations", {"external_id": "a", "messages": [{"role": "user", "content": text}]})
    assert [added(imported(bob, exported(ada))) for _ in range(2)] == [[0, 1, 0], [0, 0, 0]]
    transcript = bob.get(f"/v1/conversations/{conversations(bob)[0]['id']}").json()["messages"]
    assert [message["content"] for message in transcript] == ["Tea?", "Yes.", "Black.", "Green."]


def test_an_empty_account_exports_and_imports(ada):
    assert imported(ada, exported(ada), embed=True)["status"] == "done"


def test_version_1_is_read_unpacked_or_packed_again(ada, bob):
    call_command("import", "ada", VERSION_1)
    imported(bob, zipped({f"recollect/{path.name}": path.read_bytes() for path in VERSION_1.iterdir()}))
    for api in (ada, bob):
        assert memories(api, q="Northby")[0]["superseded_by"] == memories(api, q="Southby")[0]["id"]
        assert (api.user.turns.count(), api.user.feedback.count(), api.user.ratings.count()) == (1, 1, 1)


def test_remembered_notes_branches_and_decisions_come_back_whole(life, ada, bob, client, admin_client):
    for code in (1111, 2222, 1111):
        ada.ok("/api/v1/chat", {"message": f"Remember that the door code is {code}"})
    assert current(ada, q="door", type="note") == ["the door code is 1111"]
    gate = ada.user.conversations.get(external_id="a")
    Conversation.objects.filter(pk=gate.pk).update(forks={"2": 0}, head=1)
    ada.send("PATCH", f"/v1/conversations/{gate.public_id}", {"title": "Mine"})
    client.force_login(ada.user)
    for words, form in [
        ("Northby", {"do": "restore"}),
        ("Southby", {"do": "unpin"}),
        ("briefly", {"do": "edit", "content": "Be short."}),
    ]:
        client.post(f"/memory/items/{memories(ada, q=words)[0]['id']}", form)
    export = exported(ada)
    assert [imported(bob, export)["forgotten"] for _ in range(2)] == [0, 0]
    assert without_ids(exported(bob)) == without_ids(export)
    for field in (b'"forks": {"2": 0}', b'"head": 1', b'"unpinned": true', b'"decided_at": "', b'"earlier": "'):
        assert field in b"".join(unzipped(exported(bob)).values())
    [text] = (text.decode() for name, text in unzipped(export).items() if "-mine-" in name)
    for transcript in (text, admin_client.get(f"/admin/memories/conversation/{gate.pk}/change/").text):
        assert re.search(r"Noted\..*Another version, after mem_.*Thanks", transcript, re.DOTALL)
    forget(bob, "2222")
    assert added(imported(bob, export)) == [0, 0, 0]
    assert b"door code is 2222" not in b"".join(unzipped(exported(bob)).values())
