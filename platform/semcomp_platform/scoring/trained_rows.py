"""Which rows of a user's table a model learned from. A paper's corpus is scored as it is, copies and all."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath
from semcomp.io.shards import Shards, Split, read_shard, write_arrow
from semcomp.registry import TASKS
from semcomp.serialization.config import read_config, read_train_hashes
from semcomp.serialization.reference import find_model
from semcomp.text.columns import FEATURE_CELLS
from semcomp.text.hashing.copies import NEARER, SAMPLE, Hashes, Sketches, boilerplate, families, key_hashes
from semcomp.text.hashing.overlap import hashes_of, texts_of, union
from semcomp_platform.corpora.corpus import Corpus
from semcomp_platform.evaluations.user_tables import row_hashes

FILE = "trained-rows.arrow"
TARGETS = ("label", "labels", "score")
NO_KEYS = key_hashes([])

Mask = NDArray[np.bool_]


def is_users(shards: Shards) -> bool:
    """Whether it is a user's own, and has answers to be scored by: targets, or a second text."""
    answers = not _has_single_texts(shards) or not set(TARGETS).isdisjoint(shards.columns)
    return bool(shards.manifest["credit"] == Corpus.credit and "text" in shards.columns and answers)


def is_own_source(about: Mapping[str, Any], shards: Shards) -> bool:
    return bool(about.get("data", {}).get("source_digest") == shards.manifest["source_digest"])


def _has_single_texts(shards: Shards) -> bool:
    return [name for name in shards.columns if name.endswith("text")] == ["text"]


def text_columns(table: pa.Table) -> list[str]:
    return sorted((name for name in table.schema.names if name.endswith("text")), key=lambda name: (len(name), name))


def _keys(table: pa.Table) -> Hashes:
    return row_hashes(zip(*(table[name].to_pylist() for name in text_columns(table)), strict=True))


def row_keys(rows: Split) -> Hashes:
    return np.concatenate([NO_KEYS, *map(_keys, rows.tables())])


def _labelled(rows: Split) -> Iterator[pa.Table]:
    """A row with no target gave the model no answer."""
    for table in rows.tables():
        known = [np.asarray(table[name].is_valid()) for name in TARGETS if name in table.schema.names]
        yield table.filter(np.any(known, axis=0)) if known else table


def learned_keys(rows: Split) -> Hashes:
    return union(NO_KEYS, *map(_keys, _labelled(rows)))


def _near_copies(learned: Split, scored: Split) -> Mask:
    def texts() -> Iterator[pa.ChunkedArray]:
        return (table["text"] for tables in (_labelled(learned), scored.tables()) for table in tables)

    step = len(learned + scored) // SAMPLE + 1
    ignored = boilerplate(text for column in texts() for text in column[::step].to_pylist())
    parts = (Sketches.of(column.to_pylist(), ignored) for column in texts())
    sketches = Sketches(*map(np.concatenate, zip(*parts, strict=True)))
    numbers = families(sketches.keys, sketches.links(), least=NEARER).numbers
    return np.isin(numbers[-len(scored) :], numbers[: -len(scored)])


def _with_features(tables: Iterable[pa.Table]) -> Hashes:
    cells = (zip(_keys(table).tolist(), table[FEATURE_CELLS].to_pylist(), strict=True) for table in tables)
    return key_hashes(repr(row) for rows in cells for row in rows)


def copied_rows(shards: Shards, split: str) -> Mask:
    """Those of dev that copy a training row, or of test that copy a training or dev row, wholly or nearly."""
    scored = shards.split(split)
    learned = shards.split("train") + shards.split("dev") if split == "test" else shards.split("train")
    copies = np.isin(row_keys(scored), learned_keys(learned))
    if len(copies) and copies.all() and FEATURE_CELLS in shards.columns:
        # The texts are stock phrases, and the features tell the rows apart.
        return np.isin(_with_features(scored.tables()), _with_features(_labelled(learned)))
    if not _has_single_texts(shards) or split in shards.manifest["made_splits"] or copies.all():
        return copies
    near = _near_copies(learned, scored)
    return copies if near.all() else near


def run_of(model: AnyPath | str) -> AnyPath | None:
    """The run or sweep that a model's folder lies in."""
    if isinstance(model, str) or model.name != "model":
        return None
    return model.parent if (model.parent / "metrics.json").is_file() else None


def stored_keys(model: AnyPath | str) -> Hashes | None:
    run = run_of(model)
    return read_shard(run / FILE)["key"].to_numpy() if run and (run / FILE).is_file() else None


class TrainedRows:
    """Of the corpus's own rows, and of those that the model `start_from` learned from in its run."""

    def __init__(self, shards: Shards, start_from: str | None) -> None:
        self.shards, self.masks = shards, dict[str, Mask]()
        if is_users(shards):
            self.masks = {split: copied_rows(shards, split) for split in ("dev", "test")}
            self.keys = learned_keys(shards.split("train") + shards.split("dev"))
            if start_from and (before := stored_keys(find_model(start_from).where)) is not None:
                self.keys = union(self.keys, before)
                self.masks["test"] |= np.isin(row_keys(shards.split("test")), before)

    def require_fresh(self, test: bool) -> None:
        for split, mask in self.masks.items():
            if len(mask) and mask.all() and (test or split == "dev"):
                raise UserError(
                    f"All {len(mask):,} {split} rows are copies of rows that the model learns from, so their score "
                    f"would say nothing; give other {split} rows, or none."
                )

    def save(self, run: AnyPath, spare: Split | None = None) -> None:
        """`spare` rows are learned from too. The keys stay out of the model's folder, for they confirm a guess."""
        if self.masks:
            keys = union(self.keys, learned_keys(spare)) if spare else self.keys
            write_arrow(pa.table({"key": keys}), run / FILE)


def trained_mask(shards: Shards, split: str, folder: AnyPath) -> Mask:
    """The rows that the model in `folder` learned from. Whoever asks for its own training rows gets them."""
    config, rows = read_config(folder)[1], shards.split(split)
    mask = np.zeros(len(rows), bool)
    if is_own_source(config["about"], shards):
        if split in ("train", "all"):
            return mask
        mask = copied_rows(shards, split)
        if split == "dev" and TASKS.find(config["model"]["task"]["name"]).learns_by != "fitting":
            return mask
    if (keys := stored_keys(folder)) is not None:
        return mask | np.isin(row_keys(rows), keys)
    if _has_single_texts(shards) and (seen := read_train_hashes(folder, config)) is not None:
        return mask | np.isin(hashes_of(texts_of(rows.tables())), seen)
    return mask
