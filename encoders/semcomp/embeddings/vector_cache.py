"""Parsed word vectors, kept in the cache as one Arrow file that is memory-mapped.

A record batch holds a block. Its metadata has a CRC-32 of all but the vectors, which runs on from batch to batch and
starts from the source's hash. Each vector has a CRC-32 of its own, so a reader touches only the rows that it takes.
"""

import json
import logging
import os
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from semcomp.embeddings.vector_file import VectorBlock, parse_blocks
from semcomp.errors import Unavailable
from semcomp.io.atomic import atomic_write, remove_drafts
from semcomp.io.cache import cache_folder
from semcomp.io.files import fingerprint
from semcomp.io.hashes import LARGE, remembered_sha256

FORMAT_VERSION = 1
"""Part of the file's name, so that releases can share a cache. Raise it whenever the parser's results change."""

_SCHEMA = pa.schema({"token": pa.string(), "line": pa.int64(), "crc": pa.uint32(), "vector": pa.list_(pa.float32())})

T = TypeVar("T")

log = logging.getLogger(__name__)


class _Unusable(Exception):
    """The cached copy is missing, stale or damaged."""


@dataclass
class _CachedBlock(VectorBlock):
    crcs: NDArray[np.uint32]

    def vector(self, row: int) -> NDArray[np.float32]:
        if zlib.crc32((vector := super().vector(row)).data) != self.crcs[row]:
            raise _Unusable
        return vector


def cached_copy(path: Path) -> Path:
    return cache_folder() / "vectors" / f"{fingerprint(os.path.abspath(path))}-v{FORMAT_VERSION}.arrow"


def scan(path: Path, take: Callable[[Iterator[VectorBlock]], T]) -> T:
    """What `take` makes of the file's blocks. It is called anew if the cached copy turns out to be damaged."""
    copy = cached_copy(path)
    if not os.path.isfile(path):
        return take(parse_blocks(path))
    with suppress(_Unusable):
        return take(_read(copy, path))
    with _turn_to_write(copy, path) as writable:
        if not writable:
            return take(parse_blocks(path))
        with suppress(_Unusable):
            return take(_read(copy, path))
        if path.stat().st_size >= LARGE:
            log.info(f"Reading {path} into the cache; later runs will not need to.")
        with closing(_parse_and_write(path, copy)) as blocks:
            return take(blocks)


def check_start(path: Path) -> None:
    """Refuse, without reading it all, a file that does not begin as one of vectors does."""
    try:
        next(_read(cached_copy(path), path))
    except _Unusable:
        if not path.is_fifo():
            list(islice(parse_blocks(path), 2))


@contextmanager
def _turn_to_write(copy: Path, path: Path) -> Iterator[bool]:
    """Waits for any other writer of the copy, and removes the draft of one that was killed."""
    with ExitStack() as held:
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(copy.with_suffix(".lock"))
            try:
                held.enter_context(lock.acquire(timeout=0))
            except Timeout:
                log.info(f"Waiting for another command, which is reading {path} into the cache.")
                held.enter_context(lock)
            remove_drafts(copy)
            writable = True
        except (OSError, NotImplementedError) as error:
            _say_uncached(path, error)
            writable = False
        yield writable


def _say_uncached(path: Path, error: Exception) -> None:
    log.info(f"{path} is not cached, so the next run will read it again ({error}).")


def _running_crc(crc: int, block: VectorBlock, crcs: NDArray[np.uint32]) -> int:
    text = "\n".join([*block.tokens, *block.warnings])
    return zlib.crc32(text.encode() + block.lines.tobytes() + crcs.tobytes(), crc)


def _read(copy: Path, path: Path) -> Iterator[VectorBlock]:
    try:
        file = pa.ipc.open_file(pa.memory_map(str(copy)))
        if file.schema != _SCHEMA:
            raise _Unusable
        source = remembered_sha256(path)
        if file.schema.metadata[b"source_sha256"] != source.encode():
            raise _Unusable
        crc, ended = zlib.crc32(source.encode()), False
        for index in range(file.num_record_batches):
            batch, metadata = file.get_batch_with_custom_metadata(index)
            batch.validate(full=True)
            about = json.loads(metadata[b"semcomp"])
            if not (ended := about is None):
                table = batch["vector"].values.to_numpy().reshape(len(batch), -1 if len(batch) else 0)
                tokens, lines, crcs = batch["token"].to_pylist(), batch["line"].to_numpy(), batch["crc"].to_numpy()
                block = _CachedBlock(tokens, lines, table, about["warnings"], crcs)
                if (crc := _running_crc(crc, block, crcs)) != about["crc"]:
                    raise _Unusable
                yield block
        if not ended:
            raise _Unusable
    except (OSError, pa.ArrowException, ValueError, LookupError, TypeError):
        raise _Unusable from None


def _parse_and_write(path: Path, copy: Path) -> Generator[VectorBlock, None, None]:
    """The file's blocks, which are copied as they pass for as long as the disk takes them."""
    blocks, unsent = parse_blocks(path), []
    try:
        source = remembered_sha256(path)
        crc = zlib.crc32(source.encode())
        schema = _SCHEMA.with_metadata({"source_sha256": source, "source": os.fsencode(os.path.abspath(path))})
        copy.unlink(missing_ok=True)
        with atomic_write(copy) as draft, draft.open("wb") as stream, pa.ipc.new_file(stream, schema) as file:
            for block in blocks:
                unsent.append(block)
                crcs = np.array([zlib.crc32(row) for row in block.table], np.uint32)
                crc = _running_crc(crc, block, crcs)
                offsets = np.arange(len(crcs) + 1, dtype=np.int32) * block.table.shape[1]
                vectors = pa.ListArray.from_arrays(offsets, block.table.ravel())
                batch = pa.record_batch([block.tokens, block.lines, crcs, vectors], schema)
                file.write_batch(batch, {"semcomp": json.dumps({"crc": crc, "warnings": block.warnings})})
                yield unsent.pop()
            file.write_batch(pa.record_batch([[]] * len(schema), schema), {"semcomp": "null"})
            if remembered_sha256(path) != source:
                raise OSError("it changed while it was read")
    except (OSError, Unavailable) as error:
        _say_uncached(path, error)
        yield from unsent
        yield from blocks
