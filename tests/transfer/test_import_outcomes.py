"""What an import asks before it stores, and what it then claims."""

import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.models import Share, Workspace
from memories.models import Memory
from tests.transfer.importing import added, chat, exported, forget, imported, memories, status_of, store, texts
from tests.transfer.read_samples import claude
from transfer.importer import queue
from transfer.models import Chunk, Import
from transfer.readers import omissions

DATES = b"Date,Notes\n3/4/2024,Boiler\n5/6/2024,Roof\n"
BILLS = b"Date,Description,Notes\n2024-02-05,Boiler serviced by Hendersons,paid cash\n2024-02-06,Roof,paid cash\n"
KETTLE = 'Buy the \ue200product_entity\ue202["turn0product1","Acme kettle"]\ue201 today.'
LEASE = {"file_name": "lease.txt", "extracted_content": "My name is Edith. I live in Northby."}


def answer(api, job, **fields):
    response = api.send("PATCH", f"/v1/imports/{job['id']}", fields)
    store()
    return response.status_code, status_of(api, job)


def days(api):
    return sorted(each["timestamp"][:10] for each in memories(api))


def test_doubtful_dates_are_asked_about_and_need_no_second_upload(ada, bob):
    job = imported(ada, DATES, "a.csv")
    assert (job["status"], job["question"]["field"], texts(ada)) == ("waiting", "date_order", [])
    assert [answer(ada, job, **fields)[0] for fields in ({}, {"date_order": "x"}, {"confirm": True})] == [400] * 3
    assert bob.send("PATCH", f"/v1/imports/{job['id']}", {"date_order": "mdy"}).status_code == 404
    status, job = answer(ada, job, date_order="dmy")
    assert (status, job["question"], days(ada)) == (200, None, ["2024-04-03", "2024-06-05"])
    assert [answer(ada, job, date_order=order)[0] for order in ("dmy", "mdy")] == [200, 400]
    imported(bob, DATES, "a.csv", date_order="mdy")
    assert days(bob) == ["2024-03-04", "2024-05-06"]


def test_an_unanswered_upload_is_not_kept(ada):
    cancelled, ignored = imported(ada, DATES, "a.csv"), imported(ada, DATES, "b.csv")
    assert ada.send("DELETE", f"/v1/imports/{cancelled['id']}").json()["status"] == "cancelled"
    queue.sweep()
    assert status_of(ada, ignored)["status"] == "waiting"
    Import.objects.update(asked_at=timezone.now() - timedelta(hours=25))
    queue.sweep()
    assert (status_of(ada, ignored)["status"], Chunk.objects.count()) == ("cancelled", 0)


def test_the_command_names_the_flag_that_answers(ada, tmp_path):
    Workspace.objects.create(owner=ada.user, name="default", retention_days=30)
    (path := tmp_path / "a.csv").write_bytes(DATES)
    for flags, wanted in [([], "3/4/2024.*--date-order dmy"), (["--date-order", "dmy"], "due for deletion.*--yes")]:
        with pytest.raises(CommandError, match=wanted):
            call_command("import", "ada", path, *flags)
    assert not Import.objects.exists() and not Memory.objects.exists()
    call_command("import", "ada", path, "--date-order", "dmy", "--yes")
    assert days(ada) == ["2024-04-03", "2024-06-05"]


def test_what_retention_would_delete_is_asked_about_first(ada, bob):
    for api in (ada, bob):
        Workspace.objects.create(owner=api.user, name="brief", retention_days=30)
    assert added(imported(ada, ["Undated."], workspace="brief")) == [0, 0, 1]
    job = imported(ada, [chat("a", "I planted beans.", "Good.")], workspace="brief")
    assert (job["status"], job["question"]["field"], texts(ada)) == ("waiting", "confirm", ["Undated."])
    assert "30 days, so 2 of these are due for deletion" in job["question"]["message"]
    _, job = answer(ada, job, confirm=True)
    assert (added(job), "due for deletion" in job["warnings"][0]) == ([1, 2, 0], True)
    assert imported(bob, [{"text": "Old", "date": "2020-01-01", "workspace": "Brief"}])["status"] == "waiting"
    assert imported(bob, exported(ada), "ada.zip")["status"] == "waiting"


