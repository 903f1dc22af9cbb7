"""Sorts words into classes, so that what the model learns of "nurse" holds for "welder"."""

import re
from functools import cache, lru_cache

from nlp.english import IRREGULAR, STOP_WORDS, WEEKDAYS
from nlp.identity import phrases as p
from nlp.identity import vocabulary as v
from nlp.identity.vocabulary import any_of

# The first class that fits is the word's. These lists may be looser than the rules', since no word decides alone.
_CLASSES = {
    "self": any_of("i we"),
    "own": any_of("my our"),
    "me": any_of("me us myself mine"),
    "other": any_of("he she they his her their him them"),
    "be": any_of("am are is"),
    "article": any_of("an?"),
    "this": any_of("this that these those it"),
    "asks": any_of("what how why where which who when should could would can"),
    "not": any_of("no not cannot without avoid nothing"),
    "lasting": any_of("""
        always never ever whenever every each permanent(?:ly)? standing future default forwards? rule lifelong habit
        henceforth general(?:ly)? everything anything all prefer(?:ence|red)? onwards
    """),
    "span": any_of("years? yrs? decades? since life career generation childhood birth ages born raised bred"),
    "passing": any_of(
        " ".join(WEEKDAYS)
        + r"""
        today tonight tomorrow yesterday weekend week morning afternoon evening noon minutes? hours? earlier later
        \d+[ap]m [ap]m appointment meeting booked booking holiday trip visit(?:ing)? vacation
    """
    ),
    "year": any_of(r"19\d\d 20[0-3]\d"),
    "number": any_of(rf"\d\d? {v.NUMBER}(?<!\d)"),
    "figure": r"\w*\d\w*",
    "kin": rf"{v.KIN}|{v.PARENT}|"
    + any_of("""
        lad lass bairns? stepkids? stepchild grandbab(?:y|ies) amma appa abuel[ao] nonn[ao] oma opa papa mummy mommy
        daddy auntie household family infant preschooler teens? mutt moggy mare gelding lurcher staffy rottweiler
        chihuahua schnauzer pitbull doggo sheepdog fella stepmum godson goddaughter
    """),
    "wed": any_of("married widow(?:ed|er)? divorced? engaged newlyweds? adopted foster custody expecting"),
    "stranger": any_of("""
        friends? colleagues? coworkers? neighbou?rs? boss guests? customers? clients? landlord flatmate roommate someone
    """),
    "allergy": any_of(r"allerg\w+ anaphyla\w+ intoleran\w+ epi-?pen hives rash swells? wheeze reacts? reactions?"),
    "sniffle": rf"{v.PASSING_ILLNESS}|" + any_of("cold flu headache cough sore hangover tired fever"),
    "ailment": rf"{v.CONDITION}|{v.AFFECTED}|"
    + any_of(r"""
        \w+(?:ectomy|ostomy|plasty|philia|trophy|plegic|glyca?emic|arthritic|phrenic) diagnosed chronic remission stent
        implant(?:ed)? transplant bypass prosthe\w+ amput\w+ wheelchair crutches cane braille paraly[sz]ed stoma
        defibrillator cpap migraine seizure vertigo cataracts? emphysema angina fibro endo thyroid cholesterol sickle
        trimester menopaus\w+ ivf alcoholic bpd audhd murmur hernia ulcers? palliative housebound impaired mobility
        aphasia stroke tremor ataxia spina bifida
    """),
    "medicine": rf"{v.MEDICINE}|" + any_of(r"tablets pills prescribed inject\w* \w+(?:cillin|mycin|oxifen|tinib)"),
    "diet": rf"{v.DIET}|" + any_of("veg diet eggetarian flexitarian carnivore fodmap"),
    "faith": any_of("""
        muslim jewish hindu jain sikh buddhist christian catholic orthodox mormon lds adventists? quaker atheist baptist
        methodist anglican rasta(?:farian)? bahai pagan shabbat sabbath ramadan hijab religio(?:n|us)
    """),
    "food": rf"{v.ALLERGEN}|"
    + any_of("""
        buckwheat lupin sulphites sulfites msg gelatine? mango(?:es)? avocados? coconut peach(?:es)? citrus pineapple
        oats rye barley chickpeas lentils mussels oysters clams squid honey salt booze wine lard
    """),
    "organ": any_of("""
        heart kidneys? lungs? liver knees? hips? spine
        airway stomach sight hearing vision eyes? eyesight ears? throat joints legs? blood
    """),
    "naming": any_of("""
        names? named nickname surname called calls? spelt spelled pronounced llamo soy appelle suis hei(?:ß|ss)e chiamo
        nome nombre naam nama heter heet pronouns introduce
    """),
    "greeting": any_of("""
        hi hello hey hiya howdy greetings hola bonjour salut ciao hallo hej ol[aá] namaste salaam shalom merhaba aloha
    """),
    "job": rf"(?!{v.NOT_OCCUPATION}){v.OCCUPATION}|"
    + any_of("""
        sparky sparkie chippy brickie tradie cabbie advocate magistrate sergeant corporal captain lieutenant constable
        deckhand skipper underwriter buyer rigger scaffolder glazier tiler upholsterer farrier shepherd forester grower
        brewer butler maid custodian concierge steward(?:ess)? crew seamstress weaver cobbler
        headmistress headmaster dean nun monk deacon valuer adjuster estimator
        vendor hawker merchant grocer chauffeur caretaker cna lpn hygienist osteopath sonographer
        qa ux hr devops veteran pensioner homemaker youtuber streamer influencer blogger drummer comedian
    """),
    "works": any_of("""
        work(?:s|ed|ing)? job trade profession(?:al(?:ly)?)? occupation employed employer retired retirement freelance
        living shifts? nights speciali[sz](?:e|ing) qualified licen[sc]ed staff employees apprenticeship
    """),
    "plies": any_of("""
        (?:teach|farm|sell|repair|install|design|build|clean|coach|train|audit|weld|paint|deliver|lectur|manag|driv|
        rais|translat|grow|breed|guid|nurs|bak|brew|fly|fix|own|lead|supervis|oversee|haul|tutor|
        inspect|servic|operat|restor|handl|process|rear|harvest|manufactur|import|export|counsel|preach|referee|survey|
        recruit|cater|plaster|tattoo|research|represent|treat|assess|maintain|assembl)(?:e|ing)? run running
    """),
    "workplace": rf"{p.BUSINESS}|"
    + any_of("""
        hospital bank factory plant mill mine warehouse office council ministry government army navy police airline
        railways? rigs? offshore ward pharmacy supermarket workshop stall ranch orchard vineyard acres hectares cattle
        cows sheep goats herd industry sector museum theatre embassy county cooperative casino ferry ferries ship
        docks depot nursery court logistics construction retail insurance insurer publisher ngo hospice
    """),
    "studies": rf"{v.STUDENT}|{v.DEGREE}|{p.UNIVERSITY}|"
    + any_of("""
        school grade semester studying study majoring major
        diploma matric gcses? levels? btech thesis dissertation masters
    """),
    "style": rf"{v.STYLE}|" + any_of("paragraphs sentences abbreviations acronyms slang idioms summary currency"),
    "people": rf"{v.NATIONALITY}|" + any_of("native expat immigrant citizen bilingual tongue"),
    "dwells": any_of("""
        lives? lived stay based settled relocated emigrated resident reside home hometown village town rural countryside
        suburbs? island coast timezone
    """),
    "given": v.GIVEN_NAME,
    "month": v.MONTH,
    "subject": v.SUBJECT,
}
_PAST = frozenset(IRREGULAR) | {"put", "had", "did", "was", "were"}


@cache
def _pattern() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{name}>{words})" for name, words in _CLASSES.items()))


@lru_cache(maxsize=20_000)
def class_of(word: str) -> str:
    """In capitals, for a word in small letters. A function word is its own class, and any other is a WORD."""
    if listed := _pattern().fullmatch(word):
        return str(listed.lastgroup).upper()
    if word in STOP_WORDS or not word.isalpha():
        return word
    if word in _PAST or (word.endswith("ed") and not word.endswith("eed")):
        return "PAST"
    return "ING" if word.endswith("ing") and len(word) > 5 else "WORD"
