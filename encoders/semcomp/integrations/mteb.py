"""A model as an encoder for `mteb.evaluate`."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcomp.errors import require_extra
from semcomp.inference.embedder import vectors_or_zeros
from semcomp.io.paths import Location
from semcomp.model import Model
from semcomp.serialization.loading import open_model
from semcomp.serialization.reference import ModelReference

require_extra("mteb", "mteb")

from mteb.models.abs_encoder import AbsEncoder
from mteb.models.model_meta import ModelMeta, ScoringFunction


def _digest(model: Model) -> str:
    with tempfile.TemporaryDirectory(prefix="semcomp-") as scratch:
        model.save(folder := Path(scratch, "model"))
        return ModelReference(folder, False).digest()


class MTEBEncoder(AbsEncoder):
    """`model` is a loaded one, or anything that `semcomp.load` takes. `name` is its `OWNER/NAME` in MTEB's results.

    MTEB reuses the results that it has for a name and revision, so the revision is a hash of the model's files.
    """

    def __init__(self, model: Model | Location, name: str | None = None) -> None:
        self.model = model if isinstance(model, Model) else open_model(model)
        self.model.require("vectors")
        title = self.model.about.get("title") or self.model.config.encoder["name"]
        self.mteb_model_meta = ModelMeta.create_empty(
            {
                "name": name or f"semcomp/{title.replace('/', '-')}",
                "revision": _digest(self.model),
                "embed_dim": self.model.size,
                "max_tokens": self.model.tokenizer.max_tokens,
                "n_parameters": sum(weight.numel() for weight in self.model.backbone.parameters()),
                "framework": ["PyTorch"],
                "similarity_fn_name": ScoringFunction.COSINE,
                "use_instructions": False,
            }
        )

    def encode(self, inputs: Iterable[Mapping[str, Sequence[str]]], **_: Any) -> NDArray[np.float32]:
        """MTEB's batches are joined, for the model cuts its own by tokens."""
        return vectors_or_zeros(self.model, [text for batch in inputs for text in batch["text"]])
