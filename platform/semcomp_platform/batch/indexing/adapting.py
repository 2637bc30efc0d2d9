"""Adapting a model to a sample of the passages, and measuring how far the documents have moved from it since."""

import io
import logging
import math
import random
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from shutil import copytree
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from semcomp.io.atomic import atomic_write
from semcomp.io.files import fingerprint
from semcomp.io.paths import AnyPath
from semcomp.io.scratch import scratch_folder
from semcomp.search.stored.rows import Record
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.text.hashing.copies import copy_key
from semcomp.text.passages import titled
from semcomp_platform.batch.indexing.staging import Part
from semcomp_platform.runtime.storage_checks import shards_kept_in

RECIPE, UNADAPTED = "search/adapt", "starter-embed-2"
FEWEST_PASSAGES = 32
"""A model learns nothing from fewer different ones."""
SAMPLE_PASSAGES, SAMPLE_CHARACTERS, SAMPLE_PARTS = 20_000, 10_000_000, 128
BATCH, MOST_EPOCHS, MOST_STEPS, DEV_SCORES = 512, 48, 640, 6

WORDS = "learned-words.npy"
"""In an adapted model's folder, the CRC-32 of each word of its sample."""
TURNOVER, MOST_DRIFT, DRIFT_PASSAGES = 0.2, 0.04, 2000
"""Drift is measured, on so many passages, each time that this share of them has been written or removed."""

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = rf"{_UNSPACED}{{1,2}}|[[\p{{L}}\p{{M}}]--{_UNSPACED}]{{2,}}"

Sample = list[tuple[str, str]]
"""Passages, each after its title and headings."""
Train = Callable[[str, Path, Path, Mapping[str, Any]], object]
"""Runs a recipe in this process, given a source, a run's folder and settings."""

log = logging.getLogger(__name__)


def sampled(records: Iterable[Record], share: float, chance: random.Random) -> Sample:
    documents = (record.document for record in records)
    return [(one.context(chunk), chunk.text) for one in documents for chunk in one.chunks if chance.random() < share]


def sample_of(parts: Sequence[Part], passages: int = SAMPLE_PASSAGES) -> Sample:
    """About so many at most, and the same for the same parts."""
    chance = random.Random(0)
    some = parts if len(parts) <= SAMPLE_PARTS else chance.sample(parts, SAMPLE_PARTS)
    count, characters = sum(part.passages for part in some), sum(part.characters for part in some)
    share = min(passages / max(count, 1), SAMPLE_CHARACTERS / max(characters, 1))
    return [passage for part in some for passage in sampled(part.read()[0], share, chance)]


def is_enough(sample: Sample) -> bool:
    different = set[str]()
    for _, text in sample:
        if len(text.split()) > 1 or (len(text) > 1 and not text.isascii()):
            different.add(copy_key(text))
        if len(different) >= FEWEST_PASSAGES:
            return True
    return False


def _word_counts(sample: Sample) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Each word's hash, and how many of the passages have it."""
    texts = pl.Series("word", [titled(*passage) for passage in sample], pl.String)
    counts = texts.str.to_lowercase().str.extract_all(_WORD).list.unique().explode().drop_nulls().value_counts()
    return np.array([zlib.crc32(word.encode()) for word in counts["word"]], np.uint32), counts["count"].to_numpy()


def adapt(sample: Sample, passages: int, train: Train, work: AnyPath) -> tuple[ModelReference, float]:
    """A model in `work`, where a command that was killed may have left it; and the share of words that it never met.

    That is of all the `passages`, by Good and Turing's estimate for those outside the sample.
    """
    words, counts = _word_counts(sample)
    unknown = (1 - len(sample) / passages) * float((counts == 1).sum() / max(counts.sum(), 1))
    if not ((folder := work / f"model-{fingerprint(sample)}") / "config.json").is_file():
        log.info(f"Adapting a model to {len(sample):,} of the {passages:,} passages.")
        epochs = min(MOST_EPOCHS, MOST_STEPS // math.ceil(len(sample) / BATCH))
        settings = {"train.epochs": epochs, "train.evaluate_epochs": math.ceil(epochs / DEV_SCORES)}
        with scratch_folder() as scratch, shards_kept_in(scratch / "shards"):
            pl.DataFrame(sample, ["title", "text"], orient="row").write_parquet(table := scratch / "sample.parquet")
            train(RECIPE, table, scratch / "run", settings | {"train.batch_size": BATCH})
            with atomic_write(folder) as draft:
                np.save(copytree(scratch / "run/model", draft) / WORDS, np.sort(words))
    return find_model(folder), unknown


def unknown_share(model: AnyPath, samples: Iterable[tuple[Sample, int]]) -> float:
    """Of the passages' words, the share that an adapted model never met. Each sample stands for so many passages."""
    learned, unknown, total = np.load(io.BytesIO((model / WORDS).read_bytes())), 0.0, 0.0
    for sample, passages in samples:
        if sample:
            words, counts = _word_counts(sample)
            unknown += float(counts[~np.isin(words, learned)].sum()) * passages / len(sample)
            total += float(counts.sum()) * passages / len(sample)
    return unknown / max(total, 1)
