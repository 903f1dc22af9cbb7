"""The wordings that mark a change, an end, a doubt or an attribute. They match lower case, written out in full."""

import re
from functools import cache

from nlp.identity.vocabulary import MONTH, OCCUPATION, any_of


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b{pattern}")


# What follows is wished, planned, supposed or someone else's claim.
UNASSERTED = any_of(r"""
    if unless whether maybe perhaps might may(?=_(?:be|have|not|move|switch|get|go|need|change|quit|start)) could would
    should wish hop(?:e|es|ing|efully) want(?:s|ed)? wanna plan(?:s|ning|ned)?_(?:to|on) thinking thought_(?:about|of)
    consider(?:s|ing|ed)? tempted dream(?:s|t|ed|ing)? (?:about|need|needs|trying|tried|ought|meant|supposed)_to
    going_to(?!_(?:the|a|my|bed|work)\b) gonna someday some_day one_day looking_(?:at|for|into|to)
    appl(?:y|ied|ying)_(?:for|to|at) interview(?:ed|ing)_(?:at|for) an_interview
    almost(?=_\w+ed|_quit|_sold|_bought|_left) nearly(?=_\w+ed|_quit|_sold|_bought|_left) probably imagine pretend
    suggest(?:s|ed)? recommend(?:s|ed)? propos(?:ed|ing)_(?:to|that|\w+ing) offered asked keeps?_(?:telling|saying)
    thinks? wonder(?:ing)? debating toying saving_(?:up|for) evaluating rumou?r intend(?:s|ing)? let_us
    talk(?:ed|ing)_(?:about|of) aim(?:ing)?_(?:to|for) in_case make_sure ensure
""")
# Talk about the moment or to the listener, which nothing later makes untrue.
CHATTER = any_of(r"""
    you your yours sounds? seems? feels? feeling looks worr(?:y|ied|ies) excited curious glad proud thankful
    grateful lucky stoked thrilled nervous anxious stressed overwhelmed confused stuck struggling sure agree think
    long_time wow congrats thanks thank amazing awesome inspiring rewarding important
""")
FUTURE = any_of(
    r"will shall soon eventually (?:moving|leaving|starting|switching|quitting|selling|getting|retiring)_.*\bnext"
)
SETTLED = any_of("instead from_now_on now going_forward no_longer anymore rescheduled")
LONG_AGO = any_of(r"""
    years_ago back_(?:in|when|then) (?:when|while)_(?:i|we|he|she)_(?:was|were|lived|worked)
    as_a_(?:kid|child|teen\w*|student) growing_up grew_up in_(?:19|20)\d\d
    in_(?:college|uni|university|high_school|my_(?:twenties|teens|\d0s)) originally childhood at_the_time
    before_(?:that|this|i|we|moving|joining) previously formerly my_first(?!_day) born
    (?:my|our|the)_(?:old|previous|former|last)_\w+(?:_\w+)?_(?:was|were|had)
""")
PASSING = any_of(r"""
    this_(?:week|weekend|once|time) for_(?:the|a|one|two|three|a_few|\d+)_(?:day|night|week|weekend|summer|fortnight)s?
    tonight temporar\w+ visit(?:ed|ing|s)? trip holiday vacation staying borrow(?:ed|ing)? rented rental loaner while
    tried trying test_dr[io]ve sometimes occasionally for_once one-off skipp(?:ed|ing) conference hotel
""")
ADDS = any_of(r"""
    also too(?!_\w) as_well another second(?!_floor) additional extra spare backup other both alongside in_addition
    on_the_side side on_top still added adding plus part-time volunteer(?:s|ing)?_as an?_volunteer
""")
CHANGES = any_of(r"""
    switch(?:ed|ing) swapped changed(?!_(?:the_oil|my_life)) moved relocated replaced replaces rescheduled postponed
    pushed shifted bumped brought_forward delayed extended raised increased decreased reduced lowered doubled halved
    upped (?:went|gone|goes|is|are|am|going|put_\w+)_(?:up|down)
    (?:up|down|rose|risen|fell|dropped|cut|jumped|slipped|grown|grew)_to upgraded downgraded migrated transferred
    promoted renamed reset rotated updated revised traded converted became become turned instead t(?:ook|aken)_over
    from_now_on going_forward as_of correction scratch_that these_days nowadays repainted dyed rewr(?:ote|itten)
    re(?:book|titl|financ|mortgag|locat|assign|brand|structur)ed overtaken ported made_the_(?:jump|switch|move)
    went_over_to an?_different no_longer anymore any_more cut_(?:the|my|our|back|down)
""")
HINTS = any_of(r"""
    now new currently lately again actually update finally officially started began joined took_up
    since_(?:the|my|\w+ing) just_got(?!_back) bought buying picked_up signed accepted made_me
    (?:am|is|are|gone|went)_back_(?:to|in|at|on)
""")

