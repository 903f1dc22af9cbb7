"""Splits what a writer says for themself into clauses, each of which can be understood alone."""

import re
from collections.abc import Iterator

from nlp.amounts import find_amount, is_money
from nlp.english import STOP_WORDS
from nlp.question_words import spelled_out
from nlp.sentences import HIDDEN, own_sentences

Span = tuple[int, int]

_MIN_WORDS = 3
_MAX_AFTERTHOUGHT = 7  # words
_MAX_FRAGMENT = 10  # words
_MAX_GAP = 12  # characters between clauses that are joined again
_FILLERS = r"(?:(?:oh|ok|okay|so|and|but|also|well|hey|hi|btw|now|then|actually|anyway|please|pls|just)\b[ ,!]*){0,3}"
_JOINT = re.compile(
    r"(?P<mark> ?(?:[,;]+|\.{2,}) +| [-–—] |—)?(?(mark)| +)"
    r"(?P<word>(?:especially (?:since|after|as)|and|but|so|plus|because|bc|cos|since|then"
    r"|und|aber|y|pero|et|mais) +)?"
)
_SUBJECT = re.compile(
    rf"{_FILLERS}(?:i|im|ive|we|weve|ich|je|yo|(?:my|our|mein\w?|mi|mon|ma)(?= )"
    r"|(?:the (?:\w+ )?)?(?!(?:it|he|she|they|that|this|there|which|who|and|but)\b)\w+ (?:is|has))\b"
)
_SAME_SUBJECT = re.compile(r"(?:am|live|work|study|drive|have (?:an?|two|three|no|\d)|allergic)\b")
_GREETING = re.compile(r"(?:(?:hi|hello|hey)\W+(?:i'?m|i am)|my name is) \w+")
_RUN_ON = re.compile(
    r"(?:i'?m|i am|i'?ve|i (?:have|live|work|hate|love|prefer|can'?t|don'?t)|my (?:\w+ ){1,2}(?:is|has))\b"
)
_REQUEST = re.compile(
    rf"{_FILLERS}(?:(?:what|how|why|where|which|who)(?:'?s)?(?! (?:a|an|was|i|we)\b)"
    r"|when(?:'?s| (?:is|do|does|should))"
    r"|(?:can|could|would|will|should|shd|do|does|did|is|are) (?:you|u|i|we|it|that|there|they)"
    r"|any|need|give me|tell me|help|suggest|recommend|explain|write|draft|find me|show me|make (?:this|it|me))\b"
)
_REACTION = re.compile(
    rf"{_FILLERS}(?:(?:yes|yeah|wow),? )?(?:that'?s|that (?:is|makes|sounds)|it \w* ?makes|thanks)\b"
)
_RELATIVE = re.compile(r"(?:which|who|where)\b(?! (?:\w+ )?(?:should|can|could|do|would) (?:i|you|we)\b)")
_INTRODUCTION = re.compile(
    rf"{_FILLERS}(?:if|when|whenever|since|as|because|although|though|while|after|before|once|unless|until|given"
    r"|for|in|on|at|by|from|with|during|to be|last|next|this (?:morning|week\w*|year)|every|these days|earlier"
    r"|speaking|talking)\b"
)
_CONDITION = re.compile(r"\b(?:if|whenever|when i|unless|suppose|saying|says|said|thinks?|wish|whether)\b")
_POINTS_BACK = re.compile(r"\b(?:it|it'?s|them|they|him|there|those)\b|\b(?:that|one|her|too|either)\W*$")
_VERB = re.compile(
    r"\b(?:i|im|ive|we|is|are|was|were|has|have|had|\w+'s|\w{2,}ed|ich|ist|je|est|es|soy|me)\b(?! and\b)"
)
_DEFINITE = re.compile(r"\b(?:the|that|this|every|all|only)(?: \S+){1,2}$")  # "the book I'm reading"
_OPENS_CLAUSE = frozenset(
    """
    think thought know knew guess hope mean sure glad sorry say said says tell told like realise realised realize feel
    reckon means remember forget note since though although unless whether cause cos bc maybe today yesterday something
    anything everything time lately sometimes usually honestly actually recently currently personally
    """.split()
)
_PRICED = re.compile(r"(?:[^\W\d]+ ){1,3}[$£€]?\d+(?:[.,]\d\d)?")
_ITEM = re.compile(r"[^,;]*?(?=[,;] | and | plus | then |$)")
_MINE = re.compile(r"\b(?:i|im|ive|my)\b(?! want you)")
# To what? The clause beside it says.
_BARE = re.compile(r"(?:i'?m|i am|i have an?) (?:\w+ )?(?:allergic|allergy)(?: to (?:it|them|that|those))?\W*")
_DETAIL = re.compile(r"(?:(?:up|down|over|back) )?(?:in|at|to|as|near|an?|called|named)\b|\d+[a-z]? [a-z]")
_QUESTION = re.compile(
    rf"{_FILLERS}(?:can|could|would|will|should|do|does|did|is|are|was|has|(?:what|how|why|where|who)(?:'?s)?) (?:i )?"
)
_WORD = re.compile(r"[^\W\d]{2}")


