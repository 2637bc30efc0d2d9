"""Pairs a second of a matcher beside a cross-encoder, from raw text on one thread. Prints JSON.

python benchmarks/matching.py [MODEL] [--peer hf:cross-encoder/ms-marco-MiniLM-L6-v2] [--rounds 5]

sentences: the pairs of STS-B's training set, which is in $SEMCOMP_DATA.
passages:  ten of SciFact's queries, each against 30 of its abstracts, as a search reranks them.

The peer runs in sentence-transformers, in float32 and batches of 32, on an even sample of the same pairs. The models
take turns, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import torch

import semcomp
from semcomp.serialization.reference import find_model
from semcomp_platform.corpora.tables.beir import Beir
from semcomp_platform.evaluations.similarity import STSB

Pairs = Sequence[tuple[str, str]]
PEER_SENTENCES, PEER_PASSAGES = 320, 30


def rate(judge: Callable[[Pairs], Any], pairs: Pairs) -> float:
    began = time.perf_counter()
    judge(pairs)
    return len(pairs) / (time.perf_counter() - began)


def compared(ways: dict[str, Callable], peer: Callable, pairs: Pairs, sampled: int, rounds: int) -> dict[str, Any]:
    sample = pairs[:: len(pairs) // sampled][:sampled]
    for judge in (*ways.values(), peer):
        judge(sample[:4])
    rates = [{"peer": rate(peer, sample)} | {name: rate(ways[name], pairs) for name in ways} for _ in range(rounds)]
    return {
        name: {
            "pairs_per_second": round(median(one[name] for one in rates), 1),
            "ratio": round(median(one[name] / one["peer"] for one in rates), 1),
        }
        for name in rates[0]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="starter-match")
    parser.add_argument("--peer", default="hf:cross-encoder/ms-marco-MiniLM-L6-v2")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    model, exact = (semcomp.load(options.model, precision=precision) for precision in ("int16", "float32"))
    opened: Any = find_model(options.peer).open()
    peer = partial(opened.model.predict, show_progress_bar=False)

    sentences = STSB(None, split="train").read().select("text", "text2").rows()
    ways = {"predict": model.predict, "scores": model.matcher.scores, "predict in float32": exact.predict}
    found = {"sentences": compared(ways, peer, sentences[::2], PEER_SENTENCES, options.rounds)}

    scifact = Beir.at(Path(os.environ["SEMCOMP_DATA"], "scifact"))
    queries, documents = scifact.queries()["train"], islice(scifact.documents(), 300)
    passages = [(queries[place // 30].text, document.text) for place, document in enumerate(documents)]
    ways = {"relevance": partial(model.matcher.scores, head="relevance")}
    found["passages"] = compared(ways, peer, passages, PEER_PASSAGES, options.rounds)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
