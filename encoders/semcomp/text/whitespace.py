"""Splitting at white space, for an encoder that has a tokenizer of its own."""

from semcomp.text.surrogates import without_surrogates
from semcomp.text.tokens import Tokenizer


class WhitespaceTokenizer(Tokenizer):
    """Case and marks stay as they are, so the tokens joined by spaces are the text again."""

    def split(self, text: str, limit: int) -> list[str]:
        return [without_surrogates(token) for token in text.split(maxsplit=limit)[:limit]]
