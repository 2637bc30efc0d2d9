"""Inputs past each stated limit. As a program, it has each refused under a cap on memory, and prints what was said."""

import gzip
import json
import resource
import sys
import time
import zipfile
from collections import deque
from pathlib import Path

import psutil

from semcomp import UserError
from semcomp.embeddings.pretrained import read_vectors
from semcomp.lexical.lexicon import read_lexicon
from semcomp.logic import interpret, read_grammar, read_world
from semcomp_platform.corpora.morphology import read_analyses
from semcomp_platform.data.tables import read_table
from semcomp_platform.recipes.loader import load_recipe
from semcomp_platform.registry import CORPORA

HEADROOM = 512 << 20
"""Beyond what the process holds once it has read a small table."""
BOMB = 8 * HEADROOM
PIECE = 1 << 20


def table(path):
    deque(read_table(path, {"text": "--column"}), 0)


def corpus(name):
    def read(path):
        reader = CORPORA.build(name)
        deque((reader.example(record) for _, record in reader.records(path)), 0)

    return read


def vectors(path):
    read_vectors(path, None, 10, True)


def morphology(path):
    read_analyses([path])


def sentence(path):
    interpret(path.read_text(), read_grammar(), read_world())


def bomb(start, repeated):
    """Gzip members may follow one another, so this unpacks to gigabytes and costs nothing to make."""
    return gzip.compress(start) + gzip.compress(repeated * (PIECE // len(repeated))) * (BOMB // PIECE)


def zipped_line(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("vectors.txt", b"a" + b" 1" * (1 << 22))


def extending(path):
    for depth in range(1, 20):
        path.with_name(f"{depth}.yaml").write_text(f"extends: {depth + 1}.yaml\n")
    path.write_text("extends: 1.yaml\n")


LONG = "over 4,194,304 characters"
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
VERSION = b"format_version: 1\n"

CASES = {
    "line.csv.gz": (table, lambda: bomb(b"text\n", b"a"), LONG),
    "header.tsv.gz": (table, lambda: bomb(b"", b"a\t"), LONG),
    "quoted.csv.gz": (table, lambda: bomb(b'text\n"', b"a\n"), "100,000 lines"),
    "wide-quoted.csv.gz": (table, lambda: bomb(b'text\n"', b"a" * 500_000 + b"\n"), "opens a quote|characters"),
    "line.jsonl.gz": (table, lambda: bomb(b'{"text": "', b"a"), LONG),
    "deep.jsonl": (table, lambda: b'{"text": "a", "b": ' + b"[" * 40 + b"]" * 40 + b"}\n", "32 deep"),
    "deeper.jsonl": (
        table,
        lambda: b'{"text": "a", "b": ' + b"[" * PIECE + b"]" * PIECE + b"}\n",
        "32 deep|whole JSON",
    ),
    "labels.csv": (corpus("table"), lambda: b"text,label\n" + b"".join(b"a,%d\n" % n for n in range(1001)), "1,000"),
    "line.vec.gz": (vectors, lambda: bomb(b"a", b" 1"), LONG),
    "later.vec.gz": (vectors, lambda: bomb(b"a 1 2\n", b"\xff"), LONG),
    "line.zip": (vectors, zipped_line, LONG),
    "wide.vec": (vectors, lambda: b"1 999999999999999\na 1 2\n", "has 2 numbers"),
    "digits.vec": (vectors, lambda: b"1 " + b"9" * 5000 + b"\n", "not a finite number"),
    "line.mrg.gz": (corpus("treebank"), lambda: bomb(b"", b"("), LONG),
    "open.mrg.gz": (corpus("treebank"), lambda: bomb(b"(S ", b"(N a) " * 20 + b"\n"), "not closed within"),
    "words.mrg": (corpus("treebank"), lambda: b"(S " + b"(N a)" * 2049 + b")", "over 2,048 words"),
    "most-words.mrg": (corpus("treebank"), lambda: b"(S " + b"(N a)" * 800_000 + b")", "over 2,048 words"),
    "line.txt.gz": (read_lexicon, lambda: bomb(b"", b"a"), LONG),
    "terms.txt.gz": (read_lexicon, lambda: bomb(b"", b"a\t1\n"), "over 50,000,000 lines"),
    "morphemes.tsv.gz": (morphology, lambda: bomb(b"a\t", b"a "), LONG),
    "line.yaml.gz": (load_recipe, lambda: bomb(b"title: ", b"a"), LONG),
    "long.yaml.gz": (load_recipe, lambda: bomb(b"", b"# a\n"), "65,536"),
    "aliases.yaml": (load_recipe, LAUGHS.encode, "aliases are not"),
    "nested.yaml": (load_recipe, lambda: b"title: " + b"[" * 30_000 + b"]" * 30_000, "recursion depth"),
    "extends.yaml": (load_recipe, extending, "16 recipes deep"),
    "long.grammar.gz": (read_grammar, lambda: bomb(VERSION, b"# a\n"), "262,144"),
    "long-world.yaml.gz": (read_world, lambda: bomb(VERSION, b"# a\n"), "262,144"),
    "nested-world.yaml": (
        read_world,
        lambda: VERSION + b"entities: " + b"[" * 100_000 + b"]" * 100_000,
        "recursion depth",
    ),
    "sentence.txt": (sentence, lambda: b"every dog barks and " * 100_000, "1 to 40"),
}


def main(folder):
    for name, (_, make, _) in CASES.items():
        if make in (zipped_line, extending):
            make(folder / name)
        else:
            (folder / name).write_bytes(make())
    (folder / "small.csv").write_text("text\na\n")
    table(folder / "small.csv")
    cap = psutil.Process().memory_info().data + HEADROOM
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    try:
        bytearray(2 * HEADROOM)
        sys.exit("The cap on memory is not enforced.")
    except MemoryError:
        pass
    # A reader that unpacked a whole bomb would use this up, and be killed.
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 60,) * 2)
    for name, (read, _, _) in CASES.items():
        began = time.process_time()
        try:
            said = repr(read(folder / name))
        except UserError as error:
            said = str(error)
        except MemoryError:
            said = "It ran out of memory."
        print(json.dumps({"name": name, "said": said[:500], "seconds": time.process_time() - began}), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
