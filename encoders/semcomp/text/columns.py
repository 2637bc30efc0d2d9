"""A row of several columns: its texts, which are read back to back, and the categories and numbers beside them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from semcomp.errors import UserError
from semcomp.io.files import read_json, write_json
from semcomp.text.tokens import Tokenizer

if TYPE_CHECKING:
    import pyarrow as pa

FILE = "columns.json"
TEXT_LENGTHS, FEATURE_CELLS = "text_lengths", "feature_cells"
"""Shard columns with a field for each of the table's: how many of `tokens` are a text's, and a feature as written."""
BETWEEN = "\n\n"
NO_TEXT = "."
"""The one token of a row that has features alone."""

Row = Mapping[str, Any]


class Cells(NamedTuple):
    """The count of each text's tokens, and each feature as text: blank if it is missing, and None if it is withheld."""

    lengths: Sequence[int]
    features: Sequence[str | None]


class RowTokens(list[str]):
    """The tokens of all of a row's texts."""

    def __init__(self, texts: Sequence[Sequence[str]], features: Sequence[str | None]) -> None:
        super().__init__(token for tokens in texts for token in tokens)
        self.cells = Cells(list(map(len, texts)), features)
        if not self and any(cell is None or cell.strip() for cell in features):
            self.append(NO_TEXT)

    @property
    def texts(self) -> list[list[str]]:
        lengths = self.cells.lengths
        return [self[sum(lengths[:index]) :][:length] for index, length in enumerate(lengths)]


def listed(names: Iterable[str]) -> str:
    *others, last = map(repr, names)
    return f"{', '.join(others)} and {last}" if others else last


def _cell(value: Any, name: str) -> str:
    """None, and NaN in each of pandas' forms, are blank."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | Mapping | list | tuple | set) or getattr(value, "ndim", 0) > 0:
        raise UserError(f"has {type(value).__name__} in the column {name!r}; give a string, a number or a date")
    return "" if value is None or str(value) in ("nan", "NaN", "NaT", "<NA>") else str(value)


def _within(texts: Sequence[list[str]], limit: int) -> list[list[str]]:
    """The longest are cut first, so a short title outlasts a long body."""
    kept, left = [0] * len(texts), limit
    for done, index in enumerate(sorted(range(len(texts)), key=lambda index: len(texts[index]))):
        kept[index] = min(len(texts[index]), math.ceil(left / (len(texts) - done)))
        left -= kept[index]
    return [tokens[:count] for tokens, count in zip(texts, kept, strict=True)]


class Columns(NamedTuple):
    """The names of a table's. A row's `cells` are in the order of `names`."""

    texts: Sequence[str]
    features: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return [*self.texts, *self.features]

    @property
    def fields(self) -> list[pa.Field]:
        """What they add to the shards."""
        import pyarrow as pa

        parts = (TEXT_LENGTHS, self.texts, pa.int32()), (FEATURE_CELLS, self.features, pa.string())
        return [pa.field(field, pa.struct(dict.fromkeys(names, kind))) for field, names, kind in parts if names]

    @classmethod
    def in_shards(cls, schema: pa.Schema) -> Self | None:
        """None for a corpus of one column."""
        found = ([one.name for one in schema.field(name).type] for name in _in(schema))
        return cls(*found) if TEXT_LENGTHS in schema.names else None

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self._asdict())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_json(folder / FILE))

    def keys_among(self, given: Collection[Any]) -> list[Any]:
        """Names match as in a file's header, whatever their case. A refusal is the rest of a sentence about a row."""
        spelt = {str(key).strip().casefold(): key for key in given}
        keys = [name if name in given else spelt.get(name.strip().casefold()) for name in self.names]
        if missing := [name for name, key in zip(self.names, keys, strict=True) if key is None]:
            raise UserError(f"has no column {listed(missing)}; give each, with None or null for a blank")
        return keys

    def cells(self, row: Row) -> list[str]:
        return [_cell(row[key], name) for key, name in zip(self.keys_among(row), self.names, strict=True)]

    def joined(self, cells: Sequence[str]) -> str:
        """The text by which a row is known and shown. One that has none is known by its features."""
        text = BETWEEN.join(cell for cell in cells[: len(self.texts)] if cell.strip())
        return text or " | ".join(cell for cell in cells if cell.strip())

    def tokenized(self, tokenizer: Tokenizer, cells: Sequence[str]) -> tuple[RowTokens, bool]:
        """The texts share the tokenizer's limit. It also says whether any was cut."""
        texts, cuts = zip(*map(tokenizer, cells[: len(self.texts)]), strict=True)
        over = sum(map(len, texts)) > tokenizer.max_tokens
        tokens = RowTokens(_within(texts, tokenizer.max_tokens) if over else texts, cells[len(self.texts) :])
        return tokens, over or any(cuts)

    def cells_of(self, tokens: Sequence[str]) -> Cells:
        """The tokens of a plain text, as in a test of robustness, are those of the first column."""
        if isinstance(tokens, RowTokens):
            return tokens.cells
        return Cells([len(tokens), *[0] * (len(self.texts) - 1)], [None] * len(self.features))

    def shard_row(self, tokens: RowTokens) -> dict[str, Any]:
        lengths = dict(zip(self.texts, tokens.cells.lengths, strict=True))
        features = dict(zip(self.features, tokens.cells.features, strict=True))
        return {"tokens": tokens, TEXT_LENGTHS: lengths, FEATURE_CELLS: features}


def _in(schema: pa.Schema) -> list[str]:
    return [name for name in (TEXT_LENGTHS, FEATURE_CELLS) if name in schema.names]


def cells_in(rows: pa.Table) -> list[Cells]:
    """Of shard rows."""
    lengths, *features = (
        zip(*(one.to_pylist() for one in rows[name].flatten()), strict=True) for name in _in(rows.schema)
    )
    return list(map(Cells, lengths, features[0] if features else [()] * len(rows)))
