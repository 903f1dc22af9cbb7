"""Facts about the user come from the named workspace, and from `default` if nobody else can read the result."""

import json

from tests.chat.talking import commits, say
from tests.kos.work.working import share

ALLERGY, PROFILE = "I'm allergic to peanuts.", "I'm a vegetarian."
DINNER = "What should I cook for dinner with the lentils?"


def fill(api):
    api.save(ALLERGY, workspace="bob")
    api.save("For dinner I cook the lentils with saffron.", workspace="bob")
    api.save(PROFILE)
    api.save("For dinner I cook the lentils with sumac.")
    api.save("I bought red lentils to cook for dinner.", workspace="alice")


def prompts_of(api, model):
    """For each way to name the workspace, in chat and in the protocol."""
    header = {"X-Recollect-Workspace": "alice"}
    completion = {"model": "recollect", "messages": [{"role": "user", "content": DINNER}]}
    for path, body, headers in [
        ("/v1/chat/completions", completion, header),
        ("/api/v1/chat", {"message": f"Suggest a recipe. {DINNER}", "workspace": "alice"}, {}),
        ("/v1/memory/protocol/synthesize", {"query": DINNER, "workspace": "alice"}, {}),
        ("/v1/memory/protocol/synthesize", {"query": DINNER}, header),
        ("/v1/memory/protocol/reason", {"query": DINNER, "workspace": "alice"}, {}),
        ("/v1/memory/protocol", {"query": DINNER, "auto_level": False, "context": {"workspace": "alice"}}, {}),
    ]:
        model.says("An answer.")
        model.requests.clear()
        assert api.client.post(path, body, "application/json", headers=headers).status_code == 200
        assert model.requests, path
        yield json.dumps(model.requests)


@commits
def test_a_named_workspace_gets_its_own_memories_and_the_profile(ada, bob, model):
    fill(ada)
    for prompt in prompts_of(ada, model):
        assert PROFILE in prompt and not any(word in prompt for word in ("peanuts", "saffron", "sumac"))
    share(ada, "alice", bob)
    for prompt in prompts_of(ada, model):
        assert not any(word in prompt for word in ("vegetarian", "peanuts", "saffron", "sumac"))


def test_the_profile_answers_a_question_about_the_user_with_its_source(ada):
    ada.save(ALLERGY)
    ada.save("The blog runs on Hugo.", workspace="blog")
    answer = ada.run("synthesize", query="What am I allergic to?", workspace="blog")
    assert [(each["content"], each["workspace"]) for each in answer["memories"]] == [(ALLERGY, "default")]


@commits
def test_words_from_someone_elses_workspace_are_not_the_users_own(ada, bob):
    ada.ok("/v1/conversations", {"workspace": "team", "messages": [{"role": "user", "content": "My bike is green."}]})
    share(ada, "team", bob)
    assert "(a member in the shared workspace ada/team, " in say(bob, "What colour is my bike?")["response"]


@commits
def test_a_count_says_what_it_covers(ada, bob):
    ada.save_all(["The launch is in March.", "The beta is in May."], workspace="team")
    bob.save("My bike is green.")
    share(ada, "team", bob, "write")
    question = "How many memories do I have?"
    assert say(bob, question)["response"].endswith(
        "3 memories. That includes 2 in workspaces that others share with you."
    )
    assert say(bob, question, workspace="ada/team")["response"] == "You have 2 memories in the workspace ada/team."
