import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accounts.access import Grant, Scope
from accounts.models import User
from inference.classifier import read_labelled
from routing.classifier import EXAMPLES, ROUTES
from routing.grammar import Lookup, read_lookup

NOW = datetime(2026, 10, 14, 12, tzinfo=UTC)  # a Wednesday
NAMES = ["work", "coding", "side project", "bob/shared"]
SCOPE = Scope(User(username="ada"), tuple(Grant(n, 1, name, True) for n, name in enumerate(NAMES)))
LAST_WEEK, MARCH, TODAY = "10-05..10-11", "03-01..03-31", "10-14..10-14"


def read(message):
    return read_lookup(message, SCOPE, NOW)


def reading(message):
    """In short: operation, type, <topic>, @workspace, days."""
    if (lookup := read(message)) is None:
        return None
    filters = lookup.filters
    days = "..".join(f"{end:%m-%d}" if end else "" for end in (filters.date_from, filters.date_to))
    parts = [
        lookup.operation,
        "conversation" if lookup.conversations else filters.type,
        filters.topic and f"<{filters.topic}>",
        lookup.workspace and f"@{lookup.workspace}",
        lookup.is_dated and days,
        *lookup.ids,
        lookup.claim,
    ]
    return " ".join(filter(None, parts))


READINGS = {
    "How many memories do I have?": "count",
    "how many python memories do I have": "count <python>",
    "how many python memories": "count <python>",
    "How many Python-related notes do I have?": "count note <Python>",
    "How many machine learning notes have I saved?": "count note <machine learning>",
    "HOW MANY NOTES DO I HAVE ABOUT TEA": "count note <TEA>",
    "How many notes about C++ do I have in total?": "count note <C++>",
    "How many notes about tea or coffee are there?": "count note <tea or coffee>",
    "how many notes on tea": "count note <tea>",
    "How many memories about 自行车?": "count <自行车>",
    "How many memories about IT?": "count <IT>",
    "How many notes about hiking in Spain?": "count note <hiking in Spain>",
    'How many notes mention "what I did last week"?': "count note <what I did last week>",
    "How many notes about March 2020?": "count note <March 2020>",
    "How many notes about the march past?": "count note <the march past>",
    "How many summaries do I have?": "count summary",
    "How many coding patterns did I save last week": f"count pattern <coding> {LAST_WEEK}",
    "How many coding patterns about retries do I have?": "count pattern <retries> @coding",
    "how many notes in the work workspace about python": "count note <python> @work",
    "how many notes about python in the work workspace": "count note <python> @work",
    "how many notes in work about python": "count note <python> @work",
    "how many notes about python are in work": "count note <python> @work",
    "In the work workspace, how many notes about python did I save last week?": (
        f"count note <python> @work {LAST_WEEK}"
    ),
    "Last week, how many notes did I save in workspace work about python?": f"count note <python> @work {LAST_WEEK}",
    "how many notes from last week about python in my work workspace": f"count note <python> @work {LAST_WEEK}",
    "How many notes are in my side project workspace?": "count note @side project",
    "How many notes are in the bob/shared workspace?": "count note @bob/shared",
    "How many notes did I add to the garden workspace?": "count note @garden",
    "How many memories since Monday?": "count 10-12..",
    "How many of today’s notes mention tea?": f"count note <tea> {TODAY}",
    "message count for March": f"count message {MARCH}",
    "How many conversations did we have about the kitchen?": "count conversation <the kitchen>",
    "How many times have I mentioned burnout?": "count <burnout>",
    "Do I have any notes on sourdough?": "exists note <sourdough>",
    "Do I have anything about Rust?": "exists <Rust>",
    "Is there anything about Kubernetes?": "exists <Kubernetes>",
    "Do my notes mention Kafka?": "exists <Kafka>",
    "Did I mention the fence last week?": f"exists <the fence> {LAST_WEEK}",
    "Is Ingrid mentioned anywhere in my notes?": "exists <Ingrid>",
    "Did I save anything today?": f"exists {TODAY}",
    "Do I have any procedures in the work workspace?": "exists procedure @work",
    "today's notes": f"list note {TODAY}",
    "Show me today's notes": f"list note {TODAY}",
    "What are today's notes?": f"list note {TODAY}",
    "What did I save today?": f"list {TODAY}",
    "memories from March": f"list {MARCH}",
    "List all my procedures": "list procedure",
    "notes on tea from last week": f"list note <tea> {LAST_WEEK}",
    "notes on tea": "search note <tea>",
    "May I see my notes on tea?": "search note <tea>",
    "Show my patterns about retries in the coding workspace": "search pattern <retries> @coding",
    "#4k2": "get #4k2",
    "What does mem_4k2 say?": "get mem_4k2",
    "Find memories similar to #4k2": "neighbors #4k2",
    "Summarize #4k2 and #4k3": "summarize #4k2 #4k3",
    "Why do mem_4k2 and mem_4k3 contradict each other?": "explain mem_4k2 mem_4k3",
    "Did I say that Sam has three pets?": "check Sam has three pets",
}

