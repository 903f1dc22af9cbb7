"""Orders to forget: "Forget what I said about the loan".

People mostly say "forget" to change the subject, and "delete" about their files and drafts. So the order must be the
whole message, and something in it must refer to the store. In doubt, nothing matches, and
`read_possible_subject` leaves the decision to whether anything on the subject is stored.
"""

import re
from dataclasses import dataclass

from rapidfuzz.distance import OSA

from kos.work.matching import ORDINALS
from memories.ids import MENTION
from nlp.terms import query_terms
from routing.grammar import MAX_MESSAGE_LENGTH
from routing.grammar.clauses import TASK_VERBS, is_full_clause, plain_apostrophes
from routing.grammar.lookup import CERTAIN_ID
from routing.grammar.topics import read_modifier
from routing.grammar.words import ORDER_OPENING, STORED_NOUNS, pattern

_FORGETTING = r"forget|unlearn|stop remembering|(?:do not|don'?t) (?:remember(?= what i just)|save|store)"
_DELETING = r"delete|erase|wipe|purge"
_DISCARDING = r"get rid of|do away with|throw (?:away|out)|clear out|scrub|discard|bin|ditch|scrap|chuck|trash|nuke"
_EDITING = r"remove|clear|drop|take(?= .+ out of )"  # also used for editing a text
_ORDER = pattern(
    rf"{ORDER_OPENING}(?:(?:permanently|completely) )?(?:(?P<forget>{_FORGETTING})|"
    rf"(?:i(?: want| need|'d like| would like) to )?"
    rf"(?:(?P<delete>{_DELETING})|(?P<discard>{_DISCARDING})|{_EDITING})(?: out)?):? (?P<text>.+)"
)
_VERB = pattern(rf"^\s*{ORDER_OPENING}(?:do not |don'?t |stop )?\w+")
_OFTEN_MISTYPED = ("forget", "delete", "remove", "erase", "wipe", "purge", "remember", "memory")
_REAL_WORDS = pattern(
    r"forg(?:ot|e[dr]?|ets)|(?:delete|remove|erase|wipe|purge)[drs]|deplete|remote|ease|wi[dflnrs]e|pur(?:e|ee|se)"
)
_REASON = (
    r"(?:(?:it|that|this)(?:'?s| is| was)|they(?:'re| are| were)) (?:too |all )?(?:private|personal|secret|wrong|"
    r"confidential|sensitive|outdated|out of date|a mistake|incorrect|(?:not|no longer) (?:true|"
    r"relevant)(?: any ?more)?)|"
    r"i (?:don'?t|do not) want (?:you to (?:remember|keep|know|store) \w+|\w+ (?:stored|saved|kept|remembered))"
)
_CLOSING = pattern(
    rf"(?:[,.;!?]? (?:- |because )?(?:please|pls|thanks|thank you|for me|for good|forever|permanently|completely|"
    rf"entirely|(?:right )?now(?<!for now)|too|as well|{_REASON}))+$"
)
_FROM_THE_STORE = pattern(
    r" (?:from|out of|in) (?:(?P<yours>your (?:long[- ]term )?(?:memory|memories|records|notes|database)|recollect|"
    r"my (?:memory|memories))|my notes|memory)$"
)
# A second clause or a condition means that the message is not a plain order.
_SECOND_CLAUSE = pattern(
    r"[,;:!?`]|(?<!\bdr)(?<!\bmr)(?<!\bms)(?<!\bst)(?<!\bmrs)\. | [-–—]+ |[–—]|"
    rf"\b(?:and|then|now|just|so) (?:{TASK_VERBS}|just|do|use|go|say|be|add|keep|replace|remember|save|what|how)\b|"
    r"\b(?:let'?s|instead|but|except|unless|if|apart from|other than|for (?:now|a \w+|the (?:moment|time being))|"
    r"(?:can|could) (?:you|we)|(?:what|how|why) (?:is|are|do|does|about)|(?:tell|give|show) me)\b"
)
_PROGRAMS = (
    r"i?phone|ipad|mac|macbook|laptop|computer|pc|android|windows|icloud|google|gmail|outlook|whatsapp|telegram|signal|"
    r"slack|discord|teams|facebook|messenger|instagram|snapchat|notion|obsidian|evernote|onenote|apple|chatgpt|"
    r"firefox|chrome|safari|kindle"
)
IN_ANOTHER_APP = pattern(
    rf"\b(?:on|in|from|off) (?:my |the |an? )?(?:{_PROGRAMS})\b|\b(?:{_PROGRAMS}) (?:notes|memories)\b|"
    r"\b(?:in|from) (?:the|this|that|my|your) (?:\w+ )?(?:text|essay|draft|e-?mail|letter|document|doc|file|code|list|"
    r"paragraph|summary|answer|reply|slides?|report|resume|cv|post|story|table|speech|article|schema|database|folder)$|"
    r"\bthe memory (?:on|in) (?:my|an?) |"
    rf"\bthe memory of (?:my|the|an?) (?:calculator|camera|printer|router|tablet|device|{_PROGRAMS})\b|"
    r"\b(?:on|in|from) (?:slide|page|line|row) \d"
)

