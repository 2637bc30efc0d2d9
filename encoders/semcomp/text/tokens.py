"""Raw text to tokens, and back."""

import re
import unicodedata
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, count, islice
from typing import Any, ClassVar

from pydantic import Field

from semcomp.config import Component, Config
from semcomp.errors import UserError
from semcomp.text.normalization.normalizer import normalizer
from semcomp.text.normalization.rules import LONGEST_TAG
from semcomp.text.passages import split_evenly
from semcomp.text.segmentation import with_spaces
from semcomp.text.spans import Span, as_typed, located
from semcomp.text.tokenizers.graphemes import keeping_graphemes

MAX_CHARACTERS = 1 << 16
"""The most of a text that the normaliser reads, from its first character that is not blank."""

ONE_PASS, MOST_IN_ONE_PASS = 512, 2048
"""The tokens that an encoder reads at once: by default, and at most. Under a higher limit, a model reads documents."""
DOCUMENT_TOKENS, DOCUMENT_CHARACTERS = 500_000, 1 << 22
"""The most of a document that is read. 100,000 words fit, also where each character or syllable is a token."""
_BLOCK = 1 << 14
"""A document is split in blocks of up to so many characters, so that no call keeps other threads waiting."""

FIRST_WINDOW = 4096
"""A text of up to this many characters is read whole."""
_SETTLED = 32
"""A token that this many others follow is the same however the text goes on."""
_NOT_BLANK = re.compile(r"[^\s\u00ad\u200b-\u200f\u2060\ufeff]")


class Typed(list[str]):
    """Tokens, with the `text` that they are of and whether it was `cut`."""

    def __init__(self, tokens: Iterable[str], text: str, cut: bool) -> None:
        super().__init__(tokens)
        self.text, self.cut = text, cut


class TokenizerConfig(Config):
    max_tokens: int = Field(ONE_PASS, ge=1, le=DOCUMENT_TOKENS, description="A longer text is cut to this many tokens.")


