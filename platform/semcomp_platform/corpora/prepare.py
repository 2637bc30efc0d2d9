"""From a corpus to Arrow shards."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa

from semcomp.config import ComponentSpec
from semcomp.errors import UserError
from semcomp.io.files import digest, fingerprint
from semcomp.io.paths import AnyPath, Location, as_path, remove_folder
from semcomp.io.shards import MANIFEST, SPLITS, Shards, read_shard
from semcomp.registry import NORMALIZER, TOKENIZERS
from semcomp.text.marks import Marked
from semcomp.text.tokens import Tokenizer
from semcomp_platform.corpora.corpus import Corpus, Dropped, Record
from semcomp_platform.corpora.staging import Staged, stage
from semcomp_platform.corpora.tables.labels import counted, is_number
from semcomp_platform.corpora.tables.splits.census import Splitter
from semcomp_platform.corpora.tables.splits.splitting import TABLE_VERSION
from semcomp_platform.corpora.tables.stored_table import stored_table
from semcomp_platform.data.shards import describe, reuse_or_build, write_shard
from semcomp_platform.data.tables.faults import dedupe_logs
from semcomp_platform.data.tables.spans import RowSpan, even_spans
from semcomp_platform.registry import CORPORA
from semcomp_platform.runtime.cluster import Cluster
from semcomp_platform.runtime.mapping import map_shards
from semcomp_platform.runtime.storage_checks import require_readable, require_writable, shards_home

SHARD_ROWS = 10_000
_HELD_TOKENS = 1_000_000
"""The most that are held as Python's strings, which take eight times the room of Arrow's."""

log = logging.getLogger(__name__)


def prepare(
    cluster: Cluster,
    corpus: ComponentSpec | str,
    source: Location | None = None,
    out: Location | None = None,
    tokenizer: ComponentSpec | str | None = None,
    *,
    home: AnyPath | None = None,
    by_index: bool = False,
    recorded: Mapping[str, Any] | None = None,
) -> Shards:
    """The corpus as shards, in `out` or else under `home`. A `source` that is already a folder of shards is used.

    `by_index` keeps the numbers of a table's labels, even if it has names for them. `recorded` is what a run or a
    model says of its data: that same table is read and split as it was then.
    """
    corpus = CORPORA.complete(corpus)
    tokenizer = TOKENIZERS.complete(tokenizer or CORPORA.find(corpus["name"]).tokenizer)
    if source is not None and (as_path(source) / MANIFEST).is_file():
        require_readable(cluster, as_path(source) / MANIFEST, "--source")
        return _ready_made(as_path(source), out, tokenizer)
    if out is not None:
        require_writable(cluster, as_path(out), "--out")
    reader: Corpus = CORPORA.build(corpus)
    reader.by_index = by_index
    stored = stored_table(cluster, reader, source)
    path: Any = stored.files.source if stored else reader.locate(source)
    reading = reader.reading(path) if path else None
    facts: dict[str, Any] = {"corpus": corpus, "tokenizer": tokenizer}
    facts["source_digest"] = stored.files.digest() if stored else path and digest(reader.files(path))
    if hidden := reader.hidden():
        facts["hidden"] = fingerprint(sorted(hidden))
    same_source = recorded and recorded.get("source_digest") == facts["source_digest"]
    version = recorded.get("table_version", 0) if recorded and same_source else TABLE_VERSION
    if recorded and not same_source and (corpus.get("group") or corpus.get("time")):
        # Another table is scored whole, so it needs no column to be split by.
        unsplit = corpus | {"group": None, "time": None}
        return prepare(cluster, unsplit, source, out, tokenizer, home=home, by_index=by_index)
    if reading is not None:
        facts |= {"tables": reading, "by_index": by_index}
    if version and (reading is not None or hasattr(reader, "table_version")):
        facts["table_version"] = version
    if hasattr(reader, "table_version"):
        reader.table_version = version
    warnings: list[str] = []

    def build(folder: AnyPath) -> dict[str, Any]:
        scratch = folder / "records"
        with dedupe_logs() as said, Splitter(scratch, version, cluster) as splitter:
            staged = stored.stage(splitter, SHARD_ROWS) if stored else stage(reader.records(path), scratch, SHARD_ROWS)
        warnings.extend(said)
        if not staged:
            raise UserError(f"{path} has no rows; give --source a file with some.")
        results = map_shards(
            cluster,
            _MakeShard(reader, TOKENIZERS.build(tokenizer), hidden),
            list(_shards_of(staged, folder)),
            "Preparing",
            rows=sum(file.rows for file in staged),
        )
        remove_folder(scratch)
        held = sum((result.labels for result in results), Counter[str]())
        names = [] if by_index else list(reader.class_names)
        labels = reader.labels or sorted(reader.implied(set(held)), key=lambda label: _order(label, names))
        splits = {split: _summary(made) for split in SPLITS if (made := [r for r in results if r.split == split])}
        about: dict[str, Any] = {
            "credit": reader.credit,
            "labels": list(labels),
            "made_splits": list(reader.made_splits),
        }
        if reading is not None:
            about |= {"label_counts": {label: held[label] for label in labels if held[label]}, "class_names": names}
            about |= {"warnings": warnings, "splitting": splitter.note}
        if reader.settled:
            about["settled"] = reader.settled
        about["subset"] = reader.subset({split: splits[split]["kept"] for split in splits})
        return facts | about | {"schema": describe(reader.schema), "splits": splits}

    identity = _fingerprint(reader, facts)
    shards = reuse_or_build(identity, build, as_path(out) if out else (home or shards_home(cluster)) / identity)
    for warning in () if warnings else shards.manifest.get("warnings", ()):
        log.warning(warning)
    for name, split in shards.manifest["splits"].items():
        dropped = "".join(f", {count:,} dropped ({reason})" for reason, count in split["dropped"].items())
        cut = f", {split['cut']:,} cut to {tokenizer['max_tokens']} tokens" if split["cut"] else ""
        bare = f", {split['unparsed']:,} texts with no tree" if split.get("trees") and split["unparsed"] else ""
        log.info(f"{corpus['name']} {name}: {split['kept']:,} rows{dropped}{cut}{bare}.")
    if note := shards.manifest.get("splitting"):
        log.info(note)
    if counts := shards.manifest.get("label_counts"):
        log.info(f"Labels: {counted(counts)}.")
    if subset := shards.manifest["subset"]:
        log.info(f"This is a subset of the corpus: {subset}. Its scores are not comparable with published ones.")
    return shards


def _fingerprint(reader: Corpus, facts: dict[str, Any]) -> str:
    tokenizer = {key: value for key, value in facts["tokenizer"].items() if (key, value) != (NORMALIZER, 0)}
    parts = {"corpus": reader.fingerprinted(facts["corpus"]), "tokenizer": tokenizer}
    return fingerprint([1, reader.version, facts | parts])


def _ready_made(source: AnyPath, out: Location | None, tokenizer: ComponentSpec) -> Shards:
    shards = Shards(source)
    if out is not None:
        raise UserError(f"{source} holds shards already; pass it to run or evaluate as --source.")
    theirs, version = shards.manifest["tokenizer"], tokenizer[NORMALIZER]
    if theirs | {NORMALIZER: version} != tokenizer | {NORMALIZER: version}:
        raise UserError(f"{source} was split by the tokenizer {theirs}; prepare it again.")
    if theirs[NORMALIZER] != version:
        log.warning(
            f"{source} has tokens of {NORMALIZER}={theirs[NORMALIZER]}, which are used as they are; for the "
            f"model's own, prepare it again with --set tokenizer.{NORMALIZER}={version}."
        )
    if not shards.whole():
        raise UserError(f"A shard in {source} is missing or cut short; prepare it again.")
    return shards


def _order(label: str, names: Sequence[str]) -> tuple[int, bool, float, str]:
    numeric = is_number(label)
    return names.index(label) if label in names else len(names), not numeric, float(label) if numeric else 0, label


def _shards_of(staged: Sequence[Staged], folder: AnyPath) -> Iterator[tuple[AnyPath, list[RowSpan]]]:
    """Each shard's path, and its records. They are the same however the records were divided among files."""
    for split in SPLITS:
        files = ((part.file, part.rows) for part in staged if part.split == split)
        for index, spans in enumerate(even_spans(files, SHARD_ROWS)):
            yield folder / f"{split}-{index:05}.arrow", spans