_ABOUT = r"(?:about|abt|regarding|concerning|on|re|(?:related|relating|to do) (?:to|with)|mentioning|that mentions?)"
_EARLIER = r"(?: (?:earlier|before|previously|so far|just now|a (?:moment|minute|second) ago))?"
_WHAT = r"(?:what|(?P<all>whatever|everything|anything|all)|(?:all )?the (?:things?|stuff|part|bit))(?: that)?"
_TOLD = (
    r"(?:i|we)(?:'?ve| have| had)?(?: (?:ever|just))? (?:said(?: to you)?|told (?:you|u)|mentioned|"
    r"shared(?: with you)?|"
    r"saved|stored|noted|discussed|talked|asked(?: you)?(?: to remember)?|wrote(?: down)?|gave you)"
)
_KNOWN = r"(?:you|u)(?:'ve| have)? (?:know|remember|have|got|stored|saved|learn(?:ed|t))"
_SAID = pattern(rf"(?:about )?{_WHAT} (?:{_TOLD}|{_KNOWN}){_EARLIER}(?: {_ABOUT}(?: (?P<subject>.+?))?)?{_EARLIER}")
_ALL_ABOUT = pattern(
    r"(?:every ?thing|anything|all (?:(?:of )?(?:the|that) )?(?:info|information|data|details|stuff))"
    rf"(?: (?P<link>{_ABOUT}) (?P<subject>.+))?"
)
_TRACES = pattern(r"(?:(?:all|any|every|the) )*(?:mentions?|records?|traces?|references?|memory) (?:of|to) (.+)")
_STORED_ITEMS = pattern(
    r"(?P<all>(?:all|any|every)(?: of)? )?(?:(?P<own>my|our|your) |the |that |those )?(?:(?:saved|stored|"
    r"entire|whole) )?(?:(?P<modifier>\S+(?: \S+)??) )??"
    r"(?P<noun>notes?|memory|memories|patterns?|procedures?|messages?|conversations?|chats?|(?:chat|"
    rf"conversation) history)(?P<told> (?:that )?(?:{_TOLD}|{_KNOWN}|i (?:made|added|took)))?"
    rf"(?: (?:{_ABOUT}|(?P<link>of|for)|saying(?: that)?|that says?|where i (?:said|mentioned)|"
    rf"that(?= i | my )) (?P<subject>.+))?"
)
_JUST_SAID = pattern(
    r"(?:about )?(?:(?:the|that) last thing i (?:said|told you|saved)|my (?:last|previous) message|"
    r"(?:that|this) (?:last )?(?:memory|note)|the (?:note|memory) (?:i|you) just (?:saved|made|added|stored))"
)
_THIS_CONVERSATION = pattern(
    rf"(?:about )?(?:{_WHAT} (?:{_TOLD} )?(?:in|from|during) )?(?:this|(?:the|our) current|our(?= whole|"
    rf" entire| conversation))(?: whole| entire)? (?:conversation|chat|convo)"
)
_ID_FILLER = pattern(r"\b(?:(?P<noun>memory|memories|notes?|messages?)|the|and|with|ids?|about|both)\b|[ ,&]")
_POSITION = pattern(rf"\b(\d{{1,3}})(?:st|nd|rd|th)?\b|\b({'|'.join(ORDINALS)}|last)\b")
_SOURCE_FILLER = pattern(r"\b(?:sources?|citations?|memory|the|that|this|your|and|number|no|one)\b|\W")