class Tokenizer(Component, ABC):
    """Splits text the same way in training, embedding and prediction.

    normalizer_version: of the normaliser that comes before `split`, or 0 for none. The registry sets it
    skipped_stages:     those of the normaliser whose work `split` does in its own way
    reads_documents:    its limit is more than an encoder reads in one pass
    keeps_text:         its tokens are `Typed`. A model whose results have spans of the text sets it
    """

    Config = TokenizerConfig
    normalizer_version: int = 0
    reads_documents: bool = False
    keeps_text: bool = False
    skipped_stages: ClassVar[tuple[str, ...]] = ()

    def __init__(self, config: TokenizerConfig) -> None:
        self.max_tokens = config.max_tokens
        self.reads_documents = isinstance(config, TokenizerConfig) and config.max_tokens > MOST_IN_ONE_PASS

    @abstractmethod
    def split(self, text: str, limit: int) -> list[str]:
        """The first `limit` tokens of `text`."""

    def __call__(self, text: str) -> tuple[list[str], bool]:
        """The tokens within the length limit, and whether there were more."""
        tokens, cut = self._limited(text)
        return Typed(tokens, text, cut) if self.keeps_text else tokens, cut

    def _limited(self, text: str) -> tuple[list[str], bool]:
        if len(text) <= FIRST_WINDOW:
            tokens = self.split(self.normalized_text(text), self.max_tokens + 1)
            return tokens[: self.max_tokens], len(tokens) > self.max_tokens
        spans, found = zip(*self._blocks(text), strict=True)
        tokens, stop = list(chain.from_iterable(found)), spans[-1][1]
        unread = stop < len(text) and _NOT_BLANK.search(text, stop) is not None
        return tokens[: self.max_tokens], len(tokens) > self.max_tokens or unread

    def normalized_text(self, text: str) -> str:
        """The text as `split` gets it."""
        return normalizer(self.skipped_stages)(text) if self.normalizer_version else text

    def spans(self, text: str) -> list[Span]:
        """For each token, its start and stop among the characters of `text`. Both halves of a ligature have its place.

        Tokens are looked for from left to right, ignoring case and accents; one that is not found has an empty span.
        """
        found, blocks = [], self._blocks(text) if self.reads_documents else [(self._window(text), self(text)[0])]
        for (start, stop), tokens in blocks:
            spans = located(self._searched(self.normalized_text(block := text[start:stop])), tokens, self.written_as)
            if self.normalizer_version:
                spans = as_typed(block, normalizer(self.skipped_stages).pipeline, spans)
            found += [(start + first, start + last) for first, last in spans]
        return found[: self.max_tokens]

    def written_as(self, token: str) -> str:
        """For `spans`, a regular expression for the text that `split` makes this token of."""
        return re.escape(token)

    def _searched(self, text: str) -> str:
        return text

    def _blocks(self, text: str) -> Iterator[tuple[Span, list[str]]]:
        """The stretches that are read, each with its tokens, up to the first token past the limit."""
        if self.reads_documents:
            start, blocks = 0, split_evenly(text[:DOCUMENT_CHARACTERS], _BLOCK)
        else:
            start, stop = self._window(text)
            blocks = iter([text[start:stop]])
        left = self.max_tokens + 1
        for block in blocks:
            yield (start, start := start + len(block)), (tokens := self.split(self.normalized_text(block), left))
            if not (left := left - len(tokens)):
                return

    def _window(self, text: str) -> Span:
        """As much of a long text as decides the tokens that are kept."""
        if not self.normalizer_version or len(text) <= FIRST_WINDOW:
            return 0, len(text)
        start = first.start() if (first := _NOT_BLANK.search(text)) else len(text)
        size, enough = FIRST_WINDOW, self.max_tokens + _SETTLED
        while size < MAX_CHARACTERS and start + size < len(text):
            stop = start + size
            if (tag := text.rfind("<", stop - LONGEST_TAG, stop)) >= 0:
                stop = tag
            if len(self.split(self.normalized_text(text[start:stop]), enough)) >= enough:
                return start, stop
            size *= 2
        return start, min(start + size, len(text))

    def _matches(self, token: re.Pattern[str], text: str, limit: int) -> list[str]:
        if self.normalizer_version and not text.isascii():
            token = keeping_graphemes(token)
            text = with_spaces(text) if self.normalizer_version >= 2 else text
        if len(text) <= limit:
            return token.findall(text)
        return [match[0] for match in islice(token.finditer(text), limit)]


def as_column(texts: Any) -> Iterable[Any]:
    """A caller's texts or pairs as Python's own values. A table is refused, for it would give its columns' names."""
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns") or hasattr(type(texts), "column_names"):
        raise UserError(
            f"The texts are a whole {type(texts).__name__}; pass the column that holds them, as in data['text'], "
            "or for pairs zip(data['first'], data['second'])."
        )
    return texts.to_pylist() if hasattr(type(texts), "to_pylist") else texts


def as_texts(texts: Iterable[str]) -> Iterable[Any]:
    if isinstance(texts, str):
        raise UserError("The texts must be a list, not one string; write [text].")
    return as_column(texts)


def unpaired(pairs: Iterable[Any]) -> Iterator[str]:
    """The texts of a caller's pairs, two by two."""
    for index, pair in enumerate(as_column(pairs)):
        if (
            isinstance(pair, str)
            or not isinstance(pair, Collection)
            or isinstance(pair, Mapping | Set)
            or len(pair) != 2
        ):
            raise UserError(f"This model takes pairs, and the item at index {index} is none; write [(first, second)].")
        yield from pair


