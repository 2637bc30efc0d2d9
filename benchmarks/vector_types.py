"""What `embed --dtype` costs in a score. Prints a line of JSON for each model and type.

python benchmarks/vector_types.py [MODEL ...]

The scores are Spearman's correlation on STS-B's dev set, and nDCG@10 of the cosine on SciFact's training queries,
which stay float32. `same_top` is the share of float32's ten best documents that are still so. The sets are in
$SEMCOMP_DATA.
"""

import argparse
import json

import numpy as np

from semcomp.inference.embedder import unit_length, vectors_or_zeros
from semcomp.io.parts import DTYPES, stored_as
from semcomp.metrics.scores import spearman
from semcomp.serialization.reference import find_model
from semcomp.text.passages import titled
from semcomp_platform.evaluations.retrieval import SciFact, trec_scores
from semcomp_platform.evaluations.similarity import STSB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=["starter-embed-2"])
    pairs, search = STSB(STSB.Config(), split="dev").read(), SciFact(SciFact.Config(), split="dev")
    documents, queries = list(search.documents()), search.queries()["dev"]
    for name in parser.parse_args().models:
        model = find_model(name).open()
        first, second = (vectors_or_zeros(model, pairs[column].to_list()) for column in ("text", "text2"))
        found = vectors_or_zeros(model, [titled(document.title, document.text) for document in documents])
        asked, exact = vectors_or_zeros(model, [query.text for query in queries]), None
        for dtype in DTYPES:
            left, right, stored = (unit_length(stored_as(vectors, dtype)) for vectors in (first, second, found))
            best = np.argsort(-(asked @ stored.T), axis=1)[:, :10]
            exact = best if exact is None else exact
            rankings = [[documents[place].id for place in row] for row in best]
            scores = {
                "stsb": spearman((left * right).sum(axis=1), pairs["score"].to_numpy()),
                "scifact": trec_scores([query.grades for query in queries], rankings)["ndcg_at_10"].mean(),
                "same_top": (best[:, :, None] == exact[:, None, :]).any(axis=2).mean(),
            }
            print(json.dumps({"model": name, "dtype": dtype} | {key: round(100 * scores[key], 2) for key in scores}))


if __name__ == "__main__":
    main()
