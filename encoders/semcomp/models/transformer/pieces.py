"""Counting a text's word pieces as a transformer does."""

from collections.abc import Iterable
from typing import Any

from semcomp.errors import UserError
from semcomp.inference.embedder import Side
from semcomp.text.normalization.surrogates import without_surrogates


class PiecedText(list[str]):
    """A text's word pieces, for counting, and the text and its side, so that the model reads it in its own way."""

    def __init__(self, pieces: Iterable[str], text: str, side: Side | None) -> None:
        super().__init__(pieces)
        self.text, self.side = text, side


class PieceCounter:
    """`max_tokens` is what the prefix leaves of the `room` between the special tokens."""

    def __init__(self, tokenizer: Any, room: int, prefix: str | None, side: Side | None = None) -> None:
        self.tokenizer, self.side = tokenizer, side
        self.max_tokens = room - len(tokenizer.tokenize(prefix or "", verbose=False))
        if self.max_tokens < 1:
            raise UserError("The prefix leaves the transformer no tokens for a text; shorten it.")

    def __call__(self, text: str) -> tuple[PiecedText, bool]:
        text = without_surrogates(text)
        pieces = self.tokenizer.tokenize(text.strip(), truncation=True, max_length=self.max_tokens + 1)
        return PiecedText(pieces[: self.max_tokens], text, self.side), len(pieces) > self.max_tokens
