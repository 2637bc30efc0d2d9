"""A task's labels: from names to indices, from logits to verdicts, and the scores of those."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor

from semcomp.errors import UserError
from semcomp.metrics.scores import f1, label_counts
from semcomp.structure.trees import Indices
from semcomp.tasks.task import Prediction


def _folded(labels: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.replace_substring_regex(pc.utf8_lower(labels), r"^(-?\d+)\.0+$", r"\1")


def confidence_of(logits: Tensor) -> np.ndarray:
    """Each row's highest probability."""
    return logits.detach().float().softmax(dim=1).amax(dim=1).cpu().numpy()


class Labels:
    def __init__(self, names: Sequence[str]) -> None:
        if len(names) < 2:
            raise UserError(f"The corpus has only the labels {list(names)}; give examples of two or more.")
        self.names, self._set = list(names), pa.array(names, pa.string())

    def __len__(self) -> int:
        return len(self.names)

    def ids(self, labels: pa.Array | pa.ChunkedArray) -> Indices:
        """Letter case is ignored, 2.0 is 2, and a null is -1."""
        ids = pc.index_in(labels, self._set)
        if ids.null_count > labels.null_count:
            ids = pc.coalesce(ids, pc.index_in(_folded(labels), _folded(self._set)))
        if ids.null_count > labels.null_count:
            stranger = labels.filter(ids.is_null()).drop_null()[0].as_py()
            raise UserError(f"The data has the label {stranger!r}, but the model's are {self.names}; use those.")
        return np.array(ids.fill_null(-1), np.int64)

    def verdicts(self, logits: Tensor) -> list[Prediction]:
        return [
            {"label": self.names[row.index(max(row))], "probabilities": dict(zip(self.names, row, strict=True))}
            for row in logits.softmax(dim=1).tolist()
        ]

    def macro_f1(self, gold: Indices, chosen: Indices) -> float:
        """Over the labels that are true of some item, or said of one."""
        return float(np.nanmean(f1(*label_counts(gold, chosen, len(self)))))

    def polar_f1(self, gold: Indices, chosen: Indices) -> float | None:
        """SemEval's score for tweets: the mean F1 of positive and negative. A neutral text counts against either."""
        ids = [index for index, name in enumerate(self.names) if name.lower() in ("positive", "negative")]
        return float(np.nan_to_num(f1(*label_counts(gold, chosen, len(self)))[ids]).mean()) if len(ids) == 2 else None
