"""A batch of sentences: the one form in which training, embedding and prediction hand text to an encoder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from semcomp.errors import UserError
from semcomp.structure.trees import Forest, Indices, offsets_of, ranges
from semcomp.text.columns import Cells
from semcomp.text.marks import Marked

if TYPE_CHECKING:
    import pyarrow as pa

SECOND = "second_"
"""The prefix of the shard columns for a pair's second sentence."""

NEIGHBOURS = ("before", "after")
"""The shard columns for the tokens of a sentence's neighbours in its book. They are empty at the book's ends."""

STATES = "contextual_states"
"""The derived column of contextual words: for each of a row's sentences, the bytes of a float16 row for each token."""

BATCH_TOKENS = 4096
"""The most tokens in a batch that is scored or embedded."""


@dataclass(frozen=True, eq=False)
class Sentences:
    """Sentences back to back, with no padding.

    words:   the batch's distinct tokens, so that each is looked up or composed once
    tokens:  [tokens] indices into `words`
    offsets: [sentences + 1] where each sentence starts in `tokens`
    forest:  the sentences' trees, if they have any
    ranks:   [words] for an encoder that asks, each word's place by frequency in training, from 1; 0 if it has none
    entities: [sentences, 2, 2] if every sentence has two marked, their starts and stops among its tokens
    states:  [tokens, width] for contextual words, if they have been computed
    cells:   for rows of several columns, where each text lies among the tokens, and the features
    """

    words: list[str]
    tokens: Indices
    offsets: Indices
    forest: Forest | None = None
    ranks: Indices | None = None
    entities: Indices | None = None
    states: np.ndarray | None = None
    cells: Sequence[Cells] | None = None

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]], forest: Forest | None = None) -> Sentences:
        seen: dict[str, int] = {}
        tokens = [seen.setdefault(token, len(seen)) for token in chain.from_iterable(sentences)]
        marked = [one.entities for one in sentences if isinstance(one, Marked) and one.entities]
        entities = np.array(marked, np.int64).reshape(-1, 2, 2) if len(marked) == len(sentences) else None
        offsets = offsets_of([len(one) for one in sentences])
        return cls(list(seen), np.array(tokens, np.int64), offsets, forest, entities=entities)

    @classmethod
    def from_rows(cls, rows: pa.Table) -> Sentences:
        """From the `tokens`, `left` and `right` columns of shard rows. There is no forest if any row lacks its tree."""
        tokens, offsets = flattened(rows["tokens"])
        coded = tokens.dictionary_encode()
        words = coded.dictionary.to_numpy(zero_copy_only=False).tolist()
        forest = None
        if "left" in rows.schema.names and not rows["left"].null_count:
            (left, nodes), (right, _) = flattened(rows["left"]), flattened(rows["right"])
            forest = Forest.from_local(left.to_numpy(), right.to_numpy(), np.diff(nodes))
        entities = None
        if "entities" in rows.schema.names:
            entities = flattened(rows["entities"])[0].to_numpy().astype(np.int64).reshape(-1, 2, 2)
        states = None
        if STATES in rows.schema.names and len(tokens):
            import pyarrow.compute as pc

            matrices = pc.list_element(rows[STATES], 0).to_pylist()
            states = np.frombuffer(b"".join(matrices), np.float16).reshape(len(tokens), -1)
        return cls(words, coded.indices.to_numpy().astype(np.int64), offsets, forest, entities=entities, states=states)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> list[str]:
        return [self.words[token] for token in self.tokens[self.offsets[index] : self.offsets[index + 1]]]

    def __iter__(self) -> Iterator[list[str]]:
        return (self[index] for index in range(len(self)))

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Indices:
        """[tokens] each token's sentence"""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def trees(self) -> Forest:
        if self.forest is None:
            raise ValueError("These sentences have not been parsed.")
        return self.forest

    def spans(self, index: int) -> list[dict[str, Any]]:
        """The `text` of each node of a sentence's tree, and where among its tokens that has its `start` and `stop`."""
        tokens, nodes = self[index], slice(*self.trees.offsets[index : index + 2])
        starts, stops = ((ends[nodes] - self.offsets[index]).tolist() for ends in self.trees.spans)
        return [{"text": " ".join(tokens[a:b]), "start": a, "stop": b} for a, b in zip(starts, stops, strict=True)]

    def phrases(self, nodes: Indices) -> Sentences:
        """The words under each of `nodes`, as sentences of their own. They keep the whole sentence's `states`."""
        starts, stops = (ends[nodes] for ends in self.trees.spans)
        places = ranges(starts, stops)
        states = None if self.states is None else self.states[places]
        return Sentences(self.words, self.tokens[places], offsets_of(stops - starts), states=states)


