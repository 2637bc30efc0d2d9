"""A model's way from text to ids, as a `tokenizer.json`."""

from typing import NamedTuple

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from semcomp.embeddings.idf_pieces import IdfPieces
from semcomp.embeddings.table import WordTable
from semcomp.embeddings.wordpiece import WordPieces
from semcomp.errors import UserError
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.model import Model
from semcomp.text import tokens
from semcomp.text.normalization.normalizer import normalizer
from semcomp.text.tokenizers import runs
from semcomp.text.tokenizers.basic import SPACING, SPLITTER, folding
from semcomp.text.tokenizers.graphemes import keeping_graphemes

FILE = "tokenizer.json"
PIECE_KINDS = (WordPieces, IdfPieces)

_WORD = r"[\p{L}\p{N}_]"
_AS_IN_PYTHON = {
    r"[^\W\d_]": r"[\p{L}\p{Nl}\p{No}]",
    r"\w": _WORD,
    r"\b": f"(?!{_WORD})",
}
"""Oniguruma's own classes have other members. In the treebank's patterns, a boundary is always the end of a word."""


class PieceTable(NamedTuple):
    """The text of each id, and its row in the model's table."""

    tokenizer: Tokenizer
    entries: list[str]
    rows: list[int]


def of_pieces(model: Model, words: WordPieces) -> PieceTable:
    if (name := model.config.tokenizer["name"]) not in ("basic", "runs"):
        raise UserError(
            f"No tokenizer.json can cut {name}'s tokens in pieces; train wordpiece words with tokenizer=basic."
        )
    folded = runs.FOLDING if name == "runs" else folding(model.tokenizer.normalizer_version)
    if words.falls_back:
        found = PieceTable(Tokenizer(words.fallback.splitter), words.fallback.pieces, words.fallback.rows)
        found.tokenizer.normalizer = normalizers.Sequence([normalizer().pipeline, folded, words.fallback.dropper])
    else:
        found = PieceTable(Tokenizer(words.splitter), list(words.rows), list(words.rows.values()))
        found.tokenizer.normalizer = folded
    found.tokenizer.pre_tokenizer = SPLITTER
    return found


def _replace(pattern: str, content: str, flags: str = "") -> normalizers.Replace:
    for theirs, spelt_out in _AS_IN_PYTHON.items():
        pattern = pattern.replace(theirs, spelt_out)
    return normalizers.Replace(Regex(f"(?{flags}:{pattern})"), content)


def _treebank_steps(version: int) -> list[normalizers.Normalizer]:
    """They put a space after each token. That comes before any change of case, on which initials depend."""
    token = keeping_graphemes(tokens.TREEBANK_TOKEN) if version else tokens.TREEBANK_TOKEN
    return [
        normalizers.NFC(),
        *(normalizers.Replace(chr(code), plain) for code, plain in tokens.PLAIN_MARKS.items()),
        _replace(tokens.OPENING_DOUBLE.pattern, "`` "),
        normalizers.Replace('"', " '' "),
        _replace(tokens.OPENING_SINGLE.pattern, "` ", "i"),
        *(SPACING if version >= 2 else []),
        _replace(rf"(?>{token.pattern})\K", " ", "ix"),
    ]


def of_table(model: Model, words: WordTable) -> Tokenizer | None:
    """None if the library cannot split text as the model's tokenizer does."""
    name, splitter = model.config.tokenizer["name"], model.tokenizer
    if name not in ("treebank", "basic", "whitespace"):
        return None
    steps: list[normalizers.Normalizer] = (
        [normalizer(splitter.skipped_stages).pipeline] if splitter.normalizer_version else []
    )
    if name == "treebank":
        steps += _treebank_steps(splitter.normalizer_version)
    elif name == "basic":
        steps.append(folding(splitter.normalizer_version))
    steps += [normalizers.Lowercase()] if words.lowercase else []
    # With its space, the name of row 0 is no token.
    unknown = f"{UNKNOWN} "
    tokenizer = Tokenizer(models.WordLevel({unknown: 0} | words.rows, unknown))
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = SPLITTER if name == "basic" else pre_tokenizers.WhitespaceSplit()
    return tokenizer
