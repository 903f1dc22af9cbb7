import pytest

from tests.access.belongings import make_belongings
from tests.chat.talking import model  # noqa: F401


@pytest.fixture
def owner(transactional_db, api_for):
    """Chat and tools run on other threads, which see only what is committed."""
    return api_for("owner")


@pytest.fixture
def belongings(owner):
    return make_belongings(owner)
