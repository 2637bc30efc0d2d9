"""The light install, in an environment that has links to its declared dependencies and nothing else."""

import json
import os
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import semcomp
from release.stored import ARCHIVE_0_2, unpack
from semcomp.search import Index
from semcomp_platform import index
from support.servers import DOCUMENTS

ROOT = Path(__file__).parents[2]
LIGHT = ROOT / "serving/light"
FULL, PROJECT = (tomllib.loads((folder / "pyproject.toml").read_text()) for folder in (ROOT, LIGHT))
PACKAGES = [ROOT / package for package in FULL["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
NEEDED, FOR_INDEX = PROJECT["project"]["dependencies"], PROJECT["project"]["optional-dependencies"]["index"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
TEXTS = ["A good café.", "It is not funny, 東京."]


def closure(requirements):
    """The names of the distributions that these bring in."""
    found, waiting = set(), list(map(Requirement, requirements))
    while waiting:
        name, extras = canonicalize_name((wanted := waiting.pop()).name), {"", *wanted.extras}
        for extra in (extra for extra in extras if (name, extra) not in found):
            found.add((name, extra))
            needed = map(Requirement, distribution(name).requires or ())
            waiting += [one for one in needed if not one.marker or one.marker.evaluate({"extra": extra})]
    return {name for name, _ in found}


class Environment:
    """The packages are links to the source, which keeps the kernels that other tests have compiled."""

    def __init__(self, folder, metadata, requirements):
        venv.create(folder, symlinks=True)
        self.python, [site] = folder / "bin/python", folder.glob("lib/*/site-packages")
        installed = map(distribution, closure(requirements))
        tops = {one.locate_file(file.parts[0]) for one in installed for file in one.files}
        for top in [*(top for top in tops if top.name not in ("..", "__pycache__")), *PACKAGES, metadata]:
            (site / top.name).symlink_to(top)
        self.options = {"cwd": folder, "text": True, "env": os.environ | {"PYTHONPATH": ""}}

    def run(self, *arguments):
        return subprocess.run([self.python, *arguments], capture_output=True, **self.options)

    def json(self, *arguments):
        done = self.run("-m", "semcomp_jobs", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", folder, LIGHT], check=True)
    return folder


@pytest.fixture(scope="module")
def light(installed, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("light"), next(installed.glob("*.dist-info")), NEEDED)


@pytest.fixture(scope="module")
def with_index(installed, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("light"), next(installed.glob("*.dist-info")), NEEDED + FOR_INDEX)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A classifier, an adapted search model, and an index by that."""
    folder = unpack(tmp_path_factory.mktemp("stored"), ARCHIVE_0_2) / "models"
    (table := folder / "documents.jsonl").write_text("\n".join(map(json.dumps, DOCUMENTS)))
    index(table, folder / "index", model=folder / "adapted", progress=False)
    return folder


def test_it_asks_for_what_the_full_install_does_and_nothing_heavy():
    assert {*NEEDED, *FOR_INDEX} - {*FULL["project"]["dependencies"]} == {"httptools", "uvicorn"}
    assert not closure(NEEDED + FOR_INDEX) & {"torch", "ray", "scipy", "polars", "pandas"}
    assert "pyarrow" not in closure(NEEDED)


@pytest.mark.slow
def test_it_has_the_full_installs_name_and_files(installed):
    """So pip takes out either before it puts in the other."""
    [found] = distributions(path=[str(installed)])
    assert (found.name, found.version) == (FULL["project"]["name"], f"{semcomp.__version__}+light")
    for package in PACKAGES:
        ours, theirs = (
            {file.relative_to(top) for file in top.rglob("*.*") if "__pycache__" not in file.parts}
            for top in (installed / package.name, package)
        )
        assert ours == theirs


@pytest.mark.slow
def test_predict_and_search_answer_as_in_the_full_install(light, with_index, stored):
    found = light.json("predict", stored / "class", *TEXTS)["predictions"]
    for ours, theirs in zip(found, semcomp.load(stored / "class").predict(TEXTS), strict=True):
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-3)
    [found] = light.json("predict", "starter-match", *TEXTS)["predictions"]
    assert found["score"] == pytest.approx(semcomp.load("starter-match").predict([tuple(TEXTS)])[0]["score"])
    found = with_index.json(
        "search", stored / "index", "repair a vyolin", "--where=year<2024", "--rerank=starter-match"
    )
    expected = Index(stored / "index").search("repair a vyolin", where={"year": {"lt": 2024}}, rerank="starter-match")
    assert [hit["columns"] for hit in found["results"]] == [hit["columns"] for hit in expected] != []


@pytest.mark.slow
def test_the_standalone_server_serves_each_kind_of_model(with_index, stored):
    embedders = ["starter-embed", "starter-embed-2", stored / "adapted"]
    models = [*embedders, "starter-match", stored / "class", stored / "index"]
    command = [with_index.python, "-m", "semcomp_jobs", "serve", *models, "--standalone", "--port=0", "--set=cpus=1"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, **with_index.options) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]

            def post(path, **body):
                response = requests.post(url + path, json=body, timeout=100)
                assert response.ok, response.text
                return response.json()

            for model in embedders:
                found = post("/v1/embeddings", model=Path(model).name, input=TEXTS)["data"][1]["embedding"]
                assert found == pytest.approx(semcomp.load(model).encode(TEXTS, normalize=True)[1], abs=5e-3)
            label = post("/v1/predict", model="class", input=TEXTS)["data"][0]["label"]
            assert label == semcomp.load(stored / "class").predict(TEXTS)[0]["label"]
            ranked = post("/v1/rerank", model="starter-match", query=TEXTS[1], documents=TEXTS)["results"]
            assert ranked[0]["index"] == 1
            assert "violin" in json.dumps(post("/v1/search", model="index", query="repair a violin", top=1))
            assert all(requests.get(url + path, timeout=100).ok for path in ("/", "/v1/models", "/metrics"))
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("predict starter good", "the full package"),
        ("run table/classify --source rows.csv --out run", "the full package"),
        ("index rows.csv index", "the full package"),
        ("serve starter-embed", "--standalone"),
        ("search index good", "[index]"),
    ],
)
def test_anything_else_ends_in_one_sentence(light, command, remedy):
    done = light.run("-m", "semcomp_jobs", *command.split())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and remedy in done.stderr, done.stderr
