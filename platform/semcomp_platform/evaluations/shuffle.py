"""How far a sentence's vector moves when its words are shuffled."""

import numpy as np
import polars as pl

from semcomp_platform.evaluations.evaluation import Items, Metrics, Vectors
from semcomp_platform.evaluations.similarity import STSB


class Shuffle(STSB):
    """On STS-B's sentences. `change` is the mean of 1 − cosine to the shuffled sentence, over that to another sentence.

    It is 0 for an encoder that is blind to order, and 1 if shuffling makes a sentence as strange as any other.
    """

    suite, headline, whole = "composition", ("change",), None  # type: ignore[assignment]
    compared = ()

    def read(self) -> pl.DataFrame:
        pairs, random, rows = super().read(), np.random.RandomState(0), []
        for text in dict.fromkeys([*pairs["text"], *pairs["text2"]]):
            words = (body := text.rstrip(".!? ")).split()
            if len(set(words)) >= 3:
                while (shuffled := [words[i] for i in random.permutation(len(words))]) == words:
                    pass
                rows.append((text, " ".join(shuffled) + text[len(body) :]))
        return pl.DataFrame(rows, {"text": pl.String, "text2": pl.String}, orient="row")

    def judge(self, rows: pl.DataFrame, vectors: Vectors) -> Items:
        order = np.random.RandomState(0).permutation(len(rows))
        others = rows["text"].gather(np.roll(order, 1)[np.argsort(order)])
        return {"own": vectors.cosines(rows["text"], rows["text2"]), "other": vectors.cosines(rows["text"], others)}

    def metrics(self, items: Items) -> Metrics:
        shuffled, other = items["own"].mean(), items["other"].mean()
        return {"change": float((1 - shuffled) / (1 - other)), "cosine": float(shuffled), "count": len(items["own"])}
