from datetime import UTC, datetime

from accounts.access import scope_of
from memories.models import Conversation, Memory
from routing import prompts
from routing.context import periods
from routing.types import Context

NOW = datetime(2025, 6, 11, 12, tzinfo=UTC)


def chat(api, when, *texts, **fields):
    said = [{"role": ("user", "assistant")[n % 2], "content": text, "timestamp": when} for n, text in enumerate(texts)]
    return api.ok("/v1/conversations", {"messages": said, **fields})


def gather(api, query, tokens=2400, current=None):
    return periods.gather(Context(scope_of(api.user), started=NOW), query, tokens, current)


def texts(found):
    return [hit.excerpt for hit in found.hits]


def test_every_conversation_has_a_share_and_a_long_one_cannot_take_it_all(ada, bob):
    chat(ada, "2025-05-02T10:00:00Z", *(f"I planted row {n} of the beans, and it went well." for n in range(40)))
    chat(
        ada,
        "2025-05-09T10:00:00Z",
        "hi, quick question",
        "Go on.",
        "I got a new job at the ferry company.",
        title="Work",
    )
    ada.save("The boiler was serviced.", timestamp="2025-05-20")
    chat(ada, "2025-06-02T10:00:00Z", "I bought a canoe.")
    chat(bob, "2025-05-02T10:00:00Z", "I keep ferrets.")
    tight, roomy = gather(ada, "what went on in May?", 130), gather(ada, "what went on in May?")
    assert {"I got a new job at the ferry company.", "The boiler was serviced."} < set(texts(tight))
    assert (sum(map(prompts.cost, tight.hits)) <= 130, tight.is_partial, len(roomy.hits)) == (True, False, 44)
    assert roomy.findings == ["Memory holds 2 conversations and 1 note from 1 May 2025 to 31 May 2025."]
    assert [line.partition(":")[0] for line in roomy.digest.splitlines()[2:]] == [
        "- Friday 2 May",
        "- Friday 9 May, Work",
        "- Tuesday 20 May",
    ]


def test_it_says_when_not_all_fit(ada):
    for day in range(1, 13):
        chat(ada, f"2025-05-{day:02}T10:00:00Z", f"I walked to village number {day}. " * 9)
    found = gather(ada, "recap of may", 200)
    assert (found.is_partial, len(found.hits), sum(map(prompts.cost, found.hits)) <= 200) == (True, 5, True)
    assert "7 of them did not fit" in found.remark
    assert "7 of them did not fit" in found.digest


def test_a_part_of_the_day_is_in_the_users_zone(api_for):
    kim = api_for("kim", timezone="Asia/Tokyo")
    chat(kim, "2025-06-10T09:00:00+09:00", "I had toast.")
    chat(kim, "2025-06-10T20:00:00+09:00", "I saw a comet.")
    assert texts(gather(kim, "what did we discuss yesterday evening?")) == ["I saw a comet."]
    assert gather(kim, "what did I say on Sunday?").digest == "Nothing was said or saved on 8 June 2025."
    assert gather(kim, "what did we discuss?") is None


def test_the_last_chat_is_the_one_before_this(ada):
    for day, text in enumerate(["I had toast.", "I saw a comet.", "I am back."], 1):
        chat(ada, f"2025-06-0{day}T10:00:00Z", text)
    current = Conversation.objects.latest("updated_at").pk
    assert texts(gather(ada, "what did we talk about in our last chat?", current=current)) == ["I saw a comet."]


def test_a_models_summary_stands_for_a_conversation_only_if_all_of_it_is_in_the_period(ada):
    chat(ada, "2025-05-02T10:00:00Z", "I need a shed.", "Which size?", "A small one.")
    summary = ada.save("The user chose a small shed.")
    Memory.objects.filter(content=summary["content"]).update(type="summary", metadata={"method": "model"})
    Conversation.objects.update(summary=Memory.objects.get(type="summary"), summarized_to=3)
    assert texts(gather(ada, "what happened in May"))[0] == summary["content"]
    Memory.objects.filter(position=2).update(timestamp=NOW)
    assert texts(gather(ada, "what happened in May")) == ["I need a shed.", "Which size?"]
