"""Splitting at white space, for an encoder that has a tokenizer of its own."""

from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.passages import split_evenly
from semcomp.text.tokens import ONE_PASS, Tokenizer


class WhitespaceTokenizer(Tokenizer):
    """Case and marks stay as they are, so the tokens joined by spaces are the text again."""

    def split(self, text: str, limit: int) -> list[str]:
        tokens = text.split(maxsplit=limit)[:limit]
        if self.reads_documents and any(len(token) > ONE_PASS for token in tokens):
            # In a script with no spaces, a whole document would be one token.
            tokens = [part for token in tokens for part in split_evenly(token, ONE_PASS)][:limit]
        return list(map(without_surrogates, tokens))