def flattened(column: pa.ChunkedArray) -> tuple[pa.Array, Indices]:
    """The values of a list column, and where each row starts among them."""
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    offsets = lists.offsets.to_numpy().astype(np.int64)
    return lists.values.slice(offsets[0], offsets[-1] - offsets[0]), offsets - offsets[0]


def sentence_rows(rows: pa.Table, *columns: str) -> pa.Table:
    """Some columns, such as `tokens`, with a row for each sentence: all the first ones, and then any second ones."""
    import pyarrow as pa
    import pyarrow.compute as pc

    prefixes = [name.removesuffix("tokens") for name in rows.schema.names if name.endswith("tokens")]
    names = [name for name in columns if name in rows.schema.names]
    sides = []
    for index, prefix in enumerate(sorted(prefixes)):
        sides.append(rows.select([name if name == STATES else prefix + name for name in names]).rename_columns(names))
        if STATES in names:
            sides[-1] = sides[-1].set_column(names.index(STATES), STATES, pc.list_slice(rows[STATES], index, index + 1))
    return pa.concat_tables(sides)


def cut_by_count(count: int, batch_size: int | None) -> list[slice]:
    """Runs of at most a caller's `batch_size` items. There is one even for no items."""
    if batch_size is None:
        return [slice(0, count)]
    if isinstance(batch_size, bool) or not isinstance(batch_size, int | np.integer) or batch_size < 1:
        raise UserError(f"batch_size cannot be {batch_size!r}; give a whole number from 1, or None.")
    return [slice(start, start + batch_size) for start in range(0, count or 1, batch_size)]


def cut_by_tokens(lengths: Sequence[int] | Indices, budget: int = BATCH_TOKENS) -> Iterator[slice]:
    """Runs of neighbours that hold at most `budget` tokens; an item over the budget is a run by itself."""
    offsets = offsets_of(lengths)
    start = 0
    while start < len(lengths):
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + budget, side="right")) - 1)
        yield slice(start, stop)
        start = stop


def cut_pairs(lengths: Sequence[int] | Indices) -> Iterator[slice]:
    """Attention pads every pair to the longest, so a long one must not share its batch with many short ones."""
    for run in cut_by_tokens(lengths):
        start = run.start
        while start < run.stop:
            longest = np.maximum.accumulate(lengths[start : run.stop])
            stop = start + max(1, int((longest * np.arange(1, len(longest) + 1) <= 4 * BATCH_TOKENS).sum()))
            yield slice(start, start := stop)


def row_lengths(rows: pa.Table) -> Indices:
    """The tokens in all of each shard row's sentences."""
    import pyarrow.compute as pc

    columns = [rows[name] for name in rows.schema.names if name.endswith("tokens")]
    return np.sum([pc.list_value_length(column).fill_null(0).to_numpy() for column in columns], axis=0, dtype=np.int64)


def row_batches(rows: pa.Table) -> Iterator[pa.Table]:
    """Shard rows in order, cut by the tokens of all their sentences."""
    cut = cut_pairs if f"{SECOND}tokens" in rows.schema.names else cut_by_tokens
    return (rows[run] for run in cut(row_lengths(rows)))
