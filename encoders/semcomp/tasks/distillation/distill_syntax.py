"""Distillation beside a loss for search, with contrasts that are made from dependency parses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any, ClassVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.engine.transfer import to_device
from semcomp.errors import UserError, require_extra, unknown
from semcomp.lexical.thesaurus import Thesaurus
from semcomp.lexical.wordnet import WordNet
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences
from semcomp.serialization.card import DATA, Description, literal
from semcomp.syntax.links import NO_LINK
from semcomp.syntax.parsers import DependencyParser
from semcomp.tasks.distillation import contrasts, syntactic
from semcomp.tasks.distillation.contrasts import Contrast
from semcomp.tasks.distillation.distill import SHORT, Distill, DistillBatch, DistillConfig, wordnet_folder
from semcomp.tasks.distillation.teacher import TeacherEmbeddings, teacher_matrix
from semcomp.tasks.retrieval.batches import RetrievalBatch
from semcomp.tasks.retrieval.contrastive import Contrastive, ContrastiveConfig
from semcomp.tasks.task import Loss, Outcomes

_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis")
_SPANS = ContrastiveConfig(scale=20, scattered=0.5)


class DistillSyntaxConfig(DistillConfig):
    parser: str | None = Field("stanza", description="Or spacy:NAME. With null, no contrast is made from syntax.")
    parsed: float = Field(1.0, gt=0, le=1, description="The share of the sentences that are parsed.")
    picks: int = Field(2, ge=1, description="The most of a sentence's contrasts from syntax that one step takes.")
    synonyms: float = Field(0.5, ge=0, le=1, description="The chance that a paraphrase gets a synonym too.")
    margins: dict[str, float] = Field({}, description="For a kind of contrast, the margin in cosine that is asked for.")
    all_antonyms: bool = Field(False, description="Learn the tenth of WordNet's pairs that is otherwise held out.")
    links: float = Field(0.005, ge=0, description="The weight of each link of a parse, for an encoder that attends.")
    similarities: float = Field(60.0, ge=0, description="The weight of the teacher's cosines within a batch.")
    retrieval: float = Field(0.0, ge=0, description="The weight of the task contrastive's loss, on spans of the texts.")
    longest: int = Field(64, ge=1, description="The teacher reads no text of more tokens.")


@lru_cache(1)
def _prefixed(wordnet: Path) -> dict[str, str]:
    """Each word's antonym, where that is the word after a prefix."""
    pairs = (sorted(pair[:2], key=len) for pair in Thesaurus.of(WordNet(wordnet), {}).given)
    return {word: negative for word, negative in pairs if negative.removesuffix(word) in _PREFIXES}


@dataclass
class SyntaxBatch(DistillBatch):
    """`sentences` are those of the `rows` that the teacher has read, and `made` has their contrasts from syntax."""

    made: list[list[dict[str, Any]]]
    search: RetrievalBatch | None
    rows: int


