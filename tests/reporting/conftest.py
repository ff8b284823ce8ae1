import shutil

import pytest

from tests.support.reports import Runs


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    return Runs(tmp_path_factory.mktemp("reports"))


@pytest.fixture
def copy_of(runs, tmp_path):
    """A run that a test may change."""
    return lambda kind: shutil.copytree(runs[kind], tmp_path / kind)