_FACT = pattern(r"(?:about )?(?:the fact )?that (?P<fact>.+)")
_MENTIONED = pattern(rf"(?:that )?{_TOLD}(?: anything)?(?: (?:about|that))? (?P<subject>.+)")
_GIVEN = pattern(
    r"(?:about )?(?P<subject>(?:the|that|my) .+?) (?:that )?i (?:just )?(?:gave|told) (?:you|u)(?: about)?" + _EARLIER
)
_OWN = pattern(
    # "Forget about my diet" only sets it aside.
    r"(?:all about |about (?!my .*(?<!password)(?<!address)(?<!number)$))?(?P<subject>my .+|where (?:i|my) .+|"
    r"(?:(?:what|which) \w+|how (?:much|old)|who) i(?! (?:just )?(?:said|asked|told|wrote|mean))\b.+|"
    r"what my .+|(?:the|\w+'s) (?:\S+ ){0,3}(?:password|passcode|passphrase|pin|address|birthday|"
    r"(?:phone|card|account) number|(?:gate|door|alarm|lock|locker|safe|access|wifi|secret) (?:code|word|combination)))"
)
_PART = pattern(r"^(?:the (?:part|bit|stuff|fact|info|information|details) (?:about|on|that) )")
# These refer to the current conversation or the assistant's instructions, not to stored memories.
ABOUT_THE_CHAT = pattern(
    r"\b(?:instructions?|prompts?|rules|guidelines|training|restrictions|questions?|requests?|typos?|suggestions?|"
    r"format|outline|template|(?:previous|earlier|last|first|second|original|other)(?! name)|above|"
    r"(?:comment|point|idea|mistake|example|essay|draft|my code|answer)$)\b"
)
_VAGUE = pattern(r"(?:it|that|this|these|those|them|him|her|you|so|anything|something|everything|all (?:of )?\w{2,4})")
_NO_FACT = pattern(
    r"(?:you|your|it|that|this|the (?:answer|reply)|"
    r"i(?:'ll|'d| will| need| want(?:ed)?| brought| asked| said| mean| meant| think| got it| can))\b"
)
# Must follow "don't save", which is also used for files.
_REFERS_TO_FACT = pattern(r"(?:my|our|what|anything|any of|that|this|it)\b|.*\b(?:i|my)\b").match
_MYSELF = pattern(r"me|myself|my life")
# Without "I" this can be an order, unless it goes on as in "don't remember where" or "don't remember saying".
_DO_NOT_REMEMBER = pattern(
    rf"^({ORDER_OPENING})(?:do not|don'?t) remember (?!(?:wh\w+|how|if|much|exactly|ever|\w+ing)\b)"
)
_PADDING = pattern(
    r"^(?:(?:all )?about |all (?:of )?(?=th|my))?(?:(?:that|this|those|these)(?: whole)? |the whole )?|"
    r" (?:stuff|things?|business|situation|info|details)$"
)
_NO_SUBJECT = pattern(
    rf"^(?:me|everything|anything|what(?:ever)?)\b|^(?:all |my |the )*(?:{STORED_NOUNS}|{_PROGRAMS})$|"
    r"\b(?:from|in|off|out of) (?:the|this|that|these|my|your|here)\b"
)
_TYPES = {
    "note": "note",
    "patt": "pattern",
    "proc": "procedure",
    "mess": "message",
    "conv": "message",
    "chat": "message",
}


@dataclass(frozen=True)
class ForgetRequest:
    """A message that opens with a verb of forgetting or deleting."""

    text: str  # what follows the verb
    forgets: bool  # the verb is "forget"
    deletes: bool  # the verb is "delete" or as strong, and not an editing verb such as "remove"
    names_store: bool  # "from your memory"
    hints_at_store: bool  # "from memory" or "from my notes", which are also said of programs and of editing
    discards: bool = False  # the verb is like "get rid of", which is also said of things in a house


@dataclass(frozen=True)
class ForgetTarget:
    """What an order refers to. With no field set, that is everything."""

    subject: str = ""
    ids: tuple[str, ...] = ()
    sources: tuple[int, ...] = ()  # by their numbers under the last reply; -1 is the last
    type: str | None = None
    refers_back: bool = False
    this_conversation: bool = False


