"""Fitting the linear head to a table that need not fit in memory.

The shards are shuffled into buckets. A sample settles the n-grams and whether to fine-tune. Workers store each bucket's
features, the members learn from those in the training loop, and held-out rows give them their weights.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack
from torch import nn

from semcomp.errors import UserError
from semcomp.features.text_features import NGramFeatures
from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.io.shards import Split
from semcomp.linear.ensemble import summed
from semcomp.linear.layers import JointLayer, Layer
from semcomp.linear.members import MEMBERS, SCALES, TrainingSet, column_members
from semcomp.metrics.error_analysis import wrong_rows
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences, cut_by_tokens, row_lengths
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp.tasks.distillation.teacher import teacher_matrix
from semcomp.tasks.fitting import Baseline
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.head.columns import ColumnInputs
from semcomp.tasks.head.fine_tuning import CentroidHead, training_rows, training_settings
from semcomp.tasks.head.inputs import can_learn, for_ngrams
from semcomp.tasks.head.linear_head import LinearHead
from semcomp.tasks.head.selection import LEAST_GAIN, MOST_EPOCHS, TUNED, TUNING_TOKENS
from semcomp.tasks.head.sharded import buckets
from semcomp.tasks.head.sharded.buckets import HELD, Bucket, Dealer, examples_of, used_rows
from semcomp.tasks.head.sharded.descent import DenseStart, Members, SparseStart, descent_settings
from semcomp.tasks.head.sharded.features import Layout, Targets, fastest, stored
from semcomp.tasks.head.sharded.sample import Sample, stack_of, teacher_head
from semcomp.tasks.head.sharded.steps import Judge, write_for_tuning, write_layer, write_whole
from semcomp.tasks.head.table_fit import ENOUGH_DEV, MOST_NGRAMS, MOST_SUSPECTS, MOST_WEIGHTS
from semcomp.tasks.task import Outcomes, joined
from semcomp.text.overlap import union
from semcomp.text.tokens import ONE_PASS
from semcomp.training.batches import Shuffled
from semcomp.training.checkpoints import Checkpoints
from semcomp.training.learners.held_out import SCRATCH, FittingLearner
from semcomp.training.learners.learner import Compute, Curves, Learned
from semcomp.training.session import Session

MEMORY_TOKENS, MEMORY_TARGETS = 10_000_000, 50_000_000
"""The most that one process holds by default: tokens, and rows times labels."""
SAMPLE_BUCKETS, STACK_BUCKETS, _SAMPLE_TARGETS = 10, 30, 20_000_000
"""Those that choose the n-grams; and those that weigh them and the members, with so many rows times labels at most."""
EXAMPLES, TEACHER_EXAMPLES = 20, 20_000
"""In the sample, of each label that has so many; and in all, if a teacher's head is to learn from them."""
_ROW_TOKENS = 40
"""Small work is told by its rows, so long ones count as rows of this length."""
_BATCH_TOKENS = 200_000
BASELINE = "TF-IDF"

log = logging.getLogger(__name__)


class HeadLearner(FittingLearner):
    def _fits_in_memory(self, head: LinearHead) -> bool:
        """A table with no dev rows has too few labels for anything else."""
        job, tokens, targets = self.job, 0, 0
        if not len(job.dev) or head.config.in_memory is not None:
            return not len(job.dev) or bool(head.config.in_memory)
        for rows in (used_rows(head.target, table) for table in (job.train + job.spare + job.dev).tables()):
            tokens, targets = tokens + int(row_lengths(rows).sum()), targets + len(rows) * head.target.outputs
            if tokens > MEMORY_TOKENS or targets > MEMORY_TARGETS:
                return False
        return True

    def learn(self, compute: Compute) -> Curves:
        model: Any = load_model(self.job.start)
        if self._fits_in_memory(model.task):
            self.fit(compute, model)
        else:
            try:
                self.job.finish(model, _LargeFit(self, compute, model).run())
            finally:
                _loaded.cache_clear()
            remove_folder(self.job.out / SCRATCH)
        yield from ()


@lru_cache(1)
def _loaded(folder: AnyPath) -> tuple[Any, Backbone]:
    """A worker loads a model once for all its buckets. The folder is named for all that went into it."""
    return (model := load_model(folder)), fastest(model.backbone)


def _write_features(folder: AnyPath, targets: Targets, part: tuple[Bucket, AnyPath]) -> int:
    rows, path = part[0].read(), part[1]
    if len(rows) and not path.exists():
        model, backbone = _loaded(folder)
        write_whole(stored(model.task.matrices(backbone, rows), targets(rows), rows[HELD]), path)
    return len(rows)


