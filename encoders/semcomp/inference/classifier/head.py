"""`LinearHead`, whose docstring has the equations. Its members were summed into one layer when it was fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file

from semcomp.features import documents
from semcomp.features.ngrams import first_letters, for_ngrams, known_words
from semcomp.inference.answers import Answers, Outputs
from semcomp.inference.classifier.ngrams import Bags, NGramTable
from semcomp.inference.classifier.products import add_directions, sparse_product
from semcomp.inference.classifier.rows import (
    CROSSES,
    FEATURES,
    JOINT,
    OPENING,
    PAIRS,
    RowBatch,
    fault_in,
    stored_features,
)
from semcomp.inference.constants import HEAD_SETTINGS, HEAD_WEIGHTS
from semcomp.io.files import read_json
from semcomp.native.rows import Floats
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.text.columns import Columns, RowTokens

Texts = Sequence[Sequence[str]]
Encode = Callable[[Texts], Floats]
"""A model's `encode_tokens`."""

_BATCH_TOKENS = 50_000
"""What depends on a word alone is computed once for so many."""
_NO_COLUMNS: dict[str, Any] = {"columns": [[]], "names": [], "features": [], "unknown_idf": {}}


class CompiledHead:
    """From what `LinearHead.save` stores. It shares any float32 arrays with its caller."""

    def __init__(
        self, settings: Mapping[str, Any], arrays: Mapping[str, Any], labels: Sequence[str], threshold: float | None
    ) -> None:
        columns = settings.get("columns", _NO_COLUMNS)
        self.outputs = Outputs(settings["target"], list(labels), settings["settings"], threshold)
        self.reading, self.bias = settings["ngram_reading"], arrays["bias"].astype(np.float32)
        self.columns, self.features = Columns(*columns["columns"]), stored_features(columns, arrays)
        self.names = [name for name in columns["names"] if name in arrays]
        read = (name for name in ["vectors", "ngrams", *self.names] if name in arrays)
        self.weights = {name: np.ascontiguousarray(arrays[name], np.float32) for name in read}
        self.tables: dict[str, NGramTable] = {}
        first = 0
        for kind in ("words", "characters") if "ngrams" in self.weights else ():
            keys, idf, unknown = arrays[f"{kind}.keys"], arrays[f"{kind}.idf"], settings["unknown_idf"][kind]
            self._add_table(kind, keys, idf, unknown, self.weights["ngrams"][first : (first := first + len(keys))])
        for name in self.weights.keys() & columns["unknown_idf"]:
            weight = self.weights[name][sum(one.width for one in self.features) if name == JOINT else 0 :]
            self._add_table(name, arrays[f"keys.{name}"], arrays[f"idf.{name}"], columns["unknown_idf"][name], weight)

    def _add_table(self, name: str, keys: np.ndarray, idf: Floats, unknown: float, weight: Floats) -> None:
        """The kernels check no bounds."""
        if len(idf) != len(keys) or weight.shape != (len(keys), len(self.bias)):
            raise RuntimeError(f"the weights of the head's {name!r} do not fit its n-grams")
        self.tables[name] = NGramTable(keys, idf, float(unknown), name.startswith(documents.KEYWORDS), weight)

    @classmethod
    def load(cls, folder: Path, labels: Sequence[str], threshold: float | None) -> Self:
        settings = {"ngram_reading": None} | read_json(folder / HEAD_SETTINGS)
        return cls(settings, load_file(folder / HEAD_WEIGHTS), labels, threshold)

    def answers(self, texts: Texts, encode: Encode, threshold: float | None = None) -> Answers:
        """No text may be empty. It answers on all, so abstention is left to the caller."""
        scores = np.empty((len(texts), len(self.bias)), np.float32)
        scores[:] = self.bias
        for run in cut_by_tokens(list(map(len, texts)), _BATCH_TOKENS) if len(texts) != 1 else [slice(1)]:
            self._add_scores(texts[run], encode, scores[run])
        return self.outputs.answers(scores, threshold)

    def _add_scores(self, texts: Texts, encode: Encode, scores: Floats) -> None:
        if "vectors" in self.weights:
            add_directions(encode(texts), self.weights["vectors"], scores)
        if not (self.tables or self.names):
            return
        sentences = Sentences.of(texts)
        if "ngrams" in self.weights:
            split = for_ngrams(sentences, self.reading)
            self.tables["words"].add_scores(Bags.of_words(split), scores)
            self.tables["characters"].add_scores(Bags.of_characters(split), scores)
        if self.names:
            cells = list(map(self.columns.cells_of, texts)) if self.columns.texts else None
            batch = RowBatch(self.columns, self.features, self.reading, replace(sentences, cells=cells))
            for name in self.names:
                self._add_column(name, batch, encode, scores)

    def _add_column(self, name: str, batch: RowBatch, encode: Encode, scores: Floats) -> None:
        (kind, _, column), weight = name.partition(":"), self.weights[name]
        if kind == "vectors":
            add_directions(_vectors(batch.text(column, OPENING), encode, len(weight)), weight, scores)
        for cells in batch.encoded if name in (FEATURES, JOINT) else ():
            scores += sparse_product(*cells.entries, cells.shape[0], weight[: cells.shape[1]])[cells.places]
            weight = weight[cells.shape[1] :]
        if name in self.tables:
            self.tables[name].add_scores(_bags(name, batch), scores)

    def validate(self, tokens: Sequence[str]) -> str | None:
        return fault_in(tokens.cells, self.columns, self.features) if isinstance(tokens, RowTokens) else None

    def knows(self, words: Sequence[str]) -> list[bool]:
        table = self.tables.get("words")
        return known_words(table.keys, words, self.reading) if table else [False] * len(words)

    def trained_letters(self) -> str:
        return first_letters(table.keys) if (table := self.tables.get("characters")) else ""


def _bags(name: str, batch: RowBatch) -> Bags:
    if name in (PAIRS, CROSSES):
        return Bags.of_keys(*batch.interactions(name), len(batch.sentences))
    kind, texts = name.partition(":")[0], batch.ngram_texts(name)
    if kind in (documents.BEGINNING, documents.ENDING):
        return Bags.of_parts(documents.edge_parts(texts, kind))
    return Bags.of_characters(texts) if kind == "characters" else Bags.of_words(texts)


def _vectors(texts: Sentences, encode: Encode, size: int) -> Floats:
    """Zeros for a blank text. A text that recurs is encoded once."""
    places: dict[tuple[str, ...], int] = {(): 0}
    rows = [places.setdefault(tuple(tokens), len(places)) for tokens in texts]
    vectors = np.zeros((len(places), size), np.float32)
    if len(places) > 1:
        vectors[1:] = encode(list(places)[1:])
    return vectors[rows]