def tokenized(tokenizer: Any, texts: Iterable[str], per_item: int = 1, places: Iterable[int] = ()) -> list[Any]:
    """A caller's texts, of which each of its items had `per_item`. If they are only some of those, `places` says which.

    A blank one is refused, and those over the limit are cut, with one warning; `Typed` tokens say so themselves.
    """
    results, shortened = [], []
    for place, text in zip(places or count(), as_texts(texts), strict=False):
        index = place // per_item
        if not isinstance(text, str):
            raise UserError(f"The text at index {index} is {type(text).__name__}; pass strings only.")
        tokens, cut = tokenizer(text)
        if not tokens:
            raise UserError(f"The text at index {index} is blank; remove it.")
        results.append(tokens)
        if cut and not isinstance(tokens, Typed):
            shortened.append(index)
    if shortened:
        warnings.warn(
            f"{len(shortened)} of the texts, the first at index {shortened[0]}, ran over the limit of "
            f"{tokenizer.max_tokens} tokens and were cut there.",
            stacklevel=3,
        )
    return results


INVISIBLE = "\u00ad\u200b\u2060\ufeff"
PLAIN_MARKS = str.maketrans(
    {"‘": "`", "’": "'", "ʼ": "'", "´": "'", "“": " `` ", "„": " `` ", "”": " '' ", "…": "...", "—": "--", "–": "--"}
    | dict.fromkeys(INVISIBLE, "")
)
WRITTEN_AS = {"``": '``|["“„]', "''": "''|[\"”]", "`": "[`'‘]", "--": "--|[—–]", "...": r"\.\.\.|…"}
OPENING_DOUBLE = re.compile(r'(?<![^\s(\[{-])"(?=\S)')
OPENING_SINGLE = re.compile(r"(?<![^\s(\[{])'(?=\w)(?!(?:\d0s|\d\d|em|til|n|s|re|ve|ll|d|m)\b)", re.IGNORECASE)
_CLITIC = r"(?:s|re|ve|ll|d|m)\b"
TREEBANK_TOKEN = re.compile(
    rf"""
      (?!cannot\b)[a-z]++(?=[ ,])
    | (?:[^\W\d_]\.){{2,12}}(?!\w)
    | (?:mrs?|ms|dr|prof|st|jr|sr|vs|inc|bros|etc|(?-i:[A-HJ-Z]))\.(?=\s+\S|,)
    | can(?=not\b) | \w{{1,12}}(?=n't\b) | n't\b
    | '{_CLITIC} | '(?:\d0s|\d\d|em|til)\b | 'n\b'?
    | \w++(?>(?:(?:[-/&]|(?<=\d)[.,:](?=\d)|'(?!{_CLITIC}))\w++)*)
    | \.\.\. | -- | `` | '' | [!?]+ | \*+ | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)


class TreebankTokenizer(Tokenizer):
    """The Penn Treebank's conventions, which SST, SNLI and GloVe follow: `Don't` is `Do n't`. Case is kept."""

    def split(self, text: str, limit: int) -> list[str]:
        if not text.isascii():
            text = unicodedata.normalize("NFC", text).translate(PLAIN_MARKS)
        if '"' in text:
            text = OPENING_DOUBLE.sub("`` ", text).replace('"', " '' ")
        if "'" in text:
            text = OPENING_SINGLE.sub("` ", text)
        return self._matches(TREEBANK_TOKEN, text, limit)

    def written_as(self, token: str) -> str:
        return WRITTEN_AS.get(token) or re.escape(token).replace("'", "['’ʼ´]")


_CLINGS_LEFT = re.compile(rf"n't|'{_CLITIC}|''|'|[.,;:%)\]}}]|[!?]+", re.IGNORECASE)


def spaced(tokens: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each Treebank token as a person would have typed it, after a space or after nothing."""
    for previous, token in zip(["(", *tokens], tokens, strict=False):
        clings = previous in ("(", "[", "{", "``", "`", "$") or _CLINGS_LEFT.fullmatch(token)
        yield "" if clings else " ", {"``": '"', "''": '"', "`": "'"}.get(token, token)


def detokenize(tokens: Sequence[str]) -> str:
    return "".join(space + form for space, form in spaced(tokens))
