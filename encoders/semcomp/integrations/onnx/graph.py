"""A model as one module from padded ids to vectors. Its encoder's own `forward` is what is traced."""

from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from semcomp.errors import UserError
from semcomp.integrations.onnx.bags import PaddedBag
from semcomp.integrations.onnx.bindings import PaddedBinding
from semcomp.integrations.onnx.chains import Chain
from semcomp.integrations.onnx.inputs import PieceInputs, inputs_of
from semcomp.model import Model
from semcomp.models.padding import Padded

_CHAINS = ("rnn", "lstm", "bilstm", "gru", "bigru")
EXPORTED = ("average", "saturating-bag", "cnn", "bytenet", "gated-conv", "role-binding", *_CHAINS, "combined")


def _traceable(model: Model) -> nn.Module:
    model.require("vectors")
    name = model.config.encoder["name"]
    if name not in EXPORTED:
        if name == "transformer":
            why = "is another library's model, which sentence-transformers exports from the subfolder transformer"
        elif "phrases" in model.abilities:
            why = "follows a different tree for each sentence, which one graph cannot"
        elif model.backbone.encoder.reads_spelling:
            why = "reads characters, and the graph takes the ids of words"
        else:
            why = "has steps that are planned outside PyTorch for each batch, which tracing misses"
        raise UserError(f"The encoder {name} {why}; export a model whose encoder is one of {', '.join(EXPORTED)}.")
    encoder: Any = deepcopy(model.backbone.encoder)
    if name == "saturating-bag":
        if not isinstance(inputs := inputs_of(model), PieceInputs):
            raise UserError("A table's ids do not tell which words repeat; export saturating-bag with wordpiece words.")
        return PaddedBag(encoder.config, len(inputs.entries))
    if name == "role-binding":
        return PaddedBinding(encoder)
    if name == "combined":
        encoder.one, encoder.both = Chain(encoder.one), Chain(encoder.both)
    return Chain(encoder) if name in _CHAINS else encoder


class Graph(nn.Module):
    """Words after the first `max_tokens` are left out, and a row with none gives zeros."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.encoder, self.inputs, self.max_tokens = _traceable(model), inputs_of(model), model.tokenizer.max_tokens
        self.eval()

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        # One more column, so that a batch of blank texts has some.
        ids, mask = pad(input_ids, (0, 1)), pad(attention_mask, (0, 1)) != 0
        rows, starts = self.inputs(ids)
        counts = (starts & mask).long().cumsum(dim=1)
        places = (counts - 1).clamp(min=0)
        words = torch.zeros_like(rows).scatter_add(1, places[..., None].expand_as(rows), rows.where(mask[..., None], 0))
        padded = Padded(counts[:, -1].clamp(1, self.max_tokens), words.shape[1])
        words = words.flatten(0, 1)
        tokens = torch.arange(words.shape[0])
        sentences = SimpleNamespace(tokens=tokens, lengths=padded, offsets=padded, ids=ids, mask=mask, places=places)
        return self.encoder(words, sentences).vectors.where(counts[:, -1:] > 0, 0)
