"""The chat page loses neither a message nor a reply when something breaks."""

import json
from contextlib import ExitStack

from playwright.sync_api import expect

from core.overload import SHARE
from tests.chat.test_websocket import send, socket, until
from tests.scripted_model import streamed

pytest_plugins = ["tests.pages"]

POEM = "Write a short poem about rain."
FIRST, REST = "Rain on the roof, ", "then quiet."


def begin(chat):
    gate = chat.hold(FIRST, REST)
    expect(chat.open().start(POEM)).to_contain_text(FIRST.strip())
    return gate


def test_a_socket_that_drops_in_mid_stream_is_picked_up_again(chat):
    gate, asked = begin(chat), len(chat.model.requests)
    chat.page.context.set_offline(True)
    chat.page.evaluate("sockets.at(-1).close()")
    expect(chat.replies).to_contain_text("Reconnecting")
    chat.page.context.set_offline(False)
    expect(chat.replies.locator(".progress")).to_have_text("Writing")
    gate.set()
    expect(chat.finished(chat.replies).locator(".prose")).to_have_text(FIRST + REST)
    assert len(chat.model.requests) == asked


def test_a_reply_goes_on_through_a_reload_and_a_visit_to_another_chat(chat):
    gate = begin(chat)
    chat.page.reload()
    expect(chat.button("Stop")).to_be_visible()
    chat.page.get_by_role("link", name="New chat").click()
    expect(chat.ask("How many notes do I have?").locator(".badge")).to_have_text("Level 1 · SQL")
    chat.listed.filter(has_text="poem").click()
    expect(chat.replies.locator(".prose")).to_have_text(FIRST)
    gate.set()
    expect(chat.finished(chat.replies).locator(".prose")).to_have_text(FIRST + REST)


def test_another_tab_watches_the_reply_finish(chat):
    gate = begin(chat)
    other = chat.page.context.new_page()
    other.goto(chat.page.url)
    expect(other.locator("#hint")).to_have_text("A reply is still being written.")
    gate.set()
    expect(other.locator(".reply[aria-busy=false] .prose")).to_have_text(FIRST + REST)


def test_a_model_that_fails_in_mid_stream_leaves_its_part_and_can_be_tried_again(chat):
    chat.model.says(streamed(FIRST, broken=True), "A whole poem.")
    reply = chat.open().ask(POEM)
    expect(reply.locator(".prose")).to_have_text(FIRST)
    expect(reply.locator(".error")).to_contain_text("model")
    chat.button("Regenerate").click()
    expect(chat.replies.locator(".prose")).to_have_text(["A whole poem."])


def test_what_could_not_be_sent_stays_in_the_box_even_after_a_reload(chat):
    problem = chat.open().page.locator("#problem")
    chat.page.context.set_offline(True)
    chat.start(POEM)
    expect(problem).to_contain_text("cannot be reached")
    expect(chat.said).to_have_count(0)
    chat.page.context.set_offline(False)
    chat.page.reload()
    expect(chat.box).to_have_value(POEM)
    chat.page.context.clear_cookies()
    chat.button("Send").click()
    expect(problem).to_contain_text("logged out")
    expect(chat.box).to_have_value(POEM)


def test_a_refused_edit_leaves_the_conversation_and_the_edited_text(chat):
    stored = chat.store("Weather", "Is it wet?", "Very.")
    chat.open(f"/c/{stored['id']}").button("Edit").click()
    chat.page.get_by_label("Edit the message").fill("Is it dry?")
    assert chat.page.request.delete(
        f"/v1/conversations/{stored['id']}", headers={"Authorization": f"Bearer {chat.key}"}
    ).ok
    chat.button("Save and send").click()
    expect(chat.page.locator("#problem")).to_contain_text("no such conversation")
    expect(chat.page.get_by_label("Edit the message")).to_have_value("Is it dry?")
    expect(chat.replies).to_contain_text("Very.")


def test_a_message_that_never_arrived_comes_back_to_the_box(chat):
    def lose_messages(socket):
        server = socket.connect_to_server()
        socket.on_message(lambda text: server.close() if json.loads(text)["type"] == "message" else server.send(text))

    chat.page.route_web_socket("**/ws/chat", lose_messages)
    stored = chat.store("Weather", "Is it wet?", "Very.")
    chat.open(f"/c/{stored['id']}").start(POEM)
    expect(chat.page.locator("#problem")).to_contain_text("Send it again")
    expect(chat.box).to_have_value(POEM)
    expect(chat.said).to_have_text(["Is it wet?"])


def test_a_page_whose_request_is_refused_says_so_and_tries_again(chat):
    chat.store("Tea", "Oolong is good.")
    refusal = {"status": 429, "headers": {"Retry-After": "1"}, "json": {"error": {"code": "too_many_requests"}}}
    chat.page.route("**/api/v1/chats*", lambda route: route.fulfill(**refusal), times=1)
    chat.page.goto("/")
    notice = chat.page.get_by_text("too many requests under way. Trying again")
    expect(notice).to_be_visible()
    expect(chat.listed).to_have_text(["Tea"])
    expect(notice).to_be_hidden()


def test_a_message_past_the_share_is_kept_and_sent_again(chat):
    gate, sockets = chat.hold(FIRST, REST), []
    with ExitStack() as stack:
        for _ in range(SHARE):
            sockets.append(stack.enter_context(socket(chat.site, {"Authorization": f"Bearer {chat.key}"})))
            send(sockets[-1], message="Tell me a story.", private=True)
        for each in sockets:
            until(each, "route")
        expect(chat.open().start(POEM)).to_contain_text("too many requests under way. Trying again")
        chat.page.reload()
        expect(chat.box).to_have_value(POEM)
        chat.button("Send").click()
        expect(chat.replies).to_contain_text("Trying again")
        gate.set()
        expect(chat.finished(chat.replies).locator(".prose")).to_have_text(FIRST + REST)
    assert [each["content"] for each in chat.transcript()["messages"]] == [POEM, FIRST + REST]