def is_request(clause: str) -> bool:
    return clause.endswith("?") or bool(_REQUEST.match(spelled_out(clause).lower()))


def is_bare_question(clause: str) -> bool:
    """Whether it opens as a question and says nothing of the speaker. So does "did the ironing", which tells."""
    opening = _QUESTION.match(lower := spelled_out(clause).lower())
    return bool(opening and not re.search(r"\b(?:i|im|ive|my|our|like me)\b", lower[opening.end() :]))


def own_clauses(text: str) -> list[Span]:
    found: list[Span] = []
    is_open = is_unfinished = False  # whether the clause before takes an afterthought, and whether it needs one
    for sentence in own_sentences(text):
        is_role = sentence.scripted and not _MINE.search(sentence.masked)
        if is_role or not any(character.isalnum() for character in sentence.masked):
            is_open = is_unfinished = False
            continue
        for first, last in _split(sentence.masked):
            clause, start, end = sentence.masked[first:last], sentence.start + first, sentence.start + last
            is_near = bool(found) and start - found[-1][1] <= _MAX_GAP and "\n" not in text[found[-1][1] : start]
            is_bare, asks = bool(_BARE.fullmatch(clause)), is_request(clause)
            follows = is_near and is_open and not first
            adds = follows and (_is_afterthought(clause) or _completes(text[slice(*found[-1])].lower(), clause))
            continues = not asks and (is_unfinished or adds)
            if is_joined := is_near and (is_bare or continues):
                start = found.pop()[0]
            found.append((start, end))
            is_open, is_unfinished = not (asks or is_joined), is_bare and not is_joined
    return found


def _is_afterthought(sentence: str) -> bool:
    """As in "I saw Alien. Loved it.", where the second sentence means nothing alone."""
    words = sentence.split()
    is_plain = HIDDEN not in sentence and not any(character.isdigit() for character in sentence)
    return is_plain and len(words) <= _MAX_AFTERTHOUGHT and bool(re.search(r"\b(?:it|them)\W*$|^it was\b", sentence))


def _completes(news: str, fragment: str) -> bool:
    """As in "Got the job! Porter at the Royal", where the value of the news is in a fragment with no verb."""
    if not 2 <= len(news.split()) <= _MAX_AFTERTHOUGHT or len(fragment.split()) > _MAX_FRAGMENT:
        return False
    if HIDDEN in fragment or _VERB.search(fragment) or _REACTION.match(news) or is_bare_question(fragment):
        return False
    if (amount := find_amount(fragment)) and (is_money(amount.unit) or find_amount(news)):  # an entry of its own
        return False
    return news.endswith("!") or bool(_DETAIL.match(fragment))


