"""Word lists, each as a piece of a regular expression. An underscore stands for a space."""

import re

from nlp.english import MONTHS, NUMBERS, STOP_WORDS, WEEKDAYS


def any_of(words: str) -> str:
    entries = re.sub(r"\|\s+", "|", words).split()  # a line may be broken after a bar
    return "(?:" + "|".join(sorted(entries, key=len, reverse=True)).replace("_", " ") + r")\b"


NUMBER = any_of(r"\d{1,3} " + " ".join(NUMBERS))
MONTH = any_of(" ".join(MONTHS) + " jan feb mar apr jun jul aug sept? oct nov dec")

OCCUPATION = any_of(r"""
    \w{2,14}(?:olog|iatr|therap|nom|scient|chem|physic|ion|al|ac|an|ar|in|ent|en|or|etr|het|et|gu|op)ist \w{3,12}ician
    \w{2,12}(?:grapher|smith|keeper|maker|writer|worker|fighter|wright|monger) (?:sales|police|fire|fisher|post|mail|
    business|crafts|trades|handy|fore|line|bar|midship|sea|air)(?:man|woman|person) accountant actor actress actuary
    admin administrator advis[eo]r agent analyst animator apprentice architect archivist artist assistant associate
    athlete attendant attorney auditor author baker banker barber barista barrister bartender biller bricklayer broker
    builder butcher caregiver carer carpenter cashier caterer ceo cfo chaplain chef chemist childminder chiropractor cio
    cleaner clerk coach coder composer conductor consultant contractor controller coo cook coordinator cop counsell?or
    courier cto curator dancer dba decorator dentist designer detective dev developer dietitian diplomat director
    dispatcher dj doc doctor doula driver editor educator emt engineer entrepreneur examiner executive farmer fellow
    fitter florist founder freelancer gardener gp groomer guard guide hairdresser headteacher historian housewife
    illustrator imam inspector installer instructor intern interpreter investigator janitor jewell?er joiner judge
    labou?rer landscaper lawyer lead lecturer librarian lifeguard manager marketer mason mechanic medic midwife miner
    minister nanny notary nurse officer operator owner painter paralegal paramedic pastor physicist physio pilot planner
    plasterer plumber pm porter postdoc postie potter practitioner priest principal producer prof professor programmer
    publisher rabbi rancher ranger realtor recruiter rep reporter representative researcher retiree rn roofer sailor
    scientist sculptor secretary servant singer soldier solicitor sommelier sre strategist stylist supervisor surgeon
    surveyor swe sysadmin tailor teacher tech teller tester therapist trader trainee trainer translator trucker tutor
    vet veterinarian vicar vp waiter waitress welder writer
""")
NOT_OCCUPATION = any_of(r"""
    (?:perfection|minimal|maximal|re|ide|social|liberal|capital|national|tradition|fin|fat|femin|human|romant|loy|
    material|rational|individual|sensual|complet|tour|motor|protagon|antagon)(?:al|ion)?ist troublemaker
""")
STUDENT = any_of("student undergrad undergraduate postgrad freshman sophomore fresher (?:phd|doctoral)_candidate")
DEGREE = any_of("ph\\.?d doctorate master'?s bachelor'?s msc bsc mba degree postdoc residency apprenticeship")
SUBJECT = any_of(r"""
    \w{2,14}(?:olog|onom|ograph|osoph|istr)y \w{2,14}ics maths? sciences? history law medicine nursing engineering
    computing cs business finance accounting marketing design architecture art arts music literature education drama
    pharmacy journalism theory studies learning ai ml nlp algebra calculus management communications?
""")

