"""Contrastive learning with in-batch negatives."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize, pad

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.engine.transfer import to_device
from semcomp.models.backbone import Backbone
from semcomp.sentences import SECOND
from semcomp.serialization.card import DATA, SUMMARY, Description, literal
from semcomp.tasks.distillation.pieces import DistillsPieces, check_distillation, distill_pieces
from semcomp.tasks.distillation.teacher import TeacherEmbeddings, teacher_matrix
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.retrieval.batches import RetrievalBatch, SpansConfig
from semcomp.tasks.retrieval.mining import MinedNegatives
from semcomp.tasks.retrieval.ranking import ranked
from semcomp.tasks.task import Loss, Metrics, Outcomes

_LEFT_OUT = -1e4
"""A logit that has no share in a softmax. It is finite, so that a target of 0 times its log probability is 0."""


class ContrastiveConfig(SpansConfig, DistillsPieces):
    scale: float = Field(9.0, gt=0, le=100, description="Multiplies the cosines; the inverse of a temperature.")
    widths: list[Annotated[int, Field(ge=1)]] = Field([], description="Matryoshka widths, trained beside the full one.")
    nested: float = Field(0.1, ge=0, description="The weight of each one's loss, beside 1 for the whole vector's.")
    mine: bool = Field(False, description="Give each row a hard negative that BM25 finds.")
    teacher_share: float = Field(0.3, ge=0, lt=1, description="Of the target, if the recipe names a teacher.")
    teacher_scale: float = Field(20.0, gt=0, le=100, description="Multiplies the teacher's cosines.")


class Contrastive(GradientTask):
    """Each query q_i must pick its passage p_i from all the passages and hard negatives of the batch, on any worker.

        loss = Σ_w λ_w Σ_i −log softmax_j(s cos(q_i[:w], p_j[:w]))_i

    The widths w are nested (Matryoshka). No duplicate is a negative: a passage that comes n times counts 1/n each time,
    and a document that any row pairs with q_i is left out of its softmax. A row with no query gets a span of its
    passage (the inverse cloze task) or its title. With a teacher, a share of the target goes to the other passages, by
    a softmax of the teacher's cosines between them and p_i.

    | Shard columns | Query | Passage |
    |---|---|---|
    | `tokens`, `query` | `query`, or a span if that is empty | `tokens` |
    | `tokens`, `second_tokens` | `tokens` | `second_tokens` |
    | `tokens` | A span | `tokens` |
    """

    Config = ContrastiveConfig
    optional_resources = ("teacher",)
    directions: ClassVar = {"recall_at_*": "max"}

    def __init__(self, config: ContrastiveConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config = config
        self.widths = {width: config.nested for width in sorted(config.widths) if width < size} | {size: 1.0}

    @classmethod
    def misfit(cls, columns: Sequence[str]) -> str | None:
        if f"{SECOND}tokens" in columns and {"label", "score"} & set(columns):
            return "takes every pair as a match, and this corpus judges its pairs; give the matches as query-pairs"
        if {f"{SECOND}tokens", "teacher"} <= set(columns):
            return "needs a teacher's vectors of the documents; use the corpus query-pairs, or teacher=none"
        return super().misfit(columns)

    @classmethod
    def check(cls, config: ContrastiveConfig, recipe: Mapping[str, Any]) -> None:
        check_distillation(config, recipe)

    @classmethod
    def resources(cls, config: ContrastiveConfig) -> Sequence[str]:
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config: ContrastiveConfig, resources: Resources) -> Sequence[DerivedColumn]:
        teacher = resources["teacher"]
        columns: list[DerivedColumn] = [TeacherEmbeddings(teacher, side="document")] if teacher else []
        return [*columns, MinedNegatives()] if config.mine else columns

    def setup(self, context: Context) -> None:
        if self.config.distill_pieces:
            distill_pieces(context)

    def describe(self, about: Mapping[str, Any]) -> Description:
        summary = "It is for search by cosine, and encodes queries and documents alike."
        if shorter := [str(width) for width in self.widths][:-1]:
            summary += f" Its vectors were also trained cut to their first {', '.join(shorter)} dimensions."
        description = {SUMMARY: summary}
        if teacher := about.get("teacher"):
            learned = "its word pieces" if self.config.distill_pieces else "which documents are alike"
            description[DATA] = f"It learned {learned} from {literal(teacher)}, whose terms may bind it."
        return description

    def read(self, rows: pa.Table) -> RetrievalBatch:
        return RetrievalBatch.of(rows)

    def _vectors(self, backbone: Backbone, batch: RetrievalBatch, step: int) -> Tensor:
        return backbone(backbone.parsed(batch.with_spans(self.config, step))).vectors.float()

    def _offsets_and_targets(self, batch: RetrievalBatch, like: Tensor) -> tuple[Tensor, Tensor]:
        """[this worker's rows, everyone's candidates] what is added to the logits, and the distribution to learn."""
        count, is_row = len(batch), np.arange(len(batch.keys.query)) < len(batch)
        keys, start = self.all_gather(to_device(np.column_stack([*batch.keys, is_row]), like))
        query, passage, document, rows = keys.T
        same_passage, asked = passage[:, None] == passage, query.unique(return_inverse=True)[1]
        same = (same_passage | (document[:, None] == document)) & rows.bool()[:, None]
        paired = like.new_zeros(same.shape).index_add(0, asked, same.to(like.dtype))[asked[start : start + count]] > 0
        positive = (
            torch.arange(len(keys), device=like.device) == torch.arange(count, device=like.device)[:, None] + start
        )
        others = torch.where(paired, _LEFT_OUT, -same_passage.sum(dim=1).log())
        targets = positive.to(like.dtype)
        if "teacher" in batch.rows.schema.names:
            mine = to_device(teacher_matrix(batch.rows), like)
            every, _ = self.all_gather(pad(mine, (0, 0, 0, len(is_row) - count)))
            absent = paired | ~rows.bool()
            alike = (self.config.teacher_scale * (mine @ every.T).float() + others).masked_fill(absent, _LEFT_OUT)
            share = self.config.teacher_share * (~absent).any(dim=1, keepdim=True)
            targets = (1 - share) * targets + share * alike.softmax(dim=1)
        return others.masked_fill(positive, 0), targets

    def loss(self, backbone: Backbone, batch: RetrievalBatch) -> Loss:
        vectors, count = self._vectors(backbone, batch, self.step), len(batch)
        candidates, _ = self.all_gather(vectors[count:])
        offsets, targets = self._offsets_and_targets(batch, vectors)
        losses = vectors.new_zeros(count)
        for width, weight in self.widths.items():
            cosines = normalize(vectors[:count, :width]) @ normalize(candidates[:, :width]).T
            logits = self.config.scale * cosines.float() + offsets
            losses = losses - weight * (targets * logits.log_softmax(dim=1)).sum(dim=1)
        backbone.attribute(torch.cat([losses, losses, losses.new_zeros(len(vectors) - 2 * count)]))
        return Loss(losses.sum(), count)

    def outcomes(self, backbone: Backbone, batch: RetrievalBatch) -> Outcomes:
        """Vectors, for a query is ranked among the documents of all the rows that are scored."""
        count = len(batch)
        vectors = normalize(self._vectors(backbone, batch, 0)).cpu().numpy()
        keys = {name: column[:count] for name, column in batch.keys._asdict().items()}
        return keys | {"query_vectors": vectors[:count], "passage_vectors": vectors[count : 2 * count]}

    def independent(self, outcomes: Outcomes) -> Outcomes:
        return outcomes if "ranks" in outcomes else ranked(outcomes, self.config.scale)

    def metrics(self, outcomes: Outcomes) -> Metrics:
        ranks, losses = map(self.independent(outcomes).__getitem__, ("ranks", "losses"))
        recalls = {f"recall_at_{top}": float((ranks <= top).mean()) for top in (1, 10)}
        return {"mrr": float((1 / ranks).mean()), **recalls, "loss": float(losses.mean()), "count": len(ranks)}
