"""One fit of the head to a table's rows, with its baselines and the labels that it finds suspect."""

import logging
from collections.abc import Callable
from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.features.ngrams import for_ngrams
from semcomp.features.text_features import NGramFeatures
from semcomp.linear.ensemble import LinearEnsemble
from semcomp.linear.folds import Fold, HeldOut, folds_of, held_rows
from semcomp.linear.layers import Floats, JointLayer, Matrices, reads_vectors
from semcomp.linear.members import column_members, plain_svm
from semcomp.linear.propagation import LabelPropagation
from semcomp.linear.prototypes import borne_out, prototype_layer
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens, row_lengths
from semcomp.structure.trees import Indices
from semcomp.tasks.classification.targets import Target
from semcomp.tasks.distillation.teacher import teacher_matrix
from semcomp.tasks.fitting import Baseline, FineTune, Fitted
from semcomp.tasks.head.columns import ColumnInputs, row_sentences
from semcomp.tasks.head.inputs import Embedded, LinearHeadConfig, can_learn
from semcomp.tasks.head.review import suspects
from semcomp.tasks.head.selection import Chosen, Selection
from semcomp.tasks.task import Outcomes
from semcomp.text.hashing.copies import copy_families

ENOUGH_DEV = 400
"""With fewer dev rows than this, choices are made by cross-validation over all the rows."""
ENOUGH_TO_JUDGE = 20
"""Fewer labelled rows than this cannot show whether fine-tuning helps, so by default it is not tried."""
FOLDS, QUICK_FOLDS = 5, 3
MOST_NGRAMS, MOST_WEIGHTS = 200_000, 4_000_000
"""Of each kind: the n-grams, and those times the outputs."""
_BATCH_TOKENS = 200_000

log = logging.getLogger(__name__)


def _taken(table: Embedded, mask: np.ndarray) -> Embedded:
    return table if mask.all() else Embedded(table.rows.filter(mask), table.vectors[mask])


def _has_target(target: Target, rows: pa.Table) -> np.ndarray:
    return np.asarray(rows[target.column].is_valid(), bool)


def _counts(target: Target, labelled: int, taught: int, named: Floats) -> dict[str, str | int]:
    counts: dict[str, str | int] = {"target": target.kind, "labelled_rows": labelled, "taught_rows": taught}
    return counts | {"named_labels": int(named.any(axis=0).sum())}


def from_names(target: Target, names: Embedded, table: Embedded) -> tuple[JointLayer, Fitted]:
    """For a table with too few labels to hold one out. With no `names` either, the layer has no weights."""
    known, layer = _has_target(target, table.rows), JointLayer({}, np.zeros(target.outputs, np.float32))
    named = target.read(names.rows)
    if len(named):
        log.info("Making a model from the labels' names.")
        targets = np.concatenate([named, target.read(table.rows.filter(known))])
        vectors = np.concatenate([names.vectors, table.vectors[known]])
        weight, bias = prototype_layer(vectors, targets, table.vectors[~known], target.objective)
        layer = JointLayer({"vectors": weight}, bias)
    elif known.any():
        raise UserError("The labelled rows all have one text; give examples of two or more.")
    return layer, Fitted({}, {}, _counts(target, int(known.sum()), 0, named) | {"fine_tuning_epochs": 0}, [])


def _with_names(target: Target, names: Embedded, table: Embedded) -> tuple[Embedded, int]:
    """The table, after so many of the names as its labelled rows bear out."""
    labelled = _taken(table, _has_target(target, table.rows))
    kept = borne_out(names.vectors, target.read(names.rows), labelled.vectors, target.read(labelled.rows))
    if not kept.any():
        log.info("The labels' names do not fit their rows, and go unused.")
        return table, 0
    rows, vectors = zip(_taken(names, kept), table, strict=True)
    return Embedded(pa.concat_tables(rows), np.concatenate(vectors)), int(kept.sum())