# Words that mean the same relative share a line, so that a question may use another of them.
RELATIVES = {
    "wife": "wife wifey missus",
    "husband": "husband hubby",
    "partner": "partner spouse fianc[eé]e? girlfriend boyfriend gf bf other_half",
    "son": "(?:step-?)?sons? boys?",
    "daughter": "(?:step-?)?daughters? girls?",
    "child": "kids? kiddos? (?:step-?)?child(?:ren)? bab(?:y|ies) toddlers? twins triplets teenagers? eldest oldest "
    "youngest newborn little_ones?",
    "mother": "(?:step-?)?(?:mother|mum|mom|mam)s?",
    "father": "(?:step-?)?(?:father|dad)s?",
    "parent": "parents",
    "sister": "sisters? sis",
    "brother": "brothers?",
    "sibling": "siblings? twin",
    "grandmother": "grandmother grandma granny gran nana?",
    "grandfather": "grandfather grandpa grandd?ad",
    "grandchild": "grand(?:sons?|daughters?|kids?|child|children)",
    "dog": "dogs? pupp(?:y|ies) pups? labradors? retrievers? beagles? poodles? terriers? spaniels? collies? "
    "greyhounds? dachshunds? husk(?:y|ies) corgis? pugs? bulldogs? shepherds? whippets? cockapoos? \\w{3,6}doodles?",
    "cat": "cats? kittens? kitt(?:y|ies) tabby",
    "pet": "pets? rabbits? bunn(?:y|ies) hamsters? guinea_pigs? parrots? budgies? cockatiels? horses? pon(?:y|ies) "
    "tortoises? turtles? geckos? ferrets? goldfish chickens hens bearded_dragons?",
}
KIN = any_of(" ".join(RELATIVES.values()) + " nieces? nephews? aunt uncle") + "(?:[- ]in[- ]law)?"
PARENT = any_of("mum mom mam mama mother dad father parent grandma grandpa grandmother grandfather grandparent")

ALLERGEN = any_of(r"""
    \w{0,8}nuts? almonds? cashews? pistachios? pecans? gluten wheat dairy lactose milk cheese eggs? soya? sesame fish
    shellfish seafood shrimps? prawns? crab lobster \w{0,8}berries kiwis? bananas? mushrooms? tomato(?:es)? onions?
    garlic celery mustard corn pork beef meat bacon sugar alcohol caffeine latex pollen dust mou?ld bees? wasps? stings?
    cats? dogs? \w{2,8}cillin sulfa aspirin ibuprofen nsaids codeine antibiotics nickel carbs animal_products
""")
# What people claim to be allergic to as a joke.
NUISANCE = any_of(r"""
    meetings? mondays? mornings? work exercise bullshit bs nonsense stupid\w* idiots? people drama jargon buzzwords
    maths? small_talk deadlines? e-?mails? paperwork commitment authority spreadsheets? excel powerpoint java\w* php
    boilerplate bureaucracy housework chores homework responsibilit\w+ effort bad \w{3,12}ing \w{3,12}(?:tion|ness)s?
    cliches? fluff hype politics change meeting code ads
""")
CONDITION = any_of(r"""
    \w{2,14}(?:itis|osis|emia|aemia|opathy|algia|plegia|lexia|praxia|calculia|phobia|oidism|oma) diabetes prediabetes
    asthma epilepsy adhd autism asd ocd c?ptsd ibs ibd gerd pcos copd ckd ms hiv pots t[12]d cancer lupus gout eczema
    psoriasis migraines hypertension (?:high|low)_(?:blood_pressure|bp|cholesterol) depression anxiety bipolar insomnia
    schizophrenia dementia (?:crohn|parkinson|hashimoto|alzheimer|asperger|tourette|addison|raynaud)'?s co?eliac
    tinnitus
    apno?ea narcolepsy long_covid hay_?fever reflux afib arrhythmia pacemaker disease disorder syndrome disability palsy
    deficiency impairment (?:heart|kidney|thyroid|liver|lung|skin)_(?:condition|failure|problems?|transplant)
    chronic_\w+(?:_pain)? sciatica stutter stammer insulin_resistance
   hearing_(?:loss|aids?) low_vision (?:under|over)active_thyroid type_(?:1|2|one|two)(?=_*(?:$|[,.]))
    bad_(?:knee|back|hip)s? seizures
""")
PASSING_ILLNESS = any_of(
    "tonsillitis bronchitis laryngitis conjunctivitis sinusitis diploma senioritis diagnosis aroma"
)
AFFECTED = any_of(r"""
    (?:pre-?)?diabetic asthmatic epileptic autistic dyslexic dyspraxic ana?emic bipolar co?eliac colou?r[-_]?blind deaf
    hard_of_hearing (?:legally|registered)_blind partially_sighted hiv[-_]positive blind (?:visually|hearing)_impaired
    disabled immunocompromised pregnant
    neurodivergent hypertensive hypothyroid breastfeeding wheelchair_user cancer_survivor t[12]d adhd
""")
DIET = any_of(r"""
    vegan vegetarian veggie pesc[ae]tarian teetotal(?:l?er)? sober keto halal kosher paleo plant[-_]based co?eliac
    (?:gluten|dairy|nut|sugar|lactose|grain)[-_]?free low[-_](?:carb|fodmap|sodium|salt)
""")
MEDICINE = any_of(r"""
    \w{2,12}(?:statin|pril|sartan|olol|dipine|prazole|oxetine|traline|alopram|azepam|formin|thyroxine|glutide|mab|xaban|
    triptan|tyline|pentin|trigine|thiazide|phenidate|faxine|apine|isone|olone) insulin warfarin lithium adderall ritalin
    vyvanse concerta ozempic wegovy mounjaro prozac zoloft lexapro wellbutrin bupropion methotrexate synthroid eliquis
    statins? ssris? antidepressants? blood_thinners? beta[-_]blockers? anticoagulants? immunosuppressants? hrt
    birth_control the_pill chemo(?:therapy)? dialysis medications? meds epi-?pen inhaler testosterone o?estrogen
""")

