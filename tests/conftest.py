from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.server import ScriptedServer
from tests.support.world import respond

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """The list of trusted runs is not the developer's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def public_data():
    """Real public logs, which are not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public logs are not here")
    return folder


@pytest.fixture
def server():
    with ScriptedServer(respond) as running:
        yield running
