import pytest

from tests.chat.talking import model  # noqa: F401


@pytest.fixture
def staff(api_for, client):
    api = api_for("sam", is_staff=True)
    client.force_login(api.user)
    return api


@pytest.fixture
def me(ada, client):
    """Ada, logged in."""
    client.force_login(ada.user)
    return ada
