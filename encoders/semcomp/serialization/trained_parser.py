"""A model that has learned to parse, as another model's parser."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch

from semcomp.config import Config
from semcomp.model import Model
from semcomp.parsers.parser import Parser
from semcomp.sentences import Sentences, cut_by_tokens
from semcomp.serialization.loading import load_model
from semcomp.structure.parses import Parse
from semcomp.structure.trees import Forest
from semcomp.tasks.parsing.parsing import Parsing


class TrainedParser(Parser):
    """It is stored whole: the `parser/` folder of the model that uses it is a model folder itself."""

    Config = Config
    gives_tags = True
    model: Model

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    def restore(self, folder: Path) -> None:
        self.model = load_model(folder)

    @torch.inference_mode()
    def _parses(self, texts: Sequence[Sequence[str]]) -> list[Parse]:
        task, runs = cast(Parsing, self.model.task), cut_by_tokens([len(tokens) for tokens in texts])
        return [parse for run in runs for parse in task.parse(self.model.backbone, Sentences.of(texts[run]))]

    def parse_sentences(self, sentences: Sequence[Sequence[str]]) -> Forest:
        return Forest.of([parse.tree for parse in self._parses(sentences)])

    def tag(self, texts: Sequence[Sequence[str]]) -> list[list[str]]:
        return [parse.tags for parse in self._parses(texts)]
