"""`table/classify` as a scikit-learn classifier."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from semcomp.errors import UserError, unknown
from semcomp.io.scratch import scratch_folder
from semcomp.sentences import cut_by_count
from semcomp.tasks.task import Prediction
from semcomp_platform.api.training import run
from semcomp_platform.data.frames import located
from semcomp_platform.estimators.inputs import as_table, like_fitted, note_columns, quietly, text_columns, texts_in
from semcomp_platform.estimators.pickling import ModelEstimator, packed
from semcomp_platform.estimators.targets import Targets
from semcomp_platform.runtime.storage_checks import shards_kept_in

_BATCH_ROWS = 1024
_ONE_AT_A_TIME = threading.Lock()
"""A run seeds the process's random numbers, which threads would share."""


def _listed(names: Any) -> list[str]:
    return [] if names is None else [str(names)] if isinstance(names, str | int) else list(map(str, names))


class TextClassifier(ClassifierMixin, ModelEstimator):
    """`X` is texts, or a table of them with categories and numbers. `y` is classes, or an indicator matrix.

    Every row gets an answer: one that the model cannot read its likeliest, and a blank one the labels' shares.

    preset, settings, workers, gpus_per_worker: as in `run`
    text, features:             a table's columns of each kind. By default all are read, and short strings that recur
                                are categories
    fine_tune, ngrams, balance: the task's settings of those names. By default the recipe's
    random_state:               `train.seed`

    Once it is fitted, `model_` is the model, and `text_` and `features_` are the columns that it reads.
    """

    # A pickle names the class, and this name lasts.
    __module__ = "semcomp_platform"

    def __init__(
        self,
        preset: str | None = None,
        *,
        text: str | Sequence[str] | None = None,
        features: str | Sequence[str] | None = None,
        fine_tune: bool | None = None,
        ngrams: bool | None = None,
        balance: bool | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = None,
        workers: int = 1,
        gpus_per_worker: int = 0,
    ) -> None:
        self.preset, self.text, self.features = preset, text, features
        self.fine_tune, self.ngrams, self.balance = fine_tune, ngrams, balance
        self.settings, self.random_state = settings, random_state
        self.workers, self.gpus_per_worker = workers, gpus_per_worker

    def _columns(self, table: pa.Table) -> tuple[list[str], list[str]]:
        """Of texts, and of features."""
        settings = self.settings or {}
        texts = _listed(settings.get("corpus.text", self.text))
        features = _listed(given := settings.get("corpus.features", self.features))
        for name in [*texts, *features]:
            if name not in table.column_names:
                raise unknown("column", name, table.column_names)
        if not texts:
            texts = text_columns(table.drop_columns(features))
            if given is None:
                splitting = [settings.get("corpus.group"), settings.get("corpus.time")]
                features = [name for name in table.column_names if name not in [*texts, *splitting]]
        return texts, features

    def _settings(self) -> dict[str, Any]:
        seed = self.random_state
        if seed is not None and not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        given = {"task.fine_tune": self.fine_tune, "task.ngrams": self.ngrams, "task.balance": self.balance}
        given["train.seed"] = seed
        plain = {key: np.asarray(value).item() for key, value in given.items() if value is not None}
        return plain | dict(self.settings or {})

    def fit(self, X: Any, y: Any) -> Self:
        """From every row. The copy of them that a run needs is gone when this returns or fails."""
        table, targets = as_table(X), Targets.of(y)
        if len(table) != len(targets.rows):
            raise UserError(f"X has {len(table):,} rows and y {len(targets.rows):,}; give a label for each row.")
        (texts, features), label, rows = self._columns(table), "label", table
        while label in (name.strip().casefold() for name in table.column_names):
            label += "_"
        for name in texts:
            rows = rows.set_column(rows.column_names.index(name), name, pa.array(texts_in(rows[name])))
        corpus = {"text": texts if len(texts) > 1 else texts[0], "features": features, "label": label, "split": None}
        corpus["target"] = "labels" if targets.several else "class"
        settings = self._settings() | {f"corpus.{key}": value for key, value in corpus.items()}
        options: dict[str, Any] = {"workers": self.workers, "gpus_per_worker": self.gpus_per_worker, "progress": False}
        with (
            _ONE_AT_A_TIME,
            quietly(),
            scratch_folder() as scratch,
            located(targets.added_to(rows, label), folder=scratch) as source,
            shards_kept_in(scratch / "shards"),
        ):
            options |= {"source": source, "preset": self.preset, "settings": settings, "no_test": True}
            self._keep(packed(run("table/classify", scratch / "run", **options)))
        note_columns(self, X, table)
        self.classes_, self.class_prior_, self.text_, self.features_ = targets.classes, targets.shares, texts, features
        self._names, self._indicator = targets.names, targets.rows.dtype if targets.several else None
        return self

    def _predictions(self, table: pa.Table) -> Iterator[tuple[int, Prediction]]:
        """After its row's place, that of each row which is not blank."""
        model = self.model_
        for part in cut_by_count(len(table), _BATCH_ROWS):
            rows = zip(*map(texts_in, table[part].columns), strict=True)
            if model.columns:
                tokens = [model.columns.tokenized(model.tokenizer, cells)[0] for cells in rows]
            else:
                tokens = [model.tokenizer(text)[0] for (text,) in rows]
            filled = {place: row for place, row in enumerate(tokens, part.start) if row}
            for place, row in filled.items():
                if problem := model.task.validate(row):
                    raise UserError(f"The row at index {place} {problem}.")
            yield from zip(filled, model.predict_tokens(list(filled.values()), abstain=False), strict=True)

    def _answers(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The probabilities and, among several labels, which are given. A label that the model lacks has none."""
        check_is_fitted(self)
        table = like_fitted(X, self.columns_, [*self.text_, *self.features_])
        probabilities = np.tile(self.class_prior_, (len(table), 1))
        given = probabilities >= 0.5
        for place, prediction in self._predictions(table):
            probabilities[place] = [prediction["probabilities"].get(name, 0) for name in self._names]
            if "labels" in prediction:
                given[place] = [name in prediction["labels"] for name in self._names]
        return probabilities, given

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """[rows, classes], in the order of `classes_`. Those of several labels are independent."""
        found = self._answers(X)[0]
        return found if self._indicator is not None else found / found.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """One of `classes_` for each row, or an indicator matrix."""
        probabilities, given = self._answers(X)
        return self.classes_[probabilities.argmax(axis=1)] if self._indicator is None else given.astype(self._indicator)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
