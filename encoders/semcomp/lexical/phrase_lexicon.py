"""The phrase lexicon: n-grams whose sentiment a model looks up."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from safetensors.numpy import load_file, save

from semcomp.config import Config
from semcomp.features.ngrams import keys_of, look_up, runs
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices

SOURCES = ("auto", "manu")
RESOURCES = {"auto": "lexicon", "manu": "treebank"}
"""The resource that each source's phrases come from."""
GRADES = 5
LONGEST = 3
FILE = "known.safetensors"

Grades = NDArray[np.int8]
"""From 0, very negative, to 4; -1 for a phrase that is not in the lexicon."""

log = logging.getLogger(__name__)


class PhraseLexiconConfig(Config):
    auto: bool = Field(True, description="Know the n-grams of the recipe's lexicon.")
    manu: bool = Field(False, description="Know the labelled training phrases of the recipe's treebank.")
    shortest: int = Field(2, ge=1, le=LONGEST, description="The fewest words of a phrase that is looked up.")
    longest: int = Field(LONGEST, ge=1, le=LONGEST, description="The most words of such a phrase.")
    forget: float = Field(0.0, ge=0, le=1, description="In training, the chance that a manu phrase counts as unknown.")


class PhraseLexicon:
    """For each source, the sorted hashes of some n-grams in lower case, and their grades."""

    def __init__(self, config: PhraseLexiconConfig) -> None:
        self.config = config
        self.sources = [source for source in SOURCES if getattr(config, source)]
        self.tables = {
            f"{s}.{name}": np.zeros(0, kind) for s in SOURCES for name, kind in (("keys", "i8"), ("grades", "i1"))
        }

    def within(self, lengths: Indices) -> NDArray[np.bool_]:
        return (self.config.shortest <= lengths) & (lengths <= self.config.longest)

    def learn(self, source: str, terms: Sentences, grades: Grades) -> None:
        """Where a term comes again, here or in a later call, its first grade stays."""
        kept = self.within(terms.lengths)
        keys = np.concatenate([self.tables[f"{source}.keys"], keys_of(terms)[kept]])
        grades = np.append(self.tables[f"{source}.grades"], grades[kept].astype(np.int8))
        self.tables[f"{source}.keys"], first = np.unique(keys, return_index=True)
        self.tables[f"{source}.grades"] = grades[first]

    def fill(self, resources: Mapping[str, Any]) -> None:
        for source in self.sources:
            for terms, grades in resources[RESOURCES[source]]:
                self.learn(source, terms, grades)
            log.info(f"The phrase lexicon has {len(self.tables[f'{source}.keys']):,} {source} phrases.")

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(save(self.tables))

    def restore(self, folder: Path) -> None:
        stored = load_file(folder / FILE)
        self.tables = {name: stored[name] for name in self.tables}

    def find(self, sentences: Sentences, training: bool = False) -> Grades:
        """[tokens, LONGEST, sources] the grade of the n-gram that starts at each token, by its length."""
        found = np.full((len(sentences.tokens), LONGEST, len(SOURCES)), -1, np.int8)
        for length, (keys, starts) in enumerate(runs(sentences, self.config.longest), 1):
            for source in self.sources if length >= self.config.shortest else ():
                rows = look_up(self.tables[f"{source}.keys"], keys)
                grades = self.tables[f"{source}.grades"][rows[rows >= 0]]
                found[starts[rows >= 0], length - 1, SOURCES.index(source)] = grades
        if training and self.config.forget:
            forgotten = torch.rand(len(found) * LONGEST).numpy().reshape(-1, LONGEST) < self.config.forget
            found[forgotten, SOURCES.index("manu")] = -1
        return found


def of_nodes(found: Grades, sentences: Sentences) -> Grades:
    """[nodes, sources] the grades of the phrases of the sentences' trees."""
    starts, stops = sentences.trees.spans
    return np.where((stops - starts <= LONGEST)[:, None], found[starts, (stops - starts).clip(max=LONGEST) - 1], -1)


def one_hot(grades: Grades) -> NDArray[np.float32]:
    """[n, sources] → [n, sources × GRADES], with zeros for a source that does not know the phrase."""
    return (grades[:, :, None] == np.arange(GRADES)).reshape(len(grades), -1).astype(np.float32)


def described(found: Grades, sentences: Sentences) -> list[list[dict[str, Any]]]:
    """For each sentence, what `predict` says of its n-grams that are in the lexicon."""
    results: list[list[dict[str, Any]]] = [[] for _ in range(len(sentences))]
    owners, tokens = sentences.owners, [sentences.words[token] for token in sentences.tokens]
    for first, extra, source in np.argwhere(found >= 0).tolist():
        start, text = first - int(sentences.offsets[owners[first]]), " ".join(tokens[first : first + extra + 1])
        span = {"text": text, "start": start, "stop": start + extra + 1}
        results[owners[first]].append(span | {"source": SOURCES[source], "grade": int(found[first, extra, source])})
    return results
