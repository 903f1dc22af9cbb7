from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nlp.amounts import MONEY, Amount, find_amount


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("I spent $3.41 on coffee", "3.41", "$"),
        ("2 pints came to 11 quid", "11", "£"),
        ("Kaffee für 3,50 €", "3.50", "€"),
        ("latte 3.40", "3.40", MONEY),
        ("paid 40 for the train on 3 May", "40", MONEY),
        ("the deposit was £1,250", "1250", "£"),
        ("a bonus of $2k", "2000", "$"),
        ("ran 5k in 27 mins", "5", "km"),
        ("walked 14,096 steps today", "14096", "step"),
        ("I got in 7,669 steps", "7669", "step"),
        ("locum today, 8.5 hrs", "8.5", "hours"),
    ],
)
def test_an_amount_is_read_with_its_unit(text, value, unit):
    assert find_amount(text) == Amount(Decimal(value), unit)


@pytest.mark.parametrize(
    "text", ["vet on the 3rd at 5pm", "born 2019-04-02", "we met at 10:30", "in 2021 we moved", "3 weeks ago", "May 12"]
)
def test_dates_and_times_are_no_amounts(text):
    assert find_amount(text) is None


@given(st.text("0123456789$€R., k:/-aé٣", max_size=40))
def test_any_amount_fits_its_column(text):
    found = find_amount(text)
    assert found is None or (0 <= found.value < 10**14 and len(found.unit) <= 32)
