import pytest

from support.sets import write_sets


@pytest.fixture(scope="session")
def sets(tmp_path_factory):
    return write_sets(tmp_path_factory.mktemp("sets"))


@pytest.fixture(autouse=True)
def _sets_at_hand(sets, monkeypatch):
    monkeypatch.setenv("SEMCOMP_DATA", str(sets))


@pytest.fixture(scope="session")
def everything(cli, sets, tmp_path_factory):
    """What the starter model scores on every suite, and the folder that keeps it."""
    out = tmp_path_factory.mktemp("everything")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEMCOMP_DATA", str(sets))
        return cli.json("evaluate", "starter", "--on", "all", "--out", out), out
