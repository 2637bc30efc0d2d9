"""A teacher's vectors for some shards, computed once on Ray Data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from semcomp.embedder import Embedder, Found, find_model
from semcomp.engine import has_bfloat16
from semcomp.errors import UserError
from semcomp.files import fingerprint
from semcomp.sentences import cut_by_tokens
from semcomp.shards import Shards, read_shard
from semcomp.storage import Place
from semcomp.text.basic import BasicTokenizer
from semcomp.text.tokens import TokenizerConfig
from semcomp.text.wordpiece import INSIDE
from semcomp_platform.cluster import Cluster
from semcomp_platform.parts import Pool, map_parts
from semcomp_platform.prepare import SHARD_ROWS
from semcomp_platform.shard_folders import describe, reuse_or_build, rewritten, write_shard

MOST_PIECES = 100_000
"""Of the teacher's vocabulary, from its start."""

log = logging.getLogger(__name__)


def _vectors(teacher: Embedder, texts: Sequence[str]) -> pa.Array:
    """Of length 1, in float16. The teacher's products are in bfloat16 where the processor has it."""
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(torch.device("cpu"))):
        vectors = teacher.encode_tokens([teacher.tokenizer(text)[0] for text in texts])
    if not np.isfinite(vectors).all():
        raise UserError("The teacher gives NaN or infinite vectors; choose another with --set teacher=NAME.")
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    offsets = np.arange(len(texts) + 1, dtype=np.int32) * teacher.size
    return pa.ListArray.from_arrays(offsets, vectors.astype(np.float16).ravel())


@dataclass
class _Teach:
    found: Found
    out: Place

    @cached_property
    def teacher(self) -> Embedder:
        (teacher := self.found.open()).require("vectors")
        return teacher

    def __call__(self, shards: Sequence[Place]) -> list[dict[str, Any]]:
        entries = []
        for shard in shards:
            rows = read_shard(shard)
            vectors = _vectors(self.teacher, rows["text"].to_pylist())
            entries.append(write_shard(rows.append_column("teacher", vectors), self.out / shard.name))
        return entries


def taught(cluster: Cluster, shards: Shards, teacher: str) -> Shards:
    """The shards with the column `teacher`, kept beside them for any later run with the same teacher."""
    found = find_model(teacher)
    identity = fingerprint([shards.manifest["fingerprint"], "teacher", found.digest()])

    def build(folder: Place) -> dict[str, Any]:
        every, work = shards.split("all"), _Teach(found, folder)
        log.info(f"Asking {teacher} for {len(every):,} vectors.")
        parts = [every.files[run] for run in cut_by_tokens(every.rows, SHARD_ROWS)]
        made = map_parts(cluster, work, parts, "Teaching", Pool())
        return rewritten(shards, folder, [entry for part in made for entry in part])

    return reuse_or_build(identity, build, shards.folder.parent / identity)


def taught_pieces(teacher: str, home: Place) -> pa.Table | None:
    """A transformer's vocabulary as lower-case word pieces, each with its vector as a text by itself."""
    if not (found := find_model(teacher)).yardstick:
        return None
    identity = fingerprint(["pieces", found.digest()])

    def build(folder: Place) -> dict[str, Any]:
        model: Any = found.open()
        split, pieces = BasicTokenizer(TokenizerConfig()), dict[str, str]()
        for text, starts_word in model.vocabulary()[:MOST_PIECES]:
            if len(words := split(text)[0]) == 1 and (starts_word or words[0].isalnum()):
                pieces.setdefault(INSIDE * (not starts_word) + words[0], words[0])
        rows = pa.table({"piece": list(pieces), "teacher": _vectors(model, list(pieces.values()))})
        split_facts = {"kept": len(rows), "shards": [write_shard(rows, folder / "train-00000.arrow")]}
        return {"schema": describe(rows.schema), "splits": {"train": split_facts}}

    return next(reuse_or_build(identity, build, home / identity).split("train").tables())
