"""A second model reads the query with each of the first hits."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from semcomp.errors import UserError
from semcomp.inference.embedder import Embedder, for_side
from semcomp.inference.reranking import UNREAD, Relevance, in_pairs, relevance, reranks_in_pairs, verdicts
from semcomp.io.hub import PREFIX
from semcomp.io.paths import Location, as_path
from semcomp.serialization.reference import ModelReference, find_model
from semcomp.text.passages import titled

if TYPE_CHECKING:
    from semcomp.search.hits import Hit

RERANKED = 30
"""So many of the first hits are read again, or `top` if that is more."""
FIRST_WEIGHT = 1.0
"""Of the first ranking's z-score among those hits, beside 1 for the reranker's."""
MATCHER_WEIGHT = 0.15
"""Of a matcher's logit, in place of its z-score. It is a weaker ranker than the first, and should move a hit far only
where it is sure."""
CROSS_ENCODERS = "cross-encoder/"
"""The publisher whose models on the hub need no `hf:`."""


def _z_scores(scores: Any) -> Any:
    return (scores - np.mean(scores)) / max(np.std(scores), 1e-9)


def rerank_text(hit: Hit) -> str:
    """The passage, after its document's title and its heading."""
    title, passage = hit["columns"].get("title"), hit["passage"]
    context = [one for one in (title, hit.get("heading")) if isinstance(one, str) and not passage.startswith(one)]
    return titled(" ".join(dict.fromkeys(context)), passage)


def reordered(hits: Sequence[Hit], judged: Relevance) -> list[Hit]:
    """Each keeps its `score`, and gains the reranker's as `rerank`. Both decide the order.

    A hit that the reranker could not read gains nothing, and keeps its place.
    """
    result = list(hits)
    if len(read := np.flatnonzero(judged.raw > UNREAD)):
        second = MATCHER_WEIGHT * judged.raw[read] if judged.of_matcher else _z_scores(judged.raw[read])
        both = second + FIRST_WEIGHT * _z_scores(np.array([hit["score"] for hit in hits])[read])
        for place, taken in zip(read, read[np.argsort(-both, kind="stable")], strict=True):
            result[place] = cast("Hit", hits[taken] | {"rerank": float(judged.scaled[taken])})
    return result


class Reranker:
    """A model of pairs or a cross-encoder. Any other model that gives vectors compares them."""

    def __init__(self, model: Embedder) -> None:
        self.model, self.in_pairs, self._lock = model, reranks_in_pairs(model), threading.Lock()
        if not self.in_pairs and "vectors" not in model.abilities:
            raise UserError("This model cannot rerank; give a model of pairs or a cross-encoder.")

    def judged(self, query: str, texts: Sequence[str]) -> Relevance:
        """A text over the model's limit of tokens is cut."""
        model, sides = cast(Any, self.model), [for_side(self.model, "query"), for_side(self.model, "document")]
        with self._lock:
            asked, read = sides[0].tokenizer(query)[0], [sides[1].tokenizer(text)[0] for text in texts]
            if not asked or not all(read):
                raise UserError("The reranker finds no word in the query or in a passage; search without it.")
            if not self.in_pairs:
                return relevance(model, np.concatenate([sides[0].encode_tokens([asked]), sides[1].encode_tokens(read)]))
            return relevance(model, verdicts(model, in_pairs(model, asked, read)))

    def __call__(self, query: str, hits: Sequence[Hit]) -> list[Hit]:
        return reordered(hits, self.judged(query, [*map(rerank_text, hits)])) if hits else []


@lru_cache(4)
def _opened(found: ModelReference, revision: str) -> Reranker:
    return Reranker(found.open())


def reranker(model: Location | Embedder | Reranker) -> Reranker:
    """One that is named is opened once, and again if its files change."""
    if isinstance(model, Reranker):
        return model
    if hasattr(model, "abilities"):
        return Reranker(cast(Embedder, model))
    if isinstance(model, str) and model.startswith(CROSS_ENCODERS) and not as_path(model).exists():
        model = PREFIX + model
    return _opened(found := find_model(cast(Location, model)), found.revision())
