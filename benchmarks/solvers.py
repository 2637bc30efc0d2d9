"""Each solver in `semcomp.linear` beside scikit-learn's, on Banking77's training rows. Prints a line of JSON for each.

OMP_NUM_THREADS=1 python benchmarks/solvers.py

A fifth of the rows are held out and scored. The probes' solver also takes MR and TREC.
The sets are in $SEMCOMP_DATA.
"""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

import semcomp
from labelled_sets import SETS, banking77
from semcomp.linear.logistic import Regressions
from semcomp.linear.members import TrainingSet, centroids, plain_svm
from semcomp.linear.objectives import CrossEntropy

STRENGTHS, FOLDS, DRAWS = (0.25, 1, 4, 16, 64), 5, 5


def compare(name: str, gold: np.ndarray, **contenders: Callable[[], Any]) -> None:
    """Each gives its labels for the held rows, or a row of them for each of several fits."""
    found: dict[str, Any] = {"solver": name}
    for contender, chosen in contenders.items():
        began = time.perf_counter()
        accuracy = 100 * float(np.mean(np.array(chosen()) == gold))
        found[contender] = {"seconds": round(time.perf_counter() - began, 2), "accuracy": round(accuracy, 1)}
    print(json.dumps(found), flush=True)


def regressions(name: str, vectors: np.ndarray, labels: np.ndarray, held: np.ndarray, train: np.ndarray) -> None:
    """A probe's cross-validation: every fold at every strength."""
    x, y, unseen = vectors[train], labels[train], vectors[held]
    problems = [(train % FOLDS != fold, strength) for fold in range(FOLDS) for strength in STRENGTHS]
    compare(
        f"{len(problems)} logistic regressions on {name}",
        labels[held],
        ours=lambda: [fit.predict(unseen) for fit in Regressions(x, np.eye(y.max() + 1)[y]).fit(problems)],
        scikit_learn=lambda: [
            LogisticRegression(C=strength, max_iter=1000).fit(x[mask], y[mask]).predict(unseen)
            for mask, strength in problems
        ],
    )


def main() -> None:
    rows = banking77()["train"].sample(frac=1, random_state=0)
    labels = np.unique(rows["label"], return_inverse=True)[1]
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    held, train = np.split(np.arange(len(rows)), [len(rows) // 5])
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, dtype=np.float32)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, dtype=np.float32)
    ngrams = csr_array(make_union(words, characters).fit_transform(rows["text"]))
    vectors = semcomp.load("starter-embed-2").encode(rows["text"], normalize=True)

    def ours(member: Callable, x: Any, among: np.ndarray) -> np.ndarray:
        return member(x, TrainingSet(CrossEntropy(), among, targets[among]))(x[held]).argmax(axis=1)

    def theirs(model: Any, x: Any, among: np.ndarray) -> np.ndarray:
        return model.fit(x[among], labels[among]).predict(x[held])

    for name, x in {"n-grams": ngrams, "vectors": vectors}.items():
        ours(plain_svm, x, train[:100])
        compare(
            f"SVM over {name}",
            labels[held],
            ours=lambda x=x: ours(plain_svm, x, train),
            scikit_learn=lambda x=x: theirs(LinearSVC(random_state=0), x, train),
        )

    shuffles = [np.random.default_rng(seed).permutation(train) for seed in range(DRAWS)]
    draws = [np.concatenate([order[labels[order] == label][:10] for label in set(labels)]) for order in shuffles]
    compare(
        "centroids, from ten rows a class",
        labels[held],
        ours=lambda: [ours(centroids, vectors, draw) for draw in draws],
        scikit_learn=lambda: [theirs(LogisticRegression(C=20, max_iter=1000), vectors, draw) for draw in draws],
    )

    regressions("Banking77", vectors, labels, held, train)
    for name in ("mr", "trec"):
        rows = SETS[name]()["train"].sample(frac=1, random_state=0)
        labels = np.unique(rows["label"], return_inverse=True)[1]
        held, train = np.split(np.arange(len(rows)), [len(rows) // 5])
        for model in ("starter", "starter-embed-2"):
            regressions(f"{name}, over {model}", semcomp.load(model).encode(rows["text"]), labels, held, train)


if __name__ == "__main__":
    main()
