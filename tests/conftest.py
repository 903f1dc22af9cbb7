import json

import pytest
from django.db import connection
from django.test import Client, TransactionTestCase
from hypothesis import settings as hypothesis_settings

from accounts.access import scope_of
from accounts.keys import create_key
from accounts.models import User
from inference.classifier import load_classifiers
from inference.reranker import relevance_logits
from kos.tools import breakers
from kos.tools import encoder as tool_encoder
from memories.changes import judge
from memproject.launcher import postgres
from routing.domains import embed_domains
from tests.chat.serving import caller, served  # noqa: F401 - imported elsewhere too, it would start twice
from tests.emptying import empty_database

TransactionTestCase._fixture_teardown = empty_database
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
hypothesis_settings.register_profile("thorough", derandomize=False, deadline=None, max_examples=5000, database=None)
hypothesis_settings.load_profile("seeded")

_LONGEST_GROUPS = ("site", "caller", "memproject.test_serve", "memproject.test_operations")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Tests that share something costly to start or install run in one process, and the rest go file by file.

    Those that start an instance go first, or one process would still be busy with them when the other has finished.
    """
    is_short = {}
    for item in items:
        if item.path.name in ("test_real_model.py", "test_local_model.py"):
            group = "ollama"
        else:
            group = next((name for name in ("site", "caller") if name in item.fixturenames), None)
        group = group or f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
        is_short[item] = group not in _LONGEST_GROUPS
    yield  # pytest-django puts the tests that use no test database last
    items.sort(key=is_short.get)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_blocker):
    """pytest-django makes its database inside this fixture's lifetime, so the private PostgreSQL runs here."""
    # As the server does before it listens: in a chat turn, a first download or fit would count as a late search.
    load_classifiers()
    judge.load()
    tool_encoder.fetch()
    relevance_logits("ready", ["ready"])
    with postgres.database():
        # Emptying the tables after each test mostly waits for the disk.
        with django_db_blocker.unblock(), connection._nodb_cursor() as cursor:
            cursor.execute("ALTER SYSTEM SET fsync = off")
            cursor.execute("SELECT pg_reload_conf()")
        yield
        connection.close_pool()


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        embed_domains()


@pytest.fixture(autouse=True)
def no_service_is_left_resting():
    yield
    breakers.close_all()


class Api:
    """The REST API, as one user with a key."""

    def __init__(self, user):
        self.user = user
        _, self.key = create_key(user=user, name="tests")
        self.client = Client(headers={"Authorization": f"Bearer {self.key}"})

    def send(self, method, path, body=None):
        return self.client.generic(method, path, "" if body is None else json.dumps(body), "application/json")

    def get(self, path, **query):
        return self.client.get(path, query)

    def post(self, path, body=None):
        return self.send("POST", path, body)

    def ok(self, path, body):
        response = self.post(path, body)
        assert response.status_code in (200, 201), response.content
        return response.json()

    def save(self, content, **fields):
        """Followed by a read, so that the tables show what it outdates."""
        saved = self.ok("/v1/memories", {"content": content, **fields})
        scope_of(self.user)
        return saved

    def save_all(self, contents, **fields):
        return self.ok("/v1/memories", [{"content": content, **fields} for content in contents])

    def ask(self, query, **fields):
        return self.ok("/v1/memory/protocol", {"query": query, **fields})

    def run(self, operation, **body):
        return self.ok(f"/v1/memory/protocol/{operation}", body)

    def search(self, query, **fields):
        """The texts found, best first."""
        return [hit["content"] for hit in self.run("search", query=query, **fields)["answer"]]


@pytest.fixture
def api_for(db):
    return lambda name, **fields: Api(User.objects.create_user(name, **fields))


@pytest.fixture
def ada(api_for):
    return api_for("ada")


@pytest.fixture
def bob(api_for):
    return api_for("bob")


@pytest.fixture
def dump(db):
    """Gives every row of every table as text, in lower case."""

    def read():
        with connection.cursor() as cursor:
            rows = []
            for table in connection.introspection.table_names():
                cursor.execute(f'SELECT row::text FROM "{table}" AS row')
                rows += [f"{table}: {text}" for (text,) in cursor.fetchall()]
        return "\n".join(rows).lower()

    return read
