"""What the normaliser costs `encode` in the shipped models, in CPU time on one thread. Prints JSON.

python benchmarks/normalizer.py

The sentences are the distinct ones of STS-B's dev set: as they are, and each between curly quotes. `share` is the
normaliser's own time over that of `encode`, and `ratio` is the time of `encode` over that of the same model with no
normaliser. They take turns, and a figure is the least of nine rounds. `long` has, for one text of a million
repeats, the milliseconds of `encode` and how far the process's peak memory has risen since before the first.
"""

import json
import resource
import time
import warnings
from collections.abc import Callable
from functools import partial

import torch
from threadpoolctl import threadpool_limits

import semcomp
from semcomp.model import Model
from semcomp.serialization.config import SHIPPED
from semcomp_platform.evaluations.evaluation import texts_in
from semcomp_platform.registry import EVALUATIONS

ROUNDS = 9
REPEATED = ["漢", "a", "é", "e\u0301", "a ", "!", "?!", "😀", "🇬🇧", "ﬁ", "<", "<b>x", "&amp;", "_a", "ab/", "isnt "]


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def cost(model: Model, texts: list[str]) -> dict[str, float]:
    works = [partial(one.encode, texts) for one in (model, model.with_normalizer(0))]
    rounds = [
        [*map(seconds, works), seconds(lambda: list(map(model.tokenizer.normalized_text, texts)))]
        for _ in range(ROUNDS)
    ]
    whole, bare, alone = map(min, zip(*rounds, strict=True))
    return {"rate": round(len(texts) / whole), "share": round(alone / whole, 3), "ratio": round(whole / bare, 3)}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def long_texts(model: Model) -> dict[str, dict[str, int]]:
    model.encode(["word " * 512])
    before, results = peak_megabytes(), {}
    for unit in REPEATED:
        with warnings.catch_warnings(action="ignore"):
            taken = seconds(partial(model.encode, [unit * 1_000_000]))
        results[unit] = {"ms": round(1000 * taken), "mb": round(peak_megabytes() - before)}
    return results


def main() -> None:
    texts = list(dict.fromkeys(texts_in(EVALUATIONS.build("stsb", None, "dev").read())))
    kinds = {"ordinary": texts, "curly": ["“" + text.replace("'", "’") + "”" for text in texts]}
    torch.set_num_threads(1)
    with threadpool_limits(1):
        results = {"long": long_texts(semcomp.load("starter-embed"))}
        embedders = {name: model for name in SHIPPED if "vectors" in (model := semcomp.load(name)).abilities}
        results |= {name: {kind: cost(embedders[name], own) for kind, own in kinds.items()} for name in embedders}
    print(json.dumps({"sentences": len(texts), **results}, ensure_ascii=False))


if __name__ == "__main__":
    main()
