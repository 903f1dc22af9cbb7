"""Word lists for reading facts."""

from nlp.english import IRREGULAR, MONTHS, WEEKDAYS
from nlp.terms import query_terms


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _stems(words: str) -> frozenset[str]:
    return frozenset(query_terms(words))


COPULAS = _set("am is are")
AUXILIARIES = COPULAS | _set("was were has have had do does did cannot can will got")
DETERMINERS = _set("my our the a an his her their your its this that 's new old of")
PAST_FORMS = (frozenset(IRREGULAR) | _set("was were had did quit cut put set split shut hit read")) - _set(
    "goes children men women feet teeth mice"
)
VERBS = _set(
    """
    live work drive use own like love hate prefer enjoy play take go eat drink smoke run cost charge pay earn weigh
    start begin open close end meet leave arrive depart expire renew teach study attend rent keep park bank train wear
    ride commute cycle walk swim sleep wake get come speak manage lead report handle host deploy store sit stay need
    hold serve make support coach volunteer see subscribe shop buy read watch listen write happen browse finish return
    belong cover allow require include contain point listen collect deliver look feed share owe sell sing call clean do
    """
)
# One can do these to many things at once, so a second object does not displace the first.
MANY_OBJECTS = _stems("like love enjoy play speak know own allergic learn read watch visit collect hate need want eat")

PREPOSITIONS = _set("in at on with under by to for near behind inside from called named")
ARRANGES = _set("booked scheduled set")  # done once, but it holds until it is changed
# What these are done to is what the clause is about: "the landlord raised the rent".
ALTERS = _set(
    """
    changed switched moved raised increased decreased reduced lowered bumped upped cut pushed postponed rescheduled
    shifted extended updated reset rotated renamed upgraded downgraded migrated repainted dyed revised doubled
    """
)

PEOPLE = _stems(
    """
    wife husband partner spouse girlfriend boyfriend fiance fiancee son daughter kids child baby mother mum mom father
    dad parents sister brother aunt uncle cousin niece nephew grandma grandmother grandpa grandfather gran granny nan
    friend neighbour neighbor colleague coworker flatmate roommate boss manager landlord ex mate buddy
    """
)
PARTNERS = _stems("wife husband partner spouse girlfriend boyfriend fiance fiancee")
# There is one of each at a time, so "my X is A" and "my X is B" cannot both hold.
SINGLE = _stems(
    """
    favourite favorite fave password passcode passphrase pin code combination word number address email username name
    manager boss landlord landlady doctor gp dentist therapist accountant teacher tutor trainer coach vet supervisor
    advisor lead contact owner provider carrier bank employer title role deadline budget price rent salary rate fee
    limit goal target size weight dose dosage version port host venue location editor browser default main primary
    current preferred timezone major captain ceo cto president chair extension handle url branch
    girlfriend boyfriend partner wife husband roommate flatmate pronouns surname nickname hairdresser barber mechanic
    insurer supplier status
    """
)
# A town may well lie in one of these, so naming both is no conflict.
REGIONS = _stems(
    """
    europe asia africa america uk us usa united states kingdom england scotland wales ireland france germany spain italy
    portugal netherlands belgium switzerland austria poland czechia hungary romania greece turkey sweden norway denmark
    finland ukraine russia india pakistan china japan korea vietnam thailand indonesia philippines australia zealand
    canada mexico brazil argentina chile colombia peru egypt nigeria kenya morocco israel california texas florida ohio
    oregon colorado illinois michigan georgia virginia massachusetts arizona pennsylvania ontario quebec yorkshire
    """
)
SAME_AS = {
    query_terms(word)[0]: query_terms(words[0])[0]
    for words in map(
        str.split,
        """
        mother mum mom mam, father dad, favourite favorite fave fav, colour color, manager boss supervisor, doctor gp,
        phone mobile cell smartphone, flat apartment, bike bicycle, password passphrase pw,
        name username, appointment appt,
        grandmother grandma gran granny nan, grandfather grandpa, neighbour neighbor, flatmate roommate housemate,
        like love enjoy adore fan, cost price charge fee, salary earn wage income, weigh weight, child kid, dose dosage,
        deadline due, month monthly, week weekly, year yearly annual, database db, meet meeting, smoke smoker cigarette,
        subscribe subscription, member membership, run runner, postgres postgresql
        """.split(","),
    )
    for word in words
}
# They say that something changed, or when, or how one feels about it; never what it is about.
IDLE = _stems(
    """
    actually update correction fyi btw ps oh ok okay well yeah yes yep hey hi lol haha finally officially recently
    currently really already anymore longer instead new old still also today yesterday tonight ago last next nowadays
    moment lately news big quick note reminder heads sorry please thanks anyway honestly basically totally completely
    pretty quite much lot bit got get go going change switch swap replace move reschedule push postpone bump raise
    increase decrease reduce lower upgrade downgrade migrate become turn start begin decide since always usually every
    per around make take use thing one way ever never though right good great guess remember longer different
    scratch stop quit give up rid drop ditch effective onwards forward happy glad exciting yet mostly exclusively rest
    """
)

