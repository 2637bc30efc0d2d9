"""BERT's way of splitting text, before any word is cut into pieces."""

import re

from tokenizers import Regex
from tokenizers.normalizers import NFD, BertNormalizer, Lowercase, Normalizer, Replace, Sequence
from tokenizers.pre_tokenizers import BertPreTokenizer

from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.segmentation import ACCENT, SYLLABLE, UNSPACED
from semcomp.text.tokens import Tokenizer, TokenizerConfig

SPLITTER = BertPreTokenizer()
INSIDE = "##"
"""Starts a word piece that continues its word."""
LONGEST_WORD = 100
"""In characters: the library's `WordPiece` cuts no longer one."""
_UNSETTLED = 4
_PLAIN = re.compile(r"[a-z0-9]+|[^ ]")


_BEFORE_A_RUN = rf"(?<!\S)(?>(?:(?!{UNSPACED})\S)+)\K(?={UNSPACED})"
SPACING = [Replace(Regex(pattern), " ") for pattern in (rf"{SYLLABLE}\K", _BEFORE_A_RUN)]
"""The steps of a `tokenizer.json` that part text as `with_spaces` does."""
_BERTS = BertNormalizer(lowercase=True)
CLEANING = BertNormalizer(strip_accents=False, lowercase=False)
"""Drops control characters, and puts spaces around most Han characters."""
_ANY_SCRIPT = Sequence([CLEANING, *SPACING, NFD(), Replace(Regex(ACCENT), ""), Lowercase()])


def folding(version: int) -> Normalizer:
    """What comes between the normaliser of that version and `SPLITTER`. BERT's own drops the vowels of many scripts."""
    return _ANY_SCRIPT if version >= 2 else _BERTS


def basic_words(text: str, version: int) -> list[str]:
    if text.isascii() and text.isprintable():
        # The same tokens as the library's, several times as fast.
        return _PLAIN.findall(text.lower())
    return [word for word, _ in SPLITTER.pre_tokenize_str(folding(version).normalize_str(without_surrogates(text)))]


class BasicTokenizer(Tokenizer):
    """Lower case, without accents, and each mark a token by itself: `Don't` is `don ' t`."""

    def split(self, text: str, limit: int) -> list[str]:
        """Of the words in the start of a text, only the last few can depend on what follows."""
        size = 8 * (limit + _UNSETTLED)
        while len(words := basic_words(text[:size], self.normalizer_version)) <= limit + _UNSETTLED and size < len(
            text
        ):
            size *= 4
        return words[:limit]


BASIC = BasicTokenizer(TokenizerConfig())
"""With no normaliser before it."""
