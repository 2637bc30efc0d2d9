"""The task of `table/classify`."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors.numpy import load_file, save

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.errors import UserError
from semcomp.io.files import read_json, write_json
from semcomp.lexical.tfidf import KINDS, TfIdf
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences
from semcomp.serialization.card import DATA, SUMMARY, Description, literal
from semcomp.tasks.decisions import decided
from semcomp.tasks.distillation.teacher import TeacherEmbeddings
from semcomp.tasks.fitting import Fitted, FittingTask
from semcomp.tasks.head.config import LinearHeadConfig
from semcomp.tasks.head.ensemble import Head
from semcomp.tasks.head.ngram_features import NGramFeatures, for_ngrams
from semcomp.tasks.head.solver import Floats
from semcomp.tasks.head.targets import TARGETS, Number, OneLabel, SeveralLabels, Target
from semcomp.tasks.head.training import Training
from semcomp.tasks.head.tuning import can_learn, lengths_of, unit_vectors, vectors_of
from semcomp.tasks.selection import Direction
from semcomp.tasks.task import Metrics, Outcomes, Prediction

SETTINGS, WEIGHTS = "head.json", "head.safetensors"
MAX_TOKENS, MAX_TARGETS = 20_000_000, 50_000_000
"""Of the rows that it learns from: their tokens, and their number times the labels. All are held on one machine."""

log = logging.getLogger(__name__)


class Embedded(NamedTuple):
    rows: pa.Table
    vectors: Floats


class LinearHead(FittingTask):
    """scores = W v / |v| + U x + b, where v is the encoder's vector and x the TF-IDF of word and character n-grams.

    The head is a weighted sum of four linear models, or of three if the backbone is fine-tuned. Held-out rows give the
    weights, which also calibrate it. The target is whichever the rows have: a `label`, `labels` or a `score`. Rows
    with none are labelled by the teacher, if there is one.
    """

    Config = LinearHeadConfig
    columns = ("tokens", "label")
    gives_labels = True
    optional_resources = training_resources = ("teacher",)
    directions: ClassVar[Mapping[str, Direction]] = {"coverage": "max"}
    headlines = ("*accuracy", "*_f1", "r2")
    target: Target

    def __init__(self, config: LinearHeadConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.names = config, list(labels)
        self._aim(OneLabel if labels else Number)
        self.ngrams = NGramFeatures({})

    def _aim(self, kind: type[Target], **settings: Any) -> None:
        self.target = kind(self.names, **settings)
        self.head = Head({}, np.zeros(self.target.outputs, np.float32))
        if isinstance(self.target, SeveralLabels) and self.config.threshold is not None:
            self.target.threshold = self.config.threshold

    @classmethod
    def resources(cls, config: Any) -> Sequence[str]:
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config: Any, resources: Resources) -> Sequence[DerivedColumn]:
        return [TeacherEmbeddings(resources["teacher"])] if resources["teacher"] else []

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        if self.config.fine_tune and not can_learn(backbone):
            raise UserError("This encoder is frozen, so it cannot be fine-tuned; leave task.fine_tune out.")
        # In a list, it is no part of this module.
        self._attached = [backbone]

    def setup(self, context: Context) -> None:
        rows = pa.concat_tables(context.train.tables())
        having = (own for own in TARGETS.values() if own.column in rows.schema.names)
        if not (kind := next((own for own in having if rows[own.column].null_count < len(rows)), None)):
            raise UserError("No training row has a label; give some of them one.")
        if kind is Number:
            if self.config.threshold is not None:
                raise UserError("A number has no probability; leave task.threshold out, or set corpus.target=class.")
            values = rows["score"].drop_null().to_numpy()
            self._aim(Number, mean=float(values.mean()), deviation=float(values.std()) or 1.0)
        else:
            self._aim(kind)
        bare = rows[kind.column].null_count
        if bare and not context.resources["teacher"]:
            log.warning(f"{bare:,} rows have no label and go unused; with --preset taught, a transformer labels them.")
        elif not bare and context.resources["teacher"]:
            log.warning("Every row has a label, so the teacher has nothing to teach; add rows that have none.")
        tokens = int(lengths_of(used := self._used(rows)).sum())
        if tokens > MAX_TOKENS or len(used) * self.target.outputs > MAX_TARGETS:
            raise UserError(
                f"There are {len(used):,} rows of {tokens:,} tokens, and this task takes {MAX_TOKENS:,} tokens and "
                f"{MAX_TARGETS:,} rows times labels; give a sample, or run table/average with start_from."
            )

    def _used(self, rows: pa.Table) -> pa.Table:
        return rows if "teacher" in rows.schema.names else rows.filter(pc.field(self.target.column).is_valid())

    def tally(self, backbone: Backbone, rows: pa.Table) -> Embedded:
        return Embedded(rows := self._used(rows), vectors_of(backbone, rows))

    def fit(self, train: list[Embedded], dev: list[Embedded], seed: int) -> Fitted:
        rows, vectors = zip(*train, *dev, strict=True)
        every, held = (pa.concat_tables(rows), np.concatenate(vectors)), sum(len(own.rows) for own in dev)
        training = Training(self.config, self.target, self._attached[0], *every, held)
        head, fitted = training.run(seed)
        if "ngrams" in head.weights:
            head = head._replace(weights={**head.weights, "ngrams": _rounded(head.weights["ngrams"])})
        self.head, self.ngrams = head, training.ngrams if "ngrams" in head.weights else NGramFeatures({})
        return fitted

    def scores(self, backbone: Backbone, sentences: Sentences) -> Floats:
        ngrams = {"ngrams": self.ngrams(for_ngrams(backbone, sentences))} if self.ngrams.kinds else {}
        return self.head({"vectors": unit_vectors(backbone, sentences), **ngrams})

    def outcomes(self, backbone: Backbone, batch: pa.Table) -> Outcomes:
        targets = self.target.read(batch)
        return self.target.outcomes(self.scores(backbone, Sentences.from_rows(batch)), targets)

    def metrics(self, outcomes: Outcomes) -> Metrics:
        return self.target.metrics(outcomes, self.config.threshold)

    def predict(self, backbone: Backbone, sentences: Sentences) -> list[Prediction]:
        results = self.target.predictions(self.scores(backbone, sentences))
        if self.config.threshold is not None:
            results = [decided(result, self.config.threshold) for result in results]
        return [result | {"tokens": sentences[index]} for index, result in enumerate(results)]

    def describe(self, about: Mapping[str, Any]) -> Description:
        if not (choices := about.get("choices")):
            return {}
        state = "fine-tuned" if choices["fine_tuning_epochs"] else "frozen"
        reads = f"the {state} vectors" + (f" and {self.ngrams.width:,} n-grams" if self.ngrams.kinds else "")
        data = f"It learned from {choices['labelled_rows']:,} labelled rows. Dev's are among them, and dev was scored "
        data += "while they were held out."
        if choices["taught_rows"]:
            data += f" {choices['taught_rows']:,} more were model-labelled, by a head over {literal(about['teacher'])}."
        return {SUMMARY: f"A linear head reads {reads}.", DATA: data}

    def save(self, folder: Path) -> None:
        unknown = {kind: own.unknown for kind, own in self.ngrams.kinds.items()}
        settings = {"target": self.target.kind, "settings": self.target.settings(), "unknown_idf": unknown}
        write_json(folder / SETTINGS, settings)
        arrays: dict[str, Any] = {"bias": self.head.bias}
        arrays |= {name: own.astype(np.float16) if name == "ngrams" else own for name, own in self.head.weights.items()}
        for kind, own in self.ngrams.kinds.items():
            arrays |= {f"{kind}.keys": own.keys, f"{kind}.idf": own.idf}
        (folder / WEIGHTS).write_bytes(save({name: np.ascontiguousarray(own) for name, own in arrays.items()}))

    def restore(self, folder: Path) -> None:
        stored, arrays = read_json(folder / SETTINGS), load_file(folder / WEIGHTS)
        self._aim(TARGETS[stored["target"]], **stored["settings"])
        weights = {name: arrays[name].astype(np.float32) for name in sorted(arrays.keys() & {"ngrams", "vectors"})}
        self.head, unknown = Head(weights, arrays["bias"]), stored["unknown_idf"]
        self.ngrams = NGramFeatures(
            {
                kind: TfIdf(arrays[f"{kind}.keys"], arrays[f"{kind}.idf"], unknown[kind])
                for kind in KINDS
                if kind in unknown
            }
        )


def _rounded(weights: Floats) -> Floats:
    """As they are stored."""
    return weights.astype(np.float16).astype(np.float32)
