"""semcomp's BM25 beside bm25s with the best of its own settings for each language. Prints a line of JSON for each set.

python benchmarks/keywords.py [xquad/de cmrc2018-zh:dev scifact:train ...]

The sets are in $SEMCOMP_DATA, in BEIR's layout, and the split after a colon is test by default. The peer is told the
language: it has that Snowball stemmer and any stop words, or for Chinese and Thai character bigrams.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import bm25s
import numpy as np
import regex
from Stemmer import Stemmer

from semcomp.features.bm25 import BM25
from semcomp.search.exact import best
from semcomp.text.passages import titled
from semcomp_platform.corpora.tables.beir import Beir
from semcomp_platform.evaluations.retrieval import trec_scores

XQUAD = [f"xquad/{language}" for language in ("de", "ru", "ar", "hi", "th", "zh")]
SETS = [*XQUAD, "cmrc2018-zh", "scifact", "nfcorpus", "cisi", "cosqa"]
STOP_WORDS = {
    "en": bm25s.stopwords.STOPWORDS_EN,
    "de": bm25s.stopwords.STOPWORDS_GERMAN,
    "ru": bm25s.stopwords.STOPWORDS_RUSSIAN,
}
WORD = regex.compile(r"\w\w+")


def bigrams(text: str) -> list[str]:
    return [word[start : start + 2] for word in WORD.findall(text.lower()) for start in range(len(word) - 1)]


def stems(language: str) -> Callable[[str], list[str]]:
    stemmer, stops = Stemmer(language), set(STOP_WORDS.get(language, ()))
    return lambda text: stemmer.stemWords([word for word in WORD.findall(text.lower()) if word not in stops])


def peer(language: str, texts: Sequence[str], queries: Sequence[str]) -> np.ndarray:
    terms, index = bigrams if language in ("zh", "th") else stems(language), bm25s.BM25()
    index.index(list(map(terms, texts)), show_progress=False)
    return np.array([index.get_scores_from_ids(index.get_tokens_ids(terms(query))) for query in queries])


def ours(texts: Sequence[str], queries: Sequence[str]) -> np.ndarray:
    return BM25(texts).scores(queries)


def main() -> None:
    for given in sys.argv[1:] or SETS:
        name, _, split = given.partition(":")
        beir = Beir.at(Path(os.environ["SEMCOMP_DATA"], name))
        documents, queries = list(beir.documents()), beir.queries()[split or "test"]
        texts, figures = [titled(one.title, one.text) for one in documents], {}
        language = name[-2:] if name[-3] in "/-" else "en"
        for title, scorer in (("semcomp", ours), ("bm25s", partial(peer, language))):
            began = time.process_time()
            scores = scorer(texts, [query.text for query in queries])
            seconds = time.process_time() - began
            ranked = [[documents[place].id for place in best(np.where(row > 0, row, -np.inf), 10)] for row in scores]
            ndcg = trec_scores([query.grades for query in queries], ranked)["ndcg_at_10"].mean()
            figures[title] = {"ndcg_at_10": round(100 * ndcg, 1), "cpu_seconds": round(seconds, 2)}
        print(json.dumps({given: figures}), flush=True)


if __name__ == "__main__":
    main()
