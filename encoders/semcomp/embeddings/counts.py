"""Count vectors: each lemma by the words that it comes near."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor

from semcomp.config import Config
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.embeddings.table import commonest_first
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.io.files import read_json, write_json
from semcomp.structure.trees import Indices

_ARRAYS = ("values", "columns", "offsets")


class CountVectorsConfig(Config):
    size: int = Field(2000, ge=1, description="The contexts: so many of the commonest lemmas, but for function words.")
    min_count: int = Field(3, ge=1, description="A rarer lemma has no vector.")
    lemmatise: bool = Field(True, description="By simplemma's English dictionary.")


class CountVectors(TokenEmbedding):
    """A sparse row for each lemma, after an empty one for unknown words. The task `co-occurrence` fills them in.

    `forms` has the row of each word of the corpus, and `contexts` the row of each column's lemma.
    """

    Config = CountVectorsConfig
    values: Tensor

    def __init__(self, forms: dict[str, int], contexts: list[int]) -> None:
        super().__init__()
        self.forms, self.contexts, self.size = forms, contexts, len(contexts)
        self.take(csr_array((1 + max(forms.values()), self.size), dtype=np.float32))

    @classmethod
    def fit(cls, config: CountVectorsConfig, counts: Mapping[str, int], vectors: Path | None) -> Self:
        from simplemma import lemmatize
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        words = {token.lower() for token in counts if token.replace("-", "").isalpha()}
        lemmas = {word: lemmatize(word, "en").lower() if config.lemmatise else word for word in sorted(words)}
        seen = Counter[str]()
        for token, count in counts.items():
            seen[lemmas.get(token.lower(), "")] += count
        kept = [lemma for lemma in commonest_first(seen) if lemma and seen[lemma] >= config.min_count]
        rows = {lemma: row for row, lemma in enumerate(kept, 1)}
        if not (contexts := [rows[lemma] for lemma in kept if lemma not in ENGLISH_STOP_WORDS][: config.size]):
            raise UserError(
                f"No content word comes {config.min_count} times, and in enough rows not to be private; "
                "give more text, or lower words.min_count."
            )
        return cls({word: rows[lemma] for word, lemma in lemmas.items() if lemma in rows} | rows, contexts)

    def take(self, matrix: csr_array) -> None:
        for name, array in zip(_ARRAYS, (matrix.data, matrix.indices, matrix.indptr), strict=True):
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32 if name == "values" else torch.int32))
        self.matrix = csr_array(tuple(self.get_buffer(name).numpy() for name in _ARRAYS), matrix.shape)
        self.lengths = np.sqrt(self.matrix.power(2).sum(axis=1)).clip(1e-30)

    def _load_from_state_dict(self, stored: Mapping[str, Tensor], prefix: str, *others: Any) -> None:
        self.take(csr_array(tuple(stored[prefix + name].cpu().numpy() for name in _ARRAYS), self.matrix.shape))
        super()._load_from_state_dict(stored, prefix, *others)

    def save(self, folder: Path) -> None:
        write_json(folder / "lemmas.json", {"forms": self.forms, "contexts": self.contexts})

    @classmethod
    def load(cls, config: CountVectorsConfig, folder: Path) -> Self:
        return cls(**read_json(folder / "lemmas.json"))

    def ranks(self, words: Sequence[str]) -> Indices:
        return np.array([self.forms.get(word.lower(), 0) for word in words], np.int64)

    def nearest(self, row: int, count: int) -> Tensor:
        """The vectors of the other lemmas that are closest by cosine to this one's."""
        closeness = self.matrix @ self.matrix[[row]].toarray()[0] / self.lengths
        closeness[[0, row]] = -1
        return to_device(self.matrix[np.argsort(-closeness, kind="stable")[:count]].toarray(), self.values)

    def forward(self, words: Sequence[str]) -> Tensor:
        return to_device(self.matrix[self.ranks(words)].toarray(), self.values)
