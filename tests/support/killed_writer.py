"""Writes to copies of an index, each in a process that is killed one step later than the one before.

python -m support.killed_writer INDEX MODEL OUT
"""

import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

from lancedb.table import LanceTable

from semcomp.search import Index
from semcomp.search.stored import draft
from semcomp.search.stored.manifest import Manifest
from support.indexes import build

BEFORE = [{"id": "kept", "text": "A kettle."}, {"id": "changed", "text": "A ladder."}]
AFTER = [BEFORE[0], {"id": "changed", "text": "A violin."}, {"id": "new", "text": "A saddle."}]
STEPS = [(LanceTable, name) for name in ("delete", "add", "optimize", "create_index")]
STEPS += [(Manifest, "write"), (draft, "remove_folder"), (draft.Draft, "_flush")]


def die_after(step):
    calls = count()

    def mortal(function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            if next(calls) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        return call

    for owner, name in STEPS:
        setattr(owner, name, mortal(getattr(owner, name)))


def main(index, model, out):
    writes = {"add": lambda copy: Index(copy).add(AFTER[1:]), "rebuild": lambda copy: build(copy, AFTER, model)}
    for name, write in writes.items():
        for step in count():
            copy = shutil.copytree(index, Path(out, f"{name}-{step:02}"))
            if not (child := os.fork()):
                die_after(step)
                write(copy)
                os._exit(0)
            if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
                assert code == 0
                break


if __name__ == "__main__":
    main(*sys.argv[1:])
