"""The variational autoencoder of sentences."""

import zlib
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor, nn

from semcomp.decoding.decoder import Decoder, DecoderConfig, EncoderOutput
from semcomp.decoding.search import Decoding
from semcomp.engine.transfer import to_device
from semcomp.models.backbone import Backbone
from semcomp.sentences import Sentences
from semcomp.tasks.generation.generation_task import GenerationBatch, GenerationTask
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction

ACTIVE = 0.01
"""A unit is active if its mean varies more than this among sentences (Burda et al. 2016)."""
COLLAPSED = 1.0
"""Nats of KL a sentence."""


class VAEConfig(DecoderConfig):
    latent: int = Field(32, ge=1, description="The dimensions of the latent code.")
    annealing: int = Field(0, ge=0, description="The steps over which the KL's weight rises from 0 to 1.")
    free_bits: float = Field(0.0, ge=0, description="The nats of a sentence's KL that cost nothing.")


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """[sentences] KL(N(μ, σ²) ‖ N(0, I))"""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=1) / 2


class VAE(GenerationTask):
    """Kingma and Welling (2014), for sentences as in Bowman et al. (2016).

        [μ; log σ²] = P v + p        z = μ + σ ε, ε ~ N(0, I)        loss = −log p(s | z) + α max(0, KL − λ)

    P is [2 latent, size]. α rises with `annealing`, and λ is `free_bits`. Scores have α = 1 and λ = 0, so their loss is
    the bound; there ε follows from the sentence's words, so that a score does not depend on the batch.
    """

    Config = VAEConfig
    directions: ClassVar = {"kl": "max", "active_units": "max"}
    headlines = ("kl", "active_units", "*_loss")

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        self.posterior = nn.Linear(self.code, 2 * self.config.latent)
        self.decoders["same"] = Decoder(self.config, backbone.words.size, self.config.latent)

    def written(self, names: Sequence[str]) -> list[str]:
        return ["tokens"]

    def read(self, rows: pa.Table) -> GenerationBatch:
        """Outside training, the next sentence is decoded too, from a code that is not its own."""
        batch = super().read(rows)
        if not self.training and "after" in rows.schema.names:
            batch.targets.append(self.targets(rows, "after"))
        return batch

    def moments(self, backbone: Backbone, sentences: Sentences) -> tuple[Tensor, ...]:
        """μ and log σ²"""
        return self.posterior(backbone(sentences).vectors).float().chunk(2, dim=1)

    def given(self, backbone: Backbone, sentences: Sentences) -> EncoderOutput:
        return EncoderOutput(self.moments(backbone, sentences)[0])

    def loss(self, backbone: Backbone, batch: GenerationBatch) -> Loss:
        mean, log_variance = self.moments(backbone, batch.sentences)
        codes = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        losses = self.losses(backbone, self.decoders["same"], batch.targets[0], EncoderOutput(codes))
        weight = min(1, self.step / self.config.annealing) if self.config.annealing else 1
        costs = (divergence(mean, log_variance) - self.config.free_bits).relu()
        backbone.attribute(losses + weight * costs)
        return Loss(losses.sum() + weight * costs.sum(), len(batch.targets[0].writes))

    def outcomes(self, backbone: Backbone, batch: GenerationBatch) -> Outcomes:
        mean, log_variance = self.moments(backbone, sentences := batch.sentences)
        seeds = (zlib.crc32(" ".join(tokens).encode()) for tokens in sentences)
        noise = np.stack([np.random.default_rng(seed).standard_normal(mean.shape[1], np.float32) for seed in seeds])
        given = EncoderOutput(mean + (log_variance / 2).exp() * to_device(noise, mean))
        outcomes = {"kl": divergence(mean, log_variance).double().cpu().numpy(), "means": mean.cpu().numpy().copy()}
        for prefix, targets in zip(("", "shuffled_"), batch.targets, strict=False):
            losses = self.losses(backbone, self.decoders["same"], targets, given)
            outcomes |= {f"{prefix}losses": losses.double().cpu().numpy(), f"{prefix}tokens": targets.lengths}
        return outcomes

    def metrics(self, outcomes: Outcomes) -> Metrics:
        bound = super().metrics(outcomes | {"losses": outcomes["losses"] + outcomes["kl"]})
        metrics = {"kl": float(outcomes["kl"].mean()), "active_units": int((outcomes["means"].var(0) > ACTIVE).sum())}
        for name, prefix in (("reconstruction_loss", ""), ("shuffled_loss", "shuffled_")):
            if tokens := np.sum(outcomes.get(f"{prefix}tokens", 0)):
                metrics[name] = float(outcomes[f"{prefix}losses"].sum() / tokens)
        return {"loss": bound["loss"], "perplexity": bound["perplexity"]} | metrics | bound

    def warnings(self, metrics: Metrics) -> list[str]:
        if metrics["kl"] >= COLLAPSED and metrics["active_units"]:
            return []
        return [
            f"The posterior has collapsed: the KL is {metrics['kl']:.2f} nats a sentence, with "
            f"{metrics['active_units']} active units, so the code says almost nothing; raise task.free_bits, "
            "task.annealing or task.word_dropout, or set task.autoregressive=false."
        ]

    def unprompted(self, backbone: Backbone, search: Decoding, random: torch.Generator) -> Iterator[Prediction]:
        """Each result has its own code, drawn from the prior."""
        for code in torch.randn(search.count, 1, self.config.latent, generator=random).to(self.posterior.weight):
            yield from self.decoded(backbone, EncoderOutput(code), search.model_copy(update={"count": 1}), random)
