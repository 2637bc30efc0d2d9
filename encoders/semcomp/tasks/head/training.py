"""One fit of the head to a table's rows, with its baselines and its doubts about their labels."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.serialization.overlap import hashes_of
from semcomp.structure.trees import Indices
from semcomp.tasks.distillation.teacher import teacher_matrix
from semcomp.tasks.errors import wrong_rows
from semcomp.tasks.fitting import Baseline, Fitted
from semcomp.tasks.head.config import LinearHeadConfig
from semcomp.tasks.head.ensemble import Ensemble, Features, Head, held_rows
from semcomp.tasks.head.fitting import Chosen, Student
from semcomp.tasks.head.members import plain_svm
from semcomp.tasks.head.ngram_features import NGramFeatures, for_ngrams
from semcomp.tasks.head.solver import Floats
from semcomp.tasks.head.stacking import Fold, HeldOut, folds_of
from semcomp.tasks.head.targets import Target
from semcomp.tasks.head.teaching import Teacher
from semcomp.tasks.head.tuning import can_learn, lengths_of
from semcomp.tasks.task import Outcomes

ENOUGH_DEV = 400
"""With fewer dev rows than this, choices are made by cross-validation over all the rows."""
FOLDS, QUICK_FOLDS = 5, 3
MOST_NGRAMS, MOST_WEIGHTS = 200_000, 4_000_000
"""Of each kind: the n-grams, and those times the outputs."""
MOST_SUSPECTS = 1000
_BATCH_TOKENS = 200_000

log = logging.getLogger(__name__)


class Training:
    """The last `dev` of the `rows` are dev. `vectors` are the backbone's, and `ngrams` is fitted here."""

    def __init__(
        self, config: LinearHeadConfig, target: Target, backbone: Backbone, rows: pa.Table, vectors: Floats, dev: int
    ) -> None:
        self.config, self.target, self.backbone, self.rows = config, target, backbone, rows
        known = rows[target.column].is_valid().to_numpy(zero_copy_only=False)
        self.labelled, self.unlabelled = np.flatnonzero(known), np.flatnonzero(~known)
        self.dev, self.train = np.arange(len(rows) - dev, len(rows)), self.labelled[: len(self.labelled) - dev]
        self.targets = np.zeros((len(rows), target.outputs), np.float32)
        self.targets[known] = target.read(rows.filter(known))
        if not len(self.train):
            raise UserError("No training row has a label; give some of them one.")
        if not np.ptp(self.targets[known], axis=0).any():
            raise UserError("The training rows all have one label or value; give examples of two or more.")
        self.hashes = hashes_of(rows["text"].to_pylist())
        batches, most = self._batches(rows), min(MOST_NGRAMS, MOST_WEIGHTS // target.outputs)
        self.ngrams = NGramFeatures.fit(batches, most)
        self.tf_idf, self.features = self.ngrams(*batches), {"vectors": vectors}
        if config.ngrams:
            self.features |= {"ngrams": self.tf_idf, "words": self.tf_idf[:, : len(self.ngrams.kinds["words"].keys)]}

    def _batches(self, rows: pa.Table) -> list[Sentences]:
        runs = cut_by_tokens(lengths_of(rows), _BATCH_TOKENS)
        return [for_ngrams(self.backbone, Sentences.from_rows(rows[run])) for run in runs]

    def _folds(self, rows: Indices, count: int = FOLDS) -> list[Fold]:
        return folds_of(rows, self.hashes[rows], self.targets[rows], count)

    def _of_dev(self, held: HeldOut) -> Outcomes:
        order = np.argsort(held.rows)
        return self.target.outcomes(held.scores[order[np.isin(held.rows[order], self.dev)]], self.targets[self.dev])

    def _baseline(self, held: HeldOut, scores: Callable[[pa.Table], Floats]) -> Baseline:
        return Baseline(self._of_dev(held), lambda rows: self.target.outcomes(scores(rows), self.target.read(rows)))

    def _tf_idf(self, ensemble: Ensemble, folds: list[Fold]) -> Baseline:
        """The same n-grams under a linear SVM, from the labelled rows alone, and calibrated as the head is."""
        x = self.tf_idf
        scores = np.concatenate([plain_svm(x, ensemble.lesson(fold.train))(x[fold.held]) for fold in folds])
        stack, whole = ensemble.stack([scores], folds), plain_svm(x, ensemble.lesson(self.labelled))
        held = HeldOut(held_rows(folds), stack([scores]))
        return self._baseline(held, lambda rows: stack([whole(self.ngrams(*self._batches(rows)))]))

    def _suspects(self, held: HeldOut) -> list[dict[str, Any]]:
        outcomes, texts = self.target.outcomes(held.scores, self.targets[held.rows]), self.rows["text"].take(held.rows)
        return wrong_rows(self.target.names, outcomes, texts.to_pylist(), MOST_SUSPECTS, self.target.suspect_loss)

    def _quickly_held_out(self, ensemble: Ensemble) -> HeldOut:
        """Every labelled row, where dev alone was held out for the choices."""
        folds, names = self._folds(self.labelled, QUICK_FOLDS), ["ngram_svm", "centroids"]
        scores = list(ensemble.held_out([name for name in names if name in ensemble.names], folds).values())
        return HeldOut(held_rows(folds), ensemble.stack(scores, folds)(scores))

    def _teacher_features(self, rows: pa.Table) -> Features:
        return {"vectors": teacher_matrix(rows), "ngrams": self.ngrams(*self._batches(rows))}

    def _taught(self, student: Student, folds: list[Fold]) -> tuple[Student, Chosen, Baseline, HeldOut]:
        """The student with a target for every row and what it chose; and the teacher, with its scores for `folds`."""
        log.info(f"The teacher is labelling {len(self.unlabelled):,} rows.")
        features = {**self.features, "vectors": teacher_matrix(self.rows)}
        teacher = Teacher(replace(student.ensemble, features=features), folds)
        (targets, head), (trial, _) = teacher.taught(self.labelled), teacher.taught(self.train)
        trial[self.dev] = self.targets[self.dev]
        # Dev may have too few rows to go by, so a tenth of the teacher's join them. Those cannot judge fine-tuning.
        held = self.unlabelled[::10]
        fold = Fold(np.setdiff1d([*self.train, *self.unlabelled], held), np.concatenate([held, self.dev]))
        tunes = can_learn(self.backbone) and self.config.fine_tune is not False
        scores = HeldOut(held_rows(folds), teacher.held_out)
        baseline = self._baseline(scores, lambda rows: head(self._teacher_features(rows)))
        return student.with_targets(targets), student.with_targets(trial).choose([fold], tunes), baseline, scores

    def run(self, seed: int) -> tuple[Head, Fitted]:
        ensemble = Ensemble(self.target, self.features, self.targets, self.config.balance, seed)
        student, by_dev = Student(self.backbone, self.rows, ensemble), len(self.dev) >= ENOUGH_DEV
        folds = [Fold(self.train, self.dev)] if by_dev else self._folds(self.labelled)
        baselines = {"TF-IDF": self._tf_idf(ensemble, folds)}
        if len(self.unlabelled):
            student, chosen, baselines["teacher"], evidence = self._taught(student, folds)
        else:
            how = f"on {len(self.dev):,} dev rows" if by_dev else f"by {len(folds)}-fold cross-validation"
            log.info(f"Fitting the head, and choosing {how}.")
            chosen = student.choose(folds, can_learn(self.backbone) and self.config.fine_tune)
            evidence = chosen.held_out
        suspects = self._suspects(self._quickly_held_out(ensemble) if by_dev else evidence)
        log.info(f"Training on all {len(self.rows):,} rows.")
        head = student.finish(chosen, np.arange(len(self.rows)))
        counts = {"target": self.target.kind, "labelled_rows": len(self.labelled), "taught_rows": len(self.unlabelled)}
        return head, Fitted(self._of_dev(chosen.held_out), baselines, counts | chosen.record, suspects)
