"""What each route asks of a model, and the JSON that it makes of the answer."""

import base64
import math
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from semcomp import __version__
from semcomp_serving.batching.work import RERANK, Answer, Work, length_of
from semcomp_serving.config import DeploymentConfig, Limits
from semcomp_serving.errors import ApiError
from semcomp_serving.http import schemas
from semcomp_serving.http.json_text import Chunks, array, dumps
from semcomp_serving.http.token_ids import decoded

Vectors = NDArray[np.float32]


class Ask(Protocol):
    async def __call__(self, work: Work, model: str = ..., /) -> Answer:
        """By default, of the request's own model."""


def _listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _sided(work: Work, asked: schemas.VectorsRequest) -> Work:
    field = "prompt_name" if asked.prompt_name else "input_type"
    if not (name := asked.prompt_name or asked.input_type):
        return work
    if asked.prompt_name and asked.input_type:
        raise ApiError(400, "invalid_input", "prompt_name and input_type are one option; leave one out.", field)
    return work._replace(side="query" if name.endswith("query") else "document", side_field=field)


def _unit(vectors: NDArray) -> NDArray:
    """A vector of zeros stays so."""
    if len(vectors) == 1:
        return vectors / (math.sqrt(vectors[0].dot(vectors[0])) or 1)
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return vectors / np.where(lengths > 0, lengths, 1)[:, None]


def _shaped(vectors: Vectors, dimensions: int | None, normalize: bool) -> Vectors:
    if dimensions and dimensions > vectors.shape[1]:
        message = f"This model's vectors have {vectors.shape[1]} numbers; ask for no more dimensions than that."
        raise ApiError(400, "invalid_input", message, "dimensions")
    vectors = np.ascontiguousarray(vectors[:, :dimensions])
    return _unit(vectors) if normalize else vectors


def _written(vector: Vectors, form: str | None) -> Vectors | str:
    return base64.b64encode(vector.astype("<f4", copy=False).data).decode() if form == "base64" else vector


async def _listing(
    asked: schemas.Asking, answer: Answer, items: Iterable[dict[str, Any]], inner: str | None = None
) -> Chunks:
    usage = {"prompt_tokens": answer.tokens, "total_tokens": answer.tokens}
    rest = dumps({"model": asked.model, "revision": answer.revision, "usage": usage})
    data = ({"index": index, **item} for index, item in enumerate(items))
    return await array(data, b'{"object":"list","data":', b"," + rest[1:], inner)


async def embeddings(asked: schemas.EmbeddingsRequest, ask: Ask) -> Chunks:
    """A vector for each text, as OpenAI's route gives them: of length 1 unless `normalize` is false."""
    texts = await decoded([*asked.input]) if asked.has_token_ids else _listed(asked.input)
    answer = await ask(_sided(Work("vectors", texts, asked.truncate, allows_blanks=True), asked))
    vectors = _shaped(answer.values, asked.dimensions, asked.normalize is not False)
    items = ({"object": "embedding", "embedding": _written(vector, asked.encoding_format)} for vector in vectors)
    return await _listing(asked, answer, items)


def _note_cuts(results: list[dict[str, Any]], cuts: list[bool]) -> None:
    """The model knows nothing of what the limit on characters took from a text."""
    explanations = (one[key] for one in results for key in ("explanation", "second_explanation") if key in one)
    for explanation, cut in zip(explanations, cuts, strict=True):
        if cut and not explanation["cut"]:
            explanation["cut"] = True
            explanation["notes"].append(f"The model read the first {len(explanation['text']):,} characters alone.")


async def predict(asked: schemas.PredictRequest, ask: Ask) -> Chunks:
    """A label, several labels or a score for each text, row or pair and, from a tree model, a label for each phrase."""
    items: list[Any] = asked.input if isinstance(asked.input, list) else [asked.input]
    paired = isinstance(items[0], list)
    texts = [text for pair in items for text in pair] if paired else items
    work = Work("pairs" if paired else "labels", texts, bool(asked.truncate), threshold=asked.threshold)
    lengths = [*map(length_of, texts)]
    answer = await ask(work._replace(explain=bool(asked.explain)))
    if asked.explain:
        _note_cuts(answer.values, [length_of(text) < length for text, length in zip(texts, lengths, strict=True)])
    return await _listing(asked, answer, answer.values)


async def similarity(asked: schemas.SimilarityRequest, ask: Ask) -> Chunks:
    """The cosine between `source` and each text."""
    texts = [asked.source, *_listed(asked.input)]
    answer = await ask(Work("vectors", texts, asked.truncate, source="source", side=asked.input_type))
    vectors = _shaped(answer.values, asked.dimensions, normalize=True)
    cosines = np.clip((vectors[1:] * vectors[0]).sum(axis=1), -1, 1)
    return await _listing(asked, answer, [{"similarity": cosine} for cosine in cosines])


async def phrases(asked: schemas.PhrasesRequest, ask: Ask) -> Chunks:
    """A vector for every phrase of each text, from a tree model: raw unless `normalize` is true."""

    def embedded(text: dict[str, Any]) -> dict[str, Any]:
        vectors = _shaped(text.pop("vectors"), asked.dimensions, bool(asked.normalize))
        paired = zip(text["phrases"], vectors, strict=True)
        return text | {"phrases": (one | {"embedding": _written(row, asked.encoding_format)} for one, row in paired)}

    answer = await ask(Work("phrases", _listed(asked.input), bool(asked.truncate)))
    return await _listing(asked, answer, map(embedded, answer.values), "phrases")


async def embed(asked: schemas.TeiRequest, ask: Ask) -> Chunks:
    """A vector for each text, as text-embeddings-inference gives them: of length 1 unless `normalize` is false."""
    answer = await ask(_sided(Work("vectors", _listed(asked.inputs), asked.truncate, "inputs"), asked))
    return await array(_shaped(answer.values, asked.dimensions, asked.normalize is not False))


async def rerank(asked: schemas.RerankRequest, ask: Ask) -> Chunks:
    """The texts in order of their relevance to `query`, as text-embeddings-inference gives them."""
    answer = await ask(Work(RERANK, [asked.query, *asked.texts], asked.truncate, "texts", "query", side="document"))
    scores = answer.values.raw if asked.raw_scores else answer.values.scaled
    return await array(
        {"index": index, **({"text": asked.texts[index]} if asked.return_text else {}), "score": scores[index]}
        for index in np.argsort(-answer.values.raw, kind="stable")[: asked.top_n].tolist()
    )


def info(model: DeploymentConfig, limits: Limits, facts: dict[str, Any]) -> object:
    """`facts` are what a replica says of the model."""
    kind: dict[str, Any] = {"embedding": {"pooling": "model"}}
    if "vectors" not in facts["abilities"]:
        name = "reranker" if "pairs" in facts["abilities"] and not facts["labels"] else "classifier"
        ids = {label: index for index, label in enumerate(facts["labels"])}
        kind = {name: {"id2label": {str(index): label for label, index in ids.items()}, "label2id": ids}}
    return {
        "model_id": model.name,
        "served_model_name": model.name,
        "model_sha": facts["revision"],
        "model_dtype": "float32",
        "model_type": kind,
        "max_concurrent_requests": model.queue_requests,
        "max_input_length": facts["max_tokens"],
        "max_batch_tokens": model.batch_tokens,
        "max_batch_requests": None,
        "max_client_batch_size": limits.texts,
        "auto_truncate": model.auto_truncate,
        "tokenization_workers": model.max_replicas,
        "version": __version__,
        "sha": None,
        "docker_label": None,
    }
