"""Learning a teacher's vectors, and what the teacher overlooks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from textwrap import indent
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize, softplus

from semcomp.component import Context, DerivedColumn, Resources
from semcomp.embeddings.wordpiece import WordPieces
from semcomp.engine.transfer import select_rows, to_device
from semcomp.errors import UserError, unknown
from semcomp.io.files import read_json
from semcomp.lexical.thesaurus import Thesaurus
from semcomp.lexical.wordnet import WordNet, find_wordnet
from semcomp.metrics.scores import share
from semcomp.models.backbone import Backbone
from semcomp.models.encoder import Encoded
from semcomp.sentences import Sentences
from semcomp.serialization.card import DATA, Description, literal
from semcomp.structure.trees import offsets_of
from semcomp.tasks.distillation.contrasts import KINDS, Contrast, Editor
from semcomp.tasks.distillation.initialisation import initialise_student
from semcomp.tasks.distillation.pieces import DistillsPieces, check_distillation, distill_pieces
from semcomp.tasks.distillation.teacher import TeacherEmbeddings, teacher_matrix
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Metrics, Outcomes
from semcomp.text.edits.english import spelt_out

FILE = "distill.json"
_DRAWN = ("negation", "antonym", "swap", "swap", "swap")
"""Swaps are by far the hardest to learn."""
SHORT = 8
"""In a sentence of more tokens, one edit is expected to move the vector less, in proportion."""


class DistillConfig(DistillsPieces):
    contrast: float = Field(0.3, ge=0, description="The weight of the contrast pairs. At 0 there are none.")
    sharpness: float = Field(20.0, gt=0, description="Multiplies the differences between their cosines.")
    draws: int = Field(2, ge=0, le=100, description="Pairs of antonyms tried in the place of a sentence's adjective.")
    edits: float = Field(0.5, ge=0, le=1, description="The share of sentences that get one of the other edits.")
    wordnet: str = Field("auto", description="The folder of its database files.")


def wordnet_folder(config: DistillConfig) -> Path:
    return find_wordnet(config.wordnet, "task.wordnet (or do without, by task.contrast=0)")


@dataclass
class DistillBatch:
    sentences: Sentences
    vectors: np.ndarray


class Distill(GradientTask):
    """The teacher's vector t is projected onto its principal components P, and cut or padded to the student's width.

        loss = 1 − cos(v, Pᵀ t) + λ Σ softplus(s (cos(a, changed) − cos(a, same)))

    The sum is over contrasts that are made from the sentence anew at each step.
    """

    Config = DistillConfig
    directions: ClassVar = {"score": "max"}
    kinds: ClassVar[Sequence[str]] = KINDS
    basis: Tensor

    def __init__(self, config: DistillConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, self.size, self.width = config, size, size
        self.margins: Mapping[str, float] = {}
        self.register_buffer("basis", torch.zeros(0, size))
        self.know(Thesaurus())

    def know(self, thesaurus: Thesaurus) -> None:
        self.thesaurus, self.editor = thesaurus, Editor(thesaurus)

    def orient(self, components: np.ndarray) -> None:
        """`components` are the teacher's principal ones, as columns, the chief one first."""
        self.basis, kept = torch.zeros(len(components), self.size), components[:, : self.size]
        self.basis[:, : kept.shape[1]] = torch.from_numpy(kept.copy())

    @classmethod
    def check(cls, config: DistillConfig, recipe: Mapping[str, Any]) -> None:
        check_distillation(config, recipe)
        if config.contrast:
            if recipe["tokenizer"]["name"] != "basic":
                raise UserError(
                    "Contrast pairs are made of the tokens of the tokenizer basic; set that, or task.contrast=0."
                )
            wordnet_folder(config)
        # Scoring would show a wrong name only after the teacher's pass. A subclass may have metrics of its own.
        names = ["score", "cosine", "count", *(f"{kind}_{end}" for kind in cls.kinds for end in ("accuracy", "count"))]
        if cls.metrics is Distill.metrics and (metric := recipe["train"]["metric"]) not in (None, *names):
            raise unknown("train.metric", metric, names)

    @classmethod
    def resources(cls, config: DistillConfig) -> Sequence[str]:
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config: DistillConfig, resources: Resources) -> Sequence[DerivedColumn]:
        return [TeacherEmbeddings(resources["teacher"])]

    def _thesaurus(self, context: Context) -> Thesaurus:
        return Thesaurus.of(WordNet(wordnet_folder(self.config)), context.token_counts)

    def setup(self, context: Context) -> None:
        self.orient(distill_pieces(context) if self.config.distill_pieces else initialise_student(context))
        if self.config.contrast:
            self.know(self._thesaurus(context))
            if isinstance(words := context.model.backbone.words, WordPieces):
                # As a sum of pieces that other words share, "unwise" could not become the opposite of "wise".
                words.keep_whole(word for *pair, part, _ in self.thesaurus.given if part == "a" for word in pair)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps({"width": len(self.basis), "thesaurus": asdict(self.thesaurus)}))

    def restore(self, folder: Path) -> None:
        stored = read_json(folder / FILE)
        self.basis = torch.zeros(stored["width"], self.size)
        self.know(Thesaurus(**stored["thesaurus"]))

    def describe(self, about: Mapping[str, Any]) -> Description:
        description = {"Notice": indent(self.thesaurus.notice, "    ").rstrip()}
        if teacher := about.get("teacher"):
            description[DATA] = f"It learned the vectors of {literal(teacher)}, whose terms may bind it too."
        return description

    def read(self, rows: pa.Table) -> DistillBatch:
        return DistillBatch(Sentences.from_rows(rows), teacher_matrix(rows))

    def _contrasts(self, batch: Any) -> Iterator[tuple[int, Contrast]]:
        """Each contrast, after its sentence's index. The sentence and the step seed them, whichever worker has it."""
        for index in range(len(batch.sentences)) if self.thesaurus.given else ():
            tokens = spelt_out(batch.sentences[index])
            chance = Random(f"{self.step if self.training else ''} {tokens}")
            found = list(self.editor.opposites(tokens, chance, self.config.draws if self.training else 1))
            if not self.training:
                found += self.editor.opposites(tokens, chance, 1, new=True)
                found += (one for kind in KINDS[2:] for one in self.editor.edit(tokens, kind, chance))
            elif chance.random() < self.config.edits:
                found += self.editor.edit(tokens, chance.choice(_DRAWN), chance)
            yield from ((index, one) for one in found)

    def _encode(self, backbone: Backbone, contrasts: Sequence[Contrast]) -> Encoded:
        return backbone(backbone.parsed(Sentences.of([tokens for one in contrasts for tokens in one.sentences])))

    def _length_scale(self, lengths: np.ndarray) -> np.ndarray:
        """[questions, 1] from the lengths of each question's four sentences."""
        return np.maximum(lengths[:, :1] / SHORT, 1)

    def _cosine_gaps(self, encoded: Encoded, contrasts: Sequence[Contrast]) -> tuple[Tensor, Tensor, np.ndarray]:
        """For each question: the positive's cosine less each of the two negatives'; its loss; and its contrast."""
        vectors = normalize(encoded.vectors.float())
        lengths = np.array([len(tokens) for one in contrasts for tokens in one.sentences])
        starts, counts = offsets_of([len(one.sentences) for one in contrasts]), [len(c.questions()) for c in contrasts]
        owners = np.repeat(np.arange(len(contrasts)), counts)
        questions = np.array([question for one in contrasts for question in one.questions()]) + starts[owners, None]
        asked = select_rows(vectors, questions.ravel()).unflatten(0, (-1, 4))
        cosines = (asked[:, :1] * asked[:, 1:]).sum(dim=2)
        gaps, scale = cosines[:, :1] - cosines[:, 1:], self._length_scale(lengths[questions])
        margins = np.array([self.margins.get(one.kind, 0) for one in contrasts], np.float32)[owners, None]
        shortfalls = to_device(margins, gaps) - gaps * to_device(scale.astype(np.float32), gaps)
        losses = softplus(self.config.sharpness * shortfalls).mean(dim=1)
        return gaps, losses * to_device((self.config.contrast / np.array(counts, np.float32))[owners], losses), owners

    def _cosines(self, encoded: Encoded, batch: DistillBatch) -> Tensor:
        """With the teacher's vectors, over the first `width` dimensions."""
        made = encoded.vectors[:, : self.width].float()
        wanted = to_device(batch.vectors, made) @ self.basis[:, : self.width]
        return (normalize(made) * normalize(wanted.float())).sum(dim=1)

    def _contrast_loss(self, backbone: Backbone, encoded: Encoded, contrasts: Sequence[Contrast]) -> Tensor:
        _, losses, owners = self._cosine_gaps(encoded, contrasts)
        # Each sentence of a contrast is charged the loss of all its questions.
        each = losses.new_zeros(len(contrasts)).index_add(0, to_device(owners, losses), losses.detach())
        sizes = [len(one.sentences) for one in contrasts]
        backbone.attribute(each[to_device(np.repeat(np.arange(len(sizes)), sizes), each)])
        return losses.sum()

    def _losses(self, backbone: Backbone, batch: DistillBatch) -> tuple[Tensor, Tensor]:
        """The summed loss, and the sentences' vectors."""
        backbone.attribute(losses := 1 - self._cosines(encoded := backbone(batch.sentences), batch))
        total = losses.sum()
        if contrasts := [one for _, one in self._contrasts(batch)]:
            total = total + self._contrast_loss(backbone, self._encode(backbone, contrasts), contrasts)
        return total, encoded.vectors

    def loss(self, backbone: Backbone, batch: DistillBatch) -> Loss:
        return Loss(self._losses(backbone, batch)[0], len(batch.sentences))

    def outcomes(self, backbone: Backbone, batch: DistillBatch) -> Outcomes:
        cosines = self._cosines(backbone(batch.sentences), batch).double().cpu().numpy()
        found = list(self._contrasts(batch))
        asked, right = np.zeros((2, len(self.kinds), len(cosines)), np.int64)
        if contrasts := [one for _, one in found]:
            gaps, _, owners = self._cosine_gaps(self._encode(backbone, contrasts), contrasts)
            kinds, rows = np.array([(self.kinds.index(one.kind), index) for index, one in found])[owners].T
            np.add.at(asked, (kinds, rows), 1)
            np.add.at(right, (kinds, rows), (gaps > 1e-6).all(dim=1).cpu().numpy())
        rights = {f"{kind}_right": hits for kind, hits in zip(self.kinds, right, strict=True)}
        return {"cosines": cosines} | dict(zip(self.kinds, asked, strict=True)) | rights

    def metrics(self, outcomes: Outcomes) -> Metrics:
        """`score` is the mean of the cosine and of the contrasts' mean accuracy."""
        cosine, accuracies = float(outcomes["cosines"].mean()), dict[str, float]()
        for kind in self.kinds:
            accuracies |= share(f"{kind}_accuracy", outcomes[f"{kind}_right"], outcomes[kind])
        shares = [value for name, value in accuracies.items() if name.endswith("accuracy")]
        score = (cosine + float(np.mean(shares))) / 2 if shares else cosine
        return {"score": score, "cosine": cosine, **accuracies, "count": len(outcomes["cosines"])}
