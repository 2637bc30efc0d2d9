"""For each kind of words that can be exported: how texts become ids, and ids become rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from tokenizers import Tokenizer, models
from torch import Tensor, nn
from torch.nn.functional import embedding

from semcomp.embeddings.table import WordTable
from semcomp.embeddings.wordpiece import WordPieces
from semcomp.errors import UserError
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.integrations.tokenizer_files import FILE, PIECE_KINDS, of_pieces, of_table
from semcomp.io.files import read_json, write_json
from semcomp.model import Model
from semcomp.structure.trees import Indices
from semcomp.text.normalization.normalizer import normalizer
from semcomp.text.tokenizers.basic import INSIDE

Reader = Callable[[Sequence[str]], tuple[Indices, Indices]]
VOCABULARY, NORMALIZER = "vocabulary.json", "normalizer.json"


class Inputs(nn.Module, ABC):
    """`entries` has the text of each id, and `how` tells a user how to make them."""

    entries: list[str]
    tokenizer: Tokenizer | None
    how = f"Encode the texts with {FILE}, by the tokenizers library."

    def save(self, folder: Path) -> None:
        if self.tokenizer:
            self.tokenizer.enable_padding(pad_token=UNKNOWN)
            (folder / FILE).write_text(self.tokenizer.to_str(), encoding="utf-8")

    def reader(self, folder: Path) -> Reader:
        """It makes `input_ids` and `attention_mask` from the saved files, in the way that `how` says."""
        tokenizer = Tokenizer.from_file(str(folder / FILE))

        def read(texts: Sequence[str]) -> tuple[Indices, Indices]:
            batch = tokenizer.encode_batch(texts)
            ids, mask = [one.ids for one in batch], [one.attention_mask for one in batch]
            return np.array(ids, np.int64), np.array(mask, np.int64)

        return read

    @abstractmethod
    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Each id's row, and whether it starts a word."""


class TableInputs(Inputs):
    """The vocabulary and the normaliser also come alone, for a user's own splitter."""

    def __init__(self, model: Model, words: WordTable) -> None:
        super().__init__()
        self.splitter, self.lowercase, self.entries = model.tokenizer, words.lowercase, list(words.rows)
        self.tokenizer, self.normalized = of_table(model, words), model.tokenizer.normalizer_version > 0
        self.rows = nn.Buffer(words.table.weight.detach().to(words.stored_as or torch.float32))
        first = f"normalise a text by {NORMALIZER}, then split it" if self.normalized else "split a text"
        self.how = (
            f"{f'{self.how} Or {first}' if self.tokenizer else first.capitalize()} as semcomp's "
            f"{model.config.tokenizer['name']} tokenizer does, and look each token up in "
            f"{VOCABULARY}{', in lower case' * self.lowercase}. An unknown token is 0."
        )

    def save(self, folder: Path) -> None:
        super().save(folder)
        write_json(folder / VOCABULARY, {word: row for row, word in enumerate(self.entries, 1)})
        if self.normalized:
            carrier = Tokenizer(models.WordLevel())
            carrier.normalizer = normalizer(self.splitter.skipped_stages).pipeline
            carrier.save(str(folder / NORMALIZER))

    def reader(self, folder: Path) -> Reader:
        if self.tokenizer:
            return super().reader(folder)
        known = read_json(folder / VOCABULARY)
        normalize = Tokenizer.from_file(str(folder / NORMALIZER)).normalizer.normalize_str if self.normalized else str

        def read(texts: Sequence[str]) -> tuple[Indices, Indices]:
            split = [self.splitter.split(normalize(text), self.splitter.max_tokens) for text in texts]
            ids, mask = np.zeros((2, len(texts), max(map(len, split))), np.int64)
            for row, tokens in enumerate(split):
                ids[row, : len(tokens)] = [known.get(token.lower() if self.lowercase else token, 0) for token in tokens]
                mask[row, : len(tokens)] = 1
            return ids, mask

        return read

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return embedding(ids, self.rows).float(), torch.ones_like(ids, dtype=torch.bool)


class PieceInputs(Inputs):
    """The rows keep their int8 quantization, as in the model folder."""

    def __init__(self, model: Model, words: WordPieces) -> None:
        super().__init__()
        (self.tokenizer, self.entries, rows), packed = of_pieces(model, words), words.packed()
        self.numbers, self.steps = nn.Buffer(packed["table.weight"][rows]), nn.Buffer(packed["steps"][rows].float())
        self.starts = nn.Buffer(torch.tensor([[not piece.startswith(INSIDE)] for piece in self.entries]))

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        return embedding(ids, self.numbers).float() * embedding(ids, self.steps), embedding(ids, self.starts)[..., 0]


def inputs_of(model: Model) -> Inputs:
    words = model.backbone.words
    if type(words) is WordTable:
        return TableInputs(model, words)
    if type(words) not in PIECE_KINDS:
        raise UserError(
            f"This model's {model.config.words['name']} words are no table of vectors that ids could index; "
            "export a model whose words are table or wordpiece."
        )
    return PieceInputs(model, cast(WordPieces, words))