class TableFit:
    """The last `dev` rows of the `table` are dev. `ngrams` is fitted here, on the tokens of `for_ngrams`.

    So are the `columns` of a table that has several. The rows of the labels' `names` are in every training set, and
    are never held out. `run` leaves the `target` with any thresholds.
    """

    def __init__(
        self,
        config: LinearHeadConfig,
        target: Target,
        backbone: Backbone,
        table: Embedded,
        dev: int,
        reading: int | None,
        columns: ColumnInputs | None = None,
        names: Embedded | None = None,
    ) -> None:
        if "teacher" not in table.rows.schema.names:
            table = _taken(table, _has_target(target, table.rows))
        table, named = _with_names(target, names, table) if names and len(names.rows) else (table, 0)
        (rows, vectors), self.reading = table, reading
        self.config, self.target, self.backbone, self.rows = config, target, backbone, rows
        known = _has_target(target, rows)
        (self.named, self.labelled), self.unlabelled = np.split(np.flatnonzero(known), [named]), np.flatnonzero(~known)
        self.dev, self.train = np.arange(len(rows) - dev, len(rows)), self.labelled[: len(self.labelled) - dev]
        self.targets = np.zeros((len(rows), target.outputs), np.float32)
        self.targets[known] = target.read(rows.filter(known))
        if not np.ptp(self.targets[known], axis=0).any():
            raise UserError("The training rows all have one label or value; give examples of two or more.")
        self.families = self._families()
        batches, most = self._batches(rows), min(MOST_NGRAMS, MOST_WEIGHTS // target.outputs)
        self.ngrams = NGramFeatures.fit(batches, most)
        self.tf_idf, matrices = self.ngrams(*batches), {"vectors": vectors}
        if config.ngrams:
            matrices |= {"ngrams": self.tf_idf, "words": self.tf_idf[:, : len(self.ngrams.kinds["words"].keys)]}
        self.columns = columns.fitted(rows[named:], config.ngrams, most) if columns else None
        if not columns and config.ngrams and backbone.encoder.reads_documents:
            self.columns = ColumnInputs.of_documents(batches, reading, most)
        if self.columns:
            matrices |= self.columns(backbone, *row_sentences(rows))
        self.ensemble = LinearEnsemble(target.objective, matrices, self.targets, config.balance)

    def _families(self) -> Indices:
        """Copies, near copies and the rows of one group stay in one fold."""
        rows, numbers = self.rows.take(self.labelled), np.zeros(len(self.rows), np.intp)
        groups = rows["group"].to_numpy().view(np.uint64) if "group" in rows.schema.names else None
        classes = self.targets[self.labelled].argmax(axis=1) if self.target.kind == "class" else None
        numbers[self.labelled] = copy_families(rows["text"].to_pylist(), groups, classes)
        return numbers

    def _batches(self, rows: pa.Table) -> list[Sentences]:
        runs = cut_by_tokens(row_lengths(rows), _BATCH_TOKENS)
        return [for_ngrams(Sentences.from_rows(rows[run]), self.reading) for run in runs]

    def _folds(self, rows: Indices, count: int = FOLDS) -> list[Fold]:
        return folds_of(rows, self.families[rows], self.targets[rows], count)

    def _and_names(self, rows: Indices) -> Indices:
        return np.concatenate([self.named, rows])

    def _named(self, folds: list[Fold]) -> list[Fold]:
        return [Fold(self._and_names(train), held) for train, held in folds]

    def _decided(self, target: Target, held: HeldOut) -> Outcomes:
        """Has the target choose any thresholds on the held-out rows, and gives the outcomes of dev's."""
        target.choose_thresholds(held.scores, targets := self.targets[held.rows])
        order = np.argsort(held.rows)
        of_dev = order[np.isin(held.rows[order], self.dev)]
        return {name: values[of_dev] for name, values in target.held_out_outcomes(held.scores, targets).items()}

    def _baseline(self, held: HeldOut, scores: Callable[[pa.Table], Floats]) -> Baseline:
        """With thresholds of its own."""
        target = copy(self.target)
        return Baseline(self._decided(target, held), lambda rows: target.outcomes(scores(rows), target.read(rows)))

    def _tf_idf(self, folds: list[Fold]) -> Baseline:
        """The same n-grams under a linear SVM, from the labelled rows alone, and calibrated as the head is."""
        x, ensemble = self.tf_idf, self.ensemble
        scores = np.concatenate([plain_svm(x, ensemble.training_set(fold.train))(x[fold.held]) for fold in folds])
        stack, whole = ensemble.stack([scores], folds), plain_svm(x, ensemble.training_set(self.labelled))
        held = HeldOut(held_rows(folds), stack([scores]))
        return self._baseline(held, lambda rows: stack([whole(self.ngrams(*self._batches(rows)))]))

    def _quickly_held_out(self) -> HeldOut:
        """Every labelled row, where dev alone was held out for the choices."""
        ensemble, folds = self.ensemble, self._named(self._folds(self.labelled, QUICK_FOLDS))
        names: list[str] = [name for name in ("ngram_svm", "centroids") if name in ensemble.names]
        names += column_members(ensemble.matrices)
        scores = list(ensemble.held_out(names, folds).values())
        return HeldOut(held_rows(folds), ensemble.stack(scores, folds, names)(scores))

    def _teacher_matrices(self, rows: pa.Table) -> Matrices:
        matrices = {"vectors": teacher_matrix(rows), "ngrams": self.ngrams(*self._batches(rows))}
        if self.columns:
            names = [name for name in self.columns.names if not reads_vectors(name)]
            matrices |= self.columns.only(names)(self.backbone, *row_sentences(rows))
        return matrices

    def _taught(self, student: Selection, folds: list[Fold]) -> tuple[Selection, Chosen, Baseline, HeldOut]:
        """The student with a target for every row and what it chose; and the teacher, with its scores for `folds`."""
        log.info(f"The teacher is labelling {len(self.unlabelled):,} rows.")
        matrices = {name: matrix for name, matrix in self.ensemble.matrices.items() if not reads_vectors(name)}
        matrices["vectors"] = teacher_matrix(self.rows)
        teacher = LabelPropagation(replace(self.ensemble, matrices=matrices), folds)
        train = self._and_names(self.train)
        (targets, layer), (trial, _) = teacher.targets(self._and_names(self.labelled)), teacher.targets(train)
        trial[self.dev] = self.targets[self.dev]
        # Dev may have too few rows to go by, so a tenth of the teacher's join them. Those cannot judge fine-tuning.
        held = self.unlabelled[::10]
        fold = Fold(np.setdiff1d([*train, *self.unlabelled], held), np.concatenate([held, self.dev]))
        tunes = can_learn(self.backbone) and self.config.fine_tune is not False
        scores = HeldOut(held_rows(folds), teacher.held_out)
        baseline = self._baseline(scores, lambda rows: layer(self._teacher_matrices(rows)))
        return student.with_targets(targets), student.with_targets(trial).choose([fold], tunes), baseline, scores

    def run(self, fine_tune: FineTune) -> tuple[JointLayer, Fitted]:
        selection = Selection(self.backbone, self.target, self.rows, self.ensemble, fine_tune)
        by_dev = len(self.dev) >= ENOUGH_DEV and len(self.train) > 0
        folds = [Fold(self.train, self.dev)] if by_dev else self._folds(self.labelled)
        baselines = {"TF-IDF": self._tf_idf(folds)}
        if len(self.unlabelled):
            selection, chosen, baselines["teacher"], evidence = self._taught(selection, self._named(folds))
        else:
            how = f"on {len(self.dev):,} dev rows" if by_dev else f"by {len(folds)}-fold cross-validation"
            log.info(f"Fitting the head, and choosing {how}.")
            tunes = self.config.fine_tune if len(self.labelled) >= ENOUGH_TO_JUDGE else bool(self.config.fine_tune)
            chosen = selection.choose(self._named(folds), can_learn(self.backbone) and tunes)
            evidence = chosen.held_out
        dev = self._decided(self.target, chosen.held_out)
        places, scores = self._quickly_held_out() if by_dev else evidence
        wrong = suspects(self.target, self.rows.take(places), scores, self.targets[places])
        log.info(f"Training on all {len(self.rows) - len(self.named):,} rows.")
        counts = _counts(self.target, len(self.labelled), len(self.unlabelled), self.targets[self.named])
        return selection.refit(chosen), Fitted(dev, baselines, counts | chosen.record, wrong)
