"""Requests about one document, through chat."""

import re

import pytest

from accounts.access import scope_of
from routing.context import documents
from routing.levels.parts import MAX_PARTS
from routing.types import Context, RouteRequest
from tests.chat.talking import commits, say, talk
from tests.scripted_model import TOKENS, failure

SUBJECTS = "rent deposit pets repairs noise parking garden keys heating guests smoking notice".split()
CONFIG = (
    "server {\n    listen 443 ssl;\n"
    + "".join(f"    location /app{n} {{ return 20{n % 5}; }}\n" for n in range(40))
    + "}"
)


def section(number, sentences=12):
    subject = SUBJECTS[number - 1]
    rules = (
        f"Rule {number}-{n} on {subject} binds the tenant and the owner alike in every season."
        for n in range(sentences)
    )
    return f"## {number}. {subject.title()}\n\n{' '.join(rules)}"


def lease(api, sentences=12):
    text = "\n\n".join(["# Flat lease", *(section(n, sentences) for n in range(1, 13))])
    return api.save(text, external_id="file:scan.md", metadata={"title": "Flat lease"})


def given(model):
    return "\n".join(str(request["messages"]) for request in model.requests)


@commits
def test_a_long_document_is_read_to_its_end_in_metered_parts(ada, model):
    note = lease(ada, 40)
    model.says(lambda body: "A lease." if "Part 1." in model.systems[-1] else f"Part {len(model.requests)}.")
    reply = say(ada, "summarise it")
    assert [n for n in range(1, 13) for rule in (0, 39) if f"Rule {n}-{rule} " not in given(model)] == []
    calls = len(model.requests)
    assert re.findall(r"Part (\d+)", model.systems[-1]) == [str(n) for n in range(1, max(calls, 3))]
    assert (reply["response"], reply["sources"], reply["tokens_used"]) == ("A lease.", [note["id"]], calls * TOKENS)


@commits
def test_the_calls_are_bounded_and_the_reply_says_what_was_read(ada, model, monkeypatch):
    monkeypatch.setattr("routing.levels.parts.MAX_PARTS", 2)
    lease(ada, 60)
    reply = say(ada, "give me the gist of the lease")
    assert len(model.requests) == 3 < MAX_PARTS
    assert "Rule 12-59 " in given(model)
    assert "too long to read whole" in reply["response"]


@commits
@pytest.mark.parametrize("has_model", [False, True])
def test_with_no_working_model_a_summary_is_key_sentences_of_the_whole(ada, has_model, request):
    lease(ada)
    if has_model:
        request.getfixturevalue("model").says(failure(400))
    text = say(ada, "tldr of the document pls")["response"]
    assert "key sentences of “Flat lease”" in text
    assert [subject for subject in SUBJECTS if f"on {subject} binds" not in text] == []


@commits
def test_a_section_is_given_whole_and_the_document_stays_at_hand(ada):
    note = lease(ada)
    ada.save("# Recipes\n\n## 11. Soup\n\nBoil it.", external_id="file:recipes.md", metadata={"title": "Recipes"})
    reply = say(ada, f"{note['id']} what does section 3 say")
    assert section(3) in reply["response"]
    for message, number in (("and what does section 11 say?", 11), ("read me the parking section", 6)):
        reply = say(ada, message, reply)
        assert section(number) in reply["response"]
        assert reply["response"].count("## ") == 1
    assert "No section numbered 40 was found in “Flat lease”" in say(ada, "what's in section 40", reply)["response"]


@commits
def test_the_error_of_a_pasted_log_is_found(ada):
    lines = [f"2025-03-01 10:00:{n % 60:02} INFO copied block {n}" for n in range(90)]
    lines[61] = "2025-03-01 10:01:01 ERROR disk quota exceeded"
    text = talk(ada, "\n".join(lines), "thanks", "what was the error")["response"]
    assert "\n".join(lines[58:65]) in text
    assert "block 20" not in text


@commits
def test_saved_code_comes_back_whole_without_a_model_call(ada, model):
    note = ada.save(f"My nginx config:\n{CONFIG}")
    ada.save("def tomorrow():\n    return today + 1")
    reply = say(ada, "give me that nginx config again")
    again = say(ada, "show me it", reply)
    assert CONFIG in reply["response"]
    assert (again["response"], again["sources"], model.requests) == (reply["response"], [note["id"]], [])


@commits
def test_it_is_not_the_document_once_the_model_has_written_something_else(ada, model):
    lease(ada)
    model.says("The tide comes in, and the tide goes out. " * 10)
    talk(ada, "Write a poem about the sea.", "summarise it")
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "message", ["summarise it", "summarise the lease", "what does section 3 say", "summarise {id}"]
)
def test_another_persons_document_is_never_meant(ada, bob, message):
    note = lease(ada, 2)
    assert documents.gather(Context(scope_of(bob.user)), RouteRequest(message.format(**note))) is None


def test_other_messages_cost_no_query_and_get_no_document(ada, django_assert_num_queries):
    lease(ada, 2)
    context = Context(scope_of(ada.user))
    assert documents.gather(context, RouteRequest("summarise Moby Dick")) is None
    with django_assert_num_queries(0):
        for message in ("Where did I park?", "Summarize my notes on tea", "give me a regex for dates", "I like figs."):
            assert documents.gather(context, RouteRequest(message)) is None
