"""Two texts, aligned and compared word by word over the states of `RoleBinding`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from semcomp.engine.transfer import select_rows, to_device
from semcomp.errors import UserError
from semcomp.inference.constants import MAPS, SHARPNESS, SHIFTS
from semcomp.inference.matching.judge import CUES
from semcomp.models.encoder import Encoded, Encoder
from semcomp.models.pooling import pool
from semcomp.models.recurrent.role_binding import RoleBinding, RoleBindingConfig, of_like_length
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices, ranges
from semcomp.text.word_classes import FLAGS, word_classes

_MASKED = -1e4
_FIRST_MIXTURE = [[14, 3, 2, 0.5, 0.5, 2, 2, 1, 1], [0, 0, 0, 0, 1, 5, 5, 2, 2]]
"""The first alignment starts by finding a word's like, and the second whatever stands in its place."""


class WordMatchConfig(RoleBindingConfig):
    compared: int = Field(32, ge=1, description="The dimensions of z, a word's state as it is compared.")


class Reading(NamedTuple):
    """What a token has by its own text alone, [tokens, size], or padded as [pairs, length, size].

    The first four have length 1. `carried` is [z; flags], and `weights` is rms(x).
    """

    words: Tensor
    contents: Tensor
    bindings: Tensor
    attended: Tensor
    carried: Tensor
    weights: Tensor
    keys: Tensor


class Compared(NamedTuple):
    """Of all the pairs' first texts and then all their second.

    features: [tokens, `WordMatch.features`]
    shares:   [tokens, 1] each token's weight; those of a text add up to 1
    lengths:  [2 pairs]
    overall:  [pairs, 2] the dot products of the two parts of `RoleBinding`'s vectors
    scores:   for each group of pairs, their indices and the first alignment's logits, [pairs, first, second]
    """

    features: Tensor
    shares: Tensor
    lengths: Indices
    overall: Tensor
    scores: list[tuple[Indices, Tensor]]

    def alignment(self) -> Tensor:
        """The logits as `Encoded.scores` has them."""
        first, second = (int(lengths.max()) for lengths in np.split(self.lengths, 2))
        padded = [pad(one, (0, second - one.shape[2], 0, first - one.shape[1])) for _, one in self.scores]
        return select_rows(torch.cat(padded), np.argsort(np.concatenate([group for group, _ in self.scores]))).mT


