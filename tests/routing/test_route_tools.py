import pytest

TOOLS = {
    "Add the dentist to today's plan.": "daily_plan",
    "can u stick collect the parcel on my list for tmrw": "daily_plan",
    "serch the wiki for heat pumps": "kb_search",
    "Would you open the Allergies page?": "kb_read",
    "write this up as a wiki page on kayak repair": "kb_write",
    "which pages have I got in the knowledge base": "kb_list",
    "combine the wiki pages on bees into one summary": "kb_synthesize",
    "what links to the Orchard page": "kb_cross_reference",
    "set my focus to the boat": "session_state",
    "pause the boat thread": "thread_management",
    "My niece turns six soon and adores the sea, so could you draw an octopus with a party hat": "image_generate",
    "remove the lamp from that picture": "image_edit",
    "whats the weather in Tromsø tomorrow": "web_search",
}
NO_TOOLS = ["How do threads work in Rust?", "What is a wiki?", "How do I draw a cube?", "Write a plan for a bakery"]


def function(name, description):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": {}}}


def route(api, message, **body):
    return api.ok("/v1/route", {"message": message, **body})


def test_each_built_in_tool_comes_first_for_its_request(ada):
    decided = {message: route(ada, message) for message in TOOLS}
    chosen = {message: (each["route"], each["tools"][0]["name"]) for message, each in decided.items()}
    assert chosen == {message: ("tool", tool) for message, tool in TOOLS.items()}
    for each in decided.values():
        scores = [tool["score"] for tool in each["tools"]]
        assert len(scores) == 10 and scores == sorted(scores, reverse=True)


def test_a_request_that_only_uses_a_tools_words_is_direct(ada):
    assert {message: route(ada, message)["route"] for message in NO_TOOLS} == dict.fromkeys(NO_TOOLS, "direct")


def test_a_tool_that_is_not_set_up_is_chosen_and_marked(ada):
    [first, *_] = route(ada, "Search the web for ferry strikes")["tools"]
    assert (first["name"], first["available"]) == ("web_search", False)


def test_a_request_of_several_steps_lists_a_tool_for_each(ada):
    message = "Search my notes on pricing, draft a launch story from them, and put it on tomorrow's plan"
    decision = route(ada, message)
    names = {tool["name"] for tool in decision["tools"][:5]}
    assert decision["route"] == "tool"
    assert "daily_plan" in names and names & {"kb_search", "memory_search"}


def test_a_question_on_current_events_needs_a_search_engine_among_a_requests_own_tools(ada):
    message, others = "who won the match last night", [function("add", "Add numbers"), function("ls", "List files")]
    assert route(ada, message, tools=others)["route"] == "direct"
    assert route(ada, "Search the web for ferry strikes", tools=others)["route"] == "tool"
    decision = route(ada, message, tools=[*others, function("brave_web_search", "Query the Brave API")])
    assert (decision["route"], decision["tools"][0]["name"]) == ("tool", "brave_web_search")


def test_a_requests_own_tools_are_ranked_whatever_the_route(ada):
    tools = [function(f"shelf_{n}", f"Count the boxes on shelf {n}") for n in range(12)]
    tools.append(function("convert_currency", "Convert an amount of money from one currency to another"))
    decision = route(ada, "Convert 40 euros to another currency, yen", tools=tools)
    assert (decision["route"], decision["tools"][0]["name"], len(decision["tools"])) == ("tool", "convert_currency", 10)
    decision = route(ada, "What did I say about the currency?", tools=tools)
    assert (decision["route"], decision["tools"][0]["name"]) == ("recall", "convert_currency")


@pytest.mark.parametrize("tools", [[function("f", "")] * 1001, [{"function": {}}], ["f"], {"name": "f"}])
def test_too_many_or_malformed_tools_are_refused(ada, tools):
    response = ada.post("/v1/route", {"message": "hello", "tools": tools})
    assert response.status_code == 400
    assert response.json()["error"]["param"].startswith("tools")


def test_domains_are_named_where_one_applies(ada):
    assert route(ada, "Why does my Python service deadlock under load?")["domains"][0] == "technical"
    assert route(ada, "Write a poem about the first frost")["domains"][0] == "creative"
    assert route(ada, "thanks!")["domains"] == []


def test_news_of_an_open_thread_goes_to_its_tool(ada, bob):
    ada.ok("/v1/threads", {"title": "Greenhouse glazing"})
    message = "I finally finished the greenhouse glazing"
    decision = route(ada, message)
    assert (decision["route"], decision["tools"][0]["name"]) == ("tool", "thread_management")
    assert route(bob, message)["route"] == "direct"


def test_loose_wording_is_an_order_to_forget_only_if_it_means_the_store(ada):
    orders = ["I told you my alarm code earlier. Please forget it.", "Kindly delete the entry about my old lawyer."]
    others = [
        "delete the second entry in this array",
        "I told you it rained, forget it",
        "erase the saved game on my switch",
        "remove the stuff about pricing from the intro",
        "remove the mention of Paris",
        "I described it badly, scrap that",
    ]
    assert [message for message in orders + others if route(ada, message)["route"] == "forget"] == orders
