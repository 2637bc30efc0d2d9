"""Fitting the linear head to a table that need not fit in memory.

The shards are shuffled into buckets. A sample settles the n-grams and whether to fine-tune. Workers store each bucket's
features, the members learn from those in the training loop, and held-out rows give them their weights.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import lru_cache, partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
from torch import nn

from semcomp.errors import UserError
from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath, remove_folder
from semcomp.io.shards import Split
from semcomp.models.backbone import Backbone
from semcomp.sentences import row_lengths
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.head.fine_tuning import CentroidHead, training_rows, training_settings
from semcomp.tasks.head.inputs import can_learn
from semcomp.tasks.head.linear_head import LinearHead
from semcomp.tasks.head.review import MOST_SUSPECTS, suspects
from semcomp.tasks.head.selection import LEAST_GAIN, MOST_EPOCHS, TUNED, TUNING_TOKENS
from semcomp.tasks.head.sharded.buckets import HELD, Bucket, Dealer, Measure, examples_of, measure, plan, used_rows
from semcomp.tasks.head.sharded.descent import Members, descent_settings
from semcomp.tasks.head.sharded.ensemble import (
    Stacked,
    fit_inputs,
    stacked_members,
    starts_of,
    teacher_baseline,
    tf_idf_baseline,
)
from semcomp.tasks.head.sharded.features import Layout, Targets, fastest, stored
from semcomp.tasks.head.sharded.sample import Sample, teacher_head
from semcomp.tasks.head.sharded.steps import Judge, write_for_tuning, write_layer, write_whole
from semcomp.tasks.head.table_fit import ENOUGH_DEV
from semcomp.tasks.task import Outcomes, joined
from semcomp.text.hashing.overlap import union
from semcomp.text.tokens import ONE_PASS
from semcomp.training.batches import Shuffled
from semcomp.training.checkpoints import Checkpoints
from semcomp.training.learners.held_out import SCRATCH, FittingLearner
from semcomp.training.learners.learner import Compute, Curves, Learned
from semcomp.training.session import Session

MEMORY_TOKENS, MEMORY_TARGETS = 10_000_000, 50_000_000
"""The most that one process holds by default: tokens, and rows times labels."""
SAMPLE_BUCKETS = 10
EXAMPLES, TEACHER_EXAMPLES = 20, 20_000
"""In the sample, of each label that has so many; and in all, if a teacher's head is to learn from them."""
_ROW_TOKENS = 40
"""Small work is told by its rows, so long ones count as rows of this length."""

log = logging.getLogger(__name__)