@dataclass(frozen=True)
class _Made:
    split: str
    shard: dict[str, Any] | None
    dropped: Counter[str]
    cut: int
    labels: Counter[str]
    trees: Counter[str]


@dataclass(frozen=True)
class _MakeShard:
    corpus: Corpus
    tokenizer: Tokenizer
    hidden: frozenset[str]

    def _without_hidden(self, text: str) -> tuple[list[str], bool]:
        tokens, cut = self.tokenizer(text)
        return [token for token in tokens if token.lower() not in self.hidden], cut

    def __call__(self, part: tuple[AnyPath, Sequence[RowSpan]]) -> _Made:
        target, spans = part
        rows, parts, held, dropped, cut = [], [], 0, Counter[str](), 0
        labels = Counter[str]()
        # A book's sentence is tokenized three times in a row: as a text, and as each neighbour's context.
        tokenizer = lru_cache(8)(self._without_hidden if self.hidden else self.tokenizer)
        for record in (one for file, start, stop in spans for one in read_shard(file)[start:stop].to_pylist()):
            try:
                row = self.corpus.example(record)
                cut += self._tokenize(row, tokenizer)
                rows.append(row)
                held += len(row.get("tokens") or ())
                if row.get("label") is not None:
                    labels[row["label"]] += 1
                if self.corpus.settled and row.get("labels"):
                    labels.update(row["labels"])
            except Dropped as reason:
                dropped[str(reason)] += 1
            if held > _HELD_TOKENS:
                parts.append(pa.Table.from_pylist(rows, self.corpus.schema))
                rows, held = [], 0
        table = pa.concat_tables([*parts, pa.Table.from_pylist(rows, self.corpus.schema)])
        shard = write_shard(table, target) if len(table) else None
        trees = Counter[str]()
        for sides in (table[name] for name in table.schema.names if name.endswith("left")):
            trees.update(trees=len(sides) - sides.null_count, unparsed=sides.null_count)
        return _Made(target.name.partition("-")[0], shard, dropped, cut, labels, trees)

    def _tokenize(self, row: Record, tokenizer: Callable[[str], tuple[list[str], bool]]) -> bool:
        """Fill in the row's tokens, and say whether any text was over the length limit."""
        cut = False
        if columns := self.corpus.table_columns:
            tokens, cut = columns.tokenized(self.tokenizer, row["cells"])
            row |= columns.shard_row(tokens)
        for column in self.corpus.schema.names:
            if column in self.corpus.side_texts:
                row[column] = tokenizer(row[column])[0]
            elif column.endswith("tokens"):
                if column not in row:
                    row[column], over = tokenizer(row[column.removesuffix("tokens") + "text"] or "")
                    cut |= over
                if not row[column]:
                    raise Dropped("blank text")
            elif column == "entities":
                row[column] = _entities(row["tokens"])
        return cut


def _entities(tokens: list[str]) -> list[int]:
    if not isinstance(tokens, Marked):
        raise UserError(
            "This corpus's texts have marks, which only the tokenizer marked reads; use a relations recipe."
        )
    if tokens.problem:
        raise Dropped(f"the text {tokens.problem.partition(';')[0]}")
    return tokens.entities


def _summary(results: list[_Made]) -> dict[str, Any]:
    shards = [result.shard for result in results if result.shard]
    return {
        "kept": sum(shard["rows"] for shard in shards),
        "dropped": dict(sum((result.dropped for result in results), Counter[str]())),
        "cut": sum(result.cut for result in results),
        **{key: sum(result.trees[key] for result in results) for key in results[0].trees},
        "shards": shards,
    }
