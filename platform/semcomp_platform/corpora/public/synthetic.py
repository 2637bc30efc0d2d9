"""A synthetic corpus of sentiment trees, for the demo and the tests."""

import random
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import Field

from semcomp.config import Config
from semcomp.errors import UserError
from semcomp.io.paths import Location
from semcomp_platform.corpora.corpus import Record
from semcomp_platform.corpora.public.sst import SentimentTrees

_NOUNS = ("film", "plot", "acting", "script", "music", "ending", "cast", "story", "dialogue", "pacing")
_ADJECTIVES = {
    -2: ("awful", "terrible", "dreadful"),
    -1: ("bad", "dull", "weak", "boring", "slow"),
    0: ("average", "ordinary", "typical"),
    1: ("good", "funny", "clever", "warm", "fresh"),
    2: ("superb", "wonderful", "brilliant"),
}


class _Phrase(NamedTuple):
    value: int
    tree: str


def _word(word: str, value: int = 0) -> _Phrase:
    return _Phrase(value, f"({value + 2} {word})")


def _join(value: int, left: _Phrase, right: _Phrase) -> _Phrase:
    return _Phrase(value, f"({value + 2} {left.tree} {right.tree})")


def _clause(chance: random.Random) -> _Phrase:
    value = chance.choice((-2, -1, -1, 0, 1, 1, 2))
    sign = (value > 0) - (value < 0)
    quality = _word(chance.choice(_ADJECTIVES[value]), value)
    if chance.random() < 0.35:
        quality = _join(2 * sign, _word(chance.choice(("very", "really", "so"))), quality)
    if chance.random() < 0.35:
        quality = _join(-sign, _word(chance.choice(("not", "not", "never"))), quality)
    subject = _join(0, _word(chance.choice(("the", "this"))), _word(chance.choice(_NOUNS)))
    return _join(quality.value, subject, _join(quality.value, _word(chance.choice(("is", "was"))), quality))


def _sentence(chance: random.Random) -> str:
    whole = _clause(chance)
    if chance.random() < 0.6:
        second, word = _clause(chance), chance.choice(("but", "but", "and"))
        value = second.value if word == "but" else max(-2, min(2, whole.value + second.value))
        whole = _join(value, whole, _join(second.value, _word(word), second))
    return (_join(whole.value, whole, _word(".")) if chance.random() < 0.7 else whole).tree


class SyntheticConfig(Config):
    sentences: int = Field(3000, ge=10, le=1_000_000, description="How many to make.")
    seed: int = Field(0, description="Of their random choice.")


class Synthetic(SentimentTrees):
    """`very` makes a grade extreme, `not` turns it mildly the other way, `and` adds, and `but` keeps what follows.

    No sentence comes twice, so dev and test hold none from training.
    """

    Config = SyntheticConfig
    public = "always"
    credit = "Synthetic sentiment trees that semcomp generates from a small grammar; they are not real language."

    def locate(self, source: Location | None) -> None:
        if source is not None:
            raise UserError("The synthetic corpus is generated and reads no file; leave out --source.")

    def records(self, source: None) -> Iterator[tuple[str, Record]]:
        chance, trees = random.Random(self.config.seed), dict[str, None]()
        while len(trees) < self.config.sentences:
            trees[_sentence(chance)] = None
        for index, tree in enumerate(trees):
            yield {0: "test", 1: "dev"}.get(index % 10, "train"), {"tree": tree, "where": "A synthetic tree"}
