"""The columns that predictions add to a user's table."""

from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest
from numbers import Real
from typing import Any

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.inference.decisions import Prediction, unread

LABEL, CONFIDENCE, LABELS, CONFIDENCES = "predicted_label", "confidence", "predicted_labels", "confidences"
SCORE, TREE, ERROR = "predicted_score", "predicted_tree", "prediction_error"
DIFFERENCES = ("differences", "second_differences")


def ranked(rank: int) -> tuple[str, str]:
    return f"top_{rank}_label", f"top_{rank}_probability"


@dataclass(frozen=True)
class PredictionColumns:
    """They are fixed before any row is read, so that every part has the same, even one of blank rows alone."""

    schema: pa.Schema
    top: int

    @classmethod
    def like(cls, example: Prediction, top: int | None) -> "PredictionColumns":
        """For a model that gives results such as `example`. There are no more ranks than labels."""
        probabilities, types = example.get("probabilities") or {}, dict[str, pa.DataType]()
        if "tags" in example and "tree" in example:
            types[TREE] = pa.string()
        elif "labels" in example:
            types[LABELS] = pa.list_(pa.string())
            if probabilities:
                types[CONFIDENCES] = pa.list_(pa.float32())
        elif "label" in example:
            types[LABEL] = pa.string()
            if probabilities:
                types[CONFIDENCE] = pa.float32()
        if isinstance(example.get("score"), Real):
            types[SCORE] = pa.float64()
            types |= {name: pa.list_(pa.string()) for name in DIFFERENCES if "second_differences" in example}
        if not types:
            raise UserError("This model's results have no label or score to put in a column; give --out FILE.jsonl.")
        if top and not probabilities:
            raise UserError("This model gives no probabilities, so it has no likeliest labels; leave --top out.")
        top = min(top or 0, len(probabilities))
        for rank in range(1, top + 1):
            types |= zip(ranked(rank), (pa.string(), pa.float32()), strict=True)
        return cls(pa.schema(types | {ERROR: pa.string()}), top)

    def _cells(self, result: Prediction) -> dict[str, Any]:
        if reason := unread(result):
            return {ERROR: reason}
        probabilities, label, labels = result.get("probabilities") or {}, result.get("label"), result.get("labels")
        cells = {SCORE: result.get("score"), TREE: result.get("tree"), ERROR: result.get("error")}
        if DIFFERENCES[0] in self.schema.names:
            cells |= {name: [span["text"] for span in result[name]] for name in DIFFERENCES if name in result}
        if label is not None:
            cells |= {LABEL: str(label), CONFIDENCE: probabilities.get(label)}
        elif labels is not None:
            cells |= {LABELS: list(map(str, labels)), CONFIDENCES: list(map(probabilities.get, labels))}
        else:
            cells[CONFIDENCE] = max(probabilities.values(), default=None)
        for rank, name in enumerate(nlargest(self.top, probabilities, key=probabilities.__getitem__), 1):
            cells |= zip(ranked(rank), (str(name), probabilities[name]), strict=True)
        return cells

    def table(self, results: Iterable[Prediction]) -> pa.Table:
        return pa.Table.from_pylist(list(map(self._cells, results)), self.schema)
