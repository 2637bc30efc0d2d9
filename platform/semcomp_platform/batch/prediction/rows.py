"""Labelling rows of texts or of pairs, a few at a time."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from semcomp.errors import UserError
from semcomp.inference.abilities import needed
from semcomp.inference.decisions import Prediction, check_threshold, decided, unread
from semcomp.model import Model
from semcomp.sentences import SECOND, cut_by_tokens
from semcomp.serialization.reference import ModelReference
from semcomp.text.columns import Columns, listed
from semcomp_platform.batch.failures import failing_rows
from semcomp_platform.batch.model_columns import Header, chosen, file_header, named, settings_in
from semcomp_platform.data.frames import PAIR_COLUMNS
from semcomp_platform.data.tables import read_arrow, strings

BLANK = "blank text"
_PLAIN = "<e1>a</e1> <e2>b</e2>"
"""Any model can take this, even one that needs marks."""
_AT_ONCE = 1024
"""A tree model's results are large, so few are held."""
_CELLS = 100_000
"""So is a long pair's alignment. It counts as one more row for each so many in the product of its texts' lengths."""

Row = tuple[str | None, ...]
Tokens = list[list[str]]

log = logging.getLogger(__name__)


def open_predictor(found: ModelReference, device: str = "cpu") -> Model:
    """A cross-encoder predicts as a model of pairs does."""
    return cast(Model, found.open(device))


def _columns(model: Model) -> Columns | None:
    return model.columns if isinstance(model, Model) else None


def usual_columns(model: Model, columns: Sequence[str]) -> tuple[str, ...]:
    """The usual names of those that the model reads, once any `columns` are known to be as many."""
    model.require("pairs" if (paired := "pairs" in model.abilities) else needed("labels", model.abilities))
    usual = tuple(several.names) if (several := _columns(model)) else PAIR_COLUMNS if paired else ("text",)
    if len({name.casefold() for name in columns or usual}) != len(usual) or len(columns) > len(usual):
        order = f", in the order of {listed(usual)}" if several else ""
        raise UserError(f"This model reads {len(usual)} of a table's columns; give --column once for each{order}.")
    return usual


def text_columns(model: Model, columns: Sequence[str], header: Header, where: object) -> tuple[str, ...]:
    """As given, or else as the model learned them."""
    usual = usual_columns(model, columns)
    learned = named(settings_in(model.about), "text", "first", "second") if isinstance(model, Model) else ()
    return tuple(columns) or chosen(learned, usual, header, where)


def texts_in(chunk: pa.Table, columns: Sequence[str], where: object) -> list[Row]:
    return list(zip(*(strings(chunk, name, where) for name in columns), strict=True))


def _predicted(model: Model, texts: Tokens, abstain: bool = True) -> list[Prediction]:
    if not isinstance(model, Model):
        return model.predict_pair_tokens(texts)
    return (model.predict_pair_tokens if "pairs" in model.abilities else model.predict_tokens)(texts, abstain)


def example(model: Model) -> Prediction:
    """The result for a plain text, which has the keys of any other."""
    return _predicted(model, [model.tokenizer(_PLAIN)[0]] * 2, abstain=False)[0]


def row_error(model: Model, texts: Tokens) -> str | None:
    if not all(texts):
        return BLANK
    if not isinstance(model, Model):
        return None
    return next(
        (f"the {'row' if model.columns else 'text'} {fault}" for fault in map(model.validate, texts) if fault),
        None,
    )


def _cut(model: Any, split: Sequence[tuple[list[str], bool]]) -> int:
    """How many of a row's texts are cut. A cross-encoder's two share one limit."""
    over = sum(over for _, over in split)
    return over or int(not isinstance(model, Model) and model.overflows(*(tokens for tokens, _ in split)))


def _cells(row: Row) -> list[str]:
    return [cell or "" for cell in row]


