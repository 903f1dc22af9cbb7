"""The grammar's shared vocabulary. Each constant is a regex alternation, for use inside a larger pattern."""

import re


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


def any_run_of(phrases: str) -> str:
    """Matches any number of the phrases, each after a space. It is possessive, so it never backtracks."""
    return rf"(?: (?:{phrases})(?= |$))*+"


STORED_NOUNS = (
    r"memor(?:y|ies)|notes?|patterns?|procedures?|messages?|msgs|summar(?:y|ies)|conversations?|convos?|chats?"
)
# These mostly name things in people's lives, and need another word that points at the store.
VAGUE_NOUNS = (
    r"pages?|entry|entries|items?|things?|records?|facts?|mentions?|trace|info|information|stuff|"
    r"anything|something|everything"
)
IN_THE_STORE = (
    r"in (?:my|your|our) (?:memory store|memory|memories|notes|wiki|knowledge base|chats|conversations)|"
    r"in (?:memory|recollect)"
)
STORING_VERBS = (
    rf"{IN_THE_STORE}|(?:write|wrote|written|jot|jotted|note|noted) down|on file|on record|"
    r"saved?|stored?|recorded|logged|noted|jotted"
)
ASIDES = (
    r",|so far|in total|in all|altogether|overall|right now|now|currently|anywhere|somewhere|in t?here|at all|yet|"
    r"already|ever|still|before|previously|again|at any (?:point|time)|in the past|by any chance|or not|"
    r"for me|(?:to|with) you|exists?"
)
# Words that may stand around the noun without changing what is counted.
FILLER = (
    rf"{STORING_VERBS}|{ASIDES}|do|does|did|have|has|had|is|are|was|were|been|there|that|which|i|we|you|u|i'?ve|we've|"
    r"you've|there's|got|get|of mine|down|total|add(?:ed)?|created?|made|make|write|wrote|written|kept|keep|"
    r"hold(?:ing)?|taken?|took|start(?:ed)?|exchanged|learned|picked up|built up|happen to(?: be)?"
)
DETERMINERS = r",|of|all|my|the|our|your|any|an?|some|total|saved|stored|wiki|different|separate|new"
ABOUT = (
    r"(?:(?:contain|say|mention)s? anything |(?:talk|talks|talking) )?(?:about|abt)|regarding|concerning|re:?|"
    r"(?:relate[ds]?|relating|refers?|referring) to|mention(?:s|ing)?|discuss(?:es|ing)?|involve|involving|covering|"
    r"(?:contains?|containing|with|includes?|including) the (?:word|phrase|term|tag)|contains?|containing|"
    r"match(?:es|ing)?|tagged(?: with| as)?|(?:on|under) the (?:topic|subject)(?: of)?|(?:deal|dealing|to do) with"
)
# What may stand before an order. Unlike a question's courtesies, it has no "can I" and no "I want to".
ORDER_OPENING = (
    r"(?:(?:hey|hi|hello|ok|okay|oh|so|and|also|now|actually|btw|by the way|one more thing|sorry|recollect|please|pls|"
    r"plz|kindly|just|always|go ahead and|(?:make|be) sure (?:to|you)|i(?: want| need|'?d like|"
    r" would like) (?:you|u) to|(?P<polite>(?:can|could|would) (?:you|u)))[ ,!.]+)*+"
)

_OPENING_COURTESIES = pattern(
    r"^(?:(?:hey|hi|hello|ok|okay|so|and|um|sorry|recollect|please|pls|just|quick(?:ly| question| check)?|"
    r"out of curiosity|by any chance|(?:can|could|would|will) (?:you|u)|(?:may|can|could) i|"
    r"i(?:'d| would)? (?:like|want|need) to(?: know)?|i wonder|i'm curious|let me know|"
    r"(?:tell me|remind me|do you know)(?= how many| if| whether| the number)|"
    r"(?:roughly|about|exactly)(?= how)|in total)(?:[ ,:!]+|$))+"
)
_CLOSING_COURTESIES = pattern(r"(?:,? (?:please|pls|thanks|thank you|(?:just )?yes(?: or |/)no))+$")


def without_courtesies(message: str) -> str:
    text = " ".join(message.split()).rstrip("?!. ")
    return _CLOSING_COURTESIES.sub("", _OPENING_COURTESIES.sub("", text)).rstrip("?!. ")


def plain_words(message: str) -> list[str]:
    """In lower case, without punctuation, emoji or apostrophes."""
    return re.findall(r"[^\W_]+", re.sub(r"['’]", "", message.lower()))
