"""Messages that lean on the conversation that they stand in."""

import re

from nlp.english import STOP_WORDS
from routing.grammar.words import pattern, plain_words

_SHORT = 200  # characters; a longer message brings its own context
_LEAD_IN = pattern(
    r"^(?:(?:ok|okay|so|well|oh|hm+|great|thanks|cool|nice|yes|no|wait|now|please|(?:can|could|would) you) )+"
)
_CONTINUES = pattern(
    r"(?:and|but|or|also|then|plus|what about|how about|same (?:for|with|thing|but|question)|i meant?|"
    r"(?:what|who|where|anything|anyone|something) else|which (?:one|ones|of (?:the two|them|those|these)))\b"
).match
_FRAGMENT = pattern(
    r"(?:(?:since|until|with|for|from|to|by|like) )?(?:why|when|where|who|whom|what|which|how)"
    r"(?: (?:not|so|come|much|many|long|often|old|far|exactly|for|then|next|again|time|year|day|"
    r"happened(?: next| then)?))*|"
    r"really|are you sure|such as|for example|meaning|sources?|continue|go on|keep going|carry on|elaborate|explain|"
    r"(?:(?:tell|give|show) me |say |explain )?(?:(?:some|a few|one|two|three|\d+) )?(?:more|further)(?: \w+)?|"
    r"(?:(?:give|show) me )?(?:another(?: \w+)?|(?:an )?examples?)|(?:try )?again|next|any others?|"
    r"(?:a bit |a little |much |even )?(?:shorter|longer|simpler|funnier|(?:less|too) \w+)|"
    r"(?:in|as|for|with|without|before|after) (?:an? |the )?\w+(?: \w+)?|what do you mean"
)
_POINTS = pattern(
    r"\bthe (?:(?:first|second|third|last|other|previous|next|\w+er) ones?|former|latter|above|same$|rest$|others$)|"
    r"\bthe (?:first|second|third|last) (?:paragraph|sentence|line|option|point|step|item)\b(?! (?:of|in|"
    r"to|when))|\binstead$"
)
_PRONOUNS = frozenset("he hes she shes they theyre him her hers his them their theirs it its those these".split())
_EMPTY_IT = pattern(
    r"\b(?:what (?:time|day|date|year) is it|hows it going|(?:is it|it is|its|will it|would it be) (?:going to )?"
    r"(?:\w+ (?:to|that|if|for)|rain\w*|snow\w*|sunny|cold|hot|late|been)|it (?:takes?|costs?|mean) (?:to|when|if)|"
    r"it like to|these days|got it|forget it|(?:do|did) they (?:speak|say|call|make))\b"
)
# "That" and "there" point only when no noun or clause follows them.
_POINTER = pattern(
    r"\b(?:that|this|(?<!\bis )(?<!\bare )(?<!\bhi )(?<!\byou )there)(?= ?$| (?:one|mean|means|again|in|into|to|for|as|"
    r"more|work|cost|happen|true|right|safe|please|an?|with|about)\b)|^(?:that|this|thats)(?= (?:is|was|"
    r"not|wrong|too|didnt|doesnt)\b)"
)
_BEFORE_NO_NOUN = frozenset("i you we to me what which how".split())
_AFTER_A_NOUN = frozenset("is was has said says and".split())

_TALK = r"(?:conversation|chat|convo|discussion|thread|session|exchange)"
_THIS_CHAT = pattern(
    rf"\b(?:(?:this|(?:the|our) current)(?: whole| entire)? {_TALK}(?! (?:app|bot|between|with|transcript|log))|"
    rf"(?:our|the) {_TALK} (?:so far|up to now|until now)|our(?: whole| entire)? {_TALK}$|"
    r"(?:i|you|we)(?: were| was| have)? just (?:say|said|saying|ask|asked|asking|tell|told|write|wrote|type|typed|"
    r"mention|mentioned|suggest|suggested|talk|talked|talking|discuss|discussed|discussing)|"
    r"(?:say|said|ask|asked|tell you|told you|write|wrote) (?:just now|above|a (?:moment|minute|second) ago)|"
    r"(?:we|weve)(?: have)?(?: been)? (?:discuss|talk|cover|said|decid|agree)\w*(?: about| on)? so far|"
    r"(?:my|your) (?:last|previous|first) (?:question|message|answer|reply|response)(?! (?:to|from|about|on))|"
    r"what (?:were|are) we (?:talking about|discussing)$|where were we$|(?:repeat|say) that(?: again)?$)\b"
)
_ANOTHER_CHAT = pattern(
    r"\b(?:yesterday|last (?:time|week|month|year|night)|(?:other|earlier|previous|past) (?:chat|conv)\w*)\b"
)
_ASKED = pattern(
    r"\b(?:wh\w+|how|did|summar\w+|sum|recap|tl ?dr|repeat|say|list|explain|remind|tell|give|rephrase|translate)\b"
)


def _text(message: str) -> str:
    return _LEAD_IN.sub("", " ".join(plain_words(message))).removesuffix(" please")


def is_follow_up(message: str) -> bool:
    """It cannot be understood without the turn before it."""
    if len(message) > _SHORT or re.search(r"[:\n]\s*\S+\s+\S|[\"“`]", message.strip()):  # it brings its own text
        return False
    text = _text(message)
    if _CONTINUES(text) or _FRAGMENT.fullmatch(text) or _POINTS.search(text):
        return True
    text = _POINTER.sub("it", _EMPTY_IT.sub("", _text(re.sub(r"\bIT\b", "computing", message))))
    return _has_loose_pronoun(text.split())


def _has_loose_pronoun(words: list[str]) -> bool:
    """Whether a pronoun comes before any word that it could stand for."""
    for place, word in enumerate(words):
        if word in _PRONOUNS:
            return True
        # The first word is mostly a verb, as is one after "I"; "how old" and "what colour" name nothing either.
        is_noun = words[place - 1] not in _BEFORE_NO_NOUN if place else not _AFTER_A_NOUN.isdisjoint(words[1:2])
        if is_noun and word not in STOP_WORDS:
            return False
    return False


def is_about_this_chat(message: str) -> bool:
    """It asks about the conversation at hand, which needs no search of earlier ones."""
    if len(message) > _SHORT or re.search(r"[:\n]\s*\S", message.strip()):
        return False
    text = _text(message)
    return bool(_THIS_CHAT.search(text) and _ASKED.search(text)) and not _ANOTHER_CHAT.search(text)
