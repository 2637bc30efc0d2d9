"""Small models with random weights, built without a corpus."""

from collections import Counter

import torch

from semcomp.model import Model
from semcomp.registry import ENCODERS, TASKS, TOKENIZERS, WORDS
from semcomp.serialization.config import ModelConfig
from support.pairs import BAD, GOOD
from support.sets import sentences


def untrained(encoder="average", words=None, tokenizer="treebank", seed=0, task="classify"):
    torch.manual_seed(seed)
    words = words or {"name": "table", "size": 6}
    parts = [TOKENIZERS.complete(tokenizer), WORDS.complete(words), ENCODERS.complete(encoder)]
    kind, config = WORDS.resolve(words)
    fitted = kind.fit(config, Counter(" ".join(sentences(GOOD + BAD)).split()), None)
    model = Model(ModelConfig(*parts, TASKS.complete(task), None, ["bad", "good"]), fitted, None)
    with torch.no_grad():
        for weight in model.parameters():
            weight.normal_(std=0.4)
    return model
