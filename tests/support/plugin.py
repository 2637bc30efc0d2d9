"""A corpus and an encoder as another package would add them."""

import torch
from torch import nn

from semcomp.engine import Cell
from semcomp.models.recursive.encoder import RecursiveEncoder
from semcomp_platform.corpora.corpus import Corpus

ENTRY_POINTS = """
[semcomp.corpora]
shouts = support.plugin:Shouts
[semcomp.encoders]
tanh-tree = support.plugin:TanhTree
"""


class Shouts(Corpus):
    def records(self, source):
        for index, line in enumerate(source.read_text().splitlines()):
            yield "train" if index % 3 else "dev", {"text": line, "label": "loud" if "!" in line else "calm"}


class TanhCell(Cell):
    def __init__(self, width):
        super().__init__()
        self.size, self.join = width, nn.Linear(2 * width, width)

    def leaf(self, words):
        return words

    def compose(self, left, right):
        return self.join(torch.cat([left, right], dim=1)).tanh()


class TanhTree(RecursiveEncoder):
    def __init__(self, config, width):
        super().__init__(TanhCell(width))
