"""A plug-in encoder that some words upset, for trying a server's queues and failures."""

import os
import time

import torch

from semcomp.embeddings.table import WordTable, WordTableConfig
from semcomp.model import Model
from semcomp.models.bag.average import Average
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS, WORDS
from semcomp.serialization.config import ModelConfig

LABELS = ["<b>no</b>", "yes"]


class Touchy(Average):
    """It sleeps a tenth of a second for each `wait`, fails on `poison`, and ends its process on `die`.

    After `sulk`, it fails on everything until `cheer`.
    """

    sulking = False

    def forward(self, words, sentences):
        time.sleep(0.1 * sum(sentences.words[token] == "wait" for token in sentences.tokens))
        self.sulking = "sulk" in sentences.words or (self.sulking and "cheer" not in sentences.words)
        if self.sulking or "poison" in sentences.words:
            raise RuntimeError(" ".join(sentences.words))
        if "die" in sentences.words:
            os._exit(1)
        return super().forward(words, sentences)


def install(site):
    (metadata := site / "touchy-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: touchy\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[semcomp.encoders]\ntouchy = support.touchy:Touchy\n")


def save_touchy(folder, size=6):
    """Gives the same model with the plain encoder, which needs no plug-in."""
    torch.manual_seed(size)
    words = WordTable.fit(WordTableConfig(size=size), dict.fromkeys(["good", "bad", "film", "wait"], 1), None)
    parts = [TOKENIZERS.complete("treebank"), WORDS.complete("table"), ENCODERS.complete("average")]
    model = Model(ModelConfig(*parts, TASKS.complete("classify"), None, LABELS), words, None)
    model.config.encoder["name"] = "touchy"
    model.save(folder)
    return model
