"""The result of a model's own task on a split of a corpus."""

import hashlib
from collections.abc import Iterator, Mapping
from itertools import islice

from semcomp.io.paths import AnyPath
from semcomp.io.shards import Split
from semcomp.metrics.error_analysis import error_analysis
from semcomp.model import Model
from semcomp.serialization.reference import ModelReference
from semcomp.tasks.task import Metrics, Outcomes
from semcomp.text.overlap import overlap, texts_of
from semcomp_platform.evaluations.evaluation import confusion
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.scoring.bootstrap import replicate
from semcomp_platform.scoring.result import Result, Subject

SUITE = "task"
EXAMPLES = 500
"""The first rows are kept, for a report to find disagreements in."""


def named(name: str, split: str) -> str:
    """A corpus that shares its name with an evaluation of vectors must not take that one's place in a report."""
    name = f"{name}-task" if name in EVALUATIONS.built_in else name
    return name if split == "test" else f"{name}.{split}"


def _row_texts(rows: Split) -> Iterator[str]:
    """A pair's two are joined."""
    for table in rows.tables():
        columns = [table[name].to_pylist() for name in ("text", "second_text") if name in table.schema.names]
        yield from (" | ".join(filter(None, texts)) for texts in zip(*columns, strict=True))


def task_result(name: str, subject: Subject, model: Model, rows: Split, outcomes: Outcomes) -> Result:
    outcomes = model.task.independent(outcomes)
    metrics, content = model.task.metrics(outcomes), hashlib.sha256()
    for table in rows.tables():
        for column in sorted({"text", "second_text", "label", "labels", "score"} & set(table.schema.names)):
            if table[column].null_count < len(table):
                content.update(repr(table[column].to_pylist()).encode())
    details = confusion(model.labels, outcomes["gold"], outcomes["chosen"]) if "chosen" in outcomes else {}
    if errors := error_analysis(model.labels, outcomes, _row_texts(rows)):
        details["errors"] = errors
    details |= model.task.details()
    if subset := model.about.get("data", {}).get("subset"):
        details["subset"] = f"the model's corpus had {subset}"
    if model.task.gives_labels and "chosen" in outcomes:
        examples = zip(islice(texts_of(rows.tables()), EXAMPLES), outcomes["gold"], strict=False)
        details["examples"] = [[text, model.labels[gold]] for text, gold in examples if len(text) <= 200]
    replicates, met = replicate(model.task.metrics, outcomes), overlap(model.seen, texts_of(rows.tables()))
    return Result(
        name, SUITE, subject, metrics, model.task.headline(metrics), replicates, content.hexdigest()[:20], *met, details
    )


def save_task_result(
    folder: AnyPath, model: Model, split: str, rows: Split, outcomes: Outcomes, rivals: Mapping[str, Metrics] = {}
) -> Result:
    """For a run or a sweep whose model has been saved, so that it can go into a report at once."""
    name = named(model.about["data"]["corpus"]["name"], split)
    subject = Subject.of(ModelReference(folder / "model", False))
    result = task_result(name, subject, model, rows, outcomes)
    if rivals:
        result.details["baselines"] = {rival: scores[result.headline[0]] for rival, scores in rivals.items()}
    result.save(folder)
    return result
