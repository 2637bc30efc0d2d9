"""Pairs that people judged, as paraphrases and as changes of four kinds, from the sets in $SEMCOMP_DATA.

`starter-match` learned from none of them, but was chosen on PAWS, SugarCrepe++, NevIR and STS-B's dev split.
"""

import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from semcomp.io.files import read_lines

PARAPHRASE, CHANGES = "paraphrase", ("role", "negation", "number", "word")
MOST = 600
"""Of one kind from one set."""
_NUMBER = re.compile(r"\b(?:\d+|two|three|four|five|six|seven|eight|nine|ten)\b")


class Pair(NamedTuple):
    source: str
    kind: str
    first: str
    second: str


def _rows(file: Path) -> list[list[str]]:
    return [line.rstrip("\r\n").split("\t") for line in read_lines(file)][1:]


def _judged(data: Path) -> Iterator[Pair]:
    for _, first, second, label in _rows(data / "stress/paws/dev.tsv.gz"):
        yield Pair("PAWS", PARAPHRASE if label == "1" else "role", first, second)
    for file in sorted(data.glob("stress/sugarcrepe-pp/*.json")):
        for place, item in enumerate(json.loads(file.read_text())):
            kind = "role" if file.name.startswith("swap") else "word" if place % 2 else PARAPHRASE
            second = item["caption2" if kind == PARAPHRASE else "negative_caption"]
            yield Pair("SugarCrepe++", kind, item["caption"], second)
    for file in ("SICK_train.txt", "SICK_test_annotated.txt"):
        for _, first, second, score, label in _rows(data / "sick" / file):
            if label == "CONTRADICTION" or (label == "ENTAILMENT" and float(score) >= 4.8):
                yield Pair("SICK", PARAPHRASE if label == "ENTAILMENT" else "negation", first, second)
    for item in map(json.loads, read_lines(data / "stress/nevir/test.jsonl.gz")):
        yield Pair("NevIR", "negation", item["doc1"], item["doc2"])
    for file in ("sts-train.csv", "sts-dev.csv"):
        for *_, score, first, second in (row[:7] for row in _rows(data / "stsb" / file)):
            if float(score) >= 4.8 or 1.5 <= float(score) <= 3:
                yield Pair("STS-B", PARAPHRASE if float(score) >= 4.8 else "word", first, second)
    reviews = _rows(data / "counterfactual/imdb/dev_paired.tsv")
    for first, second in zip(reviews[::2], reviews[1::2], strict=True):
        yield Pair("IMDb edits", "word", first[1], second[1])


def _by_number(pair: Pair) -> Pair:
    """A changed word is a changed number where both texts have numbers, and not the same."""
    ours, theirs = (set(_NUMBER.findall(text.lower())) for text in (pair.first, pair.second))
    return pair._replace(kind="number") if pair.kind == "word" and ours and theirs and ours != theirs else pair


def planted_pairs(dev: bool) -> list[Pair]:
    """A hash of the first text parts dev from test. No text is in two pairs, and no pair has the same letters twice."""
    seen, counts, pairs = set[str](), Counter[tuple[str, str]](), []
    for pair in map(_by_number, _judged(Path(os.environ["SEMCOMP_DATA"]))):
        keys = {re.sub(r"\W+", "", text.lower()) for text in (pair.first, pair.second)}
        if len(keys) == 2 and not keys & seen:
            seen |= keys
            if zlib.crc32(pair.first.encode()) % 2 == dev and counts[pair[:2]] < MOST:
                counts[pair[:2]] += 1
                pairs.append(pair)
    return pairs
