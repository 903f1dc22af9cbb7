"""Classifies a message's role in a conversation by its wording: yes, no, small talk, statement or follow-up."""

import re
from collections.abc import Sequence
from typing import Literal

from nlp.english import STOP_WORDS
from routing.grammar.clauses import clauses, has_question_mark, is_full_clause, is_request, sentences
from routing.grammar.words import pattern, plain_words

_MAX_REPLY_LENGTH = 120  # a longer message is never a bare reply
_MAX_PHRASE_WORDS = 6

_THANKS = r"thanks?|thank (?:you|u)|thankyou|thx|thanx|ty|tysm|cheers|ta|many thanks"
_AGREEING = r"ye+s+|yea+h?|yep|yup|ya|y|aye|sure|absolutely|definitely|certainly|of course|correct|affirmative"
_OKAY = r"o+k+|okay|okey|k+|alright|all right|fine|sounds good"
_THEM = r"(?:them|those|these|both|all)(?: all| both)?|all of (?:them|it|those)|it all"
_GOING_AHEAD = (
    rf"confirm(?:ed)?|i confirm|go ahead|go for it|go on|proceed|do it|do that|do so|please do|im sure|i am sure|"
    rf"(?:forget|delete|erase|remove) (?:{_THEM})|(?:delete|erase|remove)(?: it| that)?"
)
_YES = pattern(f"{_AGREEING}|{_GOING_AHEAD}")
_YES_OR_FILLER = pattern(
    rf"{_YES.pattern}|{_OKAY}|{_THANKS}|please|pls|and|now|just|oh|thats right|forget(?: it| that)?|{_THEM}"
)
_ONLY_OKAY = pattern(rf"(?:{_OKAY})(?: then| please)?")
_NO = pattern(
    r"no+|nope|nah|n|no way|negative|cancel(?: it| that)?|stop|abort|never ?mind|nvm|not (?:now|yet|really)|forget it|"
    r"(?:dont|do not)(?: do (?:it|that)| (?:delete|forget|remove|erase)(?: it| that| them| anything)?)?|"
    r"(?:keep|leave) (?:it|that|them|those|everything)(?: all)?|i(?:ve)? changed my mind|"
    r"(?:id )?rather not|wait|hold on"
)
_NO_OR_FILLER = pattern(rf"{_NO.pattern}|{_THANKS}|please|actually|oh|um|hm+|sorry|just|ok|okay|on second thoughts?")
_SMALL_TALK = pattern(
    rf"{_AGREEING}|{_OKAY}|{_THANKS}|no+|nope|nah|never ?mind|nvm|forget it|go ahead|go on|do it|please(?: do)?|"
    r"hi+|hello+|he+y+a?|hiya|howdy|yo|sup|greetings|hola|bonjour|hallo|ciao|gracias|merci|danke|你好|谢谢|"
    r"(?:good )?(?:morning|afternoon|evening|night)|goodnight|good day|(?:good ?)?bye+|cya|take care|later|"
    r"(?:see|talk to|catch) (?:you|ya|u)(?: soon| tomorrow)?|talk soon|ttyl|brb|you too|welcome|(?:youre|your) welcome|"
    r"have a (?:good|nice|great|lovely) (?:day|one|night|evening|weekend)|(?:nice|good) to (?:meet|see) you|"
    r"how (?:are|r) (?:you|u|things)(?: doing)?(?: today)?|hows (?:it going|life|your day)|whats (?:up|new)|"
    r"(?:im|i am)(?: doing)? (?:good|fine|well|ok|okay|great|back)|(?:and|are) you(?: there)?|"
    r"(?:(?:that|this|it)(?:s| is| was) )?(?:very |so |really )?(?:cool|great|nice|good|perfect|awesome|amazing|"
    r"excellent|brilliant|lovely|wonderful|fantastic|helpful|interesting|right|true|fine|funny|neat|sweet)|"
    r"(?:that|this|it) (?:helps|helped|works|worked)|(?:that )?makes sense|got it|gotcha|i see|"
    r"understood|noted|will do|"
    r"no (?:problem|worries)|np|fair enough|exactly|indeed|agreed|good to know|well done|(?:good|great|"
    r"nice) (?:job|work|one)|"
    r"(?:i |much )?appreciated?(?: it| that)?|(?:so|very) much|a (?:lot|bunch|million)|thats (?:all|it)|for now|"
    r"for (?:that|this|everything|(?:the|your|all the|all your) (?:help|answer|info|time))|for helping(?: me)?|"
    r"lol|lmao|(?:ha|he){2,}h?|ha|wow|o+h+|a+h+|hm+|u+m+|uh|huh|oops|yay|sorry|well|then|again|there|xd|"
    r"mate|buddy|friend|man|dude|everyone|recollect"
)
# Clauses that have a subject and a verb, but only introduce a question.
_PREAMBLE = pattern(
    r"(?:i|we)(?:'?m|'?ve|'?d| am| have| had| was| were| would| do| did)?(?: (?:just|totally|completely|always|keep|"
    r"already|still|really|also|once|been|seem to|think i|know i|believe i|sure i|may have|might have))* (?:"
    r"forg[eo]t(?:ten|ting)?(?:\W*$| (?:it|that$|again|already|what|where|when|who|which|how|why|if|"
    r"whether|the|my|his|her))|"
    r"(?:can'?t|cannot|can not|don'?t|do not|couldn'?t) (?:quite |seem to )?(?:remember|recall|find|know)|"
    r"wonder(?:ed|ing)?|curious|not sure|confused|(?:drawing a )?blank(?:ing)?|looking for|"
    r"(?:want|wanted|need|like|trying|try) to (?:know|see|check|ask|find|remember|recall)|"
    r"need (?:a reminder|reminding)|"
    r"(?:need|want|like) (?:an? |the )?(?:summary|recap|overview|list)|(?:got )?(?:a|one|another) (?:quick )?question|"
    r"(?:told you|mentioned|talked|talking|discussed|asked|spoke|saved|noted|"
    r"wrote)(?! (?:you )?(?:that )?(?:i|my) \w+ \w))|"
    r"you\b|(?:it|that|this)(?:'s| has)? (?:slipped|escapes)|my (?:memory|mind) is|there was (?:an?|some)"
).match
_DEPENDENT = pattern(
    r"(?:when|while|if|before|after|since|based|given|going|according|from|looking|using|considering|judging|knowing|"
    r"out of|of|remember|refresh|any|anything|everything|all|notes|memories|count|pull|bring|get|check)\b"
).match

