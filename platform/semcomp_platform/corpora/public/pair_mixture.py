"""Pairs of sentences for a matcher to learn from, under licences that let a model be shared."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

import semcomp
from semcomp.io.paths import Location
from semcomp.tasks.matching.targets import IDENTICAL, edited_score, kept_share
from semcomp.text.hashing.overlap import hashes_of
from semcomp.text.tokenizers.basic import BASIC
from semcomp_platform.corpora.corpus import PAIRS, SCORE, Corpus, FileSplits, Record
from semcomp_platform.corpora.prose import split_sentences
from semcomp_platform.corpora.public.broad_mixture import EDITS_CREDIT, mixture_folder, read_columns, whole_and_parts
from semcomp_platform.corpora.public.held_out import HeldOutTexts
from semcomp_platform.corpora.public.sentences import LONGEST, unspaced
from semcomp_platform.corpora.tables.pairs import GradedPairs, GradedPairsConfig
from semcomp_platform.corpora.tables.splits.splitting import checksum
from semcomp_platform.registry import CORPORA

CREDIT = (
    "Sentences of the training splits of SNLI (Bowman et al. 2015; CC BY-SA 4.0), MultiNLI (Williams et al. 2018; "
    "mostly the Open American National Corpus, and fiction under CC BY-SA 3.0, CC BY 3.0 or in the public domain) and "
    f"Banking77 (Casanueva et al. 2020; CC BY 4.0), and of Wikipedia (its contributors; CC BY-SA 3.0). {EDITS_CREDIT}"
)
FOLDERS = ("banking77", "counterfactual/nli", "negated-claims", "wikipedia")
SHORT = 160
"""The most characters in a sentence that the teacher reads."""
RANKS = (1, 1, 1, 1, 2, 3, 10, 30, 300, 3000)
"""A sentence is paired with its neighbour of one of these ranks, so that pairs of every grade occur."""


class PairMixtureConfig(GradedPairsConfig):
    unscored: int = Field(32_000, ge=0, description="About how many pairs of the mixture are left to the teacher.")
    paragraphs: int = Field(32_000, ge=0, description="So many of Wikipedia's give a sentence each.")


class Pair(NamedTuple):
    origin: str
    text: str
    second_text: str
    score: float | None = None
    passage: str = ""


def _split(text: str) -> str:
    return {0: "dev", 1: "test"}.get(checksum(text) % 100, "train")


def _shuffled(texts: Iterable[str]) -> list[str]:
    return sorted(set(texts), key=lambda text: (checksum(text[::-1]), text))


def _neighbours(origin: str, texts: Sequence[str], count: int) -> Iterator[Pair]:
    """The first `count` texts, each beside one that is near it by `starter-embed-2`."""
    vectors, chance = semcomp.load("starter-embed-2").encode(texts, normalize=True), Random(origin)
    for start in range(0, count := min(count, len(texts)), 256):
        for index, cosines in enumerate(vectors[start : min(start + 256, count)] @ vectors.T, start):
            rank = min(chance.choice(RANKS), len(texts) - 1)
            yield Pair(origin, texts[index], texts[np.argpartition(-cosines, rank)[rank]])


def _edits(origin: str, pairs: Iterable[Sequence[str]]) -> Iterator[Pair]:
    """Of sentences beside people's contradictions of them, those that keep at least half of the words."""
    for pair in pairs:
        first, second = (BASIC.split(text, LONGEST) for text in pair)
        if first != second and kept_share(first, second) >= 0.5:
            yield Pair(origin, pair[0], pair[1], edited_score(first, second))


def _counterfactuals() -> Iterator[tuple[str, str]]:
    """Two versions of a sentence, of which one agrees with a third sentence and the other contradicts it."""
    versions = defaultdict[tuple[int, str], dict[str, list[str]]](lambda: defaultdict(list))
    for *pair, label in read_columns("counterfactual/nli", "*train.tsv*", "sentence1", "sentence2", "gold_label"):
        for side in (0, 1):
            versions[side, pair[side]][label].append(pair[1 - side])
    for found in versions.values():
        yield from product(found["entailment"], found["contradiction"])


