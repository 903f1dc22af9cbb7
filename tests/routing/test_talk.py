import pytest

from routing.grammar import dialogue

# For each reading: the messages that it holds for, and those that it does not.
READINGS = {
    dialogue.is_yes: (
        "yes|Yes please!|do it|yep, forget them|OK|sure, go ahead|yes, forget it|Yes, delete all of them.|y|confirm",
        "yes but not the second|yesterday|yes?|ok thanks|forget it|yeah no|please|don't do it|yes 2|no||not sure|"
        "yes, delete everything|ok forget it|yes, and what about tea",
    ),
    dialogue.is_no: (
        "no|No thanks.|nope, keep them|cancel|don't|never mind|actually no|wait, don't delete anything|forget it",
        "yes|November|no, the other one|nothing works|thanks||no idea where my keys are",
    ),
    dialogue.is_small_talk: (
        "hi|Hello there!|ok|thanks|Thank you so much!|👍|bye|good morning|haha nice|how are you?|ok cool, got it|"
        "That's great, thanks for your help",
        "hi, I'm Alex|thanks, my bike is green|42|I am sad|good dog names|no nuts|我的自行车是绿色的|Nice is in France",
    ),
    dialogue.tells_something: (
        "I moved to Southby last week. Where did I live before?|I moved to Southby, where did I live before?|"
        "My bike is green|Sam has three pets. How many did he have before?|I'm vegan now so what did I cook last week?|"
        "What was my old number? The new one is 5512.|我的自行车是绿色的。|"
        "I forgot to say that I sold the car. What was it?",
        "What did I say my bike's colour was?|I forgot. Where's the key?|what colour is my bike|notes on tea|hi|"
        "Tell me what I said about the loan.|When I was in Rome, what did I eat?|I can't remember where I parked|"
        "Quick question. Where do I live?|I told you about a book last week. What was it?|that book I mentioned|"
        "You recommended a film. Which one?|Summarize my notes on tea.|Thanks! And where does Sam work?|"
        "Based on what I said, which flat is better?|Did Sam say that the shop is closed|Sorry, I forget, who is Sam?",
    ),
    dialogue.is_follow_up: (
        "and her sister?|what about in March?|where does he work?|why?|make it shorter|How old is she?|tell me more|"
        "When did I buy it?|what about sourdough?|the second one|translate that into French|in Python|"
        "What does that mean?|Can you explain it again?|What colour is it?",
        "Where does Sam work?|Why is the sky blue?|Who is Sam and where does he work?|does sam like his job|hi|"
        "What time is it?|Is it safe to eat raw eggs?|How long does it take to boil an egg?|My bike is green|"
        "Translate this: good morning all|What did I do this week?|Is there a word for fear of dogs?|"
        "Tell me about machine learning|Sam said he is moving",
    ),
    dialogue.is_about_this_chat: (
        "summarize our conversation so far|what did you just say?|What was my first question?|recap this chat|"
        "What have we discussed so far?|what were we talking about?",
        "summarize our conversation about the loan|What did we talk about yesterday?|I just told my boss that I quit|"
        "Summarize this conversation: A: hi B: hello|What did I say about tea?|what was your last answer yesterday",
    ),
}


@pytest.mark.parametrize("reading", READINGS, ids=lambda reading: reading.__name__)
def test_a_reading_holds_for_its_messages_and_for_no_others(reading):
    holding, others = (messages.split("|") for messages in READINGS[reading])
    assert [message for message in holding if not reading(message)] == []
    assert [message for message in others if reading(message)] == []


@pytest.mark.parametrize(
    ("side", "messages"),
    [
        ("notes", "my notes|From my notes, please.|the first one|what I saved|mine|notes, not in general"),
        ("general", "in general|General knowledge|the latter|generally|not my notes|no, just in general"),
        (None, "both|yes|notes and general|Who was General Lee?|delete my notes|How many notes do I have?|"),
    ],
)
def test_the_side_that_was_chosen_is_read(side, messages):
    assert {message: dialogue.chosen_side(message) for message in messages.split("|")} == dict.fromkeys(
        messages.split("|"), side
    )


def test_a_fact_at_the_end_of_a_huge_message_is_seen():
    assert dialogue.tells_something("Why? " * 500_000 + "My bike is green.")
    assert not dialogue.is_yes("yes " * 500_000)
