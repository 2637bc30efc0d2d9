"""A student as it is before its first step."""

from typing import cast

import numpy as np
import pyarrow as pa
import torch

from semcomp.errors import UserError
from semcomp.model import Model
from semcomp.sentences import flattened
from semcomp.shards import Shards
from semcomp.tasks.distill import Distill
from semcomp.text.opposites import Thesaurus
from semcomp.text.wordnet import WordNet, find_wordnet
from semcomp.text.wordpiece import UNKNOWN, WordPieces
from semcomp_platform.teaching import taught_pieces

_SAMPLE = 500
"""Rows of each of the first hundred shards, from which the teacher's principal directions are found."""
_COMMON, _NOISE = 1e-3, 0.2


def _matrix(rows: pa.Table) -> np.ndarray:
    return flattened(rows["teacher"])[0].to_numpy().reshape(len(rows), -1).astype(np.float32)


def enrol(model: Model, shards: Shards, teacher: str) -> None:
    """Turn its task towards the teacher, give its word pieces the teacher's vectors, and tell it WordNet's antonyms.

    A piece that is a share p of the text is scaled by a / (a + p) (Arora et al. 2017), so the mean of a sentence's
    pieces is a fair embedding from the start, and so is a piece that training never meets.
    """
    task, words, train = cast(Distill, model.task), model.backbone.words, shards.split("train")
    counts, pieces = train.token_counts(), taught_pieces(teacher, shards.folder.parent)
    samples = [np.concatenate([_matrix(rows[:_SAMPLE]) for _, rows in zip(range(100), train.tables(), strict=False)])]
    if pieces is not None:
        samples.append((alone := _matrix(pieces)) - alone.mean(axis=0))
    directions = np.linalg.eigh(sum(own.T @ own / len(own) for own in samples))[1][:, ::-1]
    task.orient(directions)
    if pieces is not None and isinstance(words, WordPieces):
        names, width = [UNKNOWN, *pieces["piece"].to_pylist()[: words.config.pieces]], words.size
        kept = min(len(directions), width)
        rows = _NOISE * torch.randn(len(names), width)
        rows[1:, :kept] = torch.from_numpy(samples[1][: len(names) - 1] @ directions[:, :kept]) * width**0.5
        words.take(names, rows)
        found, offsets = words.cut(list(counts))
        shares = np.bincount(found, np.repeat(list(counts.values()), np.diff(offsets)), len(names)) / counts.total()
        words.take(names, rows * torch.from_numpy(_COMMON / (_COMMON + shares)).float()[:, None])
    if task.config.contrast:
        if model.blueprint.tokenizer["name"] != "basic":
            raise UserError(
                "Contrast pairs are made of the tokens of the tokenizer basic; set that, or task.contrast=0."
            )
        wordnet = find_wordnet(task.config.wordnet, "task.wordnet (or do without, by task.contrast=0)")
        task.know(Thesaurus.of(WordNet(wordnet), counts))
        if isinstance(words, WordPieces):
            # As a sum of pieces that other words share, "unwise" could not become the opposite of "wise".
            words.keep_whole(word for *pair, part, _ in task.thesaurus.given if part == "a" for word in pair)
