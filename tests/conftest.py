"""One cache and one trained model serve every test, and one Ray cluster the slow tests that need it."""

import os
import re
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

import support.startup.sitecustomize  # noqa: F401
from semcomp_platform.runtime.cluster import Cluster
from support.command import Command
from support.documents import trained_on_documents
from support.transformer import save_transformer

TESTS = Path(__file__).parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs everything but a GPU and the corpora, and cannot choose its processor; any other skip fails."""
    report = yield
    if (
        report.skipped
        and os.environ.get("SEMCOMP_NO_SKIPS")
        and not re.search("CUDA|SEMCOMP_DATA|a processor with bfloat16", str(report.longrepr))
    ):
        report.outcome = "failed"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A quick test fails if it starts Ray, itself or in a process of its own. So do the fixtures that it sets up."""
    with pytest.MonkeyPatch.context() as patch:
        # The processes that a test starts import the tests' helpers and plug-ins too.
        patch.setenv("PYTHONPATH", str(TESTS), prepend=os.pathsep)
        patch.setenv("PYTHONPATH", str(TESTS / "support/startup"), prepend=os.pathsep)
        if not may_start_ray(item):
            patch.setattr(Cluster, "start", lambda _: pytest.fail("A quick test started Ray; mark it slow."))
            patch.setenv("PYTHONPATH", str(TESTS / "support/no_ray"), prepend=os.pathsep)
        return (yield)


def may_start_ray(item):
    """Where there is a GPU, even a small derived column is computed on Ray."""
    return item.get_closest_marker("slow") or item.path.parent.name == "cluster" or torch.cuda.is_available()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    # The servers take processor time even at rest, and the last of their tests stop them.
    items.sort(key=lambda item: group_of(item) == "servers")


def group_of(item):
    """One process runs a group: the tests that share Ray, those that share the servers, or the rest of a file."""
    if {"ray_cluster", "two_workers"} & set(item.fixturenames) or item.get_closest_marker("shares_ray"):
        return "ray"
    if item.path.parent.name == "serving" and item.path.name not in ("test_families.py", "test_page.py"):
        return "servers"
    return f"{item.path.parent.name}.{item.path.stem}"


@pytest.fixture(scope="session", autouse=True)
def _surroundings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEMCOMP_CACHE", str(tmp_path_factory.mktemp("cache")))
        for name in ("SEMCOMP_DATA", "SEMCOMP_API_KEY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def cluster(_surroundings):
    """One that has not started, so small work is done in the calling process."""
    with Cluster() as idle:
        yield idle


@pytest.fixture(scope="session")
def ray_cluster(_surroundings):
    """A running Ray, which every `Cluster` of this process then uses."""
    with Cluster() as started:
        started.start()
        yield started


@pytest.fixture(scope="session")
def cli():
    return Command()


@pytest.fixture(scope="session")
def _first_run(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "run"
    cli.json("run", "synthetic/tree-lstm", "--out", out, "--set", "train.epochs=4")
    return out


@pytest.fixture(scope="module")
def trained(_first_run, tmp_path_factory):
    """The run of a Tree-LSTM that has learned the synthetic corpus. Each file has a copy, for `evaluate` adds to it."""
    return shutil.copytree(_first_run, tmp_path_factory.mktemp("trained") / "run")


@pytest.fixture(scope="session")
def documents_run(tmp_path_factory):
    """A run of `table/classify` on long texts."""
    return trained_on_documents(tmp_path_factory.mktemp("documents") / "run")


@pytest.fixture(scope="session")
def transformer(tmp_path_factory):
    """The folder of a sentence-transformers model, and the model."""
    folder = tmp_path_factory.mktemp("transformer") / "bert"
    return folder, save_transformer(folder)
