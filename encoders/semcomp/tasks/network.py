"""The PyTorch half of a `Model`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, cast

import pyarrow as pa
import torch
from safetensors.torch import load_file
from torch import nn

from semcomp.component import ModelComponent
from semcomp.embeddings.embedding import TokenEmbedding
from semcomp.engine.cpu.threads import in_parallel
from semcomp.errors import UserError
from semcomp.inference.abilities import Ability
from semcomp.inference.matching.judge import CompiledJudge
from semcomp.models.backbone import Backbone
from semcomp.models.compiled_path import CompiledPath, compiles
from semcomp.models.encoder import HasFiles
from semcomp.native.threads import pass_threads_to_torch
from semcomp.parsers.parser import Parser
from semcomp.registry import ENCODERS, PARSERS, TASKS, WORDS
from semcomp.sentences import row_batches
from semcomp.serialization.config import SHARES, ModelConfig, shipped_folder
from semcomp.serialization.folder import WEIGHTS, WORDS_PREFIX, read_folder
from semcomp.tasks.gradient import GradientTask
from semcomp.tasks.task import Loss, Outcomes, Task, joined
from semcomp.text.tokens import Tokenizer


def _require_fit(config: ModelConfig, words: TokenEmbedding) -> None:
    encoder, task = config.encoder["name"], config.task["name"]
    TASKS.find(task).abilities()  # Refuses a task of no kind.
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


def read_parser(folder: Path, config: dict[str, Any]) -> Parser | None:
    if config["model"]["parser"] is None:
        return None
    parser: Parser = PARSERS.build(config["model"]["parser"])
    parser.restore(folder / "parser")
    return parser


def _word_weights(folder: Path, config: dict[str, Any]) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in load_file(folder / WEIGHTS).items() if name.startswith(WORDS_PREFIX)}


class Network(nn.Module):
    """A backbone and its task. Its `compiled`, `judge` and `head` are None where the compiled path cannot serve."""

    in_parallel = staticmethod(in_parallel)
    inference_mode = torch.inference_mode

    def __init__(self, config: ModelConfig, tokenizer: Tokenizer, words: TokenEmbedding, parser: Parser | None) -> None:
        super().__init__()
        pass_threads_to_torch()
        _require_fit(config, words)
        words.follow_normalizer(tokenizer.normalizer_version)
        self.backbone = Backbone(words, ENCODERS.build(config.encoder, words.size), parser)
        self.backbone.encoder.reads_documents = tokenizer.reads_documents
        self.task: Task = TASKS.build(config.task, self.size, config.labels)
        self.task.attach(self.backbone)
        self._path = CompiledPath()
        self.eval()

    @classmethod
    def read(cls, folder: Path, config: dict[str, Any], tokenizer: Tokenizer) -> Self:
        """`config` is the folder's `config.json`. The weights can learn, even if the caller is in inference mode."""
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            kind, settings = WORDS.resolve(config["model"]["words"])
            of_words = shipped_folder(config[SHARES]) if SHARES in config else folder
            shared = read_folder(of_words, _word_weights) if SHARES in config else {}
            words = kind.load(settings, of_words)
            self = cls(ModelConfig(**config["model"]), tokenizer, words, read_parser(folder, config))
            for part in self.parts_with_files():
                part.restore(folder)
            weights = load_file(folder / WEIGHTS) | shared
            names = [name for name in weights if name.startswith(WORDS_PREFIX)]
            packed = {name.removeprefix(WORDS_PREFIX): weights.pop(name) for name in names}
            weights |= {WORDS_PREFIX + name: weight for name, weight in words.unpacked(packed).items()}
            self.load_state_dict(weights)
        return self

    def train(self, mode: bool = True) -> Self:
        if mode:
            # A fused optimiser changes weights in a way that the compiled path would not notice.
            self._path = CompiledPath()
        return super().train(mode)

    @property
    def components(self) -> list[ModelComponent]:
        return [self.backbone.words, self.backbone.encoder, self.task]

    @property
    def size(self) -> int:
        return self.backbone.encoder.size

    @property
    def abilities(self) -> set[Ability]:
        declared = self.backbone.encoder.abilities() | self.task.abilities()
        return declared if any(weight.requires_grad for weight in self.parameters()) else declared - {"gradient"}

    @property
    def reads_columns(self) -> bool:
        return self.task.reads_columns

    @property
    def matches(self) -> bool:
        return self.task.matches

    @property
    def compiles(self) -> bool:
        return compiles(self.backbone)

    def compiled(self) -> Any:
        return self._path(self.backbone, self.task)

    def judge(self) -> CompiledJudge | None:
        return self._path.judge(self.backbone, self.task)

    def head(self) -> Any:
        return self._path.head(self.backbone, self.task)

    def validate(self, tokens: Sequence[str]) -> str | None:
        return self.task.validate(tokens)

    def reading_by(self, tokenizer: Tokenizer) -> Self:
        self.backbone.words.follow_normalizer(tokenizer.normalizer_version)
        return self

    def parts_with_files(self) -> list[HasFiles]:
        return [*self.backbone.encoder.parts_with_files(), self.task]

    @torch.inference_mode()
    def outcomes(self, rows: pa.Table) -> Outcomes:
        return joined([self.task.outcomes(self.backbone, self.task.read(batch)) for batch in row_batches(rows)])

    def loss(self, batch: Any) -> Loss:
        with self.backbone.auxiliary_losses() as auxiliaries:
            total, items = cast(GradientTask, self.task).loss(self.backbone, batch)
        of_task = total.detach()
        for auxiliary in auxiliaries:
            if not auxiliary.added:
                even = (of_task / max(auxiliary.sentences, 1)).expand(auxiliary.sentences)
                total = total + auxiliary(even if auxiliary.task_losses is None else auxiliary.task_losses)
        return Loss(total, items)
