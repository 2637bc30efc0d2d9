"""What a task that holds rows out by itself has found beside its scores."""

from typing import Any

import pyarrow as pa

from semcomp.io.atomic import atomic_write
from semcomp.io.paths import AnyPath
from semcomp.io.shards import Split
from semcomp.tasks.fitting import Fitted
from semcomp.tasks.task import Task, joined
from semcomp_platform.data.spreadsheets import write_delimited

SUSPECTS = "suspects.csv"


def keep_findings(out: AnyPath, task: Task, fitted: Fitted, scored: dict[str, Split]) -> dict[str, Any]:
    """Write the rows whose labels are probably wrong, and give the entries for `metrics.json`."""
    baselines = {
        name: {
            split: task.metrics(own.dev if split == "dev" else joined(list(map(own.outcomes, rows.tables()))))
            for split, rows in scored.items()
        }
        for name, own in fitted.baselines.items()
    }
    (file := out / SUSPECTS).unlink(missing_ok=True)
    if fitted.suspects:
        with atomic_write(file) as draft:
            write_delimited([pa.Table.from_pylist(fitted.suspects)], draft, ",")
    suspects = {"count": len(fitted.suspects), "file": SUSPECTS if fitted.suspects else None}
    return {"baselines": baselines, "choices": fitted.choices, "suspects": suspects}
