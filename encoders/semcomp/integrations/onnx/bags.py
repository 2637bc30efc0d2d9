"""The encoder `saturating-bag` on one padded batch."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad

from semcomp.models.encoder import Encoded

_CODES = 2**40


class PaddedBag(nn.Module):
    """Repeats are found by sorting each word's hash, which is that of its ids. No unknown word repeats another."""

    def __init__(self, config: Any, ids: int) -> None:
        super().__init__()
        codes = torch.randint(1, _CODES, (ids, 1), generator=torch.Generator().manual_seed(0))
        codes[0] = 0
        self.config, self.codes = config, nn.Buffer(codes)

    def forward(self, words: Tensor, sentences: Any) -> Encoded:
        config, places, mask = self.config, sentences.places, sentences.mask.long()
        columns, blank = torch.arange(places.shape[1]).expand_as(places), torch.zeros_like(places)
        # Counted from its word's last piece, a piece's place is the same wherever the word stands.
        after = blank.scatter_add(1, places, mask).cumsum(dim=1).gather(1, places) - mask.cumsum(dim=1)
        hashes = blank.scatter_add(1, places, embedding(sentences.ids, self.codes)[..., 0] * (after + 1) * mask)
        read = columns < sentences.lengths.lengths[:, None]
        # Equal hashes keep their order, as ONNX's TopK says.
        hashes, order = hashes.where(read & (hashes > 0), -1 - columns).sort(dim=1)
        firsts = hashes != pad(hashes[:, :-1], (1, 0))
        groups = firsts.long().cumsum(dim=1) - 1
        counts = blank.scatter_add(1, groups, blank + 1).gather(1, groups).float()
        gains = 1 + config.lead * (-order.float() / config.lead_tokens).exp()
        weights = blank.float().scatter(1, order, firsts * gains * counts / (counts + config.k1)) * read
        sums = weights[:, None] @ words.view(places.shape[0], places.shape[1], words.shape[1])
        return Encoded(sums[:, 0] / weights.sum(dim=1, keepdim=True))