_NOTES = pattern(
    r"notes?|memory|memories|mine|my own|personal|first(?: one| option)?|former|1|"
    r"what i(?:ve| have)? (?:saved|said|wrote|written|told you|noted|stored)|my stuff"
)
_GENERAL = pattern(r"general|generally|generic|broadly|second(?: one| option)?|latter|2")
_CHOICE_FILLER = (
    r"from|in|my|the|your|just|only|use|using|check|search|please|pls|thanks|i (?:mean|meant|want)|id like|tell me|"
    r"go with|give me|ok|okay|oh|um|yes|no|one|option|knowledge|terms|speaking|sense|answer|overview|"
    r"info|an?|saved|is fine"
)
_REJECTED_SIDE = pattern(
    r"\b(?:not|dont use|no need for|without|skip|ignore) (?:from |in )?(?:my |the )?(?:notes|general)\b"
)
_SIDES: dict[Literal["notes", "general"], re.Pattern[str]] = {"notes": _NOTES, "general": _GENERAL}


def _is_made_of(words: list[str], phrases: re.Pattern[str]) -> bool:
    """Whether the words split entirely into the phrases. A repeated regex could take exponential time here."""
    ends = {0}
    for end in range(1, len(words) + 1):
        starts = ends.intersection(range(end - _MAX_PHRASE_WORDS, end))
        if not starts:
            return False
        if any(phrases.fullmatch(" ".join(words[start:end])) for start in starts):
            ends.add(end)
    return len(words) in ends


