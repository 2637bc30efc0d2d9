"""Of the identifiers that one passage has, the share that is in the first hit, beside plain BM25's. Prints JSON.

python benchmarks/identifiers.py FOLDER INDEX [--model NAME] [--embed] [--sample 1000] [--seed 0]

INDEX is built from FOLDER if it is not there: by `index`, or with --embed by `embed --passages`, with a row for each
file. An identifier is in snake_case or camelCase, or mixes letters and digits, and stands in one passage whatever its
case. Each is asked for alone, and in a question. The peer is bm25s with its defaults, over the same passages.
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
import pyarrow.parquet as pq

import semcomp_platform
from semcomp.readers import Unreadable, list_folder
from semcomp.search import Index

FORMS = ("{}", "what is {} used for")
WORD = re.compile(r"\w+")
IDENTIFIER = re.compile(r"(?=\w{5,60}$)_*[A-Za-z]\w*(?:[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][A-Z]|\d)\w*", re.ASCII)


def passages_in(out: Path, folder: Path, model: str | None, embed: bool) -> list[str]:
    files = []
    for entry in list_folder(folder).files:
        with suppress(Unreadable):
            files.append([chunk.text for chunk in entry.read().chunks])
    if not embed:
        if not out.exists():
            semcomp_platform.index(folder, out, model=model, progress=False)
        return [passage for file in files for passage in file]
    if not out.exists():
        texts = ["\n\n".join(file) for file in files]
        semcomp_platform.embed(model or "starter-embed-2", texts, out, passages=True, progress=False)
    return pq.read_table(out, columns=["passage"])["passage"].to_pylist()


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
    parser.add_argument("--model")
    parser.add_argument("--embed", action="store_true")
    options = parser.parse_args()

    lone = lone_identifiers(passages := passages_in(options.index, options.folder, options.model, options.embed))
    names = random.Random(options.seed).sample(lone, min(options.sample, len(lone)))
    queries = [form.format(name) for form in FORMS for name in names]
    firsts = {
        "semcomp": [hits[0]["passage"] if hits else "" for hits in Index(options.index).search(queries, 1, True)],
        "bm25s": first_by_bm25(passages, queries),
    }
    figures: dict[str, object] = {"passages": len(passages), "identifiers": len(lone), "asked": len(names)}
    for system, found in firsts.items():
        first = dict(zip(queries, found, strict=True))
        for form in FORMS:
            missed = [name for name in names if name not in WORD.findall(first[form.format(name)])]
            share = round(100 - 100 * len(missed) / len(names), 1)
            figures[f"{system}: {form.format('NAME')}"] = {"in_first_hit": share, "missed": missed[:20]}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
