"""Distilling a teacher into word pieces on a user's own text, which may be little and in any language."""

import logging
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from scipy.sparse import csr_array

from semcomp.component import Context
from semcomp.config import Config
from semcomp.embeddings.table import commonest_first
from semcomp.embeddings.wordpiece import WordPieces, WordPiecesConfig
from semcomp.errors import UserError
from semcomp.inference.pieces.vocabulary import UNKNOWN
from semcomp.linear.layers import Floats
from semcomp.registry import WORDS
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.tasks.distillation.teacher import teacher_column, teacher_matrix, teacher_vectors
from semcomp.tasks.distillation.vocabulary import chosen_pieces, teacher_vocabulary
from semcomp.text.segmentation import has_unspaced
from semcomp.text.tokenizers.basic import INSIDE

MOST_ROWS = 20_000
"""The regression is on an even sample of any more."""
MOST_CHARACTERS = 150_000
"""Of the text's words that the teacher reads one by one, the commonest first."""
INSIDE_WEIGHT, PUNCTUATION_WEIGHT = 0.5, 0.25
_UNKNOWABLE = "\N{CUNEIFORM SIGN U U}"

log = logging.getLogger(__name__)


class DistillsPieces(Config):
    """For the settings of a task that has the column `teacher`."""

    distill_pieces: bool = Field(False, description="First make the word pieces of the teacher's that suit the text.")


def check_distillation(config: DistillsPieces, recipe: Mapping[str, Any]) -> None:
    if not config.distill_pieces:
        return
    if recipe["teacher"] == "none":
        raise UserError("task.distill_pieces needs a teacher; name one with --set teacher=NAME.")
    if recipe["start_from"]:
        raise UserError("task.distill_pieces makes a new model of the teacher's pieces; leave it or start_from out.")
    if not issubclass(WORDS.find(name := recipe["words"]["name"]), WordPieces):
        raise UserError(f"task.distill_pieces makes word pieces, and these words are {name}; set words=wordpiece.")


def _piece_table(context: Context) -> pa.Table:
    """The `teacher`'s vector for each `piece`, and then for each `word` of the text that is none."""
    source, model, counts = context.resources["teacher"], context.model, context.train.token_counts()
    most, common = model.backbone.words.config.pieces, context.token_counts

    def build() -> pa.Table:
        teacher = source.open()
        pieces = chosen_pieces(teacher_vocabulary(teacher), model.tokenizer, counts, common, most)
        words = [word for word in commonest_first(counts) if word not in pieces]
        words = words[: np.searchsorted(np.cumsum(list(map(len, words))), MOST_CHARACTERS)]
        texts = list(dict.fromkeys([_UNKNOWABLE, *pieces.values()]))
        log.info(f"The teacher is reading {len(texts) - 1:,} pieces and {len(words):,} words.")
        alone = dict(zip(texts, teacher_vectors(teacher, texts), strict=True))
        # Characters that the teacher does not know would share a vector, where the student can give each its own.
        unknown = {text for text in texts if len(text) == 1 and _alike(alone[text], alone[_UNKNOWABLE])}
        pieces = {piece: text for piece, text in pieces.items() if text not in unknown}
        if not pieces:
            raise UserError("The teacher knows none of the text's characters; choose another with --set teacher=NAME.")
        vectors = np.array([*map(alone.get, pieces.values()), *teacher_vectors(teacher, words)])
        names = {"piece": [*pieces, *[None] * len(words)], "word": [*[None] * len(pieces), *words]}
        columns = {name: pa.array(values, pa.string()) for name, values in names.items()}
        return pa.table(columns | {"teacher": teacher_column(vectors / np.abs(vectors).max())})

    return context.cached(["text pieces", source.digest(), model.config.tokenizer, most, counts, common], build)


def _alike(first: Floats, second: Floats) -> bool:
    """But for the rounding of bfloat16."""
    return bool(np.linalg.norm(first - second) <= 0.02 * np.linalg.norm(second))


def _sample(context: Context) -> pa.Table:
    stride = -(-len(context.train) // MOST_ROWS)
    tables = (rows.select(["tokens", "teacher"]) for rows in context.train.tables())
    return pa.concat_tables(rows.take(np.arange(0, len(rows), stride)) for rows in tables)


def _prior_weight(piece: str) -> float:
    """The teacher reads a word's later piece, or a mark, as a text by itself, which overstates what it means."""
    if unicodedata.category(piece[-1])[0] == "P":
        return PUNCTUATION_WEIGHT
    return INSIDE_WEIGHT if piece.startswith(INSIDE) else 1


def _counts(columns: Indices, offsets: Indices, width: int) -> csr_array:
    return csr_array((np.ones(len(columns), np.float32), columns, offsets), (len(offsets) - 1, width))


def distill_pieces(context: Context) -> Floats:
    """Give the model's words their pieces and vectors. Return the projection of the teacher's vectors that they fit."""
    from semcomp.tasks.distillation.regression import Examples, fitted_rows, projection

    size, table, rows = context.model.backbone.words.size, _piece_table(context), _sample(context)
    names, words = (table[name].drop_null().to_pylist() for name in ("piece", "word"))
    student = WordPieces(WordPiecesConfig(size=size), [UNKNOWN, *names])
    student.follow_normalizer(context.model.tokenizer.normalizer_version)

    # A piece of an unspaced script means the same at the start of a run and inside one, so the two learn as one.
    tied = [name.removeprefix(INSIDE) if has_unspaced(name) else name for name in names]
    distinct, firsts, units = np.unique(tied, return_index=True, return_inverse=True)
    of_rows = _counts(units, np.arange(-1, len(names) + 1).clip(0), len(distinct))

    def piece_counts(tokens: Sequence[str]) -> csr_array:
        return _counts(*student.cut(tokens), len(names) + 1) @ of_rows

    alone, of_texts, texts = teacher_matrix(table), teacher_matrix(rows), Sentences.from_rows(rows)
    alone -= alone[firsts].mean(axis=0)
    basis = projection(alone[firsts], of_texts, size)
    priors = np.array(list(map(_prior_weight, distinct)), np.float32)
    in_texts = _counts(texts.tokens, texts.offsets, len(texts.words)) @ piece_counts(texts.words)
    vectors = fitted_rows(
        alone[firsts] @ basis * priors[:, None],
        Examples(piece_counts(words), alone[len(names) :] @ basis),
        Examples(in_texts, of_texts @ basis),
    )
    weights = student.table.weight.data.zero_()
    weights[1:, : basis.shape[1]] = torch.from_numpy(vectors[units] / (vectors.std() or 1))
    context.model.backbone.words.adopt(student)
    return basis
