"""Splitting text for a student whose word pieces are a multilingual teacher's."""

from tokenizers import Regex
from tokenizers.normalizers import NFKC, BertNormalizer, Lowercase, Replace, Sequence

from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.segmentation import ACCENT, UNSPACED
from semcomp.text.tokenizers.basic import SPLITTER
from semcomp.text.tokens import Tokenizer

LONGEST_RUN = 64
"""In characters. A longer run is parted, for the time to cut one into pieces grows with the square of its length."""
_RUN = rf"{UNSPACED}[{UNSPACED}\p{{M}}]{{0,{LONGEST_RUN - 1}}}"
_BEFORE_A_RUN = rf"[^\s{UNSPACED}\p{{M}}]\p{{M}}*+(?={UNSPACED})"
FOLDING = Sequence(
    [
        NFKC(),
        # That takes the vowel "am" of Thai and of Lao apart, and `spans` looks for it as it is typed.
        Replace("\u0e4d\u0e32", "\u0e33"),
        Replace("\u0ecd\u0eb2", "\u0eb3"),
        BertNormalizer(handle_chinese_chars=False, strip_accents=False, lowercase=False),
        Lowercase(),
        Replace(Regex(ACCENT), ""),
        Replace(Regex(rf"(?:{_RUN}|{_BEFORE_A_RUN})\K"), " "),
    ]
)
"""What comes between the normaliser and `SPLITTER`."""


class RunTokenizer(Tokenizer):
    """Lower case, and each punctuation mark a token by itself. Letters keep their accents, as a teacher's pieces do.

    A run of Chinese, Japanese or Thai is one token, so that word pieces can find the words in it.
    """

    def split(self, text: str, limit: int) -> list[str]:
        return [word for word, _ in SPLITTER.pre_tokenize_str(FOLDING.normalize_str(without_surrogates(text)))[:limit]]
