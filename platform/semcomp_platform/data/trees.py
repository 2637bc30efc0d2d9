"""Giving shards their trees, with a pool of actors that each load the parser once."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semcomp.config import ComponentSpec
from semcomp.io.files import digest, fingerprint
from semcomp.io.paths import AnyPath, sizes
from semcomp.io.shards import Shards, read_shard, write_arrow
from semcomp.parsers.balanced import BalancedParser
from semcomp.parsers.parser import Parser
from semcomp.registry import TOKENIZERS
from semcomp.sentences import cut_by_tokens, sentence_rows
from semcomp.serialization.config import read_config
from semcomp.serialization.loading import load_parser
from semcomp_platform.data.shards import describe, reuse_or_build, write_shard
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import Pool, map_shards
from semcomp_platform.runtime.storage_checks import shards_home

WINDOW_ROWS = 1_000_000
"""A sentence is parsed once however often it comes in so many rows, whose trees are held in memory together."""
PART_TEXTS = 5000

_PARSED = ("tokens", "left", "right")
_SCHEMA = pa.schema(
    {"text": pa.string(), "tokens": pa.list_(pa.string())} | dict.fromkeys(_PARSED[1:], pa.list_(pa.int32()))
)

log = logging.getLogger(__name__)


def parser_digest(model: AnyPath) -> str:
    return digest(sizes(model / "parser"))


def parse_shards(
    cluster: Cluster,
    shards: Shards,
    model: AnyPath,
    split: str = "all",
    home: AnyPath | None = None,
    keep: bool = False,
) -> Shards:
    """The split as a model folder would read its raw text: by its own tokenizer and, if it has one, its parser.

    Unless they are to be kept, any trees that the corpus had are replaced, and the labels of their phrases go too.
    """
    model, config = read_config(model)
    tokenizer, parser = config["model"]["tokenizer"], config["model"]["parser"]
    weights, keep = parser_digest(model), keep and "left" in shards.columns
    identity = fingerprint([shards.manifest["fingerprint"], split, tokenizer, parser, weights, keep])

    def build(folder: AnyPath) -> dict[str, Any]:
        files, entries = shards.split(split).files, {}
        for window in cut_by_tokens(shards.split(split).rows, WINDOW_ROWS):
            texts = pc.unique(pa.chunked_array([_wanting(read_shard(file), keep) for file in files[window]]))
            trees = _parsed(cluster, _Parse(model, tokenizer), texts, folder)
            for file in files[window]:
                entries[file.name] = write_shard(_with_trees(read_shard(file), trees, keep), folder / file.name)
        splits = {
            name: {key: facts[key] for key in facts if key not in ("trees", "unparsed")}
            | {"shards": [entries[shard["file"]] for shard in facts["shards"]]}
            for name, facts in shards.manifest["splits"].items()
            if split in (name, "all")
        }
        schema = describe(read_shard(folder / files[0].name).schema)
        return shards.manifest | {"parser": parser, "schema": schema, "splits": splits}

    return reuse_or_build(identity, build, (home or shards_home(cluster)) / identity)


def _wanting(rows: pa.Table, keep: bool) -> pa.Array:
    sentences = sentence_rows(rows, "text", "left")
    return pc.unique(sentences["text"].filter(sentences["left"].is_null()) if keep else sentences["text"])


def _parsed(cluster: Cluster, work: "_Parse", texts: pa.Array, folder: AnyPath) -> pa.Table:
    """A row for each text."""
    log.info(f"Parsing {len(texts):,} distinct texts.")
    parts = [folder / f"{start}.texts" for start in range(0, len(texts), PART_TEXTS)]
    for index, part in enumerate(parts):
        write_arrow(pa.table({"text": texts.slice(index * PART_TEXTS, PART_TEXTS)}), part)
    made = map_shards(cluster, work, parts, "Parsing", Pool(), rows=len(texts))
    trees = pa.concat_tables([_SCHEMA.empty_table(), *map(read_shard, made)]).combine_chunks()
    for file in parts + made:
        file.unlink()
    return trees


def _with_trees(rows: pa.Table, trees: pa.Table, keep: bool) -> pa.Table:
    columns = dict(zip(rows.schema.names, rows.columns, strict=True))
    for prefix in [name.removesuffix("tokens") for name in columns if name.endswith("tokens")]:
        found = trees.take(pc.index_in(rows[f"{prefix}text"], trees["text"]))
        for name in _PARSED:
            parsed = found[name]
            columns[prefix + name] = (
                pc.if_else(rows[f"{prefix}left"].is_null(), parsed, rows[prefix + name]) if keep else parsed
            )
    if "phrase_labels" in columns and not keep:
        offsets = columns["left"].combine_chunks().offsets
        columns["phrase_labels"] = pa.ListArray.from_arrays(offsets, pa.nulls(offsets[-1].as_py(), pa.string()))
    return pa.table(columns)


@dataclass
class _Parse:
    model: AnyPath
    tokenizer: ComponentSpec

    @cached_property
    def parser(self) -> Parser:
        found = load_parser(self.model)
        return found[1] if found else BalancedParser(None)

    def __call__(self, part: AnyPath) -> AnyPath:
        texts, tokenizer = read_shard(part)["text"], TOKENIZERS.build(self.tokenizer)
        # A corpus can have a token, such as a lone soft hyphen, that is no token in raw text.
        tokens = [tokenizer(text)[0] or [text] for text in texts.to_pylist()]
        forests = [self.parser.parse(tokens[run]) for run in cut_by_tokens([len(words) for words in tokens])]
        offsets = np.cumsum([0, *(2 * len(words) - 1 for words in tokens)], dtype=np.int32)
        columns = {"text": texts, "tokens": tokens}
        for side in ("left", "right"):
            local = [np.maximum(getattr(f, side) - np.repeat(f.offsets[:-1], np.diff(f.offsets)), -1) for f in forests]
            columns[side] = pa.ListArray.from_arrays(offsets, np.concatenate(local).astype(np.int32))
        write_arrow(pa.table(columns, _SCHEMA), made := part.with_name(f"{part.name}.trees"))
        return made
