import pytest
from django.db import connection
from django.test import Client

from accounts.models import User
from benchmarks.speed.instance import free_port
from core import breakers
from inference.llm import client as llm_client
from inference.llm import configuration
from inference.local import install_requests
from inference.models import ChosenModel, LocalModel
from tests.scripted_model import Reply, completion, failure, running_model

PAGE, KEY = "/settings/model", "hunter2-secret"
CHANGES = [f"{role}/{action}" for role in ("main", "fallback") for action in ("save", "disconnect", "try", "names")]
CHANGES += ["local/run", "local/cancel"]


@pytest.fixture
def model():
    with running_model() as model:
        yield model


@pytest.fixture
def other():
    with running_model() as model:
        yield model


@pytest.fixture
def owner(db, client):
    client.force_login(User.objects.create_superuser("owner"))
    return client


def post(client, action, server=None, **fields):
    defaults = {"base_url": server.url, "name": "scripted"} if server else {}
    return client.post(f"{PAGE}/{action}", defaults | fields, headers={"Accept": "application/json"})


def complete():
    return llm_client.complete(system="Be brief.", user="Hello?", max_tokens=50).text


def test_a_saved_model_answers_at_once_and_its_key_is_neither_stored_nor_shown_in_the_clear(owner, model):
    assert post(owner, "main/save", model, key=KEY).status_code == 302
    assert complete() == "An answer."
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in f"{list(ChosenModel.objects.values())} {owner.get(PAGE).text} {configuration.endpoints()}"
    assert KEY not in post(owner, "main/save", model, key=KEY, name="").text


def test_the_key_is_kept_for_the_same_address_until_it_is_removed(owner, model):
    post(owner, "main/save", model, key=KEY)
    post(owner, "main/save", model, name="bigger")
    post(owner, "fallback/save", model, name="smaller")
    assert [(each.name, each.api_key) for each in configuration.endpoints()] == [("bigger", KEY), ("smaller", KEY)]
    post(owner, "main/save", model, drop_key="on")
    assert configuration.endpoints()[0].api_key == ""


def test_no_key_reaches_another_address(owner, model, other, settings):
    settings.OPENAI_API_KEY = "from-the-environment"
    post(owner, "main/save", model, key=KEY)
    for action in ("main/try", "main/names", "fallback/try", "main/save"):
        post(owner, action, other)
    complete()
    assert [sent["Authorization"] for sent in other.headers + other.listings] == ["Bearer none"] * 6


def test_a_key_sealed_under_another_secret_is_absent_and_no_error(owner, model, settings):
    post(owner, "main/save", model, key=KEY)
    settings.SECRET_KEY = "another"
    assert configuration.endpoints()[0].api_key == ""


def test_the_fallback_may_be_on_another_server_and_is_disconnected_with_the_model(owner, model, other):
    assert post(owner, "fallback/save", other).status_code == 409
    post(owner, "main/save", model)
    post(owner, "fallback/save", other)
    model.says(failure(500))
    other.says("From the spare.")
    assert complete() == "From the spare."
    post(owner, "main/disconnect")
    assert not llm_client.is_configured()


@pytest.mark.django_db(transaction=True)
def test_no_database_connection_is_held_while_the_model_writes(owner, model):
    post(owner, "main/save", model)
    pool = connection.pool
    model.says(lambda body: str(pool.get_stats()["pool_available"]))
    while_held = pool.get_stats()["pool_available"]
    assert int(complete()) > while_held


def test_the_environment_wins_as_a_whole(owner, model, other, settings, django_assert_num_queries):
    post(owner, "main/save", model)
    post(owner, "fallback/save", model)
    settings.OPENAI_BASE_URL, settings.RECOLLECT_MODEL = other.url.replace("//", "//ada:hunter2@"), "theirs"
    with django_assert_num_queries(0):
        assert [each.name for each in configuration.endpoints()] == ["theirs"]
    page = owner.get(PAGE).text
    assert "the environment wins" in page
    assert "hunter2" not in page
    assert {post(owner, action, model).status_code for action in CHANGES} == {409}
    assert post(owner, "main/test").json()["works"]


def test_only_a_superuser_gets_in_and_only_with_the_csrf_token(owner, model):
    staff, forged = Client(), Client(enforce_csrf_checks=True)
    staff.force_login(User.objects.create_user("sam", is_staff=True))
    forged.force_login(User.objects.get(username="owner"))
    for client, status in ((Client(), 401), (staff, 403), (forged, 403)):
        assert {post(client, action, model).status_code for action in [*CHANGES, "main/test"]} == {status}
    assert [staff.get(path).status_code for path in (PAGE, f"{PAGE}/local/progress")] == [403, 403]
    assert Client().get(PAGE).status_code == 302
    assert not (model.requests or model.listings or ChosenModel.objects.exists() or LocalModel.objects.exists())


