"""A test of `server` or `guarded` runs on a standalone server, and again on Ray Serve. The last tests stop them."""

import pytest

import semcomp
from support.indexes import build
from support.servers import DOCUMENTS, Server
from support.touchy import save_touchy

MODES = ["standalone", pytest.param("ray", marks=pytest.mark.slow)]
TOUCHY = ["touchy.auto_truncate=true", "touchy.watch_seconds=0.2", "touchy.batch_tokens=16"]
PROXY = "allowed_hosts=Models.example.com"
SHORT_QUEUE = ["queue_requests=3", "batch_tokens=1"]


def sets(*settings):
    return [f"--set={setting}" for setting in settings]


def scaling(name):
    """On Ray, every model has a quarter of a CPU, and this one alone may gain a replica."""
    quick = ["max_replicas=2", "upscale_seconds=0", "downscale_seconds=3"]
    return ["cpus=0.25", "max_replicas=1", *(f"{name}.{setting}" for setting in quick)]


def folder_with_touchy(tmp_path_factory):
    save_touchy((folder := tmp_path_factory.mktemp("server")) / "touchy")
    return folder


@pytest.fixture(scope="session")
def starter():
    return semcomp.load("starter")


@pytest.fixture(params=MODES)
def server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(params=MODES)
def guarded(request):
    """With a key and a short queue. It serves one index under two names, whose model is the touchy one."""
    return request.getfixturevalue(f"{request.param}_guarded")


@pytest.fixture(scope="session")
def standalone_server(tmp_path_factory):
    settings = ["--standalone", *sets(*TOUCHY, PROXY)]
    with Server(folder_with_touchy(tmp_path_factory), "starter", "touchy", *settings) as started:
        yield started


@pytest.fixture(scope="session")
def ray_server(tmp_path_factory):
    settings = sets(*TOUCHY, PROXY, *scaling("touchy"))
    with Server(folder_with_touchy(tmp_path_factory), "starter", "touchy", *settings) as started:
        yield started


def guarded_server(tmp_path_factory, *arguments):
    folder = tmp_path_factory.mktemp("server")
    # This process lacks the plug-in, so the plain model, which has the same vectors, embeds the documents.
    (model := save_touchy(folder / "plain")).config.encoder["name"] = "average"
    model.save(folder / "plain")
    spare = [{"id": name, "text": "Tune a zither.", "year": 1999} for name in ("first", "touchy")]
    (stored,) = build(folder / "index", DOCUMENTS + spare, folder / "plain").glob("models/*")
    save_touchy(stored)
    return Server(folder, "first=index", "touchy=index", *sets(*SHORT_QUEUE), *arguments, key="sesame")


@pytest.fixture(scope="session")
def standalone_guarded(tmp_path_factory):
    with guarded_server(tmp_path_factory, "--standalone") as started:
        yield started


@pytest.fixture(scope="session")
def ray_guarded(tmp_path_factory):
    with guarded_server(tmp_path_factory, *sets(*scaling("first"))) as started:
        yield started
