"""Tells where one thing to buy ends and the next begins, in words typed without commas."""

import re
from itertools import pairwise

from nlp.terms import query_terms


def _terms(text: str) -> frozenset[str]:
    return frozenset(query_terms(text))


# These name a kind of whatever follows: "orange juice", "egg noodles".
_INGREDIENTS = _terms(
    """almond apple banana bean beef berry blackcurrant blueberry carrot cashew cheese cherry chicken chilli chocolate
    cinnamon coconut coffee corn cranberry cream curry egg fish fruit garlic ginger grape ham hazelnut herb honey lamb
    leek lemon lentil lime mango mint mushroom mustard nut oat olive onion orange pasta pea peach peanut pineapple
    pizza pork potato prawn raspberry rice salad salmon sesame soy soya strawberry sunflower tea tomato tuna turkey
    vanilla vegetable veg wine"""
)
_MADE_OF_THEM = _terms(
    """biscuit burger cake cereal chips cookie cracker crisps flour gravy jam juice mince noodle oil pie salad sauce
    sausage soup squash steak stock syrup tea vinegar wrap yoghurt yogurt"""
)
_OTHERS = _terms(
    """aspirin asparagus aubergine avocado bacon bagel basil battery beer beetroot bleach bread broccoli bulb butter
    cabbage candle cauliflower celery cheddar chickpea chorizo cider coke cola conditioner coriander courgette couscous
    croissant crumpet cucumber deodorant detergent diaper eggplant envelope feta floss foil gin granola halloumi hummus
    ibuprofen kale ketchup kiwi lemonade lettuce lightbulb margarine marmalade marmite mayo mayonnaise melon milk
    mouthwash mozzarella muesli muffin nappy paracetamol parmesan parsley parsnip pear pepper pesto plaster plum
    popcorn quinoa raisin razor rum salami salt shampoo soap soda spaghetti spinach sponge stamp sugar suncream
    sweetcorn tampon teabag tissue tofu toothbrush toothpaste tortilla vodka water whisky zucchini"""
)
_GOODS = _INGREDIENTS | _MADE_OF_THEM | _OTHERS
# These start a thing's name, and are none by themselves.
_QUALIFIERS = _terms(
    """baby baked baking bath bin black brown canned cat cling cooking dark diet dish dishwasher dog double dried
    fabric free fresh frozen garbage greek green ground hand hot ice kitchen large laundry light loo paper plain red
    semi shower single skimmed sliced small smoked sour sparkling spring sun sweet tin tinned toilet tonic trash
    washing white whole wholemeal"""
)
_ENDINGS = _terms(
    "bag breast cleaner fillet film finger food gel liquid litter paper powder roll softener tablet towel wipe"
)
_COMPOUND = re.compile(
    r"(?:almond|cashew|chocolate|coconut|oat|rice|soya?) milk|(?:almond|cashew|garlic|nut|peanut) butter|"
    r"(?:banana|corn|garlic) bread|(?:butter|chilli|coffee|soy|vanilla) beans?|cream cheese|cheddar cheese|"
    r"(?:feta|parmesan|mozzarella) cheese|(?:cherry|plum) tomato\w*|tomato ketchup|(?:coconut|soda) water|"
    r"(?:coconut|salad) cream|(?:garlic|celery) salt|ginger beer|chilli peppers?|milk chocolate|chocolate eggs?|"
    r"(?:corn|flour) tortillas?|cider vinegar|apple cider|wine vinegar|soda bread|kiwi fruit|\w+ (?:pizza|curry)"
)
_WORD = re.compile(r"\S+")


def _term(word: str) -> str:
    terms = query_terms(word)
    return terms[0] if len(terms) == 1 else ""


def _ends_a_thing(word: str, following: str) -> bool:
    first, second = _term(word), _term(following)
    if first not in _GOODS | _ENDINGS or second not in _GOODS | _QUALIFIERS or second == "free":
        return False
    if word.endswith("s"):  # the first word of a compound is singular
        return True
    return not ((first in _INGREDIENTS and second in _MADE_OF_THEM) or _COMPOUND.fullmatch(f"{word} {following}"))


def gaps_between(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The spaces that part two things. Unknown words are left together."""
    found = pairwise(_WORD.finditer(text, start, end))
    return [(a.end(), b.start()) for a, b in found if _ends_a_thing(a[0].lower(), b[0].lower())]


def only_qualifies(words: str, thing: str) -> bool:
    """Whether the words just say which kind of the thing is meant, as "oat" does of "milk"."""
    terms = query_terms(words)
    is_a_kind = all(term in _QUALIFIERS | _INGREDIENTS for term in terms) and _term(thing) in _GOODS | _ENDINGS
    return is_a_kind or all(term in _QUALIFIERS | _ENDINGS for term in terms)