_ENDING = any_of(r"""
    no_longer stopped had_to_(?:stop|quit|give_up) pulled_out_of withdr(?:ew|awn)_from taken_off not_renew(?:ed)?
    (?:am|is)_over(?!_(?:\d|the|a)) quit g(?:ave|iven)_up(?:_on)? sold cancell?ed left dropped(?!_(?:to|off|by))
    ditched got_rid_of deleted uninstalled br(?:oke|oken)_up(?:_with)? split(?:_up)?_(?:with|from) divorced
    retired(?:_from)? resigned(?:_from)? (?:came|come|gone|went|am|is|me)_off(?!_(?:to|for|on|work|\d)) done_with
    (?:sick|tired)_of cut_out unsubscribed(?:_from)? moved_(?:out_of|off|away_from) instead_of rather_than used_to
    replaced replaces to_replace swapped traded(?:_in)? scrapped abandoned closed paid_off(?=_(?:the|my|our)) dumped
    g(?:ave|iven)_away rehomed fired(?:_from)? laid_off(?:_from|_by)? lost_interest_in outgr(?:ew|own) grown_out_of
    graduated(?:_from)? finished lost ended shut_down stepped_down(?:_as|_from)? t(?:ook|aken)_over_from recovered_from
    called_off removed last_day_at decommissioned dropped_out(?:_of)? shaved_off
""")
_PAST_THE_END = (
    r"(?:to|for|with|and|but|because|after|so|since|last|when|now|this|in favou?r"
    rf"|in (?:the )?(?:{MONTH}|spring|summer|autumn|fall|winter))\b"
)
_SCOPE = rf"(?P<what>(?: (?!{_PAST_THE_END})[^ ,:]+){{0,7}})"
# These also tell of small events: one leaves a job, and an umbrella.
ENDS_LOOSELY = any_of(r"""
    left dropped(?!_out) finished lost closed ended removed deleted (?:was|is|got|been)_cancell?ed sold_out
    (?:replaced|swapped)(?!.*_(?:with|for|by|as)\b) used_to(?!.*_(?:now|but|anymore)\b)
""")
TODAY = any_of("today yesterday this_(?:morning|afternoon|evening) last_night")
ENDS = rf"(?<!\bnot )(?<!\bnever )(?<!\bthe ){_ENDING}{_SCOPE}"
NO_MORE = r"(?:no longer|no more|(?:not|cannot|never)(?=.* any ?(?:more|longer)\b))(?P<what>[^,:]*)"
ALTERED = (
    r"(?<!\w)\w+ (?P<whose>my|our|the|his|her|their)"
    r"(?P<what>(?: (?!(?:to|from|over|into|up|down|back|by)\b)[^ ,:]+){1,4})"
    r" (?:to|from|over|into|up|down|back|by|until|:|,)(?!\w)"
)
# When the change was made is no part of what it changed to.
WHEN_TOLD = any_of(r"""
    these_days
    (?:last|this|next)_(?:week|weekend|month|year|morning|night|term|quarter|spring|summer|autumn|fall|winter)
    (?:\w+_){1,2}(?:day|week|month)s?_ago full_time for_good at_last turns_out
""")
IS_THE = r"(?:is|are)(?: now)?(?: my| our| the)?(?P<role>(?: (?!(?:now|and|but|of|at|for|since|these)\b)[^ ,]+){1,3})"
FROM = rf"from(?! now)(?=(?: [^ ,]+){{1,4}} (?:to|into)\b|(?: [^ ,]+){{1,2}}$){_SCOPE}"
DENIES = (
    r"(?:not(?! only| just| sure)|never|cannot(?! wait| believe)|hates?|dislikes?|detests?|(?<=have )no|(?<=has )no)"
    r"\b(?P<what>[^,:]*)"
)
IS_OVER = (
    any_of(r"""
    died passed_away lapsed? folded cancell?ed called_off (?:is|are)_(?:over|gone|off|dead|history) ended
    closed(?:_down)? shut_down expired broke_up split_up divorced sold stolen totall?ed written_off put_down healed
    cleared_up left quit retired resigned stepped_down discontinued deprecated scrapped fell_through disbanded
    moved_out separated
""")
    + r"(?= *$| *[,:]| (?:last|this|on|in|yesterday|a|two|for|now|after|because|so|and|over)\b)"
)

