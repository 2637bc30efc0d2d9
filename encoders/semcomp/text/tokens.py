"""Raw text to tokens, and back."""

import re
import unicodedata
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from pydantic import Field

from semcomp.config import Component, Config
from semcomp.errors import UserError


class TokenizerConfig(Config):
    max_tokens: int = Field(512, ge=1, le=2048, description="A longer text is cut to this many tokens.")


class Tokenizer(Component, ABC):
    """Splits text the same way in training, embedding and prediction."""

    Config = TokenizerConfig

    def __init__(self, config: TokenizerConfig) -> None:
        self.max_tokens = config.max_tokens

    @abstractmethod
    def split(self, text: str, limit: int) -> list[str]:
        """The first `limit` tokens of `text`."""

    def __call__(self, text: str) -> tuple[list[str], bool]:
        """The tokens within the length limit, and whether there were more."""
        tokens = self.split(text, self.max_tokens + 1)
        return tokens[: self.max_tokens], len(tokens) > self.max_tokens


def tokenized(tokenizer: Any, texts: Iterable[str], per_item: int = 1) -> list[Any]:
    """A caller's texts, of which each of its items had `per_item`.

    A blank one is refused, and those over the limit are cut, with one warning.
    """
    if isinstance(texts, str):
        raise UserError("The texts must be a list, not one string; write [text].")
    results, shortened = [], []
    for place, text in enumerate(texts):
        index = place // per_item
        if not isinstance(text, str):
            raise UserError(f"The text at index {index} is {type(text).__name__}; pass strings only.")
        tokens, cut = tokenizer(text)
        if not tokens:
            raise UserError(f"The text at index {index} is blank; remove it.")
        results.append(tokens)
        if cut:
            shortened.append(index)
    if shortened:
        warnings.warn(
            f"{len(shortened)} of the texts, the first at index {shortened[0]}, ran over the limit of "
            f"{tokenizer.max_tokens} tokens and were cut there.",
            stacklevel=3,
        )
    return results


INVISIBLE = "\u00ad\u200b\u2060\ufeff"
_PLAIN = str.maketrans(
    {"‘": "`", "’": "'", "ʼ": "'", "´": "'", "“": " `` ", "„": " `` ", "”": " '' ", "…": "...", "—": "--", "–": "--"}
    | dict.fromkeys(INVISIBLE, "")
)
_OPENING_DOUBLE = re.compile(r'(?<![^\s(\[{-])"(?=\S)')
_OPENING_SINGLE = re.compile(r"(?<![^\s(\[{])'(?=\w)(?!(?:\d0s|\d\d|em|til|n|s|re|ve|ll|d|m)\b)", re.IGNORECASE)
_CLITIC = r"(?:s|re|ve|ll|d|m)\b"
TREEBANK_TOKEN = re.compile(
    rf"""
      (?!cannot\b)[a-z]++(?=[ ,])
    | (?:[^\W\d_]\.){{2,12}}(?!\w)
    | (?:mrs?|ms|dr|prof|st|jr|sr|vs|inc|bros|etc|(?-i:[A-HJ-Z]))\.(?=\s+\S|,)
    | can(?=not\b) | \w{{1,12}}(?=n't\b) | n't\b
    | '{_CLITIC} | '(?:\d0s|\d\d|em|til)\b | 'n\b'?
    | \w++(?:(?:[-/&]|(?<=\d)[.,:](?=\d)|'(?!{_CLITIC}))\w++)*+
    | \.\.\. | -- | `` | '' | [!?]+ | \*+ | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)


class TreebankTokenizer(Tokenizer):
    """The Penn Treebank's conventions, which SST, SNLI and GloVe follow: `Don't` is `Do n't`. Case is kept."""

    def split(self, text: str, limit: int) -> list[str]:
        if not text.isascii():
            text = unicodedata.normalize("NFC", text).translate(_PLAIN)
        if '"' in text:
            text = _OPENING_DOUBLE.sub("`` ", text).replace('"', " '' ")
        if "'" in text:
            text = _OPENING_SINGLE.sub("` ", text)
        if len(text) <= limit:
            return TREEBANK_TOKEN.findall(text)
        return [match[0] for match in islice(TREEBANK_TOKEN.finditer(text), limit)]


_CLINGS_LEFT = re.compile(rf"n't|'{_CLITIC}|''|'|[.,;:%)\]}}]|[!?]+", re.IGNORECASE)


def detokenize(tokens: Sequence[str]) -> str:
    """Treebank tokens as a person would have typed them."""
    pieces = []
    for previous, token in zip(["(", *tokens], tokens, strict=False):
        if previous not in ("(", "[", "{", "``", "`", "$") and not _CLINGS_LEFT.fullmatch(token):
            pieces.append(" ")
        pieces.append({"``": '"', "''": '"', "`": "'"}.get(token, token))
    return "".join(pieces)