class WordMatch(Encoder):
    """Decomposable attention (Parikh et al. 2016) over few features, in the notation of `RoleBinding`.

    For word i of one text and word j of the other, M_ij has nine numbers: S_ij, which is the words' cosine, or 1 if
    they are spellings of one word; whether they are; the cosines of their x ⊙ (1 + s), of their terms of b and of what
    they attend to; and S_{i+d, j+d} for each d of `SHIFTS`, or 0 past an end. There are two alignments, k = 1, 2:

        A^k_ij = softmax_j(10 m^k · M_ij)         A'_ij = softmax_i(10 m^1 · M_ij)         z_i = tanh(Z h_i + z)
        p_i = Σ_j A^1_ij j         w_i = rms(x_i) / Σ rms(x)         e_i = rms(x_i) Σ_j A^1_ij max(S_ij, 0)²

    A word's features are Σ_j A^k_ij M_ij for both k; then Σ_j A^1_ij A'_ij and min(Σ_j A'_ij, 2), which show a word
    that one text has more often; the share, by e_l / |l − i|, of the other words l that are before it and whose p_l is
    after p_i, and the converse; |(p_i + ½) / m − (i + ½) / n|; w_i; ¼ log rms(x_i); its `WordClasses.flags`, and those
    of its match; and z_i, |z_i − z̃_i| and z_i ⊙ z̃_i. A match's are Σ_j A^1_ij of the other text's.

    A text's vector is the mean of its features by w, and then the dot products of the two texts' c and b as in v.
    """

    Config = WordMatchConfig
    reads_pairs, gives_vectors = True, False

    def __init__(self, config: WordMatchConfig, width: int) -> None:
        super().__init__()
        self.config, self.features = config, CUES + 3 * config.compared
        self.size = self.features + 2
        self.reader = RoleBinding(config, width)
        self.to_compared = nn.Linear(3 * config.size, config.compared)
        self.mixture = nn.Parameter(torch.tensor(_FIRST_MIXTURE) / SHARPNESS)

    @classmethod
    def builds_on(cls, other: Encoder) -> bool:
        return type(other) is RoleBinding

    def adopt(self, other: Encoder) -> None:
        if not isinstance(other, RoleBinding):
            return super().adopt(other)
        for key in ("size", "bound", "keys", "scaled"):
            if (theirs := getattr(other.config, key)) != (ours := getattr(self.config, key)):
                raise UserError(f"The model to start from has encoder.{key}={theirs}, not {ours}; set that.")
        return self.reader.adopt(other)

    def compiled(self) -> Any:
        from semcomp.inference.matching.word_match import CompiledWordMatch

        return CompiledWordMatch(self.arrays(), self.config, self.reader.size - self.config.bound)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        compared = self.compare(words, sentences, np.arange(len(sentences)).reshape(2, -1))
        means = pool(compared.features * compared.shares, compared.lengths, "sum")
        return Encoded(torch.cat([means, compared.overall.repeat(2, 1)], dim=1), scores=compared.alignment())

    def compare(self, words: Tensor, sentences: Sentences, pairs: Indices) -> Compared:
        """`pairs`, [2, pairs], are indices of `sentences`, each of which is read once however many pairs have it."""
        reading, vectors = self.read(words, sentences)
        lengths, offsets, width = sentences.lengths[pairs], sentences.offsets, words.shape[1]
        groups = list(_of_like_shape(lengths))
        sides = [(side, group) for group in groups for side in (0, 1)]
        masks = [np.arange(lengths[side, group].max()) < lengths[side, group, None] for side, group in sides]
        places = [
            np.where(mask, offsets[pairs[side, group], None] + np.arange(mask.shape[1]), 0)
            for mask, (side, group) in zip(masks, sides, strict=True)
        ]
        # One gather for all the groups, for each has a gradient as large as its source.
        every, sizes = np.concatenate([one.ravel() for one in places]), [one.size for one in places]
        pieces = zip(*(select_rows(part, every).split(sizes) for part in reading), strict=True)
        padded = [
            Reading(*(part.unflatten(0, mask.shape) for part in parts))
            for parts, mask in zip(pieces, masks, strict=True)
        ]
        features, scores, real = [], [], [to_device(mask, words) for mask in masks]
        with torch.autocast(words.device.type, enabled=False):
            for index, group in enumerate(groups):
                first, second = 2 * index, 2 * index + 1
                *of_sides, logits = self.align(padded[first], padded[second], real[first], real[second])
                features += [one.flatten(0, 1) for one in of_sides]
                scores.append((group, logits))

        starts, done = np.empty_like(lengths), 0
        for (side, group), mask in zip(sides, masks, strict=True):
            starts[side, group], done = done + np.arange(0, mask.size, mask.shape[1]), done + mask.size
        in_order = select_rows(torch.cat(features), ranges(starts.ravel(), (starts + lengths).ravel()))
        products = torch.mul(*select_rows(vectors, pairs.ravel()).chunk(2))
        overall = torch.stack([products[:, :width].sum(dim=1), products[:, width:].sum(dim=1)], dim=1)
        return Compared(in_order, in_order[:, 2 * MAPS + 5, None], lengths.ravel(), overall, scores)

    def read(self, words: Tensor, sentences: Sentences) -> tuple[Reading, Tensor]:
        """Also gives each sentence's vector, as `RoleBinding` does."""
        reader, lengths, starts = self.reader, sentences.lengths, sentences.offsets[:-1]
        tables, parts, homes, done = reader.project(words), [], np.empty_like(lengths), 0
        for group in of_like_length(lengths):
            mask = np.arange(lengths[group[-1]]) < lengths[group, None]
            tokens = sentences.tokens[np.where(mask, starts[group, None] + np.arange(mask.shape[1]), 0)].ravel()
            rows = [select_rows(table, tokens).unflatten(0, mask.shape) for table in tables]
            read = reader.read(rows, to_device(lengths[group], words))
            states = self.to_compared(read.states).to(words.dtype).tanh()
            parts.append([one.flatten(0, 1) for one in (rows[0] * read.scales, read.bindings, read.attended, states)])
            homes[group], done = done + np.arange(0, mask.size, mask.shape[1]), done + mask.size
        order = ranges(homes, homes + lengths)
        shifts, bindings, attended, states = (select_rows(torch.cat(one), order) for one in zip(*parts, strict=True))

        vectors = select_rows(words, sentences.tokens)
        shares = reader.shares(to_device(np.arange(len(order)) - starts[sentences.owners], words), words)[:, None]
        sums, shift, bound = (pool(one, lengths, "sum") for one in (vectors * shares, shifts * shares, bindings))
        joined = reader.joined(sums, shift, bound / to_device(lengths, words)[:, None].to(words.dtype).sqrt())
        keys, flags = word_classes(sentences.words, sentences.tokens, sentences.offsets)
        contents = vectors + pad(shifts, (0, words.shape[1] - reader.scaled))
        carried = torch.cat([states, to_device(flags, words).to(words.dtype)], dim=1)
        rms = select_rows((words.square().mean(dim=1) + 1e-6).sqrt(), sentences.tokens)
        units = (_unit(one) for one in (vectors, contents, bindings, attended))
        return Reading(*units, carried, rms, to_device(keys, words)), joined  # type: ignore[call-arg]

    def align(self, first: Reading, second: Reading, firsts: Tensor, seconds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each side's features, and the first alignment's logits. `firsts` and `seconds` are false at the padding."""
        real, (n, m) = firsts[:, :, None] & seconds[:, None], (firsts.shape[1], seconds.shape[1])
        same = first.keys[:, :, None] == second.keys[:, None]
        cosines, *others = (ours @ theirs.mT for ours, theirs in zip(first[:4], second[:4], strict=True))
        alike = pad(cosines.masked_fill(same, 1) * real, (2, 2, 2, 2))
        here, *near = (alike[:, 2 + shift : 2 + shift + n, 2 + shift : 2 + shift + m] for shift in (0, *SHIFTS))
        maps = torch.stack([here, same.to(here.dtype), *others, *near], dim=1)
        logits = (SHARPNESS * self.mixture @ maps.flatten(2)).unflatten(2, (n, m)).where(real[:, None], _MASKED)
        across, down = logits.softmax(dim=3), logits.mT.softmax(dim=3)
        return (
            self._features(first, second, firsts, seconds, maps, across, down[:, 0].mT),
            self._features(second, first, seconds, firsts, maps.mT, down, across[:, 0].mT),
            logits[:, 0],
        )

    def _features(
        self, text: Reading, other: Reading, real: Tensor, others: Tensor, maps: Tensor, attention: Tensor, back: Tensor
    ) -> Tensor:
        matches, back = attention[:, 0], back * others[:, None]
        means = (attention.transpose(1, 2) @ maps.permute(0, 2, 3, 1)).flatten(2)
        weights = text.weights * real
        cues = [(matches * back).sum(dim=2), back.sum(dim=2).clamp(max=2)]
        cues += _order(matches.detach(), maps[:, 0].detach(), weights.detach(), real, others)
        cues += [weights / weights.sum(dim=1, keepdim=True), text.weights.log() / 4]
        sizes = [self.config.compared, FLAGS]
        states, flags = text.carried.split(sizes, dim=2)
        matched, their_flags = (matches @ other.carried).split(sizes, dim=2)
        compared = [states, (states - matched).abs(), states * matched]
        return torch.cat([means, torch.stack(cues, dim=2), flags, their_flags, *compared], dim=2)


def _unit(rows: Tensor) -> Tensor:
    return rows * (torch.linalg.vecdot(rows, rows)[:, None] + 1e-12).rsqrt()


def _order(matches: Tensor, alike: Tensor, weights: Tensor, real: Tensor, others: Tensor) -> list[Tensor]:
    """The shares of the words before it and after it that a word has crossed, and how far it has moved."""
    ours, theirs = (torch.arange(size, device=matches.device, dtype=matches.dtype) for size in matches.shape[1:])
    places, apart = matches @ theirs, ours - ours[:, None]
    evidence = weights * (matches * alike.clamp(min=0).square()).sum(dim=2)
    nearness = evidence[:, None] * (apart != 0) / apart.abs().clamp(min=1)
    crossed = ((places[:, :, None] - places[:, None]) * apart.sign()).clamp(0, 1) * nearness
    total = nearness.sum(dim=2) + 1e-6
    moved = (places + 0.5) / others.sum(dim=1, keepdim=True) - (ours + 0.5) / real.sum(dim=1, keepdim=True)
    return [crossed.tril().sum(dim=2) / total, crossed.triu().sum(dim=2) / total, moved.abs()]


def _of_like_shape(lengths: Indices) -> Iterator[Indices]:
    """Groups of pairs, from [2, pairs], in which little is padding."""
    for group in of_like_length(lengths.max(axis=0)):
        uneven = lengths[0, group] * 2 < lengths[1, group]
        yield from (part for part in (group[uneven], group[~uneven]) if len(part))
