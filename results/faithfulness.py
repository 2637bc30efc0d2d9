"""How far an answer falls without its reasons, and without as many words at random, on 300 of SST's test sentences.

python results/faithfulness.py MODEL...
"""

import json
import random
import sys

import numpy as np

import semcomp
from semcomp.model import Model
from semcomp_platform.registry import EVALUATIONS

SENTENCES, DRAWS = 300, 5


def falls(model: Model, text: str, chance: random.Random) -> tuple[float, float]:
    """Each random span is as long as one of the reasons, and they do not overlap."""
    (result,) = model.predict([text], explain=True)
    found, tokens = result["explanation"], result["tokens"]
    chosen = [
        {place for place, (start, _) in enumerate(found["token_spans"]) if one["start"] <= start < one["stop"]}
        for one in found["reasons"]
    ]
    kept = [[token for place, token in enumerate(tokens) if not any(place in span for span in chosen)]]
    for _ in range(DRAWS):
        rest = list(tokens)
        for span in chosen:
            start = chance.randrange(len(rest) - len(span) + 1)
            del rest[start : start + len(span)]
        kept.append(rest)
    results = [result, *model.predict_tokens([rest or ["."] for rest in kept])]
    whole, without, *others = (sum(one["probabilities"][label] for label in found["about"]) for one in results)
    return whole - without, whole - float(np.mean(others))


if __name__ == "__main__":
    texts = EVALUATIONS.build("sst-analysis").read()["text"].sample(SENTENCES, seed=0)
    for name in sys.argv[1:]:
        model, chance = semcomp.load(name), random.Random(0)
        own, others = np.array([falls(model, text, chance) for text in texts]).T
        print(
            json.dumps({"model": name, "reasons": own.mean(), "random": others.mean(), "ahead": np.mean(own > others)})
        )
