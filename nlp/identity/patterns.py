"""The shapes of statements about oneself. Each is matched against a clause as `clauses.plain` spells it."""

from nlp.identity import phrases as p
from nlp.identity import vocabulary as v
from nlp.identity.topics import Topic

# Matched where a clause begins, which is what keeps out "he asked if I'm a nurse".
OPENINGS = {
    Topic.ALLERGY: [
        rf"i am (?:not )?(?:\w+ly )?(?:allergic|anaphylactic|intolerant) to (?!bad |(?:\w+ )?{v.NUISANCE}{p.END}"
        rf"|\w{{3,12}}ing )",
        rf"{p.AM} (?:not )?(?:\w+[- ]intolerant|sensitive to {v.ALLERGEN})",
        rf"(?:{p.HAVE}|i developed|i suffer from)(?: an?| no| any)? {p.WORD}{{0,4}}(?:allerg(?:y|ies)"
        rf"|intolerances?){p.END}"
        rf"(?! to {v.NUISANCE})",
        rf"{p.WORD}{{0,2}}{v.ALLERGEN}(?: and \w+)? (?:\w+ )?(?:gives?|makes?|sends?|brings?|puts?|could|can"
        rf"|will) (?:\w+ly )?(?:kill )?"
        r"(?:me|my)\b(?:(?<=kill me)|[^,;]{0,25}\b(?:anaphyla|hives|rash|swell|sick|ill\b|migraine|hospital|wheez"
        r"|throat))",
        rf"i (?:react badly|have a \w+ reaction|go into anaphyla\w+(?: shock)?|get hives"
        rf"|break out in hives) \w+ .{{0,20}}{v.ALLERGEN}",
        rf"i cannot take {v.ALLERGEN}|{v.ALLERGEN} (?:(?:does|do) not agree with me|(?:is|are) (?:a no[- ]go"
        rf"|off[- ]limits|out|dangerous) for me)|i am (?:not )?{v.ALLERGEN} (?:allergic|sensitive)",
        rf"i (?:swell up|get (?:hives|a rash|sick|ill)|cannot breathe|react) (?:if|when|whenever|from"
        rf"|after) [^,;]{{0,20}}{v.ALLERGEN}",
        r"my (?:only |main |food )?allerg(?:y is|ies are|ies include) (?!bad|acting|terrible|awful|worse|\w+ing\b)",
        r"i (?:carry|need|have) an epi-?pen|allerg(?:y|ies): \w",
    ],
    Topic.CONDITION: [
        rf"{p.AM}(?: not)?{p.A} (?:type[- ]\w+ |{v.NUMBER} (?:weeks|months) |\w+ly |red-green )?{v.AFFECTED}{p.END}"
        r"(?! (?:to|as|with (?:ideas|rage))\b| or what)",
        rf"(?:{p.HAVE}|i suffer (?:from|with)|i am having|i live with|i have (?:been living|lived|struggled) with"
        rf"|i struggle with|i deal with|i was born with|i survived|i am being treated for|i get|i manage"
        rf"|i am in remission from)(?: an?)? {p.ILLNESS}(?! (?:from|about|over) (?:this|that|the)\b)",
        r"i (?:was|got|am|have been) diagnosed (?:with|as)\b",
        r"i (?:use|am in|need) an? (?:wheelchair|screen reader|cpap|insulin pump)|i wear hearing aids",
        r"i am (?:on the (?:autism )?spectrum|a recovering \w+|in recovery\b(?! mode))|i had a (?:stroke(?! of)"
        r"|heart attack (?:\w+ ){1,2}(?:ago|year)|\w+ replacement (?:last|in)|\w+ transplant)",
    ],
    Topic.MEDICATION: [
        rf"i (?:take|am on|am taking|have been (?:on|taking)|(?:was|am|got) (?:prescribed|put on)|use|inject|am off"
        rf"|came off"
        rf"|(?:started|stopped)(?: taking| on)?) (?:an? |my )?(?:[\w.]+ ){{0,3}}{v.MEDICINE}",
        rf"i (?:take|am on) (?!an? |the |it |my |time|notes|walks|breaks|photos"
        rf"|calls)\w+ (?:(?:twice |once )?(?:daily|a day)|for (?:my )?{p.ILLNESS}|for my (?:heart|thyroid|blood))",
        r"i (?:take|am on) (?:\w+ ){0,2}\d+ ?(?:mg|mcg)\b|(?:medications?|meds): \w",
    ],
    Topic.DIET: [
        rf"(?:{p.AM}|we are|i went|i have gone|i stopped being)(?: not)?{p.A} (?:strict |lifelong )?{v.DIET}{p.END}",
        rf"(?:i|we) (?:only )?(?:eat|keep|follow|am on|stick to|do)(?: only)?{p.A} (?:strict )?(?:{v.DIET}"
        rf"|[\w-]+ diet\b)",
        rf"(?:i|we) (?:do not|cannot|never|must not|am not allowed to) (?:eat|drink|have|digest|tolerate|do|touch) "
        rf"{p.NOT_NOW}(?<!not have )(?:any |red |raw )?{v.ALLERGEN}|i cannot have (?:any )?{v.ALLERGEN}",
        rf"i (?:avoid|gave up|cut out|(?:stopped|quit|started) (?:eating|drinking)"
        rf"|have to avoid) (?:red )?{v.ALLERGEN}",
        rf"no {v.ALLERGEN}(?: or \w+)? for me{p.STOP}|i am (?:an? )?(?:practi[cs]ing |observant )?(?:muslim|jewish"
        rf"|hindu|jain|sikh){p.END}[^;]{{0,30}}{v.ALLERGEN}",
        rf"i have not (?:eaten|had|touched) (?:any )?{v.ALLERGEN} (?:in|for|since) (?:\w+ ){{0,2}}(?:years|\d{{4}})",
        r"i (?:have to |must |need to )?(?:avoid|cannot (?:eat|have|drink)) [\w ]{2,30} (?:because of|due to"
        r"|with) my (?:med|allerg|condition|heart|kidney)",
        rf"i (?:do not|never) drink{p.STOP}|i (?:quit|stopped|gave up) drinking{p.END}"
        rf"|i eat {v.ALLERGEN} (?:again|now)|diet: \w",
    ],
    Topic.BLOOD_TYPE: [
        r"my blood (?:type|group) is\b|i (?:am|have) (?:blood )?(?:type|group) (?:a|b|ab|o)(?:[+-]| pos| neg|$)"
    ],
    Topic.NAME: [
        rf"(?:my (?:(?:first|last|full|real|middle|preferred|given|family) )?(?:nick|sur)?name is"
        rf"|(?:the )?name is(?= \w+{p.STOP})"
        rf"|name:|i am called|i changed my name to|my name is spel\w+) (?:not (?={p.CAPITAL}))?{p.NAME}",
        r"(?:(?:you can|you may|(?:my |most )?(?:friends|folks|people|everyone|everybody|they)(?: just)?|do not|never"
        r"|i prefer you|(?:can|could) you|i (?:want|would like) you to) )?"
        rf"(?:calls? me|address me as|refer to me as) (?:dr\.? )?(?:{p.NAME}"
        rf"|{p.CAPITAL}\b)(?: {p.CAPITAL}\w+)?(?:{p.STOP}| from now| instead| not)(?!, but)",
        rf"(?:i (?:go by|prefer to be called|like to be called|prefer being called|am known as)"
        rf"|\w+ knows? me as) (?!bus|train|car|bike|foot|feel){p.NAME}",
        rf"i am (?!{v.DIET}|{v.AFFECTED}|{v.OCCUPATION}){p.FULL_NAME}(?:{p.STOP}| from )",
        rf"(?:it is|this is|i am) {p.ANY_NAME},? (?:btw|by the way|here(?! to| for))\b",
        rf"(?:this|it) is (?:{p.FULL_NAME}(?: speaking| again| from|, (?:i (?:need|want|have|would)|your)\b)"
        rf"|{v.GIVEN_NAME}\W*$)|i am {p.ANY_NAME}(?:, | and i am )(?:an? {p.JOB}|{p.AGE}|nice to meet)",
    ],
    Topic.PRONOUNS: [
        rf"(?:my )?(?:preferred )?pronouns are|pronouns: "
        rf"|(?:(?:i use|i go by|i am|use|it is|i prefer) )?{p.PRONOUNS}(?:{p.STOP}| pronouns| for me)",
        rf"i am (?:an? )?(?:non-?binary|trans(?:gender)?(?: man| woman)?|woman|man(?! of)|female|male){p.END}",
    ],
    Topic.AGE: [
        rf"(?:i am|i turned|i have turned|my age is|age:) (?:an? |only |almost |nearly )?{p.AGE}(?: years old|{p.STOP}"
        rf"|[mf]\b)",
        rf"i (?:turned|turn|am turning|will be) {p.AGE} (?:last|this|next|in|on|today|yesterday|tomorrow)\b",
        r"at (?:age |the age of )?[2-9]\d(?: years old)?, i am\b",
        r"i am in my (?:early |mid[- ]?|late )?(?:[2-9]0'?s|\w{3,5}ties)\b|i was born [^,]{0,20}(?:19|20)\d\d",
    ],
    Topic.BIRTHDAY: [
        rf"(?:my (?:birthday|bday|date of birth|dob) (?:is|falls)|birthday:|i was born(?: on| in)?) [^,;]{{0,16}}(?:\d"
        rf"|{v.MONTH})"
        r"(?!\d? (?:days|weeks))",
    ],
    Topic.INSTRUCTION: [
        rf"(?:(?:i (?:want|need|would like) you to|you (?:should|must)|(?:can|could) you(?: please)?|remember to"
        rf"|make sure (?:to|you)) )?"
        rf"(?:always|never|do not ever) (?!say never|be closing|give up){p.REPLY}(?![^,]*(?:, right| or [^,]*)\?)",
        rf"{p.LASTING}[,:]? (?:please |only |just |always |never |do not |no |stop |you |can you "
        rf"|i (?:want|would|need|prefer)|{p.REPLY})",
        rf"(?:do not |only |stop |no |can you |could you )?(?:{p.REPLY}|using"
        rf"|more)[^;]{{0,80}} (?:{p.LASTING}(?:{p.END}|(?<!default))|always{p.STOP}|every time{p.STOP})",
        rf"(?:whenever|every time|any ?time|when) (?:i ask|you (?:{p.REPLY}))[^,]{{0,60}},? (?:please |always |never "
        rf"|do not )*{p.REPLY}",
        rf"{p.REPLY}[^;]{{0,80}} unless i (?:say|ask|tell)"
        rf"|i (?:only )?(?:want|need|would like) [^;]{{0,60}} {p.LASTING}",
        r"i would (?:prefer|like|appreciate) it if you (?:did not|didn'?t|always|never|stopped|kept)"
        r"|i would rather you\b",
        r"keep (?:all )?(?:your |the )?(?:answers|replies|responses) \w|no (?:more )?\w+(?: \w+)?,? ever\b",
        rf"stop (?:(?:using|adding|giving me) (?:\w+ ){{0,2}}{v.STYLE}|apologi[sz]ing|calling me"
        rf"|(?:ending|starting) (?:every|your|each))",
    ],
    Topic.TASTE: [
        rf"i (?:always |do )?prefer {p.NOT_NOW}"
        rf"(?!(?:the|this|that|these|those|yours?|option|version|not to(?: say|$)|it{p.STOP})\b)\w",
        rf"i (?:like|want|love|hate|dislike|need|do not like|cannot stand|am not a fan of|only want|appreciate"
        rf"|would prefer|would rather (?:have|get)) {p.NOT_NOW}"
        rf"(?:(?:it )?when you|(?:my|all(?: my| your)?) (?:{v.STYLE}|\w+ in {v.STYLE})"
        rf"|(?:\w+ ){{0,2}}(?<!the )(?<!your )(?<!these )(?<!those )"
        r"(?:answers|replies|responses|explanations|emojis|bullet points|jargon"
        r"|small talk)\b(?! (?:to|for|about|on) (?!be)))",
        r"my (?:all-time )?(?:favou?rite|fave?|preferred) (?!part|bit|one|thing|line)(?:\w+ ){1,3}(?:is|are) (?!not"
        r"|out|clos|broke|\w+ing )",
        r"my (?:main )?hobb(?:y is|ies are)\b",
        rf"i (?:always|only|never) use (?!it\b|that|this|them|those)\w"
        rf"|i (?:hate|cannot stand|dislike|do not like) (?:{v.ALLERGEN}|cilantro|coriander|olives|spicy)",
    ],
    Topic.RELATIVE: [
        rf"(?:i|we) (?:have|got|adopted|rescued|own|had|do not have|am raising|are raising|are expecting|am expecting"
        rf"|keep) "
        rf"(?:(?:an?|no|any|{v.NUMBER}) {p.WORD}{{0,4}}|twin |grown |young )?(?<!hot ){v.KIN}(?! on (?:the"
        rf"|my) (?:brain|mind|lap))(?:{p.END}|(?= aged| last| under| \w+ (?:months|weeks|years)| {p.PROPER}))",
        rf"{p.AM}(?: not)? (?:an? )?(?:married|engaged|divorced|widow(?:ed|er)?|single|separated|only child)"
        rf"(?:{p.STOP}| with (?!the)| for | since "
        rf"| to (?!(?:my (?:job|work)|the|this|that|it|an? \w+ (?:idea|approach))\b))",
        r"(?:i|we) got (?:married|engaged|divorced)\b|we have been married"
        r"|(?:i|we) (?:live with|care for|look after|(?:am|are) raising|share custody of) (?:my|our) " + v.KIN,
        rf"{p.AM}{p.A} {p.WORD}{{0,3}}{v.PARENT}{p.END}",
        rf"(?:i|we) have (?:an? {v.NUMBER} (?:years old|month[- ]old){p.END}|an? pet (?!peeve|project|theory|hate)\w)",
        rf"i am (?:the (?:youngest|oldest|eldest)|one) of {v.NUMBER}(?:{p.STOP}| {v.KIN})|i am an? twin{p.END}",
        rf"{p.NAME} is my {p.WORD}?{v.KIN}{p.END}",
        rf"(?:my|our) (?!\w+'s {v.KIN}){p.WORD}?{v.KIN}(?:'?s)?(?: and i|,? who)? (?:names? (?:is|are)"
        rf"|(?:is|are) (?:called|named)|birthday is|lives? (?:in|with)"
        rf"|works? (?:as|at|for|in)|passed away|was born|died"
        rf"|(?:is|are|turned|turns|just turned) (?:{v.NUMBER}(?:{p.END}| years| months| next| last)"
        rf"|{p.PROPER}{p.END}|an? (?:{p.JOB}|{p.WORD}{{0,3}}{v.KIN})|allergic|{v.DIET}|{v.AFFECTED})"
        rf"|has (?:an? )?(?:\w+ allergy|{p.ILLNESS})"
        rf"|is pregnant|(?:have been married|got married|got divorced|split up|broke up)"
        rf"|have (?:an?|{v.NUMBER}) {p.WORD}{{0,2}}{v.KIN})",
    ],
    Topic.JOB: [
        rf"(?:{p.AM}|my (?:job|profession|occupation|role|job title|day job) is|i (?:qualified|trained) as)(?: an?"
        rf"| the) {p.JOB}",
        rf"{p.AM}(?: the)? (?:{p.ROLE}{v.OCCUPATION} (?:at|for|by)|(?:head|vp|director|ceo|cto) of) "
        rf"|(?:job|occupation): \w",
        r"i (?:work|am working|have (?:been working|worked)|started(?: working| work| a new job)?|got a (?:new )?job"
        r"|(?:was|got) (?:promoted|hired)|am employed)(?: [\w-]+ ?(?:time|ly)"
        r"| nights)? (?:as (?!expected|hard|fast|much|long|well|if|soon|quick)|(?<=promoted )to )",
        rf"i am (?:semi-)?(?:retired|unemployed|self[- ]employed|freelance|between jobs"
        rf"|in the (?:army|navy|military|air force)){p.END}",
        r"i (?:teach|lecture in|practi[cs]e (?=law|medicine))(?! (?:you|it|them|him|her|my|myself|this|that)\b)"
        r"|i retired\b|i freelance\b",
        r"i am in (?:sales|marketing|finance|tech|hr|construction|healthcare|retail|academia|insurance|real estate)"
        + p.STOP,
        rf"i drive an? (?:\w+ )?(?:bus|lorry|truck|taxi|cab|ambulance|train|forklift) for |i drive for {p.CAPITAL}",
        rf"my (?:job|work|career) is in (?!danger|jeopardy|trouble|progress)\w"
        rf"|i do {p.WORD}{{0,2}}{v.SUBJECT} (?:at|for) (?:an? |{p.CAPITAL})",
        r"i (?:earn|make) (?:my|a) living (?:as|by|from|\w+ing)\b"
        r"|i serve in the (?:army|navy|military|air force|marines)",
        rf"my {p.BUSINESS} (?:makes|sells|builds|speciali[sz]es in)\b(?! (?:me|us|it)\b)",
        rf"i am (?:re)?training (?:to be(?:come)?|as) an? {p.JOB}",
        rf"i have been {p.TRADE}(?! my)[^,]{{0,40}} {p.TIMES}|i [^,;]{{2,50}} for a living\b"
        rf"|i do [\w ]{{2,30}} for work{p.STOP}",
        rf"i (?:run|own|manage|founded|co-founded|lead) (?:an?|my own|our|the) {p.WORD}{{0,3}}{p.BUSINESS}{p.END}",
        rf"i (?:work|have (?:worked|been working)) in "
        rf"(?!(?:the )?(?:morning|evening|dark|(?:\w+ )?bursts|batches|silence|sprints)|{p.FIGURATIVE})\w",
        r"i (?:quit|left|lost|resigned from) my job|i (?:was|got|have been) (?:laid off|fired(?! up)|made redundant)"
        r"|i work in (?-i:IT)\b|i work (?:nights|night shifts)",
    ],
    Topic.EMPLOYER: [
        r"i (?:work|have (?:worked|been working)|am employed|got a (?:new )?job|started (?:working|a new job)"
        r"|am interning|(?:was|got) hired)"
        r"(?: [\w-]+ ?(?:time|ly)| nights)? (?:at|for|by) (?!(?:night|home|\d|it\b|this|that|hours|an hour|free|about"
        r"|my (?:desk|own)|a (?:while|bit|few|slow)|the (?:moment|weekend)))",
        rf"i (?:am working|started|work) (?:at|for) {p.CAPITAL}|my (?:employer is|company is called)"
        rf"|i (?:quit|left|lost) my job at\b",
        rf"(?:{p.AM} (?:an?|the)|i work as(?: an?)?) {p.JOB}(?={p.AT})|i (?:teach|work in|work on){p.AT}",
        rf"i (?:left|quit|joined|resigned from) {p.PROPER}(?: last| in (?:\d|{v.MONTH})| \w+ \w+ ago| for| to join)",
        rf"i have been (?:at|with) {p.PROPER}(?: \w+)? {p.TIMES}",
        rf"i (?:switched|changed) (?:jobs|careers|employers){p.END}",
        rf"i joined {p.PROPER}[^,]{{0,30}} as an? |i work (?:remotely|from home){p.END}",
    ],
    Topic.FIELD: [
        r"i (?:study|research|major in|majored in|speciali[sz]e in|am majoring in|do research (?:on|in|into)) "
        r"(?!(?:the (?:logs?|code|docs|error|output|map|menu)|at|for|best|better|a lot|every|hard|with|in|when|it"
        r"|this|that|late|more|all|by|from|on)\b)\w",
        rf"i (?:am studying|studied|have been studying|am reading"
        rf"|am researching) (?:{p.WORD}{{0,2}}{v.SUBJECT}{p.END}(?! for (?:my|a|an|the)\b)|to be(?:come)? an? )",
        rf"i (?:am doing|am pursuing|am getting|am finishing|am working on|am studying for|have|hold|did|got|finished"
        rf"|started|am starting) (?:an?|my) {p.WORD}{{0,2}}{v.DEGREE}{p.END}",
        r"i am (?:writing|doing) (?:my|a) (?:\w+ )?(?:thesis|dissertation) (?:on|about|in)\b",
        r"my (?:main |current |phd |doctoral )?"
        r"(?:(?:research(?: area| field| topic| focus| interests?)?|field(?: of \w+)?|major|speciali?ty|area of \w+) "
        r"(?:is|are) (?!(?:not|going|due|empty|null|stuck|done|a mess|\w+ed)\b)"
        r"|(?:research|thesis|dissertation|phd|degree|background) (?:is (?:on|in|about)|focuses on|looks at))",
        rf"{p.AM}{p.A} {p.WORD}{{0,3}}(?:{v.SUBJECT} (?:major|{v.STUDENT})"
        rf"|(?:{v.STUDENT}|researcher|postdoc|professor) (?:in|of|studying|working on|researching)\b)",
    ],
    Topic.SCHOOL: [
        rf"{p.AM}{p.A} {p.ROLE}{v.STUDENT}{p.END}",
        r"i (?:study|am studying) (?:\w+ ){0,3}at (?!night|home|the (?:moment|library)|\d)"
        r"|i graduated (?:from|in|with)\b",
        rf"i (?:go to|attend|am at) (?:{p.WORD}{{0,2}}{p.UNIVERSITY})(?:{p.END})",
        r"i am in (?:my \w+ year (?:of|at)|(?:high|grad|med|medical|law|nursing) school|college|\d+th grade"
        r"|year \d+)\b",
    ],
    Topic.FORMER_WORK: [
        rf"i (?:used to (?:work (?:as|at|for|in)|teach|be an? {p.JOB})|worked (?:as an?|at {p.CAPITAL})"
        rf"|was an? {p.JOB} {p.TIMES})"
    ],
    Topic.RESIDENCE: [
        rf"(?:i|we|my \w+ and i) (?:live|reside|(?:am|are) (?:living|based|located)|have (?:lived|been living)|settled)"
        rf"(?: alone| here| just| up| out| with [\w ]{{2,25}}?)? (?:in|near|outside|out of"
        rf"|on (?=the \w+ (?:coast|floor)|an? (?:farm|boat|island)|{p.CAPITAL})|at (?=\d+ \w+ \w)) ?{p.PLACE}",
        rf"(?:i|we|my \w+ and i) (?:have )?(?:moved|relocated|emigrated|immigrated)(?: back| home| house| here){{0,2}}"
        rf"(?: from [\w ]{{2,25}}?)? to (?!the (?!u[ks]|{p.CAPITAL}|countr|coast|city|suburbs)|an? ){p.PLACE}",
        rf"(?:i|we) (?:rent|own|bought|have) an? {p.WORD}{{0,2}}(?:flat|house|apartment|condo|home) in {p.PROPER}"
        rf"|home is (?:in )?{p.PROPER}",
        rf"i have been in {p.PROPER}(?: \w+)? {p.TIMES}|(?:my|our) (?:flat|house|apartment) is in {p.PROPER}",
        rf"i am in the (?:uk|us|usa|eu){p.STOP}",
        rf"my (?:home|address|home address|city|time ?zone) is (?:in |at )?(?:{p.CAPITAL}|\d)|(?:location|home): \w"
        rf"|i live alone|where i live{p.STOP}|i call \w+ home",
    ],
    Topic.ORIGIN: [
        rf"(?:i am|i come|we are|i hail|i am {p.FULL_NAME},?) from (?!an? (?!(?:\w+ )?(?:village|town|city))"
        rf"|the \w+ (?:page|team|department)){p.PLACE}|i (?:e|im)migrated from\b|my home ?(?:town|country) is\b",
        rf"i (?:grew up|was (?:born and )?raised|was born) (?:in|near) (?!\d|{v.MONTH}|the \d){p.PLACE}",
        rf"i am (?:an? |half )?{v.NATIONALITY}(?:-\w+)?(?:{p.END}| citizen| expat)",
    ],
    Topic.LANGUAGE: [
        r"my (?:(?:native|first) language|(?:mother|native) tongue) is\b"
        r"|\w+ is (?:not )?my (?:(?:native|first|second) language|mother tongue)",
        rf"i am (?:not )?an? (?:non-)?native (?:\w+ )?speaker|i (?:only )?speak (?:only |fluent )?{v.LANGUAGE}"
        rf"|i am (?:bilingual|fluent in {v.LANGUAGE})",
    ],
    Topic.FORMER_HOME: [rf"i (?:used to live|lived) in {p.PLACE}"],
}

