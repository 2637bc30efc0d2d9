"""SICK, three ways: by cosine, and by probes for its entailment and its relatedness."""

import numpy as np
import polars as pl

from semcomp.linear.logistic import Fit
from semcomp.metrics.scores import correlations, pearson
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics, Vectors, pair
from semcomp_platform.evaluations.probes import Probe, best_fit, symmetric
from semcomp_platform.evaluations.similarity import Cosine, rating

_GRADES = np.arange(1, 6)
_FILES = {"train": "SICK_train.txt", "dev": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}


class SICK(Evaluation):
    folder, origin, whole, has_dev = "sick", "SICK (Marelli et al. 2014)", 4927, True

    def splits(self, *names: str) -> pl.DataFrame:
        row = pair(1, 2, score=(3, rating), label=(4, str.lower))
        return pl.concat(
            self.lines(_FILES[name], row, header=True).with_columns(split=pl.lit(name)) for name in dict.fromkeys(names)
        )

    def read(self) -> pl.DataFrame:
        return self.splits("train", "dev", self.split)


class SICKCosine(SICK, Cosine):
    def read(self) -> pl.DataFrame:
        return self.splits(self.split)


class SICKEntailment(SICK, Probe):
    pass


class SICKRelatedness(SICK):
    """A score of 3.4 is learned as 0.6 of the grade 3 and 0.4 of the grade 4; the answer is the expected grade."""

    suite = "transfer"
    headline = ("pearson",)

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        x, scores = symmetric(vectors(rows["text"]), vectors(rows["text2"])), rows["score"].to_numpy()
        train, dev, scored = ((rows["split"] == name).to_numpy() for name in ("train", "dev", self.split))

        def said(fit: Fit, mask: np.ndarray) -> np.ndarray:
            return fit.probabilities(x[mask]) @ _GRADES

        targets = (1 - np.abs(scores[train, None].clip(1, 5) - _GRADES)).clip(0)
        fit = best_fit(x[train], targets, lambda fit: pearson(scores[dev], said(fit, dev)))
        return {"gold": scores[scored], "said": said(fit, scored)}

    def metrics(self, items: Items) -> Metrics:
        errors = items["gold"] - items["said"]
        return correlations(**items) | {"mse": float(np.mean(errors**2)), "count": len(errors)}
