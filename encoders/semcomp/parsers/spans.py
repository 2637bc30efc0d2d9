"""The built-in parser."""

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from safetensors.numpy import load_file, save

from semcomp.config import Config
from semcomp.engine.cpu.threads import in_parallel
from semcomp.io.files import read_json, write_json
from semcomp.parsers import chart
from semcomp.parsers.parser import Parser, sentence_offsets, stop_role
from semcomp.sentences import Sentences
from semcomp.structure.trees import Forest, Indices
from semcomp.text.rare_words import ENOUGH_ROWS

WIDEST_PHRASE = 256
"""A sentence of up to this many tokens gets its best tree. In a longer one, wider phrases must end near its end."""

_MARGIN = 60.0
_COMMON_WORDS = 200
_TOKENS_PER_THREAD = 500
_REMEMBERED_WORDS, _REMEMBERED_LENGTH = 200_000, 40


class SpanParserConfig(Config):
    epochs: int = Field(6, ge=1, description="Passes over the training trees.")
    bits: int = Field(15, ge=4, le=22, description="The weights take 40 × 2^bits bytes on disk.")
    max_trees: int = Field(50_000, ge=1, description="It learns from a sample of this many at most.")


class SpanParser(Parser):
    """An unlabelled chart parser, trained as an averaged perceptron (Collins 2002) with a margin.

    It sees no tags, only each word in lower case, its last three letters, and its kind: the word itself if it is
    common, else its last two letters. So neither capitals nor a batch's other sentences change a tree.
    """

    Config = SpanParserConfig
    learns = True

    def __init__(self, config: SpanParserConfig) -> None:
        super().__init__(config)
        self.common: set[str] = set()
        self.gaps = np.zeros((1 << config.bits, chart.ROLES), np.float32)
        self.pairs = np.zeros(4 << config.bits, np.float32)
        self._coded: dict[str, bytes] = {}

    def _code(self, token: str) -> bytes:
        word = token.lower()
        kind = word if word in self.common else " 0" if word[0].isdigit() else " " + word[-2:]
        views = [zlib.crc32(view.encode(errors="replace")) for view in (word, word[-3:], kind)]
        if len(self._coded) >= _REMEMBERED_WORDS:
            self._coded.clear()
        code = np.array([*views, stop_role(token)], np.int64).tobytes()
        if len(token) <= _REMEMBERED_LENGTH:
            self._coded[token] = code
        return code

    def _codes(self, words: Sequence[str]) -> Indices:
        """[words, 4] the hashes of each one's three views, and its `stop_role`."""
        known = self._coded.get
        return np.frombuffer(b"".join([known(word) or self._code(word) for word in words]), np.int64).reshape(-1, 4)

    def fit(self, sentences: Sequence[Sequence[str]], forest: Forest) -> None:
        counts = Counter(token.lower() for token in chain.from_iterable(sentences))
        rows = Counter(chain.from_iterable({*map(str.lower, tokens)} for tokens in set(map(tuple, sentences))))
        self.common = {word for word, _ in counts.most_common(_COMMON_WORDS) if rows[word] >= ENOUGH_ROWS}
        self._coded.clear()
        batch = Sentences.of(sentences)
        codes, offsets = self._codes(batch.words), batch.offsets
        starts, stops = forest.spans
        inner = np.flatnonzero(forest.left >= 0)
        branches = np.stack([starts[inner], stops[forest.left[inner]], stops[inner]], axis=1)

        gaps, pairs = np.zeros_like(self.gaps), np.zeros_like(self.pairs)
        self.gaps[:] = self.pairs[:] = 0
        random = np.random.default_rng(0)
        order = np.concatenate([random.permutation(len(batch)) for _ in range(self.config.epochs)])
        stretches = np.array_split(order, 50)
        for stretch in stretches:
            for i in stretch:
                gold = branches[offsets[i] - i : offsets[i + 1] - i - 1] - offsets[i]
                chart.learn(codes, batch.tokens[offsets[i] : offsets[i + 1]], gold, gaps, pairs, _MARGIN)
            self.gaps += gaps / len(stretches)
            self.pairs += pairs / len(stretches)
        # Rounding now, as saving will, keeps the trees the same after a save and a load.
        for weights in (self.gaps, self.pairs):
            weights[:] = weights.astype(np.float16)

    def save(self, folder: Path) -> None:
        write_json(folder / "common-words.json", sorted(self.common))
        weights = {"gaps": self.gaps.astype(np.float16), "pairs": self.pairs.astype(np.float16)}
        (folder / "weights.safetensors").write_bytes(save(weights))

    def restore(self, folder: Path) -> None:
        self.common = set(read_json(folder / "common-words.json"))
        self._coded.clear()
        weights = load_file(folder / "weights.safetensors")
        self.gaps[:], self.pairs[:] = weights["gaps"], weights["pairs"]

    def parse_sentences(self, sentences: Sequence[Sequence[str]]) -> Forest:
        batch = Sentences.of(sentences)
        return self._decode(self._codes(batch.words), batch.tokens, batch.offsets)

    def parse_batch(self, texts: Sentences) -> Forest:
        """`parse` for texts that are a batch already."""
        codes = self._codes(texts.words)
        offsets, groups = sentence_offsets(codes[:, 3][texts.tokens], texts.offsets)
        return self._decode(codes, texts.tokens, offsets).joined(groups)

    def _decode(self, codes: Indices, tokens: Indices, offsets: Indices) -> Forest:
        nodes = 2 * offsets - np.arange(len(offsets))
        left, right = np.full((2, nodes[-1]), -1)
        parts = max(1, min(torch.get_num_threads(), len(tokens) // _TOKENS_PER_THREAD))

        def decode(part: int) -> None:
            chart.decode(codes, tokens, offsets, self.gaps, self.pairs, WIDEST_PHRASE, left, right, part, parts)

        in_parallel(decode, parts)
        return Forest(left, right, nodes)
