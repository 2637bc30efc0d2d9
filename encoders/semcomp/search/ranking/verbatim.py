"""Passages that have a query's identifier, or its only word, just as it is written."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import regex
from numpy.typing import NDArray

from semcomp.text.segmentation import has_unspaced

MOST = 8
"""Of one query's identifiers are looked for."""
_TRIMMED = regex.compile(r"\w(?:.*\w)?")
_IDENTIFIER = regex.compile(r"_|\p{Ll}\p{Lu}|\p{Lu}{2}\p{Ll}{2}|\p{L}{2}(?:\.|::)\p{L}{2}|\d\W?\d\W?\d|\p{L}\d|\d\p{L}")
_QUANTITY = regex.compile(r"[\d,]+(?:\.\d+)?-?\p{Ll}*")
"""Such as `1999`, `0.25`, `21st` and `100-fold`. Five digits in a row are no longer one."""
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}]+")


def _is_identifier(word: str) -> bool:
    is_quantity = _QUANTITY.fullmatch(word) and not regex.search(r"\d{5}", word)
    return len(word) >= 4 and bool(_IDENTIFIER.search(word)) and not is_quantity


def exact_words(query: str) -> list[str]:
    """Its identifiers; or, if it is one word of three characters or more, that."""
    chunks = _UNSPACED.sub(" ", query).split()
    words = [found[0].removesuffix("'s") for chunk in chunks if (found := _TRIMMED.search(chunk))]
    if chunks == [query.strip()] and not has_unspaced(query):
        return [word for word in words if len(word) >= 3]
    return list(dict.fromkeys(filter(_is_identifier, words)))[:MOST]


def _holders(word: str, texts: Sequence[str]) -> NDArray[np.bool_]:
    """In its own letter case, if it is an identifier and any has it so."""
    for spelt, among in [(word, texts)] * _is_identifier(word) + [(word.lower(), [*map(str.lower, texts)])]:
        whole = regex.compile(rf"(?<![A-Za-z0-9_\p{{Ll}}\p{{Lu}}]){regex.escape(spelt)}(?![0-9_\p{{Ll}}\p{{Lu}}]|\.\d)")
        if (found := np.array([spelt in text and bool(whole.search(text)) for text in among])).any():
            break
    return found


def verbatim(words: Sequence[str], rows: pa.Table, alone: bool) -> NDArray[np.float64]:
    """For each row, how many of the words it alone has: in its `passage` or, if no passage does, its other columns.

    An identifier that is `alone` in the query counts in however many rows.
    """
    counts, passages = np.zeros(len(rows)), rows["passage"].to_pylist()
    contexts = [" ".join(filter(None, row.values())) for row in rows.drop_columns("passage").to_pylist()]
    for word in words:
        found = in_passages if (in_passages := _holders(word, passages)).any() else _holders(word, contexts)
        if found.sum() == 1 or (alone and _is_identifier(word)):
            counts += found
    return counts
