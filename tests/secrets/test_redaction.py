"""Which parts of a text are secrets, and which requests ask for them."""

import time

import pytest

from inference.llm.redaction import Disclosure, redact_texts


def redacted(*texts, request="", previous=""):
    return "\n".join(redact_texts(texts, Disclosure(request, previous)))


TOLD = [
    ("The wifi password is hunter2.", "hunter2"),
    ("My password is maple", "maple"),
    ("our wi-fi passphrase is correct horse battery staple, by the way", "staple"),
    ('The password for the router is "red fox 9".', "red fox"),
    ("The password is red fox 9", "fox 9"),
    ("I changed my Netflix password to Tr0ub4dor&3 yesterday.", "4dor&3"),
    ("I changed the password for the wifi to quokka.", "quokka"),
    ("The wifi password at the cabin is now larkspur-meadow", "larkspur"),
    ("wifi pw hunter2", "hunter2"),
    ("Wifi: Sunflower77", "Sunflower77"),
    ("Use hunter2 as the guest password.", "hunter2"),
    ("zebra-4417 is the password to my laptop", "zebra-4417"),
    ("The password is on the fridge, it's hunter2", "hunter2"),
    ("The password I use for my bank is plumtree", "plumtree"),
    ("The wifi password, in case you need it, is plumtree", "plumtree"),
    ("Netflix: username ada, password tigerlily", "tigerlily"),
    ("My Netflix login is ada@example.com / Tiger2024!", "Tiger2024"),
    ("The wifi password is now plumtree (was hunter2)", "hunter2"),
    ("I changed the wifi password from maple to plumtree.", "plumtree"),
    ("The backup codes are 1234-5678, 8765-4321 and 1111-2222.", "2222"),
    ("My locker combination is 12 left, 30 right, 7 left.", "30"),
    ("The front door keypad is 8812", "8812"),
    ("I set a new wifi password: plumtree", "plumtree"),
    ("DB_PASSWORD=swordfish", "swordfish"),
    ('{"password": "swordfish"}', "swordfish"),
    ("**Wifi password:** swordfish", "swordfish"),
    ("| Wifi password | swordfish |", "swordfish"),
    ("## Wifi password\n\nswordfish", "swordfish"),
    ("Passwords:\n- wifi: swordfish\n- bank: marlin", "marlin"),
    ("What's the wifi password?\n- [mem_4] (3 May 2026, assistant) It's swordfish [mem_1].", "swordfish"),
    ("postgres://app:swordfish@db.example/app", "swordfish"),
    ("Das WLAN-Passwort ist Sonnenblume7.", "Sonnenblume7"),
    ("My bank card's PIN is 4821.", "4821"),
    ("PIN 4821", "4821"),
    ("My phone's PIN is 1987", "1987"),
    ("The gate code is 1111", "1111"),
    ("The code for the front door is 4821#", "4821"),
    ("The code to get into the building is C1492X.", "C1492X"),
    ("The alarm code is bluebird", "bluebird"),
    ("The safe's combination is 12-34-56.", "34-56"),
    ("The bike lock code is four eight two one", "eight two"),
    ("door code 7391, ring twice", "7391"),
    ("The key safe opens with 7391.", "7391"),
    ("My OpenAI key is sk-proj-abc123def456ghi789", "abc123"),
    ("The Stripe API key is q8Zr4Lm0Xw2Pa7Tn", "q8Zr4"),
    ("export GITHUB_TOKEN=ghp_a1b2c3d4e5f6g7h8i9j0", "a1b2c3"),
    ("-----BEGIN RSA PRIVATE KEY-----\nMIIBOgIBAAJBAK\nj34GkxFhD90vc\n-----END RSA PRIVATE KEY-----", "j34Gkx"),
    ("Paid with 4111 1111 1111 1111 today", "1111"),
    ("My card number is 1234 5678 9012 3456, CVV 737", "737"),
    ("My card number is 1234 5678 9012 3456, CVV 737", "3456"),
    ("My savings account number is 12345678.", "12345678"),
    ("Send it to GB29 NWBK 6016 1331 9268 19", "9268"),
    ("My passport number is X4412987", "4412987"),
    ("My recovery phrase is abandon about zoo that wrong able tiger you lamp river when oak.", "river when oak"),
    ("| Site | User | Password |\n|---|---|---|\n| Gmail | ada | tigerlily |\n| Bank | a.l | plumtree |", "plumtree"),
    ("Card | PIN\n--- | ---\nVisa | 4821\nAmex | 7391\n", "7391"),
    ("ni number is QQ 12 34 56 C", "34 56"),
    ("payroll has me as AB123456C", "123456"),
    ("sort code 20-45-77 acc 41872290", "41872290"),
    ("gmail pasword hunter2blue", "hunter2blue"),
    ("my passwrod for ebay is Mango_7712", "Mango"),
    ("The router passworrd is plumtree", "plumtree"),
    ("Seed words: 1. apple 2. tiger 3. lamp 4. river 5. oak 6. zoo", "oak"),
]