def fix_typos(text: str) -> str:
    """Corrects the words of an order that are one letter off."""

    def meant(found: re.Match[str]) -> str:
        word = found[0].lower()
        near = (each for each in _OFTEN_MISTYPED if each[0] == word[0] and OSA.distance(each, word) == 1)
        return found[0] if _REAL_WORDS.fullmatch(word) else next(near, found[0])

    return re.sub(r"\b[A-Za-z]{4,9}\b", meant, text)


def _normalised(message: str) -> str:
    return _VERB.sub(lambda verb: fix_typos(verb[0]), " ".join(plain_apostrophes(message).split()))


def read_request(message: str) -> ForgetRequest | None:
    if "\n" in message.strip():
        return None
    found = _ORDER.fullmatch(_normalised(message))
    if not found or ("?" in message and not found["polite"]):
        return None
    text = _CLOSING.sub("", found["text"].rstrip("?!. ")).rstrip("?!. ")
    if store := _FROM_THE_STORE.search(text):
        text = text[: store.start()]
    if _SECOND_CLAUSE.search(
        re.sub(r", (?=(?:and )?(?:#|mem_)|(?:and )?\d{1,2}(?:$|,| and)|\d{4}\b)", " ", text)
    ) or IN_ANOTHER_APP.search(text):
        return None
    refuses = re.search(r"(?i) (?:save|store)$", found["forget"] or "") and _REFERS_TO_FACT(text)
    names_store = bool(store and store["yours"]) or bool(refuses)
    return ForgetRequest(
        text, bool(found["forget"]), bool(found["delete"]), names_store, bool(store), bool(found["discard"])
    )


def read_target(request: ForgetRequest, *, is_dated: bool) -> ForgetTarget | None:
    """Parses an order that refers to memories, or to what was said."""
    text, in_store = request.text, request.names_store or request.hints_at_store
    if sources := _by_source(text):
        return ForgetTarget(sources=sources)
    if MENTION.search(text) and (named := _by_id(request)):
        return named
    if _JUST_SAID.fullmatch(text) or (in_store and text.lower() in ("that", "this", "it", "all that", "all of that")):
        return ForgetTarget(refers_back=True)
    if _THIS_CONVERSATION.fullmatch(text):
        return ForgetTarget(this_conversation=True)
    if found := _SAID.fullmatch(text):
        return _what_was_said(found, request, is_dated=is_dated)
    if found := _ALL_ABOUT.fullmatch(text):
        means_store = request.forgets or in_store or (request.deletes and bool(found["subject"] or is_dated))
        if request.discards and found["subject"]:  # "everything on the shelf" is in the house
            means_store |= found["link"].lower() != "on" and not ABOUT_THE_CHAT.search(found["subject"])
        return _about(found["subject"]) if means_store else None
    if (found := _TRACES.fullmatch(text)) and (in_store or request.forgets):
        return _about(found[1])
    found = _STORED_ITEMS.fullmatch(text)
    return _stored_things(found, request, is_dated=is_dated) if found else None


def _by_source(text: str) -> tuple[int, ...]:
    text = text.lower()
    is_named = re.search(r"\b(?:sources?|citations?)\b|\[\d", text) or re.fullmatch(r"the \w+ memory", text)
    if not is_named or _SOURCE_FILLER.sub("", _POSITION.sub("", text)):
        return ()
    places = {"last": -1} | {word: number for number, word in enumerate(ORDINALS, 1)}
    numbers = tuple(dict.fromkeys(places[word] if word else int(digits) for digits, word in _POSITION.findall(text)))
    return numbers or ((1,) if re.fullmatch(r"(?:that|this) source", text) else ())


def _by_id(request: ForgetRequest) -> ForgetTarget | None:
    ids, rest = tuple(dict.fromkeys(MENTION.findall(request.text))), MENTION.sub(" ", request.text)
    if _ID_FILLER.sub("", rest):
        return None
    is_named = request.names_store or request.hints_at_store or any(word["noun"] for word in _ID_FILLER.finditer(rest))
    # "Remove #2" means an item of a list.
    are_sure = all(
        (CERTAIN_ID.fullmatch(each) or len(each) <= 3) and (request.forgets or not each[1:].isdigit()) for each in ids
    )
    return ForgetTarget(ids=ids) if is_named or are_sure else None


