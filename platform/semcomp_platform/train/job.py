"""A run's job, and what it leaves in the run's folder once its model has learned. It needs no Ray."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.formats import Format
from semcomp.io.shards import Split
from semcomp.model import Model
from semcomp.tasks.active import ActiveLearner
from semcomp.tasks.task import Metrics, Outcomes, joined
from semcomp.training.curves import CurveWriter
from semcomp.training.distributed import ProcessGroup
from semcomp.training.learners.learner import Job, Learned
from semcomp.training.loop import gathered_outcomes
from semcomp_platform.data.spreadsheets import write_delimited
from semcomp_platform.data.tables.layout import TO_LABEL
from semcomp_platform.scoring.held_out_counts import held_out_counts
from semcomp_platform.scoring.result import caveats
from semcomp_platform.scoring.scored_rows import ScoredRows
from semcomp_platform.scoring.task_result import save_task_result

METRICS_FORMAT = Format()
SUSPECTS, NEXT_ROWS = "suspects.csv", f"{TO_LABEL}.csv"
NO_SCORE = "This model has no measured score, for no labelled row could be held out; label more rows, and run again."
NO_MODEL = "There is no model yet, for no row has a label; label some, or name the labels in corpus.classes."


def _by_table(outcomes: Callable[[pa.Table], Outcomes], rows: Split) -> Outcomes:
    return joined(list(map(outcomes, rows.tables())))


@dataclass(frozen=True)
class TrainJob(Job):
    """The model is scored on `scored_dev` and on any `test` rows, and records `about`. `dev` is what it chooses by."""

    scored_dev: ScoredRows
    test: ScoredRows
    about: dict[str, Any]

    def finish(self, model: Model, learned: Learned) -> None:
        outcomes = self._outcomes(learned.dev, learned.score or partial(gathered_outcomes, model))
        if ProcessGroup().rank:
            return
        task, lists = model.task, {"suspects": self._listed(SUSPECTS, learned.suspects)}
        if isinstance(task, ActiveLearner):
            lists["to_label"] = self._listed(
                NEXT_ROWS, task.to_label(model.backbone, self.train + self.spare + self.dev)
            )
        if isinstance(task, ActiveLearner) and not task.has_answers:
            facts: dict[str, Any] = {"model": None, "warnings": [NO_MODEL]}
        else:
            facts = self._write(model, learned, outcomes)
        METRICS_FORMAT.write(self.out / "metrics.json", facts | lists | {"training": learned.course})

    def _outcomes(self, held: Outcomes, score: Callable[[Split], Outcomes]) -> dict[str, Outcomes]:
        """Of every row. `held` are those of the dev rows that choices went by."""
        if len(self.dev) < len(self.scored_dev):
            whole, chosen = score(self.scored_dev.readable), self.scored_dev.for_choices
            for name in held:
                whole[name][chosen] = held[name]
            held = whole
        return ({"dev": held} if self.scored_dev else {}) | ({"test": score(self.test.readable)} if self.test else {})

    def _write(self, model: Model, learned: Learned, outcomes: dict[str, Outcomes]) -> dict[str, Any]:
        """Saves the model and its result, and gives its scores and the notes on them."""
        scored = {"dev": self.scored_dev, "test": self.test}

        def scores(of_split: dict[str, Outcomes]) -> dict[str, Metrics]:
            return {split: model.task.metrics(scored[split].leading(of_split[split])) for split in of_split}

        metrics = scores(outcomes)
        baselines = {
            name: scores(self._outcomes(baseline.dev, partial(_by_table, baseline.outcomes)))
            for name, baseline in learned.baselines.items()
        }
        if not learned.course["steps"] and "dev" in metrics:
            CurveWriter(self.out, [{"step": 0, "epoch": 1, "dev": metrics["dev"]}])

        model.about = self.about
        model.calibrate_coverage(self.train, self.scored_dev.rows)
        rows = {split: found for split in outcomes if (found := scored[split].facts(model.task, outcomes[split]))}
        said = [line for split in rows for line in caveats(f"{split} rows", rows[split], markdown=True)]
        said += model.task.warnings(metrics["dev"]) if "dev" in metrics else [] if metrics else [NO_SCORE]
        notes = {"warnings": said, "choices": dict(learned.choices), "scored_rows": rows}
        notes = {name: note for name, note in notes.items() if note}
        model.about = self.about | {"metrics": metrics} | notes
        if "dev" in outcomes:
            model.about |= held_out_counts(model, self.scored_dev.rows, outcomes["dev"])
        model.save_in_run(self.out)
        errors = {}
        if last := next(reversed(outcomes), None):
            rivals = {name: by_split[last] for name, by_split in baselines.items()}
            errors = save_task_result(self.out, model, scored[last], outcomes[last], rivals).details.get("errors", {})
        facts: dict[str, Any] = {"subset": subset} if (subset := self.about["data"].get("subset")) else {}
        return metrics | facts | notes | {"baselines": baselines, "errors": errors}

    def _listed(self, name: str, lines: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Writes rows for a person to look at, and says where. Those of different files may differ in their columns."""
        (file := self.out / name).unlink(missing_ok=True)
        if lines:
            columns = dict.fromkeys(column for line in sorted(lines, key=len, reverse=True) for column in line)
            with atomic_write(file) as draft:
                write_delimited([pa.table({key: [line.get(key) for line in lines] for key in columns})], draft, ",")
        return {"count": len(lines), "file": name if lines else None}