def _contains(words: list[str], phrases: re.Pattern[str]) -> bool:
    return bool(re.search(rf"\b(?:{phrases.pattern})\b", " ".join(words)))


def is_yes(message: str) -> bool:
    """Whether the whole message is a confirmation. It may trigger a deletion, so "ok thanks" and "yes?" are not."""
    if len(message) > _MAX_REPLY_LENGTH or re.search(r"[?？]", message):
        return False
    words = plain_words(message)
    if _ONLY_OKAY.fullmatch(" ".join(words)):
        return True
    return _contains(words, _YES) and _is_made_of(words, _YES_OR_FILLER)


def is_no(message: str) -> bool:
    if len(message) > _MAX_REPLY_LENGTH:
        return False
    return _contains(words := plain_words(message), _NO) and _is_made_of(words, _NO_OR_FILLER)


def is_small_talk(message: str) -> bool:
    """Whether the message holds nothing worth recalling."""
    return len(message) <= _MAX_REPLY_LENGTH and _is_made_of(plain_words(message), _SMALL_TALK)


def tells_something(message: str) -> bool:
    """Whether the message states a fact, even if it also asks something."""
    return any(map(_states_fact, sentences(message)))


def is_statement(message: str) -> bool:
    return tells_something(message) and "?" not in message


def _states_fact(sentence: str) -> bool:
    parts = clauses(sentence)
    is_question = has_question_mark(sentence)
    for clause in parts[:-1] if is_question else parts:
        if is_request(clause):
            return False  # what follows belongs to the question
        if is_small_talk(clause) or _PREAMBLE(clause):
            continue
        if _DEPENDENT(clause) and (is_question or len(parts) > 1 or not sentence.endswith(".")):
            continue
        # A full stop marks a sentence even if its verb is unknown, as in another language.
        is_sentence = len(parts) == 1 and (clause.endswith("。") or (clause.endswith(".") and clause.count(" ") > 2))
        if is_full_clause(clause) or is_sentence:
            return True
    return False


def chosen_side(message: str) -> Literal["notes", "general"] | None:
    """The answer to "from your notes, or in general?"."""
    if len(message) > _MAX_REPLY_LENGTH:
        return None
    text = " ".join(plain_words(message))
    refused = _REJECTED_SIDE.search(text)
    words = _REJECTED_SIDE.sub("", text).split()
    if refused and _is_made_of(words, pattern(_CHOICE_FILLER)):
        return "general" if refused[0].endswith("notes") else "notes"
    for side, cue in _SIDES.items():
        if _contains(words, cue) and _is_made_of(words, pattern(f"{cue.pattern}|{_CHOICE_FILLER}")):
            return side
    return None


_CONTEXT_CHARACTERS = 300  # of each earlier message, in the query for a follow-up
_MAX_FOLLOW_UP_LENGTH = 200  # a longer message has its own context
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
_BACK_REFERENCE = pattern(
    r"\bthe (?:(?:first|second|third|last|other|previous|next|\w+er) ones?|former|latter|above|same$|rest$|others$)|"
    r"\bthe (?:first|second|third|last) (?:paragraph|sentence|line|option|point|step|item)\b(?! (?:of|in|"
    r"to|when))|\binstead$"
)
_PRONOUNS = frozenset("he hes she shes they theyre him her hers his them their theirs it its those these".split())
_DUMMY_IT = pattern(
    r"\b(?:what (?:time|day|date|year) is it|hows it going|(?:is it|it is|its|will it|would it be) (?:going to )?"
    r"(?:\w+ (?:to|that|if|for)|rain\w*|snow\w*|sunny|cold|hot|late|been)|it (?:takes?|costs?|mean) (?:to|when|if)|"
    r"it like to|these days|got it|forget it|(?:do|did) they (?:speak|say|call|make))\b"
)
# "That" and "there" refer back only when no noun or clause follows them.
_DEMONSTRATIVE = pattern(
    r"\b(?:that|this|(?<!\bis )(?<!\bare )(?<!\bhi )(?<!\byou )there)(?= ?$| (?:one|mean|means|again|in|into|to|for|as|"
    r"more|work|cost|happen|true|right|safe|please|an?|with|about)\b)|^(?:that|this|thats)(?= (?:is|was|"
    r"not|wrong|too|didnt|doesnt)\b)"
)
_BEFORE_NO_NOUN = frozenset("i you we to me what which how".split())
_AFTER_A_NOUN = frozenset("is was has said says and".split())

