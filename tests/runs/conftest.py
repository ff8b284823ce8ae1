import pytest

from tests.support.server import ScriptedServer
from tests.support.world import respond


@pytest.fixture
def server():
    with ScriptedServer(respond) as running:
        yield running
