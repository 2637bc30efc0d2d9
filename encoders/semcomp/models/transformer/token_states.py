"""A transformer's state at each of semcomp's tokens."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from semcomp.errors import UserError
from semcomp.inference.embedder import EmbedderSource
from semcomp.models.transformer.pretrained import make_readable, open_transformer
from semcomp.sentences import cut_by_tokens
from semcomp.text.normalization.surrogates import without_surrogates
from semcomp.text.tokens import spaced

WINDOW = 512
"""The most word pieces that are read together. A longer text is read in several runs of them."""
_PIECES_AT_ONCE = 1024


class TokenStates:
    """The mean over `layers`, and over the word pieces that share a character with the token, in float16.

    The transformer reads the text as a person would have typed it. A token that it drops has zeros.
    """

    def __init__(self, model: Any, tokenizer: Any, layers: list[int] | None) -> None:
        self.model, self.tokenizer = model.float().eval(), tokenizer
        self.layers, self.size = layers or [model.config.num_hidden_layers], int(model.config.hidden_size)

    @classmethod
    def of(cls, reference: EmbedderSource, layers: list[int] | None) -> Self:
        """Without the layers above the last that is read."""
        theirs = getattr(reference.open(), "model", None)
        if theirs is None or not hasattr(theirs[0], "auto_model") or not getattr(theirs.tokenizer, "is_fast", False):
            raise UserError(
                f"{reference.lasting_name} is no transformer with a fast tokenizer, which contextual words need; "
                "write --set teacher=hf:FacebookAI/roberta-base, or name another."
            )
        whole, tokenizer = theirs[0].auto_model, theirs.tokenizer
        config = deepcopy(whole.config)
        if layers and max(layers) > config.num_hidden_layers:
            raise UserError(f"{reference.lasting_name} has {config.num_hidden_layers} layers; lower words.layers.")
        if layers:
            config.num_hidden_layers = max(*layers, 1)
        (model := type(whole)(config)).load_state_dict(whole.state_dict(), strict=False)
        return cls(model, tokenizer, layers)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        make_readable(folder)

    @classmethod
    def load(cls, folder: Path, layers: list[int] | None) -> Self:
        return cls(*open_transformer(str(folder), "AutoModel", "copy it again", use_safetensors=True), layers)

    @property
    def weights(self) -> int:
        return sum(weight.numel() for weight in self.model.parameters())

    def same_as(self, other: Self) -> bool:
        """The pooler is never read, and may have been drawn at random."""
        weights, theirs = (
            [weight.cpu() for name, weight in one.model.named_parameters() if not name.startswith("pooler.")]
            for one in (self, other)
        )
        return self.layers == other.layers and len(weights) == len(theirs) and all(map(torch.equal, weights, theirs))

    def __call__(self, texts: Sequence[Sequence[str]], device: torch.device | str) -> list[NDArray[np.float16]]:
        """[tokens, size] for each text. Equal texts are read once."""
        found: dict[tuple[str, ...], NDArray[np.float16]] = {}
        distinct = sorted(dict.fromkeys(map(tuple, texts)), key=lambda tokens: sum(map(len, tokens)))
        for run in cut_by_tokens([len(tokens) for tokens in distinct], 16 * _PIECES_AT_ONCE):
            found.update(zip(distinct[run], self._read(distinct[run], torch.device(device)), strict=True))
        return [found[tuple(tokens)] for tokens in texts]

    def _read(self, texts: Sequence[Sequence[str]], device: torch.device) -> Iterator[NDArray[np.float16]]:
        typed = [[(space, without_surrogates(form)) for space, form in spaced(tokens)] for tokens in texts]
        pieces = self.tokenizer(
            ["".join(space + form for space, form in pairs) for pairs in typed],
            truncation=True,
            max_length=min(WINDOW, self.tokenizer.model_max_length),
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        sums = [np.zeros((len(tokens), self.size), np.float32) for tokens in texts]
        counts = [np.zeros((len(tokens), 1)) for tokens in texts]
        for window, states in self._states(pieces["input_ids"], device):
            text = pieces["overflow_to_sample_mapping"][window]
            first, last = np.array(pieces["offset_mapping"][window]).T
            stops = np.cumsum([len(space + form) for space, form in typed[text]])[:, None]
            starts = stops - np.array([len(form) for _, form in typed[text]])[:, None]
            shares = (first < stops) & (starts < last)
            sums[text] += shares.astype(np.float32) @ states
            counts[text] += shares.sum(axis=1, keepdims=True)
        return ((total / count.clip(1)).astype(np.float16) for total, count in zip(sums, counts, strict=True))

    def _states(self, windows: list[list[int]], device: torch.device) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Each window's index and its states. Those of like length go together, so that little is padding."""
        order = np.argsort([len(ids) for ids in windows], kind="stable").tolist()
        self.model.to(device)
        for run in cut_by_tokens([len(windows[index]) for index in order], _PIECES_AT_ONCE):
            lengths = np.array([len(windows[index]) for index in order[run]])
            real = np.arange(lengths.max()) < lengths[:, None]
            ids = np.full(real.shape, self.tokenizer.pad_token_id or 0)
            ids[real] = np.concatenate([windows[index] for index in order[run]])
            with torch.no_grad(), torch.autocast(device.type, enabled=False):
                inputs, mask = (torch.from_numpy(array).to(device, torch.long) for array in (ids, real))
                every = self.model(input_ids=inputs, attention_mask=mask, output_hidden_states=True)
                states = torch.stack([every.hidden_states[layer] for layer in self.layers]).mean(dim=0).cpu().numpy()
            yield from ((index, rows[:n]) for index, rows, n in zip(order[run], states, lengths, strict=True))
