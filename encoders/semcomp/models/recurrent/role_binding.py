"""Each word bound to its role, and to the word that it modifies."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag, normalize, pad

from semcomp.config import Config
from semcomp.engine.transfer import to_device
from semcomp.inference.constants import FAR, NEAR, SOFTNESS
from semcomp.models.cudnn import run_recurrent
from semcomp.models.encoder import Encoded, Encoder
from semcomp.sentences import Sentences
from semcomp.structure.trees import Indices

_MASKED = -1e4


class RoleBindingConfig(Config):
    size: int = Field(64, ge=1, description="Of the LSTM, in each direction.")
    bound: int = Field(128, ge=1, description="The dimensions that it adds to the words' own.")
    keys: int = Field(32, ge=1, description="Of the attention's queries and keys.")
    scaled: int = Field(256, ge=1, description="How many of a word's first dimensions its context scales.")
    weight: float = Field(0.36, gt=0, description="The greatest length of the bound part, beside 1 for the rest.")
    lead: int = Field(24, ge=1, description="After so many tokens, each counts for less than the one before.")


class PaddedBiLSTM(nn.Module):
    """[sentences, length, size] → [sentences, length, 2 size]. Padding follows the words, whichever way it reads.

    On a CPU, PyTorch has a fused kernel for rows of one length, and none for packed ones.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.ahead, self.back = (nn.LSTM(size, size, batch_first=True) for _ in range(2))

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        count, longest = (torch.arange(size, device=rows.device) for size in rows.shape[:2])
        mirrored = ((lengths[:, None] - 1 - longest) % len(longest) + len(longest) * count[:, None]).flatten()

        def turned(padded: Tensor) -> Tensor:
            return padded.flatten(0, 1).index_select(0, mirrored).view(padded.shape)

        ahead, back = run_recurrent(self.ahead, rows)[0], run_recurrent(self.back, turned(rows))[0]
        return torch.cat([ahead, turned(back)], dim=2)


class WordStates(NamedTuple):
    """Each is [sentences, length, size]: h; s; Σ_j a_tj rms(x_j) g_j; a word's term of b; and the logits of a."""

    states: Tensor
    scales: Tensor
    attended: Tensor
    bindings: Tensor
    scores: Tensor


