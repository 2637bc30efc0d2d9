"""Single plain texts, which a compiled model reads with no tokenizer."""

from collections.abc import Sequence

import numpy as np

from semcomp.embedder import Embedder
from semcomp.model import Model
from semcomp.text.basic import BasicTokenizer
from semcomp.text.tokens import FIRST_WINDOW
from semcomp_serving.config import Limits
from semcomp_serving.work import Answer, Work


def scanned(model: Embedder, revision: str, works: Sequence[Work], limits: Limits) -> dict[int, Answer]:
    """The answers, by index, of the works that can go this way. None that is to be refused or cut can."""
    if not isinstance(model, Model) or type(model.tokenizer) is not BasicTokenizer:
        return {}
    if not (compiled := model.inference.compiled(model.backbone)):
        return {}
    singles = [
        index
        for index, work in enumerate(works)
        if work.operation == "vectors" and work.stage == "whole" and len(work.texts) == 1
        if len(work.texts[0]) <= FIRST_WINDOW
    ]
    if not (texts := [works[index].texts[0] for index in singles]):
        return {}
    lengths = np.array(list(map(len, texts)), np.int64)
    plain, cut = compiled.scanner(texts, lengths, min(limits.tokens, model.tokenizer.max_tokens))
    places, offsets = plain.tolist(), cut.offsets.tolist()
    if not places or not np.isfinite(vectors := compiled.encode_cut(cut)).all():
        return {}
    return {
        singles[place]: Answer(vectors[row : row + 1], offsets[row + 1] - offsets[row], revision)
        for row, place in enumerate(places)
    }