# Matched at any "my" or "our", since these take the fact for granted: "a gift for my wife Ana".
MENTIONS = {
    Topic.ALLERGY: [rf"my {p.WORD}?{v.ALLERGEN} (?:allergy|intolerance)|my allergy to {v.ALLERGEN}"],
    Topic.CONDITION: [
        rf"my (?:type \w+ )?(?!{v.PASSING_ILLNESS}|anxiety|ms\b|pots|disease|\w+ problem){v.CONDITION}(?!')"
    ],
    Topic.RELATIVE: [
        rf"(?:my|our) (?!\w+'s {v.KIN}){p.WORD}{{0,2}}{v.KIN}(?: ?[,(] ?(?={p.PROPER}(?: \w+)?[,).])"
        rf"| (?:named |called )?){p.PROPER}(?! (?:it|me|them|that|this)\b)",
        rf"(?:my|our) (?:{v.NUMBER} (?:years old|month[- ]old) {p.WORD}?|(?:two|three|four|five|[2-5]) ){v.KIN}",
    ],
    Topic.JOB: [rf"my (?:new |day |current )?(?:job|work|career|role) as an? {p.JOB}"],
}

# A clause with no subject that can only be about the writer, and the words that it left out.
ELLIPSES = {
    "i am ": (
        r"(?:\w+ly )?(?:allergic to|\w+[- ]intolerant|diagnosed with)"
        r"|(?:originally from|based in|living in (?![^,]* (?:is|can|has|was)\b)|married (?:with|to|for))\b"
        rf"|(?:\w+ )?{v.PARENT} (?:of|to) (?:{v.NUMBER}|twins|an? )|{p.AGE} years old{p.STOP}|on {v.MEDICINE}"
        rf"|native \w+ speaker{p.STOP}"
    ),
    "i have ": rf"been \w|(?:\w+ ){{0,2}}{v.ALLERGEN} allergy(?:{p.STOP})",
    "i was ": r"born (?:and raised )?(?:in|on|\d+)\b(?!.*, [\w ]{1,30} (?:was|is)\b)",
    "i ": (
        r"(?:live in|work (?:at|for)(?! me| you| us)|moved to|grew up|quit my|turned \d"
        r"|got (?:an?|two|three|\d|married|engaged|diagnosed)"
        r"|have (?:an?|two|three|\d)|cannot (?:eat|have|do)|went \w+|prefer|started (?:a new job|as))\b"
    ),
}
# What marks a bare phrase as an introduction: "nurse here", "coeliac, so no gluten".
INTRODUCES = (
    r"[^,;:.?!]{2,50}?(?: here(?= ?(?:$|[^\w\s?])| (?:and|with|so|i|what|how|can|any|who|\w+ing)\b)"
    r"| by (?:trade|profession|training)|,? (?:btw|fyi)\b|,? so (?!what\?))"
)
SIGNS_IN = (
    rf"(?:{p.FULL_NAME} here(?!, \w+ there)(?= ?(?:$|[^\w\s?])| again| and)|[1-9]\d ?[mf](?=,| here)"
    rf"|[mf][1-9]\d(?=,| here))"
)
# After a greeting, a name needs no capital.
GREETS = rf"(?:hi|hey|hello|hiya|yo)(?: there| all)?[,!]? (?:i am|it is|this is) {p.ANY_NAME}{p.STOP}"
