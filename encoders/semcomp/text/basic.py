"""BERT's way of splitting text, before any word is cut into pieces."""

import re

from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from semcomp.text.surrogates import without_surrogates
from semcomp.text.tokens import Tokenizer, TokenizerConfig

NORMALIZER, SPLITTER = BertNormalizer(lowercase=True), BertPreTokenizer()
INSIDE = "##"
"""Starts a word piece that continues its word."""
LONGEST_WORD = 100
"""In characters: the library's `WordPiece` cuts no longer one."""
_PLAIN = re.compile(r"[a-z0-9]+|[^ ]")


def _words(text: str) -> list[str]:
    if text.isascii() and text.isprintable():
        # The same tokens as the library's, several times as fast.
        return _PLAIN.findall(text.lower())
    return [word for word, _ in SPLITTER.pre_tokenize_str(NORMALIZER.normalize_str(without_surrogates(text)))]


class BasicTokenizer(Tokenizer):
    """Lower case, without accents, and each mark a token by itself: `Don't` is `don ' t`."""

    def split(self, text: str, limit: int) -> list[str]:
        """Of the words in the start of a text, only the last can depend on what follows."""
        size = 8 * limit + 8
        while len(words := _words(text[:size])) <= limit and size < len(text):
            size *= 4
        return words[:limit]


BASIC = BasicTokenizer(TokenizerConfig())
"""With no normaliser before it."""
