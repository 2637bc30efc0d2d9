"""Fitting, for a task that holds rows out for its own choices and then learns from all of them."""

import hashlib
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar

import pyarrow as pa
from safetensors.torch import save
from torch import nn

from semcomp.config import checked
from semcomp.io.files import fingerprint
from semcomp.io.paths import remove_folder
from semcomp.io.shards import Split, write_arrow
from semcomp.models.backbone import Backbone
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_model
from semcomp.tasks.gradient import GradientTask
from semcomp.text.hashing.overlap import hashes_of, texts_of, union
from semcomp.training.checkpoints import Checkpoints
from semcomp.training.config import TrainConfig
from semcomp.training.learners.learner import Compute, Curves, Learned, Learner, Tally
from semcomp.training.session import Session

SCRATCH = ".fine-tuning"


class FittingLearner(Learner):
    """A job that is done again repeats the fit, and each fine-tuning in it goes on from its checkpoint."""

    settings: ClassVar = {"seed", "precision", "checkpoint_every"}

    def learn(self, compute: Compute) -> Curves:
        self.fit(compute, load_model(self.job.start))
        yield from ()

    def fit(self, compute: Compute, model: Any) -> None:
        job = self.job
        shards, train = job.train + job.spare + job.dev, len(job.train.files) + len(job.spare.files)
        tallies = compute.map(Tally(job.start), shards.files, "Encoding", len(shards))
        model.task.fine_tune = partial(self._fine_tune, compute, model.backbone)
        fitted = model.task.fit(tallies[:train], tallies[train:], job.config.seed)
        if model.seen is not None:
            model.seen = union(model.seen, hashes_of(texts_of(shards.tables())))
        job.finish(model, Learned({"steps": 0, "epochs": 1}, *fitted))
        remove_folder(self.job.out / SCRATCH)

    def config_with(self, settings: Mapping[str, Any]) -> TrainConfig:
        return checked(TrainConfig, {**self.job.config.model_dump(include=self.settings), **settings}, "train")

    def _fine_tune(
        self, compute: Compute, like: Backbone, task: GradientTask, rows: pa.Table, settings: Mapping[str, Any]
    ) -> Backbone:
        config = self.config_with(settings)
        (folder := self.job.out / SCRATCH / self._identity(task, rows, config)).mkdir(parents=True, exist_ok=True)
        write_arrow(rows, shard := folder / "train.arrow")
        for _ in compute.train(Session(self.job.start, folder, config, Split([shard], [len(rows)]), task=task)):
            pass
        backbone = deepcopy(like, {id(like.parser): like.parser})
        Checkpoints(folder / "checkpoints").restore(nn.ModuleDict({"backbone": backbone, "task": task}))
        return backbone

    def _identity(self, task: GradientTask, rows: pa.Table, config: TrainConfig) -> str:
        """Of all that decides a fine-tuning, so that no other takes its checkpoint."""
        content = hashlib.sha256(save({name: weight.contiguous() for name, weight in task.state_dict().items()}))
        for batch in rows.combine_chunks().to_batches():
            content.update(batch.serialize())
        start = read_config(self.job.start)[1]["checksums"]
        return fingerprint([start, type(task).__qualname__, config.model_dump(mode="json"), content.hexdigest()])
