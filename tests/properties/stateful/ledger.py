"""What the test expects: each fact that was told, who may read it, and whether it was forgotten.

A fact holds a canary word of its own. A place is a workspace, as `owner/name`, or a user's name for their plan.
"""

import re
from dataclasses import dataclass, field
from itertools import product

TEAM = "ada/team"
SUBJECTS = """
    dog kayak sister tractor violin bakery telescope cactus podcast robot caravan parrot novel dentist sculpture drone
    quilt orchard motorbike choir aquarium printer beehive tent sourdough gym pony lawyer sword camera garage puppet
    bonsai yacht startup snowman kite piano tortoise cottage perfume helmet comet blog wizard barber teapot glacier
    spreadsheet trophy lighthouse scarf volcano museum cocktail hammock submarine chessboard festival windmill
""".split()
_STARTS, _ENDS = "brind quav zolt thrum skarv plov gwend vrask".split(), "olk ux imbo arth enzo uld ykt orf".split()
WORDS = [start + end for end, start in product(_ENDS, _STARTS)]
_CANARY = re.compile("|".join(WORDS), re.IGNORECASE)


def words_in(anything):
    return {word.lower() for word in _CANARY.findall(str(anything))}


@dataclass
class Fact:
    word: str
    subject: str
    kind: str  # message, note, page, thread or plan
    teller: str
    workspace: str
    id: str | None = None  # of the note or page, if it can be edited
    chat: str | None = None
    is_replaced: bool = False

    @property
    def text(self):
        return f"My {self.subject} is called {self.word.title()}."

    @property
    def owner(self):
        return self.workspace.partition("/")[0]


@dataclass
class Ledger:
    facts: list = field(default_factory=list)
    forgotten: set = field(default_factory=set)
    places: dict = field(default_factory=dict)  # where each word may rightly be
    access: str | None = None  # Bob's, to the team's workspace

    def new_fact(self, kind, teller, workspace, subject=None):
        """It counts only once it is acknowledged."""
        number = len(self.places)
        self.places[WORDS[number]] = set()
        return Fact(WORDS[number], subject or SUBJECTS[number], kind, teller, workspace)

    def acknowledge(self, fact):
        self.facts.append(fact)
        self.places[fact.word] |= {fact.workspace, fact.teller} if fact.kind == "plan" else {fact.workspace}

    def repeated(self, words, workspace):
        for word in words:
            self.places[word].add(workspace)

    def forget(self, facts):
        self.forgotten |= {fact.word for fact in facts}
        self.facts = [fact for fact in self.facts if fact.word not in self.forgotten]

    def may_write(self, user, workspace):
        return workspace.startswith(user) or self.access == "write"

    def readable(self, user):
        return {user, f"{user}/default", *([TEAM] if user == "ada" or self.access else [])}

    def words_at(self, places):
        return {word for word, found in self.places.items() if found & places} - self.forgotten

    def allowed(self, user, workspace=None, profile=()):
        """The words that a request may see. One in the team's workspace names it, and is stored there."""
        if workspace != TEAM:
            return self.words_at(self.readable(user))
        if self.access:
            return self.words_at({TEAM})
        return self.words_at({TEAM, user}) | set(profile) if user == "ada" else set()
