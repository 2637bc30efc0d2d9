"""The bodies of requests and answers. Requests are checked against these; answers are only documented by them."""

from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from semcomp.text.normalization.surrogates import json_without_surrogates
from semcomp_serving.errors import ApiError
from semcomp_serving.http.options import refuse_unsupported

Truncate = Annotated[
    bool | None,
    Field(
        description="True cuts a long text, and false refuses it. By default, vectors and ranks cover all of it.",
        examples=[None],
    ),
]
Dimensions = Annotated[
    int | None, Field(ge=1, description="Keep each vector's first dimensions alone.", examples=[None])
]
Normalize = Annotated[bool | None, Field(description="Scale each vector to length 1, after cutting it to dimensions.")]
EncodingFormat = Annotated[Literal["float", "base64"] | None, Field(description="base64 is little-endian float32.")]
Texts = Annotated[str | list[str], Field(description="A text, or a list of them.", examples=[["Not bad at all."]])]
Prompt = Annotated[
    Literal["query", "search_query", "document", "search_document", "passage"] | None,
    Field(description="For a transformer that reads queries and documents in different ways.", examples=[None]),
]
Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
Row = Annotated[dict[str, Any], Field(description="A table's row: a string, number or null for each column.")]


class Asking(BaseModel):
    """A field that is not listed is refused if it would change the answer elsewhere, and otherwise ignored."""

    model_config = ConfigDict(strict=True, extra="allow")
    message_fields: ClassVar[tuple[str, ...]] = ()
    """Where, beside `error`, its clients look for a refusal's message."""

    model: str | None = Field(None, description="By default the first that is served.", examples=[None])
    truncate: Truncate = None

    @classmethod
    def documented(cls) -> dict[str, Any]:
        """For OpenAPI. From a schema alone, Swagger UI would invent a value for each option, such as one dimension."""
        schema = cls.model_json_schema()
        del schema["additionalProperties"]
        example = {name: schema["properties"][name]["examples"][0] for name in schema["required"]}
        return {"schema": schema, "example": example}

    @model_validator(mode="after")
    def _supported(self) -> Self:
        refuse_unsupported(self.model_extra or {}, type(self).model_fields)
        return self

    @field_validator("input", "inputs", "texts", mode="before", check_fields=False)
    @classmethod
    def _texts(cls, value: Any, info: Any) -> Any:
        """Looked at by hand, because pydantic would make an error for each item of a long, wrong list."""
        if isinstance(value, str) and cls is not RerankRequest:
            return value
        field, items = info.field_name, value if isinstance(value, list) else [value]
        if not items:
            raise ApiError(400, "invalid_input", f"{field} is an empty list; send at least one text.", field)
        if all(isinstance(item, str) for item in items):
            return value
        pairs = (isinstance(item, list) and [*map(type, item)] == [str, str] for item in items)
        if cls is PredictRequest and (all(pairs) or all(isinstance(item, dict) for item in items)):
            return value
        first = items[0][0] if isinstance(items[0], list) and items[0] else items[0]
        if isinstance(value, list) and type(first) is int:
            if cls is not EmbeddingsRequest:
                message = f"{field} holds token ids, which /v1/embeddings alone takes; send text."
                raise ApiError(400, "token_ids", message, field)
            if not isinstance(value[0], list):
                return [value]
            if all(isinstance(ids, list) for ids in value):
                return value
        if cls is RerankRequest:
            raise ApiError(400, "invalid_input", f"{field} must be a list of strings.", field)
        more = ', or a list of pairs such as [["a", "b"]], or of rows as objects' * (cls is PredictRequest)
        raise ApiError(400, "invalid_input", f"{field} must be a string or a list of strings{more}.", field)


class PredictRequest(Asking):
    input: Texts | list[Pair] | Row | list[Row] = Field(
        examples=[["Not bad at all."], [["A dog runs.", "An animal moves."]], [{"title": "Refund", "plan": "pro"}]]
    )
    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The probability that a label must reach; by default, the model's.",
        examples=[None],
    )
    explain: bool | None = Field(False, description="Add the phrases that decided each answer, as spans of characters.")


class PhrasesRequest(Asking):
    input: Texts
    encoding_format: EncodingFormat = "float"
    dimensions: Dimensions = None
    normalize: Normalize = False


