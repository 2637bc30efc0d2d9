"""Of the identifiers that one passage has, the share that is in the first hit, beside plain BM25's. Prints JSON.

python benchmarks/identifiers.py FOLDER INDEX [--sample 1000] [--seed 0] [--question]

INDEX is built from FOLDER if it is not there. An identifier is in snake_case or camelCase, or mixes letters and
digits, and stands in one passage whatever its case. The peer is bm25s with its defaults, over the same passages.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import bm25s

import semcomp_platform
from semcomp.readers import Unreadable, list_folder
from semcomp.search import Index

WORD = re.compile(r"\w+")
IDENTIFIER = re.compile(r"(?=\w{5,60}$)_*[A-Za-z]\w*(?:[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][A-Z]|\d)\w*", re.ASCII)


def passages_of(folder: Path) -> list[str]:
    passages = []
    for entry in list_folder(folder).files:
        with suppress(Unreadable):
            passages += [chunk.text for chunk in entry.read().chunks]
    return passages


def lone_identifiers(passages: Sequence[str]) -> list[str]:
    counts = Counter(word for passage in passages for word in set(WORD.findall(passage.lower())))
    words = {word for passage in passages for word in WORD.findall(passage)}
    return sorted(word for word in words if counts[word.lower()] == 1 and IDENTIFIER.fullmatch(word))


def first_by_bm25(passages: Sequence[str], queries: list[str]) -> list[str]:
    (peer := bm25s.BM25()).index(bm25s.tokenize(passages, show_progress=False), show_progress=False)
    places, _ = peer.retrieve(bm25s.tokenize(queries, show_progress=False), k=1, show_progress=False)
    return [passages[place] for place in places[:, 0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("index", type=Path)
    parser.add_argument("--sample", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--question", action="store_true", help='ask "what is NAME used for" and not the name alone')
    options = parser.parse_args()
    if not options.index.exists():
        semcomp_platform.index(options.folder, options.index, progress=False)

    lone = lone_identifiers(passages := passages_of(options.folder))
    names = random.Random(options.seed).sample(lone, min(options.sample, len(lone)))
    queries = [f"what is {name} used for" if options.question else name for name in names]
    firsts = {
        "semcomp": [hits[0]["passage"] if hits else "" for hits in Index(options.index).search(queries, top=1)],
        "bm25s": first_by_bm25(passages, queries),
    }
    figures: dict[str, object] = {"passages": len(passages), "identifiers": len(lone), "asked": len(names)}
    for system, found in firsts.items():
        missed = [name for name, passage in zip(names, found, strict=True) if name not in WORD.findall(passage)]
        figures[system] = {"in_first_hit": round(100 - 100 * len(missed) / len(names), 1), "missed": missed[:40]}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
