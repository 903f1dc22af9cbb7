"""Matches a question about the asker to a statement that answers it, though they may share no word."""

import re

from nlp.identity import vocabulary as v
from nlp.identity.clauses import plain
from nlp.identity.phrases import NAME, PROPER, WORD
from nlp.identity.statements import compiled, topics_stated
from nlp.identity.topics import KIND_OF, Kind, Topic

_LONGEST = 500
_WRAPPING = re.compile(
    r"^(?:(?:hey|hi|so|ok|okay|and|sorry|wait|please|quick question|(?:can|could) you|(?:do you )?(?:still )?"
    r"(?:remember|recall|know)|remind me(?: of)?|tell me|i forgot)\b[ ,:]*)+"
    r"|(?:,? (?:again|please|(?<!do )now|exactly|currently|these days|right now|do you (?:remember|know)))+$"
)
_MY = r"(?:(?:what|which|when) (?:is|are|was) |what )?my (?:current |main )?"
_IS = r"(?: is| are| was)?"
_I = r"(?:do |did |am |can |should )?i(?: am)?(?: say i(?: am)?| tell you i(?: am)?)?"
_FOOD = r"(?:what|which)(?: foods?| things)?"
_WORK = (Topic.JOB, Topic.EMPLOYER)
# Each must match the whole question: "what is my name" is not "what is my name in Japanese".
_ASKS = {
    rf"{_MY}(?:first |full |nick)?name{_IS}|who (?:am i|i am)|what {_I} called|what (?:do|should) you call me"
    rf"|what {_I} go by|who (?:are you|you are) (?:talking|speaking) (?:to|with)": (Topic.NAME,),
    rf"{_MY}pronouns{_IS}|(?:what|which) pronouns {_I} (?:use|prefer)": (Topic.PRONOUNS,),
    rf"{_MY}age{_IS}|how old {_I}": (Topic.AGE,),
    rf"{_MY}(?:birthday|date of birth){_IS}|when (?:was i|i was) born": (Topic.BIRTHDAY,),
    rf"{_MY}(?:food )?allerg(?:y|ies){_IS}|{_FOOD} {_I} allergic to"
    rf"|{_I} (?:allergic to anything|have (?:any )?(?:food )?allergies)"
    rf"|(?:what|which) allergies {_I} have": (Topic.ALLERGY,),
    rf"{_FOOD} (?:cannot i (?:eat|have)|i cannot eat|{_I} (?:not eat|(?:need to |have to )?avoid))"
    rf"|(?:is there )?anything i cannot eat"
    rf"|(?:{_MY}|{_I} have any )(?:dietary|food) (?:restrictions?|requirements|needs){_IS}": (Topic.DIET,),
    rf"{_MY}diet{_IS}|what (?:kind of )?diet {_I} (?:on|follow)": (Topic.DIET,),
    rf"(?:{_MY}|{_I} have any |(?:what|which) )(?:health |medical )?(?:conditions?|diagnosis|illness(?:es)?"
    rf"|health (?:issues|problems))"
    rf"(?:{_IS}| {_I} have)|what was i diagnosed with": (Topic.CONDITION,),
    rf"(?:{_MY}|(?:what|which) )(?:medications?|medicines?|meds|pills)(?:{_IS}| {_I} (?:on|take|taking))"
    rf"|{_I} (?:on|take|taking) any (?:medications?|meds)": (Topic.MEDICATION,),
    rf"{_MY}blood (?:type|group){_IS}": (Topic.BLOOD_TYPE,),
    rf"{_MY}(?:job|profession|occupation|line of work|career){_IS}|what (?:do i|i) do"
    rf"|what {_I} do for (?:a living|work)"
    rf"|what (?:kind of )?work {_I} do": _WORK,
    rf"{_MY}(?:job title|role){_IS}|what {_I} work as": (Topic.JOB,),
    rf"{_MY}(?:employer|workplace){_IS}|where {_I} work|(?:who|(?:what|which) company) {_I} work (?:for|at)"
    r"|who (?:is my employer|employs me)": (Topic.EMPLOYER,),
    rf"{_MY}(?:research(?: area| field| topic| focus)?|(?:field|area)(?: of (?:study|research))?|major|degree"
    rf"|speciali?ty){_IS}"
    rf"(?: about| in| on)?|(?:what|which)(?: subject| field)? {_I} (?:study|studying|research|researching|major in)": (
        Topic.FIELD,
    ),
    rf"where {_I} (?:live|living|based)|(?:what|which) (?:city|town|country) {_I} (?:live|living|based) in"
    rf"|where is (?:my )?home|{_MY}(?:city|town){_IS}": (Topic.RESIDENCE,),
    rf"(?:where|(?:what|which) country) {_I} (?:come )?from(?: originally)?|where {_I} grow up|where was i born"
    rf"|{_MY}(?:home ?town|nationality){_IS}": (Topic.ORIGIN,),
    rf"{_MY}(?:(?:native|first) language|mother tongue){_IS}|(?:what|which) languages? {_I} speak": (Topic.LANGUAGE,),
    rf"{_MY}(?:preferences|standing instructions){_IS}": (Topic.INSTRUCTION, Topic.TASTE),
}
# A topic, and what the sentence must also hold. The question's own "word" fills the gap.
_ASKS_NARROWLY = {
    rf"{_I} allergic to (?P<word>[\w ]+?)s?": (Kind.HEALTH, r"\b{word}"),
    rf"{_I} (?:still )?(?:an? )?(?P<word>{v.DIET}|{v.AFFECTED})": (Kind.HEALTH, r"\b{word}"),
    rf"{_MY}favou?rite (?P<word>[\w ]+?){_IS}": (Kind.PREFERENCE, r"\bfav\w* {word}\b"),
    rf"(?:what|which) units {_I} (?:use|prefer|like|want)": (Kind.PREFERENCE, r"metric|imperial|celsius|fahrenheit"),
    rf"how {_I} (?:like|prefer|want) (?:my |your )?(?:answers|replies|responses)": (
        Kind.PREFERENCE,
        r"\b(?:answer|repl[yi]|respon[sd])",
    ),
    rf"what(?: subject)? {_I} teach": (Kind.WORK, rf"\bteach(?:ing)? (?!at|in|for)\w|{v.SUBJECT} teacher"),
    rf"{_MY}(?:last name|surname){_IS}": (Kind.NAME, rf"my (?:last |sur)name|my name is {PROPER} {PROPER}"),
    rf"{_I} married": (Kind.FAMILY, r"\bi (?:\w+ ){1,2}(?:married|single|divorced)|\bmy (?:wife|husband)\b(?!')"),
}

