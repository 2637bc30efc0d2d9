"""Learning a teacher's vectors, and what the teacher overlooks."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize, softplus

from semcomp.config import Config
from semcomp.files import read_json
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoded, beside
from semcomp.parsers.parser import Parser
from semcomp.sentences import Sentences, flattened
from semcomp.structure.trees import offsets_of
from semcomp.tasks.measures import share
from semcomp.tasks.task import Loss, Metrics, Outcomes, Task
from semcomp.text.contrasts import KINDS, Contrast, Editor
from semcomp.text.english import spelt_out
from semcomp.text.opposites import Thesaurus

FILE = "distill.json"
_DRAWN = ("negation", "antonym", "swap", "swap", "swap")
"""Swaps are by far the hardest to learn."""
SHORT = 8
"""In a sentence of more tokens, one edit is expected to move the vector less, in proportion."""


class DistillConfig(Config):
    contrast: float = Field(0.3, ge=0, description="The weight of the contrast pairs. At 0 there are none.")
    sharpness: float = Field(20.0, gt=0, description="Multiplies the differences between their cosines.")
    draws: int = Field(2, ge=0, le=100, description="Pairs of antonyms tried in the place of a sentence's adjective.")
    edits: float = Field(0.5, ge=0, le=1, description="The share of sentences that get one of the other edits.")
    wordnet: str = Field("auto", description="The folder of its database files.")


class Taught(NamedTuple):
    sentences: Sentences
    vectors: np.ndarray


class Distill(Task):
    """The teacher's vector t is turned onto its principal directions P, and cut or padded to the student's width.

        loss = 1 − cos(v, Pᵀ t) + λ Σ softplus(s (cos(a, changed) − cos(a, same)))

    The sum is over contrasts that are made from the sentence anew at each step.
    """

    Config = DistillConfig
    columns = ("tokens",)
    distills = True
    basis: Tensor

    def __init__(self, config: DistillConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.size = config, size
        self.register_buffer("basis", torch.zeros(0, size))
        self.know(Thesaurus())

    def know(self, thesaurus: Thesaurus) -> None:
        self.thesaurus, self.editor = thesaurus, Editor(thesaurus)

    def orient(self, directions: np.ndarray) -> None:
        """`directions` are the teacher's, as columns, the chief one first."""
        self.basis, kept = torch.zeros(len(directions), self.size), directions[:, : self.size]
        self.basis[:, : kept.shape[1]] = torch.from_numpy(kept.copy())

    def attach(self, backbone: Backbone) -> None:
        super().attach(backbone)
        self.needs_trees = backbone.encoder.needs_trees or backbone.encoder.trains_on_trees

    def borrow(self, parser: Parser | None) -> None:
        self.parser = parser

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps({"width": len(self.basis), "thesaurus": asdict(self.thesaurus)}))

    def restore(self, folder: Path) -> None:
        stored = read_json(folder / FILE)
        self.basis = torch.zeros(stored["width"], self.size)
        self.know(Thesaurus(**stored["thesaurus"]))

    def notice(self) -> str:
        return self.thesaurus.notice

    def read(self, rows: pa.Table) -> Taught:
        vectors = flattened(rows["teacher"])[0].to_numpy().reshape(len(rows), -1)
        return Taught(Sentences.from_rows(rows), vectors.astype(np.float32))

    def _contrasts(self, sentences: Sentences) -> Iterator[tuple[int, Contrast]]:
        """Each after its sentence's index. They follow from the sentence and the step, whichever worker has it."""
        for index in range(len(sentences)) if self.thesaurus.given else ():
            tokens = spelt_out(sentences[index])
            chance = Random(f"{self.step if self.training else ''} {tokens}")
            found = list(self.editor.opposites(tokens, chance, self.config.draws if self.training else 1))
            if not self.training:
                found += self.editor.opposites(tokens, chance, 1, new=True)
                found += (one for kind in KINDS[2:] for one in self.editor.edit(tokens, kind, chance))
            elif chance.random() < self.config.edits:
                found += self.editor.edit(tokens, chance.choice(_DRAWN), chance)
            yield from ((index, one) for one in found)

    def _leads(self, backbone: Backbone, contrasts: Sequence[Contrast]) -> tuple[Tensor, Tensor, np.ndarray]:
        """For each question: the right answer's lead over each of the wrong two; its loss; and its contrast."""
        texts = [tokens for one in contrasts for tokens in one.sentences]
        sentences = Sentences.of(texts, self.parser.parse(texts) if self.needs_trees and self.parser else None)
        vectors = normalize(backbone(sentences).vectors.float())
        starts, counts = offsets_of([len(one.sentences) for one in contrasts]), [len(c.questions()) for c in contrasts]
        owners = np.repeat(np.arange(len(contrasts)), counts)
        questions = np.array([question for one in contrasts for question in one.questions()]) + starts[owners, None]
        asked = vectors.index_select(0, beside(questions.ravel(), vectors)).unflatten(0, (-1, 4))
        cosines = (asked[:, :1] * asked[:, 1:]).sum(dim=2)
        leads, stretch = cosines[:, :1] - cosines[:, 1:], np.maximum(sentences.lengths[questions[:, :1]] / SHORT, 1)
        losses = softplus(-self.config.sharpness * leads * beside(stretch.astype(np.float32), leads)).mean(dim=1)
        return leads, losses * beside((self.config.contrast / np.array(counts, np.float32))[owners], losses), owners

    def _cosines(self, encoded: Encoded, batch: Taught) -> Tensor:
        made = encoded.vectors.float()
        return (normalize(made) * normalize((beside(batch.vectors, made) @ self.basis).float())).sum(dim=1)

    def loss(self, backbone: Backbone, batch: Taught) -> Loss:
        losses = 1 - self._cosines(encoded := backbone(batch.sentences), batch)
        total = losses.sum() + (encoded.loss(losses) if encoded.loss else 0)
        if contrasts := [one for _, one in self._contrasts(batch.sentences)]:
            total = total + self._leads(backbone, contrasts)[1].sum()
        return Loss(total, len(batch.sentences))

    def outcomes(self, backbone: Backbone, batch: Taught) -> Outcomes:
        cosines = self._cosines(backbone(batch.sentences), batch).double().cpu().numpy()
        found = list(self._contrasts(batch.sentences))
        asked, right = np.zeros((2, len(KINDS), len(cosines)), np.int64)
        if found:
            leads, _, owners = self._leads(backbone, [one for _, one in found])
            kinds, rows = np.array([(KINDS.index(one.kind), index) for index, one in found])[owners].T
            np.add.at(asked, (kinds, rows), 1)
            np.add.at(right, (kinds, rows), (leads > 1e-6).all(dim=1).cpu().numpy())
        kinds = {kind: asked[i] for i, kind in enumerate(KINDS)} | {f"{k}_right": right[i] for i, k in enumerate(KINDS)}
        return {"cosines": cosines} | kinds

    def metrics(self, outcomes: Outcomes) -> Metrics:
        """`score` is the mean of the cosine and of the contrasts' mean accuracy."""
        cosine, accuracies = float(outcomes["cosines"].mean()), dict[str, float]()
        for kind in KINDS:
            accuracies |= share(f"{kind}_accuracy", outcomes[f"{kind}_right"], outcomes[kind])
        shares = [value for name, value in accuracies.items() if name.endswith("accuracy")]
        score = (cosine + float(np.mean(shares))) / 2 if shares else cosine
        return {"score": score, "cosine": cosine, **accuracies, "count": len(outcomes["cosines"])}
