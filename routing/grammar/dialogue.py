"""What a message does in a conversation, read from its wording alone."""

import re
from typing import Literal

from routing.grammar.clauses import asks, clauses, has_question_mark, sentences, states
from routing.grammar.followups import is_about_this_chat, is_follow_up
from routing.grammar.words import pattern, plain_words

__all__ = [
    "chosen_side",
    "is_about_this_chat",
    "is_follow_up",
    "is_no",
    "is_small_talk",
    "is_statement",
    "is_yes",
    "tells_something",
]

_SHORT = 120  # characters; no longer message is a bare reply
_LONGEST_PHRASE = 6  # words

_THANKS = r"thanks?|thank (?:you|u)|thankyou|thx|thanx|ty|tysm|cheers|ta|many thanks"
_AGREEING = r"ye+s+|yea+h?|yep|yup|ya|y|aye|sure|absolutely|definitely|certainly|of course|correct|affirmative"
_OKAY = r"o+k+|okay|okey|k+|alright|all right|fine|sounds good"
_THEM = r"(?:them|those|these|both|all)(?: all| both)?|all of (?:them|it|those)|it all"
_GOING_AHEAD = (
    rf"confirm(?:ed)?|i confirm|go ahead|go for it|go on|proceed|do it|do that|do so|please do|im sure|i am sure|"
    rf"(?:forget|delete|erase|remove) (?:{_THEM})|(?:delete|erase|remove)(?: it| that)?"
)
_YES = pattern(f"{_AGREEING}|{_GOING_AHEAD}")
_WITH_YES = pattern(
    rf"{_YES.pattern}|{_OKAY}|{_THANKS}|please|pls|and|now|just|oh|thats right|forget(?: it| that)?|{_THEM}"
)
_ONLY_OKAY = pattern(rf"(?:{_OKAY})(?: then| please)?")
_NO = pattern(
    r"no+|nope|nah|n|no way|negative|cancel(?: it| that)?|stop|abort|never ?mind|nvm|not (?:now|yet|really)|forget it|"
    r"(?:dont|do not)(?: do (?:it|that)| (?:delete|forget|remove|erase)(?: it| that| them| anything)?)?|"
    r"(?:keep|leave) (?:it|that|them|those|everything)(?: all)?|i(?:ve)? changed my mind|"
    r"(?:id )?rather not|wait|hold on"
)
_WITH_NO = pattern(rf"{_NO.pattern}|{_THANKS}|please|actually|oh|um|hm+|sorry|just|ok|okay|on second thoughts?")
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
# These have a subject and a verb, and still only lead up to a question.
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
_AROUND_A_SIDE = (
    r"from|in|my|the|your|just|only|use|using|check|search|please|pls|thanks|i (?:mean|meant|want)|id like|tell me|"
    r"go with|give me|ok|okay|oh|um|yes|no|one|option|knowledge|terms|speaking|sense|answer|overview|"
    r"info|an?|saved|is fine"
)
_NOT_THAT = pattern(
    r"\b(?:not|dont use|no need for|without|skip|ignore) (?:from |in )?(?:my |the )?(?:notes|general)\b"
)
_SIDES: dict[Literal["notes", "general"], re.Pattern[str]] = {"notes": _NOTES, "general": _GENERAL}


def _is_made_of(words: list[str], phrases: re.Pattern[str]) -> bool:
    """Word by word, since one repeated pattern could take exponential time."""
    ends = {0}
    for end in range(1, len(words) + 1):
        starts = ends.intersection(range(end - _LONGEST_PHRASE, end))
        if not starts:
            return False
        if any(phrases.fullmatch(" ".join(words[start:end])) for start in starts):
            ends.add(end)
    return len(words) in ends


def _holds(words: list[str], phrases: re.Pattern[str]) -> bool:
    return bool(re.search(rf"\b(?:{phrases.pattern})\b", " ".join(words)))


def is_yes(message: str) -> bool:
    """The whole message is a go-ahead. Something may be deleted on it, so "ok thanks" and "yes?" are none."""
    if len(message) > _SHORT or re.search(r"[?？]", message):
        return False
    words = plain_words(message)
    if _ONLY_OKAY.fullmatch(" ".join(words)):
        return True
    return _holds(words, _YES) and _is_made_of(words, _WITH_YES)


def is_no(message: str) -> bool:
    return len(message) <= _SHORT and _holds(words := plain_words(message), _NO) and _is_made_of(words, _WITH_NO)


def is_small_talk(message: str) -> bool:
    """Nothing in it is worth recalling."""
    return len(message) <= _SHORT and _is_made_of(plain_words(message), _SMALL_TALK)


def tells_something(message: str) -> bool:
    """It states a fact, whether or not it also asks something."""
    return any(map(_tells, sentences(message)))


def is_statement(message: str) -> bool:
    return tells_something(message) and "?" not in message


def _tells(sentence: str) -> bool:
    parts = clauses(sentence)
    is_question = has_question_mark(sentence)
    for clause in parts[:-1] if is_question else parts:
        if asks(clause):
            return False  # what follows belongs to the question
        if is_small_talk(clause) or _PREAMBLE(clause):
            continue
        if _DEPENDENT(clause) and (is_question or len(parts) > 1 or not sentence.endswith(".")):
            continue
        # A full stop vouches for a sentence whose verb is unknown here, as in another language.
        is_sentence = len(parts) == 1 and (clause.endswith("。") or (clause.endswith(".") and clause.count(" ") > 2))
        if states(clause) or is_sentence:
            return True
    return False


def chosen_side(message: str) -> Literal["notes", "general"] | None:
    """The answer to "from your notes, or in general?"."""
    if len(message) > _SHORT:
        return None
    text = " ".join(plain_words(message))
    refused = _NOT_THAT.search(text)
    words = _NOT_THAT.sub("", text).split()
    if refused and _is_made_of(words, pattern(_AROUND_A_SIDE)):
        return "general" if refused[0].endswith("notes") else "notes"
    for side, cue in _SIDES.items():
        if _holds(words, cue) and _is_made_of(words, pattern(f"{cue.pattern}|{_AROUND_A_SIDE}")):
            return side
    return None