_NOT_FOOD = r"\b(?:pollen|dust|mou?ld|latex|nickel|bee|wasp|cat|dog|\w+cillin|sulfa|aspirin|ibuprofen|codeine)s?\b"

_KIN = rf"(?P<kin>{v.KIN})"
_NAMED = (
    rf"^(?:'?s'?)? (?:names? (?:is|are)|(?:(?:is|are) )?(?:called|named)) {NAME}|^(?: is| are|,|:| \()? ?{PROPER}"
    rf"|^ is (?:an? )?[\w ]{{1,30}} (?:called|named) {NAME}"
)
# What is asked about a relative, and what must follow the word for that relative in the sentence.
_ASKS_OF_RELATIVE = {
    rf"{_MY}{_KIN}(?:'?s|')? names?{_IS}": _NAMED,
    rf"what (?:(?:is|are) )?my {_KIN}{_IS} (?:called|named)": _NAMED,
    rf"(?:who (?:is|are)|(?:what (?:is|are) )?the names? of) my {_KIN}": _NAMED,
    rf"how old (?:is|are) my {_KIN}": rf"\b(?:is|are|aged|turned) {v.NUMBER}|\byears old",
    rf"where (?:does|do) my {_KIN} live": r"\blives? (?:in|near|with)\b",
    rf"what does my {_KIN} do(?: for (?:a living"
    rf"|work))?": rf"\bworks (?:as|at|in|for)\b|\bis an? {WORD}{{0,3}}{v.OCCUPATION}",
    rf"when is my {_KIN}'?s birthday": r"\bbirthday is\b",
    rf"what is my {_KIN} allergic to": r"\ballerg",
    rf"what (?:breed|kind of \w+) is my {_KIN}": rf"\bis an? {WORD}{{0,3}}{v.KIN}",
    rf"{_I} have (?:an? |any )?{_KIN}": "",
    rf"(?:what|which) {_KIN} {_I} have": "",
}
_HOW_MANY = rf"how many {_KIN} {_I} have"
_INCLUDES = {
    "partner": ("wife", "husband"),
    "child": ("son", "daughter"),
    "parent": ("mother", "father"),
    "sibling": ("sister", "brother"),
    "pet": ("dog", "cat"),
}


