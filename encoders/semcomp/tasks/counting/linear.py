"""What linear classifiers over sparse features share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.features.ngrams import hashed, look_up, touching
from semcomp.models.backbone import Backbone
from semcomp.models.bag.ngrams import NGrams
from semcomp.models.encoder import Encoded, Features
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.labelling import Labelling
from semcomp.tasks.counting.counting_task import CountingTask
from semcomp.text.rare_words import ENOUGH_ROWS, RareWords, is_digit_group


class LinearConfig(Config):
    shortest_phrase: int | None = Field(1, ge=1, description="Learn from phrases of so many words; null for none.")


class Examples(NamedTuple):
    features: Features
    labels: Indices


class Linear(Labelling, CountingTask):
    """scores = b + Σ_f x_f w_f. `keys` has the features of the training data, in order, and others count for nothing.

    The probabilities are the scores' softmax.
    """

    takes_features = True
    keys: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, config: Any, size: int, labels: Sequence[str]) -> None:
        super().__init__(labels)
        self.config = config
        self.register_buffer("keys", torch.zeros(1, dtype=torch.int64))
        self.register_buffer("weight", torch.zeros(1, len(self.labels)))
        self.register_buffer("bias", torch.zeros(len(labels)))

    def _load_from_state_dict(self, stored: Mapping[str, Tensor], prefix: str, *others: Any) -> None:
        features = len(stored[f"{prefix}keys"])
        self.keys, self.weight = self.keys.new_empty(features), self.weight.new_empty(features, len(self.labels))
        super()._load_from_state_dict(stored, prefix, *others)

    def set_weights(self, keys: NDArray[np.int64], weight: np.ndarray, bias: np.ndarray) -> None:
        self.keys = to_device(keys, self.keys)
        self.weight, self.bias = (to_device(one.astype(np.float32), self.bias) for one in (weight, bias))

    def knows(self, words: Sequence[str]) -> list[bool]:
        """In lower case or as they are spelt, as its encoder may read either."""
        keys = self.keys.cpu().numpy()
        rows = np.maximum(look_up(keys, hashed(words)), look_up(keys, hashed(map(str.lower, words))))
        return [row >= 0 for row in rows.tolist()]

    def hide_words(self, backbone: Backbone, rare: RareWords) -> None:
        """Its features are hashes already, but every number could be tried against those that have a rare one."""
        if not isinstance(encoder := backbone.encoder, NGrams):
            return
        keys = self.keys.cpu().numpy()
        kept = np.ones(len(keys), bool)
        for sentences in map(Sentences.from_rows, rare.tables()):
            if any(marked := [is_digit_group(word) and word in rare for word in sentences.words]):
                rows = look_up(keys, touching(sentences, marked, encoder.config.order, encoder.config.lowercase))
                kept[rows[rows >= 0]] = False
        if not kept.any():
            raise UserError(
                f"The texts have only numbers that fewer than {ENOUGH_ROWS} rows share; name another column."
            )
        self.set_weights(keys[kept], self.weight.cpu().numpy()[kept], self.bias.cpu().numpy())

    def examples(self, backbone: Backbone, rows: pa.Table) -> Examples:
        batch = self.read(rows)
        sentences, labels = batch.sentences, batch.labels
        nodes, gold, roots = batch.items()
        if nodes is not None and self.config.shortest_phrase:
            starts, stops = sentences.trees.spans
            kept = (stops - starts)[nodes] >= self.config.shortest_phrase
            kept[roots] = True
            sentences, labels = sentences.phrases(nodes[kept]), gold[kept]
        return Examples(backbone(sentences).features, labels)

    def logits(self, encoded: Encoded, at_nodes: bool = False) -> Tensor:
        assert encoded.features
        keys, owners = (to_device(array, self.keys).contiguous() for array in encoded.features)
        rows = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        terms = self.weight[rows] * (self.keys[rows] == keys)[:, None]
        return self.bias.repeat(len(encoded.vectors), 1).index_add(0, owners, terms)