def _split(sentence: str) -> Iterator[Span]:
    start = len(sentence) - len(sentence.lstrip("-*• "))
    for joint in _JOINT.finditer(sentence, start):
        left, right = sentence[start : joint.start()], sentence[joint.end() :]
        if _parts_amounts(left, joint, right) or (" " in right and _parts_clauses(left, joint, right)):
            yield start, start + len(left.rstrip())
            start = joint.end()
    if (end := len(sentence.rstrip(" ,;"))) > start:
        yield start, end


def _parts_amounts(left: str, joint: re.Match[str], right: str) -> bool:
    """Whether each side has an amount of its own, as in "coffee 3.20, lunch 8.50"."""
    if not (joint["mark"] or joint["word"]):
        item = _PRICED.match(right)
        is_list = item and _PRICED.fullmatch(left) and right.split()[0] not in STOP_WORDS
        return bool(item and is_list and all((a := find_amount(each)) and is_money(a.unit) for each in (left, item[0])))
    item = _ITEM.match(right)
    if not (item and _WORD.search(left) and _WORD.search(item[0])) or re.search(r"\bbetween\b", left):
        return False
    if re.match(r"(?:no|not|sorry|wait|actually|oops|i mean|make that|up from|down from|was|which)\b", right):
        return False
    before, after = find_amount(left), find_amount(item[0])
    if not (before and after):
        return False
    if is_money(before.unit) or is_money(after.unit):
        return all(is_money(each.unit) or not each.unit for each in (before, after)) or len(item[0].split()) > 2
    return before.unit == after.unit and bool(before.unit or (_PRICED.fullmatch(left) and _PRICED.fullmatch(item[0])))


def _parts_clauses(left: str, joint: re.Match[str], right: str) -> bool:
    words, link = left.split(), (joint["word"] or "").strip()
    if len(words) < 2 or words[-1] in ("and", "but", "so"):
        return False
    asks, is_short = bool(_REQUEST.match(left)), len(words) < _MIN_WORDS
    if not (joint["mark"] or link):
        return _runs_on(left, right, asks)
    if _REQUEST.match(right) and not _RELATIVE.match(right):
        return not (asks or _CONDITION.search(left)) and (not is_short or bool(_VERB.search(left)))
    if _CONDITION.search(left) and not joint["mark"]:
        return False
    if asks:
        return bool(_SUBJECT.match(right)) and not is_short and "," not in words[-1]
    is_reason = link.endswith(("so", "because", "bc", "cos", "since", "after", "as"))
    if (is_reason and not _REACTION.match(left)) or (_INTRODUCTION.match(left) and "," not in left):
        return False
    own = _ITEM.match(right)
    if not own or _POINTS_BACK.search(own[0]) or len(own[0].split()) < 2:
        return False
    if _GREETING.fullmatch(left) and not link and len(own[0].split()) > _MIN_WORDS:
        return not right.startswith(("a ", "an ", "the "))
    if _SAME_SUBJECT.match(right):
        return bool(re.match(rf"{_FILLERS}(?:i|im)\b", left)) and " to " not in left[-25:]
    if not _SUBJECT.match(right) or not _VERB.search(own[0]):  # "I went with my mum and my dad"
        return False
    if link == "and" and not joint["mark"] and re.search(r"\b(?:my|our) \w+$", left) and not _VERB.search(left):
        return False  # "yesterday my wife and I"
    return bool(_VERB.search(left)) or (bool(joint["mark"]) and not is_short and not left.startswith(("my ", "our ")))


def _runs_on(left: str, right: str, asks: bool) -> bool:
    """Whether a new clause starts with no punctuation, as in "need a recipe im allergic to nuts"."""
    if not _RUN_ON.match(right) or min(len(left.split()), len(right.split())) < _MIN_WORDS:
        return False
    last = left.split()[-1]
    if last in STOP_WORDS or last in _OPENS_CLAUSE or _DEFINITE.search(left) or _CONDITION.search(left):
        return False
    return asks or bool(_RUN_ON.match(left))
