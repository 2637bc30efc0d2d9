"""The linear support vector machine."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.structure.trees import offsets_of
from semcomp.tasks.counting.linear import Examples, Linear, LinearConfig

MAX_FEATURES = 100_000_000
"""Counting each time that a text has one. They are all held on one machine, at about 60 bytes each."""


class SVMConfig(LinearConfig):
    cost: float = Field(0.1, gt=0, description="C: higher fits the training data more closely.")


class SVM(Linear):
    """A baseline of Socher et al. (2013), solved by LIBLINEAR. Each label y has the w and b that minimise

        (‖w‖² + b²) / 2 + C Σ_i max(0, 1 − t_i (w · x_i + b))²

    where t_i is 1 if text i has the label y, and otherwise −1. The scores are margins, so their softmax ranks the
    labels and is not calibrated.
    """

    Config = SVMConfig

    def tally(self, backbone: Backbone, rows: pa.Table) -> Examples:
        return self.examples(backbone, rows)

    def settle(self, tallies: list[Examples]) -> None:
        from scipy.sparse import csr_matrix
        from sklearn.svm import LinearSVC

        if (total := sum(len(part.features.keys) for part in tallies)) > MAX_FEATURES:
            raise UserError(f"The texts have {total:,} features and svm takes {MAX_FEATURES:,}; use naive-bayes.")
        labels, starts = np.concatenate([part.labels for part in tallies]), offsets_of([len(t.labels) for t in tallies])
        if len(present := np.unique(labels)) < 2:
            raise UserError("The training rows all have one label; give examples of two or more.")
        keys, columns = np.unique(np.concatenate([part.features.keys for part in tallies]), return_inverse=True)
        rows = np.concatenate([part.features.owners + start for part, start in zip(tallies, starts, strict=False)])
        x = csr_matrix((np.ones(total), (rows, columns)), (len(labels), len(keys)))
        fit = LinearSVC(C=self.config.cost, dual=False).fit(x, labels)
        signs = np.array([-1, 1] if len(present) == 2 else [1])
        weight, bias = np.zeros((len(keys), len(self.labels))), np.full(len(self.labels), -1e3)
        weight[:, present], bias[present] = signs * fit.coef_.T, signs * fit.intercept_
        self.set_weights(keys, weight, bias)
