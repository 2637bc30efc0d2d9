"""Which of a teacher's pieces a student keeps: those that text like its own is likeliest to need."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from semcomp.embeddings.table import commonest_first
from semcomp.embeddings.wordpiece import WordPieces
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.text.segmentation import has_unspaced
from semcomp.text.tokenizers.basic import INSIDE
from semcomp.text.tokens import Tokenizer

Piece = tuple[str, bool]
"""Its text as the teacher writes it, and whether it starts a word."""

LEAST_SHARE = 0.002
"""Of the text's letters, for a script to count as one of its own."""
LATIN_SHARE = 0.02
"""Text in any script has names and terms in Latin letters, so they count for at least this share."""
LEAST_PROBABILITY = 3e-7
"""A piece that is expected more seldom than this is not worth its row."""
_SMOOTHING, _SPELLING_WEIGHT = 0.5, 0.5
_NO_SCRIPT = ""


def teacher_vocabulary(teacher: Any) -> list[Piece]:
    """Of a transformer, or of a model of word pieces. Any other has none to give."""
    if hasattr(teacher, "vocabulary"):
        return list(teacher.vocabulary())
    if isinstance(words := teacher.backbone.words, WordPieces):
        return [(one.removeprefix(INSIDE), not one.startswith(INSIDE)) for one in words.readable if one != UNKNOWN]
    return []


@cache
def _script(character: str) -> str:
    """The first word of a letter's name in Unicode, such as LATIN, CJK or THAI."""
    if unicodedata.category(character) not in ("Ll", "Lu", "Lo", "Mn", "Mc"):
        return _NO_SCRIPT
    return unicodedata.name(character, "CJK").partition(" ")[0]


def _script_shares(counts: Mapping[str, int]) -> dict[str, float]:
    letters = Counter[str]()
    for word, count in counts.items():
        for script in filter(None, map(_script, word)):
            letters[script] += count
    total = letters.total()
    shares = {script: count / total for script, count in letters.items() if count >= LEAST_SHARE * total}
    return shares | {"LATIN": max(shares.get("LATIN", 0), LATIN_SHARE), _NO_SCRIPT: LATIN_SHARE}


def _ngrams(text: str, starts_word: bool) -> list[str]:
    """Of two characters and of three."""
    text = f" {text.lower()}" if starts_word else text.lower()
    return [text[start : start + size] for size in (2, 3) for start in range(len(text) - size + 1)]


def _spelling_odds(pieces: Sequence[Piece], words: Iterable[str]) -> list[float]:
    """For each piece of one script, how much likelier its n-grams are among `words` than among the pieces."""
    spelt = [_ngrams(*piece) for piece in pieces]
    ours = Counter(ngram for word in words for ngram in _ngrams(word, True))
    theirs = Counter(ngram for ngrams in spelt for ngram in ngrams)
    scale = ours.total() / max(theirs.total(), 1)
    logs = {ngram: math.log((ours[ngram] + _SMOOTHING) / (scale * theirs[ngram] + _SMOOTHING)) for ngram in theirs}
    return [math.exp(_SPELLING_WEIGHT * sum(map(logs.__getitem__, ngrams))) for ngrams in spelt]


def _likeliest_first(vocabulary: Sequence[Piece], shares: Mapping[str, float], common: Collection[str]) -> list[Piece]:
    """A tokenizer lists its pieces roughly by frequency, so Zipf's law gives each a probability within its script.

    Spelling then tells the text's language from the others that share the script.
    """
    by_script: dict[str, list[Piece]] = {script: [] for script in shares}
    for piece in vocabulary:
        if (script := _script_of(piece[0])) in by_script:
            by_script[script].append(piece)
    found = []
    for script, pieces in by_script.items():
        odds = _spelling_odds(pieces, (word for word in common if _script_of(word) == script))
        weights = [one / rank for rank, one in enumerate(odds, 100)]
        total = math.log1p(len(pieces) / 100) / shares[script]
        for piece, weight in zip(pieces, weights, strict=True):
            # With all of its script's characters, a student can spell any word.
            found.append((math.inf if len(piece[0]) == 1 else weight / total, piece))
    return [piece for chance, piece in sorted(found, key=lambda one: -one[0]) if chance >= LEAST_PROBABILITY]


def _script_of(text: str) -> str:
    return next(filter(None, map(_script, text)), _NO_SCRIPT)


def _names(word: str, starts_word: bool) -> Iterator[str]:
    """Nothing marks the start of a word in an unspaced script, and a character may stand anywhere."""
    anywhere = len(word) == 1 or has_unspaced(word)
    is_mark = unicodedata.category(word[0])[0] == "M"
    if anywhere or (starts_word and not is_mark):
        yield word
    if anywhere or is_mark or not starts_word:
        yield INSIDE + word


def chosen_pieces(
    vocabulary: Sequence[Piece], tokenizer: Tokenizer, counts: Mapping[str, int], common: Mapping[str, int], most: int
) -> dict[str, str]:
    """From each of the student's pieces to the text that the teacher reads for it.

    `counts` are of the text's tokens, and `common` has those that a model may list. Those take up to a quarter of the
    `most` texts, and the text's characters come on top. Any other word counts only towards its script's share, so the
    pieces do not tell which rare words the text had.
    """
    pieces: dict[str, str] = {}
    whole = commonest_first({word: count for word, count in common.items() if not has_unspaced(word)})[: most // 4]
    ranks, texts = {piece: rank for rank, piece in enumerate(vocabulary)}, set(whole)
    kept = []
    for piece in _likeliest_first(vocabulary, _script_shares(counts), common):
        if len(texts) >= most:
            break
        # A piece of a byte-level tokenizer may end in half a character.
        if "\ufffd" not in piece[0] and len(words := tokenizer.split(piece[0], 2)) == 1:
            kept.append((ranks[piece], words[0]))
            texts.add(piece[0])
    # Of the pieces that differ only in case, the teacher's commonest stands for all.
    for rank, word in sorted(kept):
        text, starts_word = vocabulary[rank]
        for name in _names(word, starts_word):
            pieces.setdefault(name, text)
    for word in whole:
        pieces.setdefault(word, word)
    for character in sorted({*"".join(counts), *"".join(pieces)}):
        for name in _names(character, True):
            pieces.setdefault(name, character)
    return pieces
