"""Before the members learn, which there are and where they start; and afterwards, their sum and the baselines."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from semcomp.features.ngrams import for_ngrams
from semcomp.features.text_features import NGramFeatures
from semcomp.io.shards import Split
from semcomp.linear.ensemble import summed
from semcomp.linear.layers import JointLayer, Layer
from semcomp.linear.members import MEMBERS, SCALES, TrainingSet, column_members
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens, row_lengths
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.distillation.teacher import teacher_matrix
from semcomp.tasks.fitting import Baseline
from semcomp.tasks.head.columns import ColumnInputs
from semcomp.tasks.head.linear_head import LinearHead
from semcomp.tasks.head.sharded.buckets import HELD
from semcomp.tasks.head.sharded.descent import DenseStart, Members, SparseStart
from semcomp.tasks.head.sharded.features import Features, Layout, fastest
from semcomp.tasks.head.sharded.sample import Sample, stack_of
from semcomp.tasks.head.table_fit import MOST_NGRAMS, MOST_WEIGHTS
from semcomp.tasks.task import Outcomes, joined

MOST_FILES, MOST_TARGETS = 30, 20_000_000
"""Of the features that scale the n-grams and weigh the members: the files, and their rows times labels."""
_BATCH_TOKENS = 200_000


def _batches(head: LinearHead, rows: pa.Table) -> Iterator[Sentences]:
    runs = cut_by_tokens(row_lengths(rows), _BATCH_TOKENS)
    return (for_ngrams(Sentences.from_rows(rows[run]), head.ngram_reading) for run in runs)


def fit_inputs(head: LinearHead, backbone: Backbone, rows: pa.Table) -> None:
    """Give the head the n-grams and the columns' values of these rows."""
    batches, most = list(_batches(head, rows)), min(MOST_NGRAMS, MOST_WEIGHTS // head.target.outputs)
    head.ngrams = NGramFeatures.fit(batches, most)
    if head.column_inputs:
        head.column_inputs = head.column_inputs.fitted(rows, head.config.ngrams, most)
    elif head.config.ngrams and backbone.encoder.reads_documents:
        head.column_inputs = ColumnInputs.of_documents(batches, head.ngram_reading, most)


def _first(files: Split, layout: Layout, held: bool) -> Iterator[Features]:
    """Of the first files, the rows that are held out or those that are not."""
    count = min(MOST_FILES, 1 + int(np.searchsorted(np.cumsum(files.rows), MOST_TARGETS / layout.outputs)))
    for rows in Split(files.files[:count], files.rows[:count]).tables():
        yield layout.read(rows, rows[HELD].to_numpy() == held)


def _training_set(target: Target, files: Split, layout: Layout, width: int) -> tuple[csr_array, TrainingSet]:
    """Over the first columns of the layout's one matrix."""
    (name,) = layout.widths
    parts = [(csr_array(one.matrices[name])[:, :width], one.targets) for one in _first(files, layout, False)]
    x, targets = vstack([x for x, _ in parts], "csr"), np.concatenate([targets for _, targets in parts])
    return x, TrainingSet(target.objective, np.arange(len(targets)), targets)


def starts_of(
    head: LinearHead, backbone: Backbone, sample: Sample, files: Split
) -> tuple[Layout, dict[str, SparseStart | DenseStart]]:
    """The members of a head in memory, with one in place of the two over the vectors."""
    matrices, train = head.matrices(fastest(backbone), sample.train), sample.targets(sample.train)
    layout = Layout({name: matrix.shape[1] for name, matrix in matrices.items()}, head.target.outputs)
    bias, starts = train.objective.hardened(train.targets).mean(axis=0), dict[str, SparseStart | DenseStart]()
    members = {name: MEMBERS[name] for name in ("ngram_svm", "nb_svm", "centroids")} | column_members(matrices)
    for name, (reads, fit) in members.items():
        width = len(head.ngrams.kinds["words"].keys) if reads == "words" else layout.widths[reads]
        reads = "ngrams" if reads == "words" else reads
        if isinstance(matrix := matrices[reads], np.ndarray):
            starts[name] = DenseStart.fit(reads, matrix, train)
        elif fit not in SCALES:
            starts[name] = SparseStart(reads, np.ones(width, np.float32), bias)
        elif head.config.ngrams:
            alone = layout._replace(widths={reads: layout.widths[reads]})
            starts[name] = SparseStart(reads, SCALES[fit](*_training_set(head.target, files, alone, width)), bias)
    return layout, starts


class Stacked(NamedTuple):
    """Some members' sum, as it was held out and from every row; and a target with the thresholds that suit it."""

    target: Target
    trial: JointLayer
    kept: JointLayer
    record: dict[str, Any]


def stacked_members(head: LinearHead, members: Members, sample: Sample, files: Split) -> tuple[Stacked, Stacked]:
    """The head, and the SVM over the n-grams by itself."""
    trial, kept, train = members.layers(False), members.layers(True), sample.targets(sample.train).targets
    parts = [
        [one.targets, *(layer(one.matrices[reads]) for reads, layer in trial.values())]
        for one in _first(files, members.layout, True)
    ]
    held, *found = map(np.concatenate, zip(*parts, strict=True))

    def stacked(names: list[str], target: Target) -> Stacked:
        scores = {name: one for name, one in zip(trial, found, strict=True) if name in names}
        stack = stack_of(target, scores, held, train, head.config.balance)
        target.choose_thresholds(stack(list(scores.values())), held)
        record = {
            "held_out_rows": len(held),
            "folds": 1,
            "weights": dict(zip(scores, stack.weights.tolist(), strict=True)),
        }
        first, second = (summed([layers[name] for name in scores], stack) for layers in (trial, kept))
        return Stacked(target, first, second, record)

    used = [name for name, (reads, _) in trial.items() if head.config.ngrams or reads != "ngrams"]
    return stacked(used, head.target), stacked(["ngram_svm"], copy(head.target))


def tf_idf_baseline(head: LinearHead, plain: Stacked, dev: Outcomes) -> Baseline:
    target, ngrams, layer = plain.target, head.ngrams, Layer(plain.kept.weights["ngrams"], plain.kept.bias)

    def outcomes(rows: pa.Table) -> Outcomes:
        return target.outcomes(np.concatenate([layer(ngrams(one)) for one in _batches(head, rows)]), target.read(rows))

    return Baseline(dev, outcomes)


def teacher_baseline(target: Target, teacher: Layer, dev: Split) -> Baseline:
    def outcomes(rows: pa.Table) -> Outcomes:
        return target.outcomes(teacher(teacher_matrix(rows)), target.read(rows))

    return Baseline(joined(list(map(outcomes, dev.tables()))), outcomes)
