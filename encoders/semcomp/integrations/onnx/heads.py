"""A model's classifier or regressor, as a module from sentence vectors to its results."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from semcomp.integrations.exporting import LIGHT_INSTALL, partial_export
from semcomp.model import Model
from semcomp.tasks.classification.classify import Classify
from semcomp.tasks.classification.targets import Number, SeveralLabels, Target
from semcomp.tasks.head.linear_head import LinearHead


class ExportedHead(nn.Module):
    """`target` is "class", "labels" or "number". `about` is what the manifest says of it."""

    def __init__(self, weight: Tensor, bias: Tensor, unit: bool, target: str, **about: Any) -> None:
        super().__init__()
        self.weight, self.bias, self.unit, self.target = nn.Buffer(weight), nn.Buffer(bias), unit, target
        self.output = "score" if target == "number" else "probabilities"
        self.about = {"target": target, "output": self.output, **about}
        self.eval()

    def forward(self, vectors: Tensor) -> Tensor:
        scores = linear(normalize(vectors) if self.unit else vectors, self.weight, self.bias)
        if self.target == "number":
            return scores[:, 0]
        return scores.softmax(dim=1) if self.target == "class" else scores.sigmoid()

    def in_predictions(self, predictions: list[dict[str, Any]]) -> np.ndarray:
        """The same results, from the model's `predict`."""
        if self.target == "number":
            return np.array([result["score"] for result in predictions])
        return np.array([[result["probabilities"][label] for label in self.about["labels"]] for result in predictions])


def _exported(weight: Any, bias: Any, unit: bool, target: Target, threshold: float | None) -> ExportedHead:
    weight, bias = (torch.as_tensor(part, dtype=torch.float32).detach() for part in (weight, bias))
    if isinstance(target, Number):
        return ExportedHead(weight * target.deviation, bias * target.deviation + target.mean, unit, target.kind)
    least = target.least if isinstance(target, SeveralLabels) else threshold
    return ExportedHead(weight, bias, unit, target.kind, labels=list(target.names), threshold=least)


def head_of(model: Model) -> ExportedHead | str | None:
    """The head; or a sentence on why that of a model of pairs is left out; or None if it only gives vectors.

    A classifier that cannot be exported is refused.
    """
    task = model.task
    if type(task) is Classify:
        return _exported(task.output.weight, task.output.bias, False, task.target, None)
    if type(task) is LinearHead:
        if task.ngrams.kinds or task.column_inputs:
            raise partial_export("which finds n-grams by their hashes", f"{LIGHT_INSTALL}, train with --preset vectors")
        weight = task.head.weights.get("vectors", np.zeros((model.size, len(task.head.bias))))
        return _exported(weight.T.copy(), task.head.bias, True, task.target, task.config.threshold)
    if task.gives_labels:
        raise partial_export(f"for that of {model.config.task['name']} is no layer over a text's vector")
    if "pairs" in model.abilities:
        return f"The head is left out, for that of {model.config.task['name']} is no layer over one text's vector."
    return None
