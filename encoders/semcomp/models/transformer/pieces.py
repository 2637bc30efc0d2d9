"""Counting a text's word pieces as a transformer does."""

from collections.abc import Iterable
from typing import Any

from semcomp.errors import UserError
from semcomp.inference.embedder import Side
from semcomp.text.surrogates import without_surrogates

NO_LIMIT = 1 << 24
"""The `max_tokens` of a static model, which reads a text of any length."""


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


def tokenizer_and_room(module: Any, side: Side | None) -> tuple[Any, int]:
    """Of the first module of a sentence-transformers model: its tokenizer in the form of transformers, and the most
    pieces that it reads."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

    tokenizer = module.tokenizer
    if isinstance(tokenizer, PreTrainedTokenizerBase):
        longest = getattr(module, f"{side}_length", None) or module.max_seq_length or 512
        return tokenizer, min(longest, NO_LIMIT) - tokenizer.num_special_tokens_to_add()
    if not isinstance(tokenizer, Tokenizer):
        # A model of whole words, such as averaged GloVe.
        words = dict.fromkeys(["[UNK]", "a", *tokenizer.get_vocab()])
        tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}, "[UNK]"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        tokenizer.add_special_tokens(["[UNK]"])
    room = tokenizer.truncation["max_length"] if tokenizer.truncation else NO_LIMIT
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer), room