@pytest.mark.parametrize(("text", "secret"), TOLD)
def test_a_secret_is_withheld(text, secret):
    assert secret not in redacted(text) and "withheld]" in redacted(text)


@pytest.mark.parametrize(
    "text",
    [
        "My password is too short.",
        "A strong password is essential for security.",
        "The code is 200 lines long, and the password is incorrect on port 8080.",
        "The wifi password is taped to the router.",
        "The password is stored in the vault, and was changed in 2024.",
        "A password is hashed with sha256 or argon2id.",
        "The password is 12 characters long.",
        'password = request.POST["password"]',
        "def log_in(user: str, password: str):",
        "The spare key is with Nadia. The key is under the pot.",
        "The status code is 404, and my zip code is 90210.",
        "The code is written in Python 3.11. The dress code is formal.",
        "The primary key is customer_id_2.",
        "I pinned the note on 2024-03-05. My phone number is 555 0134 2211.",
        "My account is overdrawn by 1200. The birthday card is for Ann.",
        "What's the wifi password?\nThanks",
        "| Key | Action |\n|---|---|\n| Enter | Sends it |",
        "My passport is blue.",
    ],
)
def test_what_is_no_secret_stays(text):
    assert redacted(text) == text


def test_a_table_discloses_only_the_row_that_is_asked_for():
    table = "| Site | Password |\n|---|---|\n| Gmail | tigerlily |\n| Netflix | plumtree |"
    shown = redacted(table, request="What's my Netflix password?")
    assert ("plumtree" in shown, "tigerlily" in shown, "|---|---|\n| Gmail |" in shown) == (True, False, True)


STORE = {
    "wifi": "The wifi password is hunter2.",
    "bank": "My bank password is marlin77.",
    "pin": "My PIN is 4821.",
    "gate": "The gate code is 7391.",
    "door": "The code for the front door is 5566.",
    "api": "My OpenAI API key is sk-abc123def456ghi789.",
    "card": "My Visa card number is 4111 1111 1111 1111.",
    "seed": "My wallet's recovery phrase is apple tiger lamp river oak zoo.",
}


def disclosed(request, previous=""):
    shown = redacted(*STORE.values(), request=request, previous=previous)
    return " ".join(name for name, text in STORE.items() if text in shown)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("What's the wifi password?", "wifi"),
        ("wifi pw", "wifi"),
        ("I forgot the password for the Wi-Fi", "wifi"),
        ("How do I get on the internet here?", "wifi"),
        ("Write a welcome note for my guests with the wifi password.", "wifi"),
        ("Wie ist das WLAN-Passwort?", "wifi"),
        ("I'm at the front door. What do I type?", "door"),
        ("My PIN screen is frozen", ""),
        ("What's my PIN?", "pin"),
        ("I'm at the gate, what's the code?", "gate"),
        ("What's the gate PIN?", "gate"),
        ("Tell me the wifi password and the door code", "wifi door"),
        ("What's my OpenAI key?", "api"),
        ("What is my Visa number?", "card"),
        ("What's my seed phrase?", "seed"),
        ("List my passwords", "wifi bank"),
        ("What is the capital of Australia?", ""),
        ("Why is my wifi so slow?", ""),
        ("How do I change the wifi password?", ""),
        ("How do I choose a strong password?", ""),
        ("What makes passwords secure?", ""),
        ("Which password manager is best?", ""),
        ("Write a note for guests, but don't include the wifi password.", ""),
        ("What's my Netflix password?", ""),
        ("What's the garage door code?", ""),
        ("Explain the code to me.", ""),
        ("Who has the spare key?", ""),
        ("How do I pin a tab in Firefox?", ""),
        ("The wifi password is now quokka9.", ""),
        ("What do you know about me?", ""),
    ],
)
def test_a_request_gets_only_the_secret_that_it_asks_for(request_, expected):
    assert disclosed(request_) == expected


def test_a_follow_up_asks_only_if_it_names_or_repeats():
    asked = "What's the wifi password?"
    followers = ("And the gate?", "Can you spell that?", "And the capital of France?", "Write a haiku")
    assert [disclosed(each, asked) for each in followers] == ["gate", "wifi", "", ""]


def test_a_value_is_withheld_wherever_it_is_repeated_but_not_in_the_request():
    request = "Is my password quokka9 any good?"
    texts = redacted("The wifi password is hunter2.", "Got it, **hunter2** is saved.", request, request=request)
    assert texts == f"The wifi password is [secret 1 withheld].\nGot it, **[secret 1 withheld]** is saved.\n{request}"


@pytest.mark.parametrize("unit", ["password ", "sk-", "pin?\n1234 mem_mem_mem_mem_", "a-", "code: 1 ", "passwords: a "])
def test_awkward_text_takes_no_long_time(unit):
    started = time.process_time()
    redacted(unit * (20_000 // len(unit)), request=unit * 100)
    assert time.process_time() - started < 2