def test_the_readers_of_a_shared_workspace_are_named_and_a_file_cannot_choose_them(ada, bob):
    Share.objects.create(workspace=Workspace.objects.create(owner=ada.user, name="team"), user=bob.user, can_write=True)
    assert imported(ada, ["Tea."], workspace="team")["warnings"] == ["What is imported into “team” can be read by bob."]
    assert "can be read by ada" in imported(bob, ["Soup."], workspace="ada/team")["warnings"][0]
    job = imported(ada, [{"content": "My diary.", "workspace": "team"}])
    assert (job["status"], "can be read by bob" in job["question"]["message"]) == ("waiting", True)
    imported(ada, [chat("a", "Hello.")], workspace="team")
    jobs = [imported(ada, [chat("a", *said)]) for said in (["Hello."], ["Hello.", "Between us."])]
    assert ([job["status"] for job in jobs], texts(bob)) == (["done", "waiting"], ["Hello.", "Soup.", "Tea."])


def test_to_store_nothing_and_skip_records_is_a_failure(ada, tmp_path):
    pictures = [claude({"sender": "human", "text": "", "files": [{"file_name": "a.png"}]})]
    job = imported(ada, pictures)
    assert (job["status"], job["skipped"], "Nothing was imported" in job["error"]) == ("failed", 2, True)
    assert {"reason": omissions.FILE, "count": 1} in job["left_out"]
    (tmp_path / "a.json").write_text(json.dumps(pictures))
    with pytest.raises(CommandError, match="Nothing was imported"):
        call_command("import", "ada", tmp_path / "a.json")
    good, bad = chat("a", "Tea."), chat("b", "Lost.") | {"mapping": 5}
    statuses = [imported(ada, export)["status"] for export in ([good, bad], [good], [good, *pictures], [good, bad])]
    assert statuses == ["embedding", "done", "done", "failed"]


def test_every_cell_is_searched_and_a_document_gives_no_facts(ada):
    imported(ada, BILLS, "bills.csv")
    assert ada.search("Hendersons", strategy="keyword") == ["Boiler serviced by Hendersons\npaid cash"]
    imported(ada, b"From,Text\nKim,My name is Kim. I live in Eastby.\n", "mail.csv")
    project = {"uuid": "p", "docs": [{"content": "My name is Olga."}]}
    imported(ada, [claude({"uuid": "1", "sender": "human", "attachments": [LEASE]}), project], embed=True)
    ada.save("I moved to Southby.")
    found = memories(ada, q="name")
    assert [(each["anchor"], each["superseded_by"]) for each in found] == [(False, None)] * 3


def test_importing_again_completes_what_an_earlier_release_stored(ada):
    """That release's import is made here from files that lack what it dropped."""
    said = {"uuid": "1", "sender": "human", "text": "Read this"}
    bill = {"content": "paid cash", "date": "2024-02-05", "metadata": {"Description": "Boiler serviced by Hendersons"}}
    for earlier in ([chat("a", "Which?", "Buy the today."), claude(said)], [bill]):
        imported(ada, earlier)
    imported(ada, b"Rain.", "2023-04-06.md")
    Memory.objects.filter(content="Rain.").update(timestamp=timezone.now())
    for _ in range(2):
        export = imported(ada, [chat("a", "Which?", KETTLE), claude(said | {"attachments": [LEASE]})])
        bills = imported(ada, BILLS, "bills.csv")
        imported(ada, b"Rain.", "2023-04-06.md", embed=True)
        assert (export["forgotten"], bills["forgotten"]) == (0, 0)
        assert texts(ada) == [
            "Boiler serviced by Hendersons\npaid cash",
            "Buy the Acme kettle today.",
            "Rain.",
            "Read this",
            "Roof\npaid cash",
            "Which?",
            "lease.txt\n\nMy name is Edith. I live in Northby.",
        ]
    assert added(export) == added(bills) == [0, 0, 0]
    assert (
        ada.search("kettle", strategy="semantic")[0]
        == ada.search("Acme", strategy="keyword")[0]
        == "Buy the Acme kettle today."
    )
    assert memories(ada, q="rain")[0]["timestamp"] == "2023-04-06T00:00:00Z"


def test_what_was_forgotten_does_not_return_with_more_words(ada):
    said = {"uuid": "1", "sender": "human", "text": "Read this"}
    imported(ada, [chat("a", "Which?", "Buy the today."), claude(said)])
    imported(ada, [{"content": "paid cash", "date": "2024-02-05"}])
    for word in ("buy", "read", "cash"):
        forget(ada, word)
    export = [chat("a", "Which?", KETTLE), claude(said | {"attachments": [LEASE]})]
    assert (imported(ada, export)["forgotten"], imported(ada, BILLS, "bills.csv")["forgotten"]) == (3, 1)
    assert texts(ada) == ["Roof\npaid cash", "Which?"]
    assert added(imported(ada, export, include_forgotten="true"))[1] == 3
