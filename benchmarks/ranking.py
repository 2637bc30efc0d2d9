"""Typos, relevance and reranking, on the indexes that `search.py --indexes FOLDER` left. Prints JSON.

python benchmarks/ranking.py FOLDER typos|relevance|rerank SET... [--kind minilm] [--split dev] [--queries 100]

Each takes the first so many queries of an even sample.
typos:     nDCG@10 when each query's longest word has a letter left out, doubled, replaced or swapped, beside BM25's.
relevance: how often the first hit has 0.5 or more, for the set's own queries, for other fields' and for nonsense; and
           the area under the ROC curve, beside the cosine's. `--documents N` first builds an index of so many with the
           same model, among which is an answer to each query.
rerank:    nDCG@10 without and with `--model`, the 95% confidence interval of the change, and seconds a query.
"""

import argparse
import json
import os
import random
import re
import string
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

import semcomp_platform
from semcomp.search import Index
from semcomp_platform.corpora.tables.beir import Beir, Query
from semcomp_platform.evaluations.rankings import Rankings
from semcomp_platform.evaluations.retrieval import trec_scores
from semcomp_platform.scoring.bootstrap import interval, replicate

OTHER_FIELDS = ["scifact", "cosqa", "acord"]
PASSAGES = 30


def beir(name: str) -> Beir:
    return Beir.at(Path(os.environ["SEMCOMP_DATA"], name))


def queries_of(name: str, split: str, count: int) -> list[Query]:
    """A set with no dev queries gives its training queries for them."""
    splits = beir(name).queries()
    every = [query for query in splits.get(split) or splits["train"] if max(query.grades.values()) > 0]
    return every[:: max(len(every) // count, 1)][:count]


def ndcg(queries: Sequence[Query], ranked: Sequence[Sequence[str]]) -> float:
    return round(100 * float(trec_scores([query.grades for query in queries], ranked)["ndcg_at_10"].mean()), 1)


def searched(index: Index, texts: Sequence[str], **options: Any) -> list[list[str]]:
    found = index.search(texts, PASSAGES, **options)
    return [list(dict.fromkeys(hit["columns"]["id"] for hit in hits)) for hits in found]


def mistyped(text: str, chance: random.Random) -> str:
    if len(word := max(re.findall(r"[^\W\d_]+", text), key=len, default="")) < 5:
        return text
    place = chance.randrange(1, len(word) - 1)
    first, second = word[place : place + 2]
    typed = chance.choice(
        [second, first * 2 + second, chance.choice(text.replace(" ", "").lower()) + second, second + first]
    )
    return text.replace(word, word[:place] + typed + word[place + 2 :], 1)


def typos(index: Index, name: str, options: argparse.Namespace) -> dict[str, Any]:
    queries, chance, rankings = queries_of(name, options.split, options.queries), random.Random(0), Rankings(index, 10)
    clean, keys = [query.text for query in queries], rankings.documents["key"].to_list()
    texts = [*clean, *(mistyped(text, chance) for text in clean)]
    found = {"search": searched(index, texts), "bm25": [[keys[at] for at in one] for one in rankings.by_bm25(texts)]}
    return {
        system: {"clean": ndcg(queries, ranked[: len(clean)]), "typos": ndcg(queries, ranked[len(clean) :])}
        for system, ranked in found.items()
    }


def relevance(index: Index, name: str, options: argparse.Namespace) -> dict[str, Any]:
    chance, count = random.Random(0), options.queries
    queries = queries_of(name, options.split, min(count, options.documents or count))
    fields = [field for field in OTHER_FIELDS if field != name.replace("nfcorpus", "scifact")]
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 8))) for _ in range(2 * count)]
    asked = {
        "own": [query.text for query in queries],
        "other fields": [query.text for field in fields for query in queries_of(field, "test", count // len(fields))],
        "nonsense": [" ".join(chance.sample(words, chance.randint(1, 3))) for _ in range(count // 2)],
    }
    with tempfile.TemporaryDirectory() as folder:
        if options.documents:
            answers = {max(query.grades, key=query.grades.__getitem__) for query in queries}
            documents = sorted(beir(name).documents(), key=lambda one: (one.id not in answers, chance.random()))
            rows, model = (
                [one._asdict() for one in documents[: options.documents]],
                index.manifest.model_name(index.folder),
            )
            semcomp_platform.index(rows, Path(folder, "index"), model=options.model or model, progress=False)
            index = Index(Path(folder, "index"))
        firsts = {kind: [hits[0] for hits in index.search(texts, 1)] for kind, texts in asked.items()}
    found = {kind: round(100 * np.mean([hit["relevance"] >= 0.5 for hit in hits])) for kind, hits in firsts.items()}
    is_own, hits = zip(*((kind == "own", hit) for kind in firsts for hit in firsts[kind]), strict=True)
    return found | {
        f"auc of {key}": round(roc_auc_score(is_own, [hit[key] for hit in hits]), 3) for key in ("relevance", "cosine")
    }


def rerank(index: Index, name: str, options: argparse.Namespace) -> dict[str, Any]:
    queries = queries_of(name, options.split, options.queries)
    texts = [query.text for query in queries]
    plain, model = searched(index, texts), options.model or "cross-encoder/ms-marco-MiniLM-L6-v2"
    index.search(texts[0], 1, rerank=model)
    began = time.process_time()
    reranked = searched(index, texts, rerank=model)
    seconds, grades = (time.process_time() - began) / len(texts), [query.grades for query in queries]
    changes = 100 * (trec_scores(grades, reranked)["ndcg_at_10"] - trec_scores(grades, plain)["ndcg_at_10"])
    resampled = replicate(lambda items: {"change": items["changes"].mean()}, {"changes": changes})["change"]
    return {
        "queries": len(queries),
        "search": ndcg(queries, plain),
        "reranked": ndcg(queries, reranked),
        "change": [round(end, 1) for end in interval(resampled)],
        "cpu_seconds": round(seconds, 3),
    }


def main() -> None:
    measures = {"typos": typos, "relevance": relevance, "rerank": rerank}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--kind", default="adapted")
    parser.add_argument("--split", default="test")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--documents", type=int)
    parser.add_argument("--model", help="the reranker, or the model of the index of --documents")
    options = parser.parse_args()
    for name in options.sets:
        index = Index(options.folder / f"{name.replace('/', '-')}-{options.kind}")
        print(json.dumps({name: measures[options.measure](index, name, options)}), flush=True)


if __name__ == "__main__":
    main()