def _about(subject: str | None, kind: str | None = None) -> ForgetTarget | None:
    if subject is None or _MYSELF.fullmatch(subject):
        return ForgetTarget(type=kind)
    subject = subject.strip('"“” ')
    return ForgetTarget(subject, type=kind) if subject and not _VAGUE.fullmatch(subject) else None


def _what_was_said(found: re.Match[str], request: ForgetRequest, *, is_dated: bool) -> ForgetTarget | None:
    text = request.text.lower()
    if " wrote" in text and not (request.forgets or request.names_store or request.hints_at_store or " down" in text):
        return None
    if found["subject"] or is_dated:
        return _about(found["subject"])
    if re.search(r"\bjust\b|\bago$", text):
        return ForgetTarget(refers_back=True)
    # A bare "forget what I said" or "forget everything you know" only asks for a fresh start.
    means_store = request.deletes or request.names_store or re.search(r"\b(?:ever|saved|stored|remember)\b", text)
    return ForgetTarget() if found["all"] and means_store and not text.endswith(("earlier", "before")) else None


def _stored_things(found: re.Match[str], request: ForgetRequest, *, is_dated: bool) -> ForgetTarget | None:
    noun, subject = found["noun"].lower(), found["subject"]
    is_ours = bool(found["own"] or found["told"] or request.names_store or request.forgets)
    is_store_noun = noun.startswith(("note", "memor"))
    if modifier := found["modifier"]:
        if not (is_store_noun and noun != "memory" and is_ours and not subject and read_modifier(modifier)):
            return None
        subject = read_modifier(modifier)
    if found["link"] and not (is_ours or noun.startswith(("memor", "proc"))):
        return None
    if subject or is_dated:
        means_store = (
            is_ours or is_store_noun or (request.deletes and noun.startswith(("proc", "patt", "conv", "chat")))
        )
    else:  # all of them
        is_whole = noun.endswith(("s", "history")) or (noun == "memory" and bool(found["own"]))
        means_store = is_whole and bool(found["own"] or request.names_store or (found["all"] and noun == "memories"))
    return _about(subject, _TYPES.get(noun[:4])) if means_store else None


def read_subject_to_forget(request: ForgetRequest) -> str | None:
    """Parses an order that names the fact itself: "forget that I live in Northby", "forget my address"."""
    text = request.text
    if ABOUT_THE_CHAT.search(text) and not _FACT.fullmatch(text):
        return None
    if found := _GIVEN.fullmatch(text):
        return found["subject"] if request.forgets or request.deletes or request.names_store else None
    is_own = bool(re.match(r"(?:[Mm]y |[A-Z][a-z]|that )", text) or _PART.match(text))
    if not (request.forgets or request.names_store or (request.hints_at_store and is_own)):
        return None
    if found := _MENTIONED.fullmatch(text):
        subject = found["subject"]
    elif found := _FACT.fullmatch(text):
        subject = found["fact"]
        if _NO_FACT.match(subject) or not is_full_clause(subject):
            return None
    elif found := _OWN.fullmatch(text):
        subject = found["subject"]
    elif request.names_store or request.hints_at_store:
        subject = _PART.sub("", text)
    else:
        return None
    return None if _VAGUE.fullmatch(subject) else subject.strip('"“” ') or None


def read_possible_subject(message: str) -> str | None:
    """The object of "erase Tara" or "forget the loan stuff". That is an order only if something stored matches it."""
    if len(message) > MAX_MESSAGE_LENGTH or "\n" in message.strip():
        return None
    request = read_request(_DO_NOT_REMEMBER.sub(r"\1forget ", _normalised(message)))
    if not request or MENTION.search(request.text):
        return None
    if request.forgets or request.deletes:
        subject = _PADDING.sub("", _PART.sub("", request.text)).strip('"“” ')
    else:  # "remove everything about pricing" edits a draft, while "... about my divorce" may not
        found = _ALL_ABOUT.fullmatch(request.text)
        subject = (found and found["subject"]) or ""
        if not (found and re.match(r"[Mm]y |[A-Z]", subject)) or (found["link"].lower() == "on" and subject.islower()):
            return None
    is_other = _NO_FACT.match(subject) or _NO_SUBJECT.search(subject) or ABOUT_THE_CHAT.search(subject)
    return None if is_other or _VAGUE.fullmatch(subject) or not query_terms(subject) else subject