@pytest.mark.parametrize(
    "fields",
    [
        {"base_url": "localhost:11434"},
        {"base_url": "file:///tmp/v1"},
        {"base_url": "http://[::1/v1"},
        {"base_url": "http://127.0.0.1:99999/v1"},
        {"base_url": "http://ada:secret@127.0.0.1/v1"},
        {"base_url": "http://localhost:80/v1"},  # where the test client says that Recollect is
        {"key": "two\nlines"},
        {"key": "clé"},
        {"name": ""},
        {"name": "a\0b"},
    ],
)
def test_bad_input_is_refused(owner, model, fields):
    response = post(owner, "main/save", model, **fields)
    assert (response.status_code, "errorlist" in response.text) == (400, True)
    assert not ChosenModel.objects.exists()


@pytest.mark.parametrize(
    ("reply", "fields", "said"),
    [
        ("Hello.", {}, "scripted answered."),
        (failure(401), {}, "wants a key"),
        (failure(401, f"Bad key {KEY}."), {"key": KEY}, "refused the key. It says: Bad key [key]."),
        (failure(404), {"name": "scriptd"}, "no model named scriptd. Nearest: scripted."),
        (failure(429, "No credit."), {}, "No credit."),
        (failure(500, "Out of memory."), {}, "status 500. It says: Out of memory."),
        (Reply("<html>Welcome</html>", content_type="text/html"), {}, "not with a chat completion"),
        (completion("Late.", delay=30), {}, "did not answer within 1 seconds"),
    ],
)
def test_the_connection_test_says_what_is_wrong(owner, model, settings, reply, fields, said):
    settings.RECOLLECT_MODEL_TIMEOUT = 1
    model.says(reply)
    outcome = post(owner, "main/try", model, **fields).json()
    assert said in outcome["message"]
    assert outcome["works"] == (reply == "Hello.")
    assert len(model.requests) == (2 if outcome["works"] else 1)
    assert not ChosenModel.objects.exists()


def test_the_connection_test_says_what_is_wrong_with_an_address(owner, model):
    def said(address):
        return post(owner, "main/try", model, base_url=address).json()["message"]

    assert "most end in /v1" in said(model.url.removesuffix("/v1"))
    assert "Nothing listens" in said(f"http://127.0.0.1:{free_port()}/v1")
    assert "answered." in said(f"{model.url}/chat/completions")


def test_a_test_that_works_ends_the_breakers_wait(owner, model):
    post(owner, "main/save", model)
    model.says(failure(500))
    for _ in range(breakers.FAILURES_TO_OPEN):
        with pytest.raises(llm_client.ModelFailure):
            complete()
    model.says("Back.")
    assert post(owner, "main/test").json()["works"]
    assert complete() == "Back."


def run_until_ready(owner, name, server):
    post(owner, "local/run", name=name)
    install_requests.activate(install_id=install_requests.latest().pk, base_url=server.url)


def test_a_local_model_stays_in_use_until_its_successor_answers(owner, model):
    run_until_ready(owner, "first", model)
    post(owner, "local/run", name="mistyped")
    post(owner, "local/run", name="https://huggingface.co/some/second")
    assert {wish.name for wish in LocalModel.objects.all()} == {"first", "some/second"}
    assert configuration.endpoints()[0].name == "first"
    run_until_ready(owner, "some/second", model)
    assert [wish.name for wish in LocalModel.objects.all()] == [configuration.endpoints()[0].name] == ["some/second"]


@pytest.mark.parametrize("action", ["local/cancel", "main/save", "main/disconnect"])
def test_a_withdrawn_wish_does_not_become_the_model(owner, model, action):
    post(owner, "local/run", name="slow")
    wish = install_requests.latest()
    post(owner, action, model)
    install_requests.activate(install_id=wish.pk, base_url=model.url)
    assert "slow" not in [each.name for each in configuration.endpoints()]


@pytest.mark.parametrize("name", ["", "../up", "a/b/c", "--help", "two words", "host.example/model", "x" * 300])
def test_what_is_no_models_name_is_refused(owner, name):
    assert post(owner, "local/run", name=name).status_code == 400
    assert not LocalModel.objects.exists()
