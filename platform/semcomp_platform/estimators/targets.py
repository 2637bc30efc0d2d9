"""scikit-learn's `y` as a column of labels, in which no value is taken for a missing one or for another's spelling."""

import json
from collections import Counter
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pandas import isna
from scipy.sparse import issparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from semcomp.errors import UserError
from semcomp.text.normalization.surrogates import without_surrogates
from semcomp_platform.corpora.tables.labels import plain_label, usual_spellings

_ONE_A_ROW = ("binary", "multiclass")


def _names(values: Any, several: bool) -> list[str]:
    """The values as they print, if a table would keep those apart, and otherwise their positions."""
    names = [without_surrogates(str(value)) for value in values]
    kept = not several or all(name == usual for name, usual in usual_spellings(Counter(names)).items())
    if kept and len(set(names)) == len(names) and all(map(plain_label, names)):
        return names
    return list(map(str, range(len(names))))


class Targets(NamedTuple):
    """`rows` has an index into `classes` for each, or is an indicator matrix. `names` are the model's for those."""

    classes: np.ndarray
    names: list[str]
    rows: np.ndarray

    @classmethod
    def of(cls, y: Any) -> Self:
        if y is None:
            raise UserError("TextClassifier requires y to be passed, but the target y is None.")
        values = y.toarray() if issparse(y) else np.asarray(y)
        if values.ndim == 2 and values.shape[1] > 1:
            if not np.isin(values, [0, 1]).all():
                raise UserError("y has several columns, and not of 0s and 1s alone; give one, or an indicator matrix.")
            classes, dtype = np.arange(values.shape[1]), int if values.dtype == object else values.dtype
            return cls(classes, _names(getattr(y, "columns", classes), several=True), values.astype(dtype))
        values = column_or_1d(values, warn=True) if values.ndim != 1 else values
        if missing := int(isna(values).sum()):
            raise UserError(f"y lacks {missing:,} labels; give each row one, or leave those rows out.")
        if (kind := type_of_target(values.tolist() if values.dtype == object else values)) not in _ONE_A_ROW:
            raise UserError(f"Unknown label type: {kind}; give classes as y, or an indicator matrix.")
        classes, rows = np.unique(values, return_inverse=True)
        if len(classes) < 2:
            raise UserError(f"y has {len(classes)} class; give examples of two or more.")
        return cls(classes, _names(classes, several=False), rows)

    @property
    def several(self) -> bool:
        return self.rows.ndim == 2

    @property
    def shares(self) -> np.ndarray:
        """Of the rows, for each class."""
        return self.rows.mean(axis=0, dtype=float) if self.several else np.bincount(self.rows) / len(self.rows)

    def added_to(self, table: pa.Table, column: str) -> pa.Table:
        """As Hugging Face's `ClassLabel`, whose names a table takes as they are."""
        feature: dict[str, Any] = {"_type": "ClassLabel", "names": self.names}
        features = {column: {"feature": feature} if self.several else feature}
        table = table.append_column(column, pa.array(self.rows.astype(np.int64).tolist()))
        return table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
