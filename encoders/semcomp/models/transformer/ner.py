"""Named entities, by a token classifier in the Hugging Face format."""

from collections.abc import Sequence
from functools import lru_cache

import torch

from semcomp.models.transformer.pretrained import open_transformer

NO_NAME = "O"
_BATCH = 16
_REACH = 40


class NameTagger:
    """`name` is a folder, or `OWNER/NAME` on the hub, with `@REVISION` if it is pinned."""

    def __init__(self, name: str) -> None:
        remedy = "fetch it, or train with another task.ner"
        self.model, self.pieces = open_transformer(name, "AutoModelForTokenClassification", remedy)
        self.longest = min(self.pieces.model_max_length, self.model.config.max_position_embeddings)

    @torch.inference_mode()
    def __call__(self, places: Sequence[tuple[Sequence[str], int]]) -> list[str]:
        """For each text and a token's place in it, the kind of name that the token is part of, such as `PER`.

        The tagger reads up to 40 tokens on each side.
        """
        kinds = []
        for first in range(0, len(places), _BATCH):
            batch = places[first : first + _BATCH]
            texts = [list(tokens[max(at - _REACH, 0) : at + _REACH + 1]) for tokens, at in batch]
            options = {"padding": True, "truncation": True, "max_length": self.longest, "return_tensors": "pt"}
            pieces = self.pieces(texts, is_split_into_words=True, **options)
            chosen = self.model(**pieces).logits.argmax(dim=2).tolist()
            for row, (_, at) in enumerate(batch):
                span = pieces.word_to_tokens(row, min(at, _REACH))
                label = self.model.config.id2label[chosen[row][span.start]] if span else NO_NAME
                kinds.append(label.rpartition("-")[2])
        return kinds


name_tagger = lru_cache(maxsize=2)(NameTagger)
