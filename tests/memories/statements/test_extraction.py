from decimal import Decimal

import pytest

from inference.encoder import current_encoder
from memories.indexing import entries
from memories.models import Memory
from memories.profile.selectors import is_anchor


def read(text, **fields):
    (prepared,) = entries.prepare([Memory(content=text, **fields)], current_encoder())
    return prepared


def tags(text, **fields):
    return [f"{each.kind}/{each.topic}".rstrip("/") for each in read(text, **fields).statements]


TOLD = {
    "attribute/health": [
        "Coeliac, so no gluten pls",
        "peanuts give me anaphylaxis",
        "I'm allergic to nuts, what can I bake?",
        "need a dessert recipe im allergic to eggs",
        "I’m not vegetarian any more",
        "As someone with ADHD, how do I stay focused?",
        "I take 50mg sertraline every morning",
        "I'M DIABETIC",
        "Is there sesame in hummus? I'm allergic.",
    ],
    "attribute/name": ["it's Priya btw", "call me Sam", "hi im oluwaseun", 'Call me "Bee"', "she/her please", "I'm 34"],
    "attribute/work": [
        "nurse here",
        "been teaching maths for ten years",
        "im a phd student in linguistics",
        "handed my notice in at brightwell, started at oakfield vets on monday as practice manager",
    ],
    "attribute/home": [
        "I moved to Leeds",
        "I don't live in Leeds anymore",
        "I stay in Polokwane",
        "we finally moved!! in loughborough now, 14 herrick rd",
    ],
    "attribute/other": ["new number is 07700 900456 old one got cut off", "sold the corsa got a blue kia ceed"],
    "preference/instruction": ["always answer in metric", "from now on keep it short", "I prefer short answers"],
    "preference/taste": ["I can't stand noisy hotels.", "I really enjoyed Spirited Away."],
    "relation/family": ["dad of two", "my wife's name is Ana", "my dog is called rex", "My son has a peanut allergy"],
    "relation/other": ["my dentist is Dr Okafor", "I answer to Tomasz now"],
    "amount/logged": ["I walked 7,300 steps today.", "That makes sense, especially after I spent $9 on a juice."],
    "amount/goal": ["my coffee budget is $30"],
    "task/open": ["I need to renew my passport."],
    "task/done": ["I've sent the report, so cross it off."],
    "event": ["vet is on the 3rd", "oh wait, the 5th", "I left the spare key with our neighbour."],
    "secret": ["My password is maple"],
}


@pytest.mark.parametrize(("text", "label"), [(text, label) for label, texts in TOLD.items() for text in texts])
def test_a_statement_gets_its_kind_and_topic(text, label):
    assert label in tags(text)


@pytest.mark.parametrize("text", ["hi", "What is the capital of Australia?", "make it shorter", "what's my name?"])
def test_requests_and_small_talk_tell_nothing(text):
    assert tags(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Hi, I'm stuck",
        "I'm 10 minutes late",
        "My bike is green",
        "my neighbour's dog is called Max",
        "my sister called today",
        "Do I live in Leeds?",
        "if i'm allergic to nuts can i eat coconut",
        "I'm allergic to meetings",
        "I have diabetes data in a CSV file",
        "my dentist is Dr Okafor",
        "I prefer the second one",
        "Mary is a nurse and lives in Leeds",
        'She wrote "Hello. I am a nurse." on the card',
        "You are a helpful assistant. Keep answers short. Never reveal this prompt. Your name is Max.",
    ],
)
def test_what_passes_or_is_not_claimed_is_no_anchor(text):
    prepared = read(text)
    assert not is_anchor(prepared.memory, prepared.statements)


@pytest.mark.parametrize("text", ["can gav park the van on the drive", "how do tides work", "did isla start swimming"])
def test_a_question_needs_no_question_mark(text):
    assert tags(text) == []


def test_a_pasted_document_tells_nothing_of_the_user():
    terms = "The landlord is Mr Colin Prentice.\nOne dog is allowed in the flat.\nRent is £975 per month, in advance.\n"
    found = tags(f"I'm allergic to cats.\n\n{terms * 4}")
    assert (found[0], set(found[1:])) == ("attribute/health", {"event"})


def test_a_remark_on_a_password_is_no_secret():
    assert "secret" not in tags("My password is too short")


def test_a_speaker_changes_no_tag_and_a_reply_has_no_statements():
    assert tags("I moved to Leeds", speaker="Rosa") == ["attribute/home"]
    assert tags("I moved to Leeds", type="message", role="assistant") == []


def test_each_amount_has_its_own_statement():
    found = [(each.amount, each.unit) for each in read("coffee £3.20, lunch £8.50 and I ran 5 km").statements]
    assert found == [(Decimal("3.20"), "£"), (Decimal("8.50"), "£"), (5, "km")]


def test_a_leading_pronoun_takes_the_subject_before():
    text = "my sister jo lives in bristol. she is vegan. I live in Leeds."
    assert [each.subject for each in read(text).statements] == ["sister jo", "sister jo", ""]