def split_row(model: Model, row: Row) -> Sequence[tuple[list[str], bool]]:
    """Several columns make one list of tokens, and a pair two."""
    if columns := _columns(model):
        return [columns.tokenized(model.tokenizer, _cells(row))]
    return list(map(model.tokenizer, _cells(row)))


def _shown(model: Model, row: Row) -> dict[str, Any]:
    if columns := _columns(model):
        return {"text": columns.joined(_cells(row)), "cells": dict(zip(columns.names, row, strict=True))}
    return dict(zip(("text", f"{SECOND}text"), row, strict=False))


def _results(model: Model, rows: Sequence[Row], threshold: float | None, counts: Counter[str]) -> list[Prediction]:
    split = [split_row(model, row) for row in rows]
    texts = {row: [tokens for tokens, _ in of_row] for row, of_row in enumerate(split)}
    errors = {row: error for row, of_row in texts.items() if (error := row_error(model, of_row))}
    results: dict[int, Prediction] = {}

    def run(some: dict[int, Tokens]) -> None:
        results.update(zip(some, _predicted(model, list(chain.from_iterable(some.values()))), strict=True))

    failed = failing_rows(run, {row: texts[row] for row in texts if row not in errors}, lambda: example(model))
    errors |= {row: f"the text {reason.removesuffix('.')}" for row, reason in failed.items()}
    if threshold is not None:
        results = {row: decided(result, threshold) for row, result in results.items()}
    counts.update("blank" if error == BLANK else "bad" for error in errors.values())
    unreadable = {row for row, result in results.items() if unread(result)}
    counts.update(rows=len(rows), cut=sum(_cut(model, split[row]) for row in results.keys() - unreadable))
    declined = unreadable | {row for row, result in results.items() if result.get("label", "") is None}
    counts.update(declined=len(declined), unreadable=len(unreadable))
    return [{"error": errors[row]} if row in errors else results[row] for row in texts]


def predict_rows(
    model: Model, rows: Sequence[Row], threshold: float | None, counts: Counter[str]
) -> Iterator[Prediction]:
    """A result or an `error` for each. `counts` gains `rows`, `blank`, `bad`, `declined`, and the texts `cut`.

    Of the declined rows, those that the model cannot read are also counted as `unreadable`.
    """
    paired = "pairs" in model.abilities
    sizes = [1 + (len(row[0] or "") * len(row[1] or "") // _CELLS if paired else 0) for row in rows]
    for run in cut_by_tokens(sizes, _AT_ONCE):
        yield from _results(model, rows[run], threshold, counts)


def warn_of(counts: Counter[str], max_tokens: int) -> None:
    if counts["blank"]:
        log.warning(f"{counts['blank']:,} rows have a blank text, and no label.")
    if counts["bad"]:
        log.warning(f"{counts['bad']:,} rows have no label, for the reason that each gives as its error.")
    if counts["cut"]:
        log.warning(f"{counts['cut']:,} texts were cut to {max_tokens} tokens.")
    if counts["unreadable"]:
        log.warning(f"The model cannot read {counts['unreadable']:,} rows, which have the reason in place of a label.")
    if unsure := counts["declined"] - counts["unreadable"]:
        log.info(f"The model abstained on {unsure:,} rows, whose likeliest label is under the threshold.")


def predict_table(
    model: Model, file: Path, columns: Sequence[str] = (), encoding: str = "utf-8", threshold: float | None = None
) -> Iterator[Prediction]:
    """A result for each row, in order, with its `row` from 1. One with a blank or faulty text has an `error`."""
    check_threshold(threshold)
    columns, counts = text_columns(model, columns, file_header(file, encoding), file), Counter[str]()
    for chunk in read_arrow(file, dict.fromkeys(columns, "--column"), encoding):
        rows = texts_in(chunk, columns, file)
        results = zip(rows, predict_rows(model, rows, threshold, counts), strict=True)
        for number, (row, result) in enumerate(results, counts["rows"] + 1):
            yield {"row": number, **_shown(model, row)} | result
    warn_of(counts, model.tokenizer.max_tokens)