class VectorsRequest(Asking):
    dimensions: Dimensions = None
    normalize: Normalize = True
    input_type: Prompt = None
    prompt_name: Prompt = None


class EmbeddingsRequest(VectorsRequest):
    input: str | list[Any] = Field(
        description="A text, or a list of them. OpenAI's token ids may stand for each.", examples=[["Not bad at all."]]
    )
    encoding_format: EncodingFormat = "float"

    @property
    def has_token_ids(self) -> bool:
        return isinstance(self.input, list) and isinstance(self.input[0], list)


class SimilarityRequest(Asking):
    input: Texts
    source: str = Field(description="The text to compare each of `input` with.", examples=["Quite good."])
    input_type: Literal["document"] | None = Field(None, description="`source` is then a query.", examples=[None])
    dimensions: Dimensions = None


class TeiRequest(VectorsRequest):
    inputs: Texts


class RerankRequest(Asking):
    query: str = Field(examples=["Is the film good?"])
    texts: list[str] = Field(examples=[["The train is late.", "The film is not bad at all."]])
    raw_scores: bool | None = Field(False, description="Give cosines, log-odds or grades, and not scores from 0 to 1.")
    return_text: bool | None = Field(False, description="Give each text beside its index.")
    top_n: int | None = Field(None, ge=1, description="Give the most relevant so many alone.", examples=[None])


R = TypeVar("R", bound=Asking)


def parsed(kind: type[R], body: bytes) -> R:
    try:
        return kind.model_validate_json(json_without_surrogates(body))
    except ValidationError as failure:
        error = failure.errors(include_input=False)[0]
    if not error["loc"]:
        raise ApiError(400, "invalid_json", f"The body must be a JSON object in UTF-8 ({error['msg']}).")
    field = str(error["loc"][0])
    raise ApiError(400, "invalid_input", f"{field}: {error['msg']}.", field)


class Usage(BaseModel):
    prompt_tokens: int
    total_tokens: int


class Listing(BaseModel):
    object: Literal["list"]
    model: str
    revision: str = Field(description="Changes when the model's folder is replaced.")
    usage: Usage


class Embedding(BaseModel):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class Embeddings(Listing):
    data: list[Embedding]


class Span(BaseModel):
    """`tokens[start:stop]`. Children come before their parent, and the whole text last."""

    text: str
    start: int
    stop: int


class Verdict(BaseModel):
    label: str | None = Field(
        description="Null if the model cannot read the text. From a parser: the categories from the top, and a word's "
        "tag; it may be empty."
    )
    probabilities: dict[str, float] | None = Field(None, description="A parser gives none.")


class LabelledSpan(Span, Verdict):
    pass


class KnownSpan(BaseModel):
    text: str
    start: int
    stop: int
    source: Literal["auto", "manu"] = Field(description="A lexicon, or a treebank's labels.")
    grade: int = Field(description="From 0, very negative, to 4.")


class Characters(BaseModel):
    """`text[start:stop]` of the text as it was sent, counted in code points."""

    text: str
    start: int
    stop: int


class InColumn(Characters):
    column: str | None = Field(None, description="Of a row, whose texts are joined in the explanation's `text`.")


class ColumnEffect(BaseModel):
    column: str
    effect: float = Field(description="By how much the probability of `about`, or the score, falls without it.")


class Sentence(InColumn):
    """With the answer that it gets by itself."""

    label: str | None = None
    labels: list[str] | None = None
    score: float | None = None
    probabilities: dict[str, float] | None = None


class Reason(InColumn):
    effect: float = Field(description="By how much the probability of `about`, or the score, falls without it.")


class Turn(InColumn):
    kind: Literal["negation", "contrast"]
    cue: Characters
    before: str = Field(description='The label without the negation, or of the words before the "but".')
    after: str


class Explanation(BaseModel):
    text: str
    cut: bool = Field(description="Whether the model read the text's start alone.")
    about: list[str] = Field(description="The likeliest label and, among grades of sentiment, the other of its sign.")
    sentences: list[Sentence]
    reasons: list[Reason] = Field(description="Up to three phrases of whole words, the weightiest first.")
    turns: list[Turn]
    columns: list[ColumnEffect] | None = Field(None, description="Of a row: each column, the weightiest first.")
    token_spans: list[list[int]] = Field(description="The start and stop of each of `tokens` among the characters.")
    token_effects: list[float]
    phrases_supervised: bool
    notes: list[str]


