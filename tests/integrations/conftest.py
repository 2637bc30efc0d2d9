import pytest

from support.command import Command


@pytest.fixture(scope="session")
def cli():
    """These commands' work comes in one part, so they need no cluster."""
    return Command()