_CHAT_NOUNS = r"(?:conversation|chat|convo|discussion|thread|session|exchange)"
_THIS_CHAT = pattern(
    rf"\b(?:(?:this|(?:the|our) current)(?: whole| entire)? {_CHAT_NOUNS}(?! (?:app|bot|between|with|transcript|log))|"
    rf"(?:our|the) {_CHAT_NOUNS} (?:so far|up to now|until now)|our(?: whole| entire)? {_CHAT_NOUNS}$|"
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


def _normalize(message: str) -> str:
    return _LEAD_IN.sub("", " ".join(plain_words(message))).removesuffix(" please")


def is_follow_up(message: str) -> bool:
    """Whether the message needs the previous turn to be understood."""
    if len(message) > _MAX_FOLLOW_UP_LENGTH or re.search(
        r"[:\n]\s*\S+\s+\S|[\"“`]", message.strip()
    ):  # it includes the text that it refers to
        return False
    text = _normalize(message)
    if _CONTINUES(text) or _FRAGMENT.fullmatch(text) or _BACK_REFERENCE.search(text):
        return True
    text = _DEMONSTRATIVE.sub("it", _DUMMY_IT.sub("", _normalize(re.sub(r"\bIT\b", "computing", message))))
    return _has_unresolved_pronoun(text.split())


def with_earlier(message: str, earlier: Sequence[str]) -> str:
    """The follow-up, preceded by the user's messages back to the last one that stood by itself."""
    parts = [message]
    for text in reversed(earlier[-3:]):
        if not is_small_talk(text):
            parts.insert(0, text[-_CONTEXT_CHARACTERS:])
            if not is_follow_up(text):
                break
    return " ".join(parts)


def rewords(message: str) -> bool:
    """Whether a follow-up changes the previous question, as "I meant in June" and "the other one" do."""
    text = _normalize(message)
    is_a_fragment = _CONTINUES(text) or _FRAGMENT.fullmatch(text) or _BACK_REFERENCE.search(text)
    return text.startswith("i mean") or (bool(is_a_fragment) and not tells_something(message))


def _has_unresolved_pronoun(words: list[str]) -> bool:
    """Whether a pronoun comes before any noun that it could refer to."""
    for place, word in enumerate(words):
        if word in _PRONOUNS:
            return True
        # The first word is mostly a verb, as is one after "I"; "how old" and "what colour" name nothing either.
        is_noun = words[place - 1] not in _BEFORE_NO_NOUN if place else not _AFTER_A_NOUN.isdisjoint(words[1:2])
        if is_noun and word not in STOP_WORDS:
            return False
    return False


def is_about_this_chat(message: str) -> bool:
    """Whether the message asks about the current conversation, which needs no search."""
    if len(message) > _MAX_FOLLOW_UP_LENGTH or re.search(r"[:\n]\s*\S", message.strip()):
        return False
    text = _normalize(message)
    return bool(_THIS_CHAT.search(text) and _ASKED.search(text)) and not _ANOTHER_CHAT.search(text)
