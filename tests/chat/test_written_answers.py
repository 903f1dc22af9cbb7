"""A written answer in place of a quote: for one turn, or always."""

from tests.chat.talking import commits, say

pytestmark = commits
QUESTION = "Who has my spare key?"


def test_a_quote_is_written_again_as_a_new_version(ada, model):
    ada.save("The spare key is with Nadia.")
    model.says("Nadia has it.")
    quote = say(ada, QUESTION)
    assert (quote["level_used"], quote["model"], quote["memories"][0]["pinned"]) == (2, None, False)
    written = say(ada, QUESTION, quote, replace=quote["question_id"], write_answer=True)
    assert (written["response"], written["level_used"], written["is_version"]) == ("Nadia has it.", 3, True)
    assert "with Nadia" in model.systems[-1]


def test_the_setting_holds_in_every_chat_api(ada, model, client):
    ada.save("The spare key is with Nadia.")
    model.says("Nadia has it.")
    client.force_login(ada.user)
    client.post("/settings", {"timezone": "UTC", "always_write_answers": "on"})
    completion = ada.ok(
        "/v1/chat/completions", {"model": "recollect", "messages": [{"role": "user", "content": QUESTION}]}
    )
    assert completion["choices"][0]["message"]["content"] == "Nadia has it."
    for path in ("/api/v1/chat", "/api/v0.2/chat"):
        assert ada.ok(path, {"message": QUESTION})["response"] == "Nadia has it."
    client.post("/settings", {"timezone": "UTC"})
    assert say(ada, QUESTION)["level_used"] == 2


def test_with_no_model_the_quote_stands(ada):
    ada.save("The spare key is with Nadia.")
    reply = say(ada, QUESTION, write_answer=True)
    assert (reply["level_used"], reply["degraded"]) == (2, False)