LANGUAGE = any_of("""
    english spanish french german italian portuguese dutch swedish norwegian danish finnish polish czech slovak russian
    ukrainian romanian bulgarian hungarian greek turkish arabic hebrew persian farsi hindi urdu bengali punjabi tamil
    telugu gujarati marathi chinese mandarin cantonese japanese korean vietnamese thai indonesian malay tagalog swahili
    yoruba igbo amharic somali welsh irish catalan serbian croatian icelandic estonian latvian lithuanian afrikaans
""")
NATIONALITY = (
    rf"(?:{LANGUAGE}|"
    + any_of("""
    american british scottish canadian australian aussie mexican brazilian argentin(?:e|ian) chilean colombian peruvian
    indian pakistani bangladeshi nigerian kenyan ghanaian egyptian moroccan ethiopian south_african swiss austrian
    belgian iranian israeli lebanese filipin[oa] malaysian singaporean taiwanese cuban jamaican brit new_zealander
""")
    + ")"
)

# How replies are written: what sets a standing instruction apart from any other order.
STYLE = any_of(r"""
    answers? repl(?:y|ies) responses? explanations? metric imperial celsius fahrenheit units kilo\w+ km miles grams cups
    bullets? emojis? markdown tables? lists? spellings? jargon disclaimers? caveats? apolog\w+ preambles? dashes tone
    concise brief short terse detailed formal informal casual blunt direct sources citations? examples? comments
    24[-_]?h(?:our)? dates? tabs spaces type_hints python typescript step[-_]by[-_]step plain_\w+ small_talk
""")

# Ordinary words that can stand where a name does: "I'm back", "call me later".
NOT_NAME = any_of(
    " ".join([*sorted(STOP_WORDS - {"will", "don"}), *WEEKDAYS, *NUMBERS])
    + r"""
    \w{3,}(?:ing|ous|ful|less|able|ible|ive|ish|ical|tion|ally|ntly) \w{3,}ed afraid alive alone alright anytime
    anything
    asap awake aware away back bad blind bored broke broken busy christmas clear cold cool correct crazy curious dead
    different difficult drunk dumb early easy easter empty everything evening false fine free friendly fun funny glad
    god
    good great happy hard home hot hungry ill important late later lazy lonely long lost lucky mad maybe mine missing
    morning names naive new next nice night nothing now nuts offline ok okay old online open perfect ready right sad
    safe
    serious set short sick silly sleepy slow something sometime soon sorry spelt still stuck stupid sure thirsty today
    tomorrow tonight true unsure upset urgent weird well wrong yes never always really paranoid picky first
    outta gonna dying lying error bug problem issue question help typo python java code data stuff newbie noob beginner
    anyone nobody
    everyone someone somebody click look stop start wait come sign insert rain sunny quiet dark warm clueless
    january february march july september october november december muslim christian jewish catholic hindu buddhist
    """
)
# Capitals mark most names. These are common enough to be known without them, as in "im sam".
GIVEN_NAME = any_of("""
    aaron adam ahmed aisha alex ali alice amanda amir amy ana andrea andrew andy anna anne anthony arjun bella ben beth
    bob brian carlos charlie chen chloe chris claire dan daniel dave david diego ed elena eli elizabeth ella emily emma
    eric ethan eva fatima george hannah harry hassan helen henry ian isabel ivan jack jake james jamie jane jason jen
    jenny jess jessica jim jo joe john jon jordan jos[eé] josh juan julia kate katie kevin kim laura lauren lee leo liam
    lily linda lisa liz lucas lucy luis luke luna maria mark mary matt max maya megan mei mia michael mike milo mohammed
    muhammad nick nina noah olga oliver olivia omar oscar paul pedro pete peter priya rachel rahul raj ravi rebecca rob
    robert rosa ryan sam sara sarah sean simon sofia sophie steve susan taylor thomas tim tom tony wei yuki yusuf zoe
""")
