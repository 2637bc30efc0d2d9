"""A run's job, and what it leaves in the run's folder once its model has learned. It needs no Ray."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.formats import Format
from semcomp.io.shards import Split
from semcomp.model import Model
from semcomp.tasks.task import Metrics, Outcomes, joined
from semcomp.training.curves import CurveWriter
from semcomp.training.distributed import ProcessGroup
from semcomp.training.learners.learner import Job, Learned
from semcomp.training.loop import gathered_outcomes
from semcomp_platform.data.spreadsheets import write_delimited
from semcomp_platform.scoring.held_out_counts import held_out_counts
from semcomp_platform.scoring.result import caveats
from semcomp_platform.scoring.scored_rows import ScoredRows
from semcomp_platform.scoring.task_result import save_task_result

METRICS_FORMAT = Format()
SUSPECTS = "suspects.csv"


def _by_table(outcomes: Callable[[pa.Table], Outcomes], rows: Split) -> Outcomes:
    return joined(list(map(outcomes, rows.tables())))


@dataclass(frozen=True)
class TrainJob(Job):
    """The model is scored on `scored_dev` and on any `test` rows, and records `about`. `dev` is what it chooses by."""

    scored_dev: ScoredRows
    test: ScoredRows
    about: dict[str, Any]

    def finish(self, model: Model, learned: Learned) -> None:
        outcomes = self._outcomes(learned.dev, partial(gathered_outcomes, model))
        if ProcessGroup().rank == 0:
            self._write(model, learned, outcomes)

    def _outcomes(self, held: Outcomes, score: Callable[[Split], Outcomes]) -> dict[str, Outcomes]:
        """Of every row. `held` are those of the dev rows that choices went by."""
        if len(self.dev) < len(self.scored_dev):
            whole, chosen = score(self.scored_dev.readable), self.scored_dev.for_choices
            for name in held:
                whole[name][chosen] = held[name]
            held = whole
        return {"dev": held} | ({"test": score(self.test.readable)} if self.test else {})

    def _write(self, model: Model, learned: Learned, outcomes: dict[str, Outcomes]) -> None:
        scored, last = {"dev": self.scored_dev, "test": self.test}, list(outcomes)[-1]

        def scores(of_split: dict[str, Outcomes]) -> dict[str, Metrics]:
            return {split: model.task.metrics(scored[split].leading(of_split[split])) for split in of_split}

        metrics = scores(outcomes)
        baselines = {
            name: scores(self._outcomes(baseline.dev, partial(_by_table, baseline.outcomes)))
            for name, baseline in learned.baselines.items()
        }
        if not learned.course["steps"]:
            CurveWriter(self.out, [{"step": 0, "epoch": 1, "dev": metrics["dev"]}])

        model.about = self.about
        model.calibrate_coverage(self.train, self.scored_dev.rows)
        rows = {split: found for split in outcomes if (found := scored[split].facts(model.task, outcomes[split]))}
        said = [line for split in rows for line in caveats(f"{split} rows", rows[split], markdown=True)]
        notes = {"warnings": [*said, *model.task.warnings(metrics["dev"])], "choices": dict(learned.choices)}
        notes |= {"scored_rows": rows}
        notes = {name: note for name, note in notes.items() if note}
        model.about = self.about | {"metrics": metrics} | notes
        model.about |= held_out_counts(model, self.scored_dev.rows, outcomes["dev"])
        model.save_in_run(self.out)
        rivals = {name: by_split[last] for name, by_split in baselines.items()}
        result = save_task_result(self.out, model, scored[last], outcomes[last], rivals)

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
