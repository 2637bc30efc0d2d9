"""The task of `table/classify`."""

import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
from safetensors.numpy import load_file, save

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.errors import UserError
from semcomp.features.ngrams import first_letters, for_ngrams, known_words
from semcomp.features.text_features import NGramFeatures
from semcomp.features.tfidf import KINDS, TfIdf
from semcomp.inference.constants import HEAD_SETTINGS, HEAD_WEIGHTS
from semcomp.inference.decisions import decided
from semcomp.io.files import read_json, write_json
from semcomp.io.shards import Split
from semcomp.linear.layers import Floats, JointLayer, Matrices, reads_vectors
from semcomp.metrics.selection import Direction
from semcomp.models.backbone import Backbone
from semcomp.registry import NEWEST_NORMALIZER
from semcomp.sentences import Sentences, cut_by_tokens, row_lengths
from semcomp.serialization.card import DATA, SUMMARY, Description, literal
from semcomp.tasks.active import ActiveLearner
from semcomp.tasks.classification.targets import Number, OneLabel, SeveralLabels, Target, stored_target, target_of
from semcomp.tasks.distillation.pieces import check_distillation, distill_pieces
from semcomp.tasks.distillation.teacher import TeacherEmbeddings
from semcomp.tasks.fitting import Fitted, FittingTask
from semcomp.tasks.head.columns import ColumnInputs, row_sentences
from semcomp.tasks.head.inputs import Embedded, LinearHeadConfig, can_learn, unit_vectors, vectors_of
from semcomp.tasks.head.names import NameRows
from semcomp.tasks.task import Metrics, Outcomes, Prediction
from semcomp.text.columns import Columns, RowTokens, listed
from semcomp.text.tokenizers.runs import RunTokenizer

if TYPE_CHECKING:
    from semcomp.inference.classifier.head import CompiledHead

UNLABELLED_ROWS, UNLABELLED_TOKENS = 20_000, 2_000_000
"""The most that a model from names alone is adapted to."""
_BATCH_TOKENS = 200_000

log = logging.getLogger(__name__)


def _as_stored(name: str, weight: Floats) -> np.ndarray:
    return weight if reads_vectors(name) else weight.astype(np.float16)


