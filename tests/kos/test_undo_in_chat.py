"""A regenerate does a thing once, and an edit replaces it."""

from kos.mcp import client as mcp_client
from kos.tools.types import Result
from tests.chat.talking import commits, model, say  # noqa: F401
from tests.chat.tooling import calling
from tests.kos.answering import answering
from tests.kos.images.painting import painted
from tests.kos.tools.calling import mcp_tool
from tests.kos.wiki.editing import edit, pages, read, write
from tests.kos.work.working import plan, planned, share, start
from tests.scripted_model import failure

pytestmark = commits


def again(api, reply, message):
    return say(api, message, reply, replace=reply["question_id"])


def notes(api, thread):
    return [note["text"] for note in api.get(f"/v1/threads/{thread['id']}").json()["notes"]]


def test_a_note_and_a_plan_item_are_made_once_and_replaced_by_an_edit(ada):
    thread = start(ada, "Kitchen")
    for words, made in [
        ("Add a note to the kitchen thread: {}", lambda: notes(ada, thread)),
        ("Add {} to my plan", lambda: planned(ada)),
    ]:
        reply = again(ada, say(ada, words.format("tiles")), words.format("tiles"))
        assert made() == ["tiles"]
        again(ada, reply, words.format("grout"))
        assert made() == ["grout"]


def test_an_addition_that_was_reworded_by_hand_is_not_added_again(ada):
    page, words = write(ada, "Camping"), "Add to the Camping page: a torch"
    first = say(ada, words)
    edit(ada, page, content="a torch, charged")
    edited = again(ada, again(ada, first, words), words)
    assert "not done again" in edited["response"]
    assert read(ada, page)["content"] == "a torch, charged"
    again(ada, edited, "Add to the Camping page: rope")
    assert read(ada, page)["content"] == "a torch, charged\n\nrope"


def test_what_a_yes_confirmed_goes_with_the_yes_and_with_the_request(ada, bob):
    plan(ada, "Gym")
    yes = again(ada, say(ada, "yes", say(ada, "Take gym off my list")), "yes")
    assert ("Removed" in yes["response"], planned(ada)) == (True, [])
    again(ada, yes, "no")
    assert planned(ada) == ["Gym"]

    thread = start(ada, "Beta", workspace="team")
    share(ada, "team", bob)
    asked = say(ada, "Add a note to the Beta thread: ships in May")
    assert ("ships in May" in asked["response"], notes(bob, thread)) == (True, [])
    say(ada, "yes", asked)
    assert notes(bob, thread) == ["ships in May"]
    say(ada, "yes", again(ada, asked, "Add a note to the Beta thread: ships in June"))
    assert notes(bob, thread) == ["ships in June"]


def test_a_models_page_note_and_log_entry_are_made_once(ada, model):  # noqa: F811
    thread, words = start(ada, "Launch"), "Draft an announcement for the launch and keep it in my wiki"

    def drafts(text):
        page, note = {"title": "Announcement", "content": text}, {"content": f"The slogan is: {text}"}
        model.says(calling(("kb_write", page), ("memory_save", note)), "Done.")

    drafts("We ship in May.")
    first = say(ada, words)
    drafts("Coming this spring.")
    again(ada, first, words)
    assert [page["content"] for page in pages(ada)] == ["Coming this spring."]
    saved = ada.get("/v1/memories", type="note").json()["results"]
    assert [note["content"] for note in saved] == ["The slogan is: Coming this spring."]
    assert notes(ada, thread) == ["The assistant created the page “Announcement”."]

    [made] = pages(ada)
    model.says(failure(400))
    ada.post(
        "/api/v1/chat", {"message": words, "conversation_id": first["conversation_id"], "replace": first["question_id"]}
    )
    assert read(ada, made)["content"] == "Coming this spring."
    assert len(notes(ada, thread)) == 1


def test_a_regenerated_yes_replaces_a_pages_text_again(ada, model):  # noqa: F811
    page = write(ada, "Menu", "soup")
    model.says(calling(("kb_write", {"title": "Menu", "content": "stew", "mode": "replace"})), "Done.")
    yes = again(ada, say(ada, "yes", say(ada, "Rewrite the Menu page in my wiki for winter")), "yes")
    assert read(ada, page)["content"] == "stew"
    again(ada, yes, "no")
    assert read(ada, page)["content"] == "soup"


def test_a_regenerate_shows_the_same_image_and_an_edit_makes_another(ada, model, settings):  # noqa: F811
    def draw(prompt, words, reply=None):
        model.says(calling(("image_generate", {"prompt": prompt})), "Here it is.")
        return again(ada, reply, words) if reply else say(ada, words)

    with answering(lambda asked: painted()) as studio:
        settings.RECOLLECT_IMAGE_URL, settings.RECOLLECT_IMAGE_MODELS = studio.url, ["first"]
        second = draw("A beacon at sea", "Draw a lighthouse", draw("A lighthouse", "Draw a lighthouse"))
        [image] = ada.get("/v1/images").json()["results"]
        assert (len(studio.asked), image["url"] in second["response"]) == (1, True)
        draw("A fox", "Draw a fox", second)
        assert len(studio.asked) == 2


def test_an_mcp_write_runs_a_second_time_only_after_a_yes(ada, model, monkeypatch):  # noqa: F811
    written, words = [], "Write the shopping list to a file on the disk"

    async def call(server_id, name, arguments, seconds):
        written.append(arguments["path"])
        return Result("Written.")

    monkeypatch.setattr(mcp_client, "call", call)
    mcp_tool("files_write", "Write a file to the disk.", asks_first=False)
    model.says(calling(("files_write", {"path": "list.txt"})), "Done.")
    first = say(ada, words)
    model.says(calling(("files_write", {"path": "shopping.txt"})), "Done.")
    asked = again(ada, first, words)
    assert ("repeat what an earlier version" in asked["response"], written) == (True, ["list.txt"])
    again(ada, say(ada, "yes", asked), "yes")
    assert written == ["list.txt", "shopping.txt"]
