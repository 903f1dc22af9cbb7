import pytest
from django.db import connection

from accounts.access import scope_of
from memories.ids import memory_id
from memories.models import IndexSize
from memories.retrieval.pipeline import Search, search
from memories.retrieval.strategies import STRATEGIES
from routing.policy import Policy

EVERYDAY = [
    "The dentist moved my appointment to Thursday.",
    "Sam has three pets.",
    "Pick up coffee beans at the corner cafe.",
    "Connection errors usually mean that the VPN is down.",
    "ERR_CONN_4470 is a timeout, and ERR_AUTH_4471 is a bad token.",
    "My car is parked on level four.",
    "我喜欢喝绿茶",
    "明日は東京で会議があります",
]


@pytest.mark.parametrize("strategy", ["default", "thorough", "keyword"])
@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("我的自行车是绿色的", "自行车"),
        ("We met at Café Müller after the show.", "cafe muller"),
        ("The deploy failed with ERR_CONN_4471 again.", "ERR_CONN_4471"),
        ("Мы купили новую квартиру в Казани", "квартира"),
        ("จักรยานของฉันสีเขียว", "จักรยาน"),
    ],
)
def test_words_in_any_script_are_found_first(ada, note, query, strategy):
    ada.save_all([note, *EVERYDAY])
    assert ada.search(query, strategy=strategy)[0] == note


def test_the_ending_of_a_60_kb_note_is_found(ada):
    filler = " ".join(f"On day {day} the weather was mild and the hens laid well." for day in range(1100))
    assert len(filler) > 60_000
    ada.save_all(EVERYDAY)
    note = ada.save(f"{filler} The gate word is quince")

    reply = ada.ask("What is the gate word?")

    assert reply["sources"][0] == note["id"]
    assert "The gate word is quince" in reply["text"]
    assert len(reply["text"]) < 4000


def test_a_standing_instruction_is_a_candidate_however_much_else_is_nearer(ada, bob):
    ada.save_all([f"Batch {number} of the rye bread took more flour and a hotter oven." for number in range(70)])
    own, foreign = (each.save("Always give me amounts in grams.")["id"] for each in (ada, bob))
    pool = search(scope_of(ada.user), Search("How much flour for the rye bread?")).ranking.relevance.pool
    assert {own, foreign}.intersection(map(memory_id, pool.ids.tolist())) == {own}
    assert len(pool) < 71


def test_questions_asked_before_give_way_to_the_answer_unless_they_are_what_is_sought(ada):
    note = "The bicycle pump is on the top shelf of the garage."
    ada.save_all([note, *EVERYDAY])
    asked = [f"Where did I put the bicycle {thing}?" for thing in ("pump", "lock", "lights", "helmet", "bell")]
    for question in asked:
        ada.ok("/v1/conversations", {"messages": [{"role": "user", "content": question}]})
    assert ada.search("Where did I put the bicycle pump?")[0] == note
    assert ada.search("What did I ask about the bicycle lock?")[0] == asked[1]


def test_of_notes_that_read_alike_the_one_with_the_asked_name_comes_first(ada):
    names = [f"{first}{second}vo" for first in ("ka", "ki", "ku", "ta", "ti") for second in ("la", "li", "ma", "mi")]
    notes = {name: f"The seedling called {name} is in tray {tray}." for tray, name in enumerate(names)}
    ada.save_all(list(notes.values()))
    assert {name: ada.search(f"Where did I leave the seedling called {name}?")[0] for name in names} == notes


def test_a_question_of_3000_words_is_cut_down_to_its_rarest_terms(ada):
    ada.save_all([*EVERYDAY, "The gate word is quince"])
    rambling = " ".join(f"word{number}" for number in range(3000))
    assert ada.search(f"{rambling} So what is the gate word?")[0] == "The gate word is quince"


