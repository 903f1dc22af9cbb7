import pytest

SHAPE = {
    "text": str,
    "level_used": int,
    "operation": str,
    "tokens_used": int,
    "tokens_saved": int,
    "latency_ms": int | float,
    "sources": list,
    "confidence": int | float,
    "degraded": bool,
    "explanation": str,
}
ID = "the id of the note on pets"
OPERATIONS = {
    "get": (1, {"entity_id": ID}, dict),
    "count": (1, {"topic": "pets"}, str),
    "exists": (1, {"topic": "pets"}, str),
    "check": (1, {"claim": "Sam has three pets"}, list),
    "search": (2, {"query": "pets", "limit": 3}, list),
    "suggest": (2, {"context": "feeding pets", "limit": 3}, list),
    "neighbors": (2, {"entity_id": ID, "limit": 3}, list),
    "cluster": (2, {}, list),
    "synthesize": (3, {"query": "How many pets does Sam have?", "max_tokens": 100}, str),
    "summarize": (3, {"query": "Sam's pets"}, str),
    "explain": (3, {"query": "Sam's pets"}, str),
    "reason": (3, {"query": "How many pets does Sam have?", "max_steps": 2}, str),
}


def ids(memories):
    return [memory["id"] for memory in memories]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_every_operation_answers_in_the_one_shape(ada, notes, model, operation):
    level, body, kind = OPERATIONS[operation]
    reply = ada.run(operation, **{name: notes["pets"] if value == ID else value for name, value in body.items()})
    assert [name for name, expected in SHAPE.items() if not isinstance(reply[name], expected)] == []
    assert isinstance(reply["answer"], kind)
    assert (reply["operation"], reply["level_used"], reply["degraded"]) == (operation, level, False)
    assert 0 <= reply["confidence"] <= 1
    assert bool(reply["tokens_used"]) == bool(model.requests) == (level == 3)


@pytest.mark.parametrize("operation", [name for name, (_, body, _) in OPERATIONS.items() if ID not in body.values()])
def test_a_user_with_no_memories_gets_none_of_anyone_elses(bob, notes, model, operation):
    reply = bob.run(operation, **OPERATIONS[operation][1])
    assert reply["sources"] == []
    assert "three" not in reply["text"] + "".join(model.prompts)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/get", lambda id: {"entity_id": id}),
        ("/neighbors", lambda id: {"entity_id": id}),
        ("/summarize", lambda id: {"entity_ids": [id]}),
        ("/explain", lambda id: {"entity_ids": [id]}),
        ("", lambda id: {"query": f"Show me {id}"}),
    ],
)
def test_someone_elses_id_gives_the_same_404_as_a_missing_one(ada, bob, path, body):
    theirs, missing = (bob.post(f"/v1/memory/protocol{path}", body(id)) for id in (ada.save("Hi")["id"], "mem_zzz9"))
    assert (theirs.status_code, missing.status_code) == (404, 404)
    assert theirs.json() == missing.json()


def test_get_gives_the_whole_memory_by_either_form_of_its_id(ada):
    note = ada.save("A long note. " * 400 + "The end.", metadata={"a": 1})
    assert note.items() <= ada.run("get", entity_id=note["id"])["answer"].items()
    assert ada.ask(f"What does #{note['id'].removeprefix('mem_')} say?")["text"] == note["content"]


@pytest.mark.parametrize("content", ["?!", "\n" * 3000 + "Late start.", "x" * 5000])
def test_an_odd_memory_can_be_got_listed_and_grouped(ada, content):
    note = ada.save(content)
    assert ada.run("get", entity_id=note["id"])["sources"] == [note["id"]]
    assert ada.ask("today's notes")["sources"] == ada.run("cluster")["sources"] == [note["id"]]


def test_count_and_exists_honour_every_filter_as_fields_and_as_words(ada):
    wanted = {"workspace": "work", "type": "pattern", "timestamp": "2025-03-31T23:00:00Z"}
    ada.save("Python: prefer pathlib.", **wanted)
    ada.save("Rust: prefer iterators.", **wanted)
    for change in ({"workspace": "home"}, {"type": "note"}, {"timestamp": "2025-04-01T00:00:00Z"}):
        ada.save("Python: prefer dataclasses.", **wanted | change)
    filters = {"workspace": "work", "type": "pattern", "date_from": "2025-03-01", "date_to": "2025-03-31"}
    assert ada.run("count")["count"] == 5
    assert ada.run("count", topic="python", **filters)["count"] == 1
    assert ada.run("exists", topic="python", **filters)["exists"] is True
    assert ada.run("exists", topic="haskell", **filters)["exists"] is False
    assert ada.ask("How many patterns about Python did I save in March 2025 in the work workspace?")["count"] == 1
    assert ada.ask("How many work patterns do I have?")["count"] == 3


def test_conversations_are_counted_once_however_many_messages_match(ada):
    for text in ("The kitchen needs tiles.", "Which train goes to Lyon?"):
        ada.ok("/v1/conversations", {"messages": [{"role": role, "content": text} for role in ("user", "assistant")]})
    assert ada.ask("How many conversations have we had?")["count"] == 2
    assert ada.ask("How many conversations mention the kitchen?")["count"] == 1


def test_search_gives_the_best_first_up_to_the_limit(ada, notes):
    reply = ada.run("search", query="brewing oolong", limit=3)
    assert reply["sources"] == ids(reply["answer"])
    assert (len(reply["answer"]), reply["sources"][0]) == (3, notes["tea"])
    assert {"id", "content", "similarity", "score", "timestamp", "external_id"} <= reply["answer"][0].keys()
    scores = [hit["score"] for hit in reply["answer"]]
    assert scores == sorted(scores, reverse=True)


def test_suggest_gives_only_patterns_and_procedures_that_fit(ada):
    fitting = ada.save("To deploy to staging, run the migrations and restart the workers.", type="procedure")
    ada.save("Knead bread dough for ten minutes.", type="procedure")
    ada.save("The deploy to staging failed on Monday.")
    assert ada.run("suggest", context="I am about to deploy to staging")["sources"] == [fitting["id"]]
    assert ada.ask("Suggest a procedure for deploying to staging")["sources"] == [fitting["id"]]


def test_neighbors_are_the_related_memories_and_never_the_memory_itself(ada, notes):
    green = ada.save("Green tea should be brewed cooler, at 75 degrees.")
    found = ada.run("neighbors", entity_id=notes["tea"], limit=2)["sources"]
    assert (len(found), found[0]) == (2, green["id"])
    assert notes["tea"] not in found


def test_cluster_groups_by_subject_and_names_the_groups(ada):
    tea = ada.save_all(["Green tea is brewed cool.", "Black tea is brewed hot.", "Oolong tea is brewed twice."])
    code = ada.save_all(["Python lists are mutable.", "Python tuples are immutable.", "Python sets are unordered."])
    ada.save("Paid the rent.", workspace="home")
    groups = ada.run("cluster", workspace="default")["answer"]
    labels = {frozenset(ids(group["memories"])): group["label"] for group in groups}
    assert labels.keys() == {frozenset(ids(tea)), frozenset(ids(code))}
    assert "tea" in labels[frozenset(ids(tea))]
    assert "python" in labels[frozenset(ids(code))]


@pytest.mark.parametrize("number", [1, 2, 3, 5])
def test_identical_memories_make_one_cluster(ada, number):
    ada.save_all(["Water the ferns."] * number)
    assert [len(group["memories"]) for group in ada.run("cluster")["answer"]] == [number]
