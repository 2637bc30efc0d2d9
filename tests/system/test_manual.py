"""The commands and Python examples of the README and of each guide, run in their order on tiny data."""

import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.distillation import teaching_settings
from support.newcomer import write_corpora, write_files
from support.servers import Server

ROOT = Path(__file__).parents[2]
BLOCKS = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
ADDRESS = "http://127.0.0.1:8000"
ELSEWHERE = {
    "make demo": ".ci/run",
    "kubectl ": "tests/test_kubernetes.py",
    "semcomp submit ": "tests/cluster/conftest.py",
    "import BERTopic": "tests/integrations/test_topics.py",
    "import SemHash": "tests/integrations/test_topics.py",
}
"""A part of each block that needs more than these tests have, and the file that runs it."""
ON_RAY = re.compile(r"^semcomp (sweep|.* --(ray|workers))\b", re.MULTILINE)


def tiny(name, arguments, folder):
    """The arguments that make a command quick."""
    if name == "serve":
        return [] if "--standalone" in arguments else ["--set=cpus=0.25", "--set=max_replicas=1"]
    if name == "sweep":
        return ["--set=train.max_steps=3", "--trials=1"]
    if name != "run" or arguments[0] == "table/classify":
        return []
    if arguments[0].startswith(("search/", "match/")):
        return ["--set=train.max_steps=3"]
    taught = teaching_settings(folder) if arguments[0].startswith("distill/") else []
    return [f"--set={setting}" for setting in ["train.max_steps=3", "encoder.size=8", *taught]]


class Reader:
    """Follows a page in one folder, with one Python namespace. Its latest server stands at `ADDRESS`."""

    def __init__(self, cli, folder, servers):
        self.cli, self.folder, self.servers, self.address, self.names = cli, folder, servers, ADDRESS, {}

    def python(self, block):
        exec(self.addressed(block), self.names)

    def sh(self, block):
        for line in self.addressed(block).replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                {"semcomp": self.semcomp, "curl": self.curl}[words[0]](*words[1:])

    def addressed(self, block):
        assert ADDRESS not in block or self.address != ADDRESS, "The page has started no server."
        return block.replace(ADDRESS, self.address)

    def semcomp(self, name, *arguments):
        arguments = [*arguments, *tiny(name, arguments, self.folder)]
        if name == "serve":
            self.address = self.servers.enter_context(Server(self.folder, *arguments)).url
        else:
            result = self.cli(name, *arguments)
            assert result.exit_code == 0 and result.stdout, result.output

    def curl(self, *arguments):
        assert any(one.startswith(self.address) for one in arguments)
        done = subprocess.run(["curl", "--fail-with-body", "--noproxy", "*", *arguments], capture_output=True)
        assert done.returncode == 0 and done.stdout, done


def pages():
    """Those that need Ray go to the process that has it."""
    for page in [ROOT / "README.md", *GUIDES]:
        on_ray = ON_RAY.search(page.read_text())
        yield pytest.param(page, id=page.stem, marks=[pytest.mark.shares_ray] if on_ray else [])


@pytest.mark.slow
@pytest.mark.parametrize("page", list(pages()))
def test_every_example_runs(cli, page, request, tmp_path, monkeypatch):
    if request.node.get_closest_marker("shares_ray"):
        request.getfixturevalue("ray_cluster")
    write_files(tmp_path)
    write_corpora(tmp_path / "data")
    monkeypatch.setenv("SEMCOMP_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)
    blocks = BLOCKS.findall(page.read_text())
    assert blocks
    with ExitStack() as servers:
        reader = Reader(cli, tmp_path, servers)
        for language, block in blocks:
            if not any(part in block for part in ELSEWHERE):
                getattr(reader, language)(block)


def test_the_guides_are_short():
    assert GUIDES and sum(len(page.read_text().split()) for page in GUIDES) <= 10_000


def test_links_lead_to_pages_and_headings():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub("`[^`]*`", "", page.read_text())):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)} links to {file}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}
