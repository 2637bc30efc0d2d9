"""One test cluster serves these tests, which use it as a person would: from a laptop, by the command line."""

import json
import shlex
import subprocess

import pytest

from cluster.machines import Machines, missing
from support.guides import examples
from support.samples import write_trees

RECIPE = """
extends: sst/tree-lstm
source: s3://semcomp/sst
vectors: s3://semcomp/vectors.txt
encoder: {size: 24, dropout: 0.1}
task: {dropout: 0.1}
train: {epochs: 3, checkpoint_every: 10, optimizer: adam, learning_rate: 0.01}
"""
"""Some dropout stays, whose draws a resumed run must repeat. With the recipe's own, they move accuracy by 15 points."""


class Laptop:
    def __init__(self, machine):
        self.machine, self.disk = machine, machine.disk

    def python(self, code):
        """The value of the last line, which may use `as_path` and `semcomp`."""
        *steps, last = code.strip().splitlines()
        lines = ["import json, pathlib, semcomp", "from semcomp.io.paths import *", *map(str.strip, steps)]
        result = self.machine.run("python", "-c", "\n".join([*lines, f"print(json.dumps({last}))"]))
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def upload(self, *names):
        """Move files or folders from the laptop to the bucket."""
        for name in names:
            self.python(f"""
                import shutil
                from semcomp.io.atomic import atomic_write
                with atomic_write(as_path("s3://semcomp/{name}")) as draft: shutil.move({name!r}, draft)
                None""")

    def curves(self, out):
        text = self.python(f"(as_path({out!r}) / 'curves.jsonl').read_bytes().decode()")
        return [json.loads(line) for line in text.splitlines()]

    def __call__(self, *arguments):
        return self.machine.run("semcomp", *arguments)

    def json(self, *arguments):
        result = self(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def submit(self, *command, options=()):
        return Submitted(self.machine, *options, "--", *command, "--json")


class Submitted:
    """`semcomp submit`, running."""

    def __init__(self, machine, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process, self.log = machine.start("semcomp", "submit", "--json", *arguments, **pipes), ""

    def wait_for(self, text):
        for line in self.process.stderr:
            self.log += line
            if text in line:
                return self
        pytest.fail(self.log)

    def end(self):
        self.log += self.process.stderr.read()
        self.output = self.process.communicate()[0]
        assert "Traceback" not in self.log, self.log
        return self.process.returncode

    def result(self):
        assert self.end() == 0, self.log
        return json.loads(self.output)["result"]


@pytest.fixture(scope="session")
def machines():
    if lacking := missing():
        pytest.skip(f"the test cluster needs {lacking}")
    with Machines() as started:
        yield started


@pytest.fixture(scope="session")
def laptop(machines):
    """With a recipe on its disk, and on the store word vectors and synthetic trees in SST's layout."""
    laptop = Laptop(machines["laptop"])
    (laptop.disk / "my recipe.yaml").write_text(RECIPE)
    write_trees(laptop.disk / "sst", 3000)
    lines = (word + f" {sign}0.5 0.1" * 8 + "\n" for word, sign in {"good": "", "bad": "-"}.items())
    (laptop.disk / "vectors.txt").write_text("".join(lines))
    laptop.upload("sst", "vectors.txt")
    return laptop


@pytest.fixture(scope="session")
def unbroken(laptop):
    """The result of a run on both nodes in which nothing fails. It is the guide's, with our recipe and bucket."""
    (command,) = [block.partition(" -- ")[2] for block in examples("cluster", "sh") if "semcomp submit" in block]
    ours = {"recipe.yaml": "my recipe.yaml", "s3://my-bucket/runs/first": "s3://semcomp/unbroken"}
    return laptop.submit(*(ours.get(word, word) for word in shlex.split(command))).result()


@pytest.fixture
def small_disk(laptop):
    """Mounts `small` on the laptop, and gives the function that sets its size."""
    (laptop.disk / "small").mkdir(exist_ok=True)
    laptop.machine.run("mount", "-t", "tmpfs", "tmpfs", "small", check=True)
    yield lambda size: laptop.machine.run("mount", "-o", f"remount,size={size}", "small", check=True)
    laptop.machine.run("umount", "--lazy", "small", check=True)
