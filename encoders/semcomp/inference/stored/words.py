"""Word pieces over their table as it is stored, in int8: a quarter of the memory, and the same vectors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semcomp.inference.compiled.words import Int8Table
from semcomp.inference.pieces.stems import StemVocabulary
from semcomp.inference.pieces.vocabulary import FILE, SAMPLED_ROWS, PieceVocabulary
from semcomp.io.files import read_json


class StoredPieces(PieceVocabulary):
    """`WordPieces`, from what it has `packed`."""

    def __init__(self, folder: Path, arrays: Mapping[str, Any]) -> None:
        self.table = Int8Table(arrays["table.weight"], arrays["steps"].astype(np.float32).ravel())
        self.size = self.table.numbers.shape[1]
        self.set_pieces(pieces := read_json(folder / FILE))
        if not len(pieces) == len(self.table.numbers) == len(self.table.steps):
            raise RuntimeError(f"{FILE} does not fit the weights")

    def _typical_rms(self) -> float:
        rows = self.table[np.arange(0, len(self.rows), max(1, len(self.rows) // SAMPLED_ROWS))]
        return float(np.sqrt(np.sort(np.square(rows).mean(axis=1))[(len(rows) - 1) // 2]))

    def knows(self, words: Sequence[str]) -> list[bool]:
        return (self.ranks(words) > 0).tolist()

    def trained_letters(self) -> str:
        return ""


class StoredIdfPieces(StemVocabulary, StoredPieces):
    def __init__(self, folder: Path, arrays: Mapping[str, Any]) -> None:
        super().__init__(folder, arrays)
        self.restore_languages(folder)