_VALUE = (
    r"(?P<value>(?: (?!(?:and|but|because|with|since|last|after|so|for|from|as|now|which|where|when)\b)[^ ,:]+){1,6})"
)
_DWELLING = r"(?:flat|apartment|house|place|home|condo|studio|cottage)"
_NOT_A_TIME = r"(?! (?:the )?(?:\d+(?:st|nd|rd|th|am|pm|:)|next|\w+day\b|a new office))"
# Attributes of which somebody has one at a time: words without which a shape cannot match, and the shape.
ATTRIBUTES = {
    "home": (
        "live lives living based moved relocated settled settling reside resides address home flat apartment house "
        "place condo studio cottage room",
        rf"(?:(?:lives?|(?<!of )living|based|settl(?:ed|ing)|resides?)(?: now| back)? (?:in|into|at|on|near)"
        r"|(?:moved|relocated)(?: house| here| (?:back|over|out|up|down|across)(?: [^ ]+){0,2}?)?"
        rf"(?: from(?: [^ ]+){{1,3}})? (?:to|into){_NOT_A_TIME}"
        rf"|(?<!mail )(?<!ip )(?:address|home) (?:is|:)(?: now)?"
        rf"|(?:my|our|new|rent an?|renting an?) (?:[^ ]+ )?(?:{_DWELLING}|room)(?: is)? (?:in|on|at)){_VALUE}",
    ),
    "employer": (
        "work works working job joined started hired employed employer day position role post at",
        rf"(?:(?:works?|working|employed)(?: now| full-time)?(?: (?:as|in)(?: [^ ]+){{1,4}})? (?:at|for|by)"
        rf"|employer is(?: now)?"
        rf"|(?:am|is) an?(?: [^ ,]+){{0,2}} {OCCUPATION} (?:at|for|with)"
        rf"|(?:job|post|position|role|first day|started|hired)(?: is| as(?: [^ ]+){{1,4}})? (?:at|with|by))"
        rf"(?! \d| night| home| an? ){_VALUE}",
    ),
    "occupation": (
        "am is as promoted became title",
        rf"(?:(?:am|is|became|as)(?: now)? an?|promoted to|title is(?: now)?|am now(?: the)?)"
        rf"(?P<value>(?: [^ ,]+){{0,2}} {OCCUPATION}|(?<=promoted to)(?: [^ ,]+){{1,3}})",
    ),
    "car": ("drive drives driving car", rf"(?:(?:drives?|driving)(?: now)?|car is(?: now)?) an?{_VALUE}"),
    "bank": ("bank banks banking", rf"(?:banks?|banking) (?:with|at|is){_VALUE}"),
    "study": ("major majoring studying study studies", rf"(?:majoring in|major (?:is|to)(?: now)?){_VALUE}"),
    "name": ("name call go", rf"(?:(?<=my )name (?:is|to)(?: now)?|call me|go by){_VALUE}"),
    "age": (
        "am is turned",
        r"(?<!who )(?:am|is|turned)(?: now)?(?P<value> \d\d?)(?= years? old| *$| now| today| last| yesterday| ,)",
    ),
    "partner": (
        "dating married engaged single divorced relationship out",
        r"(?:dating|married to|engaged to|relationship with|going out with"
        r"|(?:am|is)(?: now)?(?= single| divorced))(?P<value> [^ ,]+)",
    ),
    "diet": (
        "vegan vegetarian pescatarian pescetarian keto paleo carnivore",
        r"(?:am|is|are|went|gone|became|been|to|turned)(?: a| now| fully| strictly| strict)*"
        r"(?P<value> (?:vegan|vegetarian|pesc[ae]tarian|keto|paleo|carnivore))(?! (?:food|restaurant|recipe|place))",
    ),
}
# Ends of an attribute that name no value.
ATTRIBUTE_ENDS = {
    "employer": r"(?:(?:quit|left|lost) (?:my|his|her|the) job|laid off|made redundant|(?:got|was|been) fired|resigned"
    r"|(?<!a )retired(?! the)|unemployed|new job|changed jobs|handed in (?:my|his|her) notice|changed careers?)\b",
    "partner": r"(?:broke up|broken up|split up|divorced?|separated|got married|got engaged|called it quits"
    r"|(?:no longer|not) together|(?:things|it) ended with|ended (?:things|it) with|dumped)\b",
    "car": r"(?:(?:sold|scrapped|got rid of) (?:my|the|our|his|her) car|new car)\b",
    "home": r"(?:moved (?:out|house|away|in)(?! with the| on the))\b",
    "diet": r"(?:eat|eats|eating) (?:meat|fish|chicken|steak)\b.*\b(?:again|now)"
    r"|(?:started|back to) eating (?:meat|fish)",
}
