"""The result of a model's own task on a split of a corpus."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from semcomp.io.paths import AnyPath
from semcomp.metrics.error_analysis import error_analysis
from semcomp.model import Model
from semcomp.serialization.reference import ModelReference
from semcomp.tasks.task import Metrics, Outcomes
from semcomp.text.hashing.copies import key_hashes
from semcomp.text.hashing.overlap import overlap, texts_of
from semcomp_platform.evaluations.evaluation import confusion
from semcomp_platform.registry import EVALUATIONS
from semcomp_platform.scoring.bootstrap import replicate
from semcomp_platform.scoring.result import TASK, Result, Subject
from semcomp_platform.scoring.scored_rows import ScoredRows, filtered
from semcomp_platform.scoring.trained_rows import TARGETS, row_keys, text_columns

EXAMPLES = 500
"""The first rows are kept, for a report to find disagreements in."""


def named(name: str, split: str) -> str:
    """A corpus that shares its name with an evaluation of vectors must not take that one's place in a report."""
    name = f"{name}-task" if name in EVALUATIONS.built_in else name
    return name if split == "test" else f"{name}.{split}"


def _row_texts(tables: Iterable[pa.Table]) -> Iterator[str]:
    """A pair's two are joined."""
    for table in tables:
        columns = [table[name].to_pylist() for name in ("text", "second_text") if name in table.schema.names]
        yield from (" | ".join(filter(None, texts)) for texts in zip(*columns, strict=True))


def _fingerprint(tables: Iterable[pa.Table]) -> str:
    content = hashlib.sha256()
    for table in tables:
        for column in sorted({"text", "second_text", *TARGETS} & set(table.schema.names)):
            if table[column].null_count < len(table):
                content.update(repr(table[column].to_pylist()).encode())
    return content.hexdigest()[:20]


def _unordered_fingerprint(tables: Iterable[pa.Table]) -> str:
    def rows(table: pa.Table) -> Iterator[str]:
        names = [*text_columns(table), *(name for name in TARGETS if name in table.schema.names)]
        for row in zip(*(table[name].to_pylist() for name in names), strict=True):
            yield repr([cell for cell in row if cell is not None]).lower()

    hashes = key_hashes(row for table in tables for row in rows(table))
    return hashlib.sha256(np.sort(hashes).tobytes()).hexdigest()[:20]


def task_result(name: str, subject: Subject, model: Model, scored: ScoredRows, outcomes: Outcomes) -> Result:
    """`outcomes` are of all the `readable` rows."""
    task, labels, details = model.task, scored.names, scored.facts(model.task, outcomes)
    tables = partial(filtered, scored.rows, scored.counted)
    metrics = task.metrics(outcomes := task.independent(scored.leading(outcomes)))
    details |= confusion(labels, outcomes["gold"], outcomes["chosen"]) if "chosen" in outcomes else {}
    if errors := error_analysis(labels, outcomes, _row_texts(tables())):
        details["errors"] = errors
    details |= task.details()
    if unreadable := model.unreadable_rows(tables()):
        details["unreadable_rows"] = unreadable
    if subset := model.about.get("data", {}).get("subset"):
        details["subset"] = f"the model's corpus had {subset}"
    if task.gives_labels and "chosen" in outcomes:
        examples = zip(islice(texts_of(tables()), EXAMPLES), outcomes["gold"], strict=False)
        details["examples"] = [[text, labels[gold]] for text, gold in examples if len(text) <= 200]
    by_row = scored.is_users and len(next(iter(outcomes.values()))) == scored.counted.sum()
    replicates = replicate(task.metrics, outcomes, row_keys(scored.rows)[scored.counted] if by_row else None)
    facts = _fingerprint(tables()), *overlap(model.seen, texts_of(scored.rows.tables())), details
    rows = _unordered_fingerprint(tables()) if by_row else None
    return Result(name, TASK, subject, metrics, task.headline(metrics), replicates, *facts, rows)


def save_task_result(
    folder: AnyPath, model: Model, scored: ScoredRows, outcomes: Outcomes, rivals: Mapping[str, Metrics] = {}
) -> Result:
    """For a run or a sweep whose model has been saved, so that it can go into a report at once."""
    name = named(model.about["data"]["corpus"]["name"], scored.split)
    subject = Subject.of(ModelReference(folder / "model", False))
    result = task_result(name, subject, model, scored, outcomes)
    if rivals:
        result.details["baselines"] = {rival: scores[result.headline[0]] for rival, scores in rivals.items()}
    result.save(folder)
    return result
