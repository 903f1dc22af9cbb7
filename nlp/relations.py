"""Reads who a person is to the writer, from the words around their name."""

import re
from collections.abc import Callable, Sequence

from nlp.english import STOP_WORDS
from nlp.people import FAMILY, ROLES

TITLES = frozenset("dr mr mrs ms miss prof".split())
# Words for several people, or for a relative of no exact kind.
VAGUE = frozenset(
    """
    sons daughters boy boys girl girls lad kid kids child children baby toddler twins teenager eldest oldest youngest
    parents sisters brothers sibling siblings grandparents grandchildren grandkids in-laws dogs cats friends neighbours
    neighbors
    """.split()
)
# One has many of these, so "my friend" need not be the one whose name is known.
MANY = frozenset("friend colleague neighbour client cousin aunt uncle niece nephew teacher intern tenant".split())
_SYNONYMS = {
    word: group.split()[0]
    for group in """
    mother mum mom mam mama mutter madre mère, father dad papa vater padre père, sister sis schwester hermana sœur,
    brother bro bruder hermano frère, wife wifey missus frau esposa femme, husband hubby mann esposo marido mari,
    son sohn hijo fils, daughter tochter hija fille, grandmother grandma granny gran nan nana, aunt auntie,
    grandfather grandpa grandad granddad, girlfriend gf, boyfriend bf, dog puppy, cat kitten, neighbour neighbor,
    friend mate buddy bestie, manager boss supervisor, colleague coworker co-worker teammate, doctor gp,
    roommate flatmate housemate, advisor adviser, landlord landlady, partner spouse
    """.split(",")
    for word in group.split()
}
_RELATIONS = FAMILY | ROLES
_OWN = frozenset("my our mein meine mi mon ma".split())
_LINKS = frozenset("is was s called named name names now still".split())
_SWITCHES = frozenset("new switched changed swapped moved different".split())
_TO_SUCCESSOR = frozenset(", : to it its s is now i im m we see seeing".split())
_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*|\d+|[,.;:!?()]")
_MAX_DESCRIPTION = 3  # words

IsName = Callable[[str], bool]


def tokens_of(text: str) -> list[str]:
    """Words and marks, as typed. A possessive "s" is a word of its own."""
    return _TOKEN.findall(re.sub(r"(?i)\b(dr|mrs?|ms|prof)\.", r"\1", text[:400]))


def relation_word(word: str) -> str:
    """Also for a possessive with no apostrophe, as in "mums birthday". Empty if it is none."""
    word = word.lower()
    return word if word in _RELATIONS else word[:-1] if word.endswith("s") and word[:-1] in _RELATIONS else ""


def same_relation(relation: str) -> str:
    """One spelling for "mum", "mom" and "mother"."""
    return " ".join(_SYNONYMS.get(word, word) for word in relation.lower().split())


def may_be_name(word: str) -> bool:
    return word[0].isalpha() and len(word) > 1 and word.lower() not in STOP_WORDS and not relation_word(word)


def name_after(tokens: Sequence[str], at: int, is_name: IsName) -> int | None:
    """Where the name is that follows the relation word at `at`: "my boss is anjali", "our dog, Biscuit"."""
    if (successor := _successor_after(tokens, at, is_name)) is not None:
        return successor
    place = at + 1
    while place < len(tokens) and (tokens[place].lower() in _LINKS or tokens[place] == ","):
        place += 1
    if place == len(tokens) or not may_be_name(word := tokens[place]):
        return None
    links = {each.lower() for each in tokens[at + 1 : place]}
    is_announced = bool(links & {"called", "named", "name"}) and links != {"called"}
    is_announced |= links == {"called"} and [each.lower() for each in tokens[max(at - 1, 0) : at]] in (["a"], ["an"])
    if is_announced or word.lower() in TITLES or (word.istitle() and not links):
        return place
    return place if links != {"called"} and is_name(word) else None


def _successor_after(tokens: Sequence[str], at: int, is_name: IsName) -> int | None:
    """Who has the role now: "switched dentists, its dr wong", "changed my vet to Amara"."""
    lower, place = [each.lower() for each in tokens], at + 1
    while place < len(tokens) and lower[place] in _TO_SUCCESSOR:
        place += 1
    if place == len(tokens) or relation_word(tokens[at]) not in ROLES or not may_be_name(tokens[place]):
        return None
    is_told = not _SWITCHES.isdisjoint(lower[max(at - 2, 0) : at])
    return place if is_told and (lower[place] in TITLES or is_name(tokens[place])) else None


def relation_at(tokens: Sequence[str], at: int, is_name: IsName) -> str:
    """The relation word at `at`, with whose it is if not the writer's: "Gareth's brother"."""
    relation, before = relation_word(tokens[at]), [each.lower() for each in tokens[max(at - 2, 0) : at]]
    owner = before[0] if before[1:] == ["s"] else before[-1][:-1] if before and before[-1].endswith("s") else ""
    if owner and (owner in _RELATIONS or (may_be_name(owner) and before[-1] not in STOP_WORDS - {"s"})):
        return f"{owner}'s {relation}" if owner in _RELATIONS else _owned(owner, relation, is_name)
    return relation


def _owned(owner: str, relation: str, is_name: IsName) -> str:
    return f"{owner.title()}'s {relation}" if is_name(owner) else relation


def is_own(tokens: Sequence[str], at: int) -> bool:
    """Whether the relation word at `at` is the writer's, as in "my old boss" or "mum rang"."""
    before = [each.lower() for each in tokens[max(at - 3, 0) : at]]
    return not _OWN.isdisjoint(before) or not {"a", "an", "his", "her", "their", "your"} & {*before[-2:]}


def description_after(tokens: Sequence[str], at: int, is_name: IsName, *, is_free: bool) -> str:
    """Who the name at `at` is said to be: "jo is my sister", "sarah next door", "tom the plumber".

    If it `is_free`, any words will do, as in "marcus from run club".
    """
    first = at + 1
    while first < len(tokens) and tokens[first].lower() in (",", "(", "is", "s"):
        first += 1
    opener, *rest = [each.lower() for each in tokens[first : first + 6]] or [""]
    if [opener, *rest[:1]] == ["next", "door"] or (opener == "from" and rest[:2] == ["next", "door"]):
        return "neighbour"
    if (opener in ("from", "at") and rest[:1] == ["work"]) or (opener == "on" and rest[:2] == ["my", "team"]):
        return "colleague"
    if opener not in _OWN and opener not in ("the", "from"):
        return ""
    said: list[str] = []
    for word in rest[1:] if rest[:1] == ["the"] else rest:
        if word in STOP_WORDS - {"s"} or not word[0].isalpha() or len(said) == _MAX_DESCRIPTION:
            break
        said.append(word)
    if opener != "from" and (known := [n for n, word in enumerate(said) if word in _RELATIONS]):
        return relation_at(tokens, first + 1 + known[-1] + (rest[:1] == ["the"]), is_name)
    while len(said) > 1 and said[-1].endswith(("s", "ed")):  # the sentence's verb
        said.pop()
    return " ".join(["from", *said] if opener == "from" else said) if is_free and said else ""