class PairMixture(Corpus):
    """People's pairs and nearest neighbours, with no score; people's minimal edits, scored by rule; and sentences of
    Wikipedia, each paired with itself, for a task to edit. With a source, it is your own table as `graded-pairs` reads
    it, but a pair with no score is kept.

    No sentence of the mixture is in a dev, test or stress set, nor is any of the `passage` that it came from.
    """

    Config = PairMixtureConfig
    schema = pa.schema([*PAIRS, SCORE, ("origin", pa.string()), ("passage", pa.string())])
    tokenizer = "basic"
    public = "without source"
    is_mixture = True
    reader: GradedPairs | None = None

    def locate(self, source: Location | None) -> Path | None:
        if source is not None:
            self.reader = GradedPairs(self.config)
            return self.reader.locate(source)
        self.credit = CREDIT  # type: ignore[misc]
        return mixture_folder(FOLDERS[0])

    def files(self, source: Path) -> list[Path]:
        if self.reader:
            return self.reader.files(source)
        paths = {*map(mixture_folder, FOLDERS), *HeldOutTexts().paths()}
        return [*{file for path in paths for file in Corpus.files(self, path)}]

    def reading(self, source: Path) -> FileSplits | None:
        return self.reader.reading(source) if self.reader else None

    @cached_property
    def _held_out(self) -> set[int]:
        texts = {*HeldOutTexts().texts(), *(text for (text,) in read_columns("banking77", "test.csv*", "text"))}
        return set(hashes_of(part for text in texts for part in whole_and_parts(text)).tolist())

    def _is_free(self, *texts: str) -> bool:
        return self._held_out.isdisjoint(hashes_of(part for text in texts for part in whole_and_parts(text)).tolist())

    def _inference(self, name: str, entailed: int, others: int, neighbours: int) -> Iterator[Pair]:
        corpus, pairs, texts = CORPORA.build(name), defaultdict[bool, list[Pair]](list), set[str]()
        for split, row in corpus.records(corpus.locate(None)):
            both = unspaced(row["text"]), unspaced(row["second_text"])
            if split == "train" and max(map(len, both)) <= SHORT:
                pairs[row["label"] == "entailment"].append(Pair(name, *both))
                texts.update(both)
        for found, count in ((pairs[True], entailed), (pairs[False], others)):
            # Those with the most words in common come first, for few of the others mean nearly the same.
            drawn = Random(name).sample(found, min(2 * count, len(found)))
            drawn.sort(key=lambda pair: -kept_share(pair.text.lower().split(), pair.second_text.lower().split()))
            yield from drawn[: count * 3 // 4] + drawn[len(drawn) - count // 4 :]
        yield from _neighbours(name, _shuffled(texts), neighbours)

    def _wikipedia(self, neighbours: int) -> Iterator[Pair]:
        paragraphs = _shuffled(text for (text,) in read_columns("wikipedia", "*.jsonl*", "text"))
        sentences = []
        for paragraph in islice(filter(self._is_free, paragraphs), self.config.paragraphs):
            sentences += (found := split_sentences(paragraph))
            if short := [one for one in found if len(one) <= 200]:
                yield Pair("wikipedia", text := _shuffled(short)[0], text, IDENTICAL, paragraph)
        yield from _neighbours("neighbours", _shuffled(one for one in sentences if 20 < len(one) <= SHORT), neighbours)

    def _pairs(self) -> Iterator[Pair]:
        part = self.config.unscored // 32
        yield from self._inference("snli", 3 * part, 2 * part, 7 * part)
        yield from self._inference("multinli", 5 * part, 3 * part, 2 * part)
        yield from self._wikipedia(6 * part)
        messages = _shuffled(text for (text,) in read_columns("banking77", "train.csv*", "text") if len(text) <= SHORT)
        yield from _neighbours("banking77", messages, 4 * part)
        yield from _edits("claims", read_columns("negated-claims", "*.tsv*", "sentence", "negated"))
        yield from _edits("edits", _counterfactuals())

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        if self.reader:
            for split, record in self.reader.records(source):
                yield split, Pair("table", record["text"], record["second_text"], record["score"])._asdict()
            self.made_splits = self.reader.made_splits
            return
        pairs = list({pair[1:3]: pair for pair in self._pairs()}.values())
        Random(0).shuffle(pairs)
        for pair in pairs:
            # A dev or test row's sentence must not leak into training as another row's partner.
            split, other = _split(pair.text), _split(pair.second_text)
            if other in ("train", split) and max(map(len, pair[1:3])) <= LONGEST and self._is_free(*pair[1:3]):
                yield split, pair._asdict()
        del self._held_out
