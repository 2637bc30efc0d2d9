"""Texts to vectors, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from semcomp.errors import UserError
from semcomp.inference.embedder import Embedder, unit_length, whole_vectors
from semcomp.io.paths import Location
from semcomp.model import Model
from semcomp.sentences import cut_by_count
from semcomp_platform.estimators.inputs import as_table, holds_strings, like_fitted, note_columns, texts_in
from semcomp_platform.estimators.pickling import ModelEstimator, packed, unpacked


def _vectors(model: Embedder, texts: list[str]) -> NDArray[np.float32]:
    if not isinstance(model, Model):
        return whole_vectors(model, texts)
    vectors, counts = model.encode_plain(texts, model.tokenizer.max_tokens)
    others = np.flatnonzero(counts == 0).tolist()
    vectors[others] = whole_vectors(model, [texts[row] for row in others])
    return vectors


class TextEmbedder(TransformerMixin, ModelEstimator):
    """A model's vector for each text. Those of several columns lie side by side. `fit` learns nothing.

    A blank or missing text gets zeros, and one over the model's limit the mean of its passages' vectors.

    model:      a name, a folder, a `Run` or a loaded model, as in `embed`
    normalize:  give each vector the length 1
    batch_size: the most texts that are encoded at a time
    """

    # A pickle names the class, and this name lasts.
    __module__ = "semcomp_platform"

    def __init__(
        self, model: Location | Model = "starter-embed-2", *, normalize: bool = False, batch_size: int | None = 8192
    ) -> None:
        self.model, self.normalize, self.batch_size = model, normalize, batch_size

    def fit(self, X: Any, y: Any = None) -> Self:
        table = as_table(X)
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.null_count < len(column) and not holds_strings(column):
                raise UserError(f"The column {name!r} of X holds no text; leave it out, as ColumnTransformer can.")
        self._keep(packed(self.model))
        self.model_.require("vectors")
        note_columns(self, X, table)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        check_is_fitted(self)
        table, size = like_fitted(X, self.columns_, self.columns_), self.model_.size
        found = np.empty((len(table), table.num_columns, size), np.float32)
        for place, texts in enumerate(map(texts_in, table.columns)):
            for run in cut_by_count(len(texts), self.batch_size):
                vectors = _vectors(self.model_, texts[run])
                found[run, place] = unit_length(vectors) if self.normalize else vectors
        return found.reshape(len(table), table.num_columns * size)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        names = self.columns_ if input_features is None else input_features
        return np.array([f"{name}_{place}" for name in names for place in range(self.model_.size)], object)

    def __getstate__(self) -> dict[str, Any]:
        """A `Run` stands for its folder, and a loaded model is packed too."""
        state = super().__getstate__()
        if isinstance(self.model, Model):
            return state | {"model": packed(self.model)}
        return state | {"model": getattr(self.model, "folder", self.model)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(self.model, dict):
            self.model = unpacked(self.model)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
