"""Facts that are easy to miss, asked for among months of other chats."""

from datetime import UTC, datetime, timedelta

from chat.dry_run import dry_run
from chat.types import ChatRequest, text_of
from evaluation.datasets import filler
from memories.conversations import save_conversation
from memories.indexing import backlog
from memories.services import Draft
from routing.policy import Policy

NOW = datetime(2026, 6, 10, 12, tzinfo=UTC)
# Days ago, and the user's messages of one chat.
TOLD = [
    (200, "my supervisor Ines wants the figures weekly"),
    (190, "I live in Toronto"),
    (150, "The plumber is called Radek."),
    (120, "My brother Jo is a pilot."),
    (110, "Jo from the choir is a baker."),
    (95, "did 18k this morning, legs like jelly"),
    (88, "ran 21k along the canal, longest yet"),
    (80, "I'm writing a novel about a lighthouse keeper."),
    (60, "finished unpacking after the move to Vancouver"),
    (50, "thai is the best, i'd have pad see ew every night"),
    (40, "I answer to Tomasz now"),
    (30, "I have a new doctor, Dr Sethi. She moved me on to simvastatin."),
    (20, "The presents are in the garage."),
    (10, "Our wedding is on 4 July.", "The spare key is with Nadia.", "My car is a green Skoda."),
    (5, "the dog got muddy again, and I still have to chop the onions"),
    (2, "there's a leak under the kitchen sink"),
]
NEEDED = {
    "who's my supervisor": ["Tomasz"],
    "Which city am I in now?": ["Vancouver"],
    "Where are the gifts?": ["garage"],
    "What's my book about?": ["lighthouse"],
    "who is Jo?": ["pilot", "baker"],
    "Is grapefruit safe for me?": ["simvastatin"],
    "draft a note to the plumber": ["Radek", "leak"],
    "which takeout do i go for": ["thai"],
    "my march runs": ["18k", "21k"],
    "Why does Rosa keep bees?": ["calm me down"],
    "Wo steht mein Fahrrad?": ["im Keller"],
}


def in_hand(api, question):
    run = dry_run(ChatRequest(api.user, question), Policy(), assume_model=True, now=NOW)
    return run, " ".join(map(text_of, run.messages[:-1])) or run.plan.as_answer().text


def test_what_answers_is_in_hand_and_a_general_question_gets_none_of_it(ada):
    small_talk = filler.Turns()
    chats = [small_talk.take(4, NOW - timedelta(days=14 * n + 3)) for n in range(15)]
    for days, *texts in [*TOLD, (15, "Mein Fahrrad steht im Keller.")]:
        chats.append([Draft(text, role="user", timestamp=NOW - timedelta(days=days)) for text in texts])
    bees = [("Sam", "Why the hives?"), ("Rosa", "I keep bees because they calm me down.")]
    chats.append([Draft(text, role="user", speaker=who, timestamp=NOW - timedelta(days=70)) for who, text in bees])
    for number, messages in enumerate(chats):
        save_conversation(user=ada.user, messages=messages, external_id=str(number))
    backlog.drain(ada.user.pk)

    held = {question: in_hand(ada, question)[1] for question in NEEDED}
    missing = [(each, held[question]) for question, own in NEEDED.items() for each in own if each not in held[question]]
    assert not missing, "\n".join(map(str, missing))
    run, quote = in_hand(ada, "Who has the spare key?")
    assert (run.prompt, "Nadia" in quote, "wedding" in quote, "Skoda" in quote) == (None, True, False, False)
    for question in ("can dogs have raw onion", "What is the capital of Australia?"):
        run, prompt = in_hand(ada, question)
        assert (run.prompt.recalled, "pinned" in prompt) == ([], False)
