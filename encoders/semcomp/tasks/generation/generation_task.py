"""What tasks share that have a decoder."""

import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from semcomp.component import Context
from semcomp.decoding.decoder import Decoder, DecoderConfig, EncoderOutput
from semcomp.decoding.search import Decoding, beam, single
from semcomp.decoding.vocabulary import Softmax, TargetIds, Vocabulary
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.io.files import read_json, write_json
from semcomp.models.backbone import Backbone
from semcomp.models.pooling import pool
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes, Prediction
from semcomp.text.tokens import detokenize

FILE = "decoder-vocabulary.json"

log = logging.getLogger(__name__)


class GenerationBatch(NamedTuple):
    """The sentences to encode, and what is to be written for them."""

    sentences: Sentences
    targets: list[TargetIds]


class GenerationTask(GradientTask):
    """Its `decoders` share a vocabulary and a softmax. The loss is a token's cross-entropy, the end included."""

    Config: ClassVar[type[DecoderConfig]] = DecoderConfig

    @classmethod
    def abilities(cls) -> set[Ability]:
        return super().abilities() | {"text"}

    def __init__(self, config: Any, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.code, self.decoders = config, size, nn.ModuleDict()

    @abstractmethod
    def written(self, names: Sequence[str]) -> list[str]:
        """Given the names of the shards' columns, the one that each decoder learns to write."""

    def take(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.softmax = vocabulary, Softmax(self.config.size, len(vocabulary))
        self.train(self.training)

    def setup(self, context: Context) -> None:
        column = self.written(next(context.train.tables()).schema.names)[0]
        self.take(Vocabulary.of(context.readable(context.train.token_counts(column)), self.config.vocabulary))
        if self.config.autoregressive and not context.model.backbone.words.size:
            log.warning(
                "With no word vectors the decoder cannot read the words that it has written; choose an encoder that "
                "takes them, or set task.autoregressive=false."
            )
        super().setup(context)

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.vocabulary.words[2:])

    def restore(self, folder: Path) -> None:
        self.take(Vocabulary(read_json(folder / FILE)))

    def targets(self, rows: pa.Table, column: str) -> TargetIds:
        return self.vocabulary.targets(Sentences.from_rows(pa.table({"tokens": rows[column]})), self.config.longest)

    def read(self, rows: pa.Table) -> GenerationBatch:
        targets = [self.targets(rows, column) for column in self.written(rows.schema.names)]
        return GenerationBatch(Sentences.from_rows(rows), targets)

    def given(self, backbone: Backbone, sentences: Sentences) -> EncoderOutput:
        encoded = backbone(sentences)
        return EncoderOutput(encoded.vectors, encoded.tokens, sentences.lengths)

    def losses(self, backbone: Backbone, decoder: nn.Module, targets: TargetIds, given: EncoderOutput) -> Tensor:
        """[sentences] the negative log probability of each one's target"""
        if not len(targets.writes):
            return given.codes.float().sum(dim=1) * 0
        features = decoder(backbone.words, self.vocabulary, targets, given)
        by_token = self.softmax.losses(features, to_device(targets.writes, features))
        return pool(by_token[:, None], targets.lengths, "sum")[:, 0]

    def _all_losses(self, backbone: Backbone, batch: GenerationBatch) -> tuple[Tensor, Indices]:
        given, pairs = self.given(backbone, batch.sentences), zip(self.decoders.values(), batch.targets, strict=True)
        losses = torch.stack([self.losses(backbone, decoder, targets, given) for decoder, targets in pairs])
        backbone.attribute(losses := losses.sum(dim=0))
        return losses, np.sum([targets.lengths for targets in batch.targets], axis=0)

    def loss(self, backbone: Backbone, batch: GenerationBatch) -> Loss:
        losses, tokens = self._all_losses(backbone, batch)
        return Loss(losses.sum(), int(tokens.sum()))

    def outcomes(self, backbone: Backbone, batch: GenerationBatch) -> Outcomes:
        losses, tokens = self._all_losses(backbone, batch)
        return {"losses": losses.double().cpu().numpy(), "tokens": tokens}

    def metrics(self, outcomes: Outcomes) -> Metrics:
        loss = float(outcomes["losses"].sum() / max(tokens := int(outcomes["tokens"].sum()), 1))
        counts = {"token_count": tokens, "count": len(outcomes["tokens"])}
        return {"loss": loss, "perplexity": float(np.exp(min(loss, 700))), **counts}

    def decoded(
        self,
        backbone: Backbone,
        given: EncoderOutput,
        search: Decoding,
        random: torch.Generator,
        prefix: Sequence[int] = (),
    ) -> Iterator[Prediction]:
        """What each decoder writes for one code."""
        if search.how == "greedy" and search.count > 1:
            raise UserError("Greedy decoding has one result for a text; for more, choose sample or beam.")
        for name, decoder in self.decoders.items():
            assert isinstance(decoder, Decoder)
            state, fixed = decoder.begin(given)

            def advance(
                ids: Indices, state: Sequence[Tensor], decoder: Decoder = decoder, fixed: list[Tensor] = fixed
            ) -> tuple[Tensor, Sequence[Tensor]]:
                x = decoder.inputs(backbone.words, self.vocabulary, ids)
                state, (features,) = decoder.step(x, state, [one.expand(len(ids), *one.shape[1:]) for one in fixed])
                return self.softmax(features), state

            if search.how == "beam":
                found = beam(advance, state, search, prefix)
            else:
                found = [single(advance, state, search, random, prefix) for _ in range(search.count)]
            for ids, score in found:
                tokens = [self.vocabulary.words[one] for one in ids]
                result = {"text": detokenize(tokens), "tokens": tokens, "log_probability": score}
                yield result | ({"side": name} if len(self.decoders) > 1 else {})

    def prompted(
        self, backbone: Backbone, text: Sentences, search: Decoding, random: torch.Generator
    ) -> Iterator[Prediction]:
        return self.decoded(backbone, self.given(backbone, text), search, random)

    def unprompted(self, backbone: Backbone, search: Decoding, random: torch.Generator) -> Iterator[Prediction]:
        raise UserError("This model writes in answer to a text; give it one.")

    def generate(self, backbone: Backbone, texts: list[Sentences] | None, search: Decoding) -> list[Prediction]:
        """Each text starts from the seed, so what is written for it does not depend on the others."""
        seeded = torch.Generator().manual_seed
        if texts is None:
            return list(self.unprompted(backbone, search, seeded(search.seed)))
        return [
            {"source": index, **result}
            for index, text in enumerate(texts)
            for result in self.prompted(backbone, text, search, seeded(search.seed))
        ]

    def interpolate(self, backbone: Backbone, ends: Sentences, steps: int, search: Decoding) -> list[Prediction]:
        if not 2 <= steps <= 1000:
            raise UserError(f"A line cannot have {steps} steps; ask for 2 to 1,000.")
        if any(decoder.attention for decoder in self.decoders.values()):
            raise UserError("This model attends to its source's words, so no one code holds a text; use books/vae.")
        (first, second), random = self.given(backbone, ends).codes.chunk(2), torch.Generator().manual_seed(search.seed)
        return [
            {"share": share, **result}
            for share in np.linspace(0, 1, steps).tolist()
            for result in self.decoded(backbone, EncoderOutput(first.lerp(second, share)), search, random)
        ]