class LinearHead(FittingTask, ActiveLearner):
    """scores = W v / |v| + U x + b, where v is the encoder's vector and x the TF-IDF of word and character n-grams.

    The head is a weighted sum of four linear models, or of three if the backbone is fine-tuned. Held-out rows give the
    weights, which also calibrate it. The target is whichever the rows have: a `label`, `labels` or a `score`. Rows
    with none are labelled by the teacher, if there is one. Of several columns it reads the texts joined, and has more
    members for each column. The labels' names and descriptions are training rows too.
    """

    Config = LinearHeadConfig
    learner = "semcomp.training.learners.large_table:HeadLearner"
    columns = ("tokens", "label")
    gives_labels = takes_documents = reads_columns = True
    optional_resources = training_resources = ("teacher",)
    directions: ClassVar[Mapping[str, Direction]] = {"coverage": "max"}
    headlines = ("*accuracy", "*_f1", "r2")
    target: Target
    ngram_reading: int | None

    def __init__(self, config: LinearHeadConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.names = config, list(labels)
        self._aim(OneLabel(labels) if labels else Number())
        self.ngrams = NGramFeatures({})
        self.column_inputs: ColumnInputs | None = None
        self.name_rows = NameRows()
        self._compiled: tuple[JointLayer, CompiledHead] | None = None

    def _aim(self, target: Target) -> None:
        self.target, self.head = target, JointLayer({}, np.zeros(target.outputs, np.float32))
        if isinstance(target, SeveralLabels) and self.config.threshold is not None:
            target.threshold = self.config.threshold

    @classmethod
    def check(cls, config: Any, recipe: Mapping[str, Any]) -> None:
        check_distillation(config, recipe)

    @classmethod
    def resources(cls, config: Any) -> Sequence[str]:
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config: Any, resources: Resources) -> Sequence[DerivedColumn]:
        return [TeacherEmbeddings(resources["teacher"], whole=True)] if resources["teacher"] else []

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        if self.config.fine_tune and not can_learn(backbone):
            raise UserError("This encoder is frozen, so it cannot be fine-tuned; leave task.fine_tune out.")
        # In a list, it is no part of this module.
        self._attached = [backbone]
        # That of a stored head which names none.
        self.ngram_reading = 0 if backbone.encoder.reads_spelling else None

    def setup(self, context: Context) -> None:
        target, unlabelled = target_of(context.train, self.names, context.corpus.get("target"))
        if isinstance(target, Number) and self.config.threshold is not None:
            raise UserError("A number has no probability; leave task.threshold out, or set corpus.target=class.")
        self._aim(target)
        if self._attached[0].encoder.reads_spelling or isinstance(context.model.tokenizer, RunTokenizer):
            self.ngram_reading = NEWEST_NORMALIZER
        if columns := context.model.columns:
            self.column_inputs = ColumnInputs(columns, self.ngram_reading)
        self._read_names(context, unlabelled == len(context.train))
        if self.name_rows.stride:
            log.info("No training row has a label.")
        elif unlabelled and not context.resources["teacher"]:
            remedy = "with --preset taught, a transformer labels them"
            log.warning(f"{unlabelled:,} rows have no label and are not learned from; {remedy}.")
        elif not unlabelled and context.resources["teacher"] and not self.config.distill_pieces:
            log.warning("Every row has a label, so the teacher has nothing to teach; add rows that have none.")
        if self.config.distill_pieces:
            distill_pieces(context)

    def _read_names(self, context: Context, alone: bool) -> None:
        """`alone` if no training row has a label."""
        tokens = sum(int(row_lengths(rows).sum()) for rows in context.train.tables()) if alone else 0
        stride = math.ceil(max(len(context.train) / UNLABELLED_ROWS, tokens / UNLABELLED_TOKENS)) if alone else 0
        if not self.config.names and context.corpus.get("classes"):
            raise UserError("Under task.names=false nothing reads corpus.classes; leave one or the other out.")
        self.name_rows = NameRows.of(self.target, context, stride) if self.config.names else NameRows((), stride)
        if alone:
            self.name_rows.require_each(self.target)

    def _used(self, rows: pa.Table) -> pa.Table:
        if self.name_rows.stride and rows[self.target.column].null_count:
            return rows.take(np.arange(0, len(rows), self.name_rows.stride))
        return rows if "teacher" in rows.schema.names else self.target.labelled(rows)

    def tally(self, backbone: Backbone, rows: pa.Table) -> Embedded:
        return Embedded(rows := self._used(rows), vectors_of(backbone, rows))

    def fit(self, train: list[Embedded], dev: list[Embedded], seed: int) -> Fitted:
        from semcomp.tasks.head.table_fit import TableFit, from_names

        rows, vectors = zip(*train, *dev, strict=True)
        table, held = Embedded(pa.concat_tables(rows), np.concatenate(vectors)), sum(len(part.rows) for part in dev)
        backbone, named = self._attached[0], self.name_rows.table(table.rows.schema)
        names = Embedded(named, vectors_of(backbone, named))
        if not held and len(self.target.labelled(table.rows)["text"].unique()) < 2:
            layer, fitted = from_names(self.target, names, table)
            self.settle(layer, self.ngrams, self.column_inputs)
            return fitted
        fit = TableFit(self.config, self.target, backbone, table, held, self.ngram_reading, self.column_inputs, names)
        layer, fitted = fit.run(self.fine_tune)
        self.settle(layer, fit.ngrams, fit.columns)
        return fitted

    def settle(self, layer: JointLayer, ngrams: NGramFeatures, columns: ColumnInputs | None) -> None:
        """Take the layer as it will be stored, and those of the inputs that it reads."""
        weights = {name: _as_stored(name, weight).astype(np.float32) for name, weight in layer.weights.items()}
        self.column_inputs, self.name_rows = columns.only(weights) if columns else None, NameRows()
        self.head, self.ngrams = JointLayer(weights, layer.bias), ngrams if "ngrams" in weights else NGramFeatures({})

    @property
    def has_answers(self) -> bool:
        return bool(self.head.weights or self.head.bias.any() or self.names)

    def to_label(self, backbone: Backbone, rows: Split) -> list[dict[str, Any]]:
        from semcomp.tasks.head.review import next_to_label

        def read(some: pa.Table) -> tuple[Floats, Floats | None]:
            if not self.has_answers:
                return vectors_of(backbone, some), None
            return (matrices := self.matrices(backbone, some))["vectors"], self.head(matrices)

        return next_to_label(self.target, rows, self.config.to_label, read)

    def matrices(self, backbone: Backbone, rows: pa.Table) -> Matrices:
        """All that the head reads of shard rows, by the names of its weights. There may be any number of rows."""
        runs = cut_by_tokens(row_lengths(rows), _BATCH_TOKENS) if self.ngrams.kinds else ()
        batches = [for_ngrams(Sentences.from_rows(rows[run]), self.ngram_reading) for run in runs]
        matrices = {"vectors": vectors_of(backbone, rows)} | ({"ngrams": self.ngrams(*batches)} if batches else {})
        self._require_columns(Columns.in_shards(rows.schema))
        return {**matrices, **self.column_inputs(backbone, *row_sentences(rows))} if self.column_inputs else matrices

    def _require_columns(self, given: Columns | None) -> None:
        """Another table may name them otherwise. One that learned from a single text reads several joined."""
        learned = self.column_inputs.columns if self.column_inputs and self.column_inputs.columns.texts else None
        if not learned and given and given.features:
            raise UserError("This model learned from text alone; leave corpus.features out.")
        if learned and (not given or list(map(len, given)) != list(map(len, learned))):
            raise UserError(
                f"This model reads the columns {listed(learned.names)}; score it with no --on, on a table that has "
                "those, or name as many others in corpus.text and corpus.features."
            )

    def scores(self, backbone: Backbone, sentences: Sentences) -> Floats:
        ngrams = {"ngrams": self.ngrams(for_ngrams(sentences, self.ngram_reading))} if self.ngrams.kinds else {}
        columns = self.column_inputs(backbone, sentences) if self.column_inputs else {}
        return self.head({"vectors": unit_vectors(backbone, sentences), **ngrams, **columns})

    def validate(self, tokens: Sequence[str]) -> str | None:
        return self.column_inputs.fault(tokens.cells) if self.column_inputs and isinstance(tokens, RowTokens) else None

    def knows(self, words: Sequence[str]) -> list[bool]:
        known = self.ngrams.kinds.get("words")
        return known_words(known.keys, words, self.ngram_reading) if known else [False] * len(words)

    def trained_letters(self) -> str:
        return first_letters(self.ngrams.kinds["characters"].keys) if "characters" in self.ngrams.kinds else ""

    def compiled(self) -> "CompiledHead":
        if not (self._compiled and self._compiled[0] is self.head):
            from semcomp.inference.classifier.head import CompiledHead

            self._compiled = self.head, CompiledHead(*self._stored(), self.names, self.config.threshold)
        return self._compiled[1]

    def outcomes(self, backbone: Backbone, batch: pa.Table) -> Outcomes:
        targets = self.target.read(batch)
        return self.target.outcomes(self.head(self.matrices(backbone, batch)), targets)

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return self.target.metrics(outcomes, self.config.threshold)

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        results, threshold = self.target.predictions(self.scores(backbone, sentences), sentences), self.config.threshold
        return results if threshold is None else [decided(result, threshold) for result in results]

    def describe(self, about: Mapping[str, Any]) -> Description:
        if not (choices := about.get("choices")):
            return {}
        state = "fine-tuned" if choices["fine_tuning_epochs"] else "frozen"
        reads = f"the {state} vectors" + (f" and {self.ngrams.width:,} n-grams" if self.ngrams.kinds else "")
        data = f"It learned from {choices['labelled_rows']:,} labelled rows"
        data += f", and the names of {choices['named_labels']:,} labels." if choices.get("named_labels") else "."
        if "dev" in about.get("metrics", {}):
            data += " Dev's rows are among them, and were scored while they were held out."
        if choices["taught_rows"]:
            data += f" {choices['taught_rows']:,} more were model-labelled, by a head over {literal(about['teacher'])}."
        if self.config.distill_pieces:
            data += f" Its word pieces were distilled from {literal(about['teacher'])}, whose terms may bind it too."
        return {SUMMARY: f"A linear head reads {reads}.", DATA: data}

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its settings as JSON, and its arrays."""
        unknown = {kind: tf_idf.unknown for kind, tf_idf in self.ngrams.kinds.items()}
        settings = self.target.stored() | {"unknown_idf": unknown, "ngram_reading": self.ngram_reading}
        arrays: dict[str, Any] = {}
        if self.column_inputs:
            settings["columns"], arrays = self.column_inputs.stored()
        arrays |= {"bias": self.head.bias, **self.head.weights}
        for kind, tf_idf in self.ngrams.kinds.items():
            arrays |= {f"{kind}.keys": tf_idf.keys, f"{kind}.idf": tf_idf.idf}
        return settings, arrays

    def save(self, folder: Path) -> None:
        settings, arrays = self._stored()
        write_json(folder / HEAD_SETTINGS, settings | ({"names": self.name_rows} if any(self.name_rows) else {}))
        arrays |= {name: _as_stored(name, weight) for name, weight in self.head.weights.items()}
        (folder / HEAD_WEIGHTS).write_bytes(save({name: np.ascontiguousarray(arrays[name]) for name in arrays}))

    def restore(self, folder: Path) -> None:
        stored, arrays = read_json(folder / HEAD_SETTINGS), load_file(folder / HEAD_WEIGHTS)
        self._aim(stored_target(stored, self.names))
        self.ngram_reading = stored.get("ngram_reading", self.ngram_reading)
        self.name_rows, names = NameRows(*stored.get("names", ())), ["ngrams", "vectors"]
        if "columns" in stored:
            self.column_inputs = ColumnInputs.restored(stored["columns"], arrays, self.ngram_reading)
            names += self.column_inputs.names
        weights = {name: arrays[name].astype(np.float32) for name in names if name in arrays}
        self.head, unknown = JointLayer(weights, arrays["bias"]), stored["unknown_idf"]
        kinds = [kind for kind in KINDS if kind in unknown]
        self.ngrams = NGramFeatures({k: TfIdf(arrays[f"{k}.keys"], arrays[f"{k}.idf"], unknown[k]) for k in kinds})
