"""The parts of speech that shapes are built from, each a piece of a regular expression."""

from nlp.identity import vocabulary as v
from nlp.identity.vocabulary import any_of

_LINK = any_of("""
    and but so or who which that with at in on for from by to of as since because if when now here btw too though please
    last
    pls any_?more again i what how can could do is any lol haha fyi myself these_days based living working looking
    trying
    specializing specialising doing studying named called
""")
# The phrase ends here, so "I'm a nurse" is not the start of "I'm a nurse short this week".
END = rf"(?= ?(?:$|[^\w\s'-]|- )| {_LINK})"
STOP = r"(?= ?(?:$|[^\w\s'%/-](?!\d)|- )| (?:and|but|so|btw|here|now|by the way|please|pls|thanks|i|any ?more)\b)"
WORD = (
    r"(?:(?!(?:of|to|for|with|at|in|on|the|a|an|my|your|his|her|their|not|no|and|about|like|from|by|this)\b)[\w'/.-]+ )"
)
CAPITAL = r"(?-i:[A-ZÀ-Þ])"
NAME = rf"(?!{v.NOT_NAME})[^\W\d][\w-]{{1,20}}\b"
PROPER = rf"(?={CAPITAL}|{v.GIVEN_NAME})(?!{v.NATIONALITY}){NAME}(?!')"
FULL_NAME = rf"(?:(?:dr|mrs?|ms|prof)\.? )?{PROPER}(?: {CAPITAL}[\w'-]+){{0,2}}"
ANY_NAME = rf"(?!{v.NATIONALITY}|{v.DIET}|{v.AFFECTED}|{v.OCCUPATION}){NAME}"
FIGURATIVE = any_of("""
    fear hope denial constant a_(?:world|bubble|state|society|simulation|dream) my_(?:head|inbox|terminal|own) hell
    chaos
    the_(?:moment|past|present|future|terminal|office|real|shadow|next|last|other|end|top|bottom|second|same|browser)
    excel vim emacs vs_?code python linux mac windows slack git\\w* jeans hoodies sweatpants leggings spreadsheets step
    chapter page line version \\d+ it this that another react typescript postgres\\w* docker bed
    nowhere tears microservices kubernetes aws
""")
PLACE = rf"(?!{FIGURATIVE})\w"
ROLE = (
    rf"(?!(?:\w+ )?(?:bad|terrible|awful|good|great|lousy|slow|fast|hard|decent|poor|home|amateur|nervous|keen|avid)\b)"
    rf"{WORD}{{0,4}}(?:co-?)?(?!{v.NOT_OCCUPATION})"
)
_OF_A_THING = (
    r"(?! (?:of|on|in) (?:the|this|that|my) (?:\w+ )?(?:file|folder|machine|computer|server|repo|account|group|chat)\b)"
)
# A listed occupation, or any noun after a word that only goes with one.
JOB = (
    rf"(?:{ROLE}{v.OCCUPATION}|(?:freelance|retired|qualified|licen[sc]ed|registered|certified"
    rf"|professional(?! (?:procrastinator|idiot|overthinker))|chartered|trainee"
    rf"|self-employed) {WORD}{{0,2}}\w+|{WORD}{{0,2}}\w{{3,}}(?:er|or|ist"
    rf"|ian)(?= by (?:trade|profession))){END}{_OF_A_THING}"
)
AT = rf"[^,;]{{0,50}}? (?:at|for|with) (?:{CAPITAL}|an? |the (?!moment|time))"
TIMES = r"(?:for|since) (?:\w+ ){0,3}(?:years?|decades?|(?:19|20)\d\d)\b"
NOT_NOW = r"(?![^,;]{0,60}\b(?:today|tonight|tomorrow|yesterday|this (?:time|once|one|morning|week|weekend)|for now)\b)"
AGE = rf"(?:[1-9]\d|(?:twenty|thirty|forty|fifty|sixty|seventy|eighty)(?:[- ]{v.NUMBER})?|\w{{3,5}}teen)\b"
ILLNESS = rf"{WORD}{{0,3}}(?!{v.PASSING_ILLNESS}){v.CONDITION}(?:{END}|(?= type| {v.CONDITION}))"
HAVE = r"(?:i have(?: had)?|i got|i do not have)"
AM = rf"(?:i am|i have been|i became)(?: an? {AGE} years old,?| {AGE}(?: years old)?)?"
A = r"(?: an?| the)?"
PRONOUNS = r"(?:she|he|they|xe|ze) ?/ ?(?:her|him|them|they|she|he|xem|zir)\b"
REPLY = any_of("""
    answer reply respond use write give show include explain keep be speak talk address call refer format cite add put
    start end suggest recommend mention apologi[sz]e ask tell provide convert assume say list avoid stick default skip
    send remind offer make sign spell quote round translate correct check
""")
LASTING = any_of("""
    from_now_on from_here_on going_forward (?:as_a|an?_standing|a_general|house)_rule
    in_(?:the_)?future(?=$|_just|[,.!]|_please|_(?:do|use|keep|always|answer|give)) henceforth
    by_default(?!_if) (?:in|for)_(?:all|every)_(?:\\w+_){0,2}(?:answers?|repl(?:y|ies)|responses?|chats?|conversations?)
""")
TRADE = any_of("""
    teaching nursing practi[cs]ing farming coding programming lecturing driving_(?:a_)?(?:bus|truck|lorr|taxi)\\w*
    freelancing
""")
UNIVERSITY = any_of(
    "university uni college polytechnic mit stanford harvard yale berkeley caltech ucla nyu ucl lse eth"
)
BUSINESS = any_of("""
    business company startup shop store bakery caf[eé] restaurant agency firm farm studio practice clinic salon charity
    nonprofit consultancy bar pub gym brewery hotel team lab department bookshop bookstore garage
""")