KINDS_OF_VALUE = {
    word: kind
    for kind, words in {
        "day": " ".join([*WEEKDAYS, *(f"{day}s" for day in WEEKDAYS), "mon tue tues wed thu thur thurs fri weekends"]),
        "date": " ".join([*MONTHS, "jan feb apr jun jul aug sep sept oct nov dec"]),
        "time": "noon midday midnight",
        "part of the day": "morning mornings afternoon afternoons evening evenings nights",
        "colour": "red blue green yellow black white grey gray silver orange purple pink brown blonde teal navy beige",
        "number": "once twice hundred thousand dozen",
        "ordinal": "first second third fourth fifth sixth seventh eighth ninth tenth ground top",
    }.items()
    for word in words.split()
}

# Words that stand for one another's subject, so that "the Civic" and "a new car" are known to be about one thing.
_SUBJECTS = {
    "home": "live flat apartment house address home relocate neighbourhood neighborhood condo lease reside",
    "pay": "salary pay raise paycheck",
    "work": "job work employer career hire promote promotion resign retire unemployed freelance company role position",
    "car": """car drive vehicle truck van suv hatchback sedan toyota honda ford tesla bmw audi volkswagen vw volvo mazda
        subaru nissan hyundai kia skoda peugeot renault fiat jeep chevy chevrolet mercedes lexus vauxhall civic corolla
        prius camry fiesta outback""",
    "phone": "phone iphone pixel galaxy android samsung oneplus nokia motorola fairphone xiaomi",
    "computer": "laptop computer macbook thinkpad dell xps chromebook desktop pc imac lenovo asus",
    "system": "windows linux macos ubuntu debian fedora arch nixos distro os",
    "editor": "editor ide vim neovim emacs vscode pycharm intellij sublime zed helix cursor",
    "browser": "browser chrome firefox safari brave vivaldi opera",
    "database": "database postgres mysql sqlite mongodb mongo mariadb dynamodb oracle",
    "hosting": "host hosting aws azure gcp heroku vercel netlify hetzner digitalocean cloudflare linode",
    "notes": "notion obsidian evernote onenote logseq roam joplin",
    "tracker": "jira trello asana linear todoist clickup basecamp",
    "chat": "slack discord zoom whatsapp telegram signal mattermost",
    "music": "spotify tidal deezer",
    "bank": "bank banking barclays hsbc monzo natwest lloyds santander chase revolut starling nationwide",
    "carrier": "carrier broadband isp internet verizon vodafone comcast fibre fiber",
    "diet": "diet vegan vegetarian pescatarian pescetarian keto paleo meat carnivore omnivore veggie steak chicken",
    "drink": "coffee tea espresso latte decaf matcha cappuccino americano caffeine",
    "alcohol": "alcohol beer wine sober teetotal booze drink whisky",
    "smoking": "smoke vape nicotine",
    "partner": """girlfriend boyfriend partner wife husband dating married single engaged fiance fiancee divorce
        relationship breakup wedding""",
    "commute": "commute bus cycle bike subway tube metro tram train walk drive carpool",
    "study": "study major degree university college graduate student phd school semester uni",
    "medicine": "medication meds mg dose prescribe prescription pill tablet",
    "hair": "hair blonde brunette dye bald shave beard haircut",
    "eyes": "glasses contacts lenses lasik",
    "sleep": "wake alarm bed bedtime sleep",
    "office": "remote remotely office hybrid onsite wfh",
    "gym": "gym workout crossfit puregym fitness",
}
SUBJECTS_OF: dict[str, frozenset[str]] = {}
for _subject, _words in _SUBJECTS.items():
    for _term in (SAME_AS.get(term, term) for term in query_terms(_words)):
        SUBJECTS_OF[_term] = SUBJECTS_OF.get(_term, frozenset()) | {_subject}
