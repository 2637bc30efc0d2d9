"""The result of a model's own task on a split of a corpus."""

import hashlib
from itertools import islice

from semcomp.embedder import Found
from semcomp.model import Model
from semcomp.seen import overlap, texts_of
from semcomp.shards import Split
from semcomp.storage import Place
from semcomp.tasks.task import Outcomes
from semcomp_platform.evaluations import EVALUATIONS
from semcomp_platform.scoring.bootstrap import is_count, replicate
from semcomp_platform.scoring.result import Result, Subject, confusion

SUITE = "task"
EXAMPLES = 500
"""The first rows are kept, for a report to find disagreements in."""


def named(name: str, split: str) -> str:
    """A corpus that shares its name with an evaluation of vectors must not take that one's place in a report."""
    name += "-task" * (name in EVALUATIONS.built_in)
    return name if split == "test" else f"{name}.{split}"


def headline(metrics: dict[str, float]) -> list[str]:
    figures = [name for name in metrics if not is_count(name)]
    chief = [
        name
        for name in figures
        if name.endswith(("accuracy", "mse", "_f1", "_loss", "kl", "_units", "recall")) and name != "macro_f1"
    ]
    return [name for name in figures if name in figures[:2] + chief]


def task_result(name: str, subject: Subject, model: Model, rows: Split, outcomes: Outcomes) -> Result:
    metrics, content = model.task.metrics(outcomes), hashlib.sha256()
    for table in rows.tables():
        for column in sorted({"text", "second_text", "label", "score"} & set(table.schema.names)):
            content.update(repr(table[column].to_pylist()).encode())
    details = confusion(model.labels, outcomes["gold"], outcomes["chosen"]) if "chosen" in outcomes else {}
    details |= model.task.details()
    if subset := model.about.get("data", {}).get("subset"):
        details["subset"] = f"the model's corpus had {subset}"
    if model.task.gives_labels and "chosen" in outcomes:
        examples = zip(islice(texts_of(rows.tables()), EXAMPLES), outcomes["gold"], strict=False)
        details["examples"] = [[text, model.labels[gold]] for text, gold in examples if len(text) <= 200]
    replicates, met = replicate(model.task.metrics, outcomes), overlap(model.seen, texts_of(rows.tables()))
    return Result(name, SUITE, subject, metrics, headline(metrics), replicates, content.hexdigest()[:20], *met, details)


def keep_own_result(folder: Place, model: Model, split: str, rows: Split, outcomes: Outcomes) -> None:
    """For a run or a sweep whose model has been saved, so that it can go into a report at once."""
    name, subject = named(model.about["data"]["corpus"]["name"], split), Subject.of(Found(folder / "model", False))
    task_result(name, subject, model, rows, outcomes).save(folder)
