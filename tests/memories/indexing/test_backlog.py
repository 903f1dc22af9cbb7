import pytest
from django.db import connection

from accounts.access import scope_of
from inference.encoder import Encoder
from memories.changes import findings, judge
from memories.deletion import forgetting
from memories.indexing import backlog, entries, late_entries, pending
from memories.models import Memory, Passage, Pending, Statement
from routing.indexing_notice import NOTICE
from tests.transfer.importing import MARCH, chat, imported, status_of

REPLY = (
    "Prune the apple trees in winter, while they are dormant. " * 20 + "\n\nA sourdough starter needs feeding. " * 25
)


def write(api, text, **fields):
    """Unlike `save`, with no read after it."""
    return api.ok("/v1/memories", {"content": text, **fields})


def say(api, message, **fields):
    return api.ok("/api/v0.2/chat", {"message": message, **fields})


@pytest.fixture
def embedded(monkeypatch):
    """The texts of each step that makes passages' vectors."""
    steps, embed = [], late_entries.embed_passages

    def recorded(passages):
        steps.append(sorted({each.memory.content[:20] for each in passages}))
        return embed(passages)

    monkeypatch.setattr(late_entries, "embed_passages", recorded)
    return steps


def test_own_words_come_first_and_newest_first_and_users_take_turns(ada, bob, embedded, monkeypatch):
    monkeypatch.setattr(backlog, "STEP", 1)
    imported(ada, [chat("a", "Old.", "Old reply."), chat("b", "New.", "New reply.", began=MARCH + 99)])
    imported(bob, [chat("a", "Bob's.")])
    backlog.catch_up()
    assert embedded == [["New."], ["Bob's."], ["Old."], ["New reply."], ["Old reply."]]
    assert not Pending.objects.exists()


def test_a_small_import_does_not_wait_for_the_same_users_large_one(ada, embedded, monkeypatch):
    monkeypatch.setattr(backlog, "STEP", 1)
    imported(ada, [chat(str(day), f"Day {day}.", began=MARCH + day) for day in range(3)])
    imported(ada, [chat("small", "Small.")])
    backlog.catch_up()
    assert embedded[:2] == [["Day 2."], ["Small."]]


def test_progress_covers_every_stage_and_a_long_memory_takes_several_steps(ada, monkeypatch):
    monkeypatch.setattr(backlog, "STEP", 1)
    job, progress = imported(ada, [chat("a", "I grow apples.", REPLY * 2)]), []
    while backlog.step(Pending.objects.all()):
        progress.append(status_of(ada, job)["progress"])
    job = status_of(ada, job)
    assert len(progress) > 3 and progress == sorted(set(progress))
    assert (job["status"], job["embedded"]) == ("done", Passage.objects.exclude(vector=None).count())


def test_the_end_of_a_long_reply_is_found_by_meaning(ada):
    other = "Change the oil of your car every year. " * 40
    imported(ada, [chat("a", "Hello.", REPLY), chat("b", "Hi.", other)], embed=True)
    assert ada.search("baking bread", strategy="semantic")[0] == REPLY


def test_a_single_write_is_not_judged_until_something_reads(ada):
    old, new = write(ada, "I live in Northby"), write(ada, "I moved to Southby")
    assert (Statement.objects.count(), Memory.objects.exclude(superseded_by=None).count()) == (2, 0)
    assert ada.get(f"/v1/memories/{old['id']}").json()["superseded_by"] == new["id"]
    assert not Pending.objects.exists()


def test_a_backdated_write_is_told_that_it_is_outdated(ada):
    new = write(ada, "I moved to Southby")
    assert write(ada, "I live in Northby", timestamp="2020-01-01T12:00:00Z")["superseded_by"] == new["id"]


