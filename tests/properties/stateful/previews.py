"""Forgetting by each route: first the preview, which changes nothing, and then exactly what it showed."""

import html
import re
from urllib.parse import urlsplit

from tests.properties.stateful.ledger import TEAM
from tests.properties.stateful.people import Chat, name_of


class Effect:
    """Compares what both users can see with what they saw before."""

    def __init__(self, people):
        self.people, self.before = people, {user: people.sees(user) for user in people.apis}

    def memories(self, user=None, workspace=None):
        return {
            id
            for name, then in self.before.items()
            for id, memory in then.memories.items()
            if user in (None, name) and (workspace != TEAM or then.place(memory) == TEAM)
            if id not in self.people.sees(name).memories
        }

    def work(self, user):
        now = self.people.sees(user).work
        return {id: text for id, text in self.before[user].work.items() if now.get(id) != text}

    def revived(self, user):
        then, now = self.before[user].memories, self.people.sees(user).memories
        facts = {id for id in now.keys() & then.keys() if then[id]["role"] != "assistant"}
        return {id for id in facts if then[id]["superseded_by"] and not now[id]["superseded_by"]}

    def check_nothing(self):
        assert not (self.memories() or any(map(self.work, self.before))), "Something went before the user agreed."

    def check_equals(self, shown, user, workspace):
        went = self.memories(user, workspace)
        assert went == set(shown), f"The preview showed {sorted(shown)}, but {sorted(went)} went."


def over_rest(people, user, workspace, topic, agrees):
    named = {"workspace": name_of(user, workspace)} if user == "bob" else {}
    effect = Effect(people)
    preview = people.write(user, workspace, "/v1/forget", {"query": topic, **named})
    effect.check_nothing()
    if not agrees:
        return
    done = people.write(user, workspace, "/v1/forget", {"token": preview["token"]})
    effect.check_equals([each["id"] for each in preview["memories"] + preview["related"]], user, None)
    assert len(effect.memories()) == done["deleted"] == preview["count"] + preview["derived"], (preview, done)
    announced = {each["id"] for each in preview["effects"] if each["kind"] in _WORK_KINDS}
    changed = effect.work(user) | {id: effect.before[user].memories[id]["content"] for id in effect.revived(user)}
    assert announced == set(changed), f"The preview named {preview['effects']}, but {changed} changed."


_WORK_KINDS = ("plan_item", "thread", "thread_title", "current_again")


def in_chat(people, user, workspace, topic, agrees):
    chat, effect = Chat(user, workspace), Effect(people)
    preview = people.say(chat, f"Forget what I said about {topic}")
    effect.check_nothing()
    people.say(chat, "yes" if agrees else "no")
    if not agrees:
        return effect.check_nothing()
    assert set(preview["sources"]) <= effect.memories(), f"Not all of {preview['sources']} went."
    unshown = effect.memories(user, workspace) - set(preview["sources"])
    assert not unshown, f"The preview showed {preview['sources']}, but {unshown} went too."
    return None


def over_mcp(people, user, workspace, topic, agrees):
    """The model gets a link, where its person decides."""
    effect = Effect(people)
    waiting = people.call(user, workspace, "memory_forget", query=topic)
    assert waiting and waiting["outcome"] == "waiting", waiting
    effect.check_nothing()
    if not agrees:
        return
    browser = people.browser(user)
    with people.request(user, typed=topic) as shown:
        page = browser.get(urlsplit(waiting["url"]).path, follow=True)
        assert page.status_code == 200, (page.redirect_chain, page.text[-1500:])
        shown.append(page.text)
        ticked = re.findall(r'value="(\w+)" checked', page.text)
        form = {name: re.search(f'name="{name}" value="([^"]*)"', page.text)[1] for name in ("token", "listed")}
        assert browser.post("/memory/forget", form | {"ids": ticked}).status_code == 302
    went, text = effect.memories(user), html.unescape(page.text)
    assert {id for id in ticked if id.startswith("mem_")} <= went, f"Not all of {ticked} went."
    unshown = {id for id in went if effect.before[user].memories[id]["content"][:100] not in text}
    assert not unshown, f"The preview showed {ticked}, but {unshown} went too."


ROUTES = {"rest": over_rest, "chat": in_chat, "mcp": over_mcp}