class HeadLearner(FittingLearner):
    def _fits_in_memory(self, head: LinearHead) -> bool:
        """A table with no dev rows, or no labelled training rows, has too few labels for anything else."""
        job, tokens, targets = self.job, 0, 0
        if not len(job.dev) or head.name_rows.stride:
            return True
        if head.config.in_memory is not None:
            return head.config.in_memory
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
        self.measures: list[Measure] = compute.map(
            partial(measure, self.target), self.shards.files, "Measuring", len(self.shards)
        )
        self.rows, self.tokens = sum(one.rows for one in self.measures), sum(one.tokens for one in self.measures)
        self.labelled = sum(one.labelled for one in self.measures)
        start, settings = read_config(job.start)[1]["checksums"], job.config.model_dump(mode="json")
        self.folder = job.out / SCRATCH / fingerprint([start, settings, [one.digest for one in self.measures]])

    def _map(self, work: Callable[[Any], Any], parts: Sequence[Any], title: str) -> list[Any]:
        return self.compute.map(work, parts, title, max(self.rows, self.tokens // _ROW_TOKENS))

    def _train(
        self, name: str, folder: AnyPath, task: Any, rows: Split, settings: Mapping[str, Any], into: GradientTask
    ) -> Backbone:
        """The trained backbone. The task's weights go `into` one of its kind."""
        session = Session(self.job.start, folder / name, self.learner.config_with(settings), rows, task=task)
        session.out.mkdir(parents=True, exist_ok=True)
        checkpoints = Checkpoints(session.out / "checkpoints")
        if step := checkpoints.last_step():
            log.info(f"The {name} goes on from step {step:,} of {session.total_steps:,}.")
        if step < session.total_steps:
            for _ in self.compute.train(session):
                pass
        backbone: Backbone = deepcopy(self.model.backbone, {id(self.model.parser): self.model.parser})
        checkpoints.restore(nn.ModuleDict({"backbone": backbone, "task": into}))
        return backbone

    def _shuffle(self) -> tuple[list[Bucket], Sample]:
        job, target, taught = self.job, self.target, self.labelled < self.rows
        hands, found = plan(self.shards.files, self.measures, len(job.dev.files), self.folder / "dealt")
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
        rows = Split(list(compress(files, counts)), list(filter(None, counts)))
        epochs, vectors = int(np.clip(TUNING_TOKENS // (each * len(some)), 1, MOST_EPOCHS)), sample.vectors(frozen)
        log.info(f"Fine-tuning on {len(rows):,} rows; epochs: {epochs}.")
        task = CentroidHead(self.target, vectors, sample.targets(sample.train).targets)
        settings = training_settings(frozen, len(rows), epochs)
        tuned = self._train("fine-tuning", self.folder, task, rows, settings, deepcopy(task))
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

    def _encode(self, found: Sequence[Bucket], sample: Sample, folder: AnyPath) -> tuple[list[Bucket], Split]:
        """The buckets that have rows, and a file of features for each."""
        rows = pa.concat_tables([sample.rows, sample.examples]) if len(found) > SAMPLE_BUCKETS else sample.rows
        fit_inputs(self.head, self.model.backbone, rows)
        self.model.save(folder / "start")
        parts = [(bucket, folder / f"{index}.arrow") for index, bucket in enumerate(found)]
        counts = self._map(partial(_write_features, folder / "start", sample.targets), parts, "Encoding")
        parts = list(compress(parts, counts))
        return [bucket for bucket, _ in parts], Shuffled([file for _, file in parts], list(filter(None, counts)))

    def _judge(
        self, sums: Sequence[Stacked], layout: Layout, parts: Sequence[tuple[Bucket, AnyPath]]
    ) -> tuple[list[Outcomes], list[dict[str, Any]]]:
        """Each sum's outcomes for dev, and the first one's suspects. Those are spread evenly over the buckets."""
        layers = [(one.target, self.folder / f"{index}.safetensors") for index, one in enumerate(sums)]
        for one, (_, path) in zip(sums, layers, strict=True):
            write_layer(one.trial, path)
        judge = Judge(layout, layers, most=20 + 3 * MOST_SUSPECTS // len(parts))
        places, outcomes, doubtful = zip(*self._map(judge, parts, "Scoring dev"), strict=True)
        order, (rows, scores, targets) = np.argsort(np.concatenate(places)), zip(*doubtful, strict=True)
        dev = [{key: found[order] for key, found in joined(list(some)).items()} for some in zip(*outcomes, strict=True)]
        rows = pa.concat_tables(rows)
        return dev, suspects(self.target, rows, np.concatenate(scores), np.concatenate(targets)) if len(rows) else []

    def _score(self, folder: AnyPath, rows: Split) -> Outcomes:
        shares = min(len(rows), 2 * len(rows.files))
        return joined(self._map(partial(_outcomes, folder, rows, shares), range(shares), "Scoring"))

    def run(self) -> Learned:
        head, model = self.head, self.model
        log.info(f"Learning from {self.rows:,} rows of {self.tokens:,} tokens, a part at a time.")
        found, sample = self._shuffle()
        choices = {"target": self.target.kind, "labelled_rows": self.labelled, "taught_rows": self.rows - self.labelled}
        choices |= {"in_memory": False, "tokens": self.tokens} | self._fine_tune(found, sample)
        folder = self.folder / ("tuned" if choices["fine_tuning_epochs"] else "frozen")
        found, files = self._encode(found, sample, folder)

        layout, starts = starts_of(head, model.backbone, sample, files)
        members = (build := partial(Members, self.target, layout, starts))()
        settings = descent_settings(self.target, self.rows, self.tokens)
        self._train("head", folder, build, files, settings, members)
        whole, plain = sums = stacked_members(head, members, sample, files)
        (dev, plain_dev), wrong = self._judge(sums, layout, [*zip(found, files.files, strict=True)])

        baselines = {"TF-IDF": tf_idf_baseline(head, plain, plain_dev)}
        if teacher := sample.targets.teacher:
            baselines["teacher"] = teacher_baseline(self.target, teacher, self.job.dev)
        head.settle(whole.kept, head.ngrams, head.column_inputs)
        model.save(folder / "model")
        if model.seen is not None:
            model.seen = union(model.seen, *(one.seen for one in self.measures))
        score = partial(self._score, folder / "model")
        return Learned({"steps": 0, "epochs": 1}, dev, baselines, choices | whole.record, wrong, score=score)
