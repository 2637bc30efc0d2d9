"""Many texts' tokens as lists of strings, for results that show them."""

from collections.abc import Sequence
from itertools import pairwise

from semcomp.sentences import cut_by_tokens
from semcomp.text.scanner.splitting import scan
from semcomp.text.tokenizers.basic import BasicTokenizer
from semcomp.text.tokens import FIRST_WINDOW, Tokenizer

_FEWEST, _CHARACTERS = 8, 50_000
"""Fewer texts than that are split sooner by the tokenizer. So many characters are scanned at once."""


def scanned_tokens(tokenizer: Tokenizer, texts: Sequence[object]) -> list[list[str] | None]:
    """What the tokenizer would give. None for a text that is left to it, as is any that is to be refused or cut."""
    found: list[list[str] | None] = [None] * len(texts)
    if type(tokenizer) is not BasicTokenizer or len(texts) < _FEWEST:
        return found
    short = [text if isinstance(text, str) and len(text) <= FIRST_WINDOW else "" for text in texts]
    for run in cut_by_tokens(list(map(len, short)), _CHARACTERS):
        scanned = scan(short[run], tokenizer.max_tokens, tokenizer.normalizer_version)
        tokens = list(map(scanned.spellings().__getitem__, scanned.tokens.tolist()))
        for index, (start, stop) in zip(scanned.read.tolist(), pairwise(scanned.offsets.tolist()), strict=True):
            found[run.start + index] = tokens[start:stop]
    return found