def _outcomes(folder: AnyPath, rows: Split, shares: int, share: int) -> Outcomes:
    return joined([_loaded(folder)[0].outcomes(table) for table in rows.share(share, shares)])


class _LargeFit:
    """A job that is done again keeps the files that were finished, and each training goes on from its checkpoint."""

    def __init__(self, learner: HeadLearner, compute: Compute, model: Any) -> None:
        job = self.job = learner.job
        self.learner, self.compute, self.model = learner, compute, model
        self.head: LinearHead = model.task
        self.target, self.shards = self.head.target, job.train + job.spare + job.dev
        self.measures = compute.map(
            partial(buckets.measure, self.target), self.shards.files, "Measuring", len(self.shards)
        )
        self.rows, self.labelled, self.tokens = (sum(one[part] for one in self.measures) for part in range(3))  # type: ignore[misc]
        start, settings = read_config(job.start)[1]["checksums"], job.config.model_dump(mode="json")
        self.folder = job.out / SCRATCH / fingerprint([start, settings, [one.digest for one in self.measures]])

    def _map(self, work: Callable[[Any], Any], parts: Sequence[Any], title: str) -> list[Any]:
        return self.compute.map(work, parts, title, max(self.rows, self.tokens // _ROW_TOKENS))

    def _train(self, name: str, task: Any, rows: Split, settings: Mapping[str, Any], into: nn.Module) -> None:
        session = Session(self.job.start, self.folder / name, self.learner.config_with(settings), rows, task=task)
        session.out.mkdir(parents=True, exist_ok=True)
        checkpoints = Checkpoints(session.out / "checkpoints")
        if step := checkpoints.last_step():
            log.info(f"The {name} goes on from step {step:,} of {session.total_steps:,}.")
        for _ in self.compute.train(session) if step < session.total_steps else ():
            pass
        checkpoints.restore(into)

    def _shuffle(self) -> tuple[list[Bucket], Sample]:
        job, target, taught = self.job, self.target, self.labelled < self.rows
        hands, found = buckets.plan(self.shards.files, self.measures, len(job.dev.files), self.folder / "dealt")
        counts = sum(one.labels for one in self.measures[: -len(job.dev.files)])
        wanted = max(EXAMPLES, TEACHER_EXAMPLES // target.outputs if taught else 0)
        few_dev = len(job.dev) * min(1, SAMPLE_BUCKETS / len(found)) < ENOUGH_DEV
        self._map(Dealer(target, job.config.seed, wanted / np.maximum(counts, 1), few_dev), hands, "Shuffling")
        examples, rows = examples_of(hands), pa.concat_tables(bucket.read() for bucket in found[:SAMPLE_BUCKETS])
        targets = Targets(target)
        if not np.ptp(targets(pa.concat_tables([examples, target.labelled(rows)[:10_000]])).targets, axis=0).any():
            raise UserError("The training rows all have one label or value; give examples of two or more.")
        if taught:
            log.info(f"The teacher is labelling {self.rows - self.labelled:,} rows.")
            targets = Targets(target, teacher_head(target, examples, self.head.config.balance))
        return found, Sample(rows, examples, targets)

    def _fine_tune(self, found: Sequence[Bucket], sample: Sample) -> dict[str, Any]:
        """On as many buckets as the budget allows. The model takes the new weights if they are to be kept."""
        config, frozen = self.head.config, self.model.backbone
        if config.fine_tune is False or not can_learn(frozen):
            return {"fine_tuning_epochs": 0}
        # A step reads excerpts of a long document.
        each = min(self.tokens, self.rows * ONE_PASS) / len(found)
        some = found[: max(1, int(config.tuning_tokens / each))]
        files = [self.folder / "tuning rows" / f"{index}.arrow" for index in range(len(some) + 1)]
        counts = self._map(partial(write_for_tuning, sample.targets), [*zip(some, files, strict=False)], "Sampling")
        if len(some) < len(found):
            counts.append(write_whole(training_rows(sample.examples, sample.targets(sample.examples)), files[-1]))
        rows = Split([file for file, count in zip(files, counts, strict=False) if count], list(filter(None, counts)))
        epochs, vectors = int(np.clip(TUNING_TOKENS // (each * len(some)), 1, MOST_EPOCHS)), sample.vectors(frozen)
        log.info(f"Fine-tuning on {len(rows):,} rows; epochs: {epochs}.")
        task: GradientTask = CentroidHead(self.target, vectors, sample.targets(sample.train).targets)
        tuned, settings = (
            deepcopy(frozen, {id(frozen.parser): frozen.parser}),
            training_settings(frozen, len(rows), epochs),
        )
        self._train("fine-tuning", task, rows, settings, nn.ModuleDict({"backbone": tuned, "task": deepcopy(task)}))
        record: dict[str, Any] = {"fine_tuning_epochs": epochs, "fine_tuning_rows": len(rows)}
        if not (config.fine_tune or sample.targets.teacher):
            before, after = sample.held_out_loss(frozen, vectors), sample.held_out_loss(tuned, sample.vectors(tuned))
            record["held_out_loss"], kept = {"frozen": before, TUNED: after}, after < (1 - LEAST_GAIN) * before
            verdict = "kept" if kept else "left"
            log.info(f"The vectors' held-out loss is {before:.4f} frozen and {after:.4f} tuned, so that is {verdict}.")
            if not kept:
                return record | {"fine_tuning_epochs": 0, "fine_tuning_rows": 0}
        frozen.load_state_dict(tuned.state_dict())
        return record

    def _first(self, files: Split) -> Split:
        count = min(
            STACK_BUCKETS, 1 + int(np.searchsorted(np.cumsum(files.rows), _SAMPLE_TARGETS / self.target.outputs))
        )
        return Split(files.files[:count], files.rows[:count])

    def _starts(self, sample: Sample, files: Split) -> tuple[Layout, dict[str, SparseStart | DenseStart]]:
        """The members of a head in memory, with one in place of the two over each matrix of vectors."""
        matrices, train = self.head.matrices(fastest(self.model.backbone), sample.train), sample.targets(sample.train)
        layout = Layout({name: matrix.shape[1] for name, matrix in matrices.items()}, self.target.outputs)
        bias, starts = train.objective.hardened(train.targets).mean(axis=0), dict[str, SparseStart | DenseStart]()
        members = {name: MEMBERS[name] for name in ("ngram_svm", "nb_svm", "centroids")} | column_members(matrices)
        for name, (reads, fit) in members.items():
            width = len(self.head.ngrams.kinds["words"].keys) if reads == "words" else layout.widths[reads]
            if isinstance(matrix := matrices[reads := "ngrams" if reads == "words" else reads], np.ndarray):
                starts[name] = DenseStart.fit(reads, matrix, train)
            elif fit not in SCALES:
                starts[name] = SparseStart(reads, np.ones(width, np.float32), bias)
            elif self.head.config.ngrams:
                starts[name] = SparseStart(reads, SCALES[fit](*self._gathered(layout, reads, width, files)), bias)
        return layout, starts

    def _gathered(self, layout: Layout, name: str, width: int, files: Split) -> tuple[csr_array, TrainingSet]:
        """The first columns of a matrix, for the rows of the first files that are not held out."""
        one, parts, targets = layout._replace(widths={name: layout.widths[name]}), [], []
        for features in (one.read(rows.filter(~rows[HELD].to_numpy())) for rows in self._first(files).tables()):
            parts.append(csr_array(features.matrices[name])[:, :width])
            targets.append(features.targets)
        x = vstack(parts, "csr")
        return x, TrainingSet(self.target.objective, np.arange(x.shape[0]), np.concatenate(targets))

    def _stacked(self, members: Members, files: Split, sample: Sample) -> tuple[list[JointLayer], dict[str, Any]]:
        """The head and its baseline as they were held out, and then the same from every row."""
        trial, kept, parts, config = members.layers(False), members.layers(True), [], self.head.config
        for features in (members.layout.read(rows.filter(rows[HELD])) for rows in self._first(files).tables()):
            parts.append([features.targets, *(layer(features.matrices[reads]) for reads, layer in trial.values())])
        held, *found = map(np.concatenate, zip(*parts, strict=True))
        scores, train = dict(zip(trial, found, strict=True)), sample.targets(sample.train).targets
        groups = [name for name in trial if config.ngrams or trial[name][0] != "ngrams"], ["ngram_svm"]
        stacks = [stack_of(self.target, {n: scores[n] for n in names}, held, train, config.balance) for names in groups]
        self.target.choose_thresholds(stacks[0]([scores[name] for name in groups[0]]), held)
        layers = [
            summed([of[name] for name in names], stack)
            for of in (trial, kept)
            for names, stack in zip(groups, stacks, strict=True)
        ]
        weights = dict(zip(groups[0], stacks[0].weights.tolist(), strict=True))
        return layers, {"held_out_rows": len(held), "folds": 1, "weights": weights}

    def _batches(self, rows: pa.Table) -> Iterator[Sentences]:
        runs = cut_by_tokens(row_lengths(rows), _BATCH_TOKENS)
        return (for_ngrams(Sentences.from_rows(rows[run]), self.head.ngram_reading) for run in runs)

    def _fit_inputs(self, rows: pa.Table) -> None:
        head, most = self.head, min(MOST_NGRAMS, MOST_WEIGHTS // self.target.outputs)
        head.ngrams = NGramFeatures.fit(batches := list(self._batches(rows)), most)
        if head.column_inputs:
            head.column_inputs = head.column_inputs.fitted(rows, head.config.ngrams, most)
        elif head.config.ngrams:
            head.column_inputs = ColumnInputs.of_documents(batches, head.ngram_reading, most)

    def _baselines(self, plain: JointLayer, dev: Outcomes, targets: Targets) -> dict[str, Baseline]:
        target, ngrams, layer = self.target, self.head.ngrams, Layer(plain.weights["ngrams"], plain.bias)

        def tf_idf(rows: pa.Table) -> Outcomes:
            return target.outcomes(
                np.concatenate([layer(ngrams(one)) for one in self._batches(rows)]), target.read(rows)
            )

        if not (teacher := targets.teacher):
            return {BASELINE: Baseline(dev, tf_idf)}

        def taught(rows: pa.Table) -> Outcomes:
            return target.outcomes(teacher(teacher_matrix(rows)), target.read(rows))

        of_teacher = Baseline(joined(list(map(taught, self.job.dev.tables()))), taught)
        return {BASELINE: Baseline(dev, tf_idf), "teacher": of_teacher}

    def _score(self, rows: Split) -> Outcomes:
        shares = min(len(rows), 2 * len(rows.files))
        return joined(self._map(partial(_outcomes, self.folder / "model", rows, shares), range(shares), "Scoring"))

    def run(self) -> Learned:
        head, model, target = self.head, self.model, self.target
        log.info(f"Learning from {self.rows:,} rows of {self.tokens:,} tokens, a part at a time.")
        found, sample = self._shuffle()
        choices = {"target": target.kind, "labelled_rows": self.labelled, "taught_rows": self.rows - self.labelled}
        choices |= {"in_memory": False, "tokens": self.tokens} | self._fine_tune(found, sample)

        self._fit_inputs(
            pa.concat_tables([sample.rows, sample.examples]) if len(found) > SAMPLE_BUCKETS else sample.rows
        )
        model.save((folder := self.folder / ("tuned" if choices["fine_tuning_epochs"] else "frozen")) / "model")
        parts = [(bucket, folder / f"{index}.arrow") for index, bucket in enumerate(found)]
        counts = self._map(partial(_write_features, folder / "model", sample.targets), parts, "Encoding")
        parts = [part for part, count in zip(parts, counts, strict=True) if count]
        files = Shuffled([file for _, file in parts], list(filter(None, counts)))

        layout, starts = self._starts(sample, files)
        members = (build := partial(Members, target, layout, starts))()
        into = nn.ModuleDict({"backbone": deepcopy(model.backbone, {id(model.parser): model.parser}), "task": members})
        self._train("head", build, files, descent_settings(target, self.rows, self.tokens), into)
        (*trial, kept, plain), record = self._stacked(members, files, sample)

        layers = {name: folder / f"{name}.safetensors" for name in ("head", BASELINE)}
        for layer, path in zip(trial, layers.values(), strict=True):
            write_layer(layer, path)
        judge = Judge(sample.targets, layout, layers, most=20 + 3 * MOST_SUSPECTS // len(parts))
        places, outcomes, doubtful = zip(*self._map(judge, parts, "Scoring dev"), strict=True)
        order = np.argsort(np.concatenate(places))
        dev = {name: {k: v[order] for k, v in joined([one[name] for one in outcomes]).items()} for name in layers}
        rows, scores, targets = zip(*doubtful, strict=True)
        worst, texts = target.outcomes(np.concatenate(scores), np.concatenate(targets)), pa.concat_tables(rows)["text"]
        wrong = wrong_rows(target.names, worst, texts.to_pylist(), MOST_SUSPECTS, target.suspect_loss) if texts else []

        baselines = self._baselines(plain, dev[BASELINE], sample.targets)
        head.settle(kept, head.ngrams, head.column_inputs)
        model.save(self.folder / "model")
        if model.seen is not None:
            model.seen = union(model.seen, *(one.seen for one in self.measures))
        return Learned({"steps": 0, "epochs": 1}, dev["head"], baselines, choices | record, wrong, score=self._score)
