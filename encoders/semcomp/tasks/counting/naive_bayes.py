"""Multinomial naive Bayes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from semcomp.models.backbone import Backbone
from semcomp.tasks.counting.linear import Linear, LinearConfig


class NaiveBayesConfig(LinearConfig):
    smoothing: float = Field(1.0, gt=0, description="Added to every feature's count under every label.")


class LabelCounts(NamedTuple):
    """The distinct features, their counts by label, [features, labels], and each label's number of texts."""

    keys: NDArray[np.int64]
    counts: np.ndarray
    texts: np.ndarray


class NaiveBayes(Linear):
    """A baseline of Socher et al. (2013). With n_fy the count of the feature f under the label y, and F features,

        w_fy = log (n_fy + α) − log (Σ_f n_fy + α F)        b_y = log of y's share of the texts

    A label that no text has gets a billionth of one, which keeps the loss finite.
    """

    Config = NaiveBayesConfig

    def tally(self, backbone: Backbone, rows: pa.Table) -> LabelCounts:
        (keys, owners), labels = self.examples(backbone, rows)
        (keys, places), kinds = np.unique(keys, return_inverse=True), len(self.labels)
        counts = np.bincount(places * kinds + labels[owners], minlength=len(keys) * kinds)
        return LabelCounts(keys, counts.reshape(-1, kinds), np.bincount(labels, minlength=kinds))

    def settle(self, tallies: list[LabelCounts]) -> None:
        keys = np.unique(np.concatenate([tally.keys for tally in tallies]))
        counts = np.full((len(keys), len(self.labels)), self.config.smoothing)
        for tally in tallies:
            counts[keys.searchsorted(tally.keys)] += tally.counts
        texts = np.sum([tally.texts for tally in tallies], axis=0).clip(1e-9)
        self.set_weights(keys, np.log(counts / counts.sum(axis=0)), np.log(texts / texts.sum()))
