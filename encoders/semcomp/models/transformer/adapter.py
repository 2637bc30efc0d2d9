"""A sentence-transformers model, to measure semcomp's against. It gives vectors and nothing else."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.models.transformer.pretrained import open_sentence_transformer
from semcomp.text.surrogates import without_surrogates
from semcomp.text.tokens import tokenized


class PiecedText(list[str]):
    """A text's word pieces, for counting, and the text, so that the model reads it in its own way."""

    def __init__(self, pieces: Iterable[str], text: str) -> None:
        super().__init__(pieces)
        self.text = text


class PieceCounter:
    """`max_tokens` is the room that the special tokens and the prefix leave for a text."""

    def __init__(self, tokenizer: Any, room: int, prefix: str) -> None:
        self.tokenizer, self.max_tokens = tokenizer, room - len(tokenizer.tokenize(prefix, verbose=False))

    def __call__(self, text: str) -> tuple[PiecedText, bool]:
        text = without_surrogates(text)
        pieces = self.tokenizer.tokenize(text.strip(), truncation=True, max_length=self.max_tokens + 1)
        return PiecedText(pieces[: self.max_tokens], text), len(pieces) > self.max_tokens


class SentenceTransformerAdapter:
    """`prefix` is the prompt of sentence-transformers, so a model that leaves prompts out of its pooling does so."""

    def __init__(self, name: str, device: str, prefix: str | None = None) -> None:
        self.model, room = open_sentence_transformer(name, device)
        self.prefix = self.model.prompts.get(self.model.default_prompt_name or "") if prefix is None else prefix
        self.tokenizer = PieceCounter(self.model.tokenizer, room, self.prefix or "")
        if self.tokenizer.max_tokens < 1:
            raise UserError(f"The prefix leaves {name} no tokens for a text; shorten it.")
        self.labels: list[str] = []
        self.abilities: set[Ability] = {"vectors"}
        self.size: int = self.model.encode(["a"], show_progress_bar=False).shape[1]

    def require(self, ability: Ability) -> None:
        if ability != "vectors":
            raise UserError(f"A sentence-transformers model gives vectors alone; for {ability}, use one of semcomp's.")

    def vocabulary(self) -> list[tuple[str, bool]]:
        """Each of its pieces as text, in their order, and whether it starts a word."""
        tokenizer = self.model.tokenizer
        ids, special, first = tokenizer.get_vocab(), set(tokenizer.all_special_tokens), tokenizer.tokenize("a")
        pieces = [piece for piece in sorted(ids, key=ids.get) if piece not in special]
        texts = (tokenizer.convert_tokens_to_string([*first, piece]).lstrip()[1:] for piece in pieces)
        return [(text.strip(), text[:1].isspace() or not text[:1].isalnum()) for text in texts]

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        return self.encode_tokens(tokenized(self.tokenizer, texts))

    def encode_tokens(self, texts: Sequence[PiecedText]) -> NDArray[np.float32]:
        return self.vectors([pieces.text for pieces in texts])

    def vectors(self, texts: list[str]) -> NDArray[np.float32]:
        """The vectors of texts that have already been validated."""
        vectors = self.model.encode(texts, prompt=self.prefix, show_progress_bar=False)
        return np.asarray(vectors, np.float32).reshape(len(texts), self.size)
