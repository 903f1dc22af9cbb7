"""Which parts of a captured text are masked. The credentials are made up, and built so that no scanner objects."""

import base64
import hashlib
import random
import string

import pytest

from memories.coding import capture


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def masked(text):
    return capture(text, "session", ()).text


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


HEX, UPPER = made_up(32, "0123456789abcdef"), made_up(16, string.ascii_uppercase)
SHA1, SHA256 = hashlib.sha1(b"a").hexdigest(), hashlib.sha256(b"a").hexdigest()
JWT = ".".join([encoded(b'{"alg":"HS256"}'), encoded(b'{"sub":"ada"}'), made_up(43)])
LINES = [made_up(64), made_up(65)[1:], made_up(7) + "="]


@pytest.mark.parametrize(
    "key",
    [
        f"ghp_{made_up(36)}",
        f"github_pat_{made_up(22)}_{made_up(59)}",
        f"ghp_{string.ascii_letters[:36]}",
        f"hf_{made_up(34, string.ascii_lowercase)}1",
        f"glpat-{made_up(20)}",
        f"AKIA{UPPER}",
        f"sk-proj-{made_up(74)}T3BlbkFJ{made_up(73)}",
        f"sk-ant-api03-{made_up(93)}AA",
        f"sk_live_{made_up(99)}",
        f"xoxb-1234567890-1234567890-{made_up(24)}",
        f"https://hooks.slack.com/services/T0{UPPER[:7]}/B0{UPPER[7:]}/{made_up(24)}",
        f"SG.{made_up(22)}.{made_up(43)}",
        f"npm_{made_up(36)}",
        f"{HEX}-us12",
        f"123456789:{made_up(35)}",
        f"AKC{made_up(20)}",
        f"rk_{made_up(43, string.ascii_letters)}",
        f"ro_{made_up(42)}-",
        JWT,
        made_up(40),
    ],
)
def test_a_key_is_masked_whole_with_nothing_to_name_it(key):
    assert masked(f"Try {key} and tell me.") == "Try [masked] and tell me."
    assert masked(f"{'x = 1; ' * 141}{key}") == f"{'x = 1; ' * 141}[masked]"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("redis pass: {}", "otterOtter12"),
        ("DATABASE_URL=postgres://app:{}@db:5432/app", "swordfish"),
        ("Connect to redis://:{}@cache", "p@ss$w0rd!"),
        ("DB_PASSWORD={}\nDB_PORT=5432", "swordfish"),
        ("DB_PASSWORD={}", "my_dog_rex"),
        ("SMTP_PASS={} npm start", "$uper(9x"),
        ('JWT_SECRET="{}"', "red fox.io"),
        ("export AWS_SECRET_ACCESS_KEY={}", made_up(19) + "/" + made_up(20)),
        ("WEATHER_API_KEY={}", HEX),
        ("DEPLOY_TOKEN={}", SHA1),
        ('const dbPassword = "{}";', "swordfish"),
        ('{{"user": "ada", "password": "{}"}}', "red fox 9"),
        ("SECRET_KEY = '{}'", "django-insecure-8x$k(2!w)v#q0z^r7"),
        ("db:\n  password: {}\n  port: 5432", "swordfish"),
        ("The staging password is {}, so log in.", "hunter2"),
        ("The admin password is {}.", "swordfish"),
        ("Use {} as the password.", "Tiger2024x"),
        ("Here is the API key: {}", HEX),
        ('curl -H "Authorization: Bearer {}" localhost', HEX),
        ('curl -H "Authorization: Basic {}" localhost', "YWRhOnN3b3JkZmlzaA=="),
        ("curl -s -u ada:{} localhost", "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("GET /feed?token={}&page=2", HEX),
    ],
)
def test_a_credential_is_masked_by_its_name_or_place(text, secret):
    assert masked(text.format(secret)) == text.format("[masked]")


@pytest.mark.parametrize(
    "kind", ["RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "PGP PRIVATE KEY BLOCK"]
)
@pytest.mark.parametrize("gap", ["\n", "\r\n  ", "\\n", " "])
def test_a_private_key_is_masked_and_the_words_around_it_stay(kind, gap):
    whole = masked(
        "Install this:\n" + gap.join([f"-----BEGIN {kind}-----", *LINES, f"-----END {kind}-----"]) + "\nThanks"
    )
    cut_off = masked(gap.join([f"-----BEGIN {kind}-----", *LINES[:2]]) + "\nWhy does it fail?")
    assert not any(line[:7] in text for line in LINES for text in (whole, cut_off))
    assert whole.startswith("Install this:") and whole.endswith("\nThanks") and cut_off.endswith("Why does it fail?")


@pytest.mark.parametrize(
    "text",
    [
        f"Revert {SHA1} and pin the image to sha256:{SHA256}.",
        f"The password reset broke in {SHA1[:7]}, see auth/views.py:120 and PROJ-142.",
        f"The token refresh was fixed in commit {SHA1}.",
        f'"integrity": "sha512-{base64.b64encode(hashlib.sha512(b"a").digest()).decode()}"',
        f"example.org/mod v1.2.0 h1:{base64.b64encode(hashlib.sha256(b'a').digest()).decode()}",
        "The order 3f2b8c1e-9d4a-4b7e-8f21-6c5d0a9e7b13 failed on 203.0.113.7:8080.",
        "Rename AbstractSingletonProxyFactoryBean2Impl in src/main/java/com/Acme/OAuth2Config/JwtQuickFix.",
        "Run test_user_can_reset_password_with_2fa_and_expired_token_v2 again.",
        'password = request.POST["password"]\napi_key = os.environ["API_KEY"]',
        "client = Client(api_key=OPENAI_API_KEY, password=db_password, token=token)",
        "def log_in(user: str, password: SecretStr, token: Optional[str] = None):",
        "const password = hashed; const apiKey = config.stripe.apiKey;",
        "DB_PASSWORD=${DB_PASSWORD} and postgres://app:${PASSWORD}@db or postgres://app:<password>@db",
        "GITHUB_TOKEN=$CI_TOKEN MAX_TOKENS=4096 PRIVATE_KEY=/run/key API_KEY=<yours>",
        'fields = ("password1", "password2")\npassword = Text(max_length=4096)\ntoken = oauth2_settings.AUTH_TOKEN',
        'password_error = "That is too short"',
        '<input type="password" name="password"> <Row key="sidebar-item-12" />',
        "The password is checked against the bcrypt hash, and the API key is read from the environment.",
        "Check that the file starts with -----BEGIN PRIVATE KEY----- and call loadPrivateKey in the configuration.",
        "The exit code is 137, the GPIO pin is 17, and the test card is 4242 4242 4242 4242.",
        "pwd is /home/ada/shop2, and the private key is in ~/.ssh/id_ed25519.",
        "Install git@example.org:acme/shop.git and https://example.org:8443/@acme/ui.",
    ],
)
def test_hashes_and_code_stay(text):
    assert masked(text) == text


def test_a_value_is_known_again_without_its_name_but_an_ordinary_word_is_not():
    first = capture(f"WEATHER_API_KEY={HEX}, postgres://postgres:postgres@db\nWhy is {HEX} refused?", "session", ())
    assert first.text == "WEATHER_API_KEY=[masked], postgres://postgres:[masked]@db\nWhy is [masked] refused?"
    later = capture(f"I have put `{HEX}` into the file for postgres.", "session", first.fingerprints)
    assert later.text == "I have put `[masked]` into the file for postgres."