class Prediction(BaseModel):
    """It has `label`, `labels` or, from a model that learned a number, `score` alone."""

    index: int
    label: str | None = Field(None, description="Null if the model abstains. From a parser, the top categories.")
    labels: list[str] | None = Field(None, description="From a model of several labels a text: the likeliest first.")
    probabilities: dict[str, float] | None = Field(None, description="Beside labels, each is independent of the rest.")
    reason: str | None = Field(None, description="If the model cannot read the text, why it gives no label or score.")
    tokens: list[str]
    tags: list[str] | None = Field(None, description="From a parser: each token's part of speech.")
    second_tokens: list[str] | None = Field(None, description="Of a pair.")
    score: float | None = Field(None, description="A number; if a model grades pairs, its labels are the grades.")
    logit: float | None = Field(None, description="From a cross-encoder, whose score is the sigmoid of this.")
    alignment: list[list[float]] | None = Field(None, description="Each second token's attention over the first ones.")
    differences: list[Characters] | None = Field(None, description="From a matcher: what differs in the first text.")
    second_differences: list[Characters] | None = Field(None, description="Likewise, in the second.")
    phrases: list[LabelledSpan] | None = Field(None, description="From a tree model.")
    known: list[KnownSpan] | None = Field(None, description="From a model with a phrase lexicon: its matches.")
    tree: str | None = Field(None, description="From a tree model, in brackets.")
    entities: list[Span] | None = Field(None, description="From a relation model: e1 and e2.")
    constituent: Span | None = Field(None, description="From a relation model: the smallest that holds both.")
    explanation: Explanation | None = Field(None, description="If the request has explain.")
    second_explanation: Explanation | None = Field(None, description="Of a pair's second text.")


class Predictions(Listing):
    data: list[Prediction]


class EmbeddedSpan(Span):
    embedding: list[float] | str


class Phrased(BaseModel):
    index: int
    tokens: list[str]
    phrases: list[EmbeddedSpan]


class Phrases(Listing):
    data: list[Phrased]


class Similarity(BaseModel):
    index: int
    similarity: float = Field(description="The cosine; 0 if either vector is all zeros.")


class Similarities(Listing):
    data: list[Similarity]


class Rank(BaseModel):
    index: int
    text: str | None = Field(None, description="If the request has return_text.")
    score: float


class ServedIndex(BaseModel):
    version: int
    documents: int
    passages: int
    columns: dict[str, str] = Field(description="Each with its Arrow type.")


class ServedModel(BaseModel):
    """One that does not answer has the first five fields alone."""

    id: str
    object: Literal["model"]
    created: int
    owned_by: str
    ready: bool
    revision: str | None = None
    dimensions: int | None = None
    max_tokens: int | None = None
    labels: list[str] | None = None
    abilities: list[str] | None = None
    purpose: str | None = Field(None, description="What it is for, in a sentence.")
    examples: list[str] | None = Field(None, description="Texts made from its labels' names, never from its data.")
    needs_marks: bool | None = Field(None, description="Whether a text must have two entities marked in it.")
    columns: dict[Literal["texts", "features"], list[str]] | None = Field(None, description="If it reads several.")
    index: ServedIndex | None = Field(None, description="If it is an index. The other fields are then of its model.")


class Models(BaseModel):
    object: Literal["list"]
    data: list[ServedModel]


class Info(BaseModel):
    """The fields of text-embeddings-inference."""

    model_id: str
    served_model_name: str
    model_sha: str = Field(description="The model's revision.")
    model_dtype: str = Field(description="Of its answers.")
    model_type: dict[Literal["embedding", "classifier", "reranker"], dict[str, Any]]
    max_concurrent_requests: int = Field(description="In a gateway's queue for it.")
    max_input_length: int = Field(description="Tokens of a text, without special ones or a prefix.")
    max_batch_tokens: int
    max_batch_requests: None
    max_client_batch_size: int = Field(description="Texts in a request.")
    auto_truncate: bool
    tokenization_workers: int = Field(description="Its most replicas, for each splits its own texts.")
    version: str = Field(description="semcomp's.")
    sha: None
    docker_label: None


class Cause(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: Cause
