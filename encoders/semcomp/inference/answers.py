"""A head's scores as probabilities and labels: in arrays, and as the dicts that `predict` gives."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcomp.inference.decisions import Prediction, abstained, no_probabilities


class Answers(NamedTuple):
    """kind:    "class", "labels" or "number"
    values:  [texts, labels] float32 probabilities; or of a number, [texts, 1] float64 scores, NaN where it abstains
    chosen:  [texts, labels] whether each text is given each label
    reasons: why each text cannot be read, or None
    """

    kind: str
    names: Sequence[str]
    values: NDArray[np.floating]
    chosen: NDArray[np.bool_]
    reasons: Sequence[str | None]

    def abstaining(self, reasons: Sequence[str | None]) -> "Answers":
        """With no answer for the texts that have a reason. Their probabilities stay."""
        if not any(reasons):
            return self
        read = np.array([not reason for reason in reasons])[:, None]
        values = np.where(read, self.values, np.nan) if self.kind == "number" else self.values
        return self._replace(values=values, chosen=self.chosen & read, reasons=reasons)

    def predictions(self, texts: Sequence[Sequence[str]]) -> list[Prediction]:
        results: list[Prediction]
        if self.kind == "number":
            scores = self.values[:, 0].tolist()
            results = [{"score": score, "tokens": list(tokens)} for score, tokens in zip(scores, texts, strict=True)]
        else:
            key, labels = ("label", self._label()) if self.kind == "class" else ("labels", self._labels())
            results = [
                {key: label, "probabilities": probabilities, "tokens": list(tokens)}
                for label, probabilities, tokens in zip(labels, self._probabilities(), texts, strict=True)
            ]
        if not any(self.reasons):
            return results
        return [abstained(one, reason) if reason else one for one, reason in zip(results, self.reasons, strict=True)]

    def _probabilities(self) -> list[dict[str, float]]:
        """A copy of a full dict never has to grow, so it is filled faster than a new one."""
        blank, values = dict.fromkeys(self.names, 0.0), iter(self.values.ravel().data)
        found = [blank.copy() for _ in range(len(self.values))]
        for probabilities in found:
            probabilities.update(zip(self.names, values, strict=False))
        return found

    def _label(self) -> list[Any]:
        places, given = self.chosen.argmax(axis=1).tolist(), self.chosen.max(axis=1).tolist()
        return [self.names[place] if has else None for place, has in zip(places, given, strict=True)]

    def _labels(self) -> list[Any]:
        """The likeliest first."""
        (texts, places), found = self.chosen.nonzero(), [list[str]() for _ in range(len(self.chosen))]
        order = (-self.values[texts, places]).argsort(kind="stable")
        for text, place in zip(texts[order].tolist(), places[order].tolist(), strict=True):
            found[text].append(self.names[place])
        return found


class Outputs(NamedTuple):
    """What a head's scores stand for. `kind` and `settings` are those of `Target.stored`; `threshold` is its task's."""

    kind: str
    names: Sequence[str]
    settings: Mapping[str, Any]
    threshold: float | None

    def answers(self, scores: NDArray[np.float32], threshold: float | None) -> Answers:
        """A caller's `threshold` overrules the model's."""
        threshold, reasons = self.threshold if threshold is None else threshold, [None] * len(scores)
        if self.kind == "number":
            if threshold is not None:
                raise no_probabilities()
            values = scores.astype(np.float64) * self.settings["deviation"] + self.settings["mean"]
            return Answers(self.kind, (), values, np.zeros((len(scores), 0), bool), reasons)
        if self.kind == "labels":
            values = np.exp(-np.logaddexp(0, -scores))
            least = self.settings.get("thresholds", 0.5) if threshold is None else threshold
            return Answers(self.kind, self.names, values, values >= np.array(least, np.float64), reasons)
        values = np.exp(scores - scores.max(axis=1, keepdims=True))
        values /= values.sum(axis=1, keepdims=True)
        chosen = values.argmax(axis=1, keepdims=True) == np.arange(len(self.names))
        if threshold is not None:
            chosen &= values >= np.float64(threshold)
        return Answers(self.kind, self.names, values, chosen, reasons)
