"""What a server is made of. The same settings are `semcomp serve`'s and the `args` of a Serve config."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.inference.precision import Precision, default_precision
from semcomp_serving.http.sites import host_name

APPLICATION = "semcomp"
"""Its name in Ray Serve."""
JOB = "SEMCOMP_JOB"
"""The variable that holds a submitted job's id, in the job and in the replicas of an application that it starts."""


class Limits(Config):
    """Whatever OpenAI's embeddings take fits: 2,048 texts of up to 8,192 of its tokens, and 300,000 in all."""

    body_bytes: int = Field(8 << 20, ge=1, description="In a request's body.")
    texts: int = Field(2048, ge=1, description="In a request, and the hits of a search.")
    characters: int = Field(1 << 17, ge=1, description="In a text.")
    document_characters: int = Field(1 << 22, ge=1, description="In a text for a model that reads documents whole.")
    query_characters: int = Field(8192, ge=1, description="In a search's query.")
    tokens: int = Field(600_000, ge=1, description="In a request for vectors, ranks or documents' labels.")
    phrase_tokens: int = Field(8192, ge=1, description="In a request for labels or phrases, whose answers are larger.")
    explained_texts: int = Field(16, ge=1, description="In a request with explain, which reads each many times.")
    seconds: float = Field(30, gt=0, description="For a body to arrive, and again for a small one's answer.")

    @model_validator(mode="before")
    @classmethod
    def _documents_follow(cls, values: Any) -> Any:
        """A limit on `characters` that was given holds for documents too, unless they were given their own."""
        if isinstance(values, dict) and "characters" in values:
            return {"document_characters": values["characters"], **values}
        return values


class DeploymentConfig(Config):
    name: str = Field(min_length=1, max_length=200, description="What requests call it.")
    path: str = Field(description="Of a model or an index.")
    cpus: float = Field(1, gt=0, description="Of each replica.")
    gpus: float = Field(0, ge=0, le=1, description="A replica's share of a GPU.")
    min_replicas: int = Field(1, ge=1, description="The fewest replicas.")
    max_replicas: int = Field(1, ge=1, description="The most replicas. semcomp serve allows as many as fit.")
    upscale_seconds: float = Field(5, ge=0, description="How long batches queue before a replica is added.")
    downscale_seconds: float = Field(120, ge=0, description="How long a replica is spare before it is removed.")
    batch_tokens: int = Field(8192, ge=1, description="The most in a batch.")
    batch_seconds: float = Field(0.01, ge=0, le=1, description="The longest that a busy server lets a batch fill.")
    queue_requests: int = Field(1024, ge=1, description="The most that wait in a lane; more get 429.")
    queue_tokens: int = Field(2_000_000, ge=1, description="The most that wait in a lane; more get 429.")
    precision: Precision = Field(
        default_factory=default_precision,
        description="As `semcomp.load` takes it. By default $SEMCOMP_PRECISION, or auto.",
    )
    auto_truncate: bool = Field(False, description="Cut a long text, unless its request sets `truncate` to false.")
    watch_seconds: float = Field(5, gt=0, description="Between looks for a new model at `path`.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_replicas > self.max_replicas:
            raise UserError(f"The model {self.name!r} has min_replicas above max_replicas; lower the first.")
        return self


class ServerConfig(Config):
    models: list[DeploymentConfig] = Field(min_length=1, description="The first answers a request that names none.")
    limits: Limits = Limits()
    gateways: int = Field(1, ge=1, description="The fewest processes that read requests and write answers.")
    allowed_hosts: list[str] | None = Field(None, description="Names that it may be asked by, beside loopback's.")

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _listed(cls, names: object) -> object:
        return names.replace(",", " ").split() if isinstance(names, str) else names

    @field_validator("allowed_hosts")
    @classmethod
    def _whole(cls, names: list[str] | None) -> list[str] | None:
        if wrong := [name for name in names or () if "*" in name or not host_name(name)]:
            raise UserError(f"allowed_hosts has {wrong[0]!r}; give each name in full, such as models.example.com.")
        return names

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [model.name for model in self.models]
        if twice := [name for name in names if names.count(name) > 1]:
            raise UserError(f"Two models are named {twice[0]!r}; give each a name of its own, as NAME=PATH.")
        return self
