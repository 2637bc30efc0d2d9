"""A run's job, and what it leaves in the run's folder once its model has learned. It needs no Ray."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.formats import Format
from semcomp.io.shards import Split
from semcomp.model import Model
from semcomp.tasks.task import Outcomes, joined
from semcomp.training.curves import CurveWriter
from semcomp.training.distributed import ProcessGroup
from semcomp.training.learners.learner import Job, Learned
from semcomp.training.loop import gathered_outcomes
from semcomp_platform.data.spreadsheets import write_delimited
from semcomp_platform.scoring.task_result import save_task_result

METRICS_FORMAT = Format()
SUSPECTS = "suspects.csv"


@dataclass(frozen=True)
class TrainJob(Job):
    """The model is scored on dev and on any `test` rows, and records `about`."""

    test: Split
    about: dict[str, Any]

    def finish(self, model: Model, learned: Learned) -> None:
        outcomes = {"dev": learned.dev} | ({"test": gathered_outcomes(model, self.test)} if self.test else {})
        if ProcessGroup().rank == 0:
            self._write(model, learned, outcomes)

    def _write(self, model: Model, learned: Learned, outcomes: dict[str, Outcomes]) -> None:
        score, last = model.task.metrics, list(outcomes)[-1]
        metrics = {split: score(outcomes[split]) for split in outcomes}
        baselines = {name: {"dev": score(baseline.dev)} for name, baseline in learned.baselines.items()}
        for name, baseline in learned.baselines.items() if self.test else ():
            baselines[name]["test"] = score(joined(list(map(baseline.outcomes, self.test.tables()))))
        if not learned.course["steps"]:
            CurveWriter(self.out, [{"step": 0, "epoch": 1, "dev": metrics["dev"]}])

        notes = {"warnings": model.task.warnings(metrics["dev"]), "choices": dict(learned.choices)}
        notes = {name: note for name, note in notes.items() if note}
        model.about = self.about | {"metrics": metrics} | notes
        model.save_in_run(self.out)
        rivals = {name: scores[last] for name, scores in baselines.items()}
        result = save_task_result(self.out, model, last, self.test or self.dev, outcomes[last], rivals)

        facts: dict[str, Any] = {"subset": subset} if (subset := self.about["data"].get("subset")) else {}
        facts |= notes | {"baselines": baselines, "suspects": self._write_suspects(learned)}
        facts |= {"errors": result.details.get("errors", {}), "training": learned.course}
        METRICS_FORMAT.write(self.out / "metrics.json", metrics | facts)

    def _write_suspects(self, learned: Learned) -> dict[str, Any]:
        (file := self.out / SUSPECTS).unlink(missing_ok=True)
        if learned.suspects:
            with atomic_write(file) as draft:
                write_delimited([pa.Table.from_pylist(list(learned.suspects))], draft, ",")
        return {"count": len(learned.suspects), "file": SUSPECTS if learned.suspects else None}
