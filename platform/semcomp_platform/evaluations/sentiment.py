"""Where a sentiment model goes right and wrong, on the treebank's own trees."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from semcomp.errors import UserError
from semcomp.metrics.scores import share
from semcomp.structure.trees import Tree
from semcomp_platform.corpora.public.sst import SST
from semcomp_platform.evaluations.denial import NEGATORS, denied
from semcomp_platform.evaluations.evaluation import Evaluation, Items, Metrics
from semcomp_platform.evaluations.transfer import sst_rows
from semcomp_platform.registry import Unfit

GRADES = dict(zip(SST.labels, range(-2, 3), strict=True))
LENGTHS = {"1": 1, "2": 2, "3_4": 4, "5_8": 8, "9_16": 16, "17_up": 10**9}
_FIGURES = [f"length_{name}_accuracy" for name in LENGTHS]
_FIGURES += ["but_accuracy", "contrast_accuracy", "negated_positive_change", "negated_negative_change"]
_FIGURES += ["reversed_accuracy", "softened_accuracy", "softened_gain", "strict_but_accuracy"]


class Observed(NamedTuple):
    """The grade of each of the model's labels, and for each sentence its nodes' probabilities of them.

    `denials` maps a sentence's index to the probabilities at the root of its negated form.
    """

    grades: np.ndarray
    probabilities: list[np.ndarray]
    denials: Mapping[int, np.ndarray] = {}


class GradedSentence:
    """Its nodes' spans, their true grades from −2 to 2, and the model's predictions for them."""

    def __init__(
        self, row: dict[str, Any], grades: np.ndarray, probabilities: np.ndarray, denial: np.ndarray | None
    ) -> None:
        self.words, self.left, self.right = [word.lower() for word in row["tokens"]], row["left"], row["right"]
        self.spans = Tree(self.left, self.right).spans()
        self.gold = np.array([GRADES.get(label, 0) for label in row["phrase_labels"]])
        self.positive, self.expected = probabilities @ (grades > 0), probabilities @ grades
        self.said = np.sign(grades[probabilities.argmax(axis=1)])
        self.grades, self.root, self.denial = grades, probabilities[-1], denial
        self.leaning = np.sign(probabilities @ np.sign(grades))
        # A model of two labels is judged on the sign, and not on neutral phrases.
        wanted = self.gold if len(grades) == len(GRADES) else np.sign(self.gold)
        self.correct, self.judged = grades[probabilities.argmax(axis=1)] == wanted, np.isin(wanted, grades)

    def negations(self) -> Iterator[tuple[int, int]]:
        """Each negated phrase and its argument: the left child is a negator, perhaps after one word, as in "is not"."""
        for node, (left, right) in enumerate(zip(self.left, self.right, strict=True)):
            start, stop = self.spans[left]
            short = left >= 0 and stop - start <= 2
            if short and self.words[stop - 1] in NEGATORS and self.words[stop] not in ("only", "just"):
                yield node, right

    def sides(self) -> tuple[int, int] | None:
        """X and Y of "X but Y": the longest phrases that end before the first inner "but", and start after it."""
        if "but" not in self.words[1:-1]:
            return None
        but = self.words.index("but", 1)
        end = but - (but > 1 and self.words[but - 1] == ",")
        before = max(node for node, (_, stop) in enumerate(self.spans) if stop == end)
        return before, max(node for node, (start, _) in enumerate(self.spans) if start == but + 1)

    def values(self) -> Iterator[tuple[str, float]]:
        """Each of its contributions to a figure."""
        for (start, stop), correct, judged in zip(self.spans, self.correct, self.judged, strict=True):
            if judged:
                yield f"length_{next(name for name in LENGTHS if stop - start <= LENGTHS[name])}_accuracy", correct
        if self.gold[-1] and (sides := self.sides()):
            yield "but_accuracy", (right := self.leaning[-1] == np.sign(self.gold[-1]))
            if self.gold[sides[0]] * self.gold[sides[1]] < 0:
                yield "contrast_accuracy", right
        if (sides := self.sides()) and np.sign(self.gold[sides[0]]) != np.sign(self.gold[sides[1]]):
            but, stop = self.spans[sides[1]][0] - 1, self.spans[sides[1]][1]
            over = next(node for node, span in enumerate(self.spans) if span[0] <= but and stop <= span[1])
            nodes = [*sides, over]
            if self.judged[nodes].all():
                yield "strict_but_accuracy", bool((self.said[nodes] == np.sign(self.gold[nodes])).all())
        for node, argument in self.negations():
            if self.gold[argument] > 0:
                yield "negated_positive_change", self.positive[node] - self.positive[argument]
            elif self.gold[argument] < 0:
                yield "negated_negative_change", self.positive[node] - self.positive[argument]
        if self.denial is not None and self.gold[-1] > 0:
            yield "reversed_accuracy", self.grades[self.denial.argmax()] < 0 < self.said[-1]
        elif self.denial is not None:
            yield "softened_gain", (gain := (self.denial - self.root) @ (self.grades >= 0))
            yield "softened_accuracy", gain > 0


class Analysis(Evaluation):
    """A `change` is in the probability of a positive label, from any argument to its negation.

    The other figures are those of Socher et al. (2013), who compared whole sentences with their negations. A positive
    is `reversed` if it is read as positive and its negation as negative. A negative is `softened` if negating it raises
    the probability of the labels that are not negative, which is the `gain`. For the `strict` figure of "X but Y", X, Y
    and the lowest node over "but Y" must all have the right sign.
    """

    suite, needs = "sentiment", "labels"
    headline: ClassVar[Sequence[str]] = _FIGURES[len(LENGTHS) :]
    directions: ClassVar = {"negated_positive_change": "min", "negated_negative_change": "max", "*_gain": "max"}
    folder, origin, whole, has_dev = "sst", "SST (Socher et al. 2013)", 2210, True

    def require(self, labels: Sequence[str]) -> None:
        super().require(labels)
        if set(labels) not in (set(GRADES), {"negative", "positive"}):
            raise Unfit("The sentiment analyses need a model with SST's five labels, or its two; train one of those.")

    def read(self) -> pl.DataFrame:
        return sst_rows(self, "sst", (self.split,))

    def observe(self, model: Any, rows: pl.DataFrame) -> Observed:
        import torch

        from semcomp.sentences import Sentences, row_batches

        if not hasattr(model.task, "phrase_probabilities"):
            raise Unfit("The sentiment analyses need a model that labels phrases; train one of the sst recipes.")
        denials = {
            index: found
            for index, row in enumerate(rows.iter_rows(named=True))
            if (found := denied(row, [int(np.sign(GRADES.get(label, 0))) for label in row["phrase_labels"]]))
        }
        trees = rows.select("tokens", "left", "right")
        trees = pl.concat([trees, pl.DataFrame(list(denials.values()), trees.schema)])
        table, each = trees.to_arrow(compat_level=pl.CompatLevel.oldest()), []
        with torch.inference_mode():
            for batch in map(Sentences.from_rows, row_batches(table)):
                probabilities = model.task.phrase_probabilities(model.backbone, batch).double().cpu().numpy()
                each += np.split(probabilities, batch.trees.offsets[1:-1])
        roots = {index: nodes[-1] for index, nodes in zip(denials, each[len(rows) :], strict=True)}
        return Observed(np.array([GRADES[label] for label in model.labels]), each[: len(rows)], roots)

    def _sentences(self, rows: pl.DataFrame, observed: Observed) -> Iterator[GradedSentence]:
        for index, (row, nodes) in enumerate(zip(rows.iter_rows(named=True), observed.probabilities, strict=True)):
            if not np.isfinite(nodes).all():
                raise UserError("The model gives NaN for its probabilities; train it again.")
            yield GradedSentence(row, observed.grades, nodes, observed.denials.get(index))

    def judge(self, rows: pl.DataFrame, vectors: Observed) -> Items:
        """A sentence is one item, for its phrases are not independent."""
        sums = []
        for sentence in self._sentences(rows, vectors):
            sums.append(totals := Counter[str]())
            for name, value in sentence.values():
                totals.update({name: float(value), f"{name} items": 1})
        keys = [key for name in _FIGURES for key in (name, f"{name} items")]
        return {key: np.array([totals[key] for totals in sums]) for key in keys}

    def metrics(self, items: Items) -> Metrics:
        figures = (share(name, items[name], items[f"{name} items"]) for name in _FIGURES)
        return {name: value for figure in figures for name, value in figure.items()} | {
            "count": len(items[_FIGURES[0]])
        }

    def details(self, rows: pl.DataFrame, items: Items, vectors: Observed) -> dict[str, Any]:
        """For each negation, the true grades of the argument and the phrase, and then the model's expected ones."""
        negations = [
            [*one.gold[[argument, node]].tolist(), *one.expected[[argument, node]].round(3).tolist()]
            for one in self._sentences(rows, vectors)
            for node, argument in one.negations()
        ]
        return {"negations": negations}