class RoleBinding(Encoder):
    """The words' sum, and after it a sum of fillers bound to roles: the diagonal of Smolensky's (1990) tensor product.

        [u_t; f_t; g_t] = L x_t / rms(x_t) + l            h_t = [u_t; BiLSTM(u)_t]
        [q_t; k_t; r_t; p_t; s_t] = W h_t + w             a_t = softmax_j(q_t · k_j + d_{j−t})
        c = Σ_t min(1, √(lead / t)) x_t ⊙ (1 + s_t)
        b = Σ_t rms(x_t) f_t ⊙ (tanh r_t + tanh p_t ⊙ Σ_j a_tj rms(x_j) g_j) / √n
        v = [c / |c|; weight · b / √(|b|² + 16)]

    r is a word's role, such as agent. a attends to the word that it modifies, such as an adjective's noun, and p is
    their relation; a task may supervise a with a parse. s starts near zero, is zero past the first `scaled` dimensions,
    and can turn a word into its opposite. A common word has a short vector, so rms(x) keeps it out of the bindings.
    t counts from 1, and a text's opening weighs most, for it tends to name the subject. v is [width + `bound`].
    """

    Config = RoleBindingConfig

    def __init__(self, config: RoleBindingConfig, width: int) -> None:
        super().__init__()
        self.config, self.size, self.scaled = config, width + config.bound, min(config.scaled, width)
        self.outputs = [config.keys, config.keys, config.bound, config.bound, self.scaled]
        self.from_word = nn.Linear(width, config.size + 2 * config.bound)
        self.context: nn.Module = PaddedBiLSTM(config.size)
        self.from_state = nn.Linear(3 * config.size, sum(self.outputs))
        self.distances = nn.Parameter(-torch.arange(-NEAR, NEAR + 1).abs() / 4)
        with torch.no_grad():
            self.from_state.weight[-self.scaled :] *= 0.01
            self.from_state.bias[-self.scaled :] = 0

    def compiled(self) -> Any:
        from semcomp.inference.compiled.role_binding import CompiledRoleBinding

        return CompiledRoleBinding(self.arrays(), self.config, self.size, self.scaled)

    def forward(self, words: Tensor, sentences: Sentences) -> Encoded:
        lengths, starts = sentences.lengths, sentences.offsets[:-1]
        tables, groups, bound_groups, attended = self.project(words), list(of_like_length(lengths)), [], []
        for group in groups:
            mask = np.arange(lengths[group[-1]]) < lengths[group, None]
            places = np.where(mask, starts[group, None] + np.arange(mask.shape[1]), 0)
            tokens = to_device(sentences.tokens[places].ravel(), words)
            rows = [table.index_select(0, tokens).unflatten(0, mask.shape) for table in tables]
            *parts, scores = self.bind(rows, to_device(lengths[group], words))
            bound_groups.append(parts)
            attended.append((scores, places, mask))
        back = to_device(np.argsort(np.concatenate(groups)), words)
        shift, bound = (torch.cat(parts).index_select(0, back) for parts in zip(*bound_groups, strict=True))
        shares = self.shares(to_device(np.arange(len(sentences.tokens)) - starts[sentences.owners], words), words)
        tokens, offsets = to_device(sentences.tokens, words), to_device(starts, words)
        sums = embedding_bag(tokens, words, offsets, mode="sum", per_sample_weights=shares)
        return Encoded(self.joined(sums, shift, bound), link_loss=partial(_link_loss, attended))

    def shares(self, places: Tensor, like: Tensor) -> Tensor:
        return (self.config.lead / (places.to(like.dtype) + 1)).clamp(max=1).sqrt()

    def project(self, words: Tensor) -> list[Tensor]:
        """What depends on a word alone: the dimensions that are scaled, u, rms(x) f and rms(x) g."""
        rms, config = (words.square().mean(dim=-1, keepdim=True) + 1e-6).sqrt(), self.config
        inputs, fillers, targets = self.from_word(words / rms).split([config.size, config.bound, config.bound], dim=-1)
        return [words[..., : self.scaled], inputs, rms * fillers, rms * targets]

    def read(self, rows: list[Tensor], lengths: Tensor) -> WordStates:
        """From `project`'s rows as [sentences, length, size]."""
        words, inputs, fillers, targets = rows
        states = torch.cat([inputs, self.context(inputs, lengths).to(inputs.dtype)], dim=2)
        queries, keys, roles, relations, scales = self.from_state(states).to(words.dtype).split(self.outputs, dim=2)
        places = torch.arange(words.shape[1], device=words.device)
        apart, mask = places - places[:, None], (places < lengths[:, None])[:, None]
        biases = self.distances[apart.clamp(-NEAR, NEAR) + NEAR] - (apart.abs() - FAR).clamp(min=0)
        # Many small products are slower in bfloat16.
        with torch.autocast(words.device.type, enabled=False):
            scores = (queries @ keys.mT + biases).where(mask, _MASKED)
            attended = scores.softmax(dim=2) @ targets
            return WordStates(states, scales, attended, fillers * (roles.tanh() + relations.tanh() * attended), scores)

    def bind(self, rows: list[Tensor], lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From `project`'s rows as [sentences, length, size]: what s adds to c; b; and the attention's logits."""
        words, read = rows[0], self.read(rows, lengths)
        places = torch.arange(words.shape[1], device=words.device)
        mask = (places < lengths[:, None])[:, None]
        with torch.autocast(words.device.type, enabled=False):
            bound = (mask.to(words.dtype) @ read.bindings)[:, 0] / lengths[:, None].to(words.dtype).sqrt()
            return ((mask * self.shares(places, words)) @ (words * read.scales))[:, 0], bound, read.scores

    def joined(self, sums: Tensor, shift: Tensor, bound: Tensor) -> Tensor:
        content = normalize(sums + pad(shift, (0, sums.shape[1] - self.scaled)))
        bound = bound * (bound.square().sum(dim=1, keepdim=True) + SOFTNESS).rsqrt()
        return torch.cat([content, self.config.weight * bound], dim=1)


def of_like_length(lengths: Indices) -> Iterator[Indices]:
    """Groups of sentences, each with its longest last, in which little is padding."""
    order = np.argsort(lengths, kind="stable")
    start, ordered = 0, lengths[order]
    while start < len(order):
        stop = int(ordered.searchsorted(1.3 * ordered[start] + 4, side="right"))
        yield order[start:stop]
        start = stop


def _link_loss(attended: list[tuple[Tensor, Indices, np.ndarray]], links: Indices) -> Tensor:
    losses = []
    for scores, places, mask in attended:
        targets = to_device(np.where(mask, links[places], -1).ravel(), scores)
        losses.append(cross_entropy(scores.flatten(0, 1), targets, ignore_index=-1, reduction="sum"))
    return torch.stack(losses).sum()
