"""Finds the person that a clause is about."""

import re

from nlp.english import IRREGULAR, MONTHS, STOP_WORDS, WEEKDAYS

HOUSEHOLD = frozenset(
    """
    wife wifey missus husband hubby partner spouse fiance fiancee fiancé fiancée girlfriend boyfriend gf bf son sons
    daughter daughters boy boys girl girls lad kid kids child children baby toddler twins teenager eldest youngest
    """.split()
)
FAMILY = HOUSEHOLD | frozenset(
    """
    ex mother mum mom mam mama father dad papa parents sister sisters sis brother brothers bro sibling siblings
    grandma grandmother granny gran nan nana grandpa grandad granddad grandfather grandparents grandson granddaughter
    grandchildren grandkids aunt auntie uncle niece nephew cousin stepson stepdaughter stepmum stepmom stepdad
    stepmother stepfather godson goddaughter in-laws mother-in-law father-in-law sister-in-law brother-in-law
    son-in-law daughter-in-law dog dogs puppy cat cats kitten rabbit hamster parrot horse tortoise
    frau mann sohn tochter mutter vater schwester bruder esposa esposo marido hijo hija madre padre hermana hermano
    femme mari fils fille mère père sœur frère
    """.split()
)
ROLES = frozenset(
    """
    friend friends mate buddy bestie neighbour neighbor neighbours neighbors roommate flatmate housemate lodger boss
    manager supervisor colleague coworker co-worker teammate mentor advisor adviser assistant intern client landlord
    landlady tenant doctor gp dentist therapist counsellor physio vet midwife pharmacist optician surgeon consultant
    cardiologist teacher tutor professor instructor coach trainer plumber electrician builder mechanic cleaner gardener
    accountant lawyer solicitor agent barber hairdresser babysitter nanny childminder editor
    """.split()
)
_PEOPLE = FAMILY | ROLES
_TITLES = frozenset("dr mr mrs ms miss prof".split())
_OWNERS = frozenset("my our mein meine mi mon ma".split())
_NAMING = frozenset("is s was called named name now".split())
_OPENERS = frozenset(
    "oh ok okay so and but also well btw fyi now then actually anyway today yesterday apparently remember that".split()
)
# What a person does, and a thing does not.
_ACTS = frozenset(
    """
    said says told tells thinks wants wanted likes loves hates prefers lives moved married graduated retired rang texted
    asked bought gave lent borrowed visited won joined quit met eats drinks plays studies teaches owes recommended
    """.split()
)
_NO_NAME = (
    STOP_WORDS
    | _PEOPLE
    | _ACTS
    | _OPENERS
    | {*IRREGULAR, *IRREGULAR.values(), *MONTHS, *WEEKDAYS} - {"april", "june"}
    | set(
        """
        always never still already really recently finally usually often sometimes even almost nearly last next new old
        tomorrow tonight back turn live work like love hate need want use wont hasnt havent couldnt hes shes theyre one
        two three four five everyone someone nobody people big little best good great sick ill allergic vegan vegetarian
        pregnant diabetic away home due name birthday put let set cut hurt hit read lol please house car theyve quite
        """.split()
    )
)
_TOKEN = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*|\d+")


def subject_of(clause: str, *, describes_someone: bool, previous: str = "") -> str:
    """A relation word, a name or both, in lower case: "sister jo". Empty for the writer.

    If the clause `describes_someone`, that person may stand anywhere in it: "I have a sister called Jo".
    """
    tokens = _TOKEN.findall(re.sub(r"(?i)n['’]t\b", "nt", clause[:300]))
    while tokens and tokens[0].lower() in _OPENERS:
        del tokens[0]
    words = [token.lower() for token in tokens]
    if len(words) < 2 or re.search(r"(?i)\bs?he/", clause):  # pronouns, as in "she/her"
        return ""
    if words[0] in ("he", "she", "hes", "shes", "his", "her"):
        return previous or ("he" if words[0] in ("he", "hes", "his") else "she")
    if re.search(r"^(?:\w+ ){1,3}and (?:i|me)\b", " ".join(words)) and not describes_someone:
        return ""
    place = next((n for n, word in enumerate(words) if word in _PEOPLE or word.removesuffix("s") in _PEOPLE), None)
    is_named = words[0] not in _NO_NAME and words[0] not in _OWNERS and not words[0].isdigit()
    if is_named and describes_someone and words[1] in ("from", "at", "next", "has"):  # "Al from work has two cats"
        return words[0]
    if place is not None and (describes_someone or place == 0 or (words[0] in _OWNERS and place <= 2)):
        relation = words[place] if words[place] in _PEOPLE else words[place][:-1]
        leads = is_named and place > 1 and words[1] in ("is", "s", "my", "our", "the", "was")
        after = words[place + 1 : place + 3]
        owns = (relation != words[place] or after[:1] == ["s"]) and "name" not in after  # "mum's birthday"
        is_called = bool({"called", "named"} & {*after})
        name = words[0] if leads else "" if owns and not is_called else _name_after(tokens[place + 1 :])
        return f"{relation} {name}".strip()
    if words[0] in _TITLES:
        return " ".join(words[:2])
    if is_named and (words[1] in _ACTS or (describes_someone and not words[0].endswith(("ing", "ed")))):
        return words[0]
    if describes_someone:
        return next((token.lower() for token in tokens[1:] if token.istitle() and token.lower() not in _NO_NAME), "")
    return ""


def relation_in(clause: str) -> str:
    """The first person named as "my ...", whom a later "he" or "she" may mean."""
    found = re.finditer(r"(?i)\b(?:my|our) ", clause)
    return next(filter(None, (subject_of(clause[each.start() :], describes_someone=False) for each in found)), "")


def _name_after(tokens: list[str]) -> str:
    """In lower case, only a word right after the relation, or after "called", is taken for a name."""
    skipped = []
    while tokens and tokens[0].lower() in _NAMING:
        skipped.append(tokens.pop(0).lower())
    if not tokens or (word := tokens[0].lower()) in _NO_NAME or word.isdigit():
        return ""
    if word in _TITLES:
        return " ".join(tokens[:2]).lower()
    if tokens[0].istitle() or {"called", "named", "name"} & {*skipped}:
        return word
    is_verb = word.endswith(("ed", "ing", "ly", "s")) and tokens[1:2] not in (["is"], ["has"], ["and"], ["lives"])
    return "" if skipped or is_verb else word
