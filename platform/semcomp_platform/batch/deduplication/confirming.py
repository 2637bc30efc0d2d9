"""Scoring candidate pairs. The driver stages each task's texts, and a finished task's scores are kept."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.io.paths import AnyPath
from semcomp.io.shards import read_shard, write_arrow
from semcomp.model import Model
from semcomp.serialization.reference import ModelReference
from semcomp_platform.batch.deduplication.candidates import Pairs
from semcomp_platform.batch.deduplication.comparing import differing_passages, has_other_words
from semcomp_platform.batch.deduplication.passages import sentences
from semcomp_platform.batch.deduplication.sketching import read_array, write_array
from semcomp_platform.batch.deduplication.wording import Glossary
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards

Scores = NDArray[np.float32]

TASK_PAIRS, TASK_BYTES = 20_000, 1 << 24


def open_matcher(found: ModelReference) -> Model:
    model = None if found.is_baseline else cast(Model, found.open())
    if model is None or "matching" not in model.abilities:
        raise UserError(f"{found.lasting_name} is no matcher; give --model one that learned the task match.")
    return model


@dataclass
class Judge:
    """Scores pairs of readable texts. A pair has the lowest score of its passages, and 0 if a rule parts it."""

    found: ModelReference

    @cached_property
    def model(self) -> Model:
        return open_matcher(self.found)

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary()

    def _matched(self, passages: Sequence[tuple[str, str]]) -> Scores:
        """Squared where a word is replaced: the matcher mistakes a sibling for a synonym more often than a role."""
        scores = np.nan_to_num(self.model.matcher.scores(passages))
        return np.where([has_other_words(*pair, self.glossary) for pair in passages], scores**2, scores)

    def scores(self, texts: Sequence[str], pairs: Pairs) -> Scores:
        split = [sentences(text, self.glossary) for text in texts]
        scores, passages, owners, places = np.ones(len(pairs), np.float32), dict[tuple[str, str], int](), [], []
        for owner, (first, second) in enumerate(pairs.tolist()):
            if (differing := differing_passages(split[first], split[second], self.glossary)) is None:
                scores[owner] = 0
            else:
                owners += [owner] * len(differing)
                places += [passages.setdefault(pair, len(passages)) for pair in differing]
        if passages:
            np.minimum.at(scores, owners, self._matched(list(passages))[places])
        return scores

    def __call__(self, files: tuple[AnyPath, AnyPath]) -> None:
        staged, target = files
        texts = read_shard(staged)["text"].combine_chunks()
        write_array(self.scores(texts.dictionary.to_pylist(), texts.indices.to_numpy().reshape(-1, 2)), target)


class Texts:
    """Those of all rows, mapped into memory from the files of their parts."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.parts = [read_shard(file)["text"].combine_chunks() for file in files]
        self.starts = np.cumsum([0, *map(len, self.parts)])
        self.sizes = np.concatenate([pc.binary_length(part).to_numpy() for part in self.parts])

    def at(self, rows: NDArray[np.integer]) -> pa.Array:
        """`rows` are sorted. Arrow's own `take` would first join all the parts."""
        cuts = pairwise(rows.searchsorted(self.starts))
        taken = zip(self.parts, self.starts, cuts, strict=False)
        return pa.concat_arrays([part.take(rows[first:last] - start) for part, start, (first, last) in taken])


@dataclass
class Confirmation:
    """Keeps its files in `folder`, which is for this model and these texts alone."""

    judge: Judge
    texts: Texts
    folder: AnyPath

    def _tasks(self, pairs: Pairs) -> list[Pairs]:
        costs = np.maximum(self.texts.sizes[pairs].sum(axis=1), TASK_BYTES // TASK_PAIRS).cumsum()
        return np.split(pairs, np.flatnonzero(np.diff(costs // TASK_BYTES)) + 1)

    def scores(self, cluster: Cluster, pool: Pool, pairs: Pairs) -> Scores:
        if not len(pairs):
            return np.zeros(0, np.float32)
        self.folder.mkdir(parents=True, exist_ok=True)
        done, targets, missing = {file.name for file in self.folder.glob("*.scores")}, [], []
        for task in self._tasks(pairs):
            name = hashlib.blake2b(task.tobytes(), digest_size=16).hexdigest()
            targets.append(target := self.folder / f"{name}.scores")
            if target.name not in done:
                rows, places = np.unique(task.ravel(), return_inverse=True)
                texts = pa.DictionaryArray.from_arrays(places.astype(np.int32), self.texts.at(rows))
                write_arrow(pa.table({"text": texts}), staged := self.folder / f"{name}.pairs")
                missing.append((staged, target))
        # A judge that has loaded its model is not sent to workers.
        judge = self.judge if cluster.in_process(len(pairs), pool.workers or 1) else Judge(self.judge.found)
        map_shards(cluster, judge, missing, "Confirming", pool, rows=len(pairs))
        for staged, _ in missing:
            staged.unlink()
        return np.concatenate([read_array(target, np.dtype(np.float32)) for target in targets])
