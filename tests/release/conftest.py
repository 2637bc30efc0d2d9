"""These tests hold every later release to what 0.1.0 and 0.2.0 wrote and documented, and use no more of semcomp."""

import pytest

from release.stored import unpack


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """The fixtures, for tests that only read them."""
    return unpack(tmp_path_factory.mktemp("stored"))


@pytest.fixture
def scratch(tmp_path):
    """A copy of the fixtures that a test may change."""
    return unpack(tmp_path / "stored")
