import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.models import Share, Workspace
from memories.models import Conversation, Memory
from memories.tasks import catch_up
from tests.transfer.importing import (
    MARCH,
    added,
    chat,
    imported,
    memories,
    status_of,
    store,
    texts,
    upload,
    zipped,
)
from transfer.models import Chunk

BEANS = chat("a", "I planted beans yesterday.", "Water them well.", title="Allotment")


def test_an_upload_is_found_by_keyword_at_once_and_by_meaning_later(ada):
    job = upload(ada, [BEANS, chat("b", "My bicycle is green.")]).json()
    assert (job["status"], texts(ada)) == ("queued", [])
    store()
    job = status_of(ada, job)
    assert (job["status"], job["format"], added(job), job["embedded"]) == ("embedding", "chatgpt", [2, 3, 0], 0)
    for strategy in ("default", "thorough", "keyword"):
        assert ada.search("beans", strategy=strategy)[0] == "I planted beans yesterday."
    assert ada.search("bike", strategy="semantic") == []
    assert ada.run("neighbors", entity_id=memories(ada)[0]["id"])["level_used"] == 2
    assert ada.run("cluster")["level_used"] == 2
    catch_up()
    job = status_of(ada, job)
    assert (job["status"], job["progress"], job["embedded"]) == ("done", 1, 3)
    assert ada.search("bike colour", strategy="semantic")[0] == "My bicycle is green."
    assert memories(ada, q="beans")[0]["timestamp"] == "2024-03-10T10:00:00Z"


def test_catching_up_finds_anchors_and_changed_facts_but_not_in_a_document(ada):
    imported(ada, b"My name is Edith. " + b"It was a long winter. " * 60, "memoir.txt")
    imported(ada, [chat("a", "I live in Northby."), chat("b", "I moved to Southby.", began=MARCH + 10**6)], embed=True)
    memoir, newer, older = memories(ada)
    assert (memoir["anchor"], newer["anchor"]) == (False, True)
    assert (older["superseded_by"], newer["superseded_by"]) == (newer["id"], None)


def test_once_stored_nothing_is_kept_of_the_file_but_its_memories(ada, dump):
    imported(ada, [BEANS], "plumtree.json")
    own = [row for row in dump().splitlines() if row.startswith(("transfer_", "procrastinate_"))]
    assert own and not [row for row in own if any(word in row for word in ("plumtree", "beans", "allotment"))]
    assert not Chunk.objects.exists() and not list((settings.RECOLLECT_HOME / "scratch").iterdir())


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [(b'{"x": 1}', "x.json", "x.json"), (zipped({"conversations.json": "[]" * 99})[:-30], "export.zip", "zip")],
)
def test_a_file_that_cannot_be_read_fails_with_its_cause_and_stores_nothing(ada, content, name, cause):
    job = imported(ada, content, name, workspace="new")
    assert job["status"] == "failed" and cause in job["error"]
    assert not any(model.objects.exists() for model in (Memory, Conversation, Workspace, Chunk))


def test_one_bad_conversation_is_reported_and_the_rest_goes_in(ada):
    job = imported(ada, [BEANS, {**chat("b", "Lost."), "mapping": 5}])
    assert (added(job), job["unreadable"], job["skipped"], len(job["warnings"])) == ([1, 2, 0], 1, 1, 1)


def test_a_bad_request_is_refused_with_its_cause(ada, monkeypatch):
    files = [SimpleUploadedFile(name, b"Tea.") for name in ("a.txt", "b.txt")]
    for response, status, cause in [
        (upload(ada, b""), 400, "file: Is empty"),
        (ada.client.post("/v1/imports", {"workspace": "a"}), 400, "file"),
        (ada.client.post("/v1/imports", {"file": "/etc/hostname"}), 400, "Must be a file"),
        (ada.client.post("/v1/imports", {"file": files}), 400, "only once"),
        (ada.post("/v1/imports", {"file": "a"}), 415, "multipart"),
        (ada.client.generic("POST", "/v1/imports", "x", "multipart/form-data"), 400, "boundary"),
        (upload(ada, [BEANS], worksapce="a"), 400, "worksapce"),
        (upload(ada, [BEANS], workspace="x" * 101), 400, "workspace"),
        (upload(ada, [BEANS], workspace="nobody/notes"), 404, "no such workspace"),
    ]:
        assert (response.status_code, cause in response.json()["error"]["message"]) == (status, True), response.json()
    monkeypatch.setattr("transfer.api.MAX_UPLOAD_BYTES", 100)
    assert upload(ada, [BEANS]).status_code == 413
    assert ada.get("/v1/imports").json()["count"] == 0


def test_an_upload_may_be_larger_than_any_other_body(ada):
    assert added(imported(ada, [{**BEANS, "padding": "x" * 11 * 2**20}])) == [1, 2, 0]


def test_a_cancelled_upload_is_dropped_and_never_stored(ada):
    job = upload(ada, [BEANS]).json()
    assert ada.send("DELETE", f"/v1/imports/{job['id']}").json()["status"] == "cancelled"
    store()
    assert (texts(ada), Chunk.objects.count()) == ([], 0)


def test_an_import_is_its_users_alone(ada, bob):
    job = upload(ada, [BEANS]).json()
    for method in ("GET", "DELETE"):
        assert bob.send(method, f"/v1/imports/{job['id']}").json() == bob.send(method, "/v1/imports/nothing").json()
    assert (bob.get("/v1/imports").json()["results"], ada.get("/v1/imports").json()["results"]) == ([], [job])


def test_only_the_user_and_never_the_file_can_name_a_shared_workspace(ada, bob):
    bob.save("Bob's own.", workspace="team")
    share = Share.objects.create(workspace=Workspace.objects.get(), user=ada.user)
    assert upload(ada, [BEANS], workspace="bob/team").status_code == 403
    share.can_write = True
    share.save()
    imported(ada, [{"content": "Planted.", "workspace": "bob/team"}, {"content": "Tea.", "workspace": "home"}])
    assert (texts(bob), texts(ada, workspace="home")) == (["Bob's own."], ["Tea."])
    imported(ada, [{"content": "My name is Ada.", "workspace": "home"}], workspace="bob/team", embed=True)
    assert [each["anchor"] for each in memories(bob, q="Ada")] == [False]
