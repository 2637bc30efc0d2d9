"""Setting a model's `Coverage` so that it loses few texts of its own kind."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from semcomp.features.ngrams import hashed
from semcomp.inference.abstention.coverage import EMOJI, Coverage, Evidence, Knows, Word, script_of, spellings_of
from semcomp.text.rare_words import ENOUGH_ROWS

if TYPE_CHECKING:
    from semcomp.io.shards import Split

ROWS_PER_LOSS = 450
"""Each of the two tests may lose one of this many rows, so together they lose under one in 200."""
HIGHEST_FLOOR = 0.5
COMMONEST, COMMON = 64, 300
ENOUGH_FOR_SCRIPTS = 600
"""A script that none of this many rows has is, at 95% confidence, in under one in 200."""
_RARE = 0.03
_MOST_SHARDS, _MOST_ROWS, _MOST_TOKENS = 8, 10_000, 500_000

Row = Sequence[Sequence[str]]
"""The tokens of a text, or of a pair's two."""


def sampled_rows(split: Split) -> list[Row]:
    """All of a small split's, or else evenly spaced ones."""
    from semcomp.io.shards import read_shard

    files, rows = split.files[:: math.ceil(len(split.files) / _MOST_SHARDS) or 1], list[Row]()
    for table in map(read_shard, files):
        table = table.select([name for name in ("tokens", "second_tokens") if name in table.schema.names])
        tokens = sum(len(chunk.values) for column in table.columns for chunk in column.chunks)
        step = math.ceil(len(files) * max(len(table) / _MOST_ROWS, tokens / _MOST_TOKENS)) or 1
        rows += zip(*(column.to_pylist() for column in table.take(np.arange(0, len(table), step)).columns), strict=True)
    return rows


def calibrated(train: Sequence[Row], dev: Sequence[Row], knows: Knows, pretrained: Sequence[str] = ()) -> Coverage:
    """`pretrained` are the words that the model knew before it met these rows, the commonest first.

    A model may have learned from any of the rows, so each is judged as if it had been left out: a word that no other
    text has is unknown.
    """
    texts = set(map(tuple, chain.from_iterable([*train, *dev])))
    spellings, having = spellings_of(texts), Counter[str]()
    for tokens in texts:
        having.update({spellings[token].word.lower() for token in tokens if token in spellings})
    plain = {spelling.word.lower() for spelling in spellings.values() if spelling.plain}
    frequent = (word for word in plain if having[word] >= ENOUGH_ROWS)
    ranked = sorted(frequent, key=lambda word: (-having[word], word)), [word for word in pretrained if len(word) > 1]
    commonest, common = (
        frozenset(hashed(word for words in ranked for word in words[:count]).tolist()) for count in (COMMONEST, COMMON)
    )
    coverage, given = Coverage(frozenset(), commonest, common), set(pretrained)

    def knows_without_it(words: Sequence[str]) -> Iterable[bool]:
        pairs = zip(map(str.lower, words), knows(words), strict=True)
        return (word in given or (known and having[word] > 1) for word, known in pairs)

    found = iter(coverage.words([tokens for row in [*train, *dev] for tokens in row], knows_without_it))
    splits = [[[next(found) for _ in row] for row in rows] for rows in (train, dev) if rows]
    for rows in splits:
        coverage = _with_scripts(coverage, rows)
    least = min((_least_share(rows, coverage) for rows in splits), default=0.0)
    # Few rows say little of the rarest texts.
    margin = max(1 - 2 / math.sqrt(len(texts) or 1), 0)
    return replace(coverage, floor=math.floor(1000 * min(HIGHEST_FLOOR, margin * least)) / 1000)


def _with_scripts(coverage: Coverage, rows: Sequence[Sequence[Sequence[Word]]]) -> Coverage:
    """It gains the script that loses the most rows, until few are lost. A rare one is first only `mixed_in`."""
    while True:
        lost = Counter(filter(None, (next(filter(None, map(coverage.strange_script, row)), None) for row in rows)))
        if lost.total() <= len(rows) // ROWS_PER_LOSS:
            return coverage
        [(script, count)] = lost.most_common(1)
        if count <= _RARE * len(rows) and script not in coverage.mixed_in:
            coverage = replace(coverage, mixed_in=coverage.mixed_in | {script})
        else:
            coverage = replace(coverage, scripts=coverage.scripts | {script})


def _least_share(rows: Sequence[Sequence[Sequence[Word]]], coverage: Coverage) -> float:
    shares = sorted(min(Evidence.of(words, coverage.scripts).share for words in row) for row in rows)
    return shares[len(rows) // ROWS_PER_LOSS]


def of_letters(letters: str, rows: int) -> Coverage | None:
    """For a model that was stored with none, from the letters of its training `rows`. Only scripts can be judged."""
    scripts = frozenset(script_of(letter) for letter in set(letters) if letter.isalpha())
    return Coverage(scripts | {EMOJI}) if scripts and rows >= ENOUGH_FOR_SCRIPTS else None