ABOUT_LIFE_OR_THE_WORLD = """
How many pets does Sam have?
How many pets did I say Sam has?
How many notes are on a piano?
How many notes on a piano?
How many notes are in a C major scale?
How many musical notes are there?
How many notes do I have in my wallet?
How many memories can the brain store?
How many memories does a goldfish have?
How many pages did I write today?
How many pages about Snape are in the book?
How many procedures did I have last year?
How many messages do I have on WhatsApp?
How many unread messages do I have?
How many conversations did I have with Sam?
How many items are stored in my garage?
How many things do I have to do today?
How many records did the Beatles make?
How many times did I go running last week?
How many facts about whales do you know?
Do I have anything on Friday?
Do I have anything on tomorrow?
Do I have anything for a cold?
Do I have a photographic memory?
Do I have any messages?
Do I have any allergies?
Do I have a procedure on Friday?
Did I have a conversation yesterday?
Did I get any messages about the delivery?
Do you keep a record of my chats?
Do you have any memories of your childhood?
Do you have any information about Paris?
Do you save my conversations?
Is there anything on TV tonight?
Is there anything in there?
Is there anything about Paris I should know?
Is there a procedure for changing a tire?
Are there any patterns in prime numbers?
Is memory stored in the hippocampus?
Have I saved anything for retirement?
Did I ask about the refund?
Did I mention the leak to the landlord?
Give me a summary
Give me notes on Hamlet
What are memories?
What are design patterns?
My notes are on the table
I made notes today
Summarize this tweet: we are #1 again
Is ticket #412 related to the outage?
""".strip().splitlines()

BEYOND_THE_FILTERS = """
How many notes are not about tea?
How many notes about tea but not coffee?
How many notes about tea did I delete?
How many notes about tea from yesterday's meeting?
How many notes about yesterday's meeting?
How many notes about tea since Easter?
How many notes about tea last term?
How many notes about tea are older than a year?
How many notes about the war of 1945?
How many notes do I have per workspace?
How many notes do I have in each workspace?
How many notes did I save on 01/02/2024?
How many notes did I save in March and how many in May?
How many archived notes do I have?
How many memories do I have about it?
How many messages did I send last week?
Do I have more than 100 memories?
""".strip().splitlines()


@pytest.mark.parametrize("message", READINGS)
def test_topics_workspaces_types_and_dates_are_read_in_any_order(message):
    assert reading(message) == READINGS[message]


@pytest.mark.parametrize("message", ABOUT_LIFE_OR_THE_WORLD)
def test_a_question_about_life_or_the_world_is_not_read(message):
    assert reading(message) is None


@pytest.mark.parametrize("message", BEYOND_THE_FILTERS)
def test_a_condition_that_cannot_be_honoured_is_not_dropped(message):
    assert reading(message) is None


@pytest.mark.parametrize("message", ["#python", "What is #ff0000?", "What is mem_limit?", "Is it true that bats see?"])
def test_what_may_not_be_about_the_store_is_read_as_uncertain(message):
    assert read(message).is_certain is False


def test_most_example_lookups_are_read_and_no_other_example_is_counted():
    read_as = [(route, read(message)) for message, route in read_labelled(EXAMPLES, ROUTES)]
    lookups = [lookup for route, lookup in read_as if route == "lookup"]
    assert sum(map(bool, lookups)) > 0.5 * len(lookups)
    assert {lookup.operation for route, lookup in read_as if lookup and route != "lookup"} <= {"list", "search"}


@pytest.mark.parametrize("words", ["wrote down ", "in total ", "about ", "hi ", ", ", "#1 ", "notes ", "please "])
def test_repeated_words_do_not_make_it_slow(words):
    started = time.process_time()
    for opening in ("", "how many notes ", "do I have notes about x ", "is "):
        read(f"{opening}{words * 200}"[:395] + " ~ z")
    assert time.process_time() - started < 0.5


_PHRASES = st.sampled_from(sorted({word for message in READINGS for word in message.split()} | set("\"'(\\,")))


@given(st.text() | st.tuples(st.sampled_from(list(READINGS)), st.lists(_PHRASES | st.text(), max_size=6).map(" ".join)))
def test_it_never_raises(message):
    assert isinstance(read(message if isinstance(message, str) else " ".join(message)), Lookup | None)
