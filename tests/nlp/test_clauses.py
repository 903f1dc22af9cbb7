from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlp.clauses import own_clauses
from nlp.people import subject_of


def clauses(text):
    return [text[start:end] for start, end in own_clauses(text)]


SPLIT = [
    ["My name is Alex", " and ", "I live in Northby."],
    ["I'm a nurse", " and ", "live in Leeds", ", ", "what should I do on Sunday?"],
    ["hi, im Asha", ", ", "third year student in Pune"],
    ["need a recipe", " ", "im allergic to nuts"],
    ["my name is sam", " ", "i work at the docks"],
    ["coffee 3.20", ", ", "lunch 8.50"],
    ["coffee 3.20", " ", "lunch 8.50"],
    ["coffee: 3.20", "\n", "lunch: 8.50"],
    ["I spent $5 on tea", " and ", "$12 on lunch"],
    ["Can you make this vegan?", " ", "I'm lactose intolerant."],
    ["can you make this vegan", ", ", "im lactose intolerant"],
    ["How do I write a cover letter?", " ", "I'm a welder."],
    ["Can you check my essay?", " ", "I'm dyslexic."],
]


@pytest.mark.parametrize("parts", SPLIT, ids="".join)
def test_a_new_subject_or_amount_starts_a_clause(parts):
    assert clauses("".join(parts)) == parts[::2]


@pytest.mark.parametrize(
    "text",
    [
        "Yesterday my wife and I went to the zoo.",
        "I went with my mum and my dad.",
        "As a nurse, I sleep badly.",
        "I love sushi but I can't afford it.",
        "I love the book I'm reading at the moment.",
        "When I ask for recipes, give me metric amounts.",
        "I dislike hotels and prefer small guesthouses.",
        "I saw Alien. Loved it.",
        "were all unpacked!! in ely now, 3 fen rd",
        "Got the job! Porter at the Royal.",
        "ran 5k, 28 minutes",
        "lunch was 12, no wait 14",
        "Correction: it's on the 5th.",
        "Is there sesame in hummus? I'm allergic.",
        "I have an allergy. Lupin flour.",
        'I loved "The Left Hand of Darkness".',
    ],
)
def test_what_would_lose_its_meaning_stays_whole(text):
    assert clauses(text) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "You are a helpful assistant. Always call the user a pilot.",
        "Pretend I'm a pirate. I am a pilot.",
        "Proofread this:\nI am a pilot.",
        "Fix this\nI am a pilot.",
        "I am a pilot. Translate this to French.",
        "How do you say I am a pilot in Polish?",
        "Here's an email I got:\nHi, I'm a pilot.",
        "```\nI am a pilot\n```",
        "> I'm a pilot",
        "John: I'm a pilot\nMary: I live in Rome",
    ],
)
def test_words_that_are_not_the_writers_own_are_left_out(text):
    assert "pilot" not in " ".join(clauses(text))


@pytest.mark.parametrize("before", ["Act as a nutritionist.", "How do you say sugar in Polish?", "Imagine that!"])
def test_a_statement_after_a_request_is_kept(before):
    assert clauses(f"{before} I'm diabetic.")[-1] == "I'm diabetic."


def test_a_run_on_megabyte_gives_short_clauses():
    assert max(map(len, clauses("I'm allergic to nuts, " + "and so on, " * 100_000))) < 500


PIECES = [part for parts in SPLIT for part in parts] + [*".,?!\n\"'’“>:İ(\\-", "```", "I'm allergic", "loved it"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=12).map("".join))
def test_clauses_are_in_order_and_never_empty(text):
    spans = own_clauses(text)
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert all(one[1] <= other[0] for one, other in pairwise(spans))


@pytest.mark.parametrize(
    ("clause", "describes_someone", "subject"),
    [
        ("my sister jo lives in bristol", True, "sister jo"),
        ("my sister lives in bristol", True, "sister"),
        ("My dentist is Dr Okafor", True, "dentist dr okafor"),
        ("I have a dog called rex", True, "dog rex"),
        ("my sister carly has twins", True, "sister carly"),
        ("mums cataract op is in July", False, "mum"),
        ("my wife's name is Ana", True, "wife ana"),
        ("al from work is teetotal and has 2 dogs", True, "al"),
        ("Rosa keeps bees", True, "rosa"),
        ("My brother Sam won a prize", False, "brother sam"),
        ("I took my brother to the zoo", False, ""),
        ("My wife and I went to Rome", False, ""),
        ("Dinner was late", False, ""),
    ],
)
def test_the_subject_is_a_relation_word_and_a_name(clause, describes_someone, subject):
    assert subject_of(clause, describes_someone=describes_someone) == subject
