"""Labelling rows by a compiled head, whose answers become columns with no dict for each row."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from semcomp.errors import UserError
from semcomp.inference.answers import Answers
from semcomp.model import Model
from semcomp.text.scanner.batches import scanned_tokens
from semcomp_platform.batch.prediction.columns import (
    CONFIDENCE,
    CONFIDENCES,
    ERROR,
    LABEL,
    LABELS,
    SCORE,
    PredictionColumns,
    ranked,
)
from semcomp_platform.batch.prediction.rows import BLANK, Row, row_error, split_row


def has_compiled_head(model: object) -> bool:
    if not isinstance(model, Model) or "pairs" in model.abilities:
        return False
    return model.answers([model.tokenizer("a")[0]]) is not None


def _cells(answers: Answers, top: int) -> dict[str, pa.Array]:
    """Of every text, as if each could be read."""
    if answers.kind == "number":
        return {SCORE: pa.array(answers.values[:, 0])}
    names, values, chosen = pa.array(answers.names, pa.string()), answers.values, answers.chosen
    if answers.kind == "labels":
        texts, places = chosen.nonzero()
        places = places[np.lexsort((-values[texts, places], texts))]
        offsets = pa.array(np.concatenate(([0], chosen.sum(axis=1).cumsum())), pa.int32())
        cells = {LABELS: names.take(places), CONFIDENCES: pa.array(values[texts, places])}
        cells = {name: pa.ListArray.from_arrays(offsets, flat) for name, flat in cells.items()}
    else:
        labels = names.take(pa.array(chosen.argmax(axis=1), mask=~chosen.any(axis=1)))
        cells = {LABEL: labels, CONFIDENCE: pa.array(values.max(axis=1))}
    for rank, places in enumerate((-values).argsort(axis=1, kind="stable").T[:top] if top else (), 1):
        cells |= zip(ranked(rank), (names.take(places), pa.array(values[np.arange(len(values)), places])), strict=True)
    return cells


def answered(
    model: Model, rows: Sequence[Row], threshold: float | None, added: PredictionColumns, counts: Counter[str]
) -> pa.Table | None:
    """The `added` columns, and the `counts`, as `predict_rows` gives them.

    None if no row can be answered, or if the model fails, for `predict_rows` finds the rows that it fails on.
    """
    scanned = [None] * len(rows) if model.columns else scanned_tokens(model.tokenizer, [text for (text,) in rows])
    split = [(found, False) if found else split_row(model, row)[0] for found, row in zip(scanned, rows, strict=True)]
    # A head finds fault with cells alone, which a scanned text has none of.
    errors = [None if found else row_error(model, [one[0]]) for found, one in zip(scanned, split, strict=True)]
    valid = np.flatnonzero([error is None for error in errors])
    try:
        answers = model.answers([split[row][0] for row in valid.tolist()], threshold) if len(valid) else None
    except (UserError, MemoryError):
        raise
    except Exception:
        return None
    if answers is None:
        return None
    read, blank = np.array([not reason for reason in answers.reasons]), errors.count(BLANK)
    counts.update(rows=len(rows), blank=blank, bad=len(rows) - len(valid) - blank)
    unsure = int((read & ~answers.chosen.any(axis=1)).sum()) if answers.kind == "class" else 0
    unreadable, cut = int((~read).sum()), sum(split[row][1] for row in valid[read].tolist())
    counts.update(cut=cut, unreadable=unreadable, declined=unreadable + unsure)
    for place in np.flatnonzero(~read).tolist():
        errors[valid[place]] = answers.reasons[place]
    places = np.full(len(rows), -1)
    places[valid[read]] = np.flatnonzero(read)
    table = pa.table(_cells(answers, added.top)).take(pa.array(places, mask=places < 0))
    return table.append_column(ERROR, pa.array(errors, pa.string())).select(added.schema.names).cast(added.schema)