def test_a_small_store_beside_a_huge_one_finds_all_of_its_own_and_nothing_else(ada, bob):
    ada.save("Green tea is best at 80 degrees.")
    with connection.cursor() as cursor:  # copies of one note, since embedding 50,000 would take minutes
        cursor.execute(
            """
            WITH copies AS (
                INSERT INTO memories_memory
                    (owner_id, workspace_id, type, content, timestamp, metadata, created_at, length, traits,
                     anchor, pinned, indexed)
                SELECT owner_id, workspace_id, type, content, timestamp, metadata, created_at, length, traits,
                       anchor, pinned, indexed
                FROM memories_memory, generate_series(2, 50000) RETURNING id
            ), postings AS (
                INSERT INTO memories_posting
                    (memory_id, passage, term, workspace_id, conversation_id, frequency, length)
                SELECT copies.id, passage, term, workspace_id, 0, frequency, length
                FROM copies, memories_posting WHERE term = 'tea'
            )
            INSERT INTO memories_passage (memory_id, workspace_id, ordinal, start, "end", term_count, encoder, vector)
            SELECT copies.id, workspace_id, 0, start, "end", term_count, encoder, vector FROM copies, memories_passage
            """
        )
        cursor.execute("ANALYZE memories_memory")  # or checking the keys at the end may scan it for each
    IndexSize.objects.update(passages=50_000, terms=250_000)
    own = [f"{kind} tea is in the blue tin." for kind in ("Black", "White", "Mint", "Oolong", "Jasmine")]
    bob.save_all(own)

    for strategy in STRATEGIES:
        assert sorted(bob.search("tea", strategy=strategy)) == sorted(own)
    assert ada.search("tea") == ["Green tea is best at 80 degrees."] * 10


def test_meaning_is_found_with_no_word_in_common(ada):
    ada.save_all([*EVERYDAY, "I am allergic to penicillin."])
    question = "Which antibiotic gives me a reaction?"
    assert ada.search(question)[0] == "I am allergic to penicillin."
    assert ada.search(question, strategy="keyword") == []


def test_a_reply_is_found_by_the_question_before_it(ada):
    ada.save_all(EVERYDAY)
    turns = [
        ("Noor", "Morning! The traffic was awful."),
        ("Ivo", "Poor you. Which instrument are you learning these days?"),
        ("Noor", "The cello, since last spring."),
        ("Ivo", "Lovely. See you at lunch."),
    ]
    ada.ok("/v1/conversations", {"messages": [{"role": "user", "speaker": s, "content": c} for s, c in turns]})
    assert ada.search("Which instrument is Noor learning?")[0] == "The cello, since last spring."


def test_the_side_that_is_asked_about_comes_first(ada):
    said = "My knee hurts when I run downhill."
    advised = "For a knee that hurts downhill, shorten your stride and do step-downs twice a week."
    messages = [{"role": "user", "content": said}, {"role": "assistant", "content": advised}]
    ada.ok("/v1/conversations", {"messages": messages})
    assert ada.search("What did you recommend for my knee?")[0] == advised
    assert ada.search("When did I say my knee hurts?")[0] == said


def test_a_named_month_picks_among_notes_on_one_subject(ada):
    for month, place in (("03", "the lake"), ("06", "the ridge"), ("09", "the forest")):
        ada.save(f"Went hiking to {place}.", timestamp=f"2023-{month}-10T10:00:00Z")
    assert ada.search("Where did I go hiking in June 2023?")[0] == "Went hiking to the ridge."
    assert ada.search("Where did I go hiking in March?")[0] == "Went hiking to the lake."


def test_prefer_recent_puts_the_newer_first_but_lifts_nothing_unrelated(ada):
    old, new = "Walked to the lighthouse.", "Walked to the lighthouse again, with Nadia."
    ada.save(old, timestamp="2024-01-01T10:00:00Z")
    ada.save(new, timestamp="2024-01-02T10:00:00Z")
    ada.save_all(EVERYDAY)
    assert ada.search("lighthouse walk")[:2] == [old, new]
    assert ada.search("lighthouse walk", prefer_recent=True)[:2] == [new, old]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_gives_up_to_the_limit_best_first(ada, strategy):
    ada.save_all([f"Recipe {number}: simmer the soup for {number} minutes." for number in range(120)])
    hits = ada.run("search", query="soup recipe", limit=100, strategy=strategy)["answer"]
    scores = [hit["score"] for hit in hits]
    assert len({hit["id"] for hit in hits}) == 100
    assert scores == sorted(scores, reverse=True)


def test_one_long_note_does_not_crowd_out_the_others(ada):
    ada.save(" ".join(["Brew the tea for three minutes, then pour it."] * 600))
    ada.save_all(EVERYDAY)
    assert len(ada.search("brewing tea", strategy="semantic", limit=9)) == 9


def test_summaries_are_searched_only_when_asked_for(ada):
    ada.save("Talked about kites.", type="summary")
    assert ada.search("kites") == []
    assert ada.search("kites", type="summary") == ["Talked about kites."]


def test_confidence_is_high_for_what_is_stored_and_low_for_what_is_not(ada):
    ada.save_all(EVERYDAY)
    assert ada.run("search", query="Where is my car parked?")["confidence"] > Policy().confident
    assert ada.run("search", query="What is my passport number?")["confidence"] < Policy().worth_quoting
