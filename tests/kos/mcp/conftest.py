import pytest

from kos.mcp import client
from tests.kos.answering import answering
from tests.kos.mcp import unruly
from tests.kos.mcp.reaching import over_http


@pytest.fixture(autouse=True)
def no_connection_is_left():
    yield
    client.close()


@pytest.fixture
def remote():
    with answering(lambda asked: over_http(asked, server.tools)) as server:
        server.tools = dict(unruly.TOOLS)
        yield server
        client.close()