def kinds_asked(question: str) -> frozenset[Kind]:
    """Empty unless the question asks for a lasting fact about the asker."""
    asked = _core(question)
    kinds = {KIND_OF[topic] for topic in _topics_asked(asked)}
    kinds.update(kind for shape, (kind, _) in _ASKS_NARROWLY.items() if compiled(shape).fullmatch(asked))
    if any(compiled(shape).fullmatch(asked) for shape in [*_ASKS_OF_RELATIVE, _HOW_MANY]):
        kinds.add(Kind.FAMILY)
    return frozenset(kinds)


def answers(question: str, sentence: str) -> bool:
    """Whether an anchor sentence plainly answers the question. Being of the same kind is not enough."""
    if not kinds_asked(question):
        return False
    asked, sentence = _core(question), sentence[:_LONGEST]
    stated, said = topics_stated(sentence), plain(sentence)
    kinds = {KIND_OF[topic] for topic in stated}
    if Topic.ALLERGY in stated and not compiled(_NOT_FOOD).search(said):
        stated.add(Topic.DIET)
    if stated & _topics_asked(asked):
        return True
    for shape, (kind, needed) in _ASKS_NARROWLY.items():
        if kind in kinds and (found := compiled(shape).fullmatch(asked)):
            word = re.escape(found.groupdict().get("word", ""))
            if re.search(needed.replace("{word}", word), said, re.IGNORECASE):
                return True
    return Kind.FAMILY in kinds and _answers_of_relative(asked, said)


def _core(question: str) -> str:
    """The last sentence that asks, without its politeness."""
    parts = re.findall(r"[^.!?\n]+\??", question[-_LONGEST:])
    last = next((part for part in reversed(parts) if part.endswith("?")), parts[-1] if parts else "")
    return _WRAPPING.sub("", plain(last).lower().rstrip("? "))


def _topics_asked(asked: str) -> set[Topic]:
    return {topic for shape, topics in _ASKS.items() if compiled(shape).fullmatch(asked) for topic in topics}


def _answers_of_relative(asked: str, said: str) -> bool:
    if found := compiled(_HOW_MANY).fullmatch(asked):
        kin = _words_for(found["kin"])
        counted = rf"\b(?:have|got|my|our|with|and) (?:an?|no|any|{v.NUMBER}) {WORD}{{0,3}}{kin}"
        is_parent = compiled(kin).fullmatch("kids") and compiled(rf"{v.PARENT} (?:of|to) {v.NUMBER}").search(said)
        return bool(is_parent or compiled(counted).search(said))
    for shape, needed in _ASKS_OF_RELATIVE.items():
        if found := compiled(shape).fullmatch(asked):
            kin = _words_for(found["kin"])
            if needed == _NAMED and compiled(rf"\b{NAME} is my {WORD}?{kin}(?!')").search(said):
                return True
            for mention in compiled(rf"(?<!'s )\b{kin}(?![- ]in[- ]law)").finditer(said):
                # What is said after the next person comes up is about them.
                rest = compiled(rf"\b(?:i|my|our)\b|\band (?:an? |{v.NUMBER} )?{v.KIN}").split(said[mention.end() :])[0]
                if compiled(needed).search(rest):
                    return True
    return False


def _words_for(kin: str) -> str:
    for relative, words in v.RELATIVES.items():
        # The catch-all line lists different animals, so only its first word stands for the others.
        if compiled(v.any_of(words)).fullmatch(kin) and (relative != "pet" or kin.startswith("pet")):
            return v.any_of(" ".join(v.RELATIVES[name] for name in (relative, *_INCLUDES.get(relative, ()))))
    return rf"{re.escape(kin.removesuffix('s'))}s?\b"
