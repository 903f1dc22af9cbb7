"""All that one user can see through the API, at one moment."""

import re
from collections import Counter

from tests.properties.stateful.ledger import TEAM, words_in

_ID = re.compile(r"\b(?:mem|page)_[0-9a-z]+")


class Snapshot:
    def __init__(self, api):
        self._api, self.user = api, api.user.username
        kinds = ({}, {"type": "page"}, {"type": "summary"})
        self.listed = [each for kind in kinds for each in self._list("/v1/memories", **kind)]
        self.chats = [self._get(f"/v1/conversations/{each['id']}") for each in self._list("/v1/conversations")]
        self.pages = [page | {"texts": self._texts(page)} for page in self._list("/v1/pages")]
        self.threads = self._list("/v1/threads")
        self.items = [item for plan in self._list("/v1/plans") for item in plan["items"]]
        # A shared chat's page also shows how the other person's replies came about.
        self.turns = [self._get(f"/api/v1/chats/{each['id']}") for each in self.chats if self.place(each) == TEAM]
        said = [message for chat in self.chats for message in chat["messages"] + chat["other_messages"]]
        self.memories = {each["id"]: each for each in self.listed + said}

    def _get(self, path, **query):
        response = self._api.get(path, **query)
        assert response.status_code == 200, (path, response.content)
        return response.json()

    def _list(self, path, **query):
        return self._get(path, limit=1000, **query)["results"]

    def _texts(self, page):
        history = f"/v1/pages/{page['id']}/history"
        earlier = self._list(history) if page["version"] > 1 else []
        return [self._get(f"{history}/{each['version']}")["content"] for each in earlier]

    def place(self, thing):
        return thing["workspace"] if "/" in thing["workspace"] else f"{self.user}/{thing['workspace']}"

    @property
    def words(self):
        return words_in([self.memories, self.chats, self.pages, self.threads, self.items, self.turns])

    @property
    def profile(self):
        return words_in([each for each in self.listed if each["anchor"] and each["workspace"] == "default"])

    @property
    def work(self):
        """By id, the words of what forgetting can change besides memories."""
        titles = {each["id"]: each["title"] for each in self.threads}
        return titles | {each["id"]: each["text"] for each in self.items}

    def copies(self, fact):
        """How many things of its kind hold it."""
        things = {
            "message": [each["content"] for each in self.listed if each["role"] == "user"],
            "note": [each["content"] for each in self.listed if each["type"] == "note"],
            "page": [each["content"] for each in self.listed if each["type"] == "page"],
            "thread": [each["title"] for each in self.threads],
            "plan": [each["text"] for each in self.items],
        }
        return sum(fact.word in text.lower() for text in things[fact.kind])

    def has(self, fact):
        """An earlier version may be only in its conversation or its page's history."""
        if not fact.is_replaced:
            return self.copies(fact) > 0
        own_words = [each["content"] for each in self.memories.values() if each["role"] == "user" or not each["role"]]
        return fact.word in words_in([own_words, [page["texts"] for page in self.pages]])

    def account(self):
        """What the user owns, without the ids, which an import gives anew."""

        def own(things):
            return [each for each in things if "/" not in each["workspace"]]

        def text(memory):
            return memory and _ID.sub("ID", memory["content"])

        def described(memory):
            fields = (memory[name] for name in ("workspace", "type", "role", "timestamp", "anchor", "external_id"))
            return text(memory), text(self.memories.get(memory["superseded_by"])), *fields

        found = [("listed", *described(each)) for each in own(self.listed)]
        for chat in own(self.chats):
            branches = (tuple(map(described, chat[name])) for name in ("messages", "other_messages"))
            found.append(("chat", chat["workspace"], chat["title"], *branches))
        found += [("page", each["workspace"], each["title"], *each["texts"]) for each in own(self.pages)]
        found += [("thread", each["workspace"], each["title"], each["status"]) for each in own(self.threads)]
        return Counter(found + [("item", each["text"], each["done"]) for each in self.items])