def test_after_a_burst_a_read_finishes_only_the_newest_writes(ada, monkeypatch):
    monkeypatch.setattr(pending, "_TRIM", pending._TRIM.replace(f"OFFSET {pending.MOST_RECENT}", "OFFSET 1"))
    for text in ("I live in Northby", "I moved to Southby", "I have a canoe"):
        write(ada, text)
    assert scope_of(ada.user).is_indexing
    assert Pending.objects.count() == 2
    backlog.catch_up()
    assert Memory.objects.get(content="I live in Northby").superseded_by.content == "I moved to Southby"


def test_a_memory_that_is_forgotten_while_it_is_judged_outdates_nothing(ada, monkeypatch):
    find = findings.find

    def find_and_forget(*arguments):
        found = find(*arguments)
        assert found
        forgetting.discard(Memory.objects.filter(content__contains="Southby").values_list("pk", flat=True))
        return found

    ada.save("I live in Northby")
    monkeypatch.setattr(findings, "find", find_and_forget)
    ada.save("I moved to Southby")
    assert (Memory.objects.get().superseded_by, Pending.objects.count()) == (None, 0)


def test_one_users_failure_holds_up_nobody_else(ada, bob, monkeypatch):
    embed = late_entries.embed_passages

    def fail_for_ada(passages):
        if passages[0].memory.owner == ada.user:
            raise ValueError
        return embed(passages)

    monkeypatch.setattr(late_entries, "embed_passages", fail_for_ada)
    jobs = [(api, imported(api, [chat("a", "Tea.")])) for api in (ada, bob)]
    backlog.catch_up()
    assert [status_of(*each)["status"] for each in jobs] == ["embedding", "done"]


@pytest.mark.django_db(transaction=True)
def test_nothing_is_embedded_or_judged_under_a_lock(ada, monkeypatch):
    calls = []

    def watch(owner, name):
        real = getattr(owner, name)

        def watched(*arguments):
            if arguments[-1]:
                calls.append((name, connection.in_atomic_block))
            return real(*arguments)

        monkeypatch.setattr(owner, name, watched)

    watch(Encoder, "encode_passages")
    watch(judge, "log_odds")
    note = ada.save("I live in Northby")
    ada.save_all(["I moved to Southby"])
    ada.ok("/v1/conversations", {"messages": [{"role": "user", "content": "I moved to Eastby"}]})
    say(ada, "I have just moved to Westby.")
    ada.send("PATCH", f"/v1/memories/{note['id']}", {"content": "I live in Oldby"})
    page = ada.ok("/v1/pages", {"title": "Tea", "content": "Green."})
    ada.send("PATCH", f"/v1/pages/{page['id']}", {"content": "My bicycle."})
    assert ada.search("bike", strategy="semantic")[0] == "My bicycle."
    imported(ada, [chat("a", "I live in Farby", REPLY)], embed=True)
    assert set(calls) == {("encode_passages", False), ("log_odds", False)}


@pytest.mark.django_db(transaction=True)
def test_a_long_paste_is_found_by_keyword_at_once_and_embedded_later(ada):
    say(ada, "Tidy up this text:\n\n" + "Rain fell on the hills. " * 700 + "The zeppelin has landed.")
    assert not Passage.objects.exclude(encoder=entries.UNEMBEDDED).exists()
    assert "zeppelin" in ada.search("zeppelin")[0]
    backlog.catch_up()
    assert not Passage.objects.filter(encoder=entries.UNEMBEDDED).exists()


@pytest.mark.django_db(transaction=True)
def test_chat_context_and_search_say_so_while_memories_are_being_indexed(ada, bob):
    def told(api):
        question = "What colour is my bike?"
        return [
            say(api, question)["response"],
            api.ok("/v1/context", {"query": question})["text"],
            api.ok("/v1/tools/memory_search", {"arguments": {"query": question}})["text"],
        ]

    imported(ada, [chat("a", "My bicycle is green.")])
    assert all(NOTICE in text and "I have nothing on that" not in text for text in told(ada))
    assert not any(NOTICE in text for text in told(bob))
    backlog.catch_up()
    assert all("green" in text and NOTICE not in text for text in told(ada))
