"""Giving shards their trees, with a pool of actors that each load the parser once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from semcomp.files import digest, fingerprint
from semcomp.folder import load_parser
from semcomp.folder_config import read_config
from semcomp.parsers.balanced import BalancedParser
from semcomp.parsers.parser import Parser
from semcomp.registry import TOKENIZERS, Part
from semcomp.sentences import cut_by_tokens
from semcomp.shards import Shards, read_shard
from semcomp.storage import Place
from semcomp_platform.cluster import Cluster
from semcomp_platform.parts import Pool, map_parts
from semcomp_platform.shard_folders import describe, reuse_or_build, write_shard
from semcomp_platform.sharing import shards_home


def parse_shards(
    cluster: Cluster, shards: Shards, model: Place, split: str = "all", home: Place | None = None
) -> Shards:
    """The split as a model folder would read its raw text: by its own tokenizer and, if it has one, its parser.

    Any trees that the corpus had are replaced, and the labels of their phrases go with them.
    """
    model, config = read_config(model)
    tokenizer, parser = config["model"]["tokenizer"], config["model"]["parser"]
    weights = digest((model / "parser").glob("*"))
    identity = fingerprint([shards.manifest["fingerprint"], split, tokenizer, parser, weights])

    def build(folder: Place) -> dict[str, Any]:
        files = shards.split(split).files
        made = map_parts(cluster, _ParseShard(model, tokenizer, folder), files, "Parsing", Pool())
        entries = {entry["file"]: entry for entry in made}
        splits = {
            name: facts | {"shards": [entries[shard["file"]] for shard in facts["shards"]]}
            for name, facts in shards.manifest["splits"].items()
            if split in (name, "all")
        }
        schema = describe(read_shard(folder / files[0].name).schema)
        return shards.manifest | {"parser": parser, "schema": schema, "splits": splits}

    return reuse_or_build(identity, build, (home or shards_home(cluster)) / identity)


@dataclass
class _ParseShard:
    model: Place
    tokenizer: Part
    folder: Place

    @cached_property
    def parser(self) -> Parser | None:
        found = load_parser(self.model)
        return found[1] if found else None

    def __call__(self, file: Place) -> dict[str, Any]:
        rows, tokenizer = read_shard(file), TOKENIZERS.build(self.tokenizer)
        columns = dict(zip(rows.schema.names, rows.columns, strict=True))
        for prefix in [name.removesuffix("tokens") for name in columns if name.endswith("tokens")]:
            # A corpus can have a token, such as a lone soft hyphen, that is no token in raw text.
            texts = [tokenizer(text)[0] or [text] for text in rows[f"{prefix}text"].to_pylist()]
            columns[f"{prefix}tokens"] = pa.array(texts, pa.list_(pa.string()))
            columns |= self._trees(texts, prefix)
        if "phrase_labels" in columns:
            offsets = columns["left"].offsets
            columns["phrase_labels"] = pa.ListArray.from_arrays(offsets, pa.nulls(offsets[-1].as_py(), pa.string()))
        return write_shard(pa.table(columns), self.folder / file.name)

    def _trees(self, texts: list[list[str]], prefix: str) -> dict[str, pa.Array]:
        parser = self.parser or BalancedParser(None)
        forests = [parser.parse(texts[run]) for run in cut_by_tokens([len(tokens) for tokens in texts])]
        offsets = np.cumsum([0, *(2 * len(tokens) - 1 for tokens in texts)], dtype=np.int32)
        sides = {}
        for side in ("left", "right"):
            local = [np.maximum(getattr(f, side) - np.repeat(f.offsets[:-1], np.diff(f.offsets)), -1) for f in forests]
            sides[prefix + side] = pa.ListArray.from_arrays(offsets, np.concatenate(local).astype(np.int32))
        return sides
