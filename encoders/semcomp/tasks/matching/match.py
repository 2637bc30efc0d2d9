"""Whether two texts mean the same, and whether a passage answers a query, from one comparison of their words."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from semcomp.component import DerivedColumn, Resources
from semcomp.config import Config
from semcomp.engine.transfer import select_rows, to_device
from semcomp.errors import UserError, require_extra
from semcomp.inference.matching.judge import Head, Judgements
from semcomp.lexical.wordnet import find_wordnet
from semcomp.metrics.scores import share, spearman
from semcomp.models.attentive.match_head import Judged, MatchHead
from semcomp.models.attentive.word_match import Compared, WordMatch
from semcomp.models.backbone import Backbone
from semcomp.sentences import SECOND, Sentences
from semcomp.serialization.card import DATA, Description, literal
from semcomp.syntax.parsers import DependencyParser
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.matching.columns import Parses, TeacherScores
from semcomp.tasks.matching.contrasts import MatchContrasts
from semcomp.tasks.matching.groups import Group, Pairs
from semcomp.tasks.matching.lexicon import read_lexicon
from semcomp.tasks.matching.relevance_pairs import RelevanceGroups
from semcomp.tasks.matching.targets import content_words
from semcomp.tasks.task import Loss, Metrics, Outcomes, Task

HEADS: tuple[Head, Head] = ("same", "relevance")
_COLUMNS: dict[Head, str] = {"same": "contrasts", "relevance": "answers"}
_UNRELATED = 0.5
"""In a pair with a lower score, the content words that only one text has are taken to differ."""


class MatchConfig(Config):
    size: int = Field(64, ge=1, description="Of each head's layers.")
    head: Head = Field("same", description="The one that the corpus's scores teach.")
    low: float = Field(0, description="The corpus's score for a pair that has nothing in common.")
    high: float = Field(1, description="Its score for a full match.")
    parser: str | None = Field(None, description="stanza or spacy:NAME, for contrasts. With null there are none.")
    wordnet: str = Field("auto", description="The folder of its database files.")
    variants: int = Field(1, ge=1, le=100, description="The contrasts that are made from each first text.")
    contrasts: float = Field(0.5, ge=0, le=1, description="The share of a step's rows that add a contrast.")
    answers: float = Field(0.2, ge=0, le=1, description="The share that add queries and passages.")
    answers_teacher: str | None = Field(None, description="A cross-encoder that scores some of those.")
    taught: float = Field(8.0, gt=0, description="The weight of a pair that the teacher scored, beside 1.")
    shrinkage: float = Field(0.0, ge=0, lt=1, description="Of the score's logit, towards the direct path's.")
    ranking: float = Field(0.3, ge=0, description="The weight of ranking the pairs of one text against each other.")
    differences: float = Field(0.05, ge=0, description="The weight of each word's loss for whether it differs.")


class MatchBatch(NamedTuple):
    """For each row: its own pair, and for each head the groups that were made from it."""

    scored: list[Group]
    made: dict[Head, list[list[Group]]]


def _wordnet(config: MatchConfig) -> Path:
    return find_wordnet(config.wordnet, "task.wordnet (or do without contrasts, by task.parser=null)")


class Match(GradientTask):
    """Two `MatchHead`s over `WordMatch`. With o a pair's logit, t its target and d_i a word's logit for differing:

        loss = Σ_pairs KL(t ‖ σ(o)) + α Σ_{t > t' of one text} (t − t') softplus(o' − o) + β Σ_i cross-entropy(d_i)

    A row gives its own pair, whose target is its score or else the teacher's, and may give a group for each head.

    With `shrinkage` λ, the direct path of the head `same` learns by itself from the teacher's pairs, and the loss is of
    o = direct + (logit − direct) / (1 − λ). A score then falls steadily as texts share less, however they are worded.
    """

    Config = MatchConfig
    columns = ("tokens", f"{SECOND}tokens", "score")
    takes_pairs = matches = True
    optional_resources = training_resources = ("teacher",)
    teacher_gives = "pairs"
    directions: ClassVar = {"loss": "min"}

    def __init__(self, config: MatchConfig, size: int, labels: Sequence[str]) -> None:
        super().__init__()
        self.config, features = config, max(size - 2, 1)
        self.same, self.answers = (MatchHead(features, config.size, head == "same") for head in HEADS)

    @classmethod
    def check(cls, config: MatchConfig, recipe: Mapping[str, Any]) -> None:
        if config.low >= config.high:
            raise UserError(f"task.low is {config.low:g} and task.high is {config.high:g}; make task.low the lower.")
        if config.parser:
            if recipe["tokenizer"]["name"] != "basic":
                raise UserError("Contrasts are made of the tokens of the tokenizer basic; set it, or task.parser=null.")
            require_extra("syntax", "lemminflect", what="Making contrasts from syntax")
            _wordnet(config)
            DependencyParser(config.parser)(["It works."])

    @classmethod
    def resources(cls, config: MatchConfig) -> Sequence[str]:
        return ["teacher"]

    @classmethod
    def derived_columns(cls, config: MatchConfig, resources: Resources) -> Sequence[DerivedColumn]:
        """The slowest come first, for a change in one has all the later ones computed again."""
        columns: list[DerivedColumn] = [Parses(config.parser)] if config.parser else []
        columns += [TeacherScores(resources["teacher"])] if resources["teacher"] else []
        if config.parser:
            lexicon = read_lexicon(_wordnet(config))
            columns.append(RelevanceGroups(lexicon.prefixed, lexicon.antonyms, config.answers_teacher))
            columns.append(MatchContrasts(_wordnet(config), config.variants))
        return columns

    def attach(self, backbone: Backbone) -> None:
        if not isinstance(backbone.encoder, WordMatch):
            raise UserError("The task match reads the features of the encoder word-match; set that.")

    def adopt(self, other: Task) -> None:
        if isinstance(other, Match):
            if other.config.size != self.config.size:
                raise UserError(f"The model to start from has task.size={other.config.size}; set that.")
            self.load_state_dict(other.state_dict())

    def describe(self, about: Mapping[str, Any]) -> Description:
        said = []
        if teacher := about.get("teacher"):
            said.append(f"Pairs that came with no score are model-labelled, by {literal(teacher)}.")
        if self.config.parser:
            said.append(
                f"Its contrasts were made and scored by rule, from the parses of {literal(self.config.parser)} and "
                "with the synonyms and antonyms of WordNet 3.0 (Princeton University; the WordNet licence)."
            )
            if self.config.answers and self.config.answers_teacher:
                said.append(f"Passages for search are model-labelled, by {literal(self.config.answers_teacher)}.")
        return {DATA: " ".join(said)}

    def _targets(self, rows: pa.Table) -> list[float]:
        scores, low, high = rows["score"].to_numpy(), self.config.low, self.config.high
        if len(outside := scores[(scores < low) | (scores > high)]):
            remedy = "set task.low and task.high to the ends of the data's scale"
            raise UserError(f"The data has the score {outside[0]:g}, outside {low:g} to {high:g}; {remedy}.")
        targets = (scores - low) / (high - low)
        if TeacherScores.name in rows.schema.names:
            targets = np.where(np.isnan(targets), rows[TeacherScores.name].to_numpy(), targets)
        return cast(list[float], targets.tolist())

    def read(self, rows: pa.Table) -> MatchBatch:
        firsts, seconds = (pc.binary_join(rows[f"{side}tokens"], " ").to_pylist() for side in ("", SECOND))
        scored: list[Group] = []
        taught = rows["score"].is_null().to_pylist()
        for first, second, target, by_teacher in zip(firsts, seconds, self._targets(rows), taught, strict=True):
            changed = content_words(list({*first.split()} ^ {*second.split()})) if target < _UNRELATED else None
            pair = {"queries": [first], "passages": [second], "targets": [target]}
            scored.append(pair | {"changed": changed, "taught": by_teacher})
        made: dict[Head, list[list[Group]]] = {
            head: rows[name].to_pylist() if name in rows.schema.names else [[]] * len(rows)
            for head, name in _COLUMNS.items()
        }
        return MatchBatch(scored, made)

    def _groups(self, batch: MatchBatch, head: Head) -> tuple[list[Group], np.ndarray, np.ndarray]:
        """Those for a head, each one's row, and whether it is the row's own pair. The step and row seed the draw."""
        found: list[tuple[Group, int, bool]] = []
        share = self.config.contrasts if head == "same" else self.config.answers
        for row, (scored, made) in enumerate(zip(batch.scored, batch.made[head], strict=True)):
            if head == self.config.head and not (self.training and made and scored["queries"] == scored["passages"]):
                found.append((scored, row, True))
            if self.training and made:
                chance = Random(f"{self.step} {head} {scored['queries']}")
                made = [chance.choice(made)] if chance.random() < share else []
            found += [(group, row, False) for group in made]
        rows, is_scored = np.array([one[1] for one in found], np.int64), np.array([one[2] for one in found], bool)
        return [group for group, _, _ in found], rows, is_scored

    def _judge(
        self, backbone: Backbone, sentences: Sentences, pairs: np.ndarray, head: Head
    ) -> tuple[Judged, Compared]:
        compared = cast(WordMatch, backbone.encoder).compare(*backbone.embedded(sentences), pairs)
        return (self.same if head == "same" else self.answers)(compared), compared

    def loss(self, backbone: Backbone, batch: MatchBatch) -> Loss:
        total = self.same.direct.bias.new_zeros(())
        for head in HEADS:
            groups, _, _ = self._groups(batch, head)
            if not len((pairs := Pairs.of(groups)).targets):
                continue
            (logits, direct, differences), _ = self._judge(backbone, pairs.sentences, pairs.pairs, head)
            taught = np.array([group.get("taught", False) for group in groups])[pairs.groups]
            weights = np.where(taught, self.config.taught, 1).astype(np.float32)
            if head == "same" and self.config.shrinkage:
                total = total + (_divergences(direct, pairs.targets) * to_device(weights * taught, logits)).sum()
                logits = direct.detach() + (logits - direct) / (1 - self.config.shrinkage)
            total = total + (_divergences(logits, pairs.targets) * to_device(weights, logits)).sum()
            higher, lower = (select_rows(logits, side) for side in pairs.ranked)
            gaps = to_device(np.subtract(*pairs.targets[pairs.ranked]), logits)
            total = total + self.config.ranking * (gaps * softplus(lower - higher)).sum()
            if len(differences):
                known = np.flatnonzero(pairs.differ >= 0)
                losses = _divergences(select_rows(differences, known), pairs.differ[known])
                total = total + self.config.differences * losses.sum()
        return Loss(total, len(batch.scored))

    def outcomes(self, backbone: Backbone, batch: MatchBatch) -> Outcomes:
        count = len(batch.scored)
        outcomes = {name: np.full(count, np.nan) for name in ("gold", "said", "losses")}
        for head, name in _COLUMNS.items():
            groups, rows, is_scored = self._groups(batch, head)
            asked, right = np.zeros((2, count), np.int64)
            if len((pairs := Pairs.of(groups)).targets):
                logits, rows = self._judge(backbone, pairs.sentences, pairs.pairs, head)[0].logits, rows[pairs.groups]
                values = to_device(pairs.targets, logits), logits.sigmoid(), _divergences(logits, pairs.targets)
                for key, value in zip(("gold", "said", "losses"), values, strict=True):
                    outcomes[key][rows[is_scored[pairs.groups]]] = value.cpu().numpy()[is_scored[pairs.groups]]
                higher, lower = logits.cpu().numpy()[pairs.ranked]
                np.add.at(asked, rows[pairs.ranked[0]], 1)
                np.add.at(right, rows[pairs.ranked[0]], higher > lower)
            outcomes |= {name: asked, f"{name}_right": right}
        return outcomes

    def metrics(self, outcomes: Outcomes) -> Metrics:
        """`loss` and `spearman` are of the rows' own pairs. An accuracy is that of ranking two pairs of one text."""
        known = ~np.isnan(outcomes["gold"])
        gold, said, losses = (outcomes[name][known] for name in ("gold", "said", "losses"))
        metrics = {"loss": float(losses.sum() / max(len(losses), 1))}
        metrics["spearman"] = float(np.nan_to_num(spearman(gold, said))) if len(gold) else 0.0
        for name in _COLUMNS.values():
            metrics |= share(f"{name}_accuracy", outcomes[f"{name}_right"], outcomes[name])
        return metrics | {"count": len(known)}

    @torch.inference_mode()
    def judge(
        self, backbone: Backbone, sentences: Sentences, pairs: np.ndarray, head: Head, detailed: bool
    ) -> Judgements:
        """With its backbone given, a `Judge`."""
        (logits, _, differences), compared = self._judge(backbone, sentences, pairs, head)
        lengths, alignments = sentences.lengths[pairs], dict[int, Tensor]()
        for group, scores in compared.scores if detailed else ():
            for pair, padded in zip(group.tolist(), scores, strict=True):
                alignments[pair] = padded[: lengths[0, pair], : lengths[1, pair]].T.softmax(dim=1).flatten()
        flat = torch.cat([logits[:0], *(alignments[pair] for pair in sorted(alignments))])
        return Judgements(*(part.float().cpu().numpy() for part in (logits, flat, differences)))

    def compiled(self) -> dict[Head, Any]:
        from semcomp.inference.matching.head import CompiledMatchHead

        return {
            head: CompiledMatchHead({name: weight.numpy().copy() for name, weight in part.state_dict().items()})
            for head, part in zip(HEADS, (self.same, self.answers), strict=True)
        }


def _divergences(logits: Tensor, targets: np.ndarray) -> Tensor:
    wanted = to_device(targets, logits)
    entropies = torch.special.entr(wanted) + torch.special.entr(1 - wanted)
    return binary_cross_entropy_with_logits(logits, wanted, reduction="none") - entropies
