"""The commands and Python examples of the README and of the pages for newcomers, run in their order on tiny data."""

import re
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.distillation import teaching_settings, write_sentences
from support.pairs import write_inference
from support.samples import write_table
from support.search import write_beir, write_documents, write_handbook, write_query_pairs
from support.servers import Server
from support.sets import write_sets
from support.words import write_vectors

ROOT = Path(__file__).parents[2]
BLOCKS = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = ("getting-started", "search", "search-models", "embeddings", "dedupe")
TINY = {
    "run": ["--set=train.max_steps=3", "--set=encoder.size=8"],
    "sweep": ["--set=train.max_steps=3", "--trials=1"],
    "serve": ["--set=cpus=0.25", "--set=max_replicas=1"],
}


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """A folder with the files that the pages speak of, and small corpora in place of those that would be downloaded."""
    write_table(tmp_path / "reviews.csv")
    write_documents(tmp_path / "documents.csv")
    write_handbook(tmp_path / "handbook")
    write_query_pairs(tmp_path / "pairs.csv")
    write_beir(tmp_path / "judged")
    write_sentences(tmp_path / "texts.txt")
    write_sets(tmp_path / "data")
    write_beir(tmp_path / "data/scifact")
    write_beir(tmp_path / "data/nfcorpus")
    write_inference(tmp_path / "data/snli")
    (tmp_path / "data/vectors").mkdir()
    write_vectors(tmp_path / "data/vectors/glove.840B.txt")
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_every_example_runs(cli, ray_cluster, newcomer, page):
    text, address, ran = (ROOT / page).read_text(), "", 0
    with ExitStack() as servers:
        for language, block in BLOCKS.findall(text):
            if language == "python":
                exec(block.replace("http://127.0.0.1:8000", address), {})
                continue
            for _, name, *rest in (shlex.split(line, True) for line in re.findall("^semcomp .*", block, re.MULTILINE)):
                rest += TINY.get(name, [])
                if name == "run" and rest[0].startswith("search/"):
                    rest = [one for one in rest if "encoder.size" not in one]
                if "table/classify" in rest:
                    rest = [one for one in rest if one not in TINY["run"]]
                if "distill/fast" in rest:
                    rest += [f"--set={setting}" for setting in teaching_settings(newcomer)]
                if name == "serve":
                    address = servers.enter_context(Server(newcomer, *rest)).url
                else:
                    result = cli(name, *rest)
                    assert result.exit_code == 0 and result.stdout, result.output
                ran += 1
    assert ran == sum(block.count("semcomp ") for language, block in BLOCKS.findall(text) if language == "sh") > 2


def test_links_lead_to_pages_and_headings():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", page.read_text())):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}, page.name
