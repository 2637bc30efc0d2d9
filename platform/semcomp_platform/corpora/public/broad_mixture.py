"""Sentences, paragraphs and human-written minimal edits, under licences that let a model be shared."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp.text.hashing.overlap import hashes_of
from semcomp_platform.corpora.corpus import Corpus, Record
from semcomp_platform.corpora.prose import split_sentences
from semcomp_platform.corpora.public.held_out import HeldOutTexts, texts_of
from semcomp_platform.corpora.public.sentences import (
    HELD_OUT,
    LONGEST,
    OPEN_CREDIT,
    SentenceCorpus,
    SentencesConfig,
    unspaced,
)
from semcomp_platform.corpora.tables.splits.splitting import bucket
from semcomp_platform.data.sources.directory import data_folder
from semcomp_platform.data.tables import read_arrow, strings
from semcomp_platform.registry import CORPORA

LONGEST_PARAGRAPH = 3000
"""In characters."""
EDITS_CREDIT = (
    "People's edits of SNLI's sentences (Kaushik et al. 2020; Apache License 2.0), and of claims from Wikipedia "
    "(WikiFactCheck, Sathe et al. 2020, as given in CANNOT, Anschütz et al. 2023; CC BY-SA 4.0)."
)
_PROSE_CREDIT = (
    "Paragraphs of Wikipedia (its contributors; CC BY-SA 3.0), and the training split of the CRAFT corpus (Verspoor et "
    "al. 2012; CC BY 3.0)."
)
_RELATIONS = {"entailment": "same", "contradiction": "changed"}


class BroadMixtureConfig(SentencesConfig):
    prose: bool = Field(True, description="Whether the mixture has Wikipedia and CRAFT.")
    per_paragraph: int = Field(1, ge=0, description="So many of a paragraph's sentences are rows by themselves too.")


def mixture_folder(name: str) -> Path:
    if not (found := data_folder(name)):
        raise UserError(
            f"The broad mixture needs $SEMCOMP_DATA/{name}; fill it with `semcomp data {name.partition('/')[0]} --out "
            "$SEMCOMP_DATA`, or give your own text with --source."
        )
    return found


def read_columns(name: str, pattern: str, *columns: str) -> Iterator[tuple[str, ...]]:
    """From the tables in a folder of `$SEMCOMP_DATA`."""
    if not (files := sorted(mixture_folder(name).glob(pattern))):
        raise UserError(f"$SEMCOMP_DATA/{name} has no file named {pattern}; put the corpus's files there.")
    for file in files:
        for chunk in read_arrow(file, dict.fromkeys(columns, "a fresh copy")):
            for row in zip(*(strings(chunk, column, file) for column in columns), strict=True):
                yield tuple((cell or "").strip() for cell in row)


class BroadMixture(SentenceCorpus):
    """The open mixture, minimal edits, and prose. With a source, it is your own text as `sentences` reads it.

    `same` has the sentences that people wrote as following from a row's, and `changed` those that contradict it. A text
    is dropped if any of its sentences is in a dev, test or stress set, or is one sentence of a longer text there. The
    rows come in the order of a hash, so all the shards are alike.
    """

    Config = BroadMixtureConfig
    schema = pa.schema([*SentenceCorpus.schema, *((name, pa.list_(pa.string())) for name in _RELATIONS.values())])

    def _folders(self) -> list[Path]:
        names = ["books", "counterfactual/nli", "negated-claims", *(["wikipedia"] if self.config.prose else [])]
        return list(map(mixture_folder, names))

    def locate(self, source: Location | None) -> Path | None:
        if source is not None:
            return super().locate(source)
        self.credit = " ".join([OPEN_CREDIT, EDITS_CREDIT, *([_PROSE_CREDIT] if self.config.prose else [])])  # type: ignore[misc]
        return self._folders()[0]

    def files(self, source: Path) -> list[Path]:
        if self.reader:
            return self.reader.files(source)
        paths = {*self._folders(), *HeldOutTexts().paths()}
        return [*{file for path in paths for file in Corpus.files(self, path)}, *self._wordnet().glob("data.*")]

    def _judged(self) -> Iterator[tuple[str, ...]]:
        """Two sentences, and how the second stands to the first."""
        for name in ("snli", "multinli"):
            corpus = CORPORA.build(name)
            for split, row in corpus.records(corpus.locate(None)):
                if split == "train":
                    yield unspaced(row["text"]), unspaced(row["second_text"]), row["label"]
        yield from read_columns("counterfactual/nli", "*train.tsv*", "sentence1", "sentence2", "gold_label")
        for claim, negated in read_columns("negated-claims", "*.tsv*", "sentence", "negated"):
            yield claim, negated, "contradiction"

    def _prose(self) -> Iterator[tuple[str, int]]:
        """Each text, and the most characters that it may have."""
        craft = CORPORA.build("craft")
        yield from ((text, LONGEST) for text in texts_of(craft, craft.locate(None), False))
        for (paragraph,) in read_columns("wikipedia", "*.jsonl*", "text"):
            yield paragraph, LONGEST_PARAGRAPH
            if len(sentences := split_sentences(paragraph)) > 1:
                short = sorted((one for one in sentences if len(one) <= LONGEST), key=bucket)
                yield from ((one, LONGEST) for one in short[: self.config.per_paragraph])

    def records(self, source: Path) -> Iterator[tuple[str, Record]]:
        if self.reader:
            for split, record in super().records(source):
                yield split, record | {"same": [], "changed": []}
            return
        judged = list(self._judged())
        texts = [(text, LONGEST) for text in (*self._mixture(source), *(one for pair in judged for one in pair[:2]))]
        texts += self._prose() if self.config.prose else []
        scored = set(hashes_of(part for text in HeldOutTexts().texts() for part in whole_and_parts(text)).tolist())

        keys, faults, kept = hashes_of(text for text, _ in texts).tolist(), list[str](), dict[int, str]()
        for (text, longest), key in zip(texts, keys, strict=True):
            if key in kept:
                faults.append("repeated")
            elif not scored.isdisjoint(hashes_of(whole_and_parts(text)).tolist()):
                faults.append(HELD_OUT)
            else:
                faults.append("too long" if len(text) > longest else "")
                kept |= {} if faults[-1] else {key: text}

        related = defaultdict[tuple[int, str], set[str]](set)
        for first, second, label in judged:
            key, other = hashes_of([first, second]).tolist()
            # A dev or test row must not leak into training as another row's partner.
            if label in _RELATIONS and key != other and other in kept and _split(other) in ("train", _split(key)):
                related[key, _RELATIONS[label]].add(kept[other])
        for index in np.argsort(np.array(keys, np.uint64), kind="stable").tolist():
            lists = {name: sorted(related.get((keys[index], name), ())) for name in _RELATIONS.values()}
            yield _split(keys[index]), {"text": texts[index][0], "dropped": faults[index], **lists}


def _split(key: int) -> str:
    return {0: "dev", 1: "test"}.get(key % 200, "train")


def whole_and_parts(text: str) -> set[str]:
    return {text, *(one for line in text.split("\n") for one in split_sentences(line) if one)}
