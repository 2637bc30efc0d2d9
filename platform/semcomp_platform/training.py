"""The training loop on Ray Train's workers."""

import json
import logging
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from semcomp.errors import UserError
from semcomp.files import write_json
from semcomp.folder import load_model
from semcomp.shards import Split
from semcomp.training.batches import steps_per_epoch
from semcomp.training.config import TrainConfig
from semcomp.training.loop import Trainer, score
from semcomp_platform.cluster import Cluster
from semcomp_platform.progress import progress_bar

FORMAT_VERSION = 1
"""Of `metrics.json`."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Train the model at `start` in the run folder `out`, score it on `scored`, and record `about` in it."""

    start: Path
    out: Path
    config: TrainConfig
    train: Split
    scored: dict[str, Split]
    about: dict[str, Any]

    def __call__(self, device: torch.device | str = "cpu") -> None:
        """One worker's part. It needs no Ray."""
        model = load_model(self.start).to(device)
        trainer = Trainer(model, self.config, self.train, self.scored["dev"], self.out)
        state = trainer.fit()
        metrics = {name: score(model, split) for name, split in self.scored.items()}
        if trainer.leader:
            model.about = self.about | {"metrics": metrics}
            model.save(self.out / "model")
            course = {"steps": state.step, "best_step": state.best_step, "step_seconds": round(state.step_seconds, 2)}
            course["epochs"] = round(state.step / trainer.epoch_steps, 3)
            write_json(self.out / "metrics.json", {**metrics, "training": course, "format_version": FORMAT_VERSION})


def on_workers(cluster: Cluster, work: Callable[[torch.device], None], folder: Path, workers: int, gpus: int) -> Future:
    """Start `work` on each worker of one process group. `folder` takes Ray Train's own records."""
    cpus = cluster.cpus_per_worker(workers, gpus)
    import ray.train.torch

    from semcomp_platform.rendezvous import OneMachine

    def each_worker() -> None:
        torch.set_num_threads(cpus)
        work(ray.train.torch.get_device())

    logging.getLogger("ray.train").setLevel(logging.CRITICAL)
    resources = {"CPU": cpus} | ({"GPU": gpus} if gpus else {})
    trainer = ray.train.torch.TorchTrainer(
        each_worker,
        torch_config=OneMachine(folder=cluster.scratch) if cluster.scratch else None,
        scaling_config=ray.train.ScalingConfig(num_workers=workers, use_gpu=gpus > 0, resources_per_worker=resources),
        # Under a name that it has seen, Ray Train would take up the old run.
        run_config=ray.train.RunConfig(name=uuid.uuid4().hex, storage_path=str(folder)),
    )
    outcome: Future = Future()

    def fit() -> None:
        try:
            outcome.set_result(trainer.fit())
        except BaseException as error:
            mistakes = (e for e in getattr(error, "worker_failures", {}).values() if isinstance(e, UserError))
            outcome.set_exception(next(mistakes, error))

    # On the main thread, Ray Train takes over Ctrl-C for good, and answers it with exit status 0.
    threading.Thread(target=fit, daemon=True).start()
    return outcome


def train(cluster: Cluster, job: Job, workers: int = 1, gpus_per_worker: int = 0) -> None:
    """Run the job to its end, showing its progress as the leading worker writes the curves."""
    total = job.config.total_steps(steps_per_epoch(job.train, job.config.batch_size))
    curves = job.out / "curves.jsonl"
    curves.unlink(missing_ok=True)
    log.info(f"Training for at most {total:,} steps on {workers} worker{'s' * (workers > 1)}.")
    outcome = on_workers(cluster, job, job.out / ".ray", workers, gpus_per_worker)
    read, first = 0, None
    with progress_bar("Training", total) as advance_to:
        while True:
            ended = bool(wait([outcome], timeout=0.25).done)
            points, read = _points_after(curves, read)
            if points:
                advance_to(points[-1]["step"])
                first = first or (points[-1]["step"], time.monotonic())
                for point in points:
                    if "dev" in point:
                        log.info(_dev_line(point, first, total))
            if ended:
                break
    outcome.result()


def _points_after(curves: Path, position: int) -> tuple[list[dict[str, Any]], int]:
    if not curves.exists():
        return [], 0
    with curves.open("rb") as stream:
        stream.seek(position)
        whole, newline, _ = stream.read().rpartition(b"\n")
    return [json.loads(line) for line in whole.splitlines()], position + len(whole + newline)


def _dev_line(point: dict[str, Any], first: tuple[int, float], total: int) -> str:
    scores = ", ".join(f"{name} {value:.4f}" for name, value in point["dev"].items() if not name.endswith("count"))
    line = f"Epoch {point['epoch']:g}, dev: {scores}"
    if first[0] < point["step"] < total:
        seconds = (time.monotonic() - first[1]) * (total - point["step"]) / (point["step"] - first[0])
        line += f"; at most {int(seconds // 60)}:{int(seconds % 60):02} left"
    return line
