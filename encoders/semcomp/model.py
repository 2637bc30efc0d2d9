"""The model that users hold."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import nn

from semcomp.abilities import Ability, needed, refusal
from semcomp.config import checked
from semcomp.decoding.search import Search
from semcomp.errors import UserError
from semcomp.models.backbone import Backbone
from semcomp.parsers.parser import Parser
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS, Part
from semcomp.seen import Hashes
from semcomp.sentences import Sentences, cut_by_tokens, cut_pairs, row_batches
from semcomp.storage import Location, place
from semcomp.tasks.task import Outcomes, Prediction, Task, joined
from semcomp.tasks.writing import Writing
from semcomp.text.tokens import Tokenizer, tokenized
from semcomp.text.words import Words


@dataclass(frozen=True)
class Blueprint:
    """The parts of a model, each with all of its settings."""

    tokenizer: Part
    words: Part
    encoder: Part
    task: Part
    parser: Part | None
    labels: list[str]


def _require_fit(blueprint: Blueprint, words: Words) -> None:
    encoder, task = blueprint.encoder["name"], blueprint.task["name"]
    if (sparse := ENCODERS.find(encoder).gives_features) != TASKS.find(task).takes_features:
        remedy = "choose a task such as naive-bayes, svm or lexical" if sparse else "choose an encoder such as ngrams"
        raise UserError(f"The task {task} cannot use what the encoder {encoder} gives; {remedy}.")
    if (parses := ENCODERS.find(encoder).parses) != TASKS.find(task).parses:
        remedy = "to use its trees, train it and give its folder as the parser" if parses else "choose one such as cvg"
        raise UserError(f"The task {task} cannot use the encoder {encoder}; {remedy}.")
    if ENCODERS.find(encoder).reads_pairs and not TASKS.find(task).takes_pairs:
        raise UserError(f"The encoder {encoder} reads pairs, and the task {task} has none; choose another encoder.")
    if (spelling := sparse or ENCODERS.find(encoder).reads_spelling) == bool(words.size):
        needs, remedy = ("has no use for", "none") if spelling else ("needs", "table")
        raise UserError(f"The encoder {encoder} {needs} word vectors; set words={remedy}.")


class Model(nn.Module):
    """Raw text in, vectors and labels out. `about` records the data, recipe and scores that it came with, and
    `seen` has the hashes of its training sentences."""

    def __init__(self, blueprint: Blueprint, words: Words, parser: Parser | None) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.tokenizer: Tokenizer = TOKENIZERS.build(blueprint.tokenizer)
        self.parser = parser
        _require_fit(blueprint, words)
        self.backbone = Backbone(words, ENCODERS.build(blueprint.encoder, words.size))
        self.task: Task = TASKS.build(blueprint.task, self.size, blueprint.labels)
        self.task.attach(self.backbone)
        self.task.borrow(parser)
        self.about: dict[str, Any] = {}
        self.seen: Hashes | None = None
        self.eval()

    @property
    def size(self) -> int:
        """The width of a sentence's vector."""
        return self.backbone.encoder.size

    @property
    def labels(self) -> list[str]:
        return self.blueprint.labels

    @property
    def parameter_count(self) -> int:
        """The numbers that it has learned, without the word vectors and the parser."""
        weights = (weight for part in (self.backbone.encoder, self.task) for weight in part.state_dict().values())
        return sum(weight.numel() for weight in weights if weight.is_floating_point())

    @property
    def abilities(self) -> set[Ability]:
        own = self.backbone.encoder.abilities() | self.task.abilities()
        return own | {"gradient"} if any(weight.requires_grad for weight in self.parameters()) else own

    def require(self, ability: Ability) -> None:
        if ability not in self.abilities:
            raise refusal(self.blueprint.encoder["name"], ability)

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """A float32 row for each text. A blank text is refused; one over the length limit is cut, with a warning."""
        return self.encode_tokens(tokenized(self.tokenizer, texts))

    @torch.inference_mode()
    def encode_tokens(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """`encode` for texts that `tokenizer` has already split."""
        self.require("vectors")
        vectors = np.empty((len(texts), self.size), np.float32)
        for run, sentences in self._batches(texts):
            vectors[run] = self.backbone(sentences).vectors.float().cpu().numpy()
        return vectors

    def predict(self, texts: Iterable[str] | Iterable[Sequence[str]]) -> list[Prediction]:
        """For each text its `label`, `probabilities` and `tokens`; from a tree model, also `phrases` and `tree`.

        A parser gives those without probabilities, and `tags`.

        A relation model takes texts with marks, and adds their `entities` and the `constituent` over both.

        A model that learned from pairs takes pairs of texts. It adds `second_tokens`; `score` if it grades them; and
        if it attends between them, an `alignment` with a row over the first's tokens for each of the second's.
        """
        if "pairs" in self.abilities:
            return self.predict_pair_tokens(tokenized(self.tokenizer, _unpaired(texts), per_item=2))
        return self.predict_tokens(tokenized(self.tokenizer, cast(Iterable[str], texts)))

    @torch.inference_mode()
    def predict_pair_tokens(self, texts: Sequence[Sequence[str]]) -> list[Prediction]:
        """Each pair is two neighbours among `texts`."""
        self.require("pairs")
        firsts, seconds, results = texts[::2], texts[1::2], []
        for run in cut_pairs([len(first) + len(second) for first, second in zip(firsts, seconds, strict=True)]):
            results += self.task.predict(self.backbone, self._sentences([*firsts[run], *seconds[run]]))
        return results

    @torch.inference_mode()
    def predict_tokens(self, texts: Sequence[Sequence[str]]) -> list[Prediction]:
        self.require(needed("labels", self.abilities))
        for index, fault in enumerate(map(self.task.fault, texts)):
            if fault:
                raise UserError(f"The text at index {index} {fault}.")
        return [result for _, batch in self._batches(texts) for result in self.task.predict(self.backbone, batch)]

    def phrases(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """From a tree model, each text's `tokens`, its `phrases`, and their `vectors`, of which the last is its own."""
        return self.phrases_of_tokens(tokenized(self.tokenizer, texts))

    @torch.inference_mode()
    def phrases_of_tokens(self, texts: Sequence[Sequence[str]]) -> list[dict[str, Any]]:
        self.require("phrases")
        results = []
        for _, batch in self._batches(texts):
            encoded = self.backbone(batch)
            batch = replace(batch, forest=encoded.forest or batch.forest)
            nodes = np.split(encoded.nodes.float().cpu().numpy().copy(), batch.trees.offsets[1:-1])
            results += [{"tokens": batch[i], "phrases": batch.spans(i), "vectors": own} for i, own in enumerate(nodes)]
        return results

    @torch.inference_mode()
    def states(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """From a model with a state at each word, each text's `tokens`, and their `vectors` as a matrix."""
        self.require("states")
        results = []
        for _, batch in self._batches(tokenized(self.tokenizer, texts)):
            states = np.split(self.backbone(batch).tokens.float().cpu().numpy(), batch.offsets[1:-1])
            results += [{"tokens": batch[i], "vectors": own} for i, own in enumerate(states)]
        return results

    @torch.inference_mode()
    def generate(self, texts: Iterable[str] | None = None, **settings: Any) -> list[Prediction]:
        """From a model with a decoder: for each text, or for none, results with a `text` and its `log_probability`.

        `settings` are those of `Search`, such as `how="beam"`. A result's `source` is the index of its text.
        """
        self.require("text")
        given = None if texts is None else [self._sentences([one]) for one in tokenized(self.tokenizer, texts)]
        return cast(Writing, self.task).generate(self.backbone, given, checked(Search, settings))

    @torch.inference_mode()
    def interpolate(self, first: str, second: str, steps: int = 5, **settings: Any) -> list[Prediction]:
        """What is decoded at `steps` even points on the line between two texts' codes, each with its `share`."""
        self.require("text")
        self.require("vectors")
        ends = self._sentences(tokenized(self.tokenizer, [first, second]))
        return cast(Writing, self.task).interpolate(self.backbone, ends, steps, checked(Search, settings))

    @torch.inference_mode()
    def outcomes(self, rows: pa.Table) -> Outcomes:
        """Score shard rows; `task.metrics` sums the result up."""
        return joined([self.task.outcomes(self.backbone, self.task.read(batch)) for batch in row_batches(rows)])

    def save(self, folder: Location) -> None:
        """Write a model folder that `semcomp.load` opens."""
        from semcomp.folder import save_model

        save_model(self, place(folder))

    def _sentences(self, texts: Sequence[Sequence[str]]) -> Sentences:
        parser = self.parser if self.backbone.encoder.needs_trees else None
        return Sentences.of(texts, parser.parse(texts) if parser else None)

    def _batches(self, texts: Sequence[Sequence[str]]) -> Iterator[tuple[slice, Sentences]]:
        return ((run, self._sentences(texts[run])) for run in cut_by_tokens([len(tokens) for tokens in texts]))


def _unpaired(pairs: Iterable[Any]) -> Iterator[str]:
    for index, pair in enumerate(pairs):
        if (
            isinstance(pair, str)
            or not isinstance(pair, Collection)
            or isinstance(pair, Mapping | Set)
            or len(pair) != 2
        ):
            raise UserError(f"This model takes pairs, and the item at index {index} is none; write [(first, second)].")
        yield from pair