class DistillSyntax(Distill):
    """`Distill`'s loss, with more contrasts, and three more terms.

        + α Σ_i mean_j (cos(v_i, v_j) − cos(t_i, t_j))²  − β Σ log a_{token, link}  + γ `Contrastive`'s loss

    The teacher's vector is learned only by as many of v's dimensions as a word has; the encoder may use any others,
    and the first term keeps the whole vector's cosines near the teacher's. The second teaches an encoder's attention
    the parse. The third is all that a long text learns from.
    """

    Config = DistillSyntaxConfig
    config: DistillSyntaxConfig
    kinds: ClassVar = (*contrasts.KINDS, *syntactic.KINDS)

    def __init__(self, config: DistillSyntaxConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__(config, size, labels)
        self.search, self.margins = Contrastive(_SPANS, size, labels), config.margins

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        self.width = backbone.words.size or self.size

    @classmethod
    def check(cls, config: Any, recipe: Mapping[str, Any]) -> None:
        super().check(config, recipe)
        for kind in config.margins.keys() - set(cls.kinds):
            raise unknown("kind of contrast in task.margins", kind, cls.kinds)
        if config.contrast and config.parser:
            require_extra("syntax", "lemminflect", what="Making contrasts from syntax")
            DependencyParser(config.parser)(["It works."])

    @classmethod
    def derived_columns(cls, config: Any, resources: Resources) -> Sequence[DerivedColumn]:
        columns: list[DerivedColumn] = [TeacherEmbeddings(resources["teacher"], config.longest)]
        if config.contrast and config.parser:
            columns.append(syntactic.Dependencies(config.parser, config.parsed))
            columns.append(syntactic.SyntacticContrasts(_prefixed(wordnet_folder(config))))
        return columns

    def _thesaurus(self, context: Context) -> Thesaurus:
        found = super()._thesaurus(context)
        return replace(found, given=found.given + found.held_out, held_out=[]) if self.config.all_antonyms else found

    def setup(self, context: Context) -> None:
        if not any(map(len, map(self._for_teacher, context.train.tables()))):
            raise UserError(f"Every text has over {self.config.longest} tokens; add sentences, or raise task.longest.")
        super().setup(context)

    def describe(self, about: Mapping[str, Any]) -> Description:
        description = dict(super().describe(about))
        if self.config.contrast and self.config.parser:
            made = f"Its contrasts were made by rule from the parses of {literal(self.config.parser)}."
            description[DATA] = f"{description.get(DATA, '')} {made}".strip()
        return description

    def _for_teacher(self, rows: pa.Table) -> pa.Table:
        return rows.filter(pc.less_equal(pc.list_value_length(rows["tokens"]), self.config.longest))

    def read(self, rows: pa.Table) -> SyntaxBatch:
        search = RetrievalBatch.of(rows.select(["tokens"])) if self.config.retrieval else None
        if not len(short := self._for_teacher(rows)):
            return SyntaxBatch(Sentences.of([]), np.zeros((0, len(self.basis)), np.float32), [], search, len(rows))
        made = short["contrasts"].to_pylist() if "contrasts" in rows.schema.names else []
        return SyntaxBatch(Sentences.from_rows(short), teacher_matrix(short), made, search, len(rows))

    def _contrasts(self, batch: SyntaxBatch) -> Iterator[tuple[int, Contrast]]:
        yield from super()._contrasts(batch)
        for index, stored in ((index, stored) for index, stored in enumerate(batch.made) if stored):
            chance = Random(f"{self.step if self.training else ''} {stored[0]['sentences']}")
            for one in chance.sample(stored, min(len(stored), self.config.picks)) if self.training else stored:
                yield index, self._with_synonyms(syntactic.contrast_of(one), chance)

    def _with_synonyms(self, contrast: Contrast, chance: Random) -> Contrast:
        synonyms = self.thesaurus.synonyms
        for tokens in contrast.sentences[::2] if contrast.asks else contrast.sentences[1::2]:
            places = [i for i, word in enumerate(tokens) if word in synonyms]
            if places and chance.random() < self.config.synonyms:
                place = chance.choice(places)
                tokens[place] = chance.choice(synonyms[tokens[place]])
        return contrast

    def _length_scale(self, lengths: np.ndarray) -> np.ndarray:
        """The square root of the relative length of the anchor, or of its positive where that is longer."""
        return np.sqrt(np.maximum(lengths[:, :2].max(axis=1, keepdims=True) / SHORT, 1))

    def _contrast_loss(self, backbone: Backbone, encoded: Encoded, contrasts: Sequence[Contrast]) -> Tensor:
        loss = super()._contrast_loss(backbone, encoded, contrasts)
        if not (encoded.link_loss and self.config.links):
            return loss
        links = [np.full(sum(map(len, c.sentences)), NO_LINK) if c.links is None else c.links for c in contrasts]
        return loss + self.config.links * encoded.link_loss(np.concatenate(links).astype(np.int64))

    def _similarity_loss(self, vectors: Tensor, teachers: Tensor) -> Tensor:
        """No gradient goes to the other sentence of a pair, so a worker with none of its own is not waited for."""
        units = normalize(vectors.float())
        every, _ = self.all_gather(torch.cat([units.detach(), teachers], dim=1))
        errors = (units @ every[:, : self.size].T).float() - (teachers @ every[:, self.size :].T).float()
        return errors.square().sum() / max(len(every), 1)

    def loss(self, backbone: Backbone, batch: DistillBatch) -> Loss:
        batch, config = cast(SyntaxBatch, batch), self.config
        total, vectors = self.basis.new_zeros(()), self.basis.new_zeros(0, self.size)
        if len(batch.sentences):
            total, vectors = self._losses(backbone, batch)
        if config.similarities:
            total = total + config.similarities * self._similarity_loss(vectors, to_device(batch.vectors, vectors))
        if batch.search:
            self.search.step = self.step
            total = total + config.retrieval * self.search.loss(backbone, batch.search).total
        return Loss(total, batch.rows)

    def outcomes(self, backbone: Backbone, batch: DistillBatch) -> Outcomes:
        return super().outcomes(backbone, batch) if len(batch.sentences) else {}
